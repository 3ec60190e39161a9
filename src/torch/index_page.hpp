#pragma once

// A package's page on a PEP 503 index: one `<a href="FILE#sha256=HEX">` for each file.

#include "torch/swap.hpp"

namespace zludapack::torch {

inline constexpr uint64_t kMaxIndexPage = 32 * kMiB;

struct IndexedWheel {
  std::string name;
  std::string url;  ///< absolute, without its fragment
  Digest sha256;
  /// Otherwise the hash is the page's, and is worth only as much as the way that the page came.
  bool is_pinned = false;
};

/// `index` may or may not end in a slash.
std::string index_page_url(const std::string& index, const std::string& package);
/// For a mirror that is one page of all its wheels.
std::string flat_page_url(const std::string& index);
bool lists_wheels(std::string_view page);

/// The wheel that suits this Python best; a pinned one comes first. `page_url` is where the page was found, after any
/// redirect. Throws `wheel-missing` if the page has none, and `unpinned` if neither a pin nor its link has a hash.
IndexedWheel find_wheel(std::string_view page, const std::string& page_url, const WantedWheel& wanted,
                        const Version& python, const catalog::TorchFacts& facts);

}  // namespace zludapack::torch
