#include "resolve/resolver.hpp"

#include <fmt/format.h>

#include <ranges>
#include <utility>

#include "catalog/hook_data.hpp"
#include "python/project.hpp"
#include "python/requirement.hpp"
#include "python/wheel.hpp"
#include "resolve/failure.hpp"
#include "util/json.hpp"
#include "util/url.hpp"

namespace zludapack::resolve {
namespace {

void add_once(Strings& list, const std::string& item) {
  if (!contains(list, item)) list.push_back(item);
}

/// Each try that fails teaches one thing, which the next takes into account.
class Resolution {
 public:
  Resolution(const Uv& uv, const Question& question, const catalog::Catalog& catalog, Reporter& reporter)
      : uv_(uv), question_(question), catalog_(catalog), reporter_(reporter) {
    const std::set<std::string>& imported = question.imported;
    for (const auto& [name, version] : family_) {
      if (app_.has_profile ? name == "torch" || contains(app_.profile.packages, name) : imported.contains(name))
        added_.push_back(name);
    }
    std::ranges::copy(app_.profile.extra_packages, std::back_inserter(added_));
    for (const auto& rule : catalog.packages.rules) {
      if (!rule.module.empty() && imported.contains(rule.module)) added_.push_back(rule.name);
    }
    std::ranges::copy_if(question.release.extensions, std::back_inserter(useless_),
                         [](const std::string& name) { return !contains(name, '*'); });
    for (const auto& rule : catalog::package_rules().hidden) {
      if (!app_.has_profile && imported.contains(rule.module)) std::erase(useless_, rule.package);
    }
    for (const auto& package : question.inputs.unhidden) {
      std::erase(useless_, package);
      added_.push_back(package);
    }
    prefer_for({"torch", question.release.version});
  }

  Answer run() {
    if (auto demand = demand_by_address()) return {.demand = std::move(demand)};
    while (true) {
      auto printed = compile();
      if (!printed) {
        if (std::ranges::count_if(lock_.packages, [&](const auto& each) { return prefer_for(each); }) > 0) continue;
        printed = build();
        if (!printed) return {.lock = lock_};
      }
      const UvFailure failure(*printed);
      if (learn_from(failure)) continue;
      if (!question_.may_build && failure.was_kept_from_building()) {
        lock_.unbuilt.emplace_back("some of its packages");
        return {.lock = lock_};
      }
      if (const auto build = failed_builds_.find(failure.lacking_wheel()); build != failed_builds_.end())
        return {.failure = describe(build->second)};
      if (auto demand = demand_in(failure)) return {.demand = std::move(demand)};
      return {.failure = describe(failure)};
    }
  }

 private:
  bool is_member(const std::string& package) const { return question_.release.version_of(package).has_value(); }

  Failure describe(const UvFailure& failure) const {
    return {failure.as_error(app_.name(), python::empty_submodules_in(app_.folder)), failure.failed_build(),
            failure.wanted_python()};
  }

  /// Returns whether that added any.
  bool prefer_for(const LockedPackage& package) {
    const size_t before = preferred_.size();
    for (const auto& rule : catalog_.packages.rules) {
      if (!rule.holds(package.name, Version(package.version))) continue;
      for (const auto& preference : rule.prefers) {
        if (!contains(given_up_, preference)) add_once(preferred_, preference);
      }
    }
    return preferred_.size() > before;
  }

  bool learn_from(const UvFailure& failure) {
    const auto named = std::ranges::find_if(preferred_, [&](const std::string& each) { return failure.names(each); });
    if (named != preferred_.end()) {
      given_up_.push_back(*named);
      preferred_.erase(named);
      return true;
    }
    if (!question_.may_build) {
      const std::string package = failure.lacking_wheel();
      if (package.empty() || contains(lock_.unbuilt, package)) return false;
      lock_.unbuilt.push_back(package);
      return true;
    }
    // Another version of it may have a wheel.
    const std::string package = failure.failed_build();
    if (package.empty()) return false;
    if (failed_builds_.emplace(package, failure).second) return true;
    // The app's own code also runs from its folder.
    return std::exchange(installs_app_, false) && !contains(question_.inputs.requirements, "setup.py");
  }

  bool is_new(const torch::Demand& demand) const { return !contains(question_.demands, demand); }

  /// uv would go to that address before it met the placeholder.
  std::optional<torch::Demand> demand_by_address() {
    for (const auto& [file, text] : python::requirement_texts(app_.folder, question_.inputs.requirements)) {
      for (const auto& word : split(replace_all(text, "\n", " "), ' ')) {
        const std::string address = trim(word.substr(word.find('@') + 1), "\"';,");
        const auto wheel = python::WheelName::parse(is_url(address) ? url_file_name(address) : Path(address).name());
        if (!wheel || !is_member(wheel->package) || !wheel->fit(question_.python)) continue;
        add_once(overridden_, wheel->package);
        if (const torch::Demand demand{{wheel->package + "==" + wheel->version}}; is_new(demand)) return demand;
      }
    }
    return std::nullopt;
  }

