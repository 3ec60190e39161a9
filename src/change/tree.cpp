#include "change/tree.hpp"

#include <fmt/format.h>

#include "python/environment.hpp"
#include "python/wheel.hpp"
#include "util/threads.hpp"

namespace zludapack::change {
namespace {

constexpr size_t kMaxStepsToApp = 3;

template <typename Item, typename Predicate>
std::vector<Item> extract_if(std::vector<Item>& items, const Predicate& predicate) {
  std::vector<Item> extracted;
  std::ranges::copy_if(items, std::back_inserter(extracted), predicate);
  std::erase_if(items, predicate);
  return extracted;
}

void gather(const Tree& tree, const RelPath& path, std::string name, std::vector<TreeFile>& files) {
  const FileInfo info = tree.inspect(path);
  if (info.kind != FileKind::Folder) {
    if (info.kind != FileKind::Missing) files.push_back({std::move(name), info});
    return;
  }
  check_interrupt();
  for (const auto& entry : tree.names_in(path)) {
    if (is_bare_name(entry) && path.str().size() + entry.size() < RelPath::kMaxLength) {
      gather(tree, path / entry, joined_path(name, entry), files);
    } else {
      files.push_back({joined_path(name, entry), {FileKind::Other}});
    }
  }
}

std::string top_of(const RelPath& path) {
  const auto inside = path.below(python::bundled_site_packages());
  return inside ? inside->key().substr(0, inside->key().find('/')) : "";
}

std::vector<RelPath> files_in_record(const Tree& tree, const RelPath& record) {
  std::vector<RelPath> files;
  const python::Record rows(tree.read(record, python::Record::kMaxSize).value_or(""));
  for (const auto& row : rows.rows()) {
    if (std::string path = python::path_from_root(row.path); !RelPath::problem(path))
      files.emplace_back(std::move(path));
  }
  return files;
}

}  // namespace

RelPath state_path(std::string_view name) { return RelPath(std::string(kStateFolder)) / name; }

bool is_private(const RelPath& path) { return same_name(path.str().substr(0, path.str().find('/')), kStateFolder); }

const RelPath& app_root() {
  static const RelPath root("@app");
  return root;
}

bool is_in_tree(const RelPath& path) { return !is_private(path) && !path.str().starts_with(app_root().str()); }

Path Roots::of(const RelPath& path) const {
  const auto inside = path.below(app_root());
  if (!inside && path != app_root()) return env / path;
  Path folder = env;
  for (const auto& part : split(app, '/'))
    folder = part == ".." ? folder.parent() : part == "." ? folder : folder / part;
  return inside ? folder / *inside : folder;
}

std::optional<std::string> way_to_app(const Path& env, const Path& app) {
  Strings way;
  for (Path above = env; way.size() <= kMaxStepsToApp; above = above.parent(), way.emplace_back("..")) {
    if (above == app) return way.empty() ? "." : join(way, "/");
    if (above != app.parent() || !is_bare_name(app.name())) continue;
    way.push_back(app.name());
    return join(way, "/");
  }
  return std::nullopt;
}

std::string checked_way_to_app(std::string way) {
  Strings parts = split(way, '/');
  if (!parts.empty() && is_bare_name(parts.back())) parts.pop_back();
  if (way == "." || (parts.size() <= kMaxStepsToApp && parts == Strings(parts.size(), ".."))) return way;
  throw bad_archive(fmt::format("it takes \"{}\" for the app's folder", way));
}

bool is_at_or_below(const RelPath& path, const std::vector<RelPath>& folders) {
  return std::ranges::any_of(folders,
                             [&](const RelPath& folder) { return path.key() == folder.key() || path.below(folder); });
}

Ledger Ledger::extract(const std::vector<RelPath>& paths) {
  return {extract_if(files, [&](const FileRecord& file) { return is_at_or_below(file.path, paths); }),
          extract_if(originals, [&](const Original& original) { return is_at_or_below(original.file.path, paths); }),
          extract_if(folders, [&](const RelPath& folder) { return is_at_or_below(folder, paths); })};
}

Error changed_by_user(const std::string& message) {
  return {Fault::Unsuitable, "file-changed", message, to_force("to move your changes to saved-by-zludapack and go on")};
}

Error damaged_state(const std::string& file, const std::string& problem) {
  return {Fault::BadData, "state-damaged", fmt::format("{} is damaged: {}", state_path(file).display(), problem),
          Fix("restore it from a backup")
              .or_else("move the folders .zludapack and zluda away, and do what zludapack doctor then says")};
}

void require_readable(const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    throw past_limit(fmt::format("the record of this change could not be read again ({})", error.what()));
  }
}

