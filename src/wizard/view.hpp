#pragma once

#include "util/progress.hpp"
#include "util/text.hpp"

namespace zludapack::wizard {

struct Option {
  std::string word;  ///< what is typed, whole or by its first letter
  std::string label;
  std::string note;
  std::vector<FixStep> steps;  ///< what it carries out, if it is a fix
};

/// One question.
struct Page {
  std::string heading;
  Strings text;
  /// The whole account. A window folds it away under the heading and the text, and a terminal prints it in their place.
  Strings details;
  /// A terminal asks this as yes or no, and yes is the first option. Without it, it lists the options.
  std::string question;
  std::vector<Option> options;
  bool is_first_usual = true;  ///< whether Enter takes the first option, or leaves
  std::string tick_box;
  bool is_problem = false;
};

struct Answer {
  std::string word;  ///< empty to leave
  bool is_ticked = false;
};

struct Work {
  std::string heading;
  Strings downloads;  ///< their labels, to count by
  std::function<void(Reporter&)> run;
};

/// How `setup` meets its user. It knows nothing of the steps.
class View : public Interface {
 public:
  virtual Answer ask(const Page& page) = 0;
  virtual std::optional<Path> ask_for_folder() = 0;
  /// Shows its progress, lets the user stop it, and passes on what it throws.
  virtual void carry_out(const Work& work) = 0;
  /// Whether the user stays until they close it, and so can start the app or fix a problem from it.
  virtual bool is_window() const = 0;
};

/// Asks as text, and throws `Interrupted` if the input ends, or on Ctrl-C.
std::unique_ptr<View> make_terminal_view(Reporter& reporter);
/// Works on another thread, so that the window never freezes.
std::unique_ptr<View> make_window_view();

}  // namespace zludapack::wizard
