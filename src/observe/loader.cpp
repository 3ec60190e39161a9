#include "observe/loader.hpp"

#include "error/error.hpp"

namespace zludapack::observe {
namespace {

constexpr size_t kMaxDepth = 64;
constexpr int kMaxForwards = 16;

}  // namespace

std::optional<Path> Loader::search(const std::string& name, const std::vector<Path>& folders) {
  if (!is_bare_name(name)) return std::nullopt;
  std::optional<Path> found;
  for (const auto& folder : folders) {
    // Windows passes over a folder that it may not read.
    try_to([&] {
      if (const Path path = locate(folder, name); is_file(path)) found = path;
    });
    if (found) break;
  }
  return found;
}

// Such a DLL is taken as it is: no fix of ours could change it.
bool Loader::is_part_of_windows(const Path& dll) const {
  return system_folder_ && dll.below(*system_folder_) && !is_driver_runtime(dll.name()) && !is_vc_runtime(dll.name());
}

std::optional<LoadFailure> Loader::load(const Path& dll, const std::vector<Path>& folders) {
  if (!is_file(dll)) return LoadFailure{.dll = dll.name(), .file = dll};
  Attempt attempt{folders, loaded_, {}, {}};
  if (load_file(dll, attempt)) loaded_ = std::move(attempt.loaded);
  return attempt.failure;
}

const pe::PeImage* Loader::map_file(const Path& dll, Attempt& attempt) {
  try {
    if (!images_.contains(dll)) images_.emplace(dll, pe::read_pe(*open_file(dll)));
    return &images_.at(dll);
  } catch (const Error& error) {
    if (error.fault() == Fault::Interrupted) throw;
    const std::string problem =
        error.code() == "dll-damaged" ? error.what() : std::string("cannot be read: ") + error.what();
    attempt.failure = LoadFailure{LoadFailure::Kind::Damaged, attempt.importers, dll.name(), dll, problem};
    return nullptr;
  }
}

bool Loader::load_file(const Path& dll, Attempt& attempt) {
  const pe::PeImage* image = map_file(dll, attempt);
  if (image == nullptr) return false;
  attempt.loaded.emplace(fold_case(dll.name()), dll);
  // What the DLLs in System32 import is their installers' business.
  if ((system_folder_ && dll.below(*system_folder_)) || attempt.importers.size() >= kMaxDepth) return true;
  attempt.importers.push_back(dll);
  const bool loaded = std::ranges::all_of(
      image->imports, [&](const pe::PeImport& import) { return import_from(import.dll, import.symbols, attempt, 0); });
  attempt.importers.pop_back();
  return loaded;
}

bool Loader::import_from(const std::string& name, const Strings& symbols, Attempt& attempt, int forwards) {
  const std::string file_name = contains(name, '.') ? name : name + ".dll";
  const std::string key = fold_case(file_name);
  if (is_api_set(key)) return true;
  if (!attempt.loaded.contains(key)) {
    const auto found = search(file_name, attempt.folders);
    if (!found && is_given_(key)) return true;
    if (!found) attempt.failure = LoadFailure{.importers = attempt.importers, .dll = file_name};
    if (!found || !load_file(*found, attempt)) return false;
  }
  const Path dll = attempt.loaded.at(key);
  if (is_part_of_windows(dll)) return true;
  for (const auto& symbol : symbols) {
    const auto forwarder = images_.at(dll).find_export(symbol);
    if (!forwarder || forwards > kMaxForwards) {
      attempt.failure = LoadFailure{LoadFailure::Kind::NoExport, attempt.importers, dll.name(), dll, symbol};
      return false;
    }
    const size_t dot = forwarder->rfind('.');
    if (dot == std::string::npos) continue;
    attempt.importers.push_back(dll);
    const bool found = import_from(forwarder->substr(0, dot), {forwarder->substr(dot + 1)}, attempt, forwards + 1);
    attempt.importers.pop_back();
    if (!found) return false;
  }
  return true;
}

}  // namespace zludapack::observe
