// The backend `rocm`: AMD's own torch, whose wheels bring AMD's libraries and the kernels for one card.

#include <fmt/format.h>

#include "assess/backend.hpp"
#include "python/requirement.hpp"

namespace zludapack::assess {
namespace {

constexpr size_t kMaxPath = 259;

/// Only where Windows lists several of AMD's cards. No SDK is there to number them, so the hook does.
void bind_card(Case& c) {
  components::Choices& choices = c.plan.choices;
  const auto& cards = c.machine.cards;
  if (!c.plan.card || std::ranges::count_if(cards, &hip::Card::is_amd) < 2) return;
  choices.gpu = hip::Gpu{.index = -1, .name = c.plan.card->name, .gfx = c.gfx()};
  choices.is_integrated_first = std::ranges::any_of(
      cards, [&](const hip::Card& card) { return card.integrated && card.name != c.plan.card->name; });
}

/// For a build that the catalogue does not have: what its own packages ask for on this card.
Strings lacking_by_metadata(const Case& c) {
  Strings lacking;
  for (const auto& package : c.seen.packages) {
    for (const auto& text : package.requirements) {
      const python::Requirement need(text);
      if (has_text(need.package, "-device-") && need.applies(c.env.python_version, "device-" + c.gfx()) &&
          std::ranges::count(c.seen.packages, need.package, &torch::InstalledPackage::name) == 0)
        lacking.push_back(need.text());
    }
  }
  return lacking;
}

void check_parts(Case& c) {
  const python::TorchBuild& torch = c.seen.torch.value().build;
  const bool is_known = c.torches().find_release(torch.version) != nullptr;
  Strings lacking = is_known ? Strings() : lacking_by_metadata(c);
  for (const auto& part : torch::lacking_parts(swap_question(c), torch.version))
    lacking.push_back(part.package + "==" + part.version);
  if (lacking.empty()) return;
  Strings by_pip = lacking;
  by_pip.insert(by_pip.end(), {"--index-url", c.torches().index});
  c.error("device-wheel-missing",
          fmt::format("torch {} lacks {}, and cannot run {}without that", torch.version, join_some(lacking),
                      c.plan.card ? "on the " + c.plan.card->label() + " " : ""),
          is_known ? c.install({.torch = std::string(kAuto)}) : c.seen.torch_tool.run("install", by_pip));
}

class RocmBackend final : public Backend {
 public:
  std::string name() const override { return "rocm"; }
  const catalog::TorchFacts& torches(const catalog::Catalog& catalog) const override {
    return catalog.rocm_facts.torch;
  }

  std::optional<Error> objection(const Case& c) const override {
    if (c.seen.is_shipped || c.seen.wheel_tool) {
      return Error(Fault::Unsuitable, "shipped-runtime", "this app's maker has packed it with ZLUDA",
                   "ask its maker for a version with another torch");
    }
    if (runs_alone(c)) return std::nullopt;
    if (!c.plan.card) {
      return Error(Fault::Unsuitable, "card-unknown",
                   "no AMD graphics card was found, so there is no telling which wheels to get",
                   to_pass("name the card's target, as in", {"--gfx", "gfx1030"}));
    }
    if (hip::matches_any(c.catalog.gpus.native_torch, c.gfx())) return std::nullopt;
    return Error(Fault::Unsuitable, "card-unserved",
                 fmt::format("AMD's own PyTorch has no build for the {}", c.plan.card->label()), {});
  }

  /// An app that was made for one of ZLUDA's torches may not run on a far newer one.
  bool is_recommended(const Case& c) const override {
    return hip::matches_any(c.catalog.rocm_facts.recommended, c.gfx()) && !is_for_older_torch(c);
  }

  bool runs_alone(const Case& c) const override {
    const auto& torch = c.seen.torch;
    return torch && torches(c.catalog).has_kind_of(torch->build) &&
           (torch->installer != "zludapack" || !c.seen.installed);
  }

  void plan(Case& c) const override {
    if (const auto problem = objection(c))
      return c.refuse(problem->with_fix(ways_to_other_backends(c).or_else(problem->fix())));
    if (c.request.gpu && std::ranges::all_of(c.machine.sdks, [](const auto& view) { return view.seen.gpus.empty(); })) {
      c.refuse({Fault::Unsuitable, "gpu-missing",
                fmt::format("there is no GPU {}: no HIP SDK was found to list them", *c.request.gpu),
                to_pass("name the card by its target, as in", {"--gfx", "gfx1030"})});
    }
    bind_card(c);
  }

  bool describe_install(Case& c) const override {
    if (c.seen.installed) c.plan.choices = c.seen.installed->choices;
    return true;
  }

  void check_torch(Case& c) const override {
    if (c.plan.torch_swap) return;
    if (c.seen.torch && !c.env.for_linux && c.torches().has_kind_of(c.seen.torch->build)) return check_parts(c);
    c.refuse(python::other_kind_of_torch(c.env, c.seen.torch, "this app is set up for AMD's own")
                 .with_fix(way_to_fitting_torch(c)));
  }

  void check_runtime(Case& c) const override {
    const size_t longest = c.env.site().str().size() + 1 + c.catalog.rocm_facts.longest_path;
    if (c.machine.is_windows && !c.machine.allows_long_paths && longest > kMaxPath) {
      c.warn("path-too-long",
             "some of the files of AMD's own PyTorch lie past the 260 characters that Windows allows a path",
             fmt::format("move the app to a folder whose path is at least {} shorter",
                         count_of(longest - kMaxPath, "character")));
    }
    if (c.is_asked || c.seen.installed) return;
    c.inform("not-installed", "zludapack has not set this app up, and its torch is AMD's own, which runs without ZLUDA",
             c.install({.is_auto = true}, "for a launcher and a check of its start, run"));
  }

  void offer(Case& c) const override {
    if (c.request.backend || is_for_older_torch(c) || !(c.seen.inspection || c.request.goes_beyond_zluda())) return;
    c.inform("native-rocm-available", "AMD's own PyTorch also runs on your card, and with that most apps need no ZLUDA",
             way_to_backend(c, *this));
  }

 private:
  static bool is_for_older_torch(const Case& c) { return c.seen.app && !c.seen.app->profile.torch.empty(); }
};

}  // namespace

const Backend& rocm_backend() {
  static const RocmBackend backend;
  return backend;
}

}  // namespace zludapack::assess
