#pragma once

#include "change/component.hpp"

namespace zludapack::change {

/// Moves a file out of the way, into a numbered slot in `.zludapack/work`.
struct Take {
  RelPath path;
  int slot = 0;
  /// Whether it is somebody's original, and not a file of ours or one that the user has given up.
  bool precious = false;
  std::string recorded_hash;
  std::optional<RelPath> origin;  ///< of a backup: the path that it was displaced from
};

/// Moves a file from its slot into place.
struct Put {
  int slot = 0;
  RelPath path;
  Digest sha256;
  bool optional = false;
};

/// Moves a whole folder, or a file, into or out of the state's folder. What is at that end shows whether it has
/// happened.
struct Move {
  RelPath from;
  RelPath to;
};

/// One line of what the user is shown.
struct Change {
  enum class Kind { Add, Replace, Restore, Remove };
  Kind kind;
  RelPath path;
  Description description;
  bool is_set_aside = false;  ///< for a removal that `uninstall` undoes
  std::string kept_as;        ///< the name under which the replaced file stays beside it, if it does
};

struct Warning {
  std::string message;
  Fix fix;
};

/// A change to a tree, as a value. Moves come first, then takes, then puts, and whatever is then still in `work`
/// goes to the gate. No put lands where the same bytes were, so its hash tells whether it has happened.
struct Plan {
  std::string command;
  std::vector<RelPath> new_folders;  ///< outermost first
  std::vector<Take> takes;
  std::vector<Put> puts;
  std::vector<RelPath> old_folders;  ///< removed at the end if they are empty; innermost first
  std::vector<Move> moves;
  /// Recovery leaves any of these packages alone that pip has changed since.
  KnownPackages packages;
  /// Evidence for the gate: files of ours, and those that the user gave up with `--force`.
  std::vector<KnownFile> expendable;
  /// It is from a release that wrote no evidence, and had judged its takes and its single files itself.
  bool is_before_gate = false;
  std::string app;  ///< as in `Roots`

  // The journal leaves these out.
  std::map<int, Content> staged;  ///< the slots that start out with new bytes
  std::vector<Change> changes;
  std::vector<Warning> warnings;

  bool empty() const { return takes.empty() && puts.empty() && moves.empty(); }
};

/// It writes format 3, and reads 1 and 2 as well. Format 2 added `app` and moves, and format 3 packages and rounds.
std::string format_journal(const Plan& plan);
Plan parse_journal(std::string_view text, const Components& components);

// What `.zludapack/work` holds during a change:
//
//   7, 2.7             slot 7 of the first and of the second round: a new file, or one that was taken out of the way
//   staging/           a replacement's folder while it is being filled
//   1-heap/            one that is being made, or given up; see replacement.hpp
//   1-files/           other files and folders that have left the tree, under the paths that they had
//   journal-2.json     the second round's journal, which becomes undone-2.json if that round is undone

inline RelPath work_folder() { return state_path("work"); }
inline RelPath staging_folder() { return work_folder() / "staging"; }

/// Rounds count from 0.
RelPath slot_path(size_t round, int slot);
RelPath journal_path(size_t round);
RelPath undone_journal_path(size_t round);

/// The endings of the names of the two kinds of numbered folder. Recovery meets them in what older releases left.
inline constexpr std::string_view kReplacementEnding = "heap";
inline constexpr std::string_view kRemovedEnding = "files";

/// A name in one of the state's folders that nothing has, such as "2-heap". It counts on from `number`.
RelPath free_path(const Tree& tree, const RelPath& folder, std::string_view name, int& number);

/// What the rounds, committed or undone, have left there.
Trash trash_in_work(const Tree& tree, const std::vector<Plan>& rounds);

/// The bookkeeping of a plan: slots, folders and the order of things. The planners make the decisions.
class PlanBuilder {
 public:
  PlanBuilder(Survey& survey, std::string command) : survey_(survey) { plan_.command = std::move(command); }

  Survey& survey() const { return survey_; }

  /// Each returns the slot that will hold the file.
  int take(const RelPath& path, bool precious);
  int stage(Content content);
  void put(int slot, const RelPath& path, const Digest& sha256, bool optional = false);
  /// Takes the file, if it is there, and leaves it to the gate. `origin` is where a backup came from.
  void discard(const RelPath& path, const std::optional<RelPath>& origin = std::nullopt);
  /// Tells the gate that the file, as it was surveyed, need not be saved.
  void give_up(const FileRecord& file, const std::optional<RelPath>& origin = std::nullopt);
  void give_up(const KnownFile& file) { plan_.expendable.push_back(file); }
  /// Takes back a `discard`.
  void keep(const RelPath& path);
  bool is_taken(const RelPath& path) const;

  void move(const RelPath& from, const RelPath& to);
  /// A name for `name` in one of the state's folders, that nothing has.
  RelPath free_path(std::string_view folder, std::string_view name);

  /// The folders outside the state's that the plan makes.
  std::vector<RelPath> folders_made() const;
  void remove_if_empty(const RelPath& folder) { unused_.insert(survey_.place(folder)); }

  Change& show(Change::Kind kind, const RelPath& path);
  void warn(std::string message, Fix fix = {});

  bool is_empty() const { return plan_.empty(); }
  Plan finish();

 private:
  /// With its folders as the tree spells them, and its own name as it is given.
  RelPath new_name(const RelPath& path);
  void make_way_for(const RelPath& path);

  Survey& survey_;
  Plan plan_;
  std::set<RelPath> missing_;
  std::set<RelPath> unused_;
  int slots_ = 0;
  std::map<std::string, int> numbers_;  ///< the last one that `free_path` tried for each name
};

/// A tree on disk as it would be after some plans. A dry run works on this, by the rules of the real run.
class PlannedTree final : public Tree {
 public:
  explicit PlannedTree(const Roots& roots);

  void apply(const Plan& plan, size_t round);

  FileInfo inspect(const RelPath& path) const override;
  std::optional<std::string> spelling(const RelPath& path) const override;
  Strings names_in(const RelPath& folder) const override;
  Content content(const RelPath& path, uint64_t size) const override;
  /// Where its bytes are now.
  Path location(const RelPath& path) const override { return disk_.location(find(path).on_disk.value_or(path)); }

 private:
  /// With none of the three, nothing is there.
  struct Entry {
    std::optional<RelPath> on_disk;
    std::optional<Content> new_file;
    bool is_new_folder = false;
    std::string name;

    bool is_there() const { return on_disk || new_file || is_new_folder; }
  };

  Entry find(const RelPath& path) const;
  void set(const RelPath& path, Entry entry);
  void move(const RelPath& from, const RelPath& to);

  DiskTree disk_;
  std::map<std::string, Entry> changed_;  ///< by key
};

}  // namespace zludapack::change
