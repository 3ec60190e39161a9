#include "operations/operations.hpp"

namespace zludapack::operations {

StartResult check_start(Disk& disk, const observe::Observation& seen, const catalog::Catalog& catalog,
                        Reporter& reporter, std::chrono::seconds limit) {
  if (!seen.machine.is_windows || !seen.app || seen.app->script.empty()) return {};
  const observe::StartCheck check = observe::run_start_check(disk, seen.env, *seen.app, limit, reporter);
  const StartResult result{check.verdict, assess::assess_start_check(check, seen, catalog)};
  if (!seen.installed) return result;
  try_to([&] {
    if (result.has_failed()) return observe::write_failed_check(disk, seen.env.root, check.failure);
    // A crash may lie beyond the imports, so only the app's own start clears that.
    if (const auto last = observe::read_last_start(seen.env.root); last && last->is_of_check)
      observe::forget_last_start(disk, seen.env.root);
  });
  return result;
}

}  // namespace zludapack::operations
