#include "catalog/build.hpp"

namespace zludapack::catalog {

bool Build::loads_with(const Version& sdk) const {
  return sdk[0] == rocm && (only_hip.empty() || Version(only_hip) == sdk.first(2));
}

Strings Build::wanted_sdks() const {
  if (!only_hip.empty()) return {only_hip};
  return hip.empty() ? Strings{std::to_string(rocm) + ".x"} : hip;
}

bool Build::works_with_driver(const std::string& version) const {
  return driver_before.empty() || Version(version) < Version(driver_before);
}

Complaint release_complaint(const std::string& release) {
  if (is_word(release, "._-") && release.size() <= 64) return std::nullopt;
  return "must be 1 to 64 letters, digits, dots, dashes and underscores";
}

Complaint file_name_complaint(const std::string& name) {
  if (is_bare_name(name)) return std::nullopt;
  return "must be a file's name, without a folder, and not \"" + name + "\"";
}

Complaint aliases_complaint(const std::vector<AliasRule>& aliases) {
  if (aliases.empty() || aliases.size() > 100) return "must have 1 to 100 entries";
  Strings taken;
  for (const auto& alias : aliases) {
    if (auto problem = file_name_complaint(alias.from)) return problem;
    Strings names{alias.to};
    if (!alias.keep_original_as.empty()) names.push_back(alias.keep_original_as);
    for (const auto& name : names) {
      if (auto problem = file_name_complaint(name)) return problem;
      if (!lower(name).ends_with(".dll")) return "must name DLLs, and not \"" + name + "\"";
      if (has_name(taken, name)) return "uses the name \"" + name + "\" twice";
      taken.push_back(name);
    }
  }
  return std::nullopt;
}

Complaint variable_complaint(const std::string& name, const std::string& value) {
  if (!is_word(name, "_")) return "is not a variable's name";
  if (upper(name) == "PATH" || upper(name).starts_with("PYTHON")) return "may not be set: it decides what code runs";
  if (printable(value) != value) return "has a control character";
  return std::nullopt;
}

const Strings& torch_switches() {
  static const Strings switches{"cudnn", "flash_sdp", "mem_efficient_sdp", "cudnn_sdp", "math_sdp"};
  return switches;
}

}  // namespace zludapack::catalog
