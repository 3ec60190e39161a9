#include "archive/archive.hpp"

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

namespace zludapack::archive {
namespace {

// The layouts are those of PKWARE's APPNOTE.TXT, section 4.3.
constexpr size_t kEndSize = 22;
constexpr size_t kLocatorSize = 20;
constexpr size_t kLongEndSize = 56;
constexpr size_t kEntrySize = 46;
constexpr size_t kHeaderSize = 30;
constexpr uint64_t kInZip64 = 0xffffffff;
constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflated = 8;
constexpr uint64_t kMaxDirectorySize = 64 * kMiB;

Error damaged(std::string_view why) { return bad_archive(fmt::format("it is damaged or cut off ({})", why)); }

std::string_view part(std::string_view record, size_t offset, size_t size) {
  if (offset + size > record.size()) throw damaged("a header in it ends early");
  return record.substr(offset, size);
}

uint64_t field(std::string_view record, size_t offset, size_t size) {
  return from_little_endian(part(record, offset, size));
}

struct Entry {
  uint64_t method;
  uint64_t size;
  uint64_t packed_size;
  uint64_t offset;
};

/// Yields exactly the entry's size, or throws.
class EntrySource final : public Source {
 public:
  EntrySource(const Bytes& zip, const Entry& entry, std::shared_ptr<const std::string> name)
      : name_(std::move(name)), left_(entry.size), is_stored_(entry.method == kStored) {
    const std::string header = zip->read(entry.offset, kHeaderSize);
    if (header.size() < kHeaderSize || !header.starts_with("PK\3\4")) fail("a file is not where its directory says");
    input_ =
        stream_of(zip, entry.offset + kHeaderSize + field(header, 26, 2) + field(header, 28, 2), entry.packed_size);
    if (is_stored_) return;
    // One byte more, to see a stream go on past its size.
    output_.resize(std::min(entry.size, 256 * kKiB) + 1);
    stream_ = std::make_unique_for_overwrite<inflate_state>();
    isal_inflate_init(stream_.get());
  }

  std::string_view next() override {
    const std::string_view block = is_stored_ ? input_->next() : inflate_some();
    if (block.size() > left_ || (block.empty() && left_ > 0)) fail("a file is not of the size that it claims");
    left_ -= block.size();
    return block;
  }

 private:
  [[noreturn]] void fail(std::string_view why) const { throw damaged(why).within(*name_); }

  std::string_view inflate_some() {
    inflate_state& stream = *stream_;
    stream.next_out = reinterpret_cast<uint8_t*>(output_.data());
    stream.avail_out = static_cast<uint32_t>(output_.size());
    while (stream.block_state != ISAL_BLOCK_FINISH && stream.avail_out > 0) {
      if (stream.avail_in == 0) {
        const std::string_view packed = input_->next();
        // It only reads them.
        stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(packed.data()));
        stream.avail_in = static_cast<uint32_t>(packed.size());
      }
      const auto before = std::pair(stream.avail_in, stream.avail_out);
      if (isal_inflate(&stream) != ISAL_DECOMP_OK) fail("a file in it cannot be inflated");
      if (stream.block_state != ISAL_BLOCK_FINISH && before == std::pair(stream.avail_in, stream.avail_out))
        fail("a file in it ends early");
    }
    return {output_.data(), output_.size() - stream.avail_out};
  }

