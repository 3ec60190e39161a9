#include "report/report.hpp"

namespace zludapack::report {
namespace {

Strings options_of(const InstallRequest& request) {
  Strings words;
  const auto flag = [&](const char* name, bool is_on) {
    if (is_on) words.emplace_back(name);
  };
  const auto option = [&](const char* name, const auto& value, const auto& spell) {
    if (value) words.insert(words.end(), {name, spell(*value)});
  };
  const auto number = [](int value) { return std::to_string(value); };
  const auto choice = [&](const char* name, const std::optional<std::string>& value) {
    if (!request.is_auto || value != kAuto) option(name, value, std::identity());
  };
  option("--release", request.build.release, std::identity());
  option("--rocm", request.build.rocm, number);
  option("--from", request.build.from, [](const std::string& from) { return is_url(from) ? public_url(from) : from; });
  option("--sha256", request.build.sha256, std::mem_fn(&Digest::hex));
  flag("--upgrade", request.upgrade);
  flag("--auto", request.is_auto);
  option("--backend", request.backend, std::identity());
  option("--hip-path", request.hip_path, std::mem_fn(&Path::display));
  option("--gpu", request.gpu, number);
  option("--mode", request.mode, components::mode_name);
  flag(request.hook == true ? "--hook" : "--no-hook", request.hook.has_value());
  if (request.adapt) words.push_back("--adapt=" + *request.adapt);
  choice("--python", request.python);
  choice("--torch", request.torch);
  option("--torch-index", request.torch_index, public_url);
  flag("--allow-unpinned", request.allows_unpinned);
  option("--requirements", request.requirements, std::identity());
  for (const auto& package : request.without) words.insert(words.end(), {"--without", package});
  choice("--sdk", request.sdk);
  option("--sdk", request.sdk_file, std::mem_fn(&Path::display));
  flag("--accept-amd-terms", request.accepts_amd_terms);
  option("--rocblas", request.rocblas, std::mem_fn(&Path::display));
  if (request.rocblas_auto) choice("--rocblas", std::string(kAuto));
  flag("--no-rocblas", request.no_rocblas);
  option("--gfx", request.gfx, std::identity());
  flag("--launcher", request.launcher);
  option("--start", request.start, std::identity());
  flag("--no-start-check", request.skips_start_check);
  for (const auto& package : request.unhide) words.insert(words.end(), {"--unhide", package});
  flag("--ignore-compatibility", request.ignore_compatibility);
  return words;
}

Strings command_of(const Request& request) {
  constexpr std::array kNames{"install", "repair", "rollback", "uninstall", "prune", "update", "warm", "doctor"};
  Strings words{"zludapack", kNames.at(static_cast<size_t>(request.operation)), request.environment.display()};
  std::ranges::move(options_of(request.install), std::back_inserter(words));
  if (request.downloads) words.emplace_back("--download");
  if (request.removes_venv) words.emplace_back("--remove-venv");
  if (request.removes_app) words.emplace_back("--remove-app");
  if (request.variant) words.insert(words.end(), {"--variant", *request.variant});
  if (request.self_test_seconds)
    words.insert(words.end(), {"--probe", "--probe-timeout", std::to_string(*request.self_test_seconds)});
  if (request.reports) words.emplace_back("--report");
  if (request.force) words.emplace_back("--force");
  return words;
}

std::string command_line(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) quoted.push_back(shell_word(word));
  return join(quoted, " ");
}

std::string step_in_words(const FixStep& step) {
  std::string text = step.text;
  const auto append = [&](std::string_view joint, const std::string& part) {
    if (!part.empty()) text += (text.empty() ? "" : std::string(joint)) + part;
  };
  append(" from ", step.link);
  append(": ", command_line(step.request ? command_of(*step.request) : step.command));
  append(" ", command_line(step.options));
  if (step.repeats_by_force) append(", ", "pass --force");
  return text;
}

std::string in_sequence(const std::vector<FixStep>& steps) {
  Strings texts(steps.size());
  std::ranges::transform(steps, texts.begin(), step_in_words);
  return join(texts, ", then ");
}

/// PowerShell takes a quoted program for a text, and does not fill in %USERPROFILE%.
bool needs_cmd(const FixStep& step, Audience audience) {
  if (step.command.empty() || step.command[0] == "zludapack" || default_shell() == "bash") return false;
  const std::string line = command_line(step.command);
  return shell_word(step.command[0]) != step.command[0] || for_audience(line, audience) != line;
}

/// Each command gets a line of its own, to be pasted whole.
void say_steps(Lines& lines, std::string_view label, const std::vector<FixStep>& steps, Audience audience) {
  for (const auto& step : steps)
    lines.say("  {}: {}", &step == steps.data() ? label : "then", for_audience(step_in_words(step), audience));
  if (std::ranges::any_of(steps, [&](const FixStep& step) { return needs_cmd(step, audience); }))
    lines.say("  Run that in a Command Prompt (cmd), not in PowerShell.");
}

constexpr std::string_view kPathPlaceholder = "<path>";

/// `C:\`, `\\server` or `/home`, and not the middle of a word or a URL.
bool starts_absolute_path(std::string_view text, size_t at) {
  if (at > 0 && is_word(text.substr(at - 1, 1), ":/\\._-")) return false;
  const std::string_view rest = text.substr(at);
  const bool has_drive = rest.size() > 2 && rest[1] == ':' && (rest[2] == '\\' || rest[2] == '/');
  return has_drive || rest.starts_with("\\\\") || (rest.size() > 1 && rest[0] == '/' && rest[1] != ' ');
}

/// The length of one that starts here, as Python's errors quote them. 0 if none does.
size_t quoted_relative_path(std::string_view text, size_t at) {
  const size_t end = at > 1 && text.substr(at - 2, 2) == " '" ? text.find('\'', at) : std::string_view::npos;
  if (end == std::string_view::npos) return 0;
  const std::string_view quoted = text.substr(at, end - at);
  return quoted.find_first_of("/\\") != std::string_view::npos && !is_url(quoted) ? quoted.size() : 0;
}

/// What follows a path's last separator, unless it may be a name that the user gave.
std::string harmless_end(std::string_view path) {
  const std::string_view end = path.substr(path.find_last_of("/\\"));
  const std::string name = lower(trim(end.substr(0, end.find_first_of(" '),:")), "/\\."));
  const auto has_ending = [&](std::string_view ending) { return name.ends_with(ending); };
  const bool is_a_programs = std::ranges::any_of(std::array{".dll", ".pyd", ".exe", ".dat", ".hsaco"}, has_ending);
  return is_a_programs ? std::string(end) : "";
}

/// Advice is followed by ": " and its command, which then lasts to the end of the line.
size_t start_of_command(const std::string& line) {
  size_t sign = std::string::npos;
  for (const char* words : {": zludapack ", " -m pip ", " -m venv ", " -m ensurepip", ": uv ", "uv.exe", ": conda "})
    sign = std::min(sign, line.find(words));
  const size_t colon = sign == std::string::npos ? sign : line.rfind(": ", sign);
  return colon == std::string::npos ? line.size() : colon + 2;
}

size_t width_of(std::string_view text) { return widen(text).size(); }

}  // namespace

