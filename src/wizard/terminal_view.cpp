#include "platform/window.hpp"
#include "wizard/wizard.hpp"

namespace zludapack::wizard {
namespace {

void print_line(const std::string& line) {
  write_to(Stream::Out, report::wrapped(printable(line), Stream::Out) + "\n");
}

std::string read_answer(const std::string& question) {
  drop_typed_keys();
  write_to(Stream::Out, report::wrapped(printable(question), Stream::Out) + " ");
  const auto line = read_line();
  if (!line) write_to(Stream::Out, "\n");
  check_interrupt();
  if (!line) throw Error(Fault::Interrupted, "interrupted", "the question got no answer", "start setup again");
  return trim(*line);
}

/// Asks until the answer is one of the words or its first letter. Enter gives nothing.
std::string read_one_of(const std::string& question, const Strings& words) {
  for (std::string answer = lower(read_answer(question)); !answer.empty();) {
    if (contains(words, answer)) return answer;
    for (const auto& word : words) {
      if (answer == word.substr(0, 1)) return word;
    }
    answer = lower(read_answer(fmt::format("Please type {}, and press Enter:", join(words, " or "))));
  }
  return "";
}

class TerminalView final : public View {
 public:
  explicit TerminalView(Reporter& reporter) : reporter_(reporter) {}

  Answer ask(const Page& page) override {
    reporter_.end_progress();
    for (const auto& line : page.details) print_line(line);
    if (!page.question.empty()) {
      const std::string word = read_one_of(page.question + (page.is_first_usual ? " [Y/n]" : " [y/N]"), {"yes", "no"});
      return {word == "yes" || (word.empty() && page.is_first_usual) ? page.options.at(0).word : ""};
    }
    Strings words;
    Strings keys;
    print_line("");
    for (const auto& option : page.options) {
      words.push_back(option.word);
      keys.push_back(parse_number(option.word) ? option.word : option.word.substr(0, 1));
      print_line(fmt::format("  {}  {}{}", keys.back(), option.label, option.note.empty() ? "" : ". " + option.note));
    }
    print_line("");
    const std::string last = keys.back();
    keys.pop_back();
    return {read_one_of(
        fmt::format("Type {}{}{}, or just press Enter to leave:", join(keys, ", "), keys.empty() ? "" : " or ", last),
        words)};
  }

  std::optional<Path> ask_for_folder() override {
    print_line("zludapack sets up a PyTorch app, such as ComfyUI, for your AMD graphics card.");
    if (auto picked = pick_folder("Choose your app's folder")) return picked;
    const std::string typed = read_answer("Drag your app's folder into this window, and press Enter:");
    return typed.empty() ? std::nullopt : std::optional(typed_path(trim(typed, "\"'")));
  }

  void carry_out(const Work& work) override { work.run(reporter_); }
  bool is_window() const override { return false; }

 private:
  Reporter& reporter_;
};

}  // namespace

std::unique_ptr<View> make_terminal_view(Reporter& reporter) { return std::make_unique<TerminalView>(reporter); }

}  // namespace zludapack::wizard
