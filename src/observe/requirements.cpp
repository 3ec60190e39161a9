#include "observe/requirements.hpp"

#include <utility>

#include "platform/system.hpp"
#include "python/project.hpp"
#include "python/torch.hpp"

namespace zludapack::observe {
namespace {

Strings lacking_programs(const apps::App& app, const catalog::Catalog& catalog) {
  Strings programs{app.profile.needs_git ? "git" : ""};
  for (const auto& rule : catalog.packages.rules) programs.push_back(rule.program);
  std::erase_if(programs, [&](const std::string& name) {
    return name.empty() || !windows_system_folder() || find_on_path(name + ".exe") ||
           is_file(locate(app.folder, name + ".exe"));
  });
  return programs;
}

}  // namespace

Requirements observe_requirements(const apps::App& app, const python::Environment& env, const InstallRequest& request,
                                  const catalog::Catalog& catalog) {
  Requirements seen{.lacking_programs = lacking_programs(app, catalog), .installed = resolve::read_lock(env.root)};
  if (request.torch) seen.empty_submodules = python::empty_submodules_in(app.folder);
  for (const auto& rule : catalog.packages.rules) {
    if (request.torch && !app.has_profile && !rule.brings.empty() && python::code_mentions(app.folder, rule.brings))
      seen.torch_of_code = std::max(seen.torch_of_code, rule.since);
  }
  const auto is_missing = [&](const std::string& name) {
    return !is_file(Path(name).is_absolute() ? Path(name) : locate(app.folder, name));
  };
  const resolve::Inputs recorded = seen.installed ? seen.installed->inputs : resolve::Inputs();
  Strings files;
  if (request.requirements) {
    files = {Path(*request.requirements).below(app.folder).value_or(*request.requirements)};
  } else if (!recorded.requirements.empty() && std::ranges::none_of(recorded.requirements, is_missing)) {
    files = recorded.requirements;
  } else if (app.has_profile && std::ranges::none_of(app.profile.requirements, is_missing)) {
    files = app.profile.requirements;
  } else if (files = python::requirement_files_in(app.folder); files.size() != 1) {
    seen.choices = std::exchange(files, {});
    if (seen.choices.empty()) seen.missing_files = app.profile.requirements;
  }
  std::ranges::copy_if(files, std::back_inserter(seen.missing_files), is_missing);
  for (auto& name : files) {
    if (!RelPath::problem(name)) name = spelled(app.folder, RelPath(name)).str();
  }
  Strings without = recorded.without;
  without.insert(without.end(), request.without.begin(), request.without.end());
  seen.inputs = resolve::read_inputs(app.folder, files, without);
  seen.inputs.unhidden = request.torch ? request.unhidden_after(recorded.unhidden) : recorded.unhidden;
  // One that the user has installed stays theirs.
  std::erase_if(seen.inputs.unhidden, [&](const std::string& name) {
    return !recorded.unhidden.contains(name) && python::dist_info(env.site(), replace_all(name, "-", "_"));
  });
  if (const resolve::Lock* lock = seen.current()) seen.demands = lock->demands;
  return seen;
}

}  // namespace zludapack::observe
