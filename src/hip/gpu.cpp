#include "hip/hip.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "files/writing.hpp"
#include "platform/process.hpp"

namespace zludapack::hip {
namespace {

/// A program takes a DLL from its own folder first, so hipInfo.exe would ask the SDK's copy of the runtime where ZLUDA
/// asks the driver's. A copy of it in an empty folder finds the driver's, and all else through PATH.
Outcome run_on_drivers_runtime(Command command, const HipSdk& sdk) {
  if (!driver_runtime(sdk.major()) || !is_file(locate(sdk.bin(), runtime_name(sdk.major())))) return run(command);
  const WorkFolder folder(real_disk(), temporary_folder());
  const Path copy = folder.path() / command.program.name();
  write_file(real_disk(), copy, open_file(command.program));
  command.program = copy;
  command.variables["PATH"] = sdk.bin().display() + kPathListSeparator + variable("PATH").value_or("");
  return run(command);
}

}  // namespace

bool matches_any(const Strings& patterns, const std::string& gfx) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_glob(pattern, gfx); });
}

std::string GpuFacts::family(const std::string& gfx) const {
  if (matches_any(cdna, gfx)) return "CDNA";
  return matches_glob("gfx????", gfx) ? "RDNA" : "GCN";
}

std::optional<std::string> GpuFacts::hsa_override(const std::string& gfx) const {
  for (const auto& [pattern, value] : hsa_overrides) {
    if (matches_glob(pattern, gfx)) return value;
  }
  return std::nullopt;
}

Strings GpuFacts::targets_for(const Version& rocm) const {
  Strings targets;
  for (const auto& [since, added] : usual_targets) {
    if (rocm >= since) targets.insert(targets.end(), added.begin(), added.end());
  }
  return targets;
}

std::string Gpu::label() const { return fmt::format("{} ({})", name, gfx); }

std::vector<Gpu> parse_hip_info(std::string_view output, const GpuFacts& facts) {
  std::vector<Gpu> gpus;
  for (const auto& line : split(output, '\n')) {
    if (line.starts_with("device#")) {
      if (const Version number(trim(line.substr(7))); !number.empty()) gpus.push_back({number[0]});
      continue;
    }
    const size_t colon = line.find(':');
    if (colon == std::string::npos || gpus.empty()) continue;
    const std::string key = line.substr(0, colon);
    const std::string value = trim(line.substr(colon + 1));
    Gpu& gpu = gpus.back();
    if (key == "Name") gpu.name = printable(value);
    if (key == "pciBusID") gpu.pci_bus = Version(value)[0];
    if (key == "isIntegrated") gpu.integrated = value == "1";
    if (key == "gcnArchName") gpu.gfx = value.substr(0, value.find(':'));
  }
  std::erase_if(gpus, [](const Gpu& gpu) { return !is_word(gpu.gfx, "-"); });
  for (auto& gpu : gpus) gpu.integrated = gpu.integrated || matches_any(facts.integrated, gpu.gfx);
  return gpus;
}

GpuList list_gpus(const HipSdk& sdk, const GpuFacts& facts, const std::optional<std::string>& visible) {
  if (!windows_system_folder()) return {{}, "hipInfo.exe runs only on Windows"};
  const Path program = locate(sdk.bin(), "hipInfo.exe");
  if (!is_file(program)) return {{}, "the SDK has no hipInfo.exe"};
  try {
    const Outcome outcome =
        run_on_drivers_runtime({.program = program,
                                .variables = {{"HIP_VISIBLE_DEVICES", visible}, {"CUDA_VISIBLE_DEVICES", {}}},
                                .timeout = std::chrono::seconds(10)},
                               sdk);
    if (!outcome.exit_code) return {{}, "hipInfo.exe did not answer within 10 seconds"};
    GpuList list{parse_hip_info(outcome.output, facts), {}};
    const bool says_none = *outcome.exit_code == 0 || has_text(outcome.output, "0100") ||
                           has_text(outcome.output, "hipErrorNoDevice") || has_text(outcome.output, "no ROCm-capable");
    if (list.gpus.empty() && !says_none) {
      list.unknown_because = fmt::format("hipInfo.exe failed with code {:#x}", *outcome.exit_code);
    }
    return list;
  } catch (const OsError& error) {
    return {{}, error.what()};
  }
}

int visible_index(const HipSdk& sdk, const GpuFacts& facts, const Gpu& gpu) {
  for (int index = gpu.index; index < gpu.index + 4; ++index) {
    const GpuList list = list_gpus(sdk, facts, std::to_string(index));
    if (list.unknown_because) break;
    if (list.gpus.size() == 1 && list.gpus[0].is(gpu)) return index;
  }
  return gpu.index;
}

bool has_kernels(const Strings& files, const std::string& gfx) {
  const auto has = [&](const std::string& pattern) {
    return std::ranges::any_of(files, [&](const std::string& file) { return matches_glob(pattern, file); });
  };
  return (has_name(files, "TensileLibrary_lazy_" + gfx + ".dat") || has_name(files, "TensileLibrary_" + gfx + ".dat") ||
          has_name(files, "TensileLibrary.dat")) &&
         (has_name(files, "Kernels.so-000-" + gfx + ".hsaco") || has("Kernels.so-000-" + gfx + "-xnack*.hsaco"));
}

Strings kernel_files(const std::string& gfx) { return {"TensileLibrary.dat", "Kernels.so-000-" + gfx + ".hsaco"}; }

Strings kernel_targets(const Strings& files) {
  constexpr std::string_view kPrefix = "kernels.so-000-";
  std::set<std::string> targets;
  for (const auto& file : files) {
    if (!lower(file).starts_with(kPrefix)) continue;
    const std::string rest = lower(file.substr(kPrefix.size()));
    if (const auto gfx = rest.substr(0, rest.find_first_of("-.")); has_kernels(files, gfx)) targets.insert(gfx);
  }
  return {targets.begin(), targets.end()};
}

}  // namespace zludapack::hip
