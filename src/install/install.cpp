#include "install/install.hpp"

#include "base/url.hpp"
#include "catalog/hook_facts.hpp"
#include "components/kernel_pack.hpp"
#include "components/torch.hpp"
#include "install/known_apps.hpp"
#include "install/own_python.hpp"
#include "python/venv.hpp"
#include "sdk/installer.hpp"
#include "sdk/store.hpp"

namespace zludapack {
namespace {

/// A bad input is one problem among others, and does not hide them.
std::optional<Error> fault_of(const std::function<void()>& read) {
  try {
    read();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    return error;
  }
}

/// Resolves, fetches the first thing that is missing, adds what that told to the observation, and resolves again.
class Installer {
 public:
  Installer(Workspace& workspace, const InstallRequest& request, const Catalog& catalog, const Fetcher& fetcher)
      : workspace_(workspace),
        env_(workspace.env()),
        reporter_(workspace.reporter()),
        request_(request),
        catalog_(catalog),
        fetcher_(fetcher) {}

  InstallResult run(const BeforeFetching& before_fetching) {
    look();
    if (!resolves()) return result_;
    if (const auto& swap = resolution_.torch_swap) workspace_.rehearse(paths_leaving(env_, *swap, seen_.packages));
    if (request_.finishes()) {
      result_.downloads = list_downloads(request_, resolution_, env_, catalog_, fetcher_);
      result_.room = room_for(result_.downloads, env_, fetcher_);
      if (workspace_.options().dry_run && (!result_.downloads.empty() || resolution_.sdk_to_unpack || env_.is_planned))
        return result_;
      require_room(result_.room, "this install");
      if (before_fetching) before_fetching(resolution_);
    }
    if (!env_.is_planned) workspace_.lock();
    while (get_first_missing()) {
      if (!resolves()) return result_;
    }
    for (const auto& note : resolution_.notes) reporter_.note(note);
    get_torch();
    complete_goal();
    // Only now, so that a download that fails leaves the app's folder as it was.
    if (env_.is_planned) make_venv(workspace_.disk(), env_, !requirement_files(seen_.app.value()).empty());
    result_.change = reach(workspace_, goal_);
    if (workspace_.options().dry_run) return result_;
    if (seen_.machine.is_windows) try_to([&] { remember(); });
    // Elsewhere its pip cannot run, and the venv stays unfinished for the PC that it is meant for.
    if (request_.python && seen_.app && seen_.machine.is_windows && is_unfinished(env_))
      install_requirements(workspace_.disk(), env_, *seen_.app, fetcher_.settings(), reporter_);
    return result_;
  }

 private:
  void look() {
    seen_ = observe(env_, workspace_.state(), catalog_);
    if (request_.finishes() || seen_.has_launcher) observe_app(seen_, workspace_.state(), catalog_);
    read_inputs();
    look_at_pc();
  }

  void look_at_pc() {
    const auto bound = seen_.installed ? bound_sdk(env_, seen_.installed->choices) : std::nullopt;
    auto sdks = seen_.given_sdk ? std::vector{*seen_.given_sdk} : sdks_with(bound);
    // It then counts as absent, and unpacking it mends it.
    if (request_.sdk && !seen_.given_sdk)
      std::erase_if(sdks, [&](const HipSdk& sdk) { return has_lost_files(sdk, seen_.user_sdks); });
    seen_.machine = look_at_machine(view_sdks(sdks, catalog_.gpus), catalog_);
  }

  /// The files that the request names on this PC go into the goal, and what they are into the observation.
  void read_inputs() {
    const auto read_sdk = [&] {
      if (request_.hip_path) seen_.given_sdk = require_sdk(*request_.hip_path);
      if (request_.sdk_file) require_file(*request_.sdk_file, "AMD's installer");
    };
    const auto read_zluda = [&] {
      if (!request_.build.from || is_url(*request_.build.from)) return;
      goal_.zluda = load_zluda(request_.build, catalog_, fetcher_, reporter_);
      seen_.build_at_hand = goal_.zluda.build;
    };
    for (const auto& error : {fault_of(read_sdk), fault_of(read_zluda)}) {
      if (error) seen_.bad_inputs.push_back(*error);
    }
    if (!request_.rocblas) return;
    seen_.pack.reset();
    seen_.is_pack_new = true;
    seen_.bad_pack = fault_of([&] {
      goal_.kernel_pack = load_kernel_pack(*request_.rocblas);
      seen_.pack = facts_of_pack(goal_.kernel_pack, printable(request_.rocblas->name()));
      if (is_file(*request_.rocblas)) seen_.pack->sha256 = hash_file(*request_.rocblas);
    });
  }

  bool resolves() {
    resolution_ = resolve(request_, seen_, catalog_);
    return !resolution_.refusal();
  }

  /// What is likeliest to fail comes first. torch, the largest, tells nothing new and comes after them all.
  bool get_first_missing() {
    const bool lacks_zluda = !resolution_.is_installed_build && !seen_.build_at_hand;
    // Only its download tells which SDK a ZLUDA from elsewhere needs.
    if (resolution_.sdk_to_unpack && !(lacks_zluda && request_.build.from && !resolution_.build)) {
      get_sdk();
    } else if (lacks_zluda) {
      get_zluda();
    } else if (resolution_.pack_to_fetch != nullptr) {
      get_kernel_pack();
    } else if (const PythonPin* python = resolution_.python_to_unpack) {
      unpack_python(workspace_.disk(), *python, fetch(download_of(*python)).bytes, reporter_);
      seen_.lacking_python = nullptr;
    } else {
      return false;
    }
    return true;
  }

