#include "python/environment.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "platform/disk.hpp"
#include "platform/system.hpp"
#include "util/embedded.hpp"

namespace zludapack::python {
namespace {

void read_venv_config(const std::string& text, Environment& env) {
  std::map<std::string, std::string> config;
  for (const auto& line : split(text, '\n')) {
    const size_t equals = line.find('=');
    if (equals != std::string::npos) config[lower(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1));
  }
  env.layout = config.contains("uv") ? Layout::Uv : Layout::Venv;
  env.python = locate(env.root, "Scripts/python.exe");
  env.python_version = Version(config.contains("version") ? config["version"] : config["version_info"]);
  env.sees_base_packages = lower(config["include-system-site-packages"]) == "true";
  env.is_made_by_us = config["made-by"] == "zludapack";
  if (!config["home"].empty()) env.base = env.root.resolve(Path(config["home"]));
}

}  // namespace

Environment open_environment(const Path& root) {
  Environment env{.root = root, .python = locate(root, "python.exe")};
  env.site_packages = spelled(root, env.site_packages);
  for (const auto& name : list_folder(root, "python3*")) {
    if (const auto version = python_version_in_name(name, ".dll")) env.python_version = *version;
  }
  // An update in place can leave an older Python's file behind.
  const auto merit = [&](const std::string& name) {
    const auto version = python_version_in_name(name, "._pth");
    return version == env.python_version ? 2 : !version ? 1 : 0;
  };
  for (const auto& name : list_folder(root)) {
    if (is_pth_name(name) && (!env.pth_file || merit(name) > merit(env.pth_file->str()))) env.pth_file = RelPath(name);
  }
  if (const auto config = read_text(locate(root, "pyvenv.cfg"))) {
    read_venv_config(*config, env);
  } else if (env.pth_file) {
    env.layout = Layout::Embedded;
  } else if (is_folder(locate(root, "conda-meta"))) {
    env.layout = Layout::Conda;
  }
  env.for_linux = !is_folder(env.site()) && !list_folder(root / "lib", "python3*").empty();
  return env;
}

const RelPath& bundled_site_packages() {
  static const RelPath folder("Lib/site-packages");
  return folder;
}

bool Environment::from_microsoft_store() const { return has_text(lower(base.value_or(root).str()), "windowsapps"); }

std::string_view Environment::layout_name() const {
  constexpr std::array<std::string_view, 5> kNames{"venv", "uv", "conda", "embedded", "plain"};
  return kNames.at(static_cast<size_t>(layout));
}

Environment Environment::that_installs(const Path& file) const {
  return base && !file.below(root) ? open_environment(*base) : *this;
}

std::optional<Path> user_site(const Environment& env) {
  const auto data = variable("APPDATA");
  if (!data || variable("PYTHONNOUSERSITE") || (env.is_venv() && !env.sees_base_packages)) return std::nullopt;
  const auto pth = env.layout == Layout::Embedded && env.pth_file ? read_text(env.root / *env.pth_file) : std::nullopt;
  if (pth && (!imports_site(*pth) || with_import_site(*pth) == *pth)) return std::nullopt;
  return locate(Path(*data),
                fmt::format("Python/Python{}{}/site-packages", env.python_version[0], env.python_version[1]));
}

std::optional<Path> base_site(const Environment& env) {
  if (!env.base || !env.sees_base_packages) return std::nullopt;
  return locate(*env.base, bundled_site_packages().str());
}

std::vector<Path> site_folders(const Environment& env) {
  std::vector<Path> sites{env.site()};
  // Apps start embedded Python with -s, which hides the user's.
  if (const auto users = env.layout == Layout::Embedded ? std::nullopt : user_site(env)) sites.push_back(*users);
  if (const auto bases = base_site(env)) sites.push_back(*bases);
  return sites;
}

std::optional<Version> python_version_in_name(std::string_view name, std::string_view extension) {
  constexpr std::string_view kPrefix = "python3";
  if (!lower(name).starts_with(kPrefix) || !lower(name).ends_with(extension)) return std::nullopt;
  const auto minor = name.substr(kPrefix.size(), name.size() - kPrefix.size() - extension.size());
  if (!parse_number(minor)) return std::nullopt;
  return Version("3." + std::string(minor));
}

bool is_pth_name(std::string_view name) {
  return same_name(name, "python._pth") || python_version_in_name(name, "._pth");
}

bool imports_site(std::string_view pth_text) {
  // As Python reads it: a comment may follow.
  return std::ranges::any_of(split(pth_text, '\n'), [](const std::string& line) {
    return trim(line.substr(0, line.find('#'))) == "import site";
  });
}

const FileEntry& no_user_site() {
  static const FileEntry file{RelPath("no-user-site/encodings.py"),
                              Content::of_text(std::string(embedded_files().at("installer/app/no_user_site.py")))};
  return file;
}

std::string with_import_site(std::string_view pth_text) {
  const std::string newline = has_text(pth_text, "\r\n") ? "\r\n" : "\n";
  std::string text(pth_text);
  if (!has_text(text, "no-user-site" + newline)) text.insert(0, "no-user-site" + newline);
  if (imports_site(text)) return text;
  constexpr std::string_view kCommented = "\n#import site";
  if (const size_t at = text.find(kCommented); at != std::string::npos) {
    if (auto changed = std::string(text).erase(at + 1, 1); imports_site(changed)) return changed;
  }
  return text + (text.ends_with('\n') ? "" : newline) + "import site" + newline;
}

}  // namespace zludapack::python
