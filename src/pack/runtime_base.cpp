#include "pack/contents.hpp"

#include <fmt/format.h>

#include "archive/archive.hpp"
#include "pe/image.hpp"
#include "python/venv.hpp"
#include "util/url.hpp"

namespace zludapack::pack {
namespace {

Error unfit_base(const std::string& message, std::string hint) {
  return {Fault::Unsuitable, "bad-base", message, std::move(hint)};
}

/// `python3XY.dll`.
std::string python_dll_among(const Strings& names, const std::string& place) {
  for (const auto& name : names) {
    if (python::python_version_in_name(name, ".dll") && has_name(names, "python.exe")) return name;
  }
  throw unfit_base(place + " is not an embedded Python: it lacks python.exe or python3XY.dll",
                   "use python.org's embeddable zip, or a folder made from it");
}

/// With the patch level, if the DLL tells it.
Version python_version_of(const FileSet& files, const std::string& place) {
  Strings names;
  for (const auto& file : files) {
    if (!contains(file.path.str(), '/')) names.push_back(file.path.str());
  }
  const std::string name = python_dll_among(names, place);
  const std::string dll = files.find(RelPath(name))->read();
  if (pe::is_for_another_processor(*bytes_of(dll))) {
    throw unfit_base(place + " is a 32-bit or ARM Python, and torch needs one for x64",
                     "use python.org's embeddable zip whose name ends in embed-amd64.zip");
  }
  Version named = python::python_version_in_name(name, ".dll").value();
  const Version stamped = pe::file_version(dll);
  if (stamped.first(2) != named) return named;
  // Python stamps 3.12.10 as 3.12.10150, where the last three digits stand for "final".
  return Version(fmt::format("{}.{}", named.str(), stamped[2] / 1000));
}

void require_movable(const Path& base) {
  if (!is_folder(base)) throw Error(Fault::Usage, "not-found", base.display() + " is not a folder", "check the path");
  if (exists(locate(base, "pyvenv.cfg"))) {
    throw unfit_base(base.display() + " is a venv, which cannot be moved to another PC",
                     "pass an embedded Python with --base, or assemble one with --python and --lock");
  }
}

RuntimeBase load_python(const RuntimeRecipe& recipe, const std::string& python, const catalog::Catalog& catalog,
                        const fetch::Fetcher& fetcher, Reporter& reporter, PrivateFiles& private_files) {
  if (const auto& base = recipe.spec.base)
    return {scan_folder(*base, [&](const std::string& path) { return private_files.skips(path, *base / path); }), {}};
  const auto pin = std::ranges::find(catalog.pythons, python, &catalog::PythonPin::version);
  const Bytes zip =
      recipe.python_zip ? open_file(*recipe.python_zip) : fetcher.fetch(catalog::download_of(catalog.python(python)));
  const Digest digest = sha256_of(*stream_of(zip));
  const bool is_pinned = pin != catalog.pythons.end() && pin->sha256 == digest;
  const std::string name = is_pinned ? url_file_name(pin->url) : recipe.python_zip.value().name();
  if (!is_pinned && pin != catalog.pythons.end())
    reporter.warn(fmt::format("{} differs from the pinned Python {}, and is used as you gave it", name, python));
  return {python::load_python_archive(zip, name), {{name, is_pinned ? public_url(pin->url) : "", digest, "PSF-2.0"}}};
}

void add_package(RuntimeBase& base, const Package& package) {
  for (const auto& [path, content] : package.files) {
    const Content* other = base.files.find(path);
    if (other != nullptr && other->digest() != content.digest()) {
      const std::string owner = package_listing(base.files, path).value_or("Python");
      throw usage_error(fmt::format("{} and {} each have their own {}", package.input.name,
                                    replace_all(owner, ".dist-info", ""), path.display()),
                        "leave one of the two packages out (uv export has --no-emit-package); or, if neither needs "
                        "that file, drop it with --exclude-files");
    }
  }
  // Only now, or the package's own RECORD would pass for the other owner's.
  for (const auto& [path, content] : package.files) {
    if (base.files.find(path) == nullptr) base.files.add(path, content);
  }
  base.inputs.push_back(package.input);
}

/// python.org's embeddable zip has none.
void warn_of_tkinter(const FileSet& runtime, Reporter& reporter) {
  for (const char* module : {"DLLs/_tkinter.pyd", "_tkinter.pyd", "Lib/site-packages/_tkinter.pyd"}) {
    if (runtime.find(RelPath(module)) != nullptr) return;
  }
  const FileSet app = runtime.below(bundle::app_folder());
  for (const auto& [path, content] : app) {
    if (!lower(path.str()).ends_with(".py") || content.size > kMiB) continue;
    for (const auto& line : split(content.read(), '\n')) {
      if (!has_text(line, "tkinter") || !(line.starts_with("import ") || line.starts_with("from "))) continue;
      return reporter.warn(fmt::format("{} imports tkinter, which this Python lacks", path.display()),
                           to_run({"zludapack", "list"}, "give --python a standalone one; to list them"));
    }
  }
}

void exclude_from_python(FileSet& files, Exclusions& exclusions, const Version& python) {
  const std::string stem = fmt::format("python{}{}", python[0], python[1]);
  std::vector<RelPath> needed{RelPath("python.exe"), RelPath(stem + ".dll"), RelPath(stem + ".zip")};
  std::erase_if(needed, [&](const RelPath& path) { return files.find(path) == nullptr; });
  exclusions.apply(files);
  for (const auto& path : needed) {
    if (files.find(path) != nullptr) continue;
    throw usage_error(fmt::format("--exclude-files drops {}, without which the runtime cannot start", path.str()),
                      "tie the pattern to a folder, as in Scripts/*.exe");
  }
}

}  // namespace

std::string python_label(const RuntimeRecipe& recipe, const catalog::Catalog& catalog) {
  if (const auto& base = recipe.spec.base) {
    require_movable(*base);
    return python::python_version_in_name(python_dll_among(list_folder(*base), base->display()), ".dll").value().str();
  }
  const Path& zip = recipe.python_zip.value();
  require_file(zip, "the Python zip");
  if (const catalog::PythonPin* pin = catalog.find_python(hash_file(zip))) return pin->version;
  const Version inside = python_version_of(python::load_python_archive(open_file(zip), zip.display()), zip.display());
  const Version named(zip.name().substr(zip.name().find('-') + 1));
  return (named.size() == 3 && named.first(2) == inside.first(2) ? named : inside).str();
}

RuntimeBase load_runtime_base(const RuntimeRecipe& recipe, const std::string& python, const catalog::Catalog& catalog,
                              const fetch::Fetcher& fetcher, Reporter& reporter) {
  const Version label(python);
  // For its refusals alone, so that nobody waits for a download first.
  if (!recipe.spec.base && !recipe.python_zip) choose_wheels(recipe.spec, label);
  PrivateFiles private_files(catalog::read_leave_out_rules(catalog.manifests));
  RuntimeBase base = load_python(recipe, python, catalog, fetcher, reporter, private_files);
  const Version found =
      python_version_of(base.files, recipe.spec.base ? recipe.spec.base->display() : "the Python zip");
  if (found.first(2) != label.first(2)) {
    throw unfit_base(fmt::format("the zip for Python {} holds another version", python),
                     "correct its [[python]] table");
  }
  const Version& version = label.size() == 3 ? label : found;
  auto packages = open_packages(choose_wheels(recipe.spec, version), version, recipe.jobs, fetcher, reporter);
  for (const auto& package : packages) {
    for (const auto& old : remove_package(base.files, package.name))
      reporter.note(
          fmt::format("Replaced the base's {} with {}", replace_all(old, ".dist-info", ""), package.input.name));
  }
  Exclusions exclusions(recipe.spec.exclude_files);
  exclude_from_python(base.files, exclusions, version);
  for (auto& package : packages) {
    exclusions.apply(package.files);
    add_package(base, package);
  }
  if (recipe.app) add_app(base.files, *recipe.app, exclusions, private_files);
  private_files.refuse_keys(base.files);
  private_files.report(reporter);
  if (recipe.app) check_entry_point(fetcher.disk(), base.files, recipe.app->spec, version, reporter);
  if (recipe.app) warn_of_tkinter(base.files, reporter);
  exclusions.warn_of_idle_rules(reporter);
  warn_of_unmet_requirements(base.files, version, reporter);
  return base;
}

}  // namespace zludapack::pack
