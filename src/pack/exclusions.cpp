#include "pack/exclusions.hpp"

#include <fmt/format.h>

#include <set>

#include "bundle/index.hpp"
#include "error/error.hpp"
#include "python/wheel.hpp"

namespace zludapack {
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
    if (package_of_info(info.name()) == package) folders.insert(info);
  }
  return folders;
}

}  // namespace

void leave_out(FileSet& files, const std::vector<RelPath>& paths) {
  if (paths.empty()) return;
  std::set<std::string> rows_to_drop;
  for (const auto& path : paths) {
    files.remove(path);
    rows_to_drop.insert(fold_case(record_path(path)));
  }
  for (const auto& [path, content] : records_in(files)) {
    std::vector<RecordRow> rows = Record(content.read()).rows();
    if (std::erase_if(rows, [&](const RecordRow& row) { return rows_to_drop.contains(fold_case(row.path)); }) > 0)
      files.put(path, Content::of_text(format_record(rows)));
  }
}

Strings remove_package(FileSet& files, const std::string& package) {
  Strings removed;
  for (const auto& info : info_folders_of(files, package)) {
    const Content* text = files.find(info / "RECORD");
    if (text == nullptr) {
      throw Error(Fault::Unsuitable, "bad-base",
                  fmt::format("the base's {} has no RECORD, so its files cannot be told and replaced", info.name()),
                  "remove that package's folders from the base, or leave its wheel out");
    }
    const Record record(text->read());
    std::vector<RelPath> owned;
    for (const auto& file : files) {
      if (record.find(record_path(file.path)) != nullptr || file.path.below(info)) owned.push_back(file.path);
    }
    for (const auto& file : owned) files.remove(file);
    removed.push_back(info.name());
  }
  return removed;
}

std::optional<std::string> package_listing(const FileSet& files, const RelPath& path) {
  for (const auto& record : records_in(files)) {
    if (Record(record.content.read()).find(record_path(path)) != nullptr) return record.path.parent().value().name();
  }
  return std::nullopt;
}

Exclusions::Exclusions(const Strings& patterns) {
  for (const auto& pattern : patterns) {
    const std::string typed = replace_all(pattern, "\\", "/");
    const std::string glob = trim(typed.starts_with("./") ? typed.substr(1) : typed, "/");
    const bool is_anchored = contains(glob, '/') || typed.starts_with('/') || typed.starts_with("./");
    rules_.push_back({pattern, is_anchored ? glob : "**/" + glob, false});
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

bool Exclusions::excludes(const RelPath& path) {
  bool excluded = false;
  auto inside = rules_.empty() ? std::nullopt : path.below(bundled_site_packages());
  if (!inside && !rules_.empty()) inside = path.below(app_folder());
  for (auto& rule : rules_) {
    const auto matches = [&](const RelPath& text) {
      return matches_glob(rule.glob, text.str()) || matches_glob(rule.glob + "/**", text.str());
    };
    if (matches(path) || (inside && matches(*inside))) excluded = rule.matched = true;
  }
  return excluded;
}

}  // namespace zludapack
