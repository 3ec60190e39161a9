#include "hip/hip.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "platform/disk.hpp"
#include "platform/process.hpp"

namespace zludapack::hip {
namespace {

std::optional<Path> find_program(std::string_view name, std::vector<Path> folders = {}) {
  for (auto& folder : search_path()) folders.push_back(std::move(folder));
  for (const auto& folder : folders) {
    bool found = false;
    try_to([&] { found = is_file(folder / name); });
    if (found) return folder / name;
  }
  return std::nullopt;
}

std::optional<std::string> output_of(const std::optional<Path>& program, Strings arguments = {}) {
  if (!program) return std::nullopt;
  try {
    // With the override set, ROCm reports the pretended target and not the real one.
    Outcome outcome =
        run({*program, std::move(arguments), {{"HSA_OVERRIDE_GFX_VERSION", {}}}, std::chrono::seconds(10)});
    if (outcome.exit_code == 0) return std::move(outcome.output);
  } catch (const OsError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

bool is_agent(const std::string& word) { return word.starts_with("gfx") && is_word(word, "") && word != "gfx000"; }

GpuList list_agents(const Rocm& rocm) {
  const auto ask = [&](std::string_view name) { return output_of(find_program(name, {rocm.path / "bin"})); };
  GpuList list;
  if (const auto output = rocm.in_wsl ? std::nullopt : ask("rocm_agent_enumerator")) {
    for (const auto& line : split(*output, '\n')) {
      const std::string gfx = line.substr(0, line.find(':'));
      if (is_agent(gfx)) list.gpus.push_back({static_cast<int>(list.gpus.size()), "AMD GPU", gfx});
    }
  } else if (const auto report = ask("rocminfo")) {
    list.gpus = parse_rocminfo(*report);
  } else {
    list.unknown_because = "neither rocm_agent_enumerator nor rocminfo answered";
  }
  return list;
}

std::string assignment(const std::string& name, std::string value, const std::string& shell) {
  if (shell == "bash") return fmt::format("export {}='{}'\n", name, replace_all(value, "'", "'\\''"));
  if (shell == "github") return fmt::format("{}={}\n", name, value);
  if (shell == "cmd") return fmt::format("set \"{}={}\"\r\n", name, replace_all(value, "%", "%%"));
  // PowerShell takes typographic quotes for the plain one.
  for (const std::string quote : {"'", "‘", "’", "‚", "‛"}) value = replace_all(value, quote, quote + quote);
  return fmt::format("$env:{} = '{}'\n", name, value);
}

}  // namespace

bool Rocm::supports_hipblaslt(const std::string& gfx) const {
  const Path library(variable("HIPBLASLT_TENSILE_LIBPATH").value_or((path / "lib/hipblaslt/library").str()));
  return is_file(library / ("TensileLibrary_lazy_" + gfx + ".dat")) || is_file(library / ("extop_" + gfx + ".co"));
}

std::vector<Gpu> parse_rocminfo(std::string_view output) {
  std::vector<Gpu> gpus;
  bool in_gpu = false;
  for (const auto& line : split(output, '\n')) {
    const std::string value = trim(line.substr(line.find(':') + 1));
    if (line.starts_with("Name:")) {
      in_gpu = is_agent(value);
      if (in_gpu) gpus.push_back({static_cast<int>(gpus.size()), "AMD GPU", value});
    } else if (in_gpu && line.starts_with("Marketing Name:") && !value.empty()) {
      gpus.back().name = printable(value);
    }
  }
  return gpus;
}

std::optional<Rocm> find_rocm(const GpuFacts& facts, std::optional<int> major) {
  if (windows_system_folder()) return std::nullopt;
  std::vector<std::pair<Path, std::string>> places;
  if (const auto program = find_program("hipconfig"))
    places.emplace_back(real_path(*program).parent().parent(), "hipconfig");
  if (const auto value = variable("ROCM_PATH")) places.emplace_back(typed_path(*value), "ROCM_PATH");
  places.emplace_back(Path("/opt/rocm"), "/opt/rocm");
  for (const auto& [path, found_by] : places) {
    const Version version(trim(read_text(path / ".info/version").value_or("")));
    if (version.empty() || major.value_or(version[0]) != version[0]) continue;
    Rocm rocm{absolute(path), version, found_by};
    rocm.in_wsl = variable("WSL_DISTRO_NAME") || output_of(find_program("wslpath"), {"-w", "/"});
    rocm.agents = list_agents(rocm);
    for (auto& gpu : rocm.agents.gpus) gpu.integrated = matches_any(facts.integrated, gpu.gfx);
    return rocm;
  }
  return std::nullopt;
}

Variables build_variables(const Path& rocm, const Version& version, const Strings& targets) {
  Variables variables;
  for (const char* name : {"ROCM_PATH", "ROCM_HOME", "HIP_PATH", "HIP_HOME"})
    variables.emplace_back(name, rocm.display());
  variables.emplace_back("ROCM_VERSION", version.str());
  variables.emplace_back("PYTORCH_ROCM_ARCH", join(targets, ";"));
  return variables;
}

std::string variables_script(const Variables& variables, const std::string& shell) {
  std::string script;
  for (const auto& [name, value] : variables) {
    if (printable(value) != value || (shell == "cmd" && contains(value, '"'))) {
      throw Error(Fault::Unsuitable, "unsafe-path", fmt::format("{} cannot be set to {} in a script", name, value),
                  "rename that folder, or use --json");
    }
    script += assignment(name, value, shell);
  }
  return script;
}

}  // namespace zludapack::hip
