#include "change/ownership.hpp"

#include <fmt/format.h>

#include <set>

#include "python/environment.hpp"
#include "python/wheel.hpp"
#include "util/threads.hpp"

namespace zludapack {
namespace {

/// The files that zludapack and its hook keep for themselves, under names that nobody else would use.
bool is_bookkeeping(const std::string& path) {
  static const Strings names{".zludapack/state.json", ".zludapack/committed.json", ".zludapack/replaced.exe",
                             "lib/site-packages/_zludapack/" + std::string(kHookMarker)};
  constexpr std::string_view kStore = ".zludapack/store/";
  return contains(names, path) || (path.starts_with(kStore) && Digest::parse(path.substr(kStore.size(), 64)));
}

struct Suspect {
  std::string place;
  std::string origin;
  FileInfo info;
};

std::vector<Suspect> suspects_among(const Tree& tree, const Remains& remains) {
  std::vector<Suspect> suspects;
  for (const auto& [path, info] : tree.walk(remains.folder)) {
    const std::string place = joined_path(remains.folder.str(), path);
    size_t end = path.size();
    while (end != std::string::npos && !remains.piles.contains(path.substr(0, end))) end = path.rfind('/', end - 1);
    const Remains::Pile pile = end == std::string::npos ? Remains::Pile{place} : remains.piles.at(path.substr(0, end));
    const std::string origin = joined_path(pile.origin, end < path.size() ? path.substr(end + 1) : "");
    if (!pile.is_ours && !remains.evidence.covers(origin, info)) suspects.push_back({place, origin, info});
  }
  return suspects;
}

/// Evidence that cannot be read is none.
void unless_unreadable(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
  }
}

void add_records(const Tree& tree, const std::vector<Suspect>& suspects, Evidence& evidence) {
  const auto add = [&](const std::string& place, const std::string& origin) {
    if (!origin.ends_with(".dist-info/RECORD")) return;
    unless_unreadable([&] {
      if (const auto text = tree.read(RelPath(place), Record::kMaxSize)) evidence.add_record(RelPath(origin), *text);
    });
  };
  for (const auto& suspect : suspects) add(suspect.place, suspect.origin);
  const RelPath site = tree.spelled(bundled_site_packages());
  for (const auto& name : tree.names_in(site)) {
    const std::string record = site.str() + "/" + name + "/RECORD";
    add(record, record);
  }
}

/// Gives each file a path that nothing has. Where a name is taken, "model.ckpt" becomes "model (2).ckpt".
class SavedNames {
 public:
  explicit SavedNames(const Tree& tree) : tree_(tree) {}

  std::string take(const std::string& origin) {
    std::string path;
    const Strings parts = split(fmt::format("{}/{}", kSavedFolder, replace_all(origin, app_root().str(), "")), '/');
    for (const auto& part : parts) {
      const FileKind kind = &part == &parts.back() ? FileKind::File : FileKind::Folder;
      const size_t dot = std::min(part.find('.', 1), part.size());
      std::string name = part;
      for (int number = 2; !claim(joined_path(path, name), kind); ++number)
        name = fmt::format("{} ({}){}", part.substr(0, std::min<size_t>(dot, 200)), number, part.substr(dot));
      path = joined_path(path, name);
    }
    return path;
  }

 private:
  bool claim(const std::string& path, FileKind kind) {
    FileKind& known = kinds_.try_emplace(fold_case(path), inspect(root_ / path).kind).first->second;
    if (known != FileKind::Missing) return known == FileKind::Folder && kind == FileKind::Folder;
    known = kind;
    return true;
  }

  const Tree& tree_;
  Path root_ = tree_.location(RelPath(std::string(kSavedFolder))).parent();
  std::map<std::string, FileKind> kinds_;
};

}  // namespace

bool is_bytecode(const std::string& path) {
  return path.ends_with(".pyc") && path.substr(0, path.rfind('/')).ends_with("__pycache__");
}

void Evidence::add(const KnownFile& file) {
  if (file.sha256) files_.emplace(file.path.key(), file);
}

void Evidence::add(const std::vector<FileRecord>& files) {
  for (const auto& file : files) add({file.path, file.size, 0, file.sha256});
}

void Evidence::add_record(const RelPath& path, const std::string& text) {
  add({.path = path, .sha256 = sha256_of(text)});
  const Record record(text);
  for (const auto& row : record.rows()) {
    if (std::string file = path_from_root(row.path); !RelPath::problem(file))
      add({.path = RelPath(std::move(file)), .sha256 = parse_record_hash(row.hash)});
  }
}

bool Evidence::covers(const std::string& path, const FileInfo& info, const std::function<Digest()>& hash) const {
  if (info.kind != FileKind::File) return false;
  const std::string key = fold_case(path);
  if (is_bytecode(key) || is_bookkeeping(key)) return true;
  const auto [first, last] = files_.equal_range(key);
  if (std::any_of(first, last, [&](const auto& known) { return known.second.is_untouched(info); })) return true;
  return hash && first != last &&
         std::any_of(first, last, [digest = hash()](const auto& known) { return known.second.sha256 == digest; });
}

std::vector<Rescue> find_users_files(const Tree& tree, Remains remains) {
  const std::vector<Suspect> suspects = suspects_among(tree, remains);
  std::vector<char> is_covered(suspects.size(), 0);
  const auto judge = [&](size_t i) {
    const Suspect& file = suspects[i];
    const auto hash = [&] { return tree.content(RelPath(file.place), file.info.size).digest(); };
    if (is_covered[i] == 0) is_covered[i] = static_cast<char>(remains.evidence.covers(file.origin, file.info, hash));
  };
  const auto judge_all = [&] {
    parallel_for(suspects.size(), default_jobs(), [&](size_t i) { unless_unreadable([&] { judge(i); }); });
  };
  judge_all();
  if (!contains(is_covered, 0)) return {};
  add_records(tree, suspects, remains.evidence);
  judge_all();

  std::vector<Rescue> rescues;
  SavedNames names(tree);
  for (size_t i = 0; i < suspects.size(); ++i) {
    if (is_covered[i] == 0) rescues.push_back({suspects[i].place, names.take(suspects[i].origin)});
  }
  return rescues;
}

void Gate::clear(Remains remains) const {
  const Path folder = root_ / remains.folder;
  const Path judged(folder.str() + ".gone");
  remove_tree(disk_, judged);
  if (inspect(folder).kind == FileKind::Missing) return;

  Strings saved;
  // Also after a failure, since no later run would know of these.
  const std::shared_ptr<void> teller(nullptr, [&](void*) { reporter_.saved(root_, saved, false); });
  std::set<Path> changed;
  for (const auto& [from, to] : find_users_files(DiskTree({root_}), std::move(remains))) {
    // Opening a file is what makes a scanner remove it.
    if (inspect(root_ / from).kind == FileKind::Missing) continue;
    for (const auto& made : make_folders(disk_, (root_ / to).parent())) changed.insert(made.parent());
    disk_.rename(root_ / from, root_ / to);
    saved.push_back(to);
    changed.insert({(root_ / from).parent(), (root_ / to).parent()});
  }
  for (const auto& path : changed) disk_.sync_folder(path);
  // The evidence goes with the rest, so one rename records that all of it has been judged.
  disk_.rename(folder, judged);
  disk_.sync_folder(folder.parent());
  remove_tree(disk_, judged);
}

void Gate::drop(const Path& file, const std::string& path, const Evidence& evidence) const {
  if (evidence.covers(path, inspect(file), [&] { return hash_file(file); })) disk_.remove_file(file);
}

}  // namespace zludapack
