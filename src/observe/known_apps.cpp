#include "observe/known_apps.hpp"

#include "bundle/index.hpp"
#include "change/tree.hpp"
#include "files/writing.hpp"
#include "hip/hip.hpp"
#include "util/json.hpp"

namespace zludapack::observe {
namespace {

Path notes_folder() { return hip::user_sdk_folder().parent() / "apps"; }

Path note_of(const Path& root) {
  return notes_folder() / (sha256_of(fold_case(real_path(root).str())).hex().substr(0, 16) + ".json");
}

std::optional<KnownApp> read_note(const Path& file) {
  const auto read = [](const Json& json) {
    require_format(json, 1, "a note on an app", Fault::Unsuitable);
    KnownApp app{Path(json.value("environment", "")), Path(json.value("folder", "")), json.value("name", "")};
    for (const auto& entry : json.at("downloads"))
      app.downloads[entry.at("sha256").get<Digest>()] = entry.value("name", "");
    app.warmed_on = optional_at<Strings>(json, "warmed_on");
    app.card = json.value("card", "");
    if (json.contains("state")) app.state = optional_at<Digest>(json, "state");
    return app;
  };
  std::optional<KnownApp> app;
  try_to([&] { app = read_json(read_text(file).value_or(""), read, bad_archive); });
  return app;
}

std::optional<Digest> hash_of_state(const KnownApp& app) {
  return app.is_set_up() ? std::optional(hash_file(app.environment / change::state_path("state.json"))) : std::nullopt;
}

bool is_on_present_drive(const Path& path) {
  return is_folder(path) ||
         (path.parent() != path && path.parent().is_absolute() && is_on_present_drive(path.parent()));
}

uint64_t size_of_folder(const Path& folder) {
  check_interrupt();
  uint64_t size = 0;
  try_to([&] {
    for (const auto& [name, info] : read_folder(folder))
      size += info.kind == FileKind::Folder ? size_of_folder(folder / name) : info.size;
  });
  return size;
}

}  // namespace

bool KnownApp::is_set_up() const { return !is_absent() && is_file(environment / change::state_path("state.json")); }

bool KnownApp::is_absent() const {
  Strings names;
  try_to([&] { names = names_in(environment); });
  return names.empty();
}

uint64_t KnownApp::size() const { return size_of_folder(environment); }

std::vector<KnownApp> known_apps() {
  std::vector<KnownApp> apps;
  for (const auto& name : list_folder(notes_folder(), "*.json")) {
    try_to([&] {
      const auto app = read_note(notes_folder() / name);
      if (app && (app->is_set_up() || app->is_absent() || python::open_environment(app->environment).is_made_by_us))
        apps.push_back(*app);
    });
  }
  std::ranges::sort(apps, {}, [](const KnownApp& app) { return std::tie(app.name, app.folder); });
  return apps;
}

KnownApp recall_app(const python::Environment& env) {
  // A shipped app is its environment, and any other lies in its app's folder.
  const Path folder = is_file(env.root / bundle::kIndexName) ? env.root : env.root.parent();
  return read_note(note_of(env.root)).value_or(KnownApp{env.root, folder, printable(folder.name())});
}

bool is_remembered(const python::Environment& env) { return is_file(note_of(env.root)); }

void remember_app(Disk& disk, const KnownApp& app) {
  Json json = {{"format", 1},      {"environment", app.environment.str()}, {"folder", app.folder.str()},
               {"name", app.name}, {"downloads", Json::array()},           {"warmed_on", or_null(app.warmed_on)},
               {"card", app.card}, {"state", or_null(hash_of_state(app))}};
  for (const auto& [sha256, name] : app.downloads) json["downloads"].push_back({{"sha256", sha256}, {"name", name}});
  make_folders(disk, notes_folder());
  write_file(disk, note_of(app.environment), bytes_of(dump_json(json) + "\n"));
}

void adopt_app(Disk& disk, KnownApp app) {
  const auto state = hash_of_state(app);
  const std::vector<KnownApp> known = known_apps();
  // One on a drive that is not there may be what this is a copy of.
  const auto old = std::ranges::find_if(known, [&](const KnownApp& each) {
    return state && each.state == state && each.is_absent() && is_on_present_drive(each.environment);
  });
  if (old != known.end())
    std::tie(app.downloads, app.warmed_on, app.card) = std::tie(old->downloads, old->warmed_on, old->card);
  remember_app(disk, app);
  if (old != known.end()) forget_app(disk, *old);
}

void forget_app(Disk& disk, const KnownApp& app) {
  // By what a note says and not by its name, which came from a path that may no longer lead anywhere.
  for (const auto& name : list_folder(notes_folder(), "*.json")) {
    if (read_note(notes_folder() / name) == app) disk.remove_file(notes_folder() / name);
  }
  disk.remove_folder(notes_folder());
}

}  // namespace zludapack::observe
