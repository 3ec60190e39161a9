#include "change/gate.hpp"

#include <fmt/format.h>

#include "platform/system.hpp"
#include "python/environment.hpp"
#include "python/wheel.hpp"
#include "util/threads.hpp"

namespace zludapack::change {
namespace {

/// The files that zludapack and its hook keep for themselves, under names that nobody else would use.
bool is_bookkeeping(const std::string& path) {
  static const Strings names{".zludapack/state.json", ".zludapack/committed.json", ".zludapack/replaced.exe",
                             "lib/site-packages/_zludapack/" + std::string(kHookMarker)};
  constexpr std::string_view kStore = ".zludapack/store/";
  return contains(names, path) || (path.starts_with(kStore) && Digest::parse(path.substr(kStore.size(), 64)));
}

/// A file among the trash that is the user's, unless evidence covers it.
struct Candidate {
  std::string place;
  std::string origin;
  FileInfo info;
  bool must_be_saved = false;
  bool is_covered = false;
};

std::vector<Candidate> candidates_in(const Tree& tree, const Trash& trash) {
  std::vector<Candidate> candidates;
  for (const auto& [path, info] : tree.walk(trash.folder)) {
    const std::string place = joined_path(trash.folder.str(), path);
    size_t end = path.size();
    while (end != std::string::npos && !trash.parts.contains(path.substr(0, end))) end = path.rfind('/', end - 1);
    const Trash::Part part = end == std::string::npos ? Trash::Part{place} : trash.parts.at(path.substr(0, end));
    const std::string origin = joined_path(part.origin, end < path.size() ? path.substr(end + 1) : "");
    if (part.rule != Trash::Rule::Delete)
      candidates.push_back({place, origin.empty() ? place : origin, info, part.rule == Trash::Rule::Save});
  }
  return candidates;
}

void add_records(const Tree& tree, const std::vector<Candidate>& candidates, Evidence& evidence) {
  const auto add = [&](const std::string& place, const std::string& origin) {
    if (!origin.ends_with(".dist-info/RECORD")) return;
    // Evidence that cannot be read is none.
    try_to([&] {
      if (const auto text = tree.read(RelPath(place), python::Record::kMaxSize))
        evidence.add_record(RelPath(origin), *text);
    });
  };
  for (const auto& file : candidates) add(file.place, file.origin);
  const RelPath site = tree.spelled(python::bundled_site_packages());
  for (const auto& name : tree.names_in(site)) {
    const std::string record = site.str() + "/" + name + "/RECORD";
    add(record, record);
  }
}

/// Gives each file a path that nothing has. Where a name is taken, "model.ckpt" becomes "model (2).ckpt".
class SavedNames {
 public:
  explicit SavedNames(Path root) : root_(std::move(root)) {}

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

  Path root_;
  std::map<std::string, FileKind> kinds_;
};

/// Whatever is not shown to be expendable, by the trash's evidence or by a RECORD in it or in the tree.
std::vector<Candidate> find_users_files(const Tree& tree, Trash trash) {
  std::vector<Candidate> files = candidates_in(tree, trash);
  const auto drop_covered = [&] {
    parallel_for(files.size(), default_jobs(), [&](size_t i) {
      Candidate& file = files[i];
      const auto hash = [&] { return tree.content(RelPath(file.place), file.info.size).digest(); };
      try_to([&] { file.is_covered = !file.must_be_saved && trash.evidence.covers(file.origin, file.info, hash); });
    });
    std::erase_if(files, std::mem_fn(&Candidate::is_covered));
  };
  // RECORDs are long to read, and most changes need none.
  const std::vector<Candidate> all = files;
  drop_covered();
  if (!files.empty()) add_records(tree, all, trash.evidence);
  drop_covered();
  return files;
}

bool may_be_another_apps(const Path& file) {
  return inspect(file).size >= kSmallestLinkedFile && hard_link_count(file) > 1;
}

/// Windows only says that access is denied, if another app has loaded a DLL that this is a link to.
void remove_judged(Disk& disk, const Path& root, const RelPath& judged) {
  try {
    remove_tree(disk, root / judged);
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Denied) throw;
    std::vector<Path> linked;
    for (const auto& file : DiskTree({root}).walk(judged)) {
      if (may_be_another_apps(root / judged / file.path)) linked.push_back(root / judged / file.path);
    }
    require_unused(linked);
    throw;
  }
}

constexpr std::string_view kListingHeader = "zludapack listing 1";
constexpr std::array kPathLists{std::pair{"left", &Listing::left}, std::pair{"arrived", &Listing::arrived},
                                std::pair{"folder", &Listing::folders}};
constexpr std::array kFileLists{std::pair{"old", &Listing::old_files}, std::pair{"other", &Listing::other_files},
                                std::pair{"new", &Listing::new_files}};

std::string_view take_until(char separator, std::string_view& rest) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

template <typename Value>
Value understood(const std::optional<Value>& value) {
  if (!value) throw bad_archive("a line in it is damaged");
  return *value;
}

KnownFile parse_file(std::string_view line) {
  const uint64_t size = understood(parse_number(take_until(' ', line)));
  const uint64_t modified = understood(parse_number(take_until(' ', line)));
  const auto sha256 = Digest::parse(take_until(' ', line));
  return {RelPath(std::string(line)), size, modified, sha256};
}

}  // namespace

bool is_bytecode(const std::string& path) {
  return path.ends_with(".pyc") && path.substr(0, path.rfind('/')).ends_with("__pycache__");
}

