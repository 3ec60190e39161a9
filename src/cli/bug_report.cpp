#include "cli/bug_report.hpp"

#include "base/embedded.hpp"
#include "cli/self_test_report.hpp"

namespace zludapack {
namespace {

constexpr std::string_view kPathPlaceholder = "<path>";

/// `C:\`, `\\server` or `/home`, and not the middle of a word or a URL.
bool starts_absolute_path(std::string_view text, size_t at) {
  if (at > 0 && is_word(text.substr(at - 1, 1), ":/\\._-")) return false;
  const std::string_view rest = text.substr(at);
  const bool has_drive = rest.size() > 2 && rest[1] == ':' && (rest[2] == '\\' || rest[2] == '/');
  return has_drive || rest.starts_with("\\\\") || (rest.size() > 1 && rest[0] == '/' && rest[1] != ' ');
}

/// What follows a path's last separator, unless it may be a name that the user gave.
std::string harmless_end(std::string_view path) {
  const std::string_view end = path.substr(path.find_last_of("/\\"));
  const std::string name = lower(trim(end.substr(0, end.find_first_of(" '),:")), "/\\."));
  const auto has_ending = [&](std::string_view ending) { return name.ends_with(ending); };
  const bool is_a_programs = std::ranges::any_of(std::array{".dll", ".pyd", ".exe", ".dat", ".hsaco"}, has_ending);
  return is_a_programs ? std::string(end) : "";
}

}  // namespace

/// A path can hold spaces, so it is taken to last until a quotation mark or the end of the line.
std::string without_paths(std::string_view line) {
  std::string shown;
  for (size_t at = 0; at < line.size();) {
    if (starts_absolute_path(line, at)) {
      const std::string_view path = line.substr(at, line.find('"', at + 1) - at);
      shown += std::string(kPathPlaceholder) + harmless_end(path);
      at += path.size();
    } else {
      shown += line[at++];
    }
  }
  return shown;
}

Strings bug_report(const Environment& env, const Diagnosis& diagnosis, const SelfTest& test) {
  Reply reply;
  reply.say("zludapack {}, in an environment of the kind {}", program_version(), env.layout_name());
  if (!diagnosis.facts.empty()) reply.say("Found {}", join(diagnosis.facts, ", "));
  say_checks(reply, test, true);
  Findings findings = diagnosis.findings;
  for (auto& finding : findings) finding.remedy = {};
  say_findings(reply, findings);
  for (auto& line : reply.lines) line = without_paths(line);
  return reply.lines;
}

}  // namespace zludapack