  /// What a package of that version needs of torch and does not declare, as a limit on that package.
  std::vector<std::pair<std::string, torch::Demand>> limits() const {
    std::vector<std::pair<std::string, torch::Demand>> limits;
    for (const auto& rule : catalog_.packages.rules) {
      const torch::Demand demand{{"torch>=" + rule.needs_torch.str()}, rule.name};
      // One that is known already has been overruled.
      if (Version(question_.release.version) < rule.needs_torch && is_new(demand))
        limits.emplace_back(rule.name + "<" + rule.since.str(), demand);
    }
    return limits;
  }

  std::optional<torch::Demand> demand_in(const UvFailure& failure) const {
    torch::Demand demand;
    const std::vector<Need> needs = failure.needs();
    for (const auto& [by, text] : needs) {
      const python::Requirement need(text);
      // If torch alone asks for a package, the index lacks it, and another torch is no cure.
      const bool is_contested =
          by == "torch" && std::ranges::any_of(needs, [&](const Need& other) {
            return other.by != "torch" && python::Requirement(other.requirement).package == need.package;
          });
      if (is_member(need.package) && !need.is_met_by(placeholder_version(need.package))) {
        if (demand.any_of.empty()) demand.by = by;
        add_once(demand.any_of, need.text());
      } else if (const auto* later =
                     is_contested ? question_.torches.next_with_other(question_.release, need.package) : nullptr) {
        demand = {{"torch>=" + later->version}, need.package};
      }
    }
    // The highest, since the app's own line rules out all below it too.
    for (const auto& [limit, lifted] : limits()) {
      if (failure.names(limit)) demand = lifted;
    }
    return !demand.any_of.empty() && is_new(demand) ? std::optional(demand) : std::nullopt;
  }

  /// A pin that ours stands in for, such as one with another label, is met as it is written.
  std::string placeholder_version(const std::string& member) const {
    for (const auto& demand : std::views::reverse(question_.demands)) {
      const python::Requirement pin(demand.any_of.at(0));
      const std::string version = pin.exact_version();
      if (!question_.overrules_app && demand.any_of.size() == 1 && pin.package == member && !version.empty())
        return version;
    }
    return question_.release.version_of(member).value() + question_.release.label;
  }

  std::string write_placeholder(const std::string& member) const {
    Strings needs;
    if (member == "torch") needs = question_.release.dependencies;
    for (const auto& companion : question_.release.companions) {
      // Where only torchvision needs it, a limit on it still holds for torch.
      if (member == (companion.only_with.empty() ? "torch" : companion.only_with))
        needs.push_back(companion.name + companion.needs);
    }
    const std::string project = fmt::format("[project]\nname = \"{}\"\nversion = \"{}\"\ndependencies = {}\n", member,
                                            placeholder_version(member), dump_json(needs, -1));
    return member + " @ " + file_url(Path(uv_.write(member + "/pyproject.toml", project)).parent());
  }

  /// uv takes the versions in its output file as the ones to keep.
  std::string write_installed_versions() const {
    std::vector<LockedPackage> kept;
    for (const auto& package : question_.installed) {
      if (is_member(package.name) || !python::PackageVersion::parse(package.version)) continue;
      kept.push_back({.table = fmt::format("[[packages]]\nname = {}\nversion = {}", dump_json(package.name),
                                           dump_json(package.version))});
    }
    return uv_.write(std::string(kLockName), format_packages(kept));
  }

  /// uv would split a path at its spaces after some of its options, and takes an address whole.
  void add_list(Strings& arguments, const std::string& option, const Strings& lines) const {
    if (!lines.empty())
      arguments.insert(arguments.end(), {"--" + option, file_url(Path(uv_.write(option + ".txt", join(lines, "\n"))))});
  }

  std::optional<std::string> compile() {
    Strings arguments = compile_for(question_.python.str(), {"--output-file", write_installed_versions()});
    if (!question_.interpreter.empty())
      arguments.insert(arguments.end(), {"--python", question_.interpreter.display()});
    if (!question_.may_build) arguments.emplace_back("--no-build");
    for (const auto& [package, failure] : failed_builds_) arguments.insert(arguments.end(), {"--only-binary", package});

    Strings constraints = preferred_;
    Strings overrides;
    for (const auto& [limit, demand] : limits()) constraints.push_back(limit);
    for (const auto& [member, version] : family_) {
      const bool is_demanded = std::ranges::any_of(question_.demands, [&, name = member](const torch::Demand& demand) {
        return python::Requirement(demand.any_of.at(0)).package == name;
      });
      const bool is_overridden = contains(overridden_, member) || (question_.overrules_app && is_demanded);
      (is_overridden ? overrides : constraints).push_back(write_placeholder(member));
      arguments.insert(arguments.end(), {"--no-sources-package", member});
    }
    Strings excludes = useless_;
    for (const Strings* more :
         {&question_.inputs.without, &app_.profile.skipped_packages, &std::as_const(lock_.unbuilt)})
      excludes.insert(excludes.end(), more->begin(), more->end());
    add_list(arguments, "constraints", constraints);
    add_list(arguments, "overrides", overrides);
    add_list(arguments, "excludes", excludes);
    add_list(arguments, "build-constraints", preferred_);

    Strings added = added_;
    if (installs_app_) added.push_back("-e " + file_url(app_.folder));
    if (!added.empty()) arguments.push_back(uv_.write("added.txt", join(added, "\n")));
    for (const auto& file : question_.inputs.requirements)
      arguments.push_back(app_.folder.resolve(Path(file)).display());
    if (auto printed = run_uv(arguments, "which packages " + app_.name() + " needs")) return printed;

    lock_.packages = read_packages(read_file(uv_.work() / kLockName, 16 * kMiB), uv_.work(), question_.python);
    lock_.family.clear();
    std::erase_if(lock_.packages, [&](const LockedPackage& package) {
      if (is_member(package.name)) lock_.family.push_back(package.name);
      return is_member(package.name);
    });
    return std::nullopt;
  }

