#pragma once

#include "archive/reader.hpp"

namespace zludapack::archive {

/// A zip's files, from its central directory alone, checked as `read_archive` checks them. Each is inflated as it is
/// read, and any number can be read side by side, which libarchive does not offer. CRCs are not checked, so this is
/// for zips whose files have hashes of their own. `name` is for messages.
FileSet open_zip(const Bytes& zip, const std::string& name, const ArchiveLimits& limits);

}  // namespace zludapack::archive
