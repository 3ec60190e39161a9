// Getting a shipped app onto a PC, and off it.
#include "operations/operations.hpp"

#include <fmt/format.h>

#include "platform/window.hpp"
#include "ship/first_download.hpp"

namespace zludapack::operations {
namespace {

constexpr std::string_view kRemovedApp = ".zludapack-removed";

/// `removed` is laid out as the app's folder was.
change::Trash trash_of_app(const Path& removed) {
  change::Trash trash{RelPath(std::string(kRemovedApp))};
  for (const auto& name : list_folder(removed)) trash.parts[name] = {name};
  for (const char* note : {"updates.json", "updater.exe", "self-test.json", "last-start.json", "exit-code.json"})
    trash.parts[change::state_path(note).str()] = {.rule = change::Trash::Rule::Delete};
  // Evidence that cannot be read is none, and its files are then saved.
  try_to([&] {
    const std::string index = read_file(removed / bundle::kIndexName, bundle::kMaxIndexSize);
    trash.evidence.add(bundle::parse_index(index).files);
    trash.evidence.add({.path = RelPath(std::string(bundle::kIndexName)), .sha256 = sha256_of(index)});
  });
  try_to([&] {
    const components::State state = components::load_state(removed);
    for (const auto& step : state.steps) trash.evidence.add(step.files);
    for (const auto& [file, kept_at, hash] : state.originals)
      trash.evidence.add({.path = kept_at, .sha256 = file.sha256});
  });
  return trash;
}

/// Leaves the tree whole, with nothing kept for undoing that can be had again.
void tidy_before_removal(Disk& disk, const Path& root, Reporter& reporter) {
  Workspace workspace(disk, python::open_environment(root), {}, reporter);
  change::require_unused({workspace.env().python, root / "pythonw.exe"});
  ship::StagedUpdate(root).drop(disk);
  std::vector<components::Step> steps = workspace.state().steps;
  for (auto& step : steps) step.replacements.clear();
  if (!steps.empty())
    workspace.change_to({.command = "prune", .steps = steps, .gives_up_undoing = true, .saves_what_was_kept = true});
  disk.make_folder(root / kRemovedApp);
}

Path judged_folder(const Path& root) { return root / fmt::format("{}{}", kRemovedApp, change::kJudgedEnding); }

/// Windows lets a program that runs be moved, and not deleted.
bool move_to_temporary_folder(Disk& disk, const Path& program) {
  return try_to([&] { disk.rename(program, temporary_folder() / (temporary_name() + "-" + program.name())); });
}

void clear_removed(Disk& disk, const Path& root, Reporter& reporter) {
  const auto clear = [&] { change::Gate(disk, root, reporter).clear(trash_of_app(root / kRemovedApp)); };
  const auto failure = failure_of(clear);
  if (!failure) return;
  const Path judged = judged_folder(root);
  if (!is_folder(judged)) throw Error(*failure);
  // This program may have loaded a DLL that lay beside it.
  for (const auto& name : list_folder(judged)) {
    if (is_file(judged / name) && !try_to([&] { disk.remove_file(judged / name); }))
      move_to_temporary_folder(disk, judged / name);
  }
  clear();
}

/// Without these, no Python runs that could tell what is wrong.
std::optional<Error> lost_starters(const python::Environment& env, const bundle::BundleIndex& index) {
  const auto is_starter = [](const std::string& name) {
    return name == "python.exe" || name.starts_with("start-app.") || matches_glob("python3*.dll", name) ||
           matches_glob("python3*.zip", name);
  };
  Strings lost;
  for (const auto& file : index.files) {
    if (!file.path.parent() && is_starter(file.path.str()) && !is_file(env.root / file.path))
      lost.push_back(file.path.str());
  }
  if (lost.empty()) return std::nullopt;
  return Error(Fault::Unsuitable, "file-missing",
               fmt::format("{} has lost {}", index.app.value().title, join_some(lost)),
               to_do({.operation = Operation::Repair, .environment = env.root, .downloads = true}));
}

std::optional<std::string> listed_name_of(const Path& root) {
  for (const auto& [name, folder] : listed_apps()) {
    if (same_name(folder.str(), root.str())) return name;
  }
  return std::nullopt;
}

}  // namespace

ship::OpenChannel choose_variant(const ship::Release& release, const VariantRequest& request,
                                 const catalog::Catalog& catalog, const fetch::Fetcher& fetcher) {
  if (request.name && request.name != kAuto) return release.open(*request.name, fetcher);
  const observe::Machine machine = observe::observe_machine(hip::find_sdks(), catalog);
  Strings reasons;
  for (const auto& variant : assess::variants_in_order(release.list.variants, machine, request.gfx, catalog)) {
    auto problem = assess::variant_problem(variant, "", machine, request.gfx, catalog);
    if (!problem) {
      // Only its own channel file tells its torch.
      ship::OpenChannel open = release.open(variant.name, fetcher);
      problem = assess::variant_problem(variant, open.channel.torch, machine, request.gfx, catalog);
      if (!problem) return open;
    }
    fetcher.reporter().detail(reasons.emplace_back(problem->what()));
  }
  throw Error(
      Fault::Unsuitable, "variant-unfit",
      fmt::format("{} has no build for this PC: {}", release.list.app, join(reasons, "; ")),
      Fix("ask the app's maker for one").or_else(to_pass("take one all the same, with", {"--variant", "NAME"})));
}

bundle::BundleSummary unpack_app(const ship::OpenChannel& channel, const Path& folder, bool is_named, unsigned jobs,
                                 const fetch::Fetcher& fetcher) {
  bundle::BundleSummary summary = ship::unpack_channel(channel, folder, jobs, fetcher);
  const InterruptShield shield;
  ship::write_subscription(fetcher.disk(), folder,
                           {.channel = channel.channel.name, .named_variant = is_named ? channel.channel.variant : ""});
  return summary;
}

void list_installed_app(const Path& root, const bundle::BundleIndex& index) {
  const bundle::ShippedApp& app = index.app.value();
  const Path updater = root / components::updater_path();
  const Path icon = is_file(root / bundle::kIconName) ? root / bundle::kIconName : Path();
  uint64_t size = 0;
  for (const auto& file : index.files) size += file.size;
  list_app({app.name, app.title, root, icon,
            fmt::format(R"("{}" setup "{}" --remove)", updater.display(), root.display()), size});
  make_shortcut(ShortcutPlace::StartMenu, is_bare_name(app.title) ? app.title : app.name, root / (app.name + ".cmd"),
                icon);
}

std::optional<Error> obstacle_to_start(const python::Environment& env, const catalog::Catalog& catalog) {
  const components::State state = components::load_state(env.root);
  const components::Step* step = state.current();
  if (step == nullptr || !env.is_shipped_app()) return std::nullopt;
  const auto index = observe::read_runtime_index(env.root, state);
  if (!index || !index->app) return std::nullopt;
  if (auto lost = lost_starters(env, *index)) return lost;
  observe::Machine machine = observe::observe_machine({}, catalog);
  if (step->build) {
    std::vector<hip::HipSdk> sdks = observe::sdks_with(observe::bound_sdk(env, step->choices));
    std::erase_if(sdks, [&](const hip::HipSdk& sdk) { return !step->build->loads_with(sdk.version); });
    if (!sdks.empty() && std::ranges::any_of(machine.cards, &hip::Card::is_amd)) return std::nullopt;
    machine = observe::observe_machine(sdks, catalog);
    if (std::ranges::any_of(machine.sdks,
                            [](const auto& view) { return !view.seen.gpus.empty() || view.seen.unknown_because; }))
      return std::nullopt;
  }
  const bundle::ShippedApp& app = *index->app;
  const auto torch = step->build ? python::find_torch(env) : std::nullopt;
  const auto problem = assess::variant_problem(app.variant, torch ? torch->build.version : "", machine, {}, catalog);
  if (problem && (step->build || ship::read_subscription(env.root).named_variant != app.variant.name)) {
    return Error(problem->fault(), problem->code(),
                 fmt::format("{} cannot run here: its variant {}", app.title, problem->what()),
                 to_change_variant(env.root));
  }
  if (!step->build) return std::nullopt;
  return Error(
      Fault::Unsuitable, "hip-sdk-missing",
      fmt::format("{} needs AMD's HIP SDK {}, which this PC lacks", app.title, step->build->rocm),
      to_install(env.root, {.is_auto = true, .accepts_amd_terms = true}, "to accept AMD's terms and get it, run"));
}

bool is_half_removed(const Path& root) { return exists(root / kRemovedApp) || exists(judged_folder(root)); }

void remove_app(Disk& disk, const Path& root, Reporter& reporter) {
  const python::Environment env{.root = root};
  if (!env.is_shipped_app() && !is_half_removed(root) && !listed_name_of(root)) {
    throw Error(Fault::Unsuitable, "not-an-app", root.display() + " is not an app that was packed with zludapack",
                "name the folder that holds the app's launcher");
  }
  const observe::KnownApp note = observe::recall_app(env);
  if (!is_half_removed(root) && env.is_shipped_app()) tidy_before_removal(disk, root, reporter);
  const InterruptShield shield;
  // The program that Windows calls to remove the app stays to the last, and so can finish a removal that was cut off.
  const Path updater = root / components::updater_path();
  const Path removed = root / kRemovedApp;
  for (const auto& name : is_folder(removed) ? list_folder(root) : Strings()) {
    if (name.starts_with(kRemovedApp) || same_name(name, kSavedFolder) || same_name(name, updater.name())) continue;
    disk.rename(root / name, removed / name);
  }
  clear_removed(disk, root, reporter);
  for (const auto& shortcut : shortcuts_into(root)) disk.remove_file(shortcut);
  if (const auto name = listed_name_of(root)) unlist_app(*name);
  try_to([&] { observe::forget_app(disk, note); });
  if (is_own_program(updater)) {
    if (!move_to_temporary_folder(disk, updater))
      reporter.warn(updater.display() + " stays, since it is running", "delete it yourself");
  } else if (is_file(updater) && bundle::knows_offers(read_file(updater, 256 * kMiB))) {
    disk.remove_file(updater);
  }
  try_to([&] { disk.remove_folder(root); });
}

}  // namespace zludapack::operations
