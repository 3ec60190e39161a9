#pragma once

#include "bundle/reader.hpp"
#include "cli/command.hpp"

namespace zludapack {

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
