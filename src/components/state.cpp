#include "components/state.hpp"

#include "catalog/build_json.hpp"
#include "components/goal.hpp"

namespace zludapack::components {
namespace {

constexpr uint64_t kMaxStateSize = 64 * kMiB;
constexpr int kStateFormat = 3;
constexpr int kFormatWithBackends = 4;

RelPath kept_place(const Json& json) {
  const auto path = json.get<RelPath>();
  if (path.parent() != change::state_path("aside"))
    throw bad_archive("it keeps a package or an app's version elsewhere");
  return path;
}

change::VersionChange version_change(const Json& json, const char* name) {
  return {json.at(name).get<std::string>(), json.at("old_version").get<std::string>(),
          json.at("new_version").get<std::string>()};
}

void append_paths(std::vector<RelPath>& paths, const Json& more) {
  for (const auto& path : more) paths.push_back(path.get<RelPath>());
}

/// Format 2 held the listings itself, as `swaps` or `update`.
change::Replacement read_swaps(const Json& swaps) {
  change::Replacement replacement{.folder = change::state_path("aside")};
  change::OlderReplacement older;
  change::Listing& listing = older.listing;
  for (const auto& swap : swaps) {
    listing.packages.names.insert(replacement.packages.emplace_back(version_change(swap, "package")).name);
    for (const auto& record : swap.at("receipts_before")) listing.old_records.insert(record.get<Digest>());
    for (const auto& record : swap.at("receipts_after")) listing.packages.records.insert(record.get<Digest>());
    for (const auto& item : swap.at("set_aside")) {
      const RelPath& path = listing.left.emplace_back(item.at("path").get<RelPath>());
      older.kept_at.emplace(path, kept_place(item.at("kept_at")));
      if (!change::is_bytecode(path.str())) listing.other_files.push_back({path});
    }
    append_paths(listing.arrived, swap.at("arrived"));
    append_paths(listing.folders, swap.at("folders"));
  }
  replacement.older = std::make_shared<const change::OlderReplacement>(std::move(older));
  return replacement;
}

change::Replacement read_update(const Json& update) {
  change::Replacement replacement{.policy = change::kUpdatePolicy, .folder = kept_place(update.at("kept_in"))};
  replacement.packages.push_back(version_change(update, "app"));
  replacement.users = join_some(update.at("users").get<Strings>());
  change::OlderReplacement older;
  change::Listing& listing = older.listing;
  change::KnownPackages old;
  for (const auto& [path, size, sha256] : update.at("set_aside").get<std::vector<FileRecord>>()) {
    older.kept_at.emplace(path, replacement.folder / std::to_string(listing.left.size()));
    listing.left.push_back(path);
    // It does not say which of them are the user's.
    (replacement.users.empty() ? listing.old_files : listing.other_files).push_back({path, size, 0, sha256});
    old.add(path, sha256);
    replacement.size += size;
  }
  for (const auto& [path, size, sha256] : update.at("arrived").get<std::vector<FileRecord>>()) {
    listing.arrived.push_back(path);
    listing.new_files.push_back({path, size, 0, sha256});
    listing.packages.add(path, sha256);
  }
  append_paths(listing.folders, update.at("folders"));
  listing.packages.names.merge(old.names);
  listing.old_records = old.records;
  replacement.older = std::make_shared<const change::OlderReplacement>(std::move(older));
  return replacement;
}

/// Their paths are held against the components once they are in a plan.
std::vector<change::Replacement> replacements_in(const Json& step) {
  std::vector<change::Replacement> replacements;
  if (step.contains("update")) replacements.push_back(read_update(step.at("update")));
  if (step.contains("swaps")) replacements.push_back(read_swaps(step.at("swaps")));
  for (const auto& json : step.value("replacements", Json::array())) {
    change::Replacement& made = replacements.emplace_back(change::Replacement{.folder = kept_place(json.at("folder"))});
    for (const auto& package : json.at("packages")) made.packages.push_back(version_change(package, "name"));
    made.policy = json.at("of_app").get<bool>() ? change::kUpdatePolicy : change::kSwapPolicy;
    json.at("size").get_to(made.size);
    json.at("users").get_to(made.users);
    made.listing_sha256 = json.at("listing").get<Digest>();
  }
  if (std::ranges::any_of(replacements, [](const change::Replacement& each) { return each.packages.empty(); }))
    throw bad_archive("a replacement in it names no package");
  return replacements;
}

Json replacement_json(const change::Replacement& replacement) {
  Json packages = Json::array();
  for (const auto& [name, old_version, new_version] : replacement.packages)
    packages.push_back({{"name", name}, {"old_version", old_version}, {"new_version", new_version}});
  return {{"packages", packages},     {"of_app", replacement.policy.is_app_version}, {"folder", replacement.folder},
          {"size", replacement.size}, {"listing", replacement.listing_sha256},       {"users", replacement.users}};
}

Json step_json(const Step& step) {
  const Choices& choices = step.choices;
  Json json = {{"build", or_null(step.build)}, {"mode", mode_name(choices.mode)}, {"hook", choices.hook},
               {"hip_path", choices.hip_path}, {"gpu", gpu_json(choices.gpu)},    {"rocblas", choices.rocblas},
               {"files", step.files}};
  if (!step.build) json["backend"] = choices.backend;
  if (!choices.gfx.empty()) json["gfx"] = choices.gfx;
  if (!choices.first_hashes.empty()) json["first_hashes"] = choices.first_hashes;
  if (!choices.adapt.empty()) json["adapt"] = choices.adapt;
  if (!choices.kept_packages.empty()) json["kept_packages"] = choices.kept_packages;
  if (choices.is_integrated_first) json["integrated_first"] = true;
  if (!choices.profiles.empty()) json["profiles"] = choices.profiles;
  if (!choices.start.empty()) json["start"] = choices.start;
  if (!choices.unhidden.empty()) json["unhidden"] = choices.unhidden;
  return json;
}

Step read_step(const Json& json, const change::Components& components) {
  const bool names_backend = json.contains("backend");
  Step step{names_backend ? std::nullopt : std::optional(json.at("build").get<catalog::Build>()),
            {.mode = json.at("mode") == "preload" ? Mode::Preload : Mode::Replace,
             .hook = json.at("hook").get<bool>(),
             .hip_path = json.at("hip_path").get<std::string>(),
             .rocblas = json.at("rocblas").get<std::string>(),
             .adapt = json.value("adapt", "")},
            json.at("files").get<std::vector<FileRecord>>()};
  if (const Json& gpu = json.at("gpu"); !gpu.is_null()) {
    step.choices.gpu = hip::Gpu{gpu.at("index").get<int16_t>(), gpu.at("name").get<std::string>(),
                                gpu.at("gfx").get<std::string>(), gpu.at("pci_bus").get<int16_t>()};
  }
  if (names_backend) {
    json.at("backend").get_to(step.choices.backend);
    if (!step.is_variant() && !contains(std::span(catalog::backend_names()).subspan(1), step.choices.backend))
      throw bad_archive("it names a backend that is not known");
  }
  step.choices.gfx = json.value("gfx", "");
  const Json hashes = json.value("first_hashes", Json::object());
  for (const auto& each : hashes.items()) step.choices.first_hashes[each.key()] = each.value().get<Digest>();
  step.choices.is_integrated_first = json.value("integrated_first", false);
  json.value("profiles", Json::object()).get_to(step.choices.profiles);
  step.choices.start = json.value("start", "");
  json.value("unhidden", Json::array()).get_to(step.choices.unhidden);
  json.value("kept_packages", Json::object()).get_to(step.choices.kept_packages);
  for (const auto& [package, version] : step.choices.kept_packages) {
    if (!is_keepable(package, version)) throw bad_archive("it keeps a package that is not torch's");
  }
  NameRegistry names;
  for (const auto& file : step.files) {
    if (change::is_private(components.writable_file(file.path)))
      throw bad_archive("it installs a file into its own folder");
    names.add_file(RelPath(file.path.key()));
  }
  return step;
}

bool has_only_builds(const State& state) {
  return std::ranges::all_of(state.steps, [](const Step& step) { return step.build.has_value(); });
}

State read_state(const Json& json) {
  require_format(json, kFormatWithBackends, "this environment's state", Fault::Unsuitable);
  const change::Components components = components_of({});
  State state{.shipped = json.at("shipped").get<bool>(), .app = change::checked_way_to_app(json.value("app", ""))};
  for (const auto& entry : json.at("steps")) {
    const bool repeats = entry.contains("as_before") && !state.steps.empty();
    Step step = repeats ? state.steps.back() : read_step(entry, components);
    step.replacements = replacements_in(entry);
    state.steps.push_back(std::move(step));
  }
  state.rewritten = json.value("rewritten", std::vector<RelPath>());
  state.updaters = json.value("updaters", std::vector<FileRecord>());
  state.is_migrated = json.at("format") < kStateFormat;
  if (state.steps.empty()) throw bad_archive("it lists no install");
  for (const auto& entry : json.at("originals")) {
    state.originals.push_back({entry.get<FileRecord>(), components.writable_file(entry.at("kept_at").get<RelPath>()),
                               entry.at("record_hash").get<std::string>()});
    components.writable_file(state.originals.back().file.path);
  }
  for (const auto& folder : json.at("folders"))
    state.folders.push_back(components.writable_folder(folder.get<RelPath>()));
  return state;
}

}  // namespace

std::string mode_name(Mode mode) { return mode == Mode::Preload ? "preload" : "replace"; }

bool is_keepable(const std::string& package, const std::string& version) {
  return contains(Strings{"torch", "torchvision", "torchaudio"}, package) && is_word(version, ".+") &&
         (version.ends_with(catalog::kTorchLabel) || has_text(version, "+rocm"));
}

std::string Step::label() const {
  return build ? build->label() : is_variant() ? "Its maker's PyTorch" : std::string(catalog::kRocmTitle);
}

const Step* State::first_on_zluda() const {
  const auto first = std::ranges::find_if(steps, [](const Step& step) { return step.build.has_value(); });
  return first == steps.end() ? nullptr : &*first;
}

const FileRecord* Step::find(const RelPath& path) const {
  const auto file = std::ranges::find(files, path, &FileRecord::path);
  return file == files.end() ? nullptr : &*file;
}

const change::Replacement* Step::update() const {
  const auto found = std::ranges::find_if(replacements, [](const auto& each) { return each.policy.is_app_version; });
  return found == replacements.end() ? nullptr : &*found;
}

bool is_same_step(const Step& a, const Step& b) {
  // A build from the catalogue has more to it than the state keeps.
  return a.files == b.files && ((a.build == b.build && a.choices == b.choices) || step_json(a) == step_json(b));
}

std::string format_state(const State& state) {
  Json json = {{"format", has_only_builds(state) ? kStateFormat : kFormatWithBackends},
               {"shipped", state.shipped},
               {"steps", Json::array()},
               {"originals", Json::array()},
               {"folders", state.folders}};
  if (!state.app.empty()) json["app"] = state.app;
  if (!state.rewritten.empty()) json["rewritten"] = state.rewritten;
  if (!state.updaters.empty()) json["updaters"] = state.updaters;
  const Step* before = nullptr;
  for (const auto& step : state.steps) {
    // Most updates leave ZLUDA as it is, and there can be hundreds of them.
    const bool repeats = !step.replacements.empty() && before != nullptr && is_same_step(*before, step);
    Json entry = repeats ? Json{{"as_before", true}} : step_json(step);
    for (const auto& replacement : step.replacements) entry["replacements"].push_back(replacement_json(replacement));
    json["steps"].push_back(std::move(entry));
    before = &step;
  }
  for (const auto& original : state.originals) {
    Json entry = original.file;
    entry["kept_at"] = original.kept_at;
    entry["record_hash"] = original.recorded_hash;
    json["originals"].push_back(std::move(entry));
  }
  return dump_json(json) + "\n";
}

State parse_state(std::string_view text) {
  if (text.size() > kMaxStateSize) throw change::damaged_state("state.json", "it is too large");
  return read_json(text, read_state,
                   [](const std::string& problem) { return change::damaged_state("state.json", problem); });
}

State load_state(const Path& root) {
  const auto text = read_text(root / change::state_path("state.json"), kMaxStateSize);
  return text ? parse_state(*text) : State();
}

std::string format_app_identity(const AppIdentity& identity) {
  return dump_json(
             {{"format", 1}, {"name", identity.name}, {"key", identity.key ? Json(identity.key->text()) : Json()}}) +
         "\n";
}

AppIdentity parse_app_identity(std::string_view text) {
  const auto read = [](const Json& json) {
    require_format(json, 1, "this app's app.json", Fault::Unsuitable);
    const auto key = optional_at<std::string>(json, "key");
    AppIdentity identity{json.at("name").get<std::string>(), fetch::PublicKey::parse(key.value_or(""))};
    if (key && !identity.key) throw bad_archive("its key is not one of minisign's");
    return identity;
  };
  return read_json(text, read, [](const std::string& problem) {
    return change::damaged_state("app.json", problem).with_fix("unpack the app afresh");
  });
}

Json gpu_json(const std::optional<hip::Gpu>& gpu) {
  if (!gpu) return {};
  return {{"index", gpu->index}, {"name", gpu->name}, {"gfx", gpu->gfx}, {"pci_bus", gpu->pci_bus}};
}

}  // namespace zludapack::components
