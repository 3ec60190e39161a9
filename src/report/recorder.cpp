#include "report/report.hpp"

namespace zludapack::report {

void Recorder::warn(const std::string& problem, const Fix& fix) {
  const std::string way = in_words(fix);
  const std::string line =
      fix.empty() ? problem
                  : problem + (way.starts_with("to ") || way.starts_with("if ") ? "; " : "; to fix that: ") + way;
  {
    const std::scoped_lock lock(mutex_);
    if (contains(warnings_, line)) return;
    warnings_.push_back(line);
  }
  show_warning(line);
}

void Recorder::saved(const Path& root, const Strings& paths, bool is_dry_run) {
  constexpr size_t kMostShown = 10;
  if (paths.empty()) return;
  const std::scoped_lock lock(mutex_);
  saved_paths_.insert(saved_paths_.end(), paths.begin(), paths.end());
  const Path folder = root / split(paths[0], '/').front();
  saved_lines_.push_back(fmt::format("{} {} that you added or changed, in {}", is_dry_run ? "Would save" : "Saved",
                                     count_of(paths.size(), "file"), folder.display()));
  for (size_t i = 0; i < std::min(paths.size(), kMostShown); ++i)
    saved_lines_.push_back("   " + Path(paths[i].substr(paths[i].find('/') + 1)).display());
  if (paths.size() > kMostShown) saved_lines_.push_back(fmt::format("   and {} more", paths.size() - kMostShown));
}

void Recorder::progress(const Progress& progress) {
  constexpr std::array kVerbs{"Downloading",           "Verifying", "Reading", "Unpacking", "Packing", "Installing",
                              "Preparing and checking"};
  const std::scoped_lock lock(mutex_);
  Pace& pace = paces_[{progress.phase, progress.label}];
  pace.mark(std::chrono::steady_clock::now(), progress.done);
  if (!is_progress_due()) return;
  show_progress(progress,
                fmt::format("{} {}", kVerbs.at(static_cast<size_t>(progress.phase)), printable(progress.label)),
                progress.counts_bytes() ? pace.describe(progress.total)
                                        : describe_count(progress.done, progress.total, progress.left));
}

}  // namespace zludapack::report
