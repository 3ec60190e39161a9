#include "operations/operations.hpp"

#include <fmt/format.h>

namespace zludapack::operations {
namespace {

using Records = std::vector<FileRecord>;
using RecordsByKey = std::map<std::string, const FileRecord*>;

RecordsByKey by_key(const Records& files) {
  RecordsByKey found;
  for (const auto& file : files) found.emplace(file.path.key(), &file);
  return found;
}

std::set<std::string> packages_with_records(const Records& files, const std::function<bool(const FileRecord&)>& test) {
  change::KnownPackages packages;
  for (const auto& file : files) {
    if (file.path.name() == "RECORD" && test(file)) packages.add(file.path, file.sha256);
  }
  return packages.names;
}

std::set<RelPath> folders_of(const std::vector<RelPath>& paths) {
  std::set<RelPath> folders;
  for (const auto& path : paths) {
    for (auto folder = path.parent(); folder && folders.insert(RelPath(folder->key())).second;)
      folder = folder->parent();
  }
  return folders;
}

/// What has to leave a tree and what has to arrive, going by two indexes and by what the user has done since.
class Difference {
 public:
  Difference(const python::Environment& env, change::Survey& survey, const components::State& state,
             const bundle::BundleIndex& old_index, const bundle::BundleIndex& new_index)
      : survey_(survey),
        state_(state),
        users_(observe::users_packages(env, old_index)),
        old_payload_(observe::payload_of(old_index)),
        new_payload_(observe::payload_of(new_index)),
        old_(by_key(old_payload_)) {
    wanted_ = packages_with_records(new_payload_, [&](const FileRecord& file) { return !is_unchanged(file); });
    for (const auto& file : new_payload_) {
      if (is_unchanged(file) || change::is_bytecode(file.path.str())) continue;
      // Two packages can have the same files, as onnxruntime and onnxruntime-directml do.
      for (const auto& package : users_.all()) {
        if (package.files.contains(file.path.key())) wanted_.insert(package.name);
      }
    }
    for (const auto& name :
         packages_with_records(old_payload_, [&](const auto& file) { return is_missing(file.path); }))
      may_lack_files_ = may_lack_files_ || wanted_.contains(name);
    for (const auto& package : users_.all()) {
      if (!wanted_.contains(package.name)) continue;
      in_the_way.push_back("your package " + package.name);
      for (const auto& [key, path] : package.files) take(path);
      replaceable.add_record(package.record, survey.tree().read(package.record, python::Record::kMaxSize).value_or(""));
    }
    const RecordsByKey staying = by_key(new_payload_);
    for (const auto& file : new_payload_) bring(file);
    for (const auto& file : observe::originals_of(new_index)) bring_original(file);
    for (const auto& [key, file] : old_) {
      if (!staying.contains(key) && !is_left_to_user(file->path)) drop(*file);
    }
    // So that a rollback has NVIDIA's DLL again.
    for (const auto& file : new_index.build ? Records() : observe::originals_of(old_index)) {
      if (!is_left_to_user(file.path)) take(file.path);
    }
    for (const auto& files : {observe::originals_of(old_index), observe::originals_of(new_index)})
      replaceable.add(files);
    for (const auto& original : state.originals)
      replaceable.add({.path = original.file.path, .sha256 = python::parse_record_hash(original.recorded_hash)});
  }

  /// Those that the new version has nothing in.
  std::vector<RelPath> folders_out_of_use() const {
    std::vector<RelPath> staying;
    staying.reserve(new_payload_.size());
    for (const auto& file : new_payload_) staying.push_back(file.path);
    std::vector<RelPath> folders;
    std::ranges::set_difference(folders_of(leaving), folders_of(staying), std::back_inserter(folders));
    return folders;
  }

  std::vector<RelPath> leaving;
  Records arriving;
  change::Evidence replaceable;
  Strings in_the_way;  ///< of the user's; they are among those that leave

 private:
  bool is_unchanged(const FileRecord& file) const {
    const auto old = old_.find(file.path.key());
    return old != old_.end() && *old->second == file;
  }

  bool is_left_to_user(const RelPath& path) const {
    const auto* owner = users_.package_with(path);
    return owner != nullptr && !wanted_.contains(owner->name);
  }

