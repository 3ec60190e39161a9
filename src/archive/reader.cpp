#include "archive/archive.hpp"

#include <fmt/format.h>

#include "archive/brotli.hpp"
#include "archive/libarchive.hpp"
#include "platform/system.hpp"

namespace zludapack::archive {
namespace {

constexpr uint64_t kMaxNameBytes = 64 * kMiB;
constexpr uint64_t kMaxPadding = kMiB;
constexpr uint64_t kMaxHeaderBytes = 128 * kMiB;

/// An open archive, and as a `Source` the bytes of its present entry.
class Reader final : public Source {
 public:
  Reader(Bytes bytes, unsigned jobs) : bytes_(std::move(bytes)) {
    const std::string magic = bytes_->read(0, 6);
    is_zip_ = magic.starts_with("PK\3\4") || magic.starts_with("PK\5\6");
    if (is_zip_ || magic == "7z\xbc\xaf\x27\x1c") {
      is_zip_ ? archive_read_support_format_zip_seekable(handle()) : archive_read_support_format_7zip(handle());
      archive_read_set_seek_callback(handle(), seek);
      input_ = stream_of(bytes_);
    } else {
      archive_read_support_format_tar(handle());
      const bool is_gzip = magic.starts_with("\x1f\x8b\x08");
      const bool is_zstd = magic.starts_with("\x28\xb5\x2f\xfd");
      if (is_gzip) archive_read_support_filter_gzip(handle());
      if (is_zstd) archive_read_support_filter_zstd(handle());
      is_brotli_ = !is_gzip && !is_zstd;
      input_ = is_brotli_ ? read_brotli(bytes_, jobs) : stream_of(bytes_);
    }
    archive_read_set_option(handle(), nullptr, "hdrcharset", "UTF-8");
    archive_read_set_read_callback(handle(), read);
    archive_read_set_callback_data(handle(), this);
    check(archive_read_open1(handle()));
    is_open_ = true;
  }

  archive_entry* next_entry() {
    header_start_ = position_;
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle(), &entry);
    header_start_.reset();
    if (status == ARCHIVE_EOF) return nullptr;
    check(status);
    entry_size_ = static_cast<uint64_t>(archive_entry_size(entry));
    entry_read_ = 0;
    entry_ended_ = false;
    return entry;
  }

  std::string_view next() override {
    while (!entry_ended_) {
      const void* data = nullptr;
      size_t size = 0;
      la_int64_t offset = 0;
      const int status = archive_read_data_block(handle(), &data, &size, &offset);
      entry_ended_ = status == ARCHIVE_EOF;
      if (!entry_ended_) check(status);
      if (size == 0) continue;
      if (static_cast<uint64_t>(offset) != entry_read_) throw bad_archive("it holds a sparse file");
      entry_read_ += size;
      if (entry_read_ > entry_size_) break;
      return {static_cast<const char*>(data), size};
    }
    if (entry_read_ != entry_size_) throw bad_archive("a file in it is not of the size that it claims");
    return {};
  }

  /// A tar ends before its stream does, and only the stream's end shows whether it is whole.
  void finish() {
    guard_.rethrow();
    if (!is_brotli_) return;
    do {
      if (position_ - static_cast<uint64_t>(archive_filter_bytes(handle(), 0)) > kMaxPadding) {
        throw bad_archive("it has data after its last file");
      }
    } while (!pull().empty());
  }

  /// Nothing for the entry of the archive's own root.
  std::optional<RelPath> path_of(archive_entry* entry) const {
    // On Windows, only the wide form of a name holds every letter.
    const wchar_t* wide = archive_entry_pathname_w(entry);
    if (wide == nullptr) throw bad_archive("a name in it is not UTF-8");
    const std::string text = narrow(wide);
    // PowerShell's Compress-Archive writes backslashes, and `tar -C folder .` puts "./" before every name.
    std::string name = is_zip_ ? replace_all(text, "\\", "/") : text;
    if (name.size() > 1 && name.ends_with('/') && archive_entry_filetype(entry) == AE_IFDIR) name.pop_back();
    if (name == ".") return std::nullopt;
    return RelPath(name.starts_with("./") ? name.substr(2) : name);
  }

 private:
  ::archive* handle() const { return handle_.get(); }

  // Warnings count: a wrong CRC is only a warning to libarchive.
  void check(int status) const {
    guard_.rethrow();
    if (status == ARCHIVE_OK) return;
    if (archive_errno(handle()) == ENOMEM) throw std::bad_alloc();
    // This call crashes if libarchive has recognised no format.
    if (is_open_ && archive_read_has_encrypted_entries(handle()) > 0)
      throw extract_by_hand("it is locked with a password");
    throw bad_archive(fmt::format("it is damaged or cut off ({})", trim(error_text(handle()))));
  }

