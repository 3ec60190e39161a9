#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "error/codes.hpp"

namespace zludapack::inline request {
/// An operation of this program's, with its settings.
struct Request;
}  // namespace zludapack::inline request

namespace zludapack::inline error {

/// One thing to do about a problem: a request, another program's command, a link, or else its text alone.
struct FixStep {
  std::string text;
  std::shared_ptr<const Request> request;
  std::vector<std::string> command;  ///< a program and its arguments, unquoted
  std::string link;
  bool repeats_by_force = false;  ///< the request that has just failed
  /// To be typed at a terminal, after the request or else after the command that has just failed.
  std::vector<std::string> options;
  std::string button;  ///< its label, where the request alone would not say what is new in it
};

/// What to do about a problem, as a value. Each view puts it into its own words, or onto a button.
struct Fix {
  std::vector<FixStep> steps;
  /// Other ways to the same end.
  std::vector<std::vector<FixStep>> alternatives;

  Fix() = default;
  Fix(FixStep step) : steps{std::move(step)} {}
  Fix(std::string text) : Fix(FixStep{std::move(text)}) {}
  Fix(const char* text) : Fix(std::string(text)) {}

  bool empty() const { return steps.empty(); }
  Fix on_button(std::string label) const;
  Fix then(const Fix& next) const;
  Fix or_else(const Fix& other) const;
};

/// A terminal words these as "TEXT: COMMAND", "TEXT OPTIONS", "TEXT from LINK" and "PURPOSE, pass --force".
Fix to_run(std::vector<std::string> command, std::string text = "");
Fix to_pass(std::string text, std::vector<std::string> options);
Fix to_get(std::string text, std::string link);
Fix to_force(std::string purpose);

/// The kinds of failure. Their values are the program's exit codes.
enum class Fault { Usage = 2, BadData = 3, Network = 4, Unsuitable = 5, Busy = 6, System = 7, Interrupted = 130 };

/// A failure as the user will read it: a stable code, the cause, and the next step.
class Error : public std::runtime_error {
 public:
  Error(Fault fault, Code code, const std::string& message, Fix fix)
      : std::runtime_error(message), fault_(fault), code_(code), fix_(std::move(fix)) {}

  Fault fault() const { return fault_; }
  Code code() const { return code_; }
  const Fix& fix() const { return fix_; }
  Error within(const std::string& context) const { return {fault_, code_, context + ": " + what(), fix_}; }
  Error with_fix(Fix fix) const { return {fault_, code_, what(), std::move(fix)}; }

 private:
  Fault fault_;
  Code code_;
  Fix fix_;
};

/// Why the operating system refused a call, in terms that both platforms share.
enum class OsCause { NotFound, Denied, InUse, DiskFull, Antivirus, SmartAppControl, Other };

class OsError : public Error {
 public:
  /// `action` completes "cannot ...", and `reason` is the system's own text.
  OsError(OsCause cause, const std::string& action, const std::string& reason);
  OsCause cause() const { return cause_; }

 private:
  OsCause cause_;
};

Error usage_error(const std::string& message, Fix fix);
Error bad_archive(const std::string& message);
Error past_limit(const std::string& message);
Fix turn_off_smart_app_control();

/// Whatever `work` throws, as an error.
std::optional<Error> error_of(const std::function<void()>& work);
/// For work that may fail. Ctrl-C and a lack of memory are no failures of that work, and are thrown on.
std::optional<Error> failure_of(const std::function<void()>& work);
/// The same, where it only matters whether it worked.
inline bool try_to(const std::function<void()>& work) { return !failure_of(work); }
/// For destructors and failure paths, where a second error would hide the first. Returns whether it worked.
bool try_to_clean_up(const std::function<void()>& work) noexcept;

}  // namespace zludapack::inline error
