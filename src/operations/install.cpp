#include "operations/operations.hpp"

#include <fmt/format.h>

#include "bundle/zluda_source.hpp"
#include "catalog/hook_data.hpp"
#include "operations/app_packages.hpp"
#include "operations/new_torch.hpp"
#include "python/venv.hpp"

namespace zludapack::operations {
namespace {

/// Assesses, fetches the first thing that is missing, adds what that told to the observation, and assesses again.
class Installer {
 public:
  Installer(Workspace& workspace, const InstallRequest& request, const catalog::Catalog& catalog,
            const fetch::Fetcher& fetcher)
      : workspace_(workspace),
        env_(workspace.env()),
        reporter_(workspace.reporter()),
        request_(with_auto_filled_in(request, windows_system_folder().has_value())),
        catalog_(catalog),
        fetcher_(fetcher) {}

  InstallResult run(const BeforeFetching& before_fetching) {
    look();
    if (!may_go_on()) return result_;
    while (plan_.torch_to_resolve != nullptr) {
      packages_.resolve(plan_);
      if (!may_go_on()) return result_;
    }
    if (const auto& swap = plan_.torch_swap)
      workspace_.rehearse(components::paths_leaving(env_, *swap, seen_.packages));
    if (request_.goes_beyond_zluda()) {
      result_.downloads = list_downloads(request_, plan_, seen_, catalog_, fetcher_);
      for (const auto& listed : result_.downloads) {
        if (listed.is_unpinned()) seen_.unpinned.push_back(listed.download.label);
      }
      if (!seen_.unpinned.empty() && !may_go_on()) return result_;
      result_.space = space_for(result_.downloads, env_, fetcher_);
      if (workspace_.options().dry_run &&
          (!result_.downloads.empty() || plan_.sdk_to_unpack || env_.is_planned || plan_.packages))
        return result_;
      require_space(result_.space, "this install");
      if (before_fetching) before_fetching(result_.assessment);
    }
    workspace_.lock();
    while (get_first_missing()) {
      if (!may_go_on()) return result_;
    }
    for (const auto& note : plan_.notes) reporter_.note(note);
    // Elsewhere, the venv stays unfinished for the PC that it is meant for.
    const bool installs_packages = plan_.packages && seen_.machine.is_windows;
    keeping_first_hashes([&] {
      get_torch();
      complete_goal();
      // Only now, so that nothing but torch's own download can fail and leave an unfinished venv.
      if (env_.is_planned) python::make_venv(workspace_.disk(), env_);
      if (installs_packages || (plan_.packages && plan_.torch_swap)) packages_.begin(*plan_.packages);
      result_.change = reach(workspace_, goal_);
    });
    result_.problems = result_.assessment.problems;
    if (workspace_.options().dry_run) return result_;
    if (seen_.machine.is_windows) try_to([&] { remember(); });
    if (installs_packages) packages_.install(*plan_.packages);
    look_again(installs_packages || plan_.torch_swap);
    return result_;
  }

 private:
  void look() {
    if (windows_system_folder() && !workspace_.options().dry_run && !workspace_.state().steps.empty() &&
        !observe::is_remembered(env_))
      try_to([&] { observe::adopt_app(workspace_.disk(), observe::recall_app(env_)); });
    seen_ = observe::observe_environment(env_, workspace_.state(), catalog_, std::nullopt, request_);
    read_inputs();
    look_at_pc();
  }

  void look_at_pc() {
    const auto bound = seen_.installed ? observe::bound_sdk(env_, seen_.installed->choices) : std::nullopt;
    auto sdks = seen_.given_sdk ? std::vector{*seen_.given_sdk} : observe::sdks_with(bound);
    // It then counts as absent, and unpacking it restores it.
    if (request_.sdk && !seen_.given_sdk)
      std::erase_if(sdks, [&](const hip::HipSdk& sdk) { return sdk::has_lost_files(sdk, hip::user_sdk_folder()); });
    seen_.machine = observe::observe_machine(sdks, catalog_);
  }