  /// Into uv's cache, where the install finds them.
  std::optional<std::string> build() const {
    std::vector<LockedPackage> sources;
    Strings names;
    for (const auto& package : lock_.packages) {
      if (!package.must_be_built || package.is_among(question_.installed)) continue;
      sources.push_back(package);
      names.push_back(package.name);
    }
    if (sources.empty() || !question_.may_build || question_.interpreter.empty()) return std::nullopt;
    Strings arguments{"install",
                      "--python",
                      question_.interpreter.display(),
                      "--target",
                      (uv_.work() / "built").display(),
                      "--requirements",
                      uv_.write("pylock.sources.toml", format_packages(sources))};
    add_list(arguments, "build-constraints", preferred_);
    return run_uv(arguments, "whether " + join_some(names) + " can be built");
  }

  std::optional<std::string> run_uv(const Strings& arguments, const std::string& label) const {
    return uv_.pip(arguments, app_.folder, [&](const std::string&) { reporter_.progress({Phase::Plan, label}); });
  }

  const Uv& uv_;
  const Question& question_;
  const catalog::Catalog& catalog_;
  Reporter& reporter_;
  const apps::App& app_ = question_.app;
  const std::vector<std::pair<std::string, std::string>> family_ = question_.release.family();
  Lock lock_{question_.inputs, question_.release.version, question_.overrules_app, {}, question_.demands};
  bool installs_app_ = question_.may_build && !app_.has_profile && python::is_package(app_.folder);
  Strings added_, useless_, overridden_, preferred_, given_up_;
  std::map<std::string, UvFailure> failed_builds_;
};

}  // namespace

Answer resolve_packages(const Uv& uv, const Question& question, const catalog::Catalog& catalog, Reporter& reporter) {
  return Resolution(uv, question, catalog, reporter).run();
}

void install_packages(const Uv& uv, const Lock& lock, const python::Environment& env, const std::string& app,
                      Reporter& reporter) {
  // Through a link into uv's cache, an edit of one app's package would reach every other app's.
  Strings arguments{"install",
                    "--python",
                    env.python.display(),
                    "--link-mode",
                    "copy",
                    "--requirements",
                    uv.write("pylock.install.toml", format_packages(lock.packages))};
  // The same as the builds had, or uv would build again.
  if (const Path limits = uv.work() / "build-constraints.txt"; is_file(limits))
    arguments.insert(arguments.end(), {"--build-constraints", file_url(limits)});
  std::map<std::string, uint64_t> sizes;
  for (const auto& package : lock.packages) sizes[package.name] = package.size.value_or(0);
  const auto count_installed = [&] {
    const auto is_locked = [&](const std::string& info) {
      return sizes.contains(python::normalise_package(info.substr(0, info.find('-'))));
    };
    return static_cast<uint64_t>(std::ranges::count_if(list_folder(env.site(), "*.dist-info"), is_locked));
  };
  Progress download{Phase::Download, "the packages of " + app};
  Progress install{Phase::Install, download.label, 0, lock.packages.size()};
  auto next_count = std::chrono::steady_clock::now();
  const auto printed = uv.pip(arguments, env.root.parent(), [&](const std::string& line) {
    // uv names the large ones as they start and as they arrive, and says nothing while it lays them down.
    const Strings words = split(line, ' ');
    const bool is_download = words.size() > 1 && sizes.contains(words[1]) && words[0].starts_with("Download");
    if (is_download) (words[0] == "Downloading" ? download.total : download.done) += sizes[words[1]];
    if (download.done < download.total) return reporter.progress(download);
    if (const auto now = std::chrono::steady_clock::now(); now >= next_count) {
      next_count = now + std::chrono::milliseconds(500);
      install.done = count_installed();
    }
    reporter.progress(install);
  });
  if (printed) throw UvFailure(*printed).as_error(app, {});
}

}  // namespace zludapack::resolve
