#include "apps/app.hpp"

#include <fmt/format.h>

#include "base/disk.hpp"
#include "python/app_python.hpp"

namespace zludapack {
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

Strings read_known_flags(const Profile& profile, const Path& folder) {
  std::string code;
  for (const auto& file : profile.flag_files) code += read_code(locate(folder, file));
  Strings known;
  for (const Strings& flags : {profile.flags, profile.one_of, profile.embedded_flags, Strings{profile.python_flag}}) {
    for (const auto& flag : flags) {
      if (!flag.empty() && has_text(code, '"' + flag.substr(0, flag.find('=')) + '"')) known.push_back(flag);
    }
  }
  return known;
}

Settings read_settings(const Profile& profile, const Path& folder) {
  Settings settings;
  for (const auto& name : profile.settings) {
    const bool is_above = name.starts_with("../");
    const Path file = is_above ? locate(folder.parent(), name.substr(3)) : locate(folder, name);
    if (const auto text = read_text(file, kMiB)) settings.push_back(parse_settings(file, *text, profile.harmful_flags));
  }
  return settings;
}

std::optional<App> app_in(const std::vector<Profile>& profiles, const Path& folder) {
  const auto is_there = [&](const std::string& name) {
    bool found = false;
    try_to([&] { found = exists(locate(folder, name)); });
    return found;
  };
  for (const auto& profile : profiles) {
    const auto script = std::ranges::find_if(profile.scripts, is_there);
    if (script == profile.scripts.end() || !std::ranges::all_of(profile.files, is_there)) continue;
    return App{
        .profile = profile,
        .folder = folder,
        .script = *script,
        .version = profile.version_file.empty() ? Version() : read_app_version(locate(folder, profile.version_file)),
        .known_flags = read_known_flags(profile, folder),
        .settings = read_settings(profile, folder)};
  }
  return std::nullopt;
}

std::vector<App> apps_below(const std::vector<Profile>& profiles, const Path& folder) {
  std::vector<App> apps;
  for (const auto& child : open_subfolders(folder)) {
    if (auto app = app_in(profiles, child)) apps.push_back(std::move(*app));
  }
  return apps;
}

std::optional<App> only(const std::vector<App>& apps) {
  return apps.size() == 1 ? std::optional(apps[0]) : std::nullopt;
}

}  // namespace

Version App::least_torch() const {
  // A copy that tells no version is from before the file that tells it.
  const bool is_older = !profile.last_for_older_torch.empty() && version <= profile.last_for_older_torch;
  return is_older ? Version() : profile.least_torch;
}

std::optional<App> recognise_app(const std::vector<Profile>& profiles, const Path& folder) {
  if (auto app = app_in(profiles, absolute(folder))) return app;
  return only(apps_below(profiles, absolute(folder)));
}

std::optional<App> recognise_app(const std::vector<Profile>& profiles, const Environment& env) {
  const Path parent = env.root.parent();
  for (const auto& folder : {env.root, parent}) {
    if (auto app = app_in(profiles, folder)) return app;
  }
  const auto runs_with_it = [&](const App& app) { return contains(pythons_of_app(app.folder), env.root); };
  if (auto app = app_in(profiles, parent.parent()); app && runs_with_it(*app)) return app;
  std::vector<App> beside = apps_below(profiles, parent);
  // A venv beside one app that has no other Python was made for it. A Python for all, as in C:\Python311, was not.
  if (beside.size() == 1 && env.is_venv() && pythons_of_app(beside[0].folder).empty()) return beside[0];
  if (beside.empty()) beside = apps_below(profiles, parent.parent());
  std::erase_if(beside, [&](const App& app) { return !runs_with_it(app); });
  return only(beside);
}

Remedy first_run_remedy(const App& app) {
  if (app.brings_zluda()) return own_zluda_problem(app)->remedy();
  Remedy remedy;
  for (const auto& command : app.profile.first_run) {
    const std::string advice = fmt::format("to give {} its Python, run this in {}", app.name(), app.folder.display());
    remedy = remedy.then(to_run(command, remedy.empty() ? advice : ""));
  }
  if (!app.profile.link.empty())
    return remedy.or_else(to_get(fmt::format("get a package of {} that has a Python", app.name()), app.profile.link));
  return remedy.empty() ? Remedy(fmt::format("run the setup of {} first", app.name())) : remedy;
}

std::optional<Error> own_zluda_problem(const App& app) {
  if (!app.brings_zluda()) return std::nullopt;
  Remedy remedy = to_run(app.profile.own_zluda, "to use that one, run this in " + app.folder.display());
  if (!app.profile.link.empty()) remedy = remedy.or_else(to_get("get the app that it is a fork of", app.profile.link));
  return Error(Fault::Unsuitable, "own-zluda", app.name() + " installs and loads a ZLUDA of its own", remedy);
}

std::optional<Error> old_torch_problem(const App& app, const Version& newest, const std::string& card) {
  if (newest.empty() || newest >= app.least_torch()) return std::nullopt;
  const Version& last = app.profile.last_for_older_torch;
  const std::string advice = last.empty() ? fmt::format("get an older version of {}", app.name())
                                          : fmt::format("get {} {}", app.name(), last.str());
  return Error(Fault::Unsuitable, "app-needs-newer-torch",
               fmt::format("{} needs torch {} or later, and the newest that {} runs is {}",
                           trim(app.name() + " " + app.version.str()), app.least_torch().str(), card, newest.str()),
               to_get(advice, app.profile.link));
}

}  // namespace zludapack
