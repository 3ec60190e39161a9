#pragma once

// A file may be cut into `<name>.001`, `<name>.002` and so on, which join by concatenation.

#include <map>

#include "files/writing.hpp"
#include "util/hash.hpp"
#include "util/text.hpp"

namespace zludapack::archive {

/// Opens a file that the user named. A first part stands for all of the parts.
Bytes open_joined(const Path& path, std::string_view what);
Bytes joined(std::vector<Bytes> parts);
bool is_part(const Path& path);
/// The name of the whole file, if this is the name of a part.
std::optional<std::string> whole_name(const std::string& name);

std::string part_name(const std::string& name, size_t number);

/// By file name.
using Hashes = std::map<std::string, Digest>;

struct WrittenFile {
  std::string name;
  uint64_t size = 0;
  Digest sha256;
};

/// Writes a file, whole or in parts. Nothing shows before `commit`.
class PartWriter final : public Sink {
 public:
  PartWriter(Disk& disk, Path path, std::optional<uint64_t> part_size);
  void write(std::string_view bytes) override;
  /// Removes what is left of `earlier`, and no other file. Throws if another would be overwritten or pass for a part.
  std::vector<WrittenFile> commit(const Hashes& earlier);

 private:
  void begin_part();
  void end_part();

  Disk& disk_;
  Path path_;
  std::optional<uint64_t> part_size_;
  WorkFolder work_;
  std::unique_ptr<OutputFile> file_;
  std::vector<WrittenFile> written_;
  std::unique_ptr<Sha256> hash_;
};

}  // namespace zludapack::archive
