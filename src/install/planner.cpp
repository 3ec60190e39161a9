#include "install/planner.hpp"

#include <fmt/format.h>

#include <utility>

#include "bundle/index.hpp"
#include "install/compose.hpp"
#include "install/supply.hpp"

namespace zludapack {
namespace {

using Kind = Change::Kind;

/// All that is known about one path.
struct Spot {
  RelPath path;
  const FileRecord* had = nullptr;     ///< what the present install put there
  const FileRecord* wanted = nullptr;  ///< what the goal puts there
  std::optional<Original> original;
  std::optional<RelPath> keep_as;  ///< where ZLUDA looks for the original
  bool must_be_clear = false;      ///< nothing of ours goes there, and nothing else may stay
  bool is_orphan = false;          ///< it is of a hook whose state has been deleted
};

class Planner {
 public:
  Planner(Survey& survey, const State& before, const Goal& goal)
      : survey_(survey),
        env_(survey.env()),
        before_(before),
        goal_(goal),
        plan_(survey, goal.command),
        supply_(survey, before, goal.fresh) {
    after_.steps = goal.steps;
    after_.shipped = before.shipped && !goal.steps.empty();
  }

  Plan run() {
    gather_spots();
    // Clearing first, since an original may have to move to where an impostor is.
    for (auto& [key, spot] : spots_) {
      if (spot.must_be_clear) clear(spot);
    }
    for (auto& [key, spot] : spots_) {
      if (spot.wanted != nullptr) {
        install(spot);
      } else if (!spot.must_be_clear) {
        give_back(spot);
      }
      if (spot.original) after_.originals.push_back(*spot.original);
    }
    refuse_losses();
    supply_.update_store(plan_, after_.steps);
    return plan_.finish(before_, after_);
  }

 private:
  Spot& spot_at(const RelPath& path) { return spots_.try_emplace(path.key(), Spot{path}).first->second; }

  void gather_spots() {
    if (const Step* step = before_.current()) {
      for (const auto& file : step->files) spot_at(file.path).had = &file;
    } else {
      adopt_orphaned_hook();
    }
    for (const auto& original : before_.originals) {
      Spot& spot = spot_at(original.file.path);
      if (is_outdated(original)) {
        discard_backup(original);
      } else {
        spot.original = original;
      }
    }
    if (const Step* step = after_.current()) want(*step);
    std::erase_if(spots_, [&](const auto& entry) { return leave_behind_link(entry.second); });
    std::vector<RelPath> paths;
    for (const auto& [key, spot] : spots_) {
      paths.push_back(spot.path);
      if (spot.original && spot.wanted == nullptr) paths.push_back(spot.original->kept_at);
    }
    survey_.prefetch(paths);
  }

  /// Kept as an original, it would come back on `uninstall` and go on loading ZLUDA.
  void adopt_orphaned_hook() {
    const RelPath module = bundled_site_packages() / kInstalledHook.module;
    if (!is_file(locate(env_.root, (module / "config.json").str()))) return;
    plan_.adopt_folder(module);
    spot_at(bundled_site_packages() / kInstalledHook.pth).is_orphan = true;
    for (const auto& [name, info] : read_folder(env_.root / survey_.place(module))) {
      if (info.kind == FileKind::File) spot_at(module / name).is_orphan = true;
    }
  }

  bool serves_torch(const Step& step) const {
    return survey_.torch() && !build_problem(survey_.torch()->build, step.build.torch_cuda, "");
  }

  bool is_outdated(const Original& original) {
    if (survey_.is_stale(original)) return true;
    if (!original.record_hash.empty()) return false;
    // A runtime's RECORD has no row to tell by.
    if (before_.shipped && is_in_torch_lib(original.file.path) && !serves_torch(before_.steps[0])) return true;
    // pip cannot bring this one back, so nothing else would make `status` clean again.
    if (goal_.command != "repair" || !goal_.force) return false;
    const auto kept = survey_.file(original.kept_at);
    return !kept || kept->sha256 != original.file.sha256;
  }

  /// A torch that has become a link since the install needs nothing of us, once pip has put its own files back.
  bool leave_behind_link(const Spot& spot) {
    if (!survey_.is_behind_link(spot.path) || spot.wanted != nullptr || spot.must_be_clear) return false;
    const Path file = locate(env_.root, spot.path.str());
    if (is_zluda_file(file)) return false;
    if (!spot.original) return true;
    if (!is_file(file) || hash_file(file) != spot.original->file.sha256) return false;
    discard_backup(*spot.original);
    return true;
  }

