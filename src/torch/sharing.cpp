#include "torch/sharing.hpp"

#include "platform/disk.hpp"

namespace zludapack::torch {

std::optional<Path> Lenders::find(const FileRecord& file) const {
  if (!may_be_shared(file.path, file.size, aliases)) return std::nullopt;
  for (auto [at, end] = files.equal_range(file.sha256); at != end; ++at) {
    bool is_sound = false;
    try_to([&, &path = at->second] {
      const FileInfo before = inspect(path);
      is_sound = before.kind == FileKind::File && before.size == file.size && hash_file(path) == file.sha256 &&
                 inspect(path).modified == before.modified;
    });
    if (is_sound) return at->second;
  }
  return std::nullopt;
}

bool may_be_shared(const RelPath& path, uint64_t size, const std::vector<catalog::AliasRule>& aliases) {
  const auto inside = size < kSmallestLinkedFile ? std::nullopt : path.below(python::bundled_site_packages());
  if (!inside || (!inside->key().starts_with("torch/") && !inside->key().starts_with("_rocm_sdk_"))) return false;
  const std::string name = path.name();
  const auto is_its_kind = [&](const char* pattern) { return matches_glob(pattern, name); };
  const auto takes_its_place = [&](const catalog::AliasRule& alias) {
    return same_name(alias.to, name) || same_name(alias.keep_original_as, name);
  };
  return std::ranges::any_of(std::array{"*.dll", "*.lib", "*.pyd", "*.exe", "*.kpack"}, is_its_kind) &&
         std::ranges::none_of(aliases, takes_its_place);
}

std::vector<FileRecord> shareable_files(const python::Torch& torch, const std::vector<catalog::AliasRule>& aliases) {
  if (!torch.record || torch.place != python::TorchPlace::Own) return {};
  std::vector<FileRecord> files;
  torch.for_each_record([&](const python::Record& record) {
    for (const auto& row : record.rows()) {
      if (row.size < kSmallestLinkedFile || RelPath::problem(row.path)) continue;
      const RelPath path = python::bundled_site_packages() / RelPath(row.path);
      const auto sha256 = python::parse_record_hash(row.hash);
      if (sha256 && may_be_shared(path, *row.size, aliases)) files.push_back({path, *row.size, *sha256});
    }
  });
  return files;
}

}  // namespace zludapack::torch
