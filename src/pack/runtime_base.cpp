#include "pack/runtime_base.hpp"

#include <fmt/format.h>

#include <set>

#include "archive/reader.hpp"
#include "base/parallel.hpp"
#include "base/url.hpp"
#include "catalog/release.hpp"
#include "python/environment.hpp"
#include "python/lock_file.hpp"
#include "python/wheel.hpp"

namespace zludapack {
namespace {

Error unfit_base(const std::string& message, std::string hint) {
  return {Fault::Unsuitable, "bad-base", message, std::move(hint)};
}

Version python_version_among(const Strings& names, const std::string& place) {
  for (const auto& name : names) {
    if (const auto version = python_version_in_name(name, ".dll"); version && has_name(names, "python.exe"))
      return *version;
  }
  throw unfit_base(place + " is not an embedded Python: it lacks python.exe or python3XY.dll",
                   "use python.org's embeddable zip, or a folder made from it");
}

Version python_version_of(const FileSet& files, const std::string& place) {
  Strings names;
  for (const auto& file : files) names.push_back(file.path.str());
  return python_version_among(names, place);
}

/// `--exclude-files`. A pattern without a slash matches a name in any folder, and a folder takes all that it holds.
class Exclusions {
 public:
  explicit Exclusions(const Strings& patterns) {
    for (const auto& pattern : patterns) {
      const std::string glob = trim(replace_all(pattern, "\\", "/"), "/");
      rules_.push_back({pattern, contains(glob, '/') ? glob : "**/" + glob, false});
    }
  }

  void apply(FileSet& files) {
    std::vector<RelPath> dropped;
    for (const auto& file : files) {
      if (excludes(file.path)) dropped.push_back(file.path);
    }
    leave_out(files, dropped);
  }

  void warn_of_idle_rules(Reporter& reporter) const {
    for (const auto& rule : rules_) {
      if (!rule.matched) reporter.warn(fmt::format("--exclude-files {} matches nothing", rule.pattern));
    }
  }

 private:
  struct Rule {
    std::string pattern;
    std::string glob;
    bool matched;
  };

  bool excludes(const RelPath& path) {
    bool excluded = false;
    const auto in_site = rules_.empty() ? std::nullopt : path.below(bundled_site_packages());
    for (auto& rule : rules_) {
      const auto matches = [&](const RelPath& text) {
        return matches_glob(rule.glob, text.str()) || matches_glob(rule.glob + "/**", text.str());
      };
      if (matches(path) || (in_site && matches(*in_site))) excluded = rule.matched = true;
    }
    return excluded;
  }

