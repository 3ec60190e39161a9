#include "files/file_set.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "util/threads.hpp"

namespace zludapack::inline files {
namespace {

/// `known` is the path that was there first, where its spelling is still at hand.
Error collision(const RelPath& path, const RelPath* known = nullptr) {
  const std::string other =
      known != nullptr && known->str() != path.str() ? fmt::format("\"{}\"", known->str()) : "another";
  return {Fault::BadData, "unsafe-path",
          fmt::format("the path \"{}\" occurs twice, or differs from {} only in letter case", path.str(), other),
          "Windows cannot hold both; ask whoever made this for one without the clash"};
}

void scan(const Path& root, const std::string& prefix, const std::function<bool(const std::string&)>& skip,
          FileSet& files) {
  check_interrupt();
  // Shared, since a runtime has too many files to keep the whole path of each a second time.
  const auto folder = std::make_shared<const Path>(root / prefix);
  auto entries = read_folder(*folder);
  std::ranges::sort(entries, {}, &FolderEntry::name);
  for (const auto& [name, info] : entries) {
    const std::string relative = prefix + name;
    if (skip && skip(relative)) continue;
    if (info.kind == FileKind::Folder) {
      scan(root, relative + "/", skip, files);
    } else if (info.kind == FileKind::File) {
      files.add(RelPath(relative),
                {info.size, std::nullopt, [folder, file = name] { return stream_of(open_file(*folder / file)); }});
    } else {
      throw Error(Fault::Unsuitable, "linked-path",
                  fmt::format("{} is a link or a special file", (root / relative).display()),
                  "replace it with a copy of what it points to");
    }
  }
}

}  // namespace

void Spool::append(std::string_view bytes) {
  if (!file_ && memory_.size() + bytes.size() <= in_memory_) {
    // Growing step by step would copy it all again and again.
    if (memory_.size() + bytes.size() > kMiB) memory_.reserve(in_memory_);
    memory_ += bytes;
    return;
  }
  try {
    if (!file_) file_ = make_scratch_file();
    file_->append(bytes);
  } catch (const OsError& error) {
    throw error.within("the folder for temporary files")
        .with_fix("see that it exists and has space, or name another in the variable TMP (on Linux, TMPDIR)");
  }
}

size_t Spool::read_at(uint64_t offset, std::span<char> buffer) const {
  const size_t count = offset < memory_.size() ? memory_.copy(buffer.data(), buffer.size(), offset) : 0;
  if (count == buffer.size() || !file_) return count;
  return count + file_->read_at(offset + count - memory_.size(), buffer.subspan(count));
}

Content Content::of_bytes(const Bytes& bytes, const std::optional<Digest>& sha256) {
  return {bytes->size(), sha256, [bytes] { return stream_of(bytes); }};
}

Content Content::of_text(std::string text) {
  const Digest digest = sha256_of(text);
  return of_bytes(bytes_of(std::move(text)), digest);
}

Content Content::of_spool(const std::shared_ptr<const Spool>& spool, uint64_t offset, uint64_t size,
                          const Digest& sha256) {
  return {size, sha256, [=] { return stream_of(spool, offset, size); }, true};
}

Content Content::of_file(const Path& path, uint64_t size) {
  return {size, std::nullopt, [path] { return stream_of(open_file(path)); }};
}

std::string Content::read() const {
  if (size > kGiB) throw past_limit("a file that has to be read whole is larger than the limit of 1 GiB");
  StringSink sink;
  sink.text.reserve(size);
  copy(*open(), sink);
  return std::move(sink.text);
}

Digest Content::copy_to(Sink& sink, const std::string& name) const {
  Sha256 hash(&sink);
  const uint64_t copied = copy(*open(), is_spooled ? sink : hash);
  const Digest digest = is_spooled ? sha256.value() : hash.finish();
  if (copied != size || digest != sha256.value_or(digest)) {
    throw Error(Fault::System, "file-unstable", name + " changed while it was being read",
                "close programs that write to it, and try again");
  }
  return digest;
}

std::vector<RelPath> NameRegistry::add_folder(const RelPath& path) {
  std::vector<RelPath> added;
  for (std::optional<RelPath> at = path; at && !names_.contains(sha256_of(at->key())); at = at->parent())
    added.push_back(*at);
  std::ranges::reverse(added);
  add(path, true);
  return added;
}

bool NameRegistry::add(const RelPath& path, bool folder) {
  const Name name{std::hash<std::string>{}(path.str()), folder};
  const auto [known, is_new] = names_.try_emplace(sha256_of(path.key()), name);
  if (!is_new) {
    if (!folder || !known->second.folder || known->second.spelling != name.spelling) throw collision(path);
    return false;
  }
  name_bytes_ += path.str().size();
  if (const auto parent = path.parent()) add(*parent, true);
  return true;
}

void FileSet::add(const RelPath& path, Content content) {
  if (const auto known = entries_.find(path.key()); known != entries_.end())
    throw collision(path, &known->second->entry.path);
  put(path, std::move(content));
}

void FileSet::put(const RelPath& path, Content content) {
  if (first_inside(path) != nullptr) throw collision(path);
  auto node = std::make_shared<const Node>(Node{path.key(), {respelled(path), std::move(content)}});
  entries_.erase(node->key);
  entries_.emplace(node->key, node);
}

const FileEntry* FileSet::first_inside(const RelPath& folder) const {
  const std::string prefix = folder.key() + "/";
  const auto at = entries_.lower_bound(prefix);
  return at != entries_.end() && at->first.starts_with(prefix) ? &at->second->entry : nullptr;
}

RelPath FileSet::respelled(const RelPath& path) const {
  const auto folder = path.parent();
  if (!folder) return path;
  if (find(*folder) != nullptr) throw collision(*folder);
  const FileEntry* neighbour = first_inside(*folder);
  if (neighbour == nullptr) return respelled(*folder) / path.name();
  const std::string& known = neighbour->path.str();
  if (known.starts_with(folder->str() + "/")) return path;
  size_t end = 0;
  for (auto parts = std::ranges::count(path.str(), '/'); parts > 0; --parts) end = known.find('/', end) + 1;
  return RelPath(known.substr(0, end) + path.name());
}

const Content* FileSet::find(const RelPath& path) const {
  const auto at = entries_.find(path.key());
  return at == entries_.end() ? nullptr : &at->second->entry.content;
}

FileSet FileSet::below(const RelPath& folder) const {
  FileSet inside;
  for (auto at = entries_.lower_bound(folder.key() + "/"); at != entries_.end(); ++at) {
    const auto relative = at->second->entry.path.below(folder);
    if (!relative) break;
    inside.add(*relative, at->second->entry.content);
  }
  return inside;
}

void FileSet::add_all(const RelPath& folder, const FileSet& files) {
  for (const auto& [path, content] : files) add(folder / path, content);
}

uint64_t FileSet::total_size() const {
  uint64_t total = 0;
  for (const auto& entry : *this) total += entry.content.size;
  return total;
}

std::vector<FileRecord> FileSet::records() const {
  std::vector<FileRecord> records;
  for (const auto& [path, content] : *this) records.push_back({path, content.size, content.digest()});
  return records;
}

FileSet scan_folder(const Path& folder, const std::function<bool(const std::string&)>& skip) {
  FileSet files;
  try {
    scan(folder, "", skip, files);
  } catch (const Error& error) {
    if (error.code() != "unsafe-path") throw;
    throw error.within(folder.display()).with_fix("Windows cannot hold that name; rename the file, or move it out");
  }
  return files;
}

}  // namespace zludapack::inline files
