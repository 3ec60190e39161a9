#include "pack/contents.hpp"

#include <fmt/format.h>

#include "platform/process.hpp"
#include "platform/system.hpp"
#include "util/embedded.hpp"

namespace zludapack::pack {
namespace {

/// Its source. Without one, it may still be there compiled.
std::optional<RelPath> find_module(const FileSet& runtime, const std::string& module, bool& is_compiled) {
  const std::string path = replace_all(module, ".", "/");
  for (const RelPath& top : {bundle::app_folder(), python::bundled_site_packages(), RelPath("Lib")}) {
    for (const RelPath& file : {top / (path + ".py"), top / path / "__init__.py"}) {
      if (runtime.find(file) != nullptr) return file;
    }
  }
  for (const auto& [file, content] : runtime)
    is_compiled = is_compiled || matches_glob("**/" + path + ".*pyd", file.str()) ||
                  matches_glob("**/" + path + ".pyc", file.str());
  return std::nullopt;
}

}  // namespace

void check_entry_point(Disk& disk, const FileSet& runtime, const catalog::AppSpec& app, const Version& python,
                       Reporter& reporter) {
  const Strings parts = split(app.run, ':');
  bool is_compiled = false;
  const auto file = app.runs_function() ? find_module(runtime, parts[0], is_compiled) : bundle::app_folder() / app.run;
  if (is_compiled) return;
  const Content* code = file ? runtime.find(*file) : nullptr;
  if (code == nullptr) {
    throw usage_error(
        fmt::format(fmt::runtime(app.runs_function() ? "neither the app's files nor its packages have the module {}"
                                                     : "the app's files have no {}"),
                    parts[0]),
        "correct `run` in [app], or --exclude-files");
  }
  const WorkFolder work(disk, temporary_folder());
  write_file(disk, work.path() / "check.py", bytes_of(std::string(embedded_files().at("installer/check_run.py"))));
  write_file(disk, work.path() / "code", bytes_of(code->read()));
  Outcome outcome;
  // On Windows, either name can be the Microsoft Store's placeholder.
  for (const char* name : {"python3", "python"}) {
    const auto program = outcome.exit_code == 0 ? std::nullopt : find_on_path(name);
    const std::string function = app.runs_function() ? split(parts.at(1), '.').at(0) : "-";
    if (program)
      try_to([&] {
        outcome = run({.program = *program,
                       .arguments = {"-IWignore", "-X", "utf8", "check.py", "code", function, python.first(2).str()},
                       .folder = work.path()});
      });
  }
  if (outcome.exit_code != 0)
    return reporter.note(file->display() + " was not compiled, since there is no Python on PATH");
  const std::string verdict = trim(outcome.output);
  const std::string message = file->display() + printable(verdict.substr(std::min(verdict.find(' '), verdict.size())));
  if (verdict.starts_with("wrong"))
    throw Error(Fault::Usage, "bad-app", message, "correct that file, or `run` in [app]");
  if (verdict.starts_with("unsure"))
    reporter.warn(message, fmt::format("if that is no syntax of Python {}, correct it", python.first(2).str()));
}

}  // namespace zludapack::pack
