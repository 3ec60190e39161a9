#include "torch/swap.hpp"

#include "python/wheel.hpp"

namespace zludapack::torch {
namespace {

constexpr std::string_view kSite = "lib/site-packages/";

Strings lines_of(const Path& file) { return split(read_text(file, python::Record::kMaxSize).value_or(""), '\n'); }

InstalledPackage read_package(const Path& info) {
  const bool is_egg = lower(info.name()).ends_with(".egg-info");
  // distutils wrote the metadata as a lone file.
  const Path file = is_file(info) ? info : locate(info, is_egg ? "PKG-INFO" : "METADATA");
  const python::WheelMetadata metadata = python::parse_metadata(read_text(file, python::Record::kMaxSize).value_or(""));
  InstalledPackage package{python::package_of_info(info.name()), metadata.version, metadata.requirements, info.name()};
  if (is_egg && is_folder(info) && package.requirements.empty()) {
    for (const auto& line : lines_of(locate(info, "requires.txt"))) {
      if (line.starts_with('[')) break;  // the extras
      package.requirements.push_back(line);
    }
  }
  return package;
}

/// What a package has, by path from site-packages.
struct Claims {
  Strings files;
  Strings guesses;  ///< files or folders that it would have, going by its names

  void guess_module(const std::string& name) {
    if (!is_word(name, "_")) return;
    for (const char* ending : {"", ".py", ".libs"}) guesses.push_back(name + ending);
  }
};

Claims claims_of(const Path& site, const InstalledPackage& package) {
  Claims claims{.guesses = {package.info}};
  const Path info = site / package.info;
  if (is_folder(info)) {
    const python::Record record(read_text(locate(info, "RECORD"), python::Record::kMaxSize).value_or(""));
    for (const auto& row : record.rows()) claims.files.push_back(row.path);
    for (const auto& line : lines_of(locate(info, "installed-files.txt")))
      claims.files.push_back(package.info + "/" + line);
    if (!claims.files.empty()) return claims;
    for (const auto& line : lines_of(locate(info, "top_level.txt"))) claims.guess_module(line);
    bool in_scripts = false;
    for (const auto& line : lines_of(locate(info, "entry_points.txt"))) {
      if (line.starts_with('[')) {
        in_scripts = line == "[console_scripts]" || line == "[gui_scripts]";
      } else if (in_scripts) {
        claims.guesses.push_back("../../Scripts/" + trim(line.substr(0, line.find('='))) + ".exe");
      }
    }
  }
  claims.guess_module(replace_all(package.name, "-", "_"));
  return claims;
}

/// The paths in which the packages that stay have something.
class SharedPaths {
 public:
  void add(const std::string& path) {
    std::string key = fold_case(path);
    while (keys_.insert(key).second && contains(key, '/')) key.resize(key.rfind('/'));
  }

  bool has(const std::string& path) const { return keys_.contains(fold_case(path)); }

  /// The outermost folder around the file that can go as a whole, or else the file. Outside site-packages that is
  /// always the file, since Python's own files and conda's are in no RECORD.
  std::string holder_of(const std::string& file) const {
    if (!lower(file).starts_with(kSite)) return file;
    for (size_t end = file.find('/', kSite.size()); end != std::string::npos; end = file.find('/', end + 1)) {
      std::string folder = file.substr(0, end);
      if (folder.ends_with("/__pycache__")) break;
      if (!has(folder)) return folder;
    }
    return file;
  }

 private:
  std::set<std::string> keys_;
};

}  // namespace

std::vector<InstalledPackage> read_packages(const python::Environment& env) {
  std::vector<InstalledPackage> packages;
  for (const auto& name : list_folder(env.site())) {
    // pip marks with a tilde what it was removing when it was cut short.
    if (name.starts_with('~')) continue;
    if (matches_glob("?*.dist-info", name) || matches_glob("?*.egg-info", name))
      packages.push_back(read_package(env.site() / name));
  }
  return packages;
}

std::vector<RelPath> paths_of_packages(const python::Environment& env, const std::vector<InstalledPackage>& installed,
                                       const Strings& names) {
  SharedPaths shared;
  std::vector<Claims> leaving(1);
  for (const auto& name : names) leaving[0].guess_module(replace_all(name, "-", "_"));
  for (const auto& package : installed) {
    check_interrupt();
    Claims claims = claims_of(env.site(), package);
    if (contains(names, package.name)) {
      leaving.push_back(std::move(claims));
      continue;
    }
    for (const auto* paths : {&claims.files, &claims.guesses}) {
      for (const auto& path : *paths) shared.add(python::path_from_root(path));
    }
  }

  std::map<std::string, std::string> found;
  const auto add = [&](const std::string& path) { found.try_emplace(fold_case(path), path); };
  for (const auto& [recorded, guesses] : leaving) {
    for (const auto& path : recorded) {
      const std::string file = python::path_from_root(path);
      const std::string holder = shared.holder_of(file);
      // A list of files can name a folder too, which must not take others' files along.
      const bool is_whole = holder != file;
      if (is_whole || (!RelPath::problem(file) && !is_folder(locate(env.root, file)))) add(holder);
    }
    for (const auto& path : guesses) {
      if (!shared.has(python::path_from_root(path))) add(python::path_from_root(path));
    }
  }

  std::vector<RelPath> paths;
  for (const auto& [key, text] : found) {
    if (RelPath::problem(text)) continue;
    const RelPath path = spelled(env.root, RelPath(text));
    if (inspect(env.root / path).kind != FileKind::Missing) paths.push_back(path);
  }
  return paths;
}

}  // namespace zludapack::torch
