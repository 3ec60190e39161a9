#include "change/users_packages.hpp"

#include "python/environment.hpp"
#include "python/wheel.hpp"

namespace zludapack {
namespace {

std::string top_of(const RelPath& path) {
  const auto inside = path.below(bundled_site_packages());
  return inside ? inside->key().substr(0, inside->key().find('/')) : "";
}

std::vector<RelPath> files_in_record(const Tree& tree, const RelPath& record) {
  std::vector<RelPath> files;
  const Record rows(tree.read(record, Record::kMaxSize).value_or(""));
  for (const auto& row : rows.rows()) {
    if (std::string path = path_from_root(row.path); !RelPath::problem(path)) files.emplace_back(std::move(path));
  }
  return files;
}

}  // namespace

void KnownPackages::add(const RelPath& path, const std::optional<Digest>& sha256) {
  if (!sha256 || !path.str().ends_with(".dist-info/RECORD") || !top_of(path).ends_with(".dist-info")) return;
  names.insert(package_of_info(top_of(path)));
  records.insert(*sha256);
}

UsersPackages::UsersPackages(const Tree& tree, const KnownPackages& known, Among among) {
  std::set<std::string> absent = known.names;
  std::vector<RelPath> others;
  const RelPath site = tree.spelled(bundled_site_packages());
  for (const auto& info : tree.names_in(site)) {
    if (!lower(info).ends_with(".dist-info") || !is_bare_name(info)) continue;
    const RelPath record = site / info / "RECORD";
    const std::string name = package_of_info(info);
    const bool matters = among == Among::All || known.names.contains(name);
    const auto text = matters ? tree.read(record, Record::kMaxSize) : std::nullopt;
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
}

const UsersPackages::Package* UsersPackages::package_with(const RelPath& path) const {
  if (packages_.empty()) return nullptr;
  const std::string key = path.key();
  // The RECORD that would tell the old version's files is gone, so those are known by their place.
  const std::string top = listed_by_others_.contains(key) ? "" : top_of(path);
  const std::string named = normalise_package(top.substr(0, top.find_first_of(".-")));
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

}  // namespace zludapack
