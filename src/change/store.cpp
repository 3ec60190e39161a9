#include "change/store.hpp"

#include "archive/writer.hpp"
#include "util/threads.hpp"

namespace zludapack {
namespace {

RelPath store_path(const Digest& digest) { return state_path("store") / (digest.hex() + ".tar.zst"); }

Content store_copy(const Content& content) {
  const auto spool = std::make_shared<Spool>();
  SpoolSink sink(*spool);
  Sha256 hash(&sink);
  ArchiveWriter archive(hash, {.container = Container::TarZst, .level = 1, .jobs = 0});
  archive.add({RelPath("file"), content});
  archive.finish();
  return Content::of_spool(spool, 0, spool->size(), hash.finish());
}

}  // namespace

Store::Store(Survey& survey, std::vector<FileRecord> installed, const FileSet& fresh)
    : survey_(survey), installed_(std::move(installed)) {
  for (const auto& [path, content] : fresh) {
    if (content.open) fresh_.emplace(content.digest(), content);
  }
}

std::optional<Content> Store::open_copy(const FileRecord& file) {
  if (survey_.tree().inspect(store_path(file.sha256)).kind != FileKind::File) return std::nullopt;
  const Path path = survey_.tree().location(store_path(file.sha256));
  try {
    const FileSet files = load_archive(open_file(path), path.display(), {1, file.size, file.size});
    if (!files.empty() && (*files.begin()).content.sha256 == file.sha256) return (*files.begin()).content;
  } catch (const OsError& error) {
    if (error.cause() != OsCause::Antivirus) throw;
  } catch (const Error& error) {
    if (error.fault() != Fault::BadData) throw;
  }
  return std::nullopt;
}

std::optional<Content> Store::content_of(const FileRecord& file) {
  if (const auto at = fresh_.find(file.sha256); at != fresh_.end()) return at->second;
  if (auto stored = open_copy(file)) return stored;
  for (const auto& installed : installed_) {
    if (installed.sha256 != file.sha256 || survey_.is_behind_link(installed.path)) continue;
    if (const auto found = survey_.file(installed.path); found && found->sha256 == file.sha256)
      return survey_.content_at(*found);
  }
  return std::nullopt;
}

void Store::update(PlanBuilder& plan, const std::vector<FileRecord>& current, const std::set<Digest>& earlier) {
  std::set<RelPath> needed;
  std::vector<std::pair<const FileRecord*, Content>> copies;
  for (const auto& file : current) {
    if (!needed.insert(store_path(file.sha256)).second || open_copy(file)) continue;
    if (const auto content = content_of(file)) copies.emplace_back(&file, *content);
  }
  parallel_for(copies.size(), default_jobs(), [&](size_t i) { copies[i].second = store_copy(copies[i].second); });
  for (const auto& [file, copy] : copies) {
    const bool optional = survey_.components().of(file->path).handling(file->path).optional;
    plan.discard(store_path(file->sha256));
    plan.put(plan.stage(copy), store_path(file->sha256), copy.digest(), optional);
  }
  for (const auto& digest : earlier) needed.insert(store_path(digest));
  const RelPath folder = survey_.place(state_path("store"));
  for (const auto& name : survey_.tree().names_in(folder)) {
    const auto digest = Digest::parse(name.substr(0, name.find('.')));
    if (digest && !needed.contains(store_path(*digest))) plan.discard(store_path(*digest));
  }
  plan.remove_if_empty(folder);
}

}  // namespace zludapack
