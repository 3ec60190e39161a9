#include "fetch/cache.hpp"

#include <utility>

#include "files/writing.hpp"
#include "platform/system.hpp"

namespace zludapack::fetch {

Bytes Cache::open(const Digest& digest) const {
  if (inspect(file_of(digest)).kind != FileKind::File) return nullptr;
  const Bytes bytes = open_file(file_of(digest));
  return sha256_of(*stream_of(bytes)) == digest ? bytes : nullptr;
}

std::vector<CacheEntry> Cache::entries() const {
  std::vector<CacheEntry> entries;
  for (const auto& [name, info] : read_folder(files_)) {
    const bool is_part = name.ends_with(".part");
    if (const auto digest = Digest::parse(is_part ? name.substr(0, name.size() - 5) : name)) {
      entries.push_back({*digest, info.size, !is_part});
    }
  }
  std::ranges::sort(entries, {},
                    [](const CacheEntry& entry) { return std::pair(entry.sha256.bytes, !entry.complete); });
  return entries;
}

std::unique_ptr<FileLock> Cache::try_lock(Disk& disk, const Digest& digest) const {
  make_folders(disk, files_);
  return disk.try_lock(lock_of(digest));
}

std::unique_ptr<FileLock> Cache::lock(Disk& disk, const Digest& digest, Reporter& reporter) const {
  if (auto held = try_lock(disk, digest)) return held;
  reporter.note("Waiting for another zludapack that is downloading the same file");
  return wait_for_lock(disk, lock_of(digest));
}

void Cache::store(Disk& disk, const Digest& digest, const Bytes& bytes) const {
  make_folders(disk, files_);
  const auto lock = wait_for_lock(disk, lock_of(digest));
  if (!open(digest)) {
    disk.remove_file(part_of(digest));
    const auto part = disk.create(part_of(digest));
    copy(*stream_of(bytes), *part);
    part->close();
    disk.replace(part_of(digest), file_of(digest));
  }
  remember(disk, subject_of(digest), digest.hex());
}

void Cache::forget(Disk& disk, const Digest& digest) const {
  disk.remove_file(notes_ / sha256_of(subject_of(digest)).hex());
  disk.remove_file(file_of(digest));
}

std::vector<CacheEntry> Cache::clear(Disk& disk) const {
  std::vector<CacheEntry> removed;
  for (const auto& entry : entries()) {
    if (const auto held = try_lock(disk, entry.sha256)) {
      disk.remove_file(entry.complete ? file_of(entry.sha256) : part_of(entry.sha256));
      removed.push_back(entry);
    }
  }
  for (const auto& name : list_folder(notes_)) {
    if (Digest::parse(name)) disk.remove_file(notes_ / name);
  }
  remove_tree(disk, folder_of_uv());
  return removed;
}

void Cache::remember(Disk& disk, const std::string& subject, const std::string& text) const {
  make_folders(disk, notes_);
  write_file(disk, notes_ / sha256_of(subject).hex(), bytes_of(text));
}

std::optional<std::string> Cache::recall(const std::string& subject) const {
  return read_text(notes_ / sha256_of(subject).hex(), 32 * kMiB);
}

Partial::Partial(Disk& disk, const Path& path, const std::string& label, Reporter& reporter, Onlooker onlooker)
    : disk_(disk), path_(path), onlooker_(std::move(onlooker)), size_(inspect(path).size) {
  if (size_ > 0) hash_with_progress(open_file(path), *hash_, label, reporter);
}

void Partial::append(std::string_view bytes) {
  if (path_ && !file_) file_ = disk_.append(*path_);
  path_ ? file_->write(bytes) : spool_->append(bytes);
  hash_->write(bytes);
  size_ += bytes.size();
}

void Partial::discard() {
  if (size_ > 0) onlooker_.lost();
  file_.reset();
  if (path_) disk_.remove_file(*path_);
  spool_ = std::make_shared<Spool>();
  hash_ = std::make_unique<Sha256>();
  size_ = 0;
  is_in_doubt = false;
}

Bytes Partial::bytes() {
  if (file_) std::exchange(file_, nullptr)->close();
  if (!path_ || size_ == 0) return spool_;
  Bytes bytes = open_file(*path_);
  // The hash is of what we wrote, so it says nothing of a file that something else has removed or emptied since.
  if (bytes->size() != size_) throw OsError(OsCause::NotFound, "read " + path_->display(), "a part of it is gone");
  return bytes;
}

void hash_with_progress(const Bytes& bytes, Sha256& hash, const std::string& label, Reporter& reporter) {
  const auto source = stream_of(bytes);
  uint64_t done = 0;
  for (auto block = source->next(); !block.empty(); block = source->next()) {
    check_interrupt();
    hash.write(block);
    reporter.progress({Phase::Verify, label, done += block.size(), bytes->size()});
  }
}

}  // namespace zludapack::fetch
