// A backend is what lets torch use the card. Each is one file, and nothing outside it asks which one an app has.
#pragma once

#include "assess/case.hpp"

namespace zludapack::assess {

class Backend : public Interface {
 public:
  /// One of `backend_names`, and the name of its part of the hook.
  virtual std::string name() const = 0;
  /// Its builds of torch, with the Pythons that they serve.
  virtual const catalog::TorchFacts& torches(const catalog::Catalog& catalog) const = 0;
  /// Why it cannot serve this card, or an app of this kind.
  virtual std::optional<Error> objection(const Case& c) const = 0;
  virtual bool is_recommended(const Case& /*c*/) const { return false; }
  /// Whether the torch that is there runs on it already, with nothing added.
  virtual bool runs_alone(const Case& /*c*/) const { return false; }
  /// The request without the options that only this backend takes.
  virtual InstallRequest without_own_options(InstallRequest request) const { return request; }

  /// Puts its components into a plan that has its torch.
  virtual void plan(Case& c) const = 0;
  /// Fills in the plan from what is there. False if it has no sign of an install.
  virtual bool describe_install(Case& c) const = 0;

  /// Whether torch is one that it runs.
  virtual void check_torch(Case& c) const = 0;
  /// What it needs of the PC, and whether its files load.
  virtual void check_runtime(Case& c) const = 0;
  /// Last, and only what is no fault.
  virtual void give_tips(Case& /*c*/) const {}
  /// For an app that is on another backend, and that this one could serve too.
  virtual void offer(Case& /*c*/) const {}
  /// What else to try on it, if the card fails its self-test.
  virtual Fix way_round_failure(const Case& /*c*/) const { return {}; }
};

const Backend& zluda_backend();
const Backend& rocm_backend();

/// The one that the request or the environment settles. Null if that is open.
const Backend* settled_backend(const Case& c);
/// The same case, with nothing planned but its card.
Case on_backend(const Case& c, const Backend& backend);
/// Those besides the case's own that can serve the card and the app, as far as the app's needs are known.
std::vector<const Backend*> other_backends(const Case& c);
/// The request, changed so that it takes that one.
Fix way_to_backend(const Case& c, const Backend& backend, const std::optional<std::string>& torch = {});
/// One way for each of `other_backends`. If the app `needs_newer` torch than the case's backend has, also for one whose
/// torch is newer still.
Fix ways_to_other_backends(const Case& c, bool needs_newer = false);
/// Its message also says which other backends have no build for the card.
Error with_limits_of_other_backends(const Case& c, const Error& problem);

}  // namespace zludapack::assess
