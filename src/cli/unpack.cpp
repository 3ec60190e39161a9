#include "cli/bundle_report.hpp"

namespace zludapack {

Reply run_unpack(const Options& options, Reporter& reporter) {
  const Path folder = absolute(path_of(options.folder, "the folder").value());
  const BundleFile bundle = bundle_of(options);
  Reply reply = describe_bundle(unpack_bundle(real_disk(), bundle, folder, jobs_of(options), reporter),
                                "Unpacked and verified in " + folder.display());
  reply.json["folder"] = folder.display();
  return reply;
}

}  // namespace zludapack
