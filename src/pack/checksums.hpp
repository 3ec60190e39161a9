#pragma once

// SHA256SUMS, as `sha256sum` writes and checks it.

#include "archive/parts.hpp"

namespace zludapack {

inline constexpr std::string_view kChecksumsName = "SHA256SUMS";

struct Checksum {
  RelPath file;
  Digest sha256;
};

/// Also takes CRLF, a byte order mark, UTF-16, capitals, comments, and the form `SHA256 (name) = hash`.
std::vector<Checksum> parse_checksums(std::string_view bytes, const std::string& name);
/// Whether a file that the user named is meant as such a list.
bool is_checksum_list(const Path& file);
/// Checks each file that the list names, and returns them.
std::vector<Checksum> verify_checksums(const Path& list);
/// Adds to the folder's list, and drops the lines of files that are gone.
void update_checksums(Disk& disk, const Path& folder, const std::vector<WrittenFile>& written);

}  // namespace zludapack
