// The operations that only look at an app.
#pragma once

#include "assess/assessment.hpp"

namespace zludapack {

struct Examination {
  State state;
  Observation seen;
  Problems problems;

  /// These three are looked at from `Depth::Full` on.
  KeptPackages kept;
  std::optional<VersionChange> earlier_version;  ///< of a shipped app, if a rollback can bring it back
  std::optional<Path> launcher;
};

/// Changes nothing, and runs nothing from the environment.
Examination examine(const Environment& env, const Catalog& catalog, Depth depth = Depth::Quick);

struct SelfTestResult {
  std::string kind;
  SelfTest test;
  Problems problems;  ///< never empty
};

/// Without a kind of work, it takes the app's. After a pass, the app's note says for which driver.
SelfTestResult test_card(Disk& disk, const Environment& env, SelfTestRequest request, const Catalog& catalog,
                         Reporter& reporter);

std::optional<Path> launcher_of(const Environment& env, const State& state);
/// The note on the app, with its present name and folder.
KnownApp note_on(const Observation& seen);

}  // namespace zludapack
