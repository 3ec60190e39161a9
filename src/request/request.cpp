#include "request/request.hpp"

#include <algorithm>
#include <utility>

namespace zludapack::inline request {

InstallRequest with_auto_filled_in(InstallRequest request, bool is_windows) {
  // Elsewhere the app is being prepared for another PC, which would not have this user's Python.
  if (request.is_auto && !request.python && is_windows) request.python = kAuto;
  if ((request.is_auto || request.python || request.backend) && !request.torch) request.torch = kAuto;
  if (!request.is_auto) return request;
  if (!request.sdk && !request.sdk_file) request.sdk = kAuto;
  request.rocblas_auto = !request.rocblas && !request.no_rocblas;
  return request;
}

Fix to_do(Request request, std::string text) {
  return FixStep{.text = std::move(text), .request = std::make_shared<Request>(std::move(request))};
}

Fix to_install(const Path& environment, InstallRequest request, std::string text) {
  return to_do({Operation::Install, environment, std::move(request)}, std::move(text));
}

Fix to_install_with_pack(const Path& environment, InstallRequest request, std::string text) {
  Fix fix = to_install(environment, std::move(request), std::move(text));
  fix.steps[0].options = {"--rocblas", "PACK"};
  return fix;
}

Fix to_change_variant(const Path& environment) {
  return to_do({.operation = Operation::Update, .environment = environment, .variant = std::string(kAuto)},
               "to get the build for this PC, run")
      .on_button("Get the build for this PC");
}

Fix to_remove_app(const Path& environment) {
  return to_do({.operation = Operation::Uninstall, .environment = environment, .removes_app = true},
               "to remove the whole app, and keep your files, run")
      .on_button("Remove the app");
}

bool is_same_fix(const Fix& a, const Fix& b) {
  return std::ranges::equal(a.steps, b.steps, [](const FixStep& x, const FixStep& y) {
    return (x.request && y.request ? *x.request == *y.request : x.request == y.request) &&
           std::tie(x.text, x.command, x.link, x.options) == std::tie(y.text, y.command, y.link, y.options);
  });
}

Fix with_failed_request(Fix fix, const Request& failed) {
  const auto complete = [&](FixStep& step) {
    if (step.request || (!step.repeats_by_force && step.options.empty())) return;
    Request request = failed;
    request.force = std::exchange(step.repeats_by_force, false);
    if (request.force) step.text += ", run";
    step.request = std::make_shared<Request>(std::move(request));
  };
  std::ranges::for_each(fix.steps, complete);
  for (auto& way : fix.alternatives) std::ranges::for_each(way, complete);
  return fix;
}

std::set<std::string> InstallRequest::unhidden_after(std::set<std::string> recorded) const {
  for (const auto& package : unhide) {
    if (package == "none") recorded.clear();
    if (package != "none") recorded.insert(package);
  }
  return recorded;
}

}  // namespace zludapack::inline request
