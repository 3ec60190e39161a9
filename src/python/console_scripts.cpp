#include "python/console_scripts.hpp"

#include <fmt/format.h>

#include "archive/writer.hpp"
#include "python/environment.hpp"

namespace zludapack {
namespace {

constexpr int64_t kEarliestZipTime = 315532800;

/// The Python code that runs each, by its name.
std::map<std::string, std::string> console_scripts_in(const std::string& entry_points) {
  std::map<std::string, std::string> scripts;
  bool is_in_section = false;
  for (const auto& line : split(entry_points, '\n')) {
    if (line.starts_with('[')) is_in_section = line == "[console_scripts]";
    const Strings parts = split(replace_all(line.substr(0, line.find('[')), "=", ":"), ':');
    // Only these characters, since they go into code and into a batch file.
    if (!is_in_section || parts.size() != 3 || !is_word(parts[0], "_.-") || !is_bare_name(parts[0]) ||
        !is_word(parts[1] + parts[2], "_."))
      continue;
    scripts[parts[0]] =
        fmt::format("import importlib, sys; sys.exit(importlib.import_module('{}').{}())", parts[1], parts[2]);
  }
  return scripts;
}

/// The launcher finds its Python in the line before a zip, and has that run the zip.
std::string program_of(const Content& launcher, const std::string& python, const std::string& code) {
  StringSink zip;
  ArchiveWriter writer(zip, {.container = Container::Zip, .level = 6, .mtime = kEarliestZipTime});
  writer.add({RelPath("__main__.py"), Content::of_text(code + "\n")});
  writer.finish();
  return launcher.read() + "#!<launcher_dir>\\" + python + " -s\n" + zip.text;
}

}  // namespace

void add_console_scripts(FileSet& runtime) {
  const std::string python = runtime.find(RelPath("pyvenv.cfg")) != nullptr ? "python.exe" : "..\\python.exe";
  const RelPath& site = bundled_site_packages();
  const Content* launcher = runtime.find(site / "pip/_vendor/distlib/t64.exe");
  if (launcher == nullptr) launcher = runtime.find(site / "distlib/t64.exe");
  std::vector<FileEntry> programs;
  for (const auto& [path, content] : runtime) {
    if (!path.str().ends_with(".dist-info/entry_points.txt") || !matches_glob(site.str() + "/*/*", path.str()) ||
        content.size > kMiB)
      continue;
    for (const auto& [name, code] : console_scripts_in(decode_text(content.read()))) {
      const RelPath exe("Scripts/" + name + ".exe");
      if (runtime.find(exe) != nullptr) continue;
      programs.push_back(launcher != nullptr ? FileEntry{exe, Content::of_text(program_of(*launcher, python, code))}
                                             : FileEntry{RelPath("Scripts/" + name + ".cmd"),
                                                         Content::of_text(fmt::format(
                                                             "@\"%~dp0{}\" -s -c \"{}\" %*\r\n", python, code))});
    }
  }
  for (const auto& [path, content] : programs) {
    if (runtime.find(path) == nullptr) runtime.add(path, content);
  }
}

}  // namespace zludapack
