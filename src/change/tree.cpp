#include "change/tree.hpp"

#include <set>

#include "util/threads.hpp"

namespace zludapack {
namespace {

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

}  // namespace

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

}  // namespace zludapack
