#include "pack/slim.hpp"

#include <fmt/format.h>

#include <set>

#include "files/file_set.hpp"
#include "pack/exclusions.hpp"
#include "pe/image.hpp"
#include "platform/disk.hpp"

namespace zludapack {
namespace {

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
    for (const auto& import : read_pe(spool).imports) names.push_back(import.dll);
  });
  return names;
}

}  // namespace

void slim_down(FileSet& runtime, const std::vector<SlimRule>& rules, const Launch& launch, Reporter& reporter) {
  std::map<const FileEntry*, const SlimRule*> dropped;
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

}  // namespace zludapack