  /// Which of NVIDIA's DLLs are payload, and which are aliases, depends on the release of ZLUDA.
  bool is_alias(const FileRecord& found) const {
    const FileRecord* ours = state_.current()->find(found.path);
    return ours != nullptr && ours->sha256 == found.sha256;
  }

  bool is_missing(const RelPath& path) const { return survey_.tree().inspect(path).kind == FileKind::Missing; }

  void take(const RelPath& path) {
    if (taken_.insert(path.key()).second) leaving.push_back(path);
    if (const auto old = old_.find(path.key()); old != old_.end()) replaceable.add(Records{*old->second});
  }

  void bring(const FileRecord& file) {
    const auto at = old_.find(file.path.key());
    const FileRecord* old = at == old_.end() ? nullptr : at->second;
    const bool was_users = users_.package_with(file.path) != nullptr;
    if (old != nullptr && is_left_to_user(file.path)) return;
    if (is_unchanged(file) && !was_users && !(may_lack_files_ && is_missing(file.path))) return;
    const auto found = taken_.contains(file.path.key()) ? std::nullopt : survey_.file_if_plain(file.path);
    if (found == file) return;
    if (found && found->sha256 != file.sha256 && (old == nullptr || found->sha256 != old->sha256) &&
        !change::is_bytecode(file.path.str()) && !is_alias(*found))
      in_the_way.push_back(file.path.display());
    take(file.path);
    replaceable.add(Records{file});
    arriving.push_back(file);
  }

  /// It arrives in its alias's place, from where the last round displaces it as an install would.
  void bring_original(const FileRecord& file) {
    const bool is_kept = std::ranges::find(state_.originals, file, &change::Original::file) != state_.originals.end();
    if (is_left_to_user(file.path) || (is_kept && !taken_.contains(file.path.key()))) return;
    take(file.path);
    arriving.push_back(file);
  }

  /// Nothing wants the place of a file that the user has changed, so that one stays.
  void drop(const FileRecord& file) {
    const auto found = survey_.file_if_plain(file.path);
    if (found && (found->sha256 == file.sha256 || change::is_bytecode(file.path.str()) || is_alias(*found)))
      take(file.path);
  }

  change::Survey& survey_;
  const components::State& state_;
  change::UsersPackages users_;
  Records old_payload_;
  Records new_payload_;
  RecordsByKey old_;
  std::set<std::string> wanted_;
  std::set<std::string> taken_;
  bool may_lack_files_ = false;  ///< a package that changes has been uninstalled, and must not come back in part
};

/// Gets files by their hash: from the tree where a sound copy is in it, and else from the published version.
class Gatherer {
 public:
  Gatherer(change::Survey& survey, const Records& in_tree) : survey_(survey) {
    for (const auto& file : in_tree) in_tree_.emplace(file.sha256, &file);
  }

  /// Those of the index that stand for the wanted files which the tree lacks.
  std::vector<const FileRecord*> sources_for(const Records& wanted, const bundle::BundleIndex& index) {
    std::set<Digest> lacking;
    for (const auto& file : wanted) {
      if (!copy_of(file)) lacking.insert(file.sha256);
    }
    std::vector<const FileRecord*> sources;
    for (const auto& file : index.files) {
      if (lacking.erase(file.sha256) > 0) sources.push_back(&file);
    }
    return sources;
  }

  /// In the order of the bundle, and without those that neither has.
  std::vector<FileEntry> gather(const Records& wanted, ship::AppVersion& version) {
    std::vector<FileEntry> entries;
    std::multimap<Digest, const FileRecord*> lacking;
    for (const auto& file : wanted) {
      if (const auto found = copy_of(file)) {
        entries.push_back({file.path, survey_.content_at(*found)});
      } else {
        lacking.emplace(file.sha256, &file);
      }
    }
    for (const auto& content : version.fetch(sources_for(wanted, version.index()))) {
      for (auto [at, end] = lacking.equal_range(content.digest()); at != end; ++at)
        entries.push_back({at->second->path, content});
    }
    return entries;
  }