  /// The files that the request names on this PC go into the goal, and what they are into the observation.
  void read_inputs() {
    const auto read_sdk = [&] {
      if (request_.hip_path) seen_.given_sdk = observe::require_sdk(*request_.hip_path);
      if (request_.sdk_file) require_file(*request_.sdk_file, "AMD's installer");
    };
    const auto read_zluda = [&] {
      if (!request_.build.from || is_url(*request_.build.from)) return;
      goal_.zluda = bundle::load_zluda(request_.build, catalog_, fetcher_, reporter_);
      seen_.build_at_hand = goal_.zluda->build;
    };
    for (const auto& error : {failure_of(read_sdk), failure_of(read_zluda)}) {
      if (error) seen_.bad_inputs.push_back(*error);
    }
    if (!request_.rocblas) return;
    seen_.pack.reset();
    seen_.is_pack_new = true;
    seen_.bad_pack = failure_of([&] {
      goal_.kernel_pack = observe::load_kernel_pack(*request_.rocblas);
      seen_.pack = observe::facts_of_pack(goal_.kernel_pack, printable(request_.rocblas->name()));
      if (is_file(*request_.rocblas)) seen_.pack->sha256 = hash_file(*request_.rocblas);
    });
  }

  bool may_go_on() {
    result_.assessment = assess::assess(request_, seen_, catalog_);
    return !result_.assessment.refusal();
  }

  /// What is likeliest to fail comes first. torch, the largest, tells nothing new and comes after them all.
  bool get_first_missing() {
    const bool lacks_zluda = plan_.needs_build && !plan_.is_installed_build && !seen_.build_at_hand;
    // Only its download tells which SDK a ZLUDA from elsewhere needs.
    if (plan_.sdk_to_unpack && !(lacks_zluda && request_.build.from && !plan_.build)) {
      get_sdk();
    } else if (lacks_zluda) {
      get_zluda();
    } else if (plan_.pack_to_fetch != nullptr) {
      get_kernel_pack();
    } else if (plan_.python_to_unpack != nullptr) {
      packages_.get_python();
    } else {
      return false;
    }
    return true;
  }

  void get_sdk() {
    auto [release, file] = plan_.sdk_to_unpack.value();
    if (release == nullptr) {
      release = sdk::require_trusted_installer(file, catalog_.sdks);
      require_space({{hip::user_sdk_folder(), (release != nullptr ? *release : catalog_.sdks.front()).disk_space}},
                    "the HIP SDK");
    } else {
      file = fetch_installer(*release);
    }
    seen_.given_sdk = sdk::unpack_sdk(workspace_.disk(), file, hip::user_sdk_folder(), reporter_, release);
    seen_.has_unpacked_sdk = true;
    look_at_pc();
  }

  fetch::Fetched fetch(const fetch::Download& download) {
    fetch::Fetched fetched = fetcher_.fetch_file(download);
    downloads_[fetched.sha256] = download.label;
    return fetched;
  }

  Path fetch_installer(const catalog::SdkRelease& release) {
    try {
      return fetch(download_of(release)).path;
    } catch (const Error& error) {
      if (error.fault() != Fault::BadData) throw;
      throw error.with_fix(sdk::install_sdk_by_hand(&release));
    }
  }

  void get_zluda() {
    if (plan_.build && plan_.choices.mode == Mode::Replace && !(plan_.torch_swap && plan_.torch_swap->brings_torch()))
      workspace_.expect_to_replace(plan_.build->aliases);
    goal_.zluda = request_.build.from
                      ? bundle::load_zluda(request_.build, catalog_, fetcher_, reporter_)
                      : catalog::fetch_zluda(plan_.build.value(), request_.build.sha256, fetcher_, reporter_);
    // Its DLLs can turn out to need one SDK version.
    seen_.build_at_hand = goal_.zluda->build;
  }

  void get_kernel_pack() {
    const std::string name = printable(url_file_name(plan_.pack_to_fetch->url));
    goal_.kernel_pack = observe::load_kernel_pack(fetch(download_of(*plan_.pack_to_fetch, plan_.pack_gfx)).bytes, name);
    seen_.pack = observe::facts_of_pack(goal_.kernel_pack, name);
    // The pack is for that SDK, whichever would rank first with it.
    seen_.given_sdk = plan_.sdk.value().sdk;
    std::erase_if(seen_.machine.sdks,
                  [&](const observe::SdkView& view) { return view.sdk.path != seen_.given_sdk->path; });
    seen_.is_pack_new = true;
  }

  void get_torch() {
    if (!plan_.torch_swap) return;
    goal_.torch = fetch_torch(*plan_.torch_swap, wheel_downloads(request_, plan_, env_, catalog_, fetcher_), seen_,
                              fetcher_, downloads_, unpinned_);
  }

