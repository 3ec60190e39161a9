#pragma once

// A package's RECORD: CSV rows of path (from site-packages), `algorithm=base64` and size.

#include <unordered_map>

#include "files/file_set.hpp"

namespace zludapack::python {

/// A SHA-256 as a RECORD spells it.
std::string record_hash(const Digest& digest);
/// Nothing if the RECORD has another kind of hash, or none.
std::optional<Digest> parse_record_hash(const std::string& text);

struct RecordRow {
  std::string path;
  std::string hash;
  std::optional<uint64_t> size;

  static RecordRow of(const std::string& path, const Content& content);
};

class Record {
 public:
  static constexpr uint64_t kMaxSize = 64 * kMiB;

  Record() = default;
  explicit Record(std::string_view text);

  const std::vector<RecordRow>& rows() const { return rows_; }
  /// In any letter case.
  const RecordRow* find(std::string_view path) const;

 private:
  std::vector<RecordRow> rows_;
  std::unordered_map<std::string, size_t> positions_;
};

std::string format_record(const std::vector<RecordRow>& rows);

}  // namespace zludapack::python
