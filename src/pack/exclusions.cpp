#include "pack/exclusions.hpp"

#include <fmt/format.h>

#include "bundle/index.hpp"
#include "fetch/minisign.hpp"
#include "pe/image.hpp"
#include "platform/disk.hpp"
#include "python/wheel.hpp"

namespace zludapack::pack {
namespace {

/// Whether the path is the file of that name in a package's `.dist-info`.
bool is_info_file(const RelPath& path, std::string_view name) {
  return path.str().ends_with(name) && matches_glob(fmt::format("Lib/site-packages/*.dist-info/{}", name), path.str());
}

std::vector<FileEntry> records_in(const FileSet& files) {
  std::vector<FileEntry> records;
  for (const auto& file : files) {
    if (is_info_file(file.path, "RECORD")) records.push_back(file);
  }
  return records;
}

/// A broken upgrade can leave several.
std::set<RelPath> info_folders_of(const FileSet& files, const std::string& package) {
  std::set<RelPath> folders;
  for (const auto& file : files) {
    if (!is_info_file(file.path, "RECORD") && !is_info_file(file.path, "METADATA")) continue;
    const RelPath info = file.path.parent().value();
    if (python::package_of_info(info.name()) == package) folders.insert(info);
  }
  return folders;
}

bool is_program_file(const RelPath& path) {
  const std::string key = path.key();
  return key.ends_with(".dll") || key.ends_with(".pyd") || key.ends_with(".exe");
}

Strings imports_of(const Content& program) {
  // Its tables can be anywhere, and a content is read only from its start.
  Spool spool(kMiB);
  SpoolSink sink(spool);
  copy(*program.open(), sink);
  Strings names;
  // What is no x64 image loads nothing.
  try_to([&] {
    for (const auto& import : pe::read_pe(spool).imports) names.push_back(import.dll);
  });
  return names;
}

/// A pattern is a path from the root, or from one of these folders.
Strings spellings_of(const RelPath& path) {
  auto inside = path.below(python::bundled_site_packages());
  if (!inside) inside = path.below(bundle::app_folder());
  return inside ? Strings{path.str(), inside->str()} : Strings{path.str()};
}

/// Python and its packages need all of their files, and some come with keys for their tests.
bool is_library_file(std::string_view path) { return lower(path.substr(0, 4)) == "lib/"; }

/// As OpenSSL and OpenSSH write them, also inside JSON. Code that only knows the heading has no base64 after it.
bool holds_pem_key(const std::string& bytes) {
  constexpr std::string_view kHeading = "PRIVATE KEY-----";
  const std::string text = decode_text(bytes);
  for (size_t at = text.find(kHeading); at != std::string::npos; at = text.find(kHeading, at + 1)) {
    const std::string rest = trim(replace_all(text.substr(at + kHeading.size(), 80), "\\n", ""));
    if (rest.size() >= 60 && (is_word(rest.substr(0, 60), "+/") || rest.starts_with("Proc-Type:"))) return true;
  }
  return false;
}

}  // namespace

void leave_out(FileSet& files, const std::vector<RelPath>& paths) {
  if (paths.empty()) return;
  std::set<std::string> rows_to_drop;
  for (const auto& path : paths) {
    files.remove(path);
    rows_to_drop.insert(fold_case(python::record_path(path)));
  }
  for (const auto& [path, content] : records_in(files)) {
    std::vector<python::RecordRow> rows = python::Record(content.read()).rows();
    if (std::erase_if(rows, [&](const python::RecordRow& row) { return rows_to_drop.contains(fold_case(row.path)); }) >
        0)
      files.put(path, Content::of_text(python::format_record(rows)));
  }
}

Strings remove_package(FileSet& files, const std::string& package) {
  Strings removed;
  for (const auto& info : info_folders_of(files, package)) {
    const Content* text = files.find(info / "RECORD");
    if (text == nullptr) {
      throw Error(
          Fault::Unsuitable, "bad-base",
          fmt::format("the base's {} has no RECORD, so its files cannot be identified and replaced", info.name()),
          "remove that package's folders from the base, or leave its wheel out");
    }
    const python::Record record(text->read());
    std::vector<RelPath> owned;
    for (const auto& file : files) {
      if (record.find(python::record_path(file.path)) != nullptr || file.path.below(info)) owned.push_back(file.path);
    }
    for (const auto& file : owned) files.remove(file);
    removed.push_back(info.name());
  }
  return removed;
}

std::optional<std::string> package_listing(const FileSet& files, const RelPath& path) {
  for (const auto& record : records_in(files)) {
    if (python::Record(record.content.read()).find(python::record_path(path)) != nullptr)
      return record.path.parent().value().name();
  }
  return std::nullopt;
}

Exclusions::Exclusions(const Strings& patterns) {
  for (const auto& pattern : patterns) {
    const std::string typed = replace_all(pattern, "\\", "/");
    const std::string glob = trim(typed.starts_with("./") ? typed.substr(1) : typed, "/");
    const bool is_anchored = contains(glob, '/') || typed.starts_with('/') || typed.starts_with("./");
    rules_.push_back({pattern, is_anchored ? glob : "**/" + glob, is_anchored});
  }
}

void Exclusions::apply(FileSet& files) {
  std::vector<RelPath> dropped;
  for (const auto& file : files) {
    if (excludes(file.path)) dropped.push_back(file.path);
  }
  leave_out(files, dropped);
}

void Exclusions::warn_of_idle_rules(Reporter& reporter) const {
  for (const auto& rule : rules_) {
    if (!rule.matched) reporter.warn(fmt::format("--exclude-files {} matches nothing", rule.pattern));
  }
}

bool Exclusions::excludes(const RelPath& path, bool by_its_folders) {
  if (rules_.empty()) return false;
  const Strings spellings = spellings_of(path);
  const Strings name{path.name()};
  bool excluded = false;
  for (auto& rule : rules_) {
    const auto matches = [&](const std::string& text) {
      return matches_glob(rule.glob, text) || (by_its_folders && matches_glob(rule.glob + "/**", text));
    };
    if (std::ranges::any_of(rule.is_anchored || by_its_folders ? spellings : name, matches))
      excluded = rule.matched = true;
  }
  return excluded;
}

bool Exclusions::reaches_into(const RelPath& folder) const {
  return std::ranges::any_of(spellings_of(folder), [&](const std::string& text) {
    return std::ranges::any_of(rules_, [&](const Rule& rule) { return matches_glob(text + "/**", rule.glob); });
  });
}

bool PrivateFiles::skips(const std::string& path, const Path& source) {
  // `scan_folder` refuses a bad name, in terms of the user's own folder.
  if (is_library_file(path) || RelPath::problem(path)) return false;
  const RelPath place(path);
  if (exceptions_.excludes(place, false)) return false;
  const auto is_marked = [&](const std::string& marker) { return exists(source / marker); };
  if (!entered_.contains(place.parent()) && !patterns_.excludes(place, false) &&
      !(is_folder(source) && std::ranges::any_of(markers_, is_marked)))
    return false;
  if (exceptions_.reaches_into(place)) {
    entered_.insert(place);
    return false;
  }
  skipped_[place.name()].push_back(place.display());
  return true;
}

void PrivateFiles::refuse_keys(const FileSet& runtime) {
  for (const auto& [path, content] : runtime) {
    // Of a library's many files, only those are read that could be a copy of the key's own.
    const bool is_library = is_library_file(path.str());
    if (content.size < 100 || content.size > (is_library ? kKiB : kMiB)) continue;
    const std::string bytes = content.read();
    const Fix move_it = "move it out of what is packed";
    if (fetch::holds_secret_key(bytes))
      throw usage_error(path.display() + " holds a secret key of minisign's, and would be published", move_it);
    if (!is_library && holds_pem_key(bytes) && !exceptions_.excludes(path)) {
      throw usage_error(path.display() + " holds a private key, and would be published",
                        move_it.or_else("if it is no secret, name it in `except` of the manifest's [leave_out]"));
    }
  }
}

void PrivateFiles::report(Reporter& reporter) const {
  if (skipped_.empty()) return;
  reporter.note(
      "Left out these secrets and by-products; to ship one, name it in `except` of the manifest's [leave_out]");
  for (const auto& [name, paths] : skipped_) reporter.note(" - " + join_some(paths));
}

void slim_down(FileSet& runtime, const std::vector<catalog::SlimRule>& rules, const catalog::Launch& launch,
               Reporter& reporter) {
  std::map<const FileEntry*, const catalog::SlimRule*> dropped;
  for (const auto& rule : rules) {
    const auto setting = launch.torch.find(rule.needs_off);
    if (!rule.needs_off.empty() && (setting == launch.torch.end() || setting->second)) continue;
    Exclusions patterns(rule.files);
    for (const auto& file : runtime) {
      if (patterns.excludes(file.path)) dropped.emplace(&file, &rule);
    }
  }
  std::vector<const FileEntry*> kept;
  std::vector<const FileEntry*> spare;
  for (const auto& file : runtime) {
    if (is_program_file(file.path)) (dropped.contains(&file) ? spare : kept).push_back(&file);
  }
  for (size_t i = 0; i < kept.size() && !spare.empty(); ++i) {
    const Strings imports = imports_of(kept[i]->content);
    for (const FileEntry* file : spare) {
      if (!has_name(imports, file->path.name()) || dropped.erase(file) == 0) continue;
      reporter.note(fmt::format("Kept {}, since {} imports it", file->path.name(), kept[i]->path.name()));
      kept.push_back(file);
    }
  }

  std::vector<RelPath> paths;
  std::set<std::string> losses;
  uint64_t size = 0;
  for (const auto& [file, rule] : dropped) {
    paths.push_back(file->path);
    losses.insert(rule->loses);
    size += file->content.size;
  }
  leave_out(runtime, paths);
  reporter.note(fmt::format("Left out {} ({}) with --slim", count_of(paths.size(), "file"), format_size(size)));
  for (const auto& loss : losses) reporter.note(" - this no longer works: " + loss);
}

}  // namespace zludapack::pack
