#include "pack/contents.hpp"

#include <fmt/format.h>

#include "components/goal.hpp"
#include "pe/image.hpp"
#include "python/wheel.hpp"
#include "util/embedded.hpp"

namespace zludapack::pack {
namespace {

FileSet own_files_of(const AppRecipe& recipe, Exclusions& exclusions, PrivateFiles& private_files) {
  const catalog::AppSpec& app = recipe.spec;
  if (!is_folder(app.files))
    throw Error(Fault::Usage, "not-found", app.files.display() + " is not a folder", "correct `files` in [app]");
  const Path folder = real_path(app.files);
  const auto output = real_path(recipe.output).below(folder);
  FileSet files = scan_folder(folder, [&](const std::string& path) {
    if (path == output || (!RelPath::problem(path) && exclusions.excludes(bundle::app_folder() / path))) return true;
    return private_files.skips(bundle::app_folder().str() + "/" + path, folder / path);
  });
  if (!app.runs_function() && files.find(RelPath(app.run)) == nullptr)
    throw usage_error(fmt::format("the app's files have no {}", app.run), "correct `run` in [app], or --exclude-files");
  return files;
}

Content embedded_text(const std::string& name) {
  const std::string text(embedded_files().at("installer/app/" + name));
  return Content::of_text(name.ends_with(".cmd") ? replace_all(text, "\n", "\r\n") : text);
}

Content updater_at(const Path& path) {
  require_file(path, "the updater");
  const Bytes bytes = open_file(path);
  if (!try_to([&] { pe::read_pe(*bytes); }))
    throw usage_error(path.display() + " is not a program for Windows",
                      "name a release's zludapack.exe as `updater` in [app]");
  return Content::of_bytes(bytes);
}

/// An embedded Python imports from the folders in its `._pth`, and not from its script's.
void make_app_importable(FileSet& runtime) {
  std::vector<FileEntry> lists;
  for (const auto& file : runtime) {
    if (python::is_pth_name(file.path.str())) lists.push_back(file);
  }
  for (const auto& [path, content] : lists)
    runtime.put(path,
                Content::of_text(trim(decode_text(content.read())) + "\r\n" + bundle::app_folder().str() + "\r\n"));
  if (!lists.empty()) runtime.put(python::bundled_site_packages() / "start-app.pth", embedded_text("start.pth"));
}

}  // namespace

void add_app(FileSet& runtime, const AppRecipe& recipe, Exclusions& exclusions, PrivateFiles& private_files) {
  const catalog::AppSpec& app = recipe.spec;
  FileSet files;
  files.add_all(bundle::app_folder(), own_files_of(recipe, exclusions, private_files));
  // The launcher's text is the same for every app, so that no name or argument ever meets cmd's rules.
  files.add(RelPath(app.name + ".cmd"), embedded_text("launcher.cmd"));
  files.add(RelPath("start-app.py"), embedded_text("start.py"));
  files.add(RelPath("start-app.json"), Content::of_text(dump_json({{"run", app.run}, {"args", app.args}}) + "\n"));
  files.add(components::app_identity_path(), Content::of_text(components::format_app_identity({app.name, recipe.key})));
  if (app.updater) {
    files.add(RelPath("zludapack.exe"), updater_at(*app.updater));
    files.add(RelPath("update.cmd"), embedded_text("update.cmd"));
  }
  for (const auto& [path, content] : files) {
    if (runtime.find(path) != nullptr) {
      // A pattern would drop the app's own file too.
      throw usage_error(fmt::format("the runtime has {} already, and [app] writes its own", path.display()),
                        path.below(bundle::app_folder())
                            ? Fix("move that file out of the runtime's folder")
                            : to_pass("leave the runtime's out with", {"--exclude-files", "/" + path.str()}));
    }
    runtime.add(path, content);
  }
  make_app_importable(runtime);
  python::add_console_scripts(runtime);
}

}  // namespace zludapack::pack
