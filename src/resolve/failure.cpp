#include "resolve/failure.hpp"

#include <fmt/format.h>

#include "python/requirement.hpp"
#include "util/path.hpp"
#include "util/url.hpp"

namespace zludapack::resolve {
namespace {

constexpr size_t kLongestReason = 400;

std::string shown(const std::string& text) { return without_secrets(replace_all(text, "file://", "")); }

bool is_requirement(const std::string& word) { return word.find_first_of("<>=") != std::string::npos; }

}  // namespace

Error git_missing(const std::string& app) {
  return {Fault::Unsuitable, "git-missing", app + " needs git to fetch some of its parts, and this PC has none",
          "install git"};
}

UvFailure::UvFailure(const std::string& printed) {
  const size_t error = printed.find("error: ");
  text_ = join(split(printed.substr(error == std::string::npos ? 0 : error + 7), '\n'), " ");
  for (size_t at = 0; (at = text_.find('{')) != std::string::npos;)
    text_.erase(at, std::min(text_.find('}', at), text_.size()) + 1 - at);
}

std::string UvFailure::between(std::string_view start, std::string_view ends) const {
  const size_t at = text_.find(start);
  if (at == std::string::npos) return "";
  const size_t from = at + start.size();
  return text_.substr(from, text_.find_first_of(ends, from) - from);
}

bool UvFailure::says_any(std::initializer_list<std::string_view> parts) const {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has_text(text_, part); });
}

std::vector<Need> UvFailure::needs() const {
  std::vector<Need> needs;
  const Strings words = split(text_, ' ');
  std::string last_package;
  for (size_t at = 1; at < words.size(); ++at) {
    const bool is_apps = words[at] == "require" || words[at] == "requires";
    if (is_requirement(words[at - 1])) last_package = python::Requirement(words[at - 1]).package;
    if (!is_apps && !(words[at] == "on" && words[at - 1].starts_with("depend"))) continue;
    // "all versions of NAME depend on", or a requirement, or a list of them.
    const std::string subject = at < 2 || is_requirement(words[at - 2]) ? last_package : words[at - 2];
    for (size_t next = at + 1; next < words.size(); ++next) {
      if (contains(Strings{"one", "of:", "and"}, words[next])) continue;
      const std::string after = next + 1 < words.size() ? words[next + 1] : "";
      // A bare name can only be told from prose by the list that goes on after it.
      if (after.starts_with("depend") || (!is_requirement(words[next]) && after != "and")) break;
      needs.push_back({is_apps ? "" : subject, trim(words[next], ",.")});
    }
  }
  return needs;
}

bool UvFailure::names(const std::string& requirement) const {
  return has_text(text_, "No solution found") && std::ranges::any_of(split(text_, ' '), [&](const std::string& word) {
           return trim(word, ",.") == requirement;
         });
}

std::string UvFailure::lacking_wheel() const { return between("Wheels are required for `", "`"); }

bool UvFailure::was_kept_from_building() const { return says_any({"Building source distributions", "--no-build"}); }

std::string UvFailure::failed_build() const {
  if (is_of_network() || says_any({"Git executable not found", "Git operation failed"})) return "";
  for (const char* start : {"Failed to build `", "Failed to download and build `"}) {
    if (std::string package = between(start, "`= @"); is_word(package, "-_.")) return package;
  }
  return "";
}

bool UvFailure::is_of_network() const {
  return says_any({"Failed to fetch:", "error sending request", "network was disabled",
                   "Network connectivity is disabled", "network timeout", "error decoding response body",
                   "unable to access"});
}

std::string UvFailure::wanted_python() const {
  return Version(between("does not satisfy Python>=", " ,")).first(2).str();
}

std::string UvFailure::reason() const {
  std::string text = replace_all(shown(text_.substr(0, text_.find(" hint: "))), " cause: ", ": ");
  text = replace_all(text, "No solution found when resolving dependencies: ", "");
  text = replace_all(text, ", we can conclude that your requirements are unsatisfiable.", "");
  text = replace_all(replace_all(text, "you require", "the app requires"), "Because", "because");
  if (text.size() > kLongestReason) text = text.substr(0, text.rfind(' ', kLongestReason)) + " ...";
  return text.empty() ? "uv ended without a word" : printable(text);
}

Error UvFailure::as_error(const std::string& app, const Strings& empty_submodules) const {
  if (says_any({"Git executable not found"})) return git_missing(app);
  for (const auto& submodule : empty_submodules) {
    if (!says_any({Path(submodule).name()})) continue;
    return {Fault::Unsuitable, "submodule-empty",
            fmt::format("{} needs its folder {}, which is empty: a ZIP or a plain clone leaves that part out", app,
                        submodule),
            "get the app with git clone --recursive, or from a release that has all its parts"};
  }
  if (is_of_network()) {
    return {Fault::Network, "pip-failed", fmt::format("the packages of {} cannot be downloaded: {}", app, reason()),
            "check your connection and try again, and it goes on from here"};
  }
  if (says_any({"os error 112", "os error 28"}))
    return {Fault::System, "disk-full", "the disk became full", "free some disk space, and try again"};
  const std::string package = failed_build();
  if (!package.empty() && says_any({"CUDA_HOME", "No module named 'torch'"})) {
    return {Fault::Unsuitable,
            "compiler-needed",
            fmt::format("{} needs the package {}, which has no build for Windows and this Python, and would have to be "
                        "compiled against torch",
                        app, package),
            {}};
  }
  // setuptools only warns of an optional extension, and the build has then failed for another reason.
  if (!package.empty() && !says_any({"warning: build_ext"}) &&
      says_any({"Microsoft Visual C++", "Visual Studio", "vswhere", "CMAKE_C_COMPILER", "NMake", "Unknown compiler",
                "Rust compiler", "cl.exe", "vcvarsall"})) {
    return {
        Fault::Unsuitable, "compiler-needed",
        fmt::format("{} needs the package {}, which has no build for Windows and this Python, and takes a compiler",
                    app, package),
        to_get("install Microsoft's C++ Build Tools", "https://visualstudio.microsoft.com/visual-cpp-build-tools/")};
  }
  if (!package.empty()) {
    // Python prints the cause last.
    const std::string log = shown(text_.substr(0, text_.rfind(" hint: ")));
    const size_t cause = log.rfind(
        ' ', has_text(log, "Error: ") ? log.rfind("Error: ") : log.size() - std::min(log.size(), size_t{200}));
    return {Fault::Unsuitable, "pip-failed",
            fmt::format("{} needs the package {}, which cannot be built:{}", app, package,
                        printable(log.substr(std::min(cause, log.size()), kLongestReason))),
            "look that package up in the app's README"};
  }
  if (says_any({"No solution found"})) {
    return {Fault::Unsuitable, "requirements-conflict",
            fmt::format("the packages that {} asks for cannot be installed, {}", app, reason()),
            "look for another version of the app, or change that line in its requirements"};
  }
  return {Fault::Unsuitable, "pip-failed", fmt::format("the packages of {} cannot be installed: {}", app, reason()),
          "correct that, close the app if it runs, and try again"};
}

}  // namespace zludapack::resolve
