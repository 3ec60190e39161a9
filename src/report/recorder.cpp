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
  const std::scoped_lock lock(mutex_);
  is_dry_run_ = is_dry_run;
  for (const auto& path : paths) {
    saved_paths_.push_back(path);
    saved_names_[root / path.substr(0, path.find('/'))].push_back(Path(path.substr(path.find('/') + 1)).display());
  }
}

Lines Recorder::saved_lines(bool has_names) const {
  constexpr size_t kMostShown = 10;
  Lines lines;
  for (const auto& [folder, names] : saved_names_) {
    lines.say("{} {} that you added or changed, in {}", is_dry_run_ ? "Would save" : "Saved",
              count_of(names.size(), "file"), folder.display());
    if (!has_names) continue;
    for (const auto& name : names | std::views::take(kMostShown)) lines.push_back("   " + name);
    if (names.size() > kMostShown) lines.say("   and {} more", names.size() - kMostShown);
  }
  return lines;
}

void Recorder::progress(const Progress& progress) {
  constexpr std::array kVerbs{
      "Downloading", "Verifying", "Reading", "Unpacking", "Packing", "Installing", "Preparing and checking",
      "Working out"};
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
