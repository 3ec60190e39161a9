// What the self-test has decided: `.zludapack/self-test.json`, format 1, which the hook reads too.
//
//   setup     the backend, ZLUDA's release, torch's version and the card's target; with any other, it counts as absent
//   drivers   the versions of the display drivers
//   adapt     the groups that it has turned on and off
//   failed    the checks that still went wrong, or the step at which Python stopped before them
//
// It is only a note, and one that cannot be read counts as absent.
#pragma once

#include "platform/disk.hpp"
#include "util/text.hpp"

namespace zludapack::observe {

struct Observation;

struct SelfTestRecord {
  Strings drivers;
  std::string adapt;
  Strings failed;
};

std::optional<SelfTestRecord> read_self_test_record(const Observation& seen);
void write_self_test_record(Disk& disk, const Observation& seen, const SelfTestRecord& record);
void forget_self_test(Disk& disk, const Path& root);

}  // namespace zludapack::observe