 private:
  std::optional<FileRecord> copy_of(const FileRecord& file) {
    const auto copy = in_tree_.find(file.sha256);
    const auto found = copy == in_tree_.end() ? std::nullopt : survey_.file_if_plain(copy->second->path);
    return found && found->sha256 == file.sha256 ? found : std::nullopt;
  }

  change::Survey& survey_;
  std::map<Digest, const FileRecord*> in_tree_;
};

/// The last round reads these several times and on several threads, when the first has moved files about.
FileSet in_memory(const std::vector<FileEntry>& entries) {
  FileSet files;
  for (const auto& [path, content] : entries) {
    StringSink text;
    content.copy_to(text, path.display());
    files.add(path, Content::of_text(std::move(text.text)));
  }
  return files;
}

/// A ZLUDA that the user has chosen stays, unless the variant changes.
bool keeps_users_zluda(const components::Step& step, const ship::AppTree& tree, const bundle::BundleIndex& index) {
  const auto& shipped = tree.index.build;
  return step.build && shipped && index.app.value().variant.name == tree.app().variant.name &&
         (step.build->sha256 != shipped->sha256 || step.label() != shipped->label());
}

Records zluda_and_hook_in(const bundle::BundleIndex& index, bool without_zluda) {
  const RelPath& site = python::bundled_site_packages();
  Records wanted;
  std::ranges::copy_if(index.files, std::back_inserter(wanted), [&](const FileRecord& file) {
    if (file.path.below(bundle::zluda_folder())) return !without_zluda;
    return file.path == site / bundle::kInstalledHook.pth || file.path.below(site / bundle::kInstalledHook.module);
  });
  return wanted;
}

/// The new version's ZLUDA and hook, with this PC's choices. Those are of no use with another variant.
components::Goal goal_for(const components::Step& step, const ship::AppTree& tree, ship::AppVersion& version,
                          change::Survey& survey) {
  const bundle::BundleIndex& index = version.index();
  if (!index.build) return {.choices = components::Choices::of_variant()};
  const bool is_users_zluda = keeps_users_zluda(step, tree, index);
  const FileSet files =
      in_memory(Gatherer(survey, step.files).gather(zluda_and_hook_in(index, is_users_zluda), version));
  const catalog::ZludaFiles zluda = is_users_zluda
                                        ? components::recorded_zluda(step)
                                        : catalog::ZludaFiles{*index.build, files.below(bundle::zluda_folder())};
  for (const auto& alias : zluda.build.aliases) {
    if (zluda.files.find(RelPath(alias.to)) == nullptr) throw bad_archive("the new version lacks " + alias.to);
  }
  components::Goal goal{
      zluda, index.app.value().variant.name == tree.app().variant.name ? step.choices : components::Choices()};
  if (!goal.choices.rocblas.empty())
    goal.kernel_pack = components::recorded_files(step, components::kernel_pack_folder());
  goal.hook_code = files.below(python::bundled_site_packages());
  return goal;
}

void require_space_for(const Records& files, const python::Environment& env, const std::string& work) {
  uint64_t size = 0;
  for (const auto& file : files) size += file.size;
  require_space({{env.root, size}}, work);
}

/// As each is opened.
void show_progress_of(std::vector<FileEntry>& files, const std::string& label, Reporter& reporter) {
  const auto progress = std::make_shared<Progress>(Progress{Phase::Unpack, label});
  for (auto& [path, content] : files) {
    content.open = [progress, done = progress->total, open = std::move(content.open), &reporter] {
      reporter.progress({progress->phase, progress->label, done, progress->total});
      return open();
    };
    progress->total += content.size;
  }
}

/// `env` is as it was before the update.
void warn_of_old_packages(const python::Environment& env, const bundle::BundleIndex& index, Reporter& reporter) {
  if (python::open_environment(env.root).python_version == env.python_version) return;
  const change::UsersPackages users = observe::users_packages(env, index);
  Strings names;
  for (const auto& package : users.all()) names.push_back(package.name);
  if (!names.empty())
    reporter.warn("the app has another Python now, so install your own packages again: " + join_some(names));
}

bool is_start_of(const Content& part, const Content& whole) {
  return part.size < whole.size && HashingSource(*whole.open(), part.size).finish() == part.digest();
}

}  // namespace

ship::AppTree open_app_tree(const Workspace& workspace) {
  const python::Environment& env = workspace.env();
  const auto identity = read_text(env.root / components::app_identity_path());
  auto index = observe::read_runtime_index(env.root, workspace.state());
  if (identity && index && index->app)
    return {components::parse_app_identity(*identity), std::move(*index), hash_file(env.root / bundle::kIndexName),
            ship::read_subscription(env.root)};
  if (!identity && (!index || !index->app)) {
    throw Error(Fault::Unsuitable, "not-an-app", env.root.display() + " is not an app that was packed with zludapack",
                "only such an app has a channel to download from; update any other in its own way");
  }
  if (workspace.state().steps.empty() && is_file(env.root / bundle::kIndexName)) {
    throw Error(Fault::BadData, "state-damaged",
                fmt::format("ZLUDA was uninstalled from {}, and updates need it", env.root.display()),
                to_install(env.root));
  }
  throw Error(Fault::BadData, "state-damaged",
              fmt::format("{} no longer tells its version and its key: it has lost files", env.root.display()),
              "unpack the app afresh, into another folder");
}

std::vector<const FileRecord*> files_to_fetch(const Workspace& workspace, const ship::AppTree& tree,
                                              const bundle::BundleIndex& index) {
  const change::DiskTree disk_tree({workspace.env().root, workspace.state().app});
  change::Survey survey(disk_tree, components::components_of({workspace.env()}));
  const Difference difference(workspace.env(), survey, workspace.state(), tree.index, index);
  // The launcher could not apply it, and would say so at every start.
  if (!workspace.options().dry_run)
    change::require_consent({tree.app().name, tree.app().version, index.app.value().version}, difference.in_the_way,
                            workspace.options().force);
  const components::Step& step = *workspace.state().current();
  const Records old_payload = observe::payload_of(tree.index);
  auto files =
      Gatherer(survey, step.files).sources_for(zluda_and_hook_in(index, keeps_users_zluda(step, tree, index)), index);
  std::ranges::copy(Gatherer(survey, old_payload).sources_for(difference.arriving, index), std::back_inserter(files));
  return files;
}

ChangeResult update_app(Workspace& workspace, const ship::AppTree& tree, ship::AppVersion& version) {
  const python::Environment& env = workspace.env();
  // Before the download too, so that nobody waits for that in vain.
  change::require_unused({env.python});
  const change::DiskTree disk_tree({env.root, workspace.state().app});
  change::Survey survey(disk_tree, components::components_of({env}));
  const std::string label = version.index().app.value().label();
  Difference difference(env, survey, workspace.state(), tree.index, version.index());
  const change::VersionChange versions{tree.app().name, tree.app().version, version.index().app.value().version};
  change::require_consent(versions, difference.in_the_way, workspace.options().force);
  require_space_for(difference.arriving, env, label);

  components::Goal goal = goal_for(*workspace.state().current(), tree, version, survey);
  const Records old_payload = observe::payload_of(tree.index);
  components::NewAppFiles& files = goal.app_files.emplace();
  files.arriving = Gatherer(survey, old_payload).gather(difference.arriving, version);
  show_progress_of(files.arriving, label, workspace.reporter());
  files.order = {.packages = {versions},
                 .policy = change::kUpdatePolicy,
                 .leaving = difference.leaving,
                 .replaceable = std::move(difference.replaceable),
                 .users = difference.in_the_way,
                 .folders_out_of_use = difference.folders_out_of_use()};
  const RelPath index{std::string(bundle::kIndexName)};
  files.order.replaceable.add({.path = index, .sha256 = tree.index_sha256});
  files.arriving.push_back({index, version.index_file()});
  ChangeResult result = reach(workspace, goal);
  if (const std::string& users = result.after.value().update()->users; !users.empty())
    workspace.reporter().note(fmt::format("Set aside {}, which rollback brings back", users));
  warn_of_old_packages(env, version.index(), workspace.reporter());
  return result;
}

AppRepair repair_app(Workspace& workspace, const ship::AppTree& tree,
                     const std::function<ship::AppVersion&()>& open_version) {
  const python::Environment& env = workspace.env();
  const components::State& state = workspace.state();
  const change::DiskTree disk_tree({env.root, state.app});
  change::Survey survey(disk_tree, components::components_of({env}));
  const auto is_unsound = [&](const FileRecord& file) {
    const auto found = survey.file(file.path);
    return !found || found->sha256 != file.sha256;
  };
  auto [lost, changed] = observe::check_payload(env, state, tree.index, observe::Depth::Everything);
  // NVIDIA's nvrtc came with the app, and only the app can bring it back.
  for (const auto& original : state.originals) {
    const FileRecord kept{original.kept_at, original.file.size, original.file.sha256};
    if (original.recorded_hash.empty() && is_unsound(kept)) lost.push_back(kept);
  }
  Records ours;
  std::ranges::copy_if(state.current()->files, std::back_inserter(ours), is_unsound);

  Destination destination{.command = "repair", .steps = state.steps, .may_forget_lost_backups = true};
  destination.rewritten.emplace();
  if (lost.empty() && changed.empty() && ours.empty()) return {workspace.change_to(destination)};
  ship::AppVersion& version = open_version();
  const RecordsByKey maybe_edited = by_key(changed);
  Records wanted = lost;
  std::ranges::copy_if(changed, std::back_inserter(wanted), [&](const FileRecord& file) {
    return workspace.options().force || inspect(survey.location(file.path)).size < file.size;
  });
  require_space_for(wanted, env, "this repair");
  components::Goal goal;
  components::NewAppFiles& files = goal.app_files.emplace();
  files.order.policy = change::kRepairPolicy;
  const bool force = workspace.options().force;
  for (auto& entry : Gatherer(survey, {}).gather(wanted, version)) {
    const auto found = survey.file(entry.path);
    // A download that was cut off looks just like a file that the user has shortened, so the gate saves it.
    const bool is_cut_off = found && !force && is_start_of(survey.content_at(*found), entry.content);
    if (force || is_cut_off || !maybe_edited.contains(entry.path.key())) {
      files.arriving.push_back(std::move(entry));
    } else {
      destination.rewritten->push_back(entry.path);
    }
  }
  if (!files.arriving.empty()) destination.replacements = components::replacements_of(goal, env);
  destination.fresh = in_memory(Gatherer(survey, {}).gather(ours, version));
  return {workspace.change_to(destination), files.arriving.size()};
}

RepairResult repair(Workspace& workspace, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher,
                    bool downloads, const std::optional<std::string>& from) {
  const python::Environment& env = workspace.env();
  if (!downloads) {
    RepairResult result{{repair_install(workspace, catalog, fetcher.cache())}};
    result.has_recovered = workspace.has_recovered();
    // NVIDIA's files and the SDK's are not the install's to bring back.
    if (!workspace.options().dry_run) result.problems = examine(env, catalog).problems;
    std::erase_if(result.problems, [](const assess::Problem& each) {
      return each.severity != assess::Severity::Error || each.code == "hook-disabled";
    });
    return result;
  }
  const ship::AppTree tree = open_app_tree(workspace);
  std::optional<ship::PublishedVersion> version;
  const auto open_version = [&]() -> ship::AppVersion& {
    return version.emplace(ship::open_channel_of(tree, tree.keys(), {from}, fetcher), fetcher,
                           ship::StagedUpdate(env.root).chunks());
  };
  RepairResult result{repair_app(workspace, tree, open_version), tree.app().label()};
  if (!version) return result;
  version->give_up();
  result.downloaded = version->downloaded();
  result.problems = assess::problems_of_files(examine(env, catalog, observe::Depth::Everything).problems);
  Request again{.operation = Operation::Repair, .environment = env.root, .downloads = true};
  const auto damage = std::ranges::find_if(
      result.problems, [&](const assess::Problem& each) { return is_same_fix(each.fix, to_do(again)); });
  if (damage == result.problems.end()) return result;
  again.force = true;
  damage->fix = to_do(again, "if you did not change them yourself, replace them with");
  if (version->index().app.value().version != tree.app().version)
    damage->fix = to_do({Operation::Update, env.root}, "the channel has moved on to another version, so get that with")
                      .then(damage->fix);
  // An edit is the user's right, and a loss is a failure.
  result.has_lost_files = damage->code == "file-missing";
  return result;
}

}  // namespace zludapack::operations
