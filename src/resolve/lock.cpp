#include "resolve/lock.hpp"

#include <fmt/format.h>

#include "python/project.hpp"
#include "python/requirement.hpp"
#include "python/wheel.hpp"
#include "util/json.hpp"
#include "util/toml.hpp"
#include "util/url.hpp"

namespace zludapack::resolve {
namespace {

constexpr std::string_view kPackageHeading = "[[packages]]";

/// JSON's strings and lists of strings are TOML's too.
std::string toml_of(const Json& value) { return dump_json(value, -1); }

/// Changes each `key = "value"` in a text that uv has written.
std::string with_each(std::string text, std::string_view key,
                      const std::function<std::string(const std::string&)>& change) {
  const std::string start = fmt::format(" {} = \"", key);
  for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at + 1)) {
    const size_t from = at + start.size();
    const size_t size = text.find('"', from) - from;
    text.replace(from, size, change(text.substr(from, size)));
  }
  return text;
}

LockedPackage read_package(const TomlValue& table, const Version& python) {
  LockedPackage package{table.at("name").text(), table.text_at("version"), std::nullopt, true};
  auto files = table.items_at("wheels");
  for (const char* key : {"archive", "sdist"}) {
    if (const auto file = table.find(key)) files.push_back(*file);
  }
  for (const auto& file : files) {
    const auto wheel = python::WheelName::parse(file.find("url") ? url_file_name(file.text_at("url"))
                                                                 : Path(file.text_at("path")).name());
    if (wheel && !wheel->fit(python)) continue;
    package.must_be_built = !wheel;
    if (const auto size = file.find("size")) package.size = size->number(0, INT64_MAX);
    if (file.find("path")) package.size = 0;
    break;
  }
  if (table.find("directory")) package.size = 0;
  return package;
}

}  // namespace

bool LockedPackage::is_among(const std::vector<torch::InstalledPackage>& installed) const {
  const auto wanted = python::PackageVersion::parse(version);
  return wanted && std::ranges::any_of(installed, [&](const torch::InstalledPackage& each) {
           return each.name == name && python::PackageVersion::parse(each.version) == wanted;
         });
}

std::vector<LockedPackage> read_packages(const std::string& text, const Path& folder, const Version& python) {
  std::vector<LockedPackage> packages;
  for (size_t at = text.find(kPackageHeading); at != std::string::npos;) {
    const size_t end = text.find(kPackageHeading, at + 1);
    const std::string table = trim(text.substr(at, end - at));
    packages.push_back(read_package(TomlValue::parse(table, "uv's lock").at("packages").items().at(0), python));
    packages.back().table =
        with_each(table, "path", [&](const std::string& path) { return real_path(folder.resolve(Path(path))).str(); });
    at = end;
  }
  return packages;
}

std::string format_packages(const std::vector<LockedPackage>& packages) {
  std::string text = "lock-version = \"1.0\"\ncreated-by = \"zludapack\"\n";
  for (const auto& package : packages) text += "\n" + package.table + "\n";
  return packages.empty() ? text + "packages = []\n" : text;
}

std::optional<Lock> read_lock(const Path& venv) {
  std::optional<TomlValue> ours;
  const Path file = venv / kLockName;
  // One that is damaged is only resolved again.
  try_to([&] {
    const std::string text = read_text(file, 16 * kMiB).value_or("");
    if (const size_t at = text.find("[tool.zludapack]"); at != std::string::npos)
      ours = TomlValue::parse(text.substr(at), file.display()).at("tool").at("zludapack");
  });
  if (!ours) return std::nullopt;
  std::optional<Lock> found;
  uint64_t format = 1;
  try_to([&] {
    format = ours->at("format").number(1, INT64_MAX);
    Lock lock{{ours->texts_at("requirements"), ours->texts_at("without"), ours->text_at("digest")},
              ours->at("torch").text(),
              ours->at("overrules_app").flag(),
              ours->texts_at("family")};
    for (const auto& demand : ours->items_at("demands"))
      lock.demands.push_back({demand.texts_at("any_of"), demand.text_at("by")});
    lock.also_fits = ours->texts_at("also_fits");
    for (const auto& name : ours->texts_at("unhidden")) lock.inputs.unhidden.insert(name);
    found = std::move(lock);
  });
  require_format({{"format", format}}, 1, file.display(), Fault::Unsuitable);
  return found;
}

std::string format_lock(const Lock& lock, const Path& venv) {
  const Path app = real_path(venv.parent());
  std::string text = with_each(format_packages(lock.packages), "url", public_url);
  text = with_each(text, "path", [&](const std::string& path) {
    const auto inside = Path(path).below(app);
    return Path(path) == app ? ".." : inside ? "../" + *inside : path;
  });
  text += "\n[tool.zludapack]\n";
  const Json ours = {{"format", 1},
                     {"requirements", lock.inputs.requirements},
                     {"without", lock.inputs.without},
                     {"unhidden", lock.inputs.unhidden},
                     {"digest", lock.inputs.digest},
                     {"torch", lock.torch},
                     {"also_fits", lock.also_fits},
                     {"overrules_app", lock.overrules_app},
                     {"family", lock.family}};
  for (const auto& [key, value] : ours.items()) text += fmt::format("{} = {}\n", key, toml_of(value));
  for (const auto& [any_of, by] : lock.demands)
    text += fmt::format("\n[[tool.zludapack.demands]]\nany_of = {}\nby = {}\n", toml_of(any_of), toml_of(by));
  return text;
}

Inputs read_inputs(const Path& folder, Strings requirements, Strings without) {
  std::string all = python::is_package(folder) ? fold_case(real_path(folder).str()) : "";
  for (const auto& [name, text] : python::requirement_texts(folder, requirements)) all += "\n\n" + text;
  for (auto& name : without) name = python::normalise_package(name);
  std::ranges::sort(without);
  without.erase(std::unique(without.begin(), without.end()), without.end());
  return {std::move(requirements), std::move(without), sha256_of(all).hex()};
}

}  // namespace zludapack::resolve
