#include "change/survey.hpp"

#include <fmt/format.h>

namespace zludapack {

RelPath Survey::place(const RelPath& path) {
  if (const auto known = places_.find(path.key()); known != places_.end()) return known->second;
  const auto parent = path.parent();
  const auto in_parent = [&](const std::string& name) { return parent ? place(*parent) / name : RelPath(name); };
  const RelPath spelling = in_parent(tree_.spelling(in_parent(path.name())).value_or(path.name()));
  if (spelling != app_root() && tree_.inspect(spelling).kind == FileKind::Link) {
    const Path link = tree_.location(spelling);
    throw Error(Fault::Unsuitable, "linked-path",
                fmt::format("{} is a link to {}, and zludapack never writes through a link", link.display(),
                            real_path(link).display()),
                components_.of(path).way_round_link());
  }
  return places_.emplace(path.key(), spelling).first->second;
}

std::optional<FileRecord> Survey::file(const RelPath& path) {
  const RelPath spelling = place(path);
  const Path location = tree_.location(spelling);
  const FileInfo info = tree_.inspect(spelling);
  if (info.kind == FileKind::Missing) return std::nullopt;
  if (info.kind != FileKind::File) {
    throw Error(Fault::Unsuitable, "in-the-way", location.display() + " should be a file, and is not",
                "move it out of the environment");
  }
  if (!files_.contains(spelling)) {
    try {
      const auto known = early_.find(location, info);
      const Digest digest = known ? *known : tree_.content(spelling, info.size).digest();
      files_.emplace(spelling, KnownFile{spelling, info.size, info.modified, digest});
    } catch (const OsError& error) {
      // Opening a file is what makes a scanner remove it.
      if (error.cause() != OsCause::Antivirus || exists(location)) throw;
      return std::nullopt;
    }
  }
  return FileRecord{spelling, info.size, files_.at(spelling).sha256.value()};
}

Content Survey::content_at(const FileRecord& file) const {
  Content content = tree_.content(file.path, file.size);
  content.sha256 = file.sha256;
  return content;
}

void Survey::prefetch(const std::vector<RelPath>& paths) {
  std::vector<Path> on_disk;
  for (const auto& path : paths) {
    if (Path place = location(path); place.is_absolute()) on_disk.push_back(std::move(place));
  }
  early_.start(on_disk);
}

}  // namespace zludapack