  void get_sdk() {
    auto [release, file] = resolution_.sdk_to_unpack.value();
    if (release == nullptr) {
      release = require_trusted_installer(file, catalog_.sdks);
      require_room({{seen_.user_sdks, (release != nullptr ? *release : catalog_.sdks.front()).room}}, "the HIP SDK");
    } else {
      file = fetch_installer(*release);
    }
    seen_.given_sdk = unpack_sdk(workspace_.disk(), file, seen_.user_sdks, reporter_, release);
    seen_.has_unpacked_sdk = true;
    look_at_pc();
  }

  Fetched fetch(const Download& download) {
    Fetched fetched = fetcher_.fetch_file(download);
    downloads_[fetched.sha256] = download.label;
    return fetched;
  }

  Path fetch_installer(const SdkRelease& release) {
    try {
      return fetch(download_of(release)).path;
    } catch (const Error& error) {
      if (error.fault() != Fault::BadData) throw;
      throw error.with_remedy(install_sdk_by_hand(&release));
    }
  }

  void get_zluda() {
    if (resolution_.build && resolution_.choices.mode == Mode::Replace &&
        !(resolution_.torch_swap && resolution_.torch_swap->brings_torch()))
      workspace_.expect_to_replace(resolution_.build->aliases);
    goal_.zluda = request_.build.from
                      ? load_zluda(request_.build, catalog_, fetcher_, reporter_)
                      : fetch_zluda(resolution_.build.value(), request_.build.sha256, fetcher_, reporter_);
    // Its DLLs can turn out to need one SDK version.
    seen_.build_at_hand = goal_.zluda.build;
  }

  void get_kernel_pack() {
    const std::string name = printable(url_file_name(resolution_.pack_to_fetch->url));
    goal_.kernel_pack = load_kernel_pack(fetch(download_of(*resolution_.pack_to_fetch, resolution_.gfx)).bytes, name);
    seen_.pack = facts_of_pack(goal_.kernel_pack, name);
    // The pack is for that SDK, whichever would rank first with it.
    seen_.given_sdk = resolution_.sdk;
    std::erase_if(seen_.machine.sdks, [&](const SdkView& view) { return view.sdk.path != seen_.given_sdk->path; });
    seen_.is_pack_new = true;
  }

  void get_torch() {
    if (!resolution_.torch_swap) return;
    NewTorch& torch = goal_.torch.emplace(NewTorch{*resolution_.torch_swap, seen_.packages});
    uint64_t size = 0;
    for (const auto& download : wheel_downloads(request_, torch.swap, env_, catalog_, fetcher_)) {
      const WantedWheel& wanted = torch.swap.wheels[torch.wheels.size()];
      torch.wheels.push_back(open_wanted_wheel(fetch(download).bytes, url_file_name(download.url), wanted));
      size += torch.wheels.back().files.total_size();
    }
    require_room({{env_.root, size}}, "the new torch");
  }

  void complete_goal() {
    if (resolution_.is_installed_build) goal_.zluda = recorded_zluda(seen_.installed.value());
    goal_.choices = resolution_.choices;
    goal_.hook_facts = facts_for_hook(catalog_);
    if (resolution_.gpu_is_new)
      goal_.choices.gpu->index = visible_index(*resolution_.sdk, catalog_.gpus, *goal_.choices.gpu);
    if (!seen_.is_pack_new && !goal_.choices.rocblas.empty())
      goal_.kernel_pack = recorded_files(*seen_.installed, kernel_pack_folder());
    if (resolution_.launcher) {
      goal_.launcher = resolution_.launcher->text;
      goal_.app = resolution_.launcher->app;
    }
  }

  void remember() const {
    const KnownApp before = recall_app(env_);
    KnownApp known = before;
    if (const auto app = seen_.app ? seen_.app : recognise_app(catalog_.profiles, env_)) {
      known.name = app->name();
      known.folder = app->folder;
    }
    known.downloads.insert(downloads_.begin(), downloads_.end());
    if (const Build& build = goal_.zluda.build; build.sha256) known.downloads[*build.sha256] = build.label();
    // A plain install has not chosen again for a new card.
    const auto& cards = seen_.machine.cards;
    if (!cards.empty() && cards[0].model && (known.card.empty() || request_.upgrade)) known.card = cards[0].label();
    if (known != before || !is_remembered(env_)) remember_app(known);
  }

  Workspace& workspace_;
  const Environment& env_;
  Reporter& reporter_;
  const InstallRequest& request_;
  const Catalog& catalog_;
  const Fetcher& fetcher_;
  InstallResult result_;
  Observation& seen_ = result_.seen;
  Resolution& resolution_ = result_.resolution;
  Goal goal_;
  std::map<Digest, std::string> downloads_;
};

}  // namespace

InstallResult install(Workspace& workspace, const InstallRequest& request, const Catalog& catalog,
                      const Fetcher& fetcher, const BeforeFetching& before_fetching) {
  return Installer(workspace, request, catalog, fetcher).run(before_fetching);
}

Resolution resolve_as_it_is(const Environment& env, const State& state, const Catalog& catalog) {
  Observation seen = observe(env, state, catalog);
  seen.machine = look_without_trust(env, seen.installed ? seen.installed->choices : Choices(), catalog);
  Resolution resolution = resolve({}, seen, catalog);
  // Elsewhere, the environment is for another PC.
  if (!seen.machine.is_windows) resolution.machine_problems.clear();
  return resolution;
}

}  // namespace zludapack
