#include "pack/contents.hpp"

#include <fmt/format.h>

#include "components/goal.hpp"
#include "python/wheel.hpp"
#include "util/embedded.hpp"

namespace zludapack::pack {
namespace {

FileSet own_files_of(const AppRecipe& recipe, Exclusions& exclusions, PrivateFiles& private_files) {
  const catalog::AppSpec& app = recipe.spec;
  if (!app.files) return {};
  if (!is_folder(*app.files))
    throw Error(Fault::Usage, "not-found", app.files->display() + " is not a folder", "correct `files` in [app]");
  const Path folder = real_path(*app.files);
  const auto output = real_path(recipe.output).below(folder);
  return scan_folder(folder, [&](const std::string& path) {
    if (path == output || (!RelPath::problem(path) && exclusions.excludes(bundle::app_folder() / path))) return true;
    return private_files.skips(bundle::app_folder().str() + "/" + path, folder / path);
  });
}

Content embedded_text(const std::string& name) {
  const std::string text(embedded_files().at("installer/app/" + name));
  return Content::of_text(name.ends_with(".cmd") ? replace_all(text, "\n", "\r\n") : text);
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
  files.add(components::app_identity_path(),
            Content::of_text(components::format_app_identity(
                {app.name, recipe.keys.empty() ? std::nullopt : std::optional(recipe.keys[0])})));
  if (app.icon) {
    require_file(*app.icon, "the icon");
    files.add(RelPath(std::string(bundle::kIconName)), Content::of_bytes(open_file(*app.icon)));
  }
  if (std::string updater = read_updater(app); !updater.empty()) {
    // An older one would complain of that line at every start.
    const std::string check = R"("%~dp0zludapack.exe" setup)";
    if (!bundle::knows_offers(updater))
      files.put(RelPath(app.name + ".cmd"),
                Content::of_text(replace_all(embedded_text("launcher.cmd").read(), check, "rem " + check)));
    files.add(components::updater_path(), Content::of_text(std::move(updater)));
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
