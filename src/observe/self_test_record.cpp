#include "observe/self_test_record.hpp"

#include "files/writing.hpp"
#include "observe/observation.hpp"

namespace zludapack::observe {
namespace {

Path record_in(const Path& root) { return root / change::state_path("self-test.json"); }

Strings setup_of(const Observation& seen) {
  if (!seen.installed || !seen.torch) return {};
  const components::Step& step = *seen.installed;
  return {step.choices.backend, step.build ? step.build->release : "", seen.torch->build.version, step.choices.gfx};
}

}  // namespace

std::optional<SelfTestRecord> read_self_test_record(const Observation& seen) {
  std::optional<SelfTestRecord> record;
  read_note(record_in(seen.env.root), [&](const Json& json) {
    if (json.at("setup").get<Strings>() != setup_of(seen)) return;
    record = {json.at("drivers").get<Strings>(), json.at("adapt").get<std::string>(), json.at("failed").get<Strings>()};
  });
  return record;
}

void write_self_test_record(Disk& disk, const Observation& seen, const SelfTestRecord& record) {
  const Json json = {{"format", 1},
                     {"setup", setup_of(seen)},
                     {"drivers", record.drivers},
                     {"adapt", record.adapt},
                     {"failed", record.failed}};
  write_file(disk, record_in(seen.env.root), bytes_of(dump_json(json) + "\n"));
}

void forget_self_test(Disk& disk, const Path& root) {
  if (is_file(record_in(root))) disk.remove_file(record_in(root));
}

}  // namespace zludapack::observe
