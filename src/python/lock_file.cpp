#include "python/lock_file.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/toml.hpp"
#include "base/url.hpp"
#include "python/markers.hpp"
#include "python/wheel.hpp"

namespace zludapack {
namespace {

std::string file_name_of(const TomlValue& entry) {
  if (entry.find("name")) return entry.text_at("name");
  if (entry.find("url")) return url_file_name(entry.text_at("url"));
  return Path(replace_all(entry.text_at("path"), "\\", "/")).name();
}

LockedWheel choose_wheel(const TomlValue& package, const Path& folder, const Version& python) {
  const std::string name = package.at("name").text();
  const auto refuse = [&](const std::string& problem) {
    package.fail(fmt::format("has {}, {}", name, problem),
                 fmt::format("get or build a Windows wheel of {}, and pass it with --wheel FILE", name));
  };
  auto entries = package.items_at("wheels");
  if (const auto archive = package.find("archive")) entries.push_back(*archive);

  const TomlValue* best = nullptr;
  std::optional<int> best_fit;
  bool has_wheels = false;
  for (const auto& entry : entries) {
    const auto wheel = WheelName::parse(file_name_of(entry));
    has_wheels = has_wheels || wheel;
    if (wheel && wheel->fit(python) > best_fit) std::tie(best, best_fit) = std::pair(&entry, wheel->fit(python));
  }
  if (best == nullptr) {
    refuse(has_wheels ? fmt::format("which has no wheel for Python {} on win_amd64", python.first(2).str())
                      : "which comes only as source");
    return {};
  }

  const auto hashes = best->find("hashes");
  const auto digest = Digest::parse(hashes ? hashes->text_at("sha256") : "");
  if (!digest) refuse("whose wheel has no SHA-256");
  LockedWheel wheel{file_name_of(*best), best->text_at("url"), {}, digest.value_or(Digest()), {}};
  if (const auto size = best->find("size")) wheel.size = size->number(0, INT64_MAX);
  if (wheel.url.empty()) wheel.path = folder.resolve(Path(replace_all(best->at("path").text(), "\\", "/")));
  return wheel;
}

void require_python(const TomlValue& table, const Version& python, const std::string& subject) {
  const auto wanted = table.find("requires-python");
  if (wanted && !meets_specifiers(python, wanted->text())) {
    wanted->fail(fmt::format("of {} is {}, and the runtime has Python {}", subject, wanted->text(), python.str()),
                 "lock again for this Python, or pass another --python");
  }
}

}  // namespace

std::vector<LockedWheel> read_lock_file(std::string_view text, const Path& file, const Version& python,
                                        const Strings& given) {
  const TomlValue lock = TomlValue::parse(text, file.display());
  if (!lock.find("lock-version") || Version(lock.text_at("lock-version"))[0] != 1) {
    lock.fail("is not a PEP 751 lock file of version 1", "write one with: uv export --format pylock.toml");
  }
  require_python(lock, python, "the lock file");
  Strings groups;
  for (const auto& group : lock.texts_at("default-groups")) groups.push_back(normalise_package(group));
  const auto holds = [&](const TomlValue& marker) {
    const std::string expression = marker.text();
    try {
      return marker_holds(expression, python, groups);
    } catch (const Error& error) {
      marker.fail(fmt::format("is wrong: {}", error.what()), error.hint());
    }
  };
  if (const auto targets = lock.items_at("environments"); !targets.empty() && std::ranges::none_of(targets, holds)) {
    lock.at("environments").fail("does not include this Python on Windows", "lock again for Windows");
  }

  std::vector<LockedWheel> wheels;
  Strings seen;
  for (const auto& package : lock.items_at("packages")) {
    const std::string name = normalise_package(package.at("name").text());
    const auto marker = package.find("marker");
    if (contains(given, name) || (marker && !holds(*marker))) continue;
    if (contains(seen, name)) package.fail(fmt::format("has {} twice for this Python", name), "lock again");
    seen.push_back(name);
    require_python(package, python, name);
    wheels.push_back(choose_wheel(package, file.parent(), python));
  }
  return wheels;
}

}  // namespace zludapack
