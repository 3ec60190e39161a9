#include "bundle/order.hpp"

namespace zludapack {
namespace {

std::string sort_key(const RelPath& path) {
  const std::string name = lower(path.name());
  const std::string extension = name.substr(std::min(name.rfind('.'), name.size()));
  // No name holds a control character, so modules come first.
  if (extension == ".py" || extension == ".pyc" || extension == ".pyi")
    return "\1" + replace_all(path.key(), "__pycache__/", "");
  // Packages bring their own copies of one DLL.
  return extension + "\2" + name;
}

}  // namespace

std::vector<const FileEntry*> packing_order(const FileSet& files) {
  std::vector<std::pair<std::string, const FileEntry*>> keyed;
  keyed.reserve(files.size());
  for (const auto& file : files) keyed.emplace_back(sort_key(file.path), &file);
  std::ranges::stable_sort(keyed, {}, &decltype(keyed)::value_type::first);
  std::vector<const FileEntry*> order;
  order.reserve(keyed.size());
  for (const auto& [key, file] : keyed) order.push_back(file);
  return order;
}

}  // namespace zludapack
