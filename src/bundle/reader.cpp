#include "bundle/reader.hpp"

#include <fmt/format.h>

#include <atomic>
#include <utility>

#include "archive/parts.hpp"
#include "fetch/trust.hpp"

namespace zludapack::bundle {
namespace {

/// Reports how much of a file has been read.
class Watched final : public RandomAccess {
 public:
  Watched(Bytes bytes, Phase phase, std::string label, Reporter& reporter)
      : bytes_(std::move(bytes)), phase_(phase), label_(std::move(label)), reporter_(reporter) {}
  uint64_t size() const override { return bytes_->size(); }
  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    reporter_.progress({phase_, label_, std::min(read_ += buffer.size(), size()), size()});
    return bytes_->read_at(offset, buffer);
  }

 private:
  Bytes bytes_;
  Phase phase_;
  std::string label_;
  Reporter& reporter_;
  mutable std::atomic<uint64_t> read_ = 0;
};

/// The messages name the first part, and the fault can be in any.
template <typename Check>
void check_as_whole(const std::string& name, const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    if (!archive::is_part(Path(name)) || (error.code() != "hash-mismatch" && error.code() != "bad-archive")) throw;
    throw error.with_fix(to_run({"zludapack", "verify", "SHA256SUMS"},
                                "this is about all of the parts joined; to see if one is missing or damaged, run"));
  }
}

void compare(std::vector<FileRecord> found, std::vector<FileRecord>& listed) {
  std::ranges::sort(found, {}, &FileRecord::path);
  std::ranges::sort(listed, {}, &FileRecord::path);
  const auto [in_bundle, in_index] = std::ranges::mismatch(found, listed);
  if (in_bundle == found.end() && in_index == listed.end()) return;
  if (in_index == listed.end() || (in_bundle != found.end() && in_bundle->path < in_index->path)) {
    throw bad_archive(fmt::format("it holds \"{}\", which its zludapack.json does not list", in_bundle->path.str()));
  }
  const bool is_there = in_bundle != found.end() && in_bundle->path == in_index->path;
  throw bad_archive(
      fmt::format("\"{}\" {}", in_index->path.str(),
                  is_there ? "does not match its zludapack.json" : "is in its zludapack.json, but is missing"));
}

}  // namespace

BundleFile open_bundle(const Path& path, const std::optional<Digest>& sha256) {
  BundleFile bundle{archive::open_joined(path, "the file"), path.display(), sha256.has_value()};
  if (sha256) check_as_whole(bundle.name, [&] { fetch::require_hash(bundle.bytes, *sha256, bundle.name); });
  return bundle;
}

BundleSummary read_bundle(const BundleFile& bundle, unsigned jobs, const archive::ArchiveVisitor& visitor) {
  BundleSummary summary;
  std::vector<FileRecord> found;
  Bytes index;
  const auto visit = [&](const RelPath& path, uint64_t size, Source& source) {
    if (path.str() == kIndexName) {
      if (size > kMaxIndexSize) throw past_limit("its zludapack.json is larger than the limit of 128 MiB");
      index = bytes_of(read_all(source, size, kIndexName));
      if (visitor.file) visitor.file(path, size, *stream_of(index));
      return;
    }
    HashingSource hashing(source);
    if (visitor.file) visitor.file(path, size, hashing);
    found.push_back({path, size, hashing.finish()});
    summary.size += size;
  };
  check_as_whole(bundle.name, [&] {
    archive::read_archive(bundle.bytes, bundle.name, archive::kBundleLimits, jobs, {visitor.folder, visit});
  });
  summary.files = found.size();
  if (!index) return summary;
  try {
    const std::string text = std::exchange(index, nullptr)->read(0, kMaxIndexSize);
    summary.index = parse_index(text);
    compare(std::move(found), summary.index->files);
  } catch (const Error& error) {
    throw error.within(bundle.name);
  }
  return summary;
}

BundleSummary read_proven(const BundleFile& bundle, Phase phase, unsigned jobs, const archive::ArchiveVisitor& visitor,
                          Reporter& reporter) {
  const auto watched = std::make_shared<Watched>(bundle.bytes, phase, Path(bundle.name).name(), reporter);
  BundleSummary summary = read_bundle({watched, bundle.name}, jobs, visitor);
  if (bundle.confirm) bundle.confirm();
  if (summary.index || bundle.is_trusted) return summary;
  if (bundle.is_pinned && bundle.is_pinned(sha256_of(*stream_of(bundle.bytes)))) return summary;
  throw lacks_hash(bundle.name);
}

BundleSummary verify_bundle(const BundleFile& bundle, unsigned jobs, Reporter& reporter) {
  return read_proven(bundle, Phase::Verify, jobs, {}, reporter);
}

Error lacks_hash(const std::string& name) {
  return fetch::unverified(
      name, "has no zludapack.json and matches no pinned hash",
      to_pass("if you trust its publisher, pass the SHA-256 that they give with", {"--sha256", "HASH"}));
}

}  // namespace zludapack::bundle