  std::vector<Rule> rules_;
};

struct Package {
  LockedWheel source;
  bool is_locked = true;
  FileSet files;
  BundleInput input;
};

std::string license_of(const FileSet& wheel) {
  std::string license;
  for (const auto& [path, content] : wheel) {
    if (path.name() != "METADATA" || !matches_glob("*.dist-info/METADATA", path.str())) continue;
    for (const auto& line : split(content.read(), '\n')) {
      if (line.starts_with("License-Expression:")) return trim(line.substr(19));
      if (line.starts_with("License:") && license.empty()) license = trim(line.substr(8, 100));
    }
  }
  return license;
}

void open_package(Package& package, const Fetcher& fetcher) {
  const LockedWheel& wheel = package.source;
  Bytes bytes;
  if (!wheel.url.empty()) {
    bytes = fetcher.fetch({wheel.file_name, wheel.url, wheel.sha256, wheel.size, 8 * kGiB, "--wheel"});
  } else {
    require_file(wheel.path, "the wheel");
    bytes = open_file(wheel.path);
    if (package.is_locked) require_hash(bytes, wheel.sha256, wheel.path.display());
  }
  const FileSet files = load_archive(bytes, wheel.file_name, kBundleLimits);
  package.files = lay_out_wheel(files, wheel.file_name);
  package.input = {wheel.file_name, public_url(wheel.url),
                   package.is_locked ? wheel.sha256 : sha256_of(*stream_of(bytes)), license_of(files)};
}

std::vector<Package> list_packages(const RuntimeSpec& spec, const Version& python) {
  std::vector<Package> packages;
  Strings given;
  for (const auto& path : spec.wheels) {
    const auto name = WheelName::parse(path.name());
    if (!name || !name->fit(python)) {
      throw usage_error(fmt::format("{} is not a wheel for Python {} on win_amd64", path.name(), python.first(2).str()),
                        "pass one that is, under the file name that it was built with");
    }
    if (contains(given, name->package))
      throw usage_error(fmt::format("two wheels of {} were given", name->package), "pass one");
    given.push_back(name->package);
    packages.push_back({{.file_name = path.name(), .path = path}, false});
  }
  if (spec.lock) {
    require_file(*spec.lock, "the lock file");
    const std::string text = decode_text(read_file(*spec.lock, 32 * kMiB));
    for (auto& wheel : read_lock_file(text, *spec.lock, python, given)) packages.push_back({std::move(wheel)});
  }
  std::ranges::sort(packages, {}, [](const Package& package) { return lower(package.source.file_name); });
  return packages;
}

void add_package(RuntimeBase& base, const Package& package) {
  for (const auto& [path, content] : package.files) {
    const Content* other = base.files.find(path);
    if (other != nullptr && other->digest() != content.digest()) {
      throw usage_error(fmt::format("{} holds {}, and the runtime has another file there already",
                                    package.source.file_name, path.display()),
                        "drop one of the two packages, or that file with --exclude-files");
    }
    if (other == nullptr) base.files.add(path, content);
  }
  base.inputs.push_back(package.input);
}

void require_movable(const Path& base) {
  if (!is_folder(base)) throw Error(Fault::Usage, "not-found", base.display() + " is not a folder", "check the path");
  if (exists(locate(base, "pyvenv.cfg"))) {
    throw unfit_base(base.display() + " is a venv, which cannot be moved to another PC",
                     "pass an embedded Python with --base, or assemble one with --python and --lock");
  }
}

RuntimeBase load_python(const RuntimeRecipe& recipe, const std::string& python, const Catalog& catalog,
                        const Fetcher& fetcher) {
  if (recipe.spec.base) return {scan_folder(*recipe.spec.base), {}};
  const auto pin = std::ranges::find(catalog.pythons, python, &PythonPin::version);

  const Bytes zip =
      recipe.python_zip ? open_file(*recipe.python_zip) : fetcher.fetch(download_of(catalog.python(python)));
  const Digest digest = sha256_of(*stream_of(zip));
  const bool is_pinned = pin != catalog.pythons.end() && pin->sha256 == digest;
  const std::string name = is_pinned ? url_file_name(pin->url) : recipe.python_zip.value().name();
  return {load_archive(zip, name, kReleaseLimits), {{name, is_pinned ? public_url(pin->url) : "", digest, "PSF-2.0"}}};
}

}  // namespace

std::string python_label(const RuntimeRecipe& recipe, const Catalog& catalog) {
  if (const auto& base = recipe.spec.base) {
    require_movable(*base);
    return python_version_among(list_folder(*base), base->display()).str();
  }
  const Path& zip = recipe.python_zip.value();
  require_file(zip, "the Python zip");
  if (const auto pin = std::ranges::find(catalog.pythons, hash_file(zip), &PythonPin::sha256);
      pin != catalog.pythons.end())
    return pin->version;
  const Version inside = python_version_of(load_archive(open_file(zip), zip.display(), kReleaseLimits), zip.display());
  const Version named(zip.name().substr(zip.name().find('-') + 1));
  return (named.size() == 3 && named.first(2) == inside ? named : inside).str();
}

RuntimeBase load_runtime_base(const RuntimeRecipe& recipe, const std::string& python, const Catalog& catalog,
                              const Fetcher& fetcher, Reporter& reporter) {
  std::vector<Package> packages = list_packages(recipe.spec, Version(python));
  RuntimeBase base = load_python(recipe, python, catalog, fetcher);
  if (!recipe.spec.base && python_version_of(base.files, "the Python zip") != Version(python).first(2)) {
    throw unfit_base(fmt::format("the zip for Python {} holds another version", python),
                     "correct its [[python]] table");
  }
  // Downloads wait on the network more than on a core.
  parallel_for(packages.size(), std::max(recipe.jobs, 4U), [&](size_t i) { open_package(packages[i], fetcher); });
  Exclusions exclusions(recipe.spec.exclude_files);
  exclusions.apply(base.files);
  for (auto& package : packages) {
    exclusions.apply(package.files);
    add_package(base, package);
  }
  exclusions.warn_of_idle_rules(reporter);
  return base;
}

void leave_out(FileSet& files, const std::vector<RelPath>& paths) {
  if (paths.empty()) return;
  std::set<std::string> rows_to_drop;
  for (const auto& path : paths) {
    files.remove(path);
    const auto in_site = path.below(bundled_site_packages());
    rows_to_drop.insert(in_site ? in_site->key() : "../../" + path.key());
  }
  std::vector<FileEntry> rewritten;
  for (const auto& [path, content] : files) {
    if (!path.str().ends_with("/RECORD") || !matches_glob("Lib/site-packages/*.dist-info/RECORD", path.str())) continue;
    std::vector<RecordRow> rows = Record(content.read()).rows();
    if (std::erase_if(rows, [&](const RecordRow& row) { return rows_to_drop.contains(fold_case(row.path)); }) > 0) {
      rewritten.push_back({path, Content::of_text(format_record(rows))});
    }
  }
  for (const auto& [path, content] : rewritten) files.put(path, content);
}

}  // namespace zludapack
