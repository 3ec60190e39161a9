#include "observe/app_folder.hpp"

#include <ranges>

#include "observe/observation.hpp"
#include "python/app_python.hpp"

namespace zludapack {

AppFolder observe_folder(const std::optional<Path>& named, bool may_give_python, const Catalog& catalog) {
  AppFolder folder{.own_pythons = user_python_folder()};
  try {
    folder.env = find_environment(named);
  } catch (const Error& error) {
    if (!named || error.code() != "no-environment") throw;
    folder.lack_of_python = error;
  }
  if (folder.env && !may_give_python) return folder;

  std::vector<Path> code;
  if (const auto& env = folder.env) {
    folder.has_state = is_folder(env->root / kStateFolder);
    if (const auto torch = folder.has_state ? std::nullopt : find_torch(*env)) folder.torch = torch->build;
    folder.app = recognise_app(catalog.profiles, *env);
    if (env->app_folder) code = {*env->app_folder};
  } else {
    code = apps_in(absolute(*named));
    if (may_give_python && code.size() > 1)
      throw SeveralChoices("app", absolute(*named), code, "name the folder of the one that you mean");
    folder.app = recognise_app(catalog.profiles, *named);
  }
  if (!folder.app && may_give_python && !code.empty()) folder.app = app_to_give_python(catalog.profiles, code[0]);
  folder.machine = observe_machine({}, catalog);
  if (!folder.app) return folder;
  folder.python_specifiers = python_specifiers_in(folder.app->folder);
  for (const auto name : std::views::reverse(kOwnVenvNames)) {
    const Path root = locate(folder.app->folder, name);
    if (inspect(root).kind == FileKind::Missing) folder.free_venv = root;
  }
  return folder;
}

}  // namespace zludapack
