#pragma once

#include "catalog/zluda_files.hpp"
#include "request/request.hpp"

namespace zludapack::bundle {

/// For a `--from` that is a URL.
fetch::Download download_from(const BuildRequest& request, const catalog::Catalog& catalog, Reporter& reporter);

/// What `--from` names.
struct SourceFile {
  std::string name;
  Bytes bytes;
  Digest sha256;
};

/// Verified, unless it is a local file and no hash is given.
SourceFile open_source(const BuildRequest& request, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher,
                       Reporter& reporter);

/// The build that pins the file, or null. Throws if `--release` or `--rocm` asks for another.
const catalog::Build* pinned_build(const SourceFile& source, const BuildRequest& request,
                                   const catalog::Catalog& catalog);

/// The release in a ZLUDA zip, an overlay of ours, or an overlay that a shell script made.
catalog::ZludaFiles load_zluda(const SourceFile& source, const BuildRequest& request, const catalog::Catalog& catalog,
                               Reporter& reporter);
inline catalog::ZludaFiles load_zluda(const BuildRequest& request, const catalog::Catalog& catalog,
                                      const fetch::Fetcher& fetcher, Reporter& reporter) {
  return load_zluda(open_source(request, catalog, fetcher, reporter), request, catalog, reporter);
}

}  // namespace zludapack::bundle
