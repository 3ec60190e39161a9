#include "install/survey.hpp"

#include <fmt/format.h>

#include "base/parallel.hpp"
#include "catalog/release.hpp"

namespace zludapack {

RelPath Survey::place(const RelPath& path) {
  if (const auto known = places_.find(path.key()); known != places_.end()) return known->second;
  const auto parent = path.parent();
  const Path folder = parent ? env_.root / place(*parent) : env_.root;
  const std::string name = spelling_in(folder, path.name()).value_or(path.name());
  if (inspect(folder / name).kind == FileKind::Link) {
    throw Error(Fault::Unsuitable, "linked-path",
                fmt::format("{} is a link to {}, and zludapack never writes through a link", (folder / name).display(),
                            real_path(folder / name).display()),
                is_in_torch_lib(path) ? "leave torch's files alone with: " + env_.command("install", "--mode preload")
                                      : "replace the link with a copy of what it points to");
  }
  return places_.emplace(path.key(), parent ? place(*parent) / name : RelPath(name)).first->second;
}

std::optional<FileRecord> Survey::file(const RelPath& path) {
  const RelPath spelling = place(path);
  const FileInfo info = inspect(env_.root / spelling);
  if (info.kind == FileKind::Missing) return std::nullopt;
  if (info.kind != FileKind::File) {
    throw Error(Fault::Unsuitable, "in-the-way", (env_.root / spelling).display() + " should be a file, and is not",
                "move it out of the environment");
  }
  if (!digests_.contains(spelling)) {
    try {
      digests_.emplace(spelling, hash_file(env_.root / spelling));
    } catch (const OsError& error) {
      // Opening a file is what makes a scanner remove it.
      if (error.cause() != OsCause::Antivirus || exists(env_.root / spelling)) throw;
      return std::nullopt;
    }
  }
  return FileRecord{spelling, info.size, digests_.at(spelling)};
}

void Survey::prefetch(const std::vector<RelPath>& paths) {
  std::multimap<uint64_t, RelPath, std::greater<>> by_size;
  for (const auto& path : paths) {
    const RelPath spelling = place(path);
    const uint64_t size = inspect(env_.root / spelling).size;
    if (size >= 16 * kMiB && !digests_.contains(spelling)) by_size.emplace(size, spelling);
  }
  std::vector<std::pair<RelPath, Digest>> work;
  for (const auto& [size, path] : by_size) work.emplace_back(path, Digest());
  parallel_for(work.size(), default_jobs(), [&](size_t i) { work[i].second = hash_file(env_.root / work[i].first); });
  digests_.insert(work.begin(), work.end());
}

std::string Survey::record_hash(const RelPath& path) const {
  const RecordRow* row = torch_ && is_in_torch_lib(path) ? torch_->row_of_dll(path.name()) : nullptr;
  return row == nullptr ? "" : row->hash;
}

bool Survey::holds_nvidias(const RelPath& path) {
  const auto found = file(path);
  return found && !is_zluda_dll(Content::of_file(env_.root / found->path, found->size));
}

}  // namespace zludapack