std::string as_sentence(std::string text) {
  // The names of files and programs keep their spelling.
  const std::string first = text.substr(0, text.find(' '));
  if (is_word(first, ",'") && !contains(Strings{"zludapack", "torch", "pip", "uv"}, first))
    text.replace(0, 1, upper(first.substr(0, 1)));
  return text.empty() || text.ends_with('.') ? text : text + ".";
}

std::string in_words(const Fix& fix) {
  std::string text = in_sequence(fix.steps);
  for (const auto& way : fix.alternatives) text += "; or " + in_sequence(way);
  return text;
}

std::string severity_name(assess::Severity severity) {
  return severity == assess::Severity::Error ? "error" : severity == assess::Severity::Warning ? "warning" : "info";
}

std::string for_audience(std::string text, Audience audience) {
  return audience == Audience::Public ? hide_user(std::move(text)) : text;
}

Lines describe_problems(const assess::Problems& problems, Audience audience) {
  Lines lines;
  for (const auto& problem : problems) {
    lines.say("{}[{}]: {}", severity_name(problem.severity), problem.code.name(),
              for_audience(problem.message, audience));
    if (!problem.chain.empty()) lines.say("  {}", for_audience(problem.chain, audience));
    say_steps(lines, "fix", problem.fix.steps, audience);
    for (const auto& way : problem.fix.alternatives) say_steps(lines, "or", way, audience);
  }
  return lines;
}

void warn_of(const assess::Problems& problems, Reporter& reporter) {
  for (const auto& problem : problems) {
    if (problem.severity != assess::Severity::Info) reporter.warn(problem.message, problem.fix);
  }
}

/// A path can hold spaces, so it is taken to last until a quotation mark or the end of the line.
std::string without_private_parts(std::string_view text) {
  const std::string safe = without_secrets(text);
  const std::string_view line = safe;
  std::string shown;
  for (size_t at = 0; at < line.size();) {
    if (starts_absolute_path(line, at)) {
      const std::string_view path = line.substr(at, line.find('"', at + 1) - at);
      shown += std::string(kPathPlaceholder) + harmless_end(path);
      at += path.size();
    } else if (const size_t length = quoted_relative_path(line, at)) {
      shown += kPathPlaceholder;
      at += length;
    } else {
      shown += line[at++];
    }
  }
  return shown;
}

std::string wrapped(const std::string& line, Stream stream) {
  const auto width = terminal_width(stream);
  if (!width || width_of(line) < *width) return line;
  const std::string indent(std::min(line.find_first_not_of(' '), *width / 4) + 2, ' ');
  const size_t command = start_of_command(line);
  std::string text;
  size_t column = 0;
  for (size_t at = 0; at < line.size();) {
    const size_t start = std::min(line.find_first_not_of(' ', at), line.size());
    const size_t end = start >= command ? line.size() : std::min(line.find(' ', start), line.size());
    std::string piece = line.substr(at, end - at);
    if (at > 0 && column + width_of(piece) >= *width) {
      text += '\n';
      column = 0;
      piece = indent + line.substr(start, end - start);
    }
    text += piece;
    column += width_of(piece);
    at = end;
  }
  return text;
}

}  // namespace zludapack::report
