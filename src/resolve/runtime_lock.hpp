#pragma once

#include "resolve/uv.hpp"

namespace zludapack::resolve {

/// Has uv turn the `requirements` of a maker's runtimes into lock files, which last as long as this does.
class RuntimeLocks {
 public:
  /// `zluda_index` replaces the catalogue's index of the torches that ZLUDA runs.
  RuntimeLocks(const catalog::Catalog& catalog, std::optional<std::string> zluda_index, const fetch::Fetcher& fetcher)
      : catalog_(catalog), zluda_index_(std::move(zluda_index)), fetcher_(fetcher) {}

  Path lock(const catalog::RuntimeSpec& spec, const std::string& python, bool is_for_zluda);

 private:
  const Uv& uv();
  std::optional<std::string> newest_torch_on(const std::string& index, const std::string& python) const;

  const catalog::Catalog& catalog_;
  std::optional<std::string> zluda_index_;
  const fetch::Fetcher& fetcher_;
  std::optional<Uv> uv_;
  std::map<Strings, Path> made_;  ///< by uv's arguments
};

}  // namespace zludapack::resolve
