#include "error/error.hpp"

namespace zludapack::inline error {
namespace {

Error describe(OsCause cause, const std::string& message) {
  switch (cause) {
    case OsCause::NotFound:
      return {Fault::System, "not-found", message, "check the path, and try again"};
    case OsCause::Denied:
      return {Fault::System, "access-denied", message,
              "close programs that use the folder, check that you may write to it (Windows' Controlled Folder Access "
              "can forbid that), and try again"};
    case OsCause::InUse:
      return {Fault::Busy, "in-use", message, "close the program that uses it, and try again"};
    case OsCause::DiskFull:
      return {Fault::System, "disk-full", message, "free some space on that drive, and try again"};
    case OsCause::Antivirus:
      return {Fault::System, "antivirus", message,
              "allow the file in your antivirus (Windows Security > Protection history), and try again"};
    case OsCause::SmartAppControl:
      return {Fault::System, "smart-app-control", message, turn_off_smart_app_control()};
    case OsCause::Other:
      break;
  }
  return {Fault::System, "system", message, "check the drive, and try again"};
}

Error as_bug(const std::exception& error) {
  return {Fault::System, "internal", std::string("zludapack has a bug: ") + error.what(),
          "please report it, with what you were doing"};
}

}  // namespace

Fix Fix::on_button(std::string label) const {
  Fix fix = *this;
  fix.steps.at(0).button = std::move(label);
  return fix;
}

Fix Fix::then(const Fix& next) const {
  Fix both = *this;
  both.steps.insert(both.steps.end(), next.steps.begin(), next.steps.end());
  both.alternatives.insert(both.alternatives.end(), next.alternatives.begin(), next.alternatives.end());
  return both;
}

Fix Fix::or_else(const Fix& other) const {
  if (empty()) return other;
  Fix either = *this;
  if (!other.empty()) either.alternatives.push_back(other.steps);
  either.alternatives.insert(either.alternatives.end(), other.alternatives.begin(), other.alternatives.end());
  return either;
}

Fix to_run(std::vector<std::string> command, std::string text) {
  return FixStep{.text = std::move(text), .command = std::move(command)};
}

Fix to_pass(std::string text, std::vector<std::string> options) {
  return FixStep{.text = std::move(text), .options = std::move(options)};
}

Fix to_get(std::string text, std::string link) { return FixStep{.text = std::move(text), .link = std::move(link)}; }

Fix to_force(std::string purpose) { return FixStep{.text = std::move(purpose), .repeats_by_force = true}; }

OsError::OsError(OsCause cause, const std::string& action, const std::string& reason)
    : Error(describe(cause, "cannot " + action + ": " + reason)), cause_(cause) {}

Error usage_error(const std::string& message, Fix fix) { return {Fault::Usage, "usage", message, std::move(fix)}; }

Error bad_archive(const std::string& message) {
  return {Fault::BadData, "bad-archive", message, "get the file again from whoever published it"};
}

Error past_limit(const std::string& message) {
  return {Fault::BadData, "too-large", message, "check that this is the file you meant: real ones are far smaller"};
}

Fix turn_off_smart_app_control() {
  return "turn it off in Windows Security > App & browser control > Smart App Control, since it allows no exception "
         "for one file; some versions of Windows cannot turn it on again without a reset";
}

std::optional<Error> error_of(const std::function<void()>& work) {
  try {
    return failure_of(work);
  } catch (const Error& interruption) {
    return interruption;
  } catch (const std::bad_alloc&) {
    return Error(Fault::System, "out-of-memory", "there is not enough memory",
                 Fix("close other programs").or_else(to_pass("pass", {"--jobs", "1"})));
  }
}

std::optional<Error> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return error;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return as_bug(error);
  }
}

bool try_to_clean_up(const std::function<void()>& work) noexcept {
  try {
    work();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace zludapack::inline error