std::vector<TreeFile> Tree::walk(const RelPath& path) const {
  std::vector<TreeFile> files;
  gather(*this, path, "", files);
  return files;
}

uint64_t Tree::size_of(const RelPath& path) const {
  uint64_t size = 0;
  for (const auto& file : walk(path)) size += file.info.size;
  return size;
}

RelPath Tree::spelled(const RelPath& path) const {
  const std::string folder = path.parent() ? spelled(*path.parent()).str() : "";
  return RelPath(joined_path(folder, spelling(RelPath(joined_path(folder, path.name()))).value_or(path.name())));
}

std::optional<std::string> Tree::read(const RelPath& path, uint64_t limit) const {
  const RelPath file = spelled(path);
  const FileInfo info = inspect(file);
  if (info.kind != FileKind::File && !(info.kind == FileKind::Link && is_file(location(file)))) return std::nullopt;
  return read_all(*content(file, info.size).open(), limit, location(file).display());
}

Strings SetTree::names_in(const RelPath& folder) const {
  std::set<std::string> names;
  for (const auto& file : files_.below(folder)) names.insert(split(file.path.str(), '/').front());
  return {names.begin(), names.end()};
}

void KnownPackages::add(const RelPath& path, const std::optional<Digest>& sha256) {
  if (!sha256 || !path.str().ends_with(".dist-info/RECORD") || !top_of(path).ends_with(".dist-info")) return;
  names.insert(python::package_of_info(top_of(path)));
  records.insert(*sha256);
}

UsersPackages::UsersPackages(const Tree& tree, const KnownPackages& known, Among among) {
  std::set<std::string> absent = known.names;
  std::vector<RelPath> others;
  const RelPath site = tree.spelled(python::bundled_site_packages());
  for (const auto& info : tree.names_in(site)) {
    if (!lower(info).ends_with(".dist-info") || !is_bare_name(info)) continue;
    const RelPath record = site / info / "RECORD";
    const std::string name = python::package_of_info(info);
    const bool matters = among == Among::All || known.names.contains(name);
    const auto text = matters ? tree.read(record, python::Record::kMaxSize) : std::nullopt;
    const bool is_known = text && absent.erase(name) > 0;
    if (!text || known.records.contains(sha256_of(*text))) {
      others.push_back(record);
      continue;
    }
    has_replaced_package_ = has_replaced_package_ || is_known;
    Package& package = packages_.emplace_back(Package{name, record});
    for (const auto& file : files_in_record(tree, record)) {
      package.files.emplace(file.key(), file);
      package.tops.insert(top_of(file));
    }
  }
  has_lost_package_ = !absent.empty();
  for (const auto& record : packages_.empty() ? std::vector<RelPath>() : others) {
    for (const auto& file : files_in_record(tree, record)) listed_by_others_.insert(file.key());
  }
  // One that only adds files to another's folder, as AMD's device wheels do to torch's, goes where that folder goes.
  std::erase_if(packages_, [&](const Package& package) {
    return among == Among::Known && std::ranges::any_of(package.tops, [&](const std::string& top) {
             const std::string start = fold_case(joined_path(site.str(), top + "/__init__.py"));
             return listed_by_others_.contains(start) && !package.files.contains(start);
           });
  });
}

const UsersPackages::Package* UsersPackages::package_with(const RelPath& path) const {
  if (packages_.empty()) return nullptr;
  const std::string key = path.key();
  // The RECORD that would tell the old version's files is gone, so those are known by their place.
  const std::string top = listed_by_others_.contains(key) ? "" : top_of(path);
  const std::string named = python::normalise_package(top.substr(0, top.find_first_of(".-")));
  const auto owner = std::ranges::find_if(packages_, [&](const Package& package) {
    return package.files.contains(key) || (!top.empty() && (package.tops.contains(top) || package.name == named));
  });
  return owner == packages_.end() ? nullptr : &*owner;
}

bool UsersPackages::excuse(const RelPath& path) const {
  // An old version can have had folders of any name. While no package is gone whole, nothing else explains their loss.
  return package_with(path) != nullptr || (has_replaced_package_ && !has_lost_package_ && !top_of(path).empty() &&
                                           !listed_by_others_.contains(path.key()));
}

}  // namespace zludapack::change
