#include "catalog/torch.hpp"

#include <ranges>

#include "hip/hip.hpp"
#include "python/advice.hpp"
#include "python/requirement.hpp"
#include "python/wheel.hpp"

namespace zludapack::catalog {
namespace {

constexpr std::string_view kRocmLabel = "+rocm";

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

std::string read_package(const TomlValue& value, std::string_view others = "-") {
  std::string name = python::normalise_package(value.text());
  if (!is_word(name, others)) value.fail("must be a package's name");
  return name;
}

std::string read_package_version(const TomlValue& value) {
  if (!is_word(value.text(), ".") || Version(value.text()).size() < 3)
    value.fail("must be a version such as \"2.7.1\"");
  return value.text();
}

TorchRelease read_release(const TomlValue& table) {
  table.allow_keys({"version", "rocm", "python", "torchvision", "torchaudio"});
  TorchRelease release{.version = read_version(table.at("version"), 3),
                       .torchvision = read_package_version(table.at("torchvision")),
                       .torchaudio = read_package_version(table.at("torchaudio"))};
  if (const auto rocm = table.find("rocm")) release.label = std::string(kRocmLabel) + read_version(*rocm, 3);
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
  for (const auto& item : table.items_at("extensions")) rule.extensions.push_back(read_package(item, "-*"));
  for (const auto& item : table.items_at("dependencies")) rule.dependencies.push_back(read_package(item));
  return rule;
}

WheelPin read_pin(const TomlValue& table) {
  table.allow_keys({"name", "sha256", "size", "hash_source"});
  // As it may have been copied from a URL.
  const std::string name = replace_all(replace_all(trim(table.at("name").text()), "%2B", "+"), "%2b", "+");
  if (!is_bare_name(name) || !(python::WheelName::parse(name) || name.ends_with(python::kSourceEnding)))
    table.at("name").fail("must be a wheel's file name");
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

TorchPart read_part(const TomlValue& table, const TorchRelease& release) {
  table.allow_keys({"name", "version", "cards", "source"});
  const std::string named = table.at("version").text();
  const auto member = release.version_of(named);
  return {.name = read_package(table.at("name")),
          .version = member            ? *member + release.label
                     : named == "rocm" ? release.label.substr(kRocmLabel.size())
                                       : read_package_version(table.at("version")),
          .only_with = member ? named : "",
          .cards = table.texts_at("cards"),
          .is_source = table.find("source") && table.at("source").flag()};
}

TorchFacts with_releases(TorchFacts facts, const std::vector<TomlValue>& manifests, std::string_view label) {
  std::map<Version, TorchRelease> releases;
  std::vector<Rule> rules;
  for (const auto& manifest : manifests) {
    for (const auto& table : manifest.items_at("torch")) {
      if (table.find("range")) {
        rules.push_back(read_rule(table));
      } else if (const TorchRelease release = read_release(table); release.label.starts_with(label)) {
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

}  // namespace

std::vector<TorchPart> TorchRelease::parts_for(const std::string& gfx) const {
  std::vector<TorchPart> needed;
  for (TorchPart part : parts) {
    // Its name has been normalised.
    const bool is_for_target = part.name.ends_with("-gfx");
    if (is_for_target ? gfx.empty() : !part.cards.empty() && !hip::matches_any(part.cards, gfx)) continue;
    if (is_for_target) part.name += gfx.substr(3);
    needed.push_back(std::move(part));
  }
  return needed;
}

bool TorchRelease::is_extension(const std::string& package) const { return hip::matches_any(extensions, package); }

bool TorchFacts::has_kind_of(const python::TorchBuild& build) const { return !build.for_linux && build.kind() == kind; }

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
    return release.version == version || release.version + release.label == version;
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
  return with_releases({.kind = "CUDA " + std::string(kTorchCuda),
                        .runner = "ZLUDA",
                        .index = python::torch_index({.cuda = std::string(kTorchCuda)})},
                       manifests, kTorchLabel);
}

RocmFacts read_rocm(const std::vector<TomlValue>& manifests) {
  RocmFacts facts{with_releases({.kind = "ROCm",
                                 .runner = std::string(kRocmTitle),
                                 .index = python::torch_index({.hip = "any"}),
                                 .has_hashes = false,
                                 .lists_all = false,
                                 .is_limited_by_card = false,
                                 .growth = 3},
                                manifests, kRocmLabel)};
  for (const auto& manifest : std::views::reverse(manifests)) {
    const auto table = manifest.find("rocm");
    if (!table) continue;
    table->allow_keys({"recommended", "best_torch", "longest_path", "parts"});
    if (table->find("recommended")) facts.recommended = table->texts_at("recommended");
    if (const auto best = table->find("best_torch")) facts.torch.best = Version(read_version(*best, 3));
    if (const auto longest = table->find("longest_path")) facts.longest_path = longest->number(0, 1000);
    for (auto& release : facts.torch.releases) {
      if (table->find("parts")) release.parts.clear();
      for (const auto& part : table->items_at("parts")) release.parts.push_back(read_part(part, release));
    }
  }
  return facts;
}

}  // namespace zludapack::catalog