  void want(const Step& step) {
    const bool can_patch = serves_torch(step);
    for (const auto& file : step.files) {
      if (can_patch || !is_in_torch_lib(file.path)) spot_at(file.path).wanted = &file;
    }
    const RelPath lib = torch_lib_in(bundled_site_packages());
    for (const auto& alias : step.build.aliases) {
      if (!can_patch || step.choices.mode != Mode::Replace || alias.keep_original_as.empty()) continue;
      const RelPath keep_as = lib / alias.keep_original_as;
      spot_at(lib / alias.to).keep_as = keep_as;
      const bool is_impostor = !is_backup(keep_as) && survey_.file(keep_as) && !survey_.holds_nvidias(keep_as);
      if (is_impostor || spots_.contains(keep_as.key())) spot_at(keep_as).must_be_clear = true;
    }
    // DLLs of another release must not be found beside ours.
    if (before_.steps.empty()) {
      for (const auto& file : scan_folder(env_.root / survey_.place(release_folder())))
        spot_at(release_folder() / file.path);
    }
    for (auto& [key, spot] : spots_) {
      if (spot.wanted == nullptr && spot.path.below(release_folder())) spot.must_be_clear = true;
    }
  }

  bool is_backup(const RelPath& path) const {
    return std::ranges::any_of(before_.originals, [&](const Original& o) { return o.kept_at.key() == path.key(); });
  }

  bool is_ours(const Spot& spot, const FileRecord& found) const {
    if (spot.is_orphan) return true;
    return spot.had != nullptr &&
           (found.sha256 == spot.had->sha256 || (spot.wanted != nullptr && found.sha256 == spot.wanted->sha256));
  }

  /// Whether the file is the environment's own: it was there before us, or pip has put it back.
  bool is_theirs(const Spot& spot, const FileRecord& found) const {
    if (is_ours(spot, found)) return false;
    if (spot.original) return survey_.is_pips(found) || found.sha256 == spot.original->file.sha256;
    return spot.had == nullptr || survey_.is_pips(found);
  }

  /// Gives up a file that is ours, or that the user has put in the place of ours.
  void remove(const Spot& spot, const FileRecord& found) {
    if (!is_ours(spot, found)) changed_.push_back(found.path.display());
    plan_.take(found.path, false);
  }

  void discard_backup(const Original& original) {
    if (survey_.is_behind_link(original.kept_at)) return;
    // In torch's folder, a file of that name may since have become somebody else's.
    if (is_in_torch_lib(original.kept_at)) {
      const auto found = survey_.file(original.kept_at);
      if (found && found->sha256 != original.file.sha256 && survey_.holds_nvidias(original.kept_at)) return;
    }
    plan_.discard(original.kept_at);
  }

  /// Where an original belongs now: under the name that ZLUDA looks for, if it is NVIDIA's and that name is free.
  std::optional<RelPath> named_place(const Spot& spot, const RelPath& now_at) {
    if (!spot.keep_as || !survey_.holds_nvidias(now_at)) return std::nullopt;
    if (now_at.key() != spot.keep_as->key() && survey_.file(*spot.keep_as) && !plan_.is_taken(*spot.keep_as))
      return std::nullopt;
    return spot.keep_as;
  }

  /// Makes the file that is there the spot's original.
  void displace(Spot& spot, const FileRecord& found) {
    const auto earlier =
        std::ranges::find(before_.originals, spot.path.key(), [](const Original& o) { return o.file.path.key(); });
    const auto kept = earlier == before_.originals.end() ? std::nullopt : survey_.file(earlier->kept_at);
    const bool is_wanted = spot.wanted != nullptr && spot.wanted->sha256 == found.sha256;
    if (kept && kept->sha256 == found.sha256) {
      // The same bytes are back in place, and one copy is enough.
      plan_.keep(kept->path);
      if (!is_wanted) plan_.take(found.path, true);
      spot.original = Original{found, kept->path, survey_.record_hash(found.path)};
      return move_backup(spot);
    }
    if (spot.original) discard_backup(*spot.original);
    const auto named = named_place(spot, found.path);
    spot.original =
        Original{found, named ? *named : plan_.free_backup_path(found.path.name()), survey_.record_hash(found.path)};
    if (is_wanted) {
      // A script has put these very bytes here. They can stay, with a copy as the backup.
      plan_.put(plan_.stage(survey_.content_at(found)), spot.original->kept_at, found.sha256);
    } else {
      plan_.put(plan_.take(found.path, true), spot.original->kept_at, found.sha256);
    }
    if (!spot.original->record_hash.empty() && !survey_.is_pips(found)) not_torchs_.push_back(found.path.name());
  }

  /// An upgrade or a rollback can change where the original is wanted.
  void move_backup(Spot& spot) {
    Original& original = *spot.original;
    if (!spot.keep_as && !is_in_torch_lib(original.kept_at)) return;
    const auto found = survey_.file(original.kept_at);
    if (!found || found->sha256 != original.file.sha256) return;
    const auto named = named_place(spot, original.kept_at);
    if (named ? named->key() == original.kept_at.key() : !is_in_torch_lib(original.kept_at)) return;
    const int slot = plan_.take(original.kept_at, true);
    original.kept_at = named ? *named : plan_.free_backup_path(original.file.path.name());
    plan_.put(slot, original.kept_at, original.file.sha256);
  }

