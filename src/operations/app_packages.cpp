#include "operations/app_packages.hpp"

#include <fmt/format.h>

#include "bundle/zluda_source.hpp"
#include "change/shared_store.hpp"
#include "platform/system.hpp"
#include "python/project.hpp"
#include "python/record.hpp"
#include "python/venv.hpp"

namespace zludapack::operations {
namespace {

void unpack_python(Disk& disk, const catalog::PythonPin& python, const Bytes& archive, Reporter& reporter) {
  change::SharedStore store(change::Gate(disk, observe::user_python_folder(), reporter));
  // Another setup may have unpacked it meanwhile, and be running it.
  if (is_file(observe::user_python_folder() / python.version / "python.exe") &&
      change::is_whole_in_store(observe::user_python_folder(), python.version))
    return;
  const FileSet files = python::load_python_archive(archive, "Python " + python.version);
  const change::NewTree tree{store.work() / "new/python", files.records()};
  TreeWriter writer(disk, tree.folder, 1);
  uint64_t done = 0;
  const uint64_t total = files.total_size();
  for (const auto& file : files) {
    writer.write(file.path, [&](Sink& sink) { file.content.copy_to(sink, file.path.str()); });
    reporter.progress({Phase::Unpack, "Python " + python.version, done += file.content.size, total});
  }
  writer.finish();
  store.put(tree, python.version);
  reporter.note(fmt::format("Unpacked Python {} into {}", python.version,
                            (observe::user_python_folder() / python.version).display()));
}

/// An installer adds INSTALLER to the RECORD last. A power cut can also leave a file empty.
bool is_half_written(const Path& site, const torch::InstalledPackage& package) {
  const python::Record record(read_text(site / package.info / "RECORD", python::Record::kMaxSize).value_or(""));
  return record.find(package.info + "/INSTALLER") == nullptr ||
         std::ranges::any_of(record.rows(), [&](const python::RecordRow& row) {
           return row.size > 0U && !change::is_bytecode(row.path) && inspect(real_path(site / row.path)).size == 0;
         });
}

fetch::Fetcher fetcher_of_tools(const Workspace& workspace, const fetch::Fetcher& fetcher) {
  fetch::FetchSettings settings = fetcher.settings();
  settings.fill_cache = settings.fill_cache || workspace.options().fetches_tools;
  return {fetcher.disk(), settings, workspace.reporter()};
}

}  // namespace

AppPackages::AppPackages(Workspace& workspace, observe::Observation& seen, const catalog::Catalog& catalog,
                         const fetch::Fetcher& fetcher, std::map<Digest, std::string>& downloads)
    : workspace_(workspace),
      env_(workspace.env()),
      seen_(seen),
      catalog_(catalog),
      fetcher_(fetcher_of_tools(workspace, fetcher)),
      downloads_(downloads) {}

void AppPackages::get_python() {
  const fetch::Download download = download_of(*seen_.lacking_python);
  const fetch::Fetched archive = fetcher_.fetch_file(download);
  downloads_[archive.sha256] = download.label;
  unpack_python(workspace_.disk(), *seen_.lacking_python, archive.bytes, workspace_.reporter());
  seen_.lacking_python = nullptr;
  seen_.is_base_missing = false;
}

Path AppPackages::interpreter() const {
  return seen_.machine.is_windows ? env_.base.value() / "python.exe" : find_on_path("python3").value_or(Path());
}

bool AppPackages::get_tools() {
  if (uv_) return true;
  Bytes wheel;
  if (!seen_.machine.is_windows) {
    if (!find_on_path("uv")) return false;
  } else if (fetcher_.settings().fill_cache) {
    if (seen_.lacking_python != nullptr) get_python();
    wheel = resolve::fetch_uv(interpreter(), catalog_, fetcher_, workspace_.reporter());
    downloads_[catalog_.packages.uv_sha256] = resolve::download_of_uv(catalog_).label;
  } else {
    wheel = fetcher_.cache().open(catalog_.packages.uv_sha256);
    if (seen_.lacking_python != nullptr || !wheel) return false;
  }
  uv_.emplace(interpreter(), wheel, fetcher_, workspace_.reporter());
  imported_ = python::modules_imported_in(seen_.app.value().folder);
  return true;
}

void AppPackages::resolve(const assess::InstallPlan& plan) {
  observe::Requirements& requirements = seen_.requirements.value();
  const auto error = failure_of([&] { requirements.lacks_tools = !get_tools(); });
  if (error) requirements.failure = {*error};
  if (!uv_) return;
  // What is built on Linux would be of no use on Windows.
  const bool is_windows = seen_.machine.is_windows;
  const resolve::Question question{.app = seen_.app.value(),
                                   .imported = imported_,
                                   .inputs = requirements.inputs,
                                   .python = env_.python_version,
                                   .interpreter = is_windows ? interpreter() : Path(),
                                   .torches = *plan.torches,
                                   .release = *plan.torch_to_resolve,
                                   .overrules_app = plan.overrules_app,
                                   .demands = requirements.demands,
                                   .installed = seen_.packages,
                                   .may_build = is_windows && !workspace_.options().dry_run};
  resolve::Answer answer = resolve::resolve_packages(*uv_, question, catalog_, workspace_.reporter());
  if (answer.demand) requirements.demands.push_back(*answer.demand);
  requirements.resolved = std::move(answer.lock);
  requirements.failure = std::move(answer.failure);
}

void AppPackages::begin(resolve::Lock lock) const {
  // So that a rollback of torch alone leaves nothing to bring up to date.
  const resolve::Lock* last = seen_.is_unfinished ? nullptr : seen_.requirements.value().current();
  const auto stays = [&](const auto& package) { return package.version.empty() || package.is_among(seen_.packages); };
  if (last != nullptr && std::ranges::all_of(lock.packages, stays)) {
    lock.also_fits = last->also_fits;
    if (!contains(lock.also_fits, last->torch)) lock.also_fits.push_back(last->torch);
  }
  if (!env_.is_planned) change::require_unused({env_.python});
  if (!python::is_unfinished(env_))
    write_file(workspace_.disk(), env_.root / python::kUnfinishedName, bytes_of(std::string(python::kUnfinishedText)));
  // A lock that is not ours is the user's.
  if (is_file(env_.root / resolve::kLockName) && !seen_.requirements.value().installed)
    discard({RelPath(std::string(resolve::kLockName))});
  write_file(workspace_.disk(), env_.root / resolve::kLockName, bytes_of(resolve::format_lock(lock, env_.root)));
}

void AppPackages::discard(const std::vector<RelPath>& paths) const {
  Disk& disk = workspace_.disk();
  const change::Gate gate(disk, env_.root, workspace_.reporter());
  const change::Trash trash{RelPath(".zludapack-old-packages"), {{"packages", {}}}};
  gate.clear(trash);
  for (const auto& path : paths) {
    const Path place = env_.root / trash.folder / "packages" / path;
    make_folders(disk, place.parent());
    disk.rename(env_.root / path, place);
  }
  gate.clear(trash);
}

void AppPackages::remove_outdated(const resolve::Lock& lock) const {
  Strings names;
  std::vector<RelPath> paths;
  // The swap of torch has changed them since they were seen.
  const std::vector<torch::InstalledPackage> installed = torch::read_packages(env_);
  for (const auto& package : installed) {
    const auto next = std::ranges::find(lock.packages, package.name, &resolve::LockedPackage::name);
    if (next == lock.packages.end()) continue;
    const bool is_other = !next->version.empty() && !next->is_among({package});
    if (!is_other && !(seen_.is_unfinished && is_half_written(env_.site(), package))) continue;
    // Without a RECORD nothing shows that its files are uv's own, and uv writes them again.
    if (is_file(env_.site() / package.info / "RECORD")) {
      names.push_back(package.name);
    } else {
      paths.push_back(env_.site_packages / package.info);
    }
  }
  if (!names.empty()) std::ranges::copy(torch::paths_of_packages(env_, installed, names), std::back_inserter(paths));
  // A package is known by that folder, so after a kill the next run finds the rest.
  std::ranges::stable_sort(paths, {}, [](const RelPath& path) { return path.str().ends_with("-info"); });
  discard(paths);
}

void AppPackages::install(const resolve::Lock& lock) const {
  Reporter& reporter = workspace_.reporter();
  const std::string& app = seen_.app.value().name();
  remove_outdated(lock);
  resolve::install_packages(uv_.value(), lock, env_, app, reporter);
  // torch has a third of the files, and was synced as it was laid down.
  workspace_.disk().sync_tree(env_.site(), env_.site() / "torch");
  const std::string name(python::kUnfinishedName);
  change::Evidence evidence;
  evidence.add(change::KnownFile{RelPath(name), python::kUnfinishedText.size(), 0, sha256_of(python::kUnfinishedText)});
  change::Gate(workspace_.disk(), env_.root, reporter).drop(env_.root / name, name, evidence);
  reporter.note(fmt::format("Installed the {} of {}", count_of(lock.packages.size(), "package"), app));
}

bool fetch_uv_beside(const std::vector<fetch::Download>& downloads, const catalog::Catalog& catalog,
                     const fetch::Fetcher& fetcher, Reporter& reporter) {
  for (const auto& download : downloads) {
    const catalog::PythonPin* pin = download.sha256 ? catalog.find_python(*download.sha256) : nullptr;
    if (pin == nullptr || !pin->is_standalone) continue;
    const auto error = failure_of([&] {
      Path python = find_on_path("python3").value_or(Path("python3"));
      if (windows_system_folder()) {
        unpack_python(fetcher.disk(), *pin, fetcher.fetch(download), reporter);
        python = observe::user_python_folder() / pin->version / "python.exe";
      }
      resolve::fetch_uv(python, catalog, fetcher, reporter);
    });
    if (error) reporter.warn(fmt::format("uv is left out: {}", error->what()), error->fix());
    return !error;
  }
  return false;
}

}  // namespace zludapack::operations
