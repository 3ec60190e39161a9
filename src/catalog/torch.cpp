#include "catalog/torch.hpp"

#include "python/requirement.hpp"
#include "python/wheel.hpp"

namespace zludapack::catalog {
namespace {

/// A `[[torch]]` that speaks of several releases.
struct Rule {
  std::string range;
  std::vector<Companion> companions;
  Strings extensions;
  Strings dependencies;
};

std::string read_version(const TomlValue& value, size_t parts) {
  if (!is_version(value.text(), parts))
    value.fail(parts == 2 ? "must hold versions such as \"3.12\"" : "must be a version such as \"2.7.1\"");
  return value.text();
}

std::string read_specifiers(const TomlValue& value) {
  std::string text = value.text();
  try {
    // One by one, since a list is read only as far as the first that is not met.
    for (const auto& specifier : split(text, ',')) python::meets_specifiers(Version(), specifier);
  } catch (const Error&) {
    value.fail("must be version specifiers such as \">=2.2, <2.6\"");
  }
  return text;
}

std::string read_package(const TomlValue& value) {
  std::string name = python::normalise_package(value.text());
  if (!is_word(name, "-")) value.fail("must be a package's name");
  return name;
}

TorchRelease read_release(const TomlValue& table) {
  table.allow_keys({"version", "python", "torchvision", "torchaudio"});
  TorchRelease release{.version = read_version(table.at("version"), 3),
                       .torchvision = read_version(table.at("torchvision"), 3),
                       .torchaudio = read_version(table.at("torchaudio"), 3)};
  for (const auto& python : table.at("python").items()) release.pythons.push_back(read_version(python, 2));
  return release;
}

Companion read_companion(const TomlValue& table) {
  table.allow_keys({"name", "needs", "only_with"});
  const auto needs = table.find("needs");
  Companion companion{read_package(table.at("name")), needs ? read_specifiers(*needs) : "", table.text_at("only_with")};
  if (!contains(Strings{"", "torchvision", "torchaudio"}, companion.only_with))
    table.at("only_with").fail("must be \"torchvision\" or \"torchaudio\"");
  return companion;
}

Rule read_rule(const TomlValue& table) {
  table.allow_keys({"range", "companions", "extensions", "dependencies"});
  Rule rule{read_specifiers(table.at("range"))};
  for (const auto& item : table.items_at("companions")) rule.companions.push_back(read_companion(item));
  for (const auto& item : table.items_at("extensions")) rule.extensions.push_back(read_package(item));
  for (const auto& item : table.items_at("dependencies")) rule.dependencies.push_back(read_package(item));
  return rule;
}

WheelPin read_pin(const TomlValue& table) {
  table.allow_keys({"name", "sha256", "size", "hash_source"});
  // As it may have been copied from a URL.
  const std::string name = replace_all(replace_all(trim(table.at("name").text()), "%2B", "+"), "%2b", "+");
  if (!is_bare_name(name) || !python::WheelName::parse(name)) table.at("name").fail("must be a wheel's file name");
  const auto digest = Digest::parse(table.at("sha256").text());
  if (!digest) table.at("sha256").fail("must be a SHA-256 of 64 hex digits");
  WheelPin pin{name, *digest};
  if (const auto size = table.find("size")) pin.size = size->number(1, INT64_MAX);
  return pin;
}

void apply(const Rule& rule, TorchRelease& release) {
  if (!python::meets_specifiers(Version(release.version), rule.range)) return;
  for (const auto& companion : rule.companions) {
    if (std::ranges::count(release.companions, companion.name, &Companion::name) == 0)
      release.companions.push_back(companion);
  }
  release.extensions.insert(release.extensions.end(), rule.extensions.begin(), rule.extensions.end());
  release.dependencies.insert(release.dependencies.end(), rule.dependencies.begin(), rule.dependencies.end());
}

}  // namespace

const WheelPin* TorchFacts::find_pin(std::string_view file_name) const {
  const auto found = std::ranges::find_if(pins, [&](const WheelPin& pin) { return same_name(pin.name, file_name); });
  return found == pins.end() ? nullptr : &*found;
}

std::optional<std::string> TorchRelease::version_of(const std::string& package) const {
  for (const auto& [name, number] : family()) {
    if (name == package) return number;
  }
  return std::nullopt;
}

const TorchRelease* TorchFacts::find_release(const std::string& version) const {
  const auto found = std::ranges::find_if(releases, [&](const TorchRelease& release) {
    return release.version == version || release.version + std::string(kTorchLabel) == version;
  });
  return found == releases.end() ? nullptr : &*found;
}

const TorchRelease* TorchFacts::next_with_other(const TorchRelease& release, const std::string& companion) const {
  const auto needs_of = [&](const TorchRelease& each) {
    const auto found = std::ranges::find(each.companions, companion, &Companion::name);
    return found == each.companions.end() ? "" : found->needs;
  };
  const auto found = std::ranges::find_if(releases, [&](const TorchRelease& later) {
    return Version(later.version) > Version(release.version) && needs_of(later) != needs_of(release);
  });
  return found == releases.end() || needs_of(release).empty() ? nullptr : &*found;
}

TorchFacts read_torch(const std::vector<TomlValue>& manifests) {
  TorchFacts facts;
  std::map<Version, TorchRelease> releases;
  std::vector<Rule> rules;
  for (const auto& manifest : manifests) {
    for (const auto& table : manifest.items_at("torch")) {
      if (table.find("range")) {
        rules.push_back(read_rule(table));
      } else {
        const TorchRelease release = read_release(table);
        releases.try_emplace(Version(release.version), release);
      }
    }
    for (const auto& table : manifest.items_at("wheel")) {
      const WheelPin pin = read_pin(table);
      if (facts.find_pin(pin.name) == nullptr) facts.pins.push_back(pin);
    }
  }
  for (auto& [version, release] : releases) {
    for (const auto& rule : rules) apply(rule, release);
    facts.releases.push_back(std::move(release));
  }
  return facts;
}

}  // namespace zludapack::catalog