  void clear(Spot& spot) {
    if (is_backup(spot.path)) return;
    const auto found = survey_.file(spot.path);
    if (!found) return;
    if (spot.had == nullptr && !spot.original) {
      displace(spot, *found);
    } else if (spot.had != nullptr || !survey_.holds_nvidias(spot.path)) {
      remove(spot, *found);
    } else {
      return;
    }
    plan_.show(Kind::Remove, spot.path, std::string(spot.had == nullptr ? kSetAside : ""));
  }

  void install(Spot& spot) {
    const auto found = survey_.file(spot.path);
    if (found && spot.had != nullptr && is_working_pth(env_, found->path)) return;
    const bool is_in_place = found && found->sha256 == spot.wanted->sha256;
    const bool displaces = found && is_theirs(spot, *found);
    if (displaces) {
      displace(spot, *found);
    } else {
      if (found && !is_in_place) remove(spot, *found);
      if (spot.original) move_backup(spot);
    }
    if (is_in_place) return;
    const bool optional = after_.current()->is_optional(spot.path);
    const auto content = supply_.content_of(*spot.wanted);
    if (!content && optional) return;
    if (!content) throw no_copy_of(*spot.wanted);
    plan_.put(plan_.stage(*content), survey_.place(spot.path), spot.wanted->sha256, optional);
    const bool is_named = displaces && is_in_torch_lib(spot.original->kept_at);
    plan_.show(found ? Kind::Replace : Kind::Add, spot.path,
               is_named ? "NVIDIA's kept as " + spot.original->kept_at.name() : "");
  }

  void give_back(Spot& spot) {
    auto found = survey_.file(spot.path);
    // A backup that stands here is about to leave.
    if (is_backup(spot.path)) found.reset();
    const bool stays = found && is_theirs(spot, *found);
    const auto original = std::exchange(spot.original, std::nullopt);
    if (stays || (found && original && found->sha256 == original->file.sha256)) {
      if (original) discard_backup(*original);
      return;
    }
    if (found) remove(spot, *found);
    if (original && restore(*original)) return plan_.show(Kind::Restore, spot.path);
    if (found) plan_.show(Kind::Remove, spot.path);
  }

  bool restore(const Original& original) {
    const auto kept = survey_.file(original.kept_at);
    if (!kept || kept->sha256 != original.file.sha256) {
      lost_.push_back(original.file.path.name());
      discard_backup(original);
      return false;
    }
    plan_.put(plan_.take(kept->path, true), original.file.path, original.file.sha256);
    return true;
  }

  void refuse_losses() {
    const std::string reinstall = survey_.torch() ? reinstall_command(env_, survey_.torch()->build) : "";
    if (!changed_.empty() && !goal_.force) {
      throw Error(Fault::Unsuitable, "file-changed",
                  fmt::format("{} changed after zludapack installed {}", join_some(changed_),
                              changed_.size() == 1 ? "it" : "them"),
                  "copy what you want to keep, then run the same command with --force");
    }
    if (!lost_.empty()) {
      const std::string message =
          fmt::format("the backup of {} is missing or damaged, so it cannot be restored", join_some(lost_));
      if (!goal_.force) {
        throw Error(Fault::BadData, "backup-damaged", message,
                    fmt::format("pass --force to go on without it; torch's own files come back with: {}", reinstall));
      }
      plan_.warn(fmt::format("{}; torch's own files come back with: {}", message, reinstall));
    }
    if (!not_torchs_.empty()) {
      plan_.warn(fmt::format("something had already replaced {}. A rollback cannot bring NVIDIA's back; this can: {}",
                             join_some(not_torchs_, 5), reinstall));
    }
  }

  Error no_copy_of(const FileRecord& file) const {
    const Build& build = after_.current()->build;
    const bool has_pack = !after_.current()->choices.rocblas.empty();
    const std::string flags =
        fmt::format("--release {} --rocm {}{}", build.release, build.rocm, has_pack ? " --rocblas PACK" : "");
    return {Fault::BadData, "backup-damaged",
            fmt::format("the saved copy of {} is missing or damaged", file.path.display()),
            fmt::format("install it afresh, with your --from if you used one: {}", env_.command("install", flags))};
  }

  Survey& survey_;
  const Environment& env_;
  const State& before_;
  const Goal& goal_;
  PlanBuilder plan_;
  Supply supply_;
  State after_;
  std::map<std::string, Spot> spots_;
  Strings changed_;     ///< by the user
  Strings lost_;        ///< originals whose backups are no good
  Strings not_torchs_;  ///< displaced files that differ from torch's RECORD
};

}  // namespace

Plan make_plan(Survey& survey, const State& before, const Goal& goal) { return Planner(survey, before, goal).run(); }

}  // namespace zludapack