void Evidence::add(const KnownFile& file) {
  if (file.sha256) hashes_.emplace(file.path.key(), *file.sha256);
}

void Evidence::add(const std::vector<FileRecord>& files) {
  for (const auto& file : files) add({file.path, file.size, 0, file.sha256});
}

void Evidence::add_record(const RelPath& path, const std::string& text) {
  add({.path = path, .sha256 = sha256_of(text)});
  const python::Record record(text);
  for (const auto& row : record.rows()) {
    if (std::string file = python::path_from_root(row.path); !RelPath::problem(file))
      add({.path = RelPath(std::move(file)), .sha256 = python::parse_record_hash(row.hash)});
  }
}

bool Evidence::covers(const std::string& path, const FileInfo& info, const std::function<Digest()>& hash) const {
  if (info.kind != FileKind::File) return false;
  const std::string key = fold_case(path);
  if (is_bytecode(key) || is_bookkeeping(key)) return true;
  // pip moves a package aside under a name that starts with a tilde, and a kill leaves it there.
  constexpr std::string_view kStash = "lib/site-packages/~";
  for (const char letter : std::string_view(key.starts_with(kStash) ? "abcdefghijklmnopqrstuvwxyz_" : "")) {
    if (covers(std::string(key).replace(kStash.size() - 1, 1, 1, letter), info, hash)) return true;
  }
  const auto [first, last] = hashes_.equal_range(key);
  return first != last &&
         std::any_of(first, last, [digest = hash()](const auto& each) { return each.second == digest; });
}

void require_unused(const std::vector<Path>& files, const Fix& fix) {
  const auto busy = find_busy_file(files);
  if (!busy) return;
  const Fix usual = may_be_another_apps(busy->path)
                        ? "close your app and the other apps that share its torch, then try again"
                        : "close your app and every Python window of this environment, then try again";
  throw Error(Fault::Busy, "in-use",
              fmt::format("{} is in use by {}", busy->path.display(),
                          busy->programs.empty() ? "a running program" : join_some(busy->programs)),
              fix.empty() ? usual : fix);
}

uint64_t Gate::clear(Trash trash) const {
  const Path folder = root_ / trash.folder;
  const RelPath judged(trash.folder.str() + std::string(kJudgedEnding));
  remove_judged(disk_, root_, judged);
  if (inspect(folder).kind == FileKind::Missing) return 0;

  Strings saved;
  uint64_t size = 0;
  // Also after a failure, since no later run would know of these.
  const std::shared_ptr<void> teller(nullptr, [&](void*) { reporter_.saved(saves_in_, saved, false); });
  SavedNames names(saves_in_);
  std::set<Path> changed;
  for (const auto& file : find_users_files(DiskTree({root_}), std::move(trash))) {
    const Path from = root_ / file.place;
    // Opening a file is what makes a scanner remove it.
    if (inspect(from).kind == FileKind::Missing) continue;
    const std::string name = names.take(file.origin);
    const Path to = saves_in_ / name;
    for (const auto& made : make_folders(disk_, to.parent())) changed.insert(made.parent());
    disk_.rename(from, to);
    saved.push_back(name);
    size += file.info.size;
    changed.insert({from.parent(), to.parent()});
  }
  for (const auto& path : changed) disk_.sync_folder(path);
  // The evidence goes with the rest, so one rename records that all of it has been judged.
  disk_.rename(folder, root_ / judged);
  disk_.sync_folder(folder.parent());
  remove_judged(disk_, root_, judged);
  return size;
}

void Gate::preview(const Tree& tree, Trash trash) const {
  SavedNames names(saves_in_);
  Strings saved;
  for (const auto& file : find_users_files(tree, std::move(trash))) saved.push_back(names.take(file.origin));
  reporter_.saved(saves_in_, saved, true);
}

void Gate::drop(const Path& file, const std::string& path, const Evidence& evidence) const {
  if (evidence.covers(path, inspect(file), [&] { return hash_file(file); })) disk_.remove_file(file);
}

std::string format_listing(const Listing& listing) {
  std::string text = std::string(kListingHeader) + "\n";
  for (const auto& [word, list] : kPathLists) {
    for (const auto& path : listing.*list) text += fmt::format("{} {}\n", word, path.str());
  }
  for (const auto& [word, list] : kFileLists) {
    for (const auto& [path, size, modified, sha256] : listing.*list)
      text += fmt::format("{} {} {} {} {}\n", word, size, modified, sha256 ? sha256->hex() : "-", path.str());
  }
  for (const auto& name : listing.packages.names) text += fmt::format("package {}\n", name);
  for (const auto& record : listing.packages.records) text += fmt::format("record {}\n", record.hex());
  for (const auto& record : listing.old_records) text += fmt::format("old-record {}\n", record.hex());
  return text;
}

Listing parse_listing(std::string_view text) {
  if (take_until('\n', text) != kListingHeader) throw bad_archive("it is no listing of format 1");
  Listing listing;
  while (!text.empty()) {
    std::string_view line = take_until('\n', text);
    const std::string_view first = take_until(' ', line);
    for (const auto& [word, list] : kPathLists) {
      if (first == word) (listing.*list).emplace_back(std::string(line));
    }
    for (const auto& [word, list] : kFileLists) {
      if (first == word) (listing.*list).push_back(parse_file(line));
    }
    if (first == "package") listing.packages.names.emplace(line);
    if (first == "record") listing.packages.records.insert(understood(Digest::parse(line)));
    if (first == "old-record") listing.old_records.insert(understood(Digest::parse(line)));
  }
  return listing;
}

}  // namespace zludapack::change
