#pragma once

#include "bundle/reader.hpp"
#include "cli/command.hpp"

namespace zludapack {

/// The file that `verify` or `unpack` is given. A pin vouches for a zip as `--sha256` does.
inline BundleFile bundle_of(const Options& options) {
  BundleFile bundle = open_bundle(path_of(options.target, "the file").value(), sha256_of(options));
  // Nothing else can have a pin, and a runtime takes long to hash.
  if (bundle.bytes->read(0, 2) != "PK" || bundle.bytes->size() > Download().limit) return bundle;
  bundle.is_pinned = [&options](const Digest& digest) {
    const Catalog catalog = catalog_of(options);
    return catalog.find(digest) != nullptr || catalog.find_python(digest) != nullptr;
  };
  return bundle;
}

/// What `verify` and `unpack` both say of a bundle. `done` is "Verified" or the like.
inline Reply describe_bundle(const BundleSummary& summary, const std::string& done) {
  const auto& index = summary.index;
  const std::string kind = !index ? "archive" : index->is_runtime ? "runtime" : "overlay";
  Reply reply;
  reply.json = {{"kind", kind},
                {"files", summary.files},
                {"size", summary.size},
                {"release", index ? Json(index->build.release) : Json()},
                {"rocm", index ? Json(index->build.rocm) : Json()}};
  reply.say("{}: {}{}, {}, {}", done, kind, index ? " of " + index->build.label() : "", count_of(summary.files, "file"),
            format_size(summary.size));
  return reply;
}

}  // namespace zludapack
