#include "install/own_python.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/system.hpp"
#include "base/tree_writer.hpp"
#include "change/shelf.hpp"
#include "hip/sdk.hpp"
#include "python/advice.hpp"
#include "python/pip.hpp"
#include "python/venv.hpp"

namespace zludapack {

Path user_python_folder() { return user_sdk_folder().parent() / "python"; }

const PythonPin* lacking_python(const Environment& env, const Catalog& catalog) {
  if (!env.is_made_by_us || !env.base || !same_name(env.base->parent().str(), user_python_folder().str()))
    return nullptr;
  const auto pin = std::ranges::find(catalog.pythons, env.base->name(), &PythonPin::version);
  if (pin == catalog.pythons.end()) return nullptr;
  return is_file(*env.base / "python.exe") && is_whole_on_shelf(user_python_folder(), pin->version) ? nullptr : &*pin;
}

void unpack_python(Disk& disk, const PythonPin& python, const Bytes& archive, Reporter& reporter) {
  const FileSet files = load_python_archive(archive, "Python " + python.version);
  Shelf shelf(disk, user_python_folder(), reporter);
  const NewTree tree{shelf.work() / "new/python", files.records()};
  TreeWriter writer(disk, tree.folder, 1);
  uint64_t done = 0;
  const uint64_t total = files.total_size();
  for (const auto& file : files) {
    writer.write(file.path, [&](Sink& sink) { file.content.copy_to(sink, file.path.str()); });
    reporter.progress("Unpacking Python " + python.version, done += file.content.size, total);
  }
  writer.finish();
  shelf.put(tree, python.version);
  reporter.note(
      fmt::format("Unpacked Python {} into {}", python.version, (user_python_folder() / python.version).display()));
}

uint64_t remove_python(Disk& disk, const std::string& version, Reporter& reporter) {
  Shelf shelf(disk, user_python_folder(), reporter);
  const Strings versions = versions_on_shelf(user_python_folder());
  if (contains(versions, version)) return shelf.remove(version);
  throw Error(Fault::Unsuitable, "not-found",
              fmt::format("there is no Python {} in {}", version, user_python_folder().display()),
              versions.empty() ? "leave it at that: zludapack has unpacked none"
                               : "give one that is there: " + join(versions, ", "));
}

std::vector<Path> requirement_files(const App& app) {
  std::vector<Path> files;
  for (const auto& name : app.profile.requirements) {
    if (is_file(locate(app.folder, name))) files.push_back(locate(app.folder, name));
  }
  return files;
}

void install_requirements(Disk& disk, const Environment& env, const App& app, const FetchSettings& network,
                          Reporter& reporter) {
  PipJob job{.requirements = requirement_files(app), .folder = app.folder, .log = env.root / "zludapack-pip.log"};
  if (network.offline) job.variables["PIP_NO_INDEX"] = "1";
  if (!network.http.proxy.empty()) job.variables["PIP_PROXY"] = network.http.proxy;
  if (!network.http.certificates.empty()) job.variables["PIP_CERT"] = absolute(network.http.certificates).display();
  if (!job.requirements.empty()) run_pip(disk, env, job, reporter);
  const std::string name(kUnfinishedName);
  Evidence evidence;
  evidence.add(KnownFile{RelPath(name), kUnfinishedText.size(), 0, sha256_of(kUnfinishedText)});
  Gate(disk, env.root, reporter).drop(env.root / name, name, evidence);
  reporter.note(fmt::format("Installed the packages of {}", app.name()));
}

std::optional<Finding> find_unfinished_venv(const Environment& env) {
  if (!is_unfinished(env)) return std::nullopt;
  return Finding{"requirements-missing", Severity::Error, "pip has not yet installed all of the app's packages",
                 own_command(env, "install", {"--auto"}, "to go on, run")};
}

std::optional<Finding> find_missing_git(const App& app) {
  if (!app.profile.needs_git ||
      std::ranges::any_of(search_path(), [](const Path& folder) { return is_file(folder / "git.exe"); }))
    return std::nullopt;
  return Finding{"git-missing", Severity::Warning,
                 fmt::format("{} needs git to fetch some of its parts, and this PC has none", app.name()),
                 to_get("install Git for Windows first", "https://git-scm.com/download/win")};
}

}  // namespace zludapack
