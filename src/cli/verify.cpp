#include "cli/bundle_report.hpp"
#include "pack/checksums.hpp"
#include "python/wheel.hpp"

namespace zludapack {

Reply run_verify(const Options& options, Reporter& reporter) {
  const Path path = path_of(options.target, "the file").value();
  const BundleFile bundle = bundle_of(options);
  Reply reply;
  if (is_checksum_list(path)) {
    const auto checksums = verify_checksums(path);
    reply.json = {{"kind", "checksums"}, {"files", checksums.size()}};
    for (const auto& checksum : checksums) reply.say("{}: OK", checksum.file.display());
  } else if (WheelName::parse(path.name())) {
    const FileSet files = load_archive(bundle.bytes, bundle.name, kBundleLimits);
    check_wheel(files, bundle.name);
    reply.json = {{"kind", "wheel"}, {"files", files.size()}};
    reply.say("Verified {}: wheel, {}", bundle.name, count_of(files.size(), "file"));
  } else {
    reply = describe_bundle(verify_bundle(bundle, jobs_of(options), reporter), "Verified " + bundle.name);
  }
  return reply;
}

}  // namespace zludapack