  std::shared_ptr<const std::string> name_;
  std::unique_ptr<Source> input_;
  std::string output_;
  std::unique_ptr<inflate_state> stream_;  ///< ISA-L's, which takes 0.6 of zlib's time
  uint64_t left_;
  bool is_stored_;
};

std::string read_directory(const RandomAccess& zip) {
  constexpr uint64_t kMaxTail = kLocatorSize + kEndSize + 0xffff;
  const std::string tail = zip.read(zip.size() - std::min(zip.size(), kMaxTail), kMaxTail);
  const size_t end = tail.size() < kEndSize ? std::string::npos : tail.rfind("PK\5\6", tail.size() - kEndSize);
  if (end == std::string::npos) throw damaged("it does not end as a zip does");
  uint64_t size = field(tail, end + 12, 4);
  uint64_t offset = field(tail, end + 16, 4);
  if (end >= kLocatorSize && part(tail, end - kLocatorSize, 4) == "PK\6\7") {
    const std::string long_end = zip.read(field(tail, end - kLocatorSize + 8, 8), kLongEndSize);
    if (!long_end.starts_with("PK\6\6")) throw damaged("its directory cannot be found");
    size = field(long_end, 40, 8);
    offset = field(long_end, 48, 8);
  }
  if (size > kMaxDirectorySize) throw past_limit("its directory is larger than the limit of 64 MiB");
  std::string directory = zip.read(offset, size);
  if (directory.size() != size) throw damaged("its directory ends early");
  return directory;
}

/// Numbers that do not fit in 32 bits are in the extra field of type 1.
void widen(Entry& entry, std::string_view extra) {
  while (extra.size() >= 4) {
    const std::string_view data = part(extra, 4, field(extra, 2, 2));
    size_t at = 0;
    for (uint64_t* number : {&entry.size, &entry.packed_size, &entry.offset}) {
      if (field(extra, 0, 2) == 1 && *number == kInZip64) *number = field(data, 8 * at++, 8);
    }
    extra.remove_prefix(4 + data.size());
  }
}

void require_plain(std::string_view record, const RelPath& path) {
  constexpr uint64_t kUnixFolder = 4;
  constexpr uint64_t kUnixFile = 8;
  const uint64_t type = field(record, 38, 4) >> 28U;
  if (type != 0 && type != kUnixFolder && type != kUnixFile) {
    throw Error(Fault::BadData, "unsafe-path", fmt::format("\"{}\" is a link or a special file", path.str()),
                "do not use this file; ask whoever made it for one with plain files only");
  }
  const uint64_t method = field(record, 10, 2);
  if ((field(record, 8, 2) & 1U) != 0 || (method != kStored && method != kDeflated))
    throw bad_archive(fmt::format("\"{}\" is encrypted, or is compressed in an unusual way", path.str()));
}

FileSet read_entries(const Bytes& zip, const std::shared_ptr<const std::string>& name, const ArchiveLimits& limits) {
  const std::string directory = read_directory(*zip);
  EntryChecker checker(limits);
  FileSet files;
  for (std::string_view rest = directory; !rest.empty();) {
    if (!rest.starts_with("PK\1\2")) throw damaged("its directory holds something else");
    const size_t name_size = field(rest, 28, 2);
    const size_t extra_size = field(rest, 30, 2);
    const std::string_view record = part(rest, 0, kEntrySize + name_size + extra_size + field(rest, 32, 2));
    rest.remove_prefix(record.size());

    const std::string text = replace_all(std::string(record.substr(kEntrySize, name_size)), "\\", "/");
    const bool is_folder = text.ends_with('/');
    const RelPath path(text.substr(0, text.size() - (is_folder ? 1 : 0)));
    require_plain(record, path);
    if (is_folder) {
      checker.add_folder(path);
      continue;
    }
    Entry entry{field(record, 10, 2), field(record, 24, 4), field(record, 20, 4), field(record, 42, 4)};
    widen(entry, record.substr(kEntrySize + name_size, extra_size));
    if (entry.offset > zip->size()) throw damaged("a file lies past its end");
    checker.add_file(path, entry.size);
    files.add(path,
              {entry.size, std::nullopt, [zip, entry, name] { return std::make_unique<EntrySource>(zip, entry, name); },
               false, entry.offset});
  }
  return files;
}

}  // namespace

FileSet open_zip(const Bytes& zip, const std::string& name, const ArchiveLimits& limits) {
  try {
    return read_entries(zip, std::make_shared<const std::string>(name), limits);
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
    throw error.within(name);
  }
}

}  // namespace zludapack::archive
