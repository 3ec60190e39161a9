// What a replacement did, format 1. After the line "zludapack listing 1", each line is a word, a space and its value:
//
//   left, arrived, folder       a path
//   old, other, new             a size, a time, a SHA-256 or "-", and a path
//   package                     a name
//   record, old-record          a SHA-256
#pragma once

#include "change/ownership.hpp"
#include "change/users_packages.hpp"

namespace zludapack {

inline constexpr uint64_t kMaxListingSize = 256 * kMiB;

struct Listing {
  /// Each is a file or a whole folder.
  std::vector<RelPath> left;
  std::vector<RelPath> arrived;
  std::vector<RelPath> folders;  ///< those that were made for what arrived

  /// The files that left: those that can be had again, and those of which that was not shown.
  std::vector<KnownFile> old_files;
  std::vector<KnownFile> other_files;
  std::vector<KnownFile> new_files;

  /// The packages that left or arrived, with the RECORDs that arrived.
  KnownPackages packages;
  std::set<Digest> old_records;
};

std::string format_listing(const Listing& listing);
/// Throws unless it is one.
Listing parse_listing(std::string_view text);

}  // namespace zludapack
