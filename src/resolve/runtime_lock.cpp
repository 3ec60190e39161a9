#include "resolve/runtime_lock.hpp"

#include <fmt/format.h>

#include "platform/system.hpp"
#include "resolve/failure.hpp"
#include "torch/swap.hpp"
#include "util/url.hpp"

namespace zludapack::resolve {

const Uv& RuntimeLocks::uv() {
  if (uv_) return *uv_;
  const auto python = find_on_path(windows_system_folder() ? "python" : "python3");
  const bool is_on_path = find_on_path("uv").has_value();
  if (!is_on_path && !(python && windows_system_folder())) {
    throw Error(Fault::Unsuitable, "not-found", "`requirements` takes uv, which is not on PATH",
                to_get("install uv", "https://docs.astral.sh/uv/").or_else("name a `lock` in its place"));
  }
  const Bytes wheel = is_on_path ? nullptr : fetch_uv(*python, catalog_, fetcher_, fetcher_.reporter());
  return uv_.emplace(python.value_or(Path()), wheel, fetcher_, fetcher_.reporter());
}

std::optional<std::string> RuntimeLocks::newest_torch_on(const std::string& index, const std::string& python) const {
  const auto page = index.empty() ? std::nullopt : fetcher_.read_page(torch::index_page_url(index, "torch"));
  return page ? torch::newest_listed(page->text, page->url, Version(python)) : std::nullopt;
}

Path RuntimeLocks::lock(const catalog::RuntimeSpec& spec, const std::string& python, bool is_for_zluda) {
  const Path file = absolute(spec.requirements.value());
  require_file(file, "the list of requirements");
  Strings arguments = compile_for(python, {"--only-binary", ":all:", file.display()});
  const std::string index =
      !spec.torch_index.empty() || !is_for_zluda ? spec.torch_index : zluda_index_.value_or(catalog_.torch.index);
  if (!index.empty()) arguments.insert(arguments.end(), {"--index", index});
  // The usual index may have a newer torch, for the CPU. Of two builds of one version, uv takes the one with a label.
  const auto newest = is_for_zluda ? catalog_.torch.releases.back().version : newest_torch_on(index, python);
  if (newest) {
    const std::string limit = uv().write(fmt::format("up-to-{}.txt", *newest), "torch<=" + *newest);
    arguments.insert(arguments.end(), {"--constraints", file_url(Path(limit))});
  }
  // The app's own wheels may ask for more, and are on no index.
  Strings given;
  for (const auto& wheel : spec.wheels) given.push_back(file_url(absolute(wheel)));
  if (!given.empty())
    arguments.push_back(uv().write(fmt::format("wheels-{}.txt", sha256_of(join(given, " ")).hex()), join(given, "\n")));
  if (const auto known = made_.find(arguments); known != made_.end()) return known->second;

  const Path lock(uv().write(fmt::format("pylock.{}.toml", made_.size()), ""));
  Strings whole = arguments;
  whole.insert(whole.end(), {"--output-file", lock.display()});
  fetcher_.disk().remove_file(lock);
  fetcher_.reporter().progress({Phase::Plan, "the packages of " + file.name()});
  if (const auto printed = uv().pip(whole, file.parent())) {
    throw UvFailure(*printed)
        .as_error(file.name(), {})
        .with_fix("correct that list, or add a wheel of the package with `wheels`");
  }
  return made_[arguments] = lock;
}

}  // namespace zludapack::resolve
