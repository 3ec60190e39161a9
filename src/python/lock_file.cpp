#include "python/lock_file.hpp"

#include <fmt/format.h>

#include "python/wheel.hpp"
#include "util/toml.hpp"
#include "util/url.hpp"

namespace zludapack::python {
namespace {

WheelSource source_of(const TomlValue& entry, const Path& folder) {
  WheelSource wheel{entry.text_at("name"), entry.text_at("url")};
  if (wheel.url.empty() || entry.find("path"))
    wheel.path = folder.resolve(Path(replace_all(entry.at("path").text(), "\\", "/")));
  if (wheel.file_name.empty()) wheel.file_name = wheel.url.empty() ? wheel.path.name() : url_file_name(wheel.url);
  if (const auto hashes = entry.find("hashes")) wheel.sha256 = Digest::parse(hashes->text_at("sha256"));
  if (const auto size = entry.find("size")) wheel.size = size->number(0, INT64_MAX);
  return wheel;
}

std::vector<WheelSource> wheels_of(const TomlValue& package, const Path& folder) {
  auto entries = package.items_at("wheels");
  if (const auto archive = package.find("archive")) entries.push_back(*archive);
  std::vector<WheelSource> wheels;
  for (const auto& entry : entries) {
    if (auto wheel = source_of(entry, folder); WheelName::parse(wheel.file_name)) wheels.push_back(std::move(wheel));
  }
  return wheels;
}

std::optional<WheelSource> best_of(const std::vector<WheelSource>& wheels, const Version& python) {
  const auto fit = [&](const WheelSource& wheel) { return WheelName::parse(wheel.file_name).value().fit(python); };
  const auto best = std::ranges::max_element(wheels, std::less{}, fit);
  return best != wheels.end() && fit(*best) ? std::optional(*best) : std::nullopt;
}

/// Explains the first, and names the rest so that one more run is enough.
[[noreturn]] void refuse(const std::vector<TomlValue>& packages, const Path& folder, const Version& python) {
  const TomlValue& package = packages.at(0);
  const std::string name = package.at("name").text();
  const auto wheels = wheels_of(package, folder);
  std::string problem = "which comes only as source";
  std::string hint = fmt::format("get or build a Windows wheel of {}, and pass it with --wheel FILE", name);
  if (const auto wheel = best_of(wheels, python)) {
    problem = "whose wheel has no SHA-256";
    hint = fmt::format("add its hash to the lock file, or get {} yourself and pass it with --wheel FILE",
                       wheel->url.empty() ? wheel->file_name : public_url(wheel->url));
  } else if (!wheels.empty()) {
    problem = fmt::format("which has no wheel for Python {} on win_amd64", python.first(2).str());
  } else if (package.find("directory")) {
    hint += "; if it is your own app, uv export leaves it out with --no-emit-project";
  }
  Strings others;
  for (size_t i = 1; i < packages.size(); ++i) others.push_back(packages[i].at("name").text());
  if (!others.empty()) problem += fmt::format(" (no usable wheel either: {})", join_some(others, 20));
  package.fail(fmt::format("has {}, {}", name, problem), hint);
}

void require_python(const TomlValue& table, const Version& python, const std::string& subject) {
  const auto wanted = table.find("requires-python");
  if (wanted && !meets_specifiers(python, wanted->text())) {
    wanted->fail(fmt::format("of {} is {}, and the runtime has Python {}", subject, wanted->text(), python.str()),
                 "lock again for this Python, or pass another --python");
  }
}

Strings normalised(Strings names) {
  for (auto& name : names) name = normalise_package(name);
  return names;
}

/// Throws unless the lock file offers each of the names.
Strings offered(const TomlValue& lock, const Strings& names, std::string_view noun, const Strings& offers) {
  for (const auto& name : names) {
    if (contains(normalised(offers), normalise_package(name))) continue;
    lock.fail(fmt::format("has no {} named {}", noun, name),
              offers.empty() ? fmt::format("it has none; with uv, choose as you write it: uv export --{} NAME", noun)
                             : "choose among " + join_some(offers, 20));
  }
  return normalised(names);
}

/// The packages whose markers hold.
std::vector<TomlValue> packages_for(const TomlValue& lock, const Version& python, const Selection& wanted) {
  const Strings defaults = normalised(lock.texts_at("default-groups"));
  Strings groups = lock.texts_at("dependency-groups");
  groups.insert(groups.end(), defaults.begin(), defaults.end());
  Selection selection{offered(lock, wanted.groups, "group", groups),
                      offered(lock, wanted.extras, "extra", lock.texts_at("extras"))};
  selection.groups.insert(selection.groups.end(), defaults.begin(), defaults.end());
  const auto holds = [&](const TomlValue& marker) {
    const std::string expression = marker.text();
    try {
      return trim(expression).empty() || marker_holds(expression, python, selection);
    } catch (const Error& error) {
      marker.fail(fmt::format("is wrong: {}", error.what()), error.fix());
    }
  };
  if (const auto targets = lock.items_at("environments"); !targets.empty() && std::ranges::none_of(targets, holds)) {
    lock.at("environments").fail("does not include this Python on Windows", "lock again for Windows");
  }
  auto packages = lock.items_at("packages");
  std::erase_if(packages, [&](const TomlValue& package) {
    const auto marker = package.find("marker");
    return marker && !holds(*marker);
  });
  return packages;
}

}  // namespace

std::string WheelSource::package() const { return WheelName::parse(file_name).value().package; }

std::vector<WheelSource> read_lock_file(std::string_view text, const Path& file, const Version& python,
                                        std::vector<WheelSource> given, const Selection& selection) {
  const TomlValue lock = TomlValue::parse(text, file.display());
  if (!lock.find("lock-version") || Version(lock.text_at("lock-version"))[0] != 1) {
    lock.fail("is not a PEP 751 lock file of version 1",
              "write one with: uv export --no-emit-project --no-dev --format pylock.toml -o pylock.toml");
  }
  require_python(lock, python, "the lock file");
  std::vector<WheelSource> locked;
  std::vector<TomlValue> unusable;
  Strings seen;
  for (const auto& package : packages_for(lock, python, selection)) {
    const std::string name = normalise_package(package.at("name").text());
    const auto wheels = wheels_of(package, file.parent());
    const auto own = std::ranges::find(given, name, &WheelSource::package);
    if (own != given.end()) {
      for (const auto& wheel : wheels) {
        if (same_name(wheel.file_name, own->file_name)) own->sha256 = wheel.sha256;
      }
      continue;
    }
    if (contains(seen, name)) package.fail(fmt::format("has {} twice for this Python", name), "lock again");
    seen.push_back(name);
    require_python(package, python, name);
    if (const auto best = best_of(wheels, python); best && best->sha256) {
      locked.push_back(*best);
    } else {
      unusable.push_back(package);
    }
  }
  if (!unusable.empty()) refuse(unusable, file.parent(), python);
  locked.insert(locked.end(), given.begin(), given.end());
  return locked;
}

}  // namespace zludapack::python
