// rocBLAS's kernels for the card: the SDK's own, or a pack.
#include <fmt/format.h>

#include "assess/case.hpp"

namespace zludapack::assess {
namespace {

/// `longest_path` is from the pack's folder.
std::optional<Error> pack_place_problem(const observe::Observation& seen, size_t longest_path) {
  constexpr size_t kMaxAnsiPath = 259;
  if (seen.root_has_ansi_name &&
      (seen.env.root / components::kernel_pack_folder()).str().size() + 1 + longest_path <= kMaxAnsiPath)
    return std::nullopt;
  return observe::bad_pack(
      fmt::format("rocBLAS could not read kernels in {}: the path is too long, or has letters that "
                  "Windows' code page lacks",
                  seen.env.root.display()),
      "move the app to a short path of plain letters, such as C:\\AI, and install there");
}

std::optional<Error> pack_problem(const observe::Observation& seen, const catalog::Build& build,
                                  const std::optional<hip::Gpu>& gpu) {
  const observe::PackFacts& pack = *seen.pack;
  const auto another_or_none = [](const std::string& what_for) {
    return to_pass(fmt::format("pass a pack for {} with", what_for), {"--rocblas"})
        .or_else(to_pass("do without with", {"--no-rocblas"}));
  };
  if (const int old = seen.is_pack_new ? build.rocm : seen.installed.value().build.value().rocm; old != build.rocm) {
    return observe::bad_pack(fmt::format("{} was installed for ROCm {}, and this is {}", pack.name, old, build.label()),
                             another_or_none("the new SDK"));
  }
  if (gpu && !hip::has_kernels(pack.kernels, gpu->gfx)) {
    const Strings targets = hip::kernel_targets(pack.kernels);
    return observe::bad_pack(fmt::format("{} has no kernels for {}; it is for {}", pack.name, gpu->label(),
                                         targets.empty() ? "no GPU" : join_some(targets, 8)),
                             another_or_none(gpu->gfx));
  }
  if (pack.rocm.value_or(build.rocm) != build.rocm) {
    return observe::bad_pack(fmt::format("{} is for HIP SDK {}, and this is {}", pack.name, *pack.rocm, build.label()),
                             "get the pack for HIP SDK " + join(build.wanted_sdks(), " or "));
  }
  return pack_place_problem(seen, pack.longest_path);
}

/// The catalogue's entry for the pack, if that is for another SDK.
const catalog::KernelPackSource* entry_for_other_sdk(const Case& c, const observe::PackFacts& pack) {
  const catalog::KernelPackSource* entry = catalog::recognise_kernels(c.catalog.kernels, pack.name, pack.sha256);
  return entry != nullptr && c.plan.sdk && !entry->is_for(c.plan.sdk->sdk.version) ? entry : nullptr;
}

/// Where no SDK shows it, the recorded one or the card that Windows lists stands in.
std::optional<hip::Gpu> gpu_to_serve(const Case& c) {
  const auto gpu = c.plan.gpu ? c.plan.gpu : c.plan.choices.gpu;
  const auto& card = c.plan.card;
  if (!card || (!c.request.gfx && (gpu || !c.request.goes_beyond_zluda()))) return gpu;
  return hip::Gpu{.name = card->name, .gfx = card->model.value().gfx};
}

/// An installed pack stays if it still fits.
void choose_listed_pack(Case& c, const std::optional<hip::Gpu>& gpu) {
  if (c.seen.pack && !pack_problem(c.seen, c.plan.build.value(), gpu) &&
      entry_for_other_sdk(c, *c.seen.pack) == nullptr)
    return;
  c.plan.choices.rocblas.clear();
  if (!c.plan.sdk) return;
  if (!gpu) {
    return c.warn("card-unknown", "the card is not known, so no kernels were chosen for it",
                  to_pass("name its target, as in", {"--gfx", "gfx1030"}));
  }
  if (hip::has_kernels(c.plan.sdk->kernels, gpu->gfx)) return;
  c.plan.pack_gfx = gpu->gfx;
  c.plan.pack_to_fetch = catalog::find_kernels(c.catalog.kernels, gpu->gfx, c.plan.sdk->sdk.version);
  if (c.plan.pack_to_fetch == nullptr) throw no_kernels_for(c, *gpu, c.plan.sdk->kernel_folder);
  if (const auto problem = pack_place_problem(c.seen, 0)) throw Error(*problem);
}

}  // namespace

void choose_kernel_pack(Case& c) {
  const auto gpu = gpu_to_serve(c);
  if (c.request.rocblas_auto && !c.seen.is_pack_new) choose_listed_pack(c, gpu);
  if (c.plan.choices.rocblas.empty()) return;
  if (const auto problem = pack_problem(c.seen, c.plan.build.value(), gpu)) throw Error(*problem);
}

void check_kernels(Case& c) {
  const bool has_pack = !c.plan.choices.rocblas.empty();
  if (const catalog::KernelPackSource* entry = has_pack ? entry_for_other_sdk(c, c.seen.pack.value()) : nullptr) {
    c.warn("kernel-pack-other-sdk",
           fmt::format("{} was built for HIP SDK {}, and this is {}", c.seen.pack->name, join(entry->hip, " and "),
                       c.plan.sdk.value().sdk.version.str()),
           c.install({.rocblas_auto = true}, "if the app fails or its results are wrong, run"));
  }
  const auto& inspection = c.seen.inspection;
  // A pack that is asked for has been held against the GPU as it was chosen.
  if (!c.plan.gpu || (!inspection && (has_pack || c.request.rocblas || c.request.rocblas_auto))) return;
  const observe::SdkView& sdk = c.plan.sdk.value();
  if (hip::has_kernels(inspection ? inspection->kernels : sdk.kernels, c.plan.gpu->gfx)) return;
  const Error lack = no_kernels_for(c, *c.plan.gpu, inspection ? inspection->kernel_folder : sdk.kernel_folder);
  const bool is_variables_doing = inspection && c.machine.variable("ROCBLAS_TENSILE_LIBPATH");
  c.error(lack.code(), lack.what(), is_variables_doing ? remove_variable("ROCBLAS_TENSILE_LIBPATH") : lack.fix());
}

Error no_kernels_for(const Case& c, const hip::Gpu& gpu, const Path& folder) {
  const Version& sdk = c.plan.sdk.value().sdk.version;
  const Fix by_hand = Fix(fmt::format("get a community rocBLAS pack for {} and HIP SDK {}", gpu.gfx, sdk.str()))
                          .then(to_install_with_pack(c.env.root));
  const bool is_listed = catalog::find_kernels(c.catalog.kernels, gpu.gfx, sdk) != nullptr;
  return {Fault::Unsuitable, "rocblas-kernels-missing",
          fmt::format("rocBLAS has no kernels for {} in {}", gpu.label(), folder.display()),
          (is_listed ? c.install({.rocblas_auto = true}) : Fix()).or_else(by_hand)};
}

}  // namespace zludapack::assess
