// The operations that only look at an app.
#pragma once

#include "assess/assessment.hpp"

namespace zludapack::operations {

struct Examination {
  components::State state;
  observe::Observation seen;
  assess::Problems problems;

  /// These three are looked at from `Depth::Full` on.
  observe::KeptPackages kept;
  std::optional<change::VersionChange> earlier_version;  ///< of a shipped app, if a rollback can bring it back
  std::optional<Path> launcher;
};

/// Changes nothing, and runs nothing from the environment.
Examination examine(const python::Environment& env, const catalog::Catalog& catalog,
                    observe::Depth depth = observe::Depth::Quick);

struct SelfTestResult {
  std::string kind;
  observe::SelfTest test;
  assess::Problems problems;  ///< never empty
};

/// Without a kind of work, it takes the app's. After a pass, the app's note says for which driver.
SelfTestResult test_card(Disk& disk, const python::Environment& env, observe::SelfTestRequest request,
                         const catalog::Catalog& catalog, Reporter& reporter);

std::optional<Path> launcher_of(const python::Environment& env, const components::State& state);
/// The note on the app, with its present name and folder.
observe::KnownApp note_on(const observe::Observation& seen);

}  // namespace zludapack::operations