  /// An unpinned wheel's hash counts once all of its files have matched its RECORD. One that fails is not kept.
  void keeping_first_hashes(const std::function<void()>& change) {
    const fetch::Cache& cache = fetcher_.cache();
    const auto failure = failure_of(change);
    for (const auto& each : unpinned_) {
      try_to([&] {
        if (!failure) cache.remember(workspace_.disk(), subject_of_wheel(each.first), each.second.hex());
        if (failure && failure->fault() == Fault::BadData) cache.forget(workspace_.disk(), each.second);
      });
    }
    if (failure) throw Error(*failure);
  }

  void complete_goal() {
    if (plan_.is_installed_build) goal_.zluda = components::recorded_zluda(seen_.installed.value());
    goal_.choices = plan_.choices;
    goal_.choices.first_hashes.insert(unpinned_.begin(), unpinned_.end());
    goal_.hook_facts = catalog::facts_for_hook(catalog_, seen_.profiles, plan_.choices.backend);
    if (plan_.gpu_is_new)
      goal_.choices.gpu->index = hip::visible_index(plan_.sdk.value().sdk, catalog_.gpus, *goal_.choices.gpu);
    if (!seen_.is_pack_new && !goal_.choices.rocblas.empty())
      goal_.kernel_pack = components::recorded_files(*seen_.installed, components::kernel_pack_folder());
    if (plan_.launcher) {
      goal_.launcher = plan_.launcher->text;
      goal_.app = plan_.launcher->app;
    }
  }

  void look_again(bool have_packages_changed) {
    const components::State& state = workspace_.state();
    python::Environment env = env_;
    env.is_planned = false;
    observe::Observation now = observe::observe_environment(
        env, state, catalog_, have_packages_changed ? std::nullopt : std::optional(seen_.packages));
    now = observe::observe_as_it_is(std::move(now), state, catalog_, observe::Depth::AfterChange, seen_.machine);
    result_.problems = assess::problems_left(assess::assess(now, catalog_), result_.assessment);
    result_.launcher = launcher_of(env, state);
    if (!request_.checks_start() || assess::has_error(result_.problems)) return;
    // Whoever runs the setup again does so to start afresh.
    observe::forget_last_start(workspace_.disk(), env.root);
    result_.start = check_start(workspace_.disk(), now, catalog_, reporter_);
    std::ranges::copy(result_.start.problems, std::back_inserter(result_.problems));
  }

  void remember() const {
    // The change has been made, and a Ctrl-C must not leave the app unknown.
    const InterruptShield shield;
    observe::KnownApp known = note_on(seen_);
    known.downloads.insert(downloads_.begin(), downloads_.end());
    if (const auto& zluda = goal_.zluda; zluda && zluda->build.sha256)
      known.downloads[*zluda->build.sha256] = zluda->build.label();
    // A plain install has not chosen again for a new card.
    const auto& cards = seen_.machine.cards;
    if (!cards.empty() && cards[0].model && (known.card.empty() || request_.upgrade)) known.card = cards[0].label();
    observe::remember_app(workspace_.disk(), known);
  }

  Workspace& workspace_;
  const python::Environment& env_;
  Reporter& reporter_;
  const InstallRequest request_;
  const catalog::Catalog& catalog_;
  const fetch::Fetcher& fetcher_;
  InstallResult result_{.is_dry_run = workspace_.options().dry_run};
  observe::Observation& seen_ = result_.seen;
  const assess::InstallPlan& plan_ = result_.assessment.plan;
  components::Goal goal_;
  std::map<std::string, Digest> unpinned_;
  std::map<Digest, std::string> downloads_;  ///< their labels
  AppPackages packages_{workspace_, seen_, catalog_, fetcher_, downloads_};
};

}  // namespace

python::Environment environment_for(const std::optional<Path>& named, const InstallRequest& request,
                                    const catalog::Catalog& catalog) {
  const InstallRequest whole = with_auto_filled_in(request, windows_system_folder().has_value());
  return assess::choose_environment(whole, observe::observe_folder(named, whole.python.has_value(), catalog), catalog);
}

InstallResult install(Workspace& workspace, const InstallRequest& request, const catalog::Catalog& catalog,
                      const fetch::Fetcher& fetcher, const BeforeFetching& before_fetching) {
  return Installer(workspace, request, catalog, fetcher).run(before_fetching);
}

}  // namespace zludapack::operations
