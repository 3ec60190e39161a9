#pragma once

#include <map>

#include "util/hash.hpp"
#include "util/text.hpp"
#include "util/version.hpp"

namespace zludapack::catalog {

/// One of ZLUDA's DLLs, under the name by which torch knows NVIDIA's.
struct AliasRule {
  std::string from;
  std::string to;
  std::string keep_original_as;  ///< may be empty

  bool operator==(const AliasRule&) const = default;
};

/// What the hook does when torch is imported.
struct Launch {
  std::map<std::string, std::string> env;
  Strings preload;
  Strings sdk_preload;
  Strings optional;
  std::map<std::string, bool> torch;

  bool operator==(const Launch&) const = default;
};

/// One ZLUDA release for one ROCm major version. Bundles and environments keep a copy, down to `launch`.
struct Build {
  std::string release;
  int rocm = 0;
  Strings hip;
  std::string driver_before;
  std::string url;
  std::optional<Digest> sha256;
  std::string license;
  Strings torch_cuda;
  std::vector<AliasRule> aliases;
  /// The one SDK version whose DLLs this build imports by name, if there is one. Read from the files.
  std::string only_hip;
  Launch launch;

  std::optional<uint64_t> size;
  bool is_default = false;
  std::string alias_set;
  std::string hash_source;
  std::string note;

  /// "ZLUDA 3.9.5".
  std::string name() const { return "ZLUDA " + release; }
  /// "ZLUDA 3.9.5 for ROCm 6".
  std::string label() const { return name() + " for ROCm " + std::to_string(rocm); }
  bool is_optional(const std::string& file) const { return has_name(launch.optional, file); }
  /// Whether its imports can be found in that SDK at all.
  bool loads_with(const Version& sdk) const;
  /// The SDK versions to ask for.
  Strings wanted_sdks() const;
  bool works_with_driver(const std::string& version) const;
  bool operator==(const Build&) const = default;
};

// What is wrong with a value, if anything. Manifests, bundles and state are held to the same rules.
using Complaint = std::optional<std::string>;
Complaint release_complaint(const std::string& release);
Complaint file_name_complaint(const std::string& name);
Complaint aliases_complaint(const std::vector<AliasRule>& aliases);
Complaint variable_complaint(const std::string& name, const std::string& value);
const Strings& torch_switches();
/// Throws unless a bundle or a state that holds the build could be read again.
void require_storable(const Build& build);

}  // namespace zludapack::catalog
