#include "python/venv.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "files/writing.hpp"
#include "platform/process.hpp"
#include "python/requirement.hpp"
#include "python/wheel.hpp"
#include "util/url.hpp"

namespace zludapack::python {
namespace {

// Python's own has the venv's path in it, which cmd would take for commands, and which ends when the folder moves.
constexpr std::string_view kActivate = R"(@for %%f in ("%~dp0..") do @set "VIRTUAL_ENV=%%~ff"
@if not defined _OLD_VIRTUAL_PATH set "_OLD_VIRTUAL_PATH=%PATH%"
@set "PATH=%~dp0;%PATH%"
@set "PYTHONHOME="
)";
constexpr std::string_view kDeactivate = R"(@if defined _OLD_VIRTUAL_PATH set "PATH=%_OLD_VIRTUAL_PATH%"
@set "_OLD_VIRTUAL_PATH="
@set "VIRTUAL_ENV="
)";

Content batch_file(std::string_view text) { return Content::of_text(replace_all(std::string(text), "\n", "\r\n")); }

/// The small program that starts the base Python. Builds differ in where they keep it.
Content venv_launcher(const Path& base, const std::string& w) {
  for (const auto& name : {"Lib/venv/scripts/nt/python" + w + ".exe", "Lib/venv/scripts/nt/venv" + w + "launcher.exe",
                           "venv" + w + "launcher.exe"}) {
    if (const Path file = locate(base, name); is_file(file)) return Content::of_bytes(open_file(file));
  }
  throw Error(Fault::BadData, "bad-base", fmt::format("the Python in {} cannot make a venv", base.display()),
              "correct its [[python]] table, which must name a standalone Python");
}

void lay_out_venv(const Environment& venv, bool awaits_requirements, FileSet& files) {
  const Path& base = venv.base.value();
  files.add(RelPath("pyvenv.cfg"),
            Content::of_text(fmt::format(
                "home = {}\r\ninclude-system-site-packages = false\r\nversion = {}\r\nmade-by = zludapack\r\n",
                base.display(), venv.python_version.str())));
  files.add(RelPath("Scripts/activate.bat"), batch_file(kActivate));
  files.add(RelPath("Scripts/deactivate.bat"), batch_file(kDeactivate));
  if (awaits_requirements)
    files.add(RelPath(std::string(kUnfinishedName)), Content::of_text(std::string(kUnfinishedText)));
  files.add(RelPath("Scripts/python.exe"), venv_launcher(base, ""));
  files.add(RelPath("Scripts/pythonw.exe"), venv_launcher(base, "w"));
  const Path bundled = locate(base, "Lib/ensurepip/_bundled");
  for (const auto& name : list_folder(bundled, "*.whl")) {
    for (const auto& [path, content] : lay_out_wheel(open_wheel(open_file(bundled / name), name), name))
      files.add(path, content);
  }
  add_console_scripts(files);
}

/// What follows these words in a line, up to the next space.
std::string word_after(const std::string& line, std::string_view words) {
  const size_t at = line.find(words);
  if (at == std::string::npos) return "";
  const std::string rest = trim(line.substr(at + words.size()), " (");
  return trim(rest.substr(0, rest.find(' ')), ",:'()");
}

/// Follows what pip prints.
class PipListener {
 public:
  explicit PipListener(const std::vector<Path>& requirements) {
    for (const auto& file : requirements) {
      for (const auto& line : split(read_text(file).value_or(""), '\n')) {
        if (is_word(line.substr(0, 1), "")) listed_.insert(Requirement(line).package);
      }
    }
  }

  /// Whole lines go on to the log, without the tokens that an address can hold.
  void hear(const std::string& printed, Sink& log, Reporter& reporter) {
    unread_ += printed;
    const size_t whole = unread_.rfind('\n') + 1;
    const std::string lines = without_secrets(std::string_view(unread_).substr(0, whole));
    log.write(lines);
    for (const auto& line : split(lines, '\n')) hear_line(printable(line));
    unread_.erase(0, whole);
    reporter.progress({Phase::Install, activity_, reached_.size(), listed_.size()});
  }

  Error failure(const Path& log) const {
    const std::string package = culprit_.empty() ? last_package_ : culprit_;
    const std::string what = package.empty() ? "the app's packages" : fmt::format("{}, which the app needs", package);
    const std::string see_log = "pip's own words are in " + log.display();
    if (is_offline_) {
      return {Fault::Network, "pip-failed", fmt::format("pip cannot download {}", what),
              "check your connection and try again, and it goes on from here; " + see_log};
    }
    return {Fault::Unsuitable, "pip-failed", fmt::format("pip cannot install {}: {}", what, reason_),
            "look that package up in the app's README, or change its line in the app's requirements; then try again, "
            "and it goes on from here; " +
                see_log};
  }

