#include "platform/files.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "platform/disk.hpp"

namespace zludapack::inline platform {
namespace {

bool leads_to(const Path& path, FileKind wanted) {
  const FileKind kind = inspect(path).kind;
  return kind == FileKind::Link ? is_link_to(path, wanted) : kind == wanted;
}

}  // namespace

bool exists(const Path& path) { return is_file(path) || is_folder(path); }

bool is_file(const Path& path) { return leads_to(path, FileKind::File); }

bool is_folder(const Path& path) { return leads_to(path, FileKind::Folder); }

std::vector<FolderEntry> read_folder(const Path& folder) {
  std::vector<FolderEntry> entries;
  for (const auto& name : names_in(folder)) {
    FolderEntry& entry = entries.emplace_back(FolderEntry{name, {FileKind::Other}});
    // By name, since on Windows a folder's listing can hold stale sizes for hard links.
    try_to([&] { entry.info = inspect(folder / name); });
  }
  return entries;
}

Strings list_folder(const Path& folder, std::string_view glob) {
  Strings names = names_in(folder);
  if (glob != "*") std::erase_if(names, [&](const std::string& name) { return !matches_glob(glob, name); });
  std::ranges::sort(names);
  return names;
}

RelPath spelled(const Path& root, const RelPath& relative) {
  const auto parent = relative.parent();
  if (!parent) return RelPath(spelling_in(root, relative.str()).value_or(relative.str()));
  const RelPath folder = spelled(root, *parent);
  return folder / spelling_in(root / folder, relative.name()).value_or(relative.name());
}

Path locate(const Path& root, std::string_view relative) {
  return root / spelled(root, RelPath(std::string(relative)));
}

std::string read_file(const Path& path, uint64_t limit) {
  return read_all(*stream_of(open_file(path)), limit, path.display());
}

std::optional<std::string> read_text(const Path& path, uint64_t limit) {
  if (!is_file(path)) return std::nullopt;
  return decode_text(read_file(path, limit));
}

Digest hash_file(const Path& path) { return sha256_of(*stream_of(open_file(path))); }

void require_file(const Path& path, std::string_view what) {
  if (is_file(path)) return;
  throw Error(Fault::Usage, "not-found",
              fmt::format("{} {} {}", what, path.display(), is_folder(path) ? "is a folder" : "does not exist"),
              "check the path, and put it in quotes if it has spaces");
}

}  // namespace zludapack::inline platform
