#include "python/venv.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "files/writing.hpp"
#include "python/wheel.hpp"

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

std::string venv_config(const Environment& venv) {
  return fmt::format("home = {}\r\ninclude-system-site-packages = false\r\nversion = {}\r\nmade-by = zludapack\r\n",
                     venv.base.value().display(), venv.python_version.str());
}

void lay_out_venv(const Environment& venv, FileSet& files) {
  const Path& base = venv.base.value();
  // With that line, the programs that uv puts into Scripts find their Python after a move.
  files.add(RelPath("pyvenv.cfg"), Content::of_text(venv_config(venv) + "relocatable = true\r\n"));
  files.add(RelPath("Scripts/activate.bat"), batch_file(kActivate));
  files.add(RelPath("Scripts/deactivate.bat"), batch_file(kDeactivate));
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

}  // namespace

FileSet load_python_archive(const Bytes& archive, const std::string& name) {
  FileSet files = archive::load_archive(archive, name, archive::kZipLimits);
  return files.find(RelPath("python/python.exe")) != nullptr ? files.below(RelPath("python")) : files;
}

std::vector<FileRecord> files_of_new_venv(const Environment& venv) {
  FileSet files;
  // Without its Python, the text files can still be told.
  if (venv.base) try_to([&] { lay_out_venv(venv, files); });
  std::vector<FileRecord> records = files.records();
  // As 0.1.0 wrote it; and the file that uv locks.
  for (const auto& [name, text] : {std::pair("pyvenv.cfg", venv.base ? venv_config(venv) : ""), {".lock", ""}})
    records.push_back({RelPath(name), text.size(), sha256_of(text)});
  return records;
}

void make_venv(Disk& disk, const Environment& venv) {
  FileSet files;
  lay_out_venv(venv, files);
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

}  // namespace zludapack::python
