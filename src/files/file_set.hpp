#pragma once

#include <functional>
#include <map>

#include "platform/files.hpp"

namespace zludapack::inline files {

/// Keeps what passed once so that it can be read again: in memory while that is little, then in a scratch file.
class Spool final : public RandomAccess {
 public:
  static constexpr size_t kUsualMemory = size_t{32} << 20U;

  explicit Spool(size_t in_memory = kUsualMemory) : in_memory_(in_memory) {}
  void append(std::string_view bytes);
  uint64_t size() const override { return memory_.size() + (file_ ? file_->size() : 0); }
  size_t read_at(uint64_t offset, std::span<char> buffer) const override;

 private:
  size_t in_memory_;
  std::string memory_;
  std::unique_ptr<ScratchFile> file_;
};

class SpoolSink final : public Sink {
 public:
  explicit SpoolSink(Spool& spool) : spool_(spool) {}
  void write(std::string_view bytes) override { spool_.append(bytes); }

 private:
  Spool& spool_;
};

/// A file's bytes, which can be read any number of times.
struct Content {
  uint64_t size = 0;
  std::optional<Digest> sha256;  ///< if known without reading
  std::function<std::unique_ptr<Source>()> open;
  /// Its bytes were hashed on their way into a spool, where nobody else can change them.
  bool is_spooled = false;
  uint64_t position = 0;  ///< of its bytes in a zip

  static Content of_bytes(const Bytes& bytes, const std::optional<Digest>& sha256 = std::nullopt);
  static Content of_text(std::string text);
  /// `sha256` must be the hash of what was appended there, and not what somebody says of it.
  static Content of_spool(const std::shared_ptr<const Spool>& spool, uint64_t offset, uint64_t size,
                          const Digest& sha256);
  static Content of_file(const Path& path, uint64_t size);

  Digest digest() const { return sha256 ? *sha256 : sha256_of(*open()); }
  std::string read() const;
  /// Copies the bytes and returns their hash. Throws if they are not what `size` and `sha256` promised.
  Digest copy_to(Sink& sink, const std::string& name) const;
};

/// Refuses paths that cannot stand together on Windows: duplicates, twins by letter case, a file used as a folder.
class NameRegistry {
 public:
  void add_file(const RelPath& path) { add(path, false); }
  /// Returns the folders that are new, outermost first.
  std::vector<RelPath> add_folder(const RelPath& path);
  size_t size() const { return names_.size(); }
  uint64_t name_bytes() const { return name_bytes_; }

 private:
  struct Name {
    size_t spelling;
    bool folder;
  };
  bool add(const RelPath& path, bool folder);

  /// Hashes stand for the names, to keep large archives small in memory.
  std::map<Digest, Name> names_;
  uint64_t name_bytes_ = 0;
};

struct FileEntry {
  RelPath path;
  Content content;
};

/// Files by checked relative path, sorted, and looked up in any letter case.
class FileSet {
  /// Copies of a set share these, as a set can have hundreds of thousands.
  struct Node {
    std::string key;
    FileEntry entry;
  };
  using Entries = std::map<std::string_view, std::shared_ptr<const Node>>;

 public:
  /// Throws if the path is taken. A folder keeps the spelling that it was first given.
  void add(const RelPath& path, Content content);
  void put(const RelPath& path, Content content);
  void remove(const RelPath& path) { entries_.erase(path.key()); }
  const Content* find(const RelPath& path) const;
  /// The files inside `folder`, relative to it.
  FileSet below(const RelPath& folder) const;
  /// Adds all of `files` inside `folder`.
  void add_all(const RelPath& folder, const FileSet& files);

  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  uint64_t total_size() const;
  std::vector<FileRecord> records() const;

  class Iterator {
   public:
    explicit Iterator(Entries::const_iterator at) : at_(at) {}
    const FileEntry& operator*() const { return at_->second->entry; }
    void operator++() { ++at_; }
    bool operator==(const Iterator&) const = default;

   private:
    Entries::const_iterator at_;
  };
  Iterator begin() const { return Iterator(entries_.begin()); }
  Iterator end() const { return Iterator(entries_.end()); }

  /// `path`, with its folders spelled as this set spells them.
  RelPath respelled(const RelPath& path) const;
  /// Null if the set has no such folder.
  const FileEntry* first_inside(const RelPath& folder) const;

 private:
  Entries entries_;
};

/// Every file below a folder, except what `skip` names. Links are refused, since nothing that we write holds one.
FileSet scan_folder(const Path& folder, const std::function<bool(const std::string&)>& skip = {});

}  // namespace zludapack::inline files