 private:
  void hear_line(const std::string& line) {
    for (const auto* start : {"Collecting ", "Requirement already satisfied: "}) {
      if (!line.starts_with(start)) continue;
      last_package_ = Requirement(word_after(line, start)).package;
      activity_ = "the app's packages (" + last_package_ + ")";
      if (listed_.contains(last_package_)) reached_.insert(last_package_);
      is_offline_ = false;
    }
    if (line.starts_with("Installing collected packages")) {
      activity_ = "the app's packages, which takes some minutes";
      listed_.clear();
      reached_.clear();
    }
    for (const auto* words : {"No matching distribution found for ", "Failed building wheel for ",
                              "The user requested ", "Invalid requirement: "}) {
      if (culprit_.empty() && !has_text(line, "(constraint)")) culprit_ = word_after(line, words);
    }
    is_offline_ = is_offline_ || has_text(line, "connection broken by") || has_text(line, "Read timed out");
    if (!has_reason_) reason_ = line.substr(0, 300);
    if (!has_reason_ && lower(line).starts_with("error: ")) {
      reason_.erase(0, 7);
      has_reason_ = true;
    }
  }

  std::set<std::string> listed_, reached_;
  std::string unread_, last_package_, culprit_;
  std::string activity_ = "the app's packages";
  std::string reason_ = "it ended without a word";  ///< its first error, or else its last line
  bool has_reason_ = false;
  bool is_offline_ = false;
};

/// pip writes INSTALLER last. A package that a kill left without one would pass for installed.
Strings half_installed(const Environment& env) {
  Strings packages;
  for (const auto& info : list_folder(env.site(), "?*-?*.dist-info")) {
    if (!info.starts_with('~') && !is_file(env.site() / info / "INSTALLER"))
      packages.push_back(replace_all(info.substr(0, info.rfind('.')), "-", "=="));
  }
  return packages;
}

}  // namespace

FileSet load_python_archive(const Bytes& archive, const std::string& name) {
  FileSet files = archive::load_archive(archive, name, archive::kZipLimits);
  return files.find(RelPath("python/python.exe")) != nullptr ? files.below(RelPath("python")) : files;
}

std::vector<FileRecord> files_of_new_venv(const Environment& venv) {
  FileSet files;
  // Without its Python, the text files can still be told.
  if (venv.base) try_to([&] { lay_out_venv(venv, true, files); });
  return files.records();
}

void make_venv(Disk& disk, const Environment& venv, bool awaits_requirements) {
  FileSet files;
  lay_out_venv(venv, awaits_requirements, files);
  const WorkFolder work(disk, venv.root.parent());
  TreeWriter writer(disk, work.path() / "venv", 1);
  for (const auto& file : files)
    writer.write(file.path, [&](Sink& sink) { file.content.copy_to(sink, file.path.str()); });
  writer.add_folder(bundled_site_packages());
  writer.finish();
  disk.rename(work.path() / "venv", venv.root);
  disk.sync_folder(venv.root.parent());
}

bool is_unfinished(const Environment& env) {
  return env.is_made_by_us && read_text(env.root / kUnfinishedName) == kUnfinishedText;
}

void run_pip(Disk& disk, const Environment& env, const PipJob& job, Reporter& reporter) {
  const auto log = disk.append(job.log);
  const auto install = [&](const Strings& arguments) {
    // -I keeps the user's PYTHONPATH and the app's own modules out of pip.
    Command pip{.program = env.python,
                .arguments = {"-I", "-u", "-X", "utf8", "-m", "pip", "install", "--no-input", "--no-user",
                              "--prefer-binary", "--disable-pip-version-check", "--progress-bar", "off"},
                .variables = job.variables,
                .timeout = std::chrono::hours(24),
                .folder = job.folder};
    pip.arguments.insert(pip.arguments.end(), arguments.begin(), arguments.end());
    PipListener listener(job.requirements);
    const Outcome outcome = run(pip, [&](const std::string& printed) { listener.hear(printed, *log, reporter); });
    listener.hear("\n", *log, reporter);
    if (outcome.exit_code != 0) throw listener.failure(job.log);
  };
  if (Strings broken = half_installed(env); !broken.empty()) {
    broken.insert(broken.begin(), {"--ignore-installed", "--no-deps"});
    install(broken);
  }
  Strings lists;
  for (const auto& file : job.requirements) lists.insert(lists.end(), {"-r", file.display()});
  install(lists);
  log->close();
}

}  // namespace zludapack::python
