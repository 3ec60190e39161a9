#include "apps/app.hpp"

#include <fmt/format.h>

#include "platform/disk.hpp"
#include "python/app_python.hpp"
#include "python/project.hpp"

namespace zludapack::apps {
namespace {

/// A Python file without its lines of comment, and with one kind of quote.
std::string read_code(const Path& file) {
  Strings lines = split(read_text(file).value_or(""), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  return replace_all(join(lines, "\n"), "'", "\"");
}

Version read_app_version(const Path& file) {
  const std::string code = read_code(file);
  const size_t quote = code.find('"', code.find("version"));
  return quote == std::string::npos ? Version() : Version(code.substr(quote + 1));
}

/// For an environment whose packages uv does not resolve.
Strings likely_packages(const catalog::Profile& profile, const Path& folder) {
  Strings packages = profile.packages;
  for (const auto& [file, text] : python::requirement_texts(folder, profile.requirements)) {
    std::ranges::copy_if(profile.listed_packages, std::back_inserter(packages),
                         [&](const std::string& name) { return has_text(lower(text), name); });
  }
  return packages;
}

std::optional<Path> find_uv_script(const Path& folder) {
  for (const auto& script : python::scripts_in(folder)) {
    if (script.has_words("uv run") || script.has_words("uv.exe run")) return script.path();
  }
  return std::nullopt;
}

/// How the app is started with this Python.
App with_scripts(App app, const python::Environment& env) {
  const catalog::Profile& profile = app.profile;
  const bool is_packaged = !env.root.below(app.folder);
  for (const auto& name : profile.settings) {
    const bool is_above = name.starts_with("../");
    const Path file = is_above ? locate(app.folder.parent(), name.substr(3)) : locate(app.folder, name);
    // A file above the app belongs to no package that this Python is part of.
    if (is_file(file) && (is_packaged || !is_above)) app.settings.push_back(file);
  }
  // Otherwise it would make a venv of its own, without ZLUDA.
  if (!profile.start_script.empty() && is_file(locate(app.folder, profile.start_script)) &&
      python::starts_by_script_with(app.folder, env.root))
    app.start_script = locate(app.folder, profile.start_script);
  if (env.layout == python::Layout::Uv) app.uv_script = find_uv_script(app.folder);
  std::vector<python::StartScript> scripts = python::scripts_in(app.folder);
  if (is_packaged) std::ranges::move(python::scripts_in(app.folder.parent()), std::back_inserter(scripts));
  for (const auto& script : scripts) {
    for (const auto& flag : profile.off_card_flags) {
      // run_cpu.bat does what its name says.
      if (script.has_words(flag) && !has_text(lower(script.path().name()), "cpu"))
        app.off_card_flags.emplace_back(flag, script.path());
    }
  }
  return app;
}

std::optional<App> app_in(const std::vector<catalog::Profile>& profiles, const Path& folder) {
  const auto is_there = [&](const std::string& name) {
    bool found = false;
    try_to([&] { found = exists(locate(folder, name)); });
    return found;
  };
  for (const auto& profile : profiles) {
    const auto script = std::ranges::find_if(profile.scripts, is_there);
    if (script == profile.scripts.end() || !std::ranges::all_of(profile.files, is_there)) continue;
    App app{.profile = profile, .folder = folder, .script = *script, .has_profile = true};
    if (!profile.version_file.empty()) app.version = read_app_version(locate(folder, profile.version_file));
    app.packages = likely_packages(profile, folder);
    return app;
  }
  return std::nullopt;
}

App app_without_profile(const Path& folder) {
  App app{.folder = folder, .script = python::usual_script_in(folder).value_or("")};
  app.profile = {
      .name = printable(folder.name()), .python = {}, .packages = {"torchvision"}, .listed_packages = {"torchaudio"}};
  app.packages = likely_packages(app.profile, folder);
  return app;
}

std::vector<App> apps_below(const std::vector<catalog::Profile>& profiles, const Path& folder) {
  std::vector<App> apps;
  for (const auto& child : python::open_subfolders(folder)) {
    if (auto app = app_in(profiles, child)) apps.push_back(std::move(*app));
  }
  return apps;
}

std::optional<App> only(const std::vector<App>& apps) {
  return apps.size() == 1 ? std::optional(apps[0]) : std::nullopt;
}

std::optional<App> known_app_of(const std::vector<catalog::Profile>& profiles, const python::Environment& env) {
  if (env.is_made_by_us) return app_to_give_python(profiles, env.root.parent());
  if (auto app = env.app_folder ? app_in(profiles, *env.app_folder) : std::nullopt) return app;
  const Path parent = env.root.parent();
  for (const auto& folder : {env.root, parent}) {
    if (auto app = app_in(profiles, folder)) return app;
  }
  if (auto app = app_in(profiles, parent.parent()); app && contains(python::pythons_of_app(app->folder), env.root))
    return app;
  std::vector<App> beside = apps_below(profiles, parent);
  // A venv beside one app that has no other Python was made for it. A Python for all, as in C:\Python311, was not.
  if (beside.size() == 1 && env.is_venv() && python::pythons_of_app(beside[0].folder).empty()) return beside[0];
  if (beside.empty()) beside = apps_below(profiles, parent.parent());
  std::vector<Path> folders(beside.size());
  std::ranges::transform(beside, folders.begin(), &App::folder);
  folders = python::apps_that_run_with(env.root, folders);
  return folders.size() == 1 ? app_in(profiles, folders[0]) : std::nullopt;
}

}  // namespace

Version App::least_torch() const {
  Version least;
  // A copy that tells no version is from before the file that tells it.
  for (const auto& need : profile.torch_needs) {
    if (need.after.empty() || version.first(need.after.size()) > need.after) least = need.least;
  }
  return least;
}

std::optional<App> recognise_app(const std::vector<catalog::Profile>& profiles, const Path& folder) {
  if (auto app = app_in(profiles, absolute(folder))) return app;
  return only(apps_below(profiles, absolute(folder)));
}

std::optional<App> app_to_give_python(const std::vector<catalog::Profile>& profiles, const Path& folder) {
  auto app = app_in(profiles, folder);
  return app ? app : python::holds_code(folder) ? std::optional(app_without_profile(folder)) : std::nullopt;
}

Strings python_specifiers_in(const Path& folder) {
  // Each file, with what stands before the version in it.
  for (const auto& [name, start] : {std::pair(".python-version", ""),
                                    {"runtime.txt", "python-"},
                                    {"environment.yml", "-python="},
                                    {"environment.yaml", "-python="},
                                    {"pyproject.toml", "requires-python="}}) {
    for (const auto& line : split(replace_all(read_code(locate(folder, name)), " ", ""), '\n')) {
      if (!lower(line).starts_with(start)) continue;
      const std::string value = line.substr(0, line.find('#')).substr(std::string_view(start).size());
      if (const Version one(trim(value, "=\"")); one.size() > 1) return {"==" + one.first(2).str() + ".*"};
      if (value.starts_with('"')) return split(trim(value, "\""), ',');
    }
  }
  return {};
}

std::optional<App> recognise_app(const std::vector<catalog::Profile>& profiles, const python::Environment& env) {
  if (auto app = known_app_of(profiles, env)) return with_scripts(std::move(*app), env);
  const Path folder = env.root.parent();
  const auto script = env.layout == python::Layout::Uv ? find_uv_script(folder) : std::nullopt;
  if (!script) return std::nullopt;
  return App{
      .profile = {.name = printable(folder.name())}, .folder = folder, .start_script = script, .uv_script = script};
}

Fix first_run_fix(const App& app) {
  if (app.brings_zluda()) return own_zluda_problem(app)->fix();
  Fix fix;
  for (const auto& command : app.profile.first_run) {
    const std::string advice = fmt::format("to give {} its Python, run this in {}", app.name(), app.folder.display());
    fix = fix.then(to_run(command, fix.empty() ? advice : ""));
  }
  if (!app.profile.link.empty())
    return fix.or_else(to_get(fmt::format("get a package of {} that has a Python", app.name()), app.profile.link));
  return fix.empty() ? Fix(fmt::format("run the setup of {} first", app.name())) : fix;
}

std::optional<Error> own_zluda_problem(const App& app) {
  if (!app.brings_zluda()) return std::nullopt;
  Fix fix = to_run(app.profile.own_zluda, "to use that one, run this in " + app.folder.display());
  if (!app.profile.link.empty()) fix = fix.or_else(to_get("get the app that it is a fork of", app.profile.link));
  return Error(Fault::Unsuitable, "own-zluda", app.name() + " installs and loads a ZLUDA of its own", fix);
}

std::optional<Error> old_torch_problem(const App& app, const Version& newest, const std::string& card) {
  if (newest.empty() || newest >= app.least_torch()) return std::nullopt;
  const auto& needs = app.profile.torch_needs;
  const Version& last =
      std::ranges::find_if(needs, [&](const catalog::TorchNeed& need) { return need.least > newest; })->after;
  const std::string advice = last.empty() ? fmt::format("get an older version of {}", app.name())
                                          : fmt::format("get {} {}", app.name(), last.str());
  return Error(Fault::Unsuitable, "app-needs-newer-torch",
               fmt::format("{} needs torch {} or later, and the newest that {} runs is {}",
                           trim(app.name() + " " + app.version.str()), app.least_torch().str(), card, newest.str()),
               to_get(advice, app.profile.link));
}

}  // namespace zludapack::apps
