#pragma once

// SHA256SUMS: written as `sha256sum` does, and read as people publish it. docs/bundles.md lists the forms.

#include "archive/parts.hpp"
#include "fetch/minisign.hpp"
#include "util/progress.hpp"

namespace zludapack::pack {

inline constexpr std::string_view kChecksumsName = "SHA256SUMS";

struct Checksum {
  RelPath file;
  Digest sha256;
};

struct ChecksumList {
  std::vector<Checksum> checksums;
  /// Comments, headings, signatures, and whatever else gives no file's SHA-256.
  Strings other_lines;
};

/// `name` is the list's own file name: a hash that stands alone in `x.zip.sha256` is that of `x.zip`.
ChecksumList parse_checksums(std::string_view bytes, const std::string& name);
/// Whether a file that the user named is meant as such a list.
bool is_checksum_list(const Path& file);
/// Checks those of the listed files that are at hand and returns them, with a warning that names the others.
std::vector<Checksum> verify_checksums(const Path& list, Reporter& reporter);
/// What the folder's list has of a bundle: the whole file, and its parts up to the first gap.
archive::Hashes listed_bundle(const Path& folder, const std::string& name);
/// Adds to the folder's list. Lines of absent files, unless those were `replaced`, and all other lines become comments.
void update_checksums(Disk& disk, const Path& folder, const std::vector<archive::WrittenFile>& written,
                      const archive::Hashes& replaced, const fetch::SecretKey* key);
/// Throws if the file has a signature that `key` cannot renew, since those who trust that would refuse what follows.
void require_same_signer(const Path& path, const fetch::SecretKey* key);
/// Writes a small file, and with a key its signature.
std::vector<archive::WrittenFile> publish_signed(Disk& disk, const Path& path, const std::string& text,
                                                 const fetch::SecretKey* key);

}  // namespace zludapack::pack