  std::string_view pull() {
    check_interrupt();
    const auto block = input_->next();
    position_ += block.size();
    if (is_brotli_ && header_start_ && position_ - *header_start_ > kMaxHeaderBytes)
      throw bad_archive("a header in it has no end");
    return block;
  }

  static la_ssize_t read(::archive* /*handle*/, void* data, const void** buffer) {
    auto& self = *static_cast<Reader*>(data);
    return self.guard_.run([&] {
      const auto block = self.pull();
      *buffer = block.data();
      return block.size();
    });
  }

  static la_int64_t seek(::archive* /*handle*/, void* data, la_int64_t offset, int whence) {
    auto& self = *static_cast<Reader*>(data);
    return self.guard_.run([&] {
      const uint64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : self.bytes_->size();
      self.position_ = base + static_cast<uint64_t>(offset);
      self.input_ = stream_of(self.bytes_, self.position_);
      return self.position_;
    });
  }

  Bytes bytes_;
  std::unique_ptr<Source> input_;
  uint64_t position_ = 0;
  std::optional<uint64_t> header_start_;
  uint64_t entry_size_ = 0;
  uint64_t entry_read_ = 0;
  bool entry_ended_ = false;
  bool is_open_ = false;
  bool is_zip_ = false;
  bool is_brotli_ = false;
  CallbackGuard guard_;
  std::shared_ptr<::archive> handle_{archive_read_new(), archive_read_free};
};

void visit_entries(Reader& reader, EntryChecker& checker, const ArchiveVisitor& visitor) {
  size_t roots = 0;
  while (archive_entry* entry = reader.next_entry()) {
    const auto path = reader.path_of(entry);
    const auto type = archive_entry_filetype(entry);
    if (!path && (type != AE_IFDIR || ++roots > 1)) throw bad_archive("an entry in it has no name");
    if (!path) continue;
    if ((type != AE_IFREG && type != AE_IFDIR) || archive_entry_hardlink_w(entry) != nullptr) {
      throw Error(Fault::BadData, "unsafe-path", fmt::format("\"{}\" is a link or a special file", path->str()),
                  "do not use this file; ask whoever made it for one with plain files only");
    }
    const auto size = static_cast<uint64_t>(archive_entry_size(entry));
    const auto folders = type == AE_IFDIR ? checker.add_folder(*path) : checker.add_file(*path, size);
    if (visitor.folder) std::ranges::for_each(folders, visitor.folder);
    if (type == AE_IFDIR) continue;
    visitor.file(*path, size, reader);
    while (!reader.next().empty()) {
    }
  }
  reader.finish();
}

}  // namespace

std::vector<RelPath> EntryChecker::add_folder(const RelPath& path) {
  auto folders = names_.add_folder(path);
  count_entry();
  return folders;
}

std::vector<RelPath> EntryChecker::add_file(const RelPath& path, uint64_t size) {
  if (size > limits_.file_size) {
    throw past_limit(fmt::format("\"{}\" is larger than the limit of {} MiB", path.str(), limits_.file_size / kMiB));
  }
  total_size_ += size;
  if (total_size_ > limits_.total_size) {
    throw past_limit(fmt::format("its files add up to more than the limit of {} GiB", limits_.total_size / kGiB));
  }
  const auto parent = path.parent();
  auto folders = parent ? names_.add_folder(*parent) : std::vector<RelPath>();
  names_.add_file(path);
  count_entry();
  return folders;
}

void EntryChecker::count_entry() {
  if (std::max<uint64_t>(++entries_, names_.size()) > limits_.entries) {
    throw past_limit(fmt::format("it has more than the limit of {} files and folders", limits_.entries));
  }
  if (names_.name_bytes() > kMaxNameBytes) throw past_limit("its names add up to more than the limit of 64 MiB");
}

void read_archive(const Bytes& archive, const std::string& name, const ArchiveLimits& limits, unsigned jobs,
                  const ArchiveVisitor& visitor) {
  try {
    if (archive->size() == 0) throw bad_archive("it is empty");
    Reader reader(archive, jobs);
    EntryChecker checker(limits);
    visit_entries(reader, checker, visitor);
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
    throw foreign_file_error(*archive).value_or(error).within(name);
  }
}

void FileGatherer::add(const RelPath& path, Source& source) {
  const uint64_t offset = spool_->size();
  SpoolSink sink(*spool_);
  Sha256 hash(&sink);
  const uint64_t size = copy(source, hash);
  files.add(path, Content::of_spool(spool_, offset, size, hash.finish()));
}

FileSet load_archive(const Bytes& archive, const std::string& name, const ArchiveLimits& limits, size_t in_memory) {
  FileGatherer gatherer(in_memory);
  read_archive(archive, name, limits, 1,
               {.file = [&](const RelPath& path, uint64_t /*size*/, Source& source) { gatherer.add(path, source); }});
  return std::move(gatherer.files);
}

}  // namespace zludapack::archive
