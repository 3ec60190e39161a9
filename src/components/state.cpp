#include "components/state.hpp"

#include "catalog/build_json.hpp"
#include "components/goal.hpp"
#include "components/gpu_json.hpp"
#include "components/replacement_json.hpp"

namespace zludapack {
namespace {

constexpr uint64_t kMaxStateSize = 64 * kMiB;

Json step_json(const Step& step) {
  const Choices& choices = step.choices;
  Json json = {{"build", step.build},          {"mode", mode_name(choices.mode)}, {"hook", choices.hook},
               {"hip_path", choices.hip_path}, {"gpu", gpu_json(choices.gpu)},    {"rocblas", choices.rocblas},
               {"files", step.files}};
  if (!choices.adapt.empty()) json["adapt"] = choices.adapt;
  if (!choices.kept_packages.empty()) json["kept_packages"] = choices.kept_packages;
  if (choices.is_integrated_first) json["integrated_first"] = true;
  if (!choices.profiles.empty()) json["profiles"] = choices.profiles;
  return json;
}

Step read_step(const Json& json, const Components& components) {
  Step step{json.at("build").get<Build>(),
            {.mode = json.at("mode") == "preload" ? Mode::Preload : Mode::Replace,
             .hook = json.at("hook").get<bool>(),
             .hip_path = json.at("hip_path").get<std::string>(),
             .rocblas = json.at("rocblas").get<std::string>(),
             .adapt = json.value("adapt", "")},
            json.at("files").get<std::vector<FileRecord>>()};
  if (const Json& gpu = json.at("gpu"); !gpu.is_null()) {
    step.choices.gpu = Gpu{gpu.at("index").get<int16_t>(), gpu.at("name").get<std::string>(),
                           gpu.at("gfx").get<std::string>(), gpu.at("pci_bus").get<int16_t>()};
  }
  step.choices.is_integrated_first = json.value("integrated_first", false);
  json.value("profiles", Json::object()).get_to(step.choices.profiles);
  json.value("kept_packages", Json::object()).get_to(step.choices.kept_packages);
  for (const auto& [package, version] : step.choices.kept_packages) {
    if (!is_keepable(package, version)) throw bad_archive("it keeps a package that is not torch's");
  }
  NameRegistry names;
  for (const auto& file : step.files) {
    if (is_private(components.writable_file(file.path))) throw bad_archive("it installs a file into its own folder");
    names.add_file(RelPath(file.path.key()));
  }
  return step;
}

State read_state(const Json& json) {
  require_format(json, 3, "this environment's state", Fault::Unsuitable);
  const Components components = components_of({});
  State state{.shipped = json.at("shipped").get<bool>(), .app = checked_way_to_app(json.value("app", ""))};
  for (const auto& entry : json.at("steps")) {
    const bool repeats = entry.contains("as_before") && !state.steps.empty();
    Step step = repeats ? state.steps.back() : read_step(entry, components);
    step.replacements = replacements_in(entry);
    state.steps.push_back(std::move(step));
  }
  state.rewritten = json.value("rewritten", std::vector<RelPath>());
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
         version.ends_with(kTorchLabel);
}

const FileRecord* Step::find(const RelPath& path) const {
  const auto file = std::ranges::find(files, path, &FileRecord::path);
  return file == files.end() ? nullptr : &*file;
}

const Replacement* Step::update() const {
  const auto found = std::ranges::find_if(replacements, &Replacement::is_of_app);
  return found == replacements.end() ? nullptr : &*found;
}

bool is_same_step(const Step& a, const Step& b) {
  // A build from the catalogue has more to it than the state keeps.
  return a.files == b.files && ((a.build == b.build && a.choices == b.choices) || step_json(a) == step_json(b));
}

std::string format_state(const State& state) {
  Json json = {{"format", 1},
               {"shipped", state.shipped},
               {"steps", Json::array()},
               {"originals", Json::array()},
               {"folders", state.folders}};
  int format = state.app.empty() ? 1 : 2;
  if (!state.app.empty()) json["app"] = state.app;
  if (!state.rewritten.empty()) json["rewritten"] = state.rewritten;
  const Step* before = nullptr;
  for (const auto& step : state.steps) {
    const bool is_format_3 = !step.replacements.empty() && !step.replacements[0].older;
    // Most updates leave ZLUDA as it is, and there can be hundreds of them.
    Json entry =
        is_format_3 && before != nullptr && is_same_step(*before, step) ? Json{{"as_before", true}} : step_json(step);
    for (const auto& replacement : step.replacements) add_to_step(entry, replacement);
    // Format 1's keys end there.
    format = std::max(format, is_format_3 ? 3 : std::prev(entry.end()).key() != "files" ? 2 : 1);
    json["steps"].push_back(std::move(entry));
    before = &step;
  }
  json["format"] = format;
  for (const auto& original : state.originals) {
    Json entry = original.file;
    entry["kept_at"] = original.kept_at;
    entry["record_hash"] = original.receipt;
    json["originals"].push_back(std::move(entry));
  }
  return dump_json(json) + "\n";
}

State parse_state(std::string_view text) {
  if (text.size() > kMaxStateSize) throw damaged_state("state.json", "it is too large");
  return read_json(text, read_state, [](const std::string& problem) { return damaged_state("state.json", problem); });
}

State load_state(const Path& root) {
  const auto text = read_text(root / state_path("state.json"), kMaxStateSize);
  return text ? parse_state(*text) : State();
}

}  // namespace zludapack
