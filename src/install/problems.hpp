#pragma once

// The problems that `install`, `status` and `doctor` all report, so that each is put into words once.

#include "apps/app.hpp"
#include "install/finding.hpp"
#include "install/machine.hpp"
#include "python/advice.hpp"

namespace zludapack {

Remedy download_sdk(const Strings& versions);
Remedy reinstall_sdk(const Strings& versions);
Remedy mend_unpacked_sdk(const std::string& app, const HipSdk& sdk);
Remedy complete_sdk(const HipSdk& incomplete);
/// For a PC that lacks these versions: to mend an incomplete one, else `way_round` if there is one, else to get one.
Remedy way_to_sdk(const Machine& machine, const Strings& versions, const Remedy& way_round = {});
Remedy get_sdk_for_card(const Environment& env);
Remedy install_driver();
Remedy install_vc_runtime();

Finding no_sdk_for(const Environment& env, const Build& build, const Machine& machine);
std::optional<Finding> driver_problem(const Environment& env, const Build& build, const Machine& machine,
                                      const Catalog& catalog);
Finding sdk_sees_no_gpu(const Environment& env, const HipSdk& sdk, const Machine& machine);
Finding no_kernels_for(const Environment& env, const Gpu& gpu, const HipSdk& sdk, const Path& folder,
                       const Catalog& catalog);
Finding no_amd_driver(const Card& card);
Finding no_vc_runtime();
/// Where AMD's own torch serves the card, the Python and the app.
std::optional<Finding> native_torch_for(const std::string& gfx, const Environment& env, const Catalog& catalog,
                                        const std::optional<App>& app);
Finding not_installed(const Environment& env);
/// A warning, if this is the Python of an app that loads a ZLUDA of its own. This looks at the folders around it.
std::optional<Finding> find_own_zluda(const Environment& env, const Catalog& catalog);

/// How to give the environment a torch that ZLUDA serves, keeping its version where there is such a build. This looks
/// at the environment's packages. `after_pip` follows where that takes pip or uv.
Remedy way_to_fitting_torch(const Environment& env, const std::optional<Torch>& torch, const Catalog& catalog,
                            const Remedy& after_pip = {});
/// Why this torch must not be set aside, if it is not the environment's alone.
std::optional<Error> swap_problem(const Torch& torch);
/// How to move it to the next release that ZLUDA serves. Empty if it has the last.
Remedy newer_torch(const Environment& env, const Torch& torch, const Catalog& catalog);
/// Why the DLLs of this torch must not be replaced, if others use them too.
std::optional<Error> sharing_problem(const Environment& env, const Torch& torch);
Remedy leave_torch_alone(const Environment& env);

}  // namespace zludapack
