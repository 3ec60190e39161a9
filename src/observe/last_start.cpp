// The start check's work folder holds:
//   plan.json     for Python: `start`, the further `modules`, and whether the app `installs_packages` itself
//   made.txt      from Python: each path that was not there, before the app's code makes it
//   result.json   from Python: the `verdict` ("passed", "failed" or "unsure"), with `error` and `places`
#include "observe/last_start.hpp"

#include <fmt/format.h>

#include <ranges>

#include "apps/start.hpp"
#include "change/tree.hpp"
#include "files/writing.hpp"
#include "platform/process.hpp"
#include "platform/system.hpp"
#include "util/embedded.hpp"
#include "util/json.hpp"
#include "util/url.hpp"

namespace zludapack::observe {
namespace {

constexpr std::string_view kLastStart = "last-start.json";
/// Windows' code for a program that Ctrl-C has ended.
constexpr uint32_t kEndedByUser = 0xC000013A;
constexpr uint32_t kFirstFaultCode = 0xC0000000;

std::string safe_line(const std::string& text) { return printable(without_secrets(text.substr(0, 2000))); }

StartFailure failure_in(const Json& json) {
  StartFailure failure{safe_line(json.value("error", ""))};
  for (const auto& place : json.value("places", Strings())) failure.places.push_back(safe_line(place));
  return failure;
}

std::string ending_with_code(uint32_t code) {
  return code < kFirstFaultCode ? fmt::format("it ended with code {}", code)
                                : fmt::format("it ended with code {:#x}", code);
}

/// The installed hook may be older, or turned off.
void write_checker(Disk& disk, const Path& package) {
  constexpr std::string_view kSource = "installer/hook/";
  make_folders(disk, package / "check");
  for (const auto& [name, text] : embedded_files()) {
    if (!name.starts_with("installer/hook/check/") && name != "installer/hook/crash.py") continue;
    const auto file = disk.create(package / name.substr(kSource.size()));
    file->write(text);
    file->close();
  }
}

/// As the launcher would start the app.
Command checker_command(const python::Environment& env, const apps::App& app, const Path& work) {
  Command command{.program = env.python, .folder = app.folder};
  if (env.layout == python::Layout::Embedded) command.arguments = app.profile.embedded_options;
  command.arguments.insert(command.arguments.end(),
                           {"-B", "-c",
                            "import sys; work = sys.argv[1]; sys.path[:] = [work, *filter(None, sys.path)]\n"
                            "from _zludapack_check import check; del sys.path[0]; check.main(work)",
                            work.display()});
  const auto before = [](const char* name, const std::string& folders) {
    return folders + kPathListSeparator + variable(name).value_or("");
  };
  const std::string scripts = env.is_venv() ? "" : kPathListSeparator + (env.root / "Scripts").display();
  command.variables = {{"PATH", before("PATH", env.python.parent().display() + scripts)},
                       {"ZLUDAPACK_HOOK_CHECK", "1"},
                       {"ZLUDAPACK_HOOK_SAID", "1"},
                       {"ZLUDAPACK_LAUNCHED", std::nullopt},
                       {"PYTHONIOENCODING", "utf-8"}};
  for (const char* name : {"TEMP", "TMP", "NUMBA_CACHE_DIR"}) command.variables[name] = (work / "temp").display();
  if (app.needs_utf8(env)) command.variables["PYTHONUTF8"] = variable("PYTHONUTF8").value_or("1");
  if (has_text(app.script, "/")) command.variables["PYTHONPATH"] = before("PYTHONPATH", app.folder.display());
  return command;
}

/// Here and not in Python, which may have crashed, and cannot delete a log that it holds open.
void remove_what_it_made(Disk& disk, const Path& list) {
  const InterruptShield shield;
  const Strings paths = split(read_text(list).value_or(""), '\n');
  for (const auto& text : std::views::reverse(paths)) {
    const Path path(text);
    try_to_clean_up(
        [&] { inspect(path).kind == FileKind::Folder ? disk.remove_folder(path) : disk.remove_file(path); });
  }
}

}  // namespace

void read_note(const Path& file, const std::function<void(const Json&)>& read) {
  const auto read_format_1 = [&](const Json& json) {
    require_format(json, 1, file.name(), Fault::Unsuitable);
    read(json);
  };
  try_to([&] {
    if (const auto text = read_text(file, kMiB)) read_json(*text, read_format_1, bad_archive);
  });
}

std::optional<StartFailure> read_last_start(const Path& root) {
  std::optional<StartFailure> failure;
  read_note(root / change::state_path(kLastStart), [&](const Json& json) {
    const bool is_of_check = json.at("by") == "check";
    failure.emplace(failure_in(json)).is_of_check = is_of_check;
  });
  if (failure) return failure;
  read_note(root / change::state_path(apps::kExitCodeName), [&](const Json& json) {
    const auto code = static_cast<uint32_t>(json.at("code").get<int64_t>());
    if (code != kEndedByUser) failure = {.error = ending_with_code(code), .is_plain_exit = code < kFirstFaultCode};
  });
  return failure;
}

void write_failed_check(Disk& disk, const Path& root, const StartFailure& failure) {
  const Json json = {{"format", 1}, {"by", "check"}, {"error", failure.error}, {"places", failure.places}};
  write_file(disk, root / change::state_path(kLastStart), bytes_of(dump_json(json) + "\n"));
}

void forget_last_start(Disk& disk, const Path& root) {
  for (const auto name : {kLastStart, apps::kExitCodeName}) {
    if (const Path file = root / change::state_path(name); is_file(file)) disk.remove_file(file);
  }
}

StartCheck run_start_check(Disk& disk, const python::Environment& env, const apps::App& app, std::chrono::seconds limit,
                           Reporter& reporter) {
  const Path parent = temporary_folder() / "zludapack";
  make_folders(disk, parent);
  const WorkFolder folder(disk, parent);
  const Path& work = folder.path();
  write_checker(disk, work / "_zludapack_check");
  disk.make_folder(work / "temp");
  // In a venv of ours, those packages were installed with the rest.
  const Json plan = {{"start", app.script},
                     {"modules", app.profile.check_modules},
                     {"installs_packages", !app.profile.check_modules.empty() && !env.is_made_by_us}};
  write_file(disk, work / "plan.json", bytes_of(dump_json(plan)));

  Command command = checker_command(env, app, work);
  command.timeout = limit;
  const std::shared_ptr<void> tidier(
      nullptr, [&](void*) { try_to_clean_up([&] { remove_what_it_made(disk, work / "made.txt"); }); });
  const Outcome outcome =
      run(command, [&](const std::string&) { reporter.progress({Phase::Test, "the app's start"}); });
  const Strings printed = split(outcome.output, '\n');
  for (const auto& line : printed) reporter.detail(safe_line(line));

  using Verdict = StartCheck::Verdict;
  if (!outcome.exit_code) return {Verdict::Unsure, {fmt::format("its imports took more than {} s", limit.count())}};
  StartCheck check{Verdict::Failed, {ending_with_code(*outcome.exit_code)}};
  const auto read = [&](const Json& json) {
    const Json& word = json.at("verdict");
    check = {word == "passed"   ? Verdict::Passed
             : word == "unsure" ? Verdict::Unsure
                                : Verdict::Failed,
             failure_in(json)};
  };
  const bool has_result = try_to([&] { read_json(read_text(work / "result.json").value_or(""), read, bad_archive); });
  // An app that gives up says why before it does.
  if ((!has_result || check.failure.error.starts_with("SystemExit")) && !printed.empty())
    check.failure.error += "; its last words: " + safe_line(printed.back().substr(0, 400));
  check.failure.is_of_check = true;
  return check;
}

}  // namespace zludapack::observe
