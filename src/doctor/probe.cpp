#include "doctor/probe.hpp"

#include <list>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "base/work_folder.hpp"
#include "catalog/checks.hpp"
#include "doctor/probe_findings.hpp"
#include "doctor/probe_worker.hpp"
#include "install/known_apps.hpp"

namespace zludapack {
namespace {

/// A card that hangs this often would hang in the other checks too, each for the whole limit.
constexpr int kMostHangs = 2;
/// AMD's compiler takes about 2 GB, and torch the rest.
constexpr uint64_t kMemoryPerWorker = 2560 * kMiB;
/// With room for the desktop beside them.
constexpr uint64_t kCardMemoryPerWorker = 640 * kMiB;
/// A check that is quicker than this was in ZLUDA's cache, and says nothing of the time that the others take.
constexpr std::chrono::seconds kLeastCompileTime{2};

class WorkerPool {
 public:
  WorkerPool(const Environment& env, const SelfTestRequest& request, SelfTest& test, Reporter& reporter)
      : env_(env), request_(request), test_(test), reporter_(reporter) {}

  /// Runs the checks that have a module of their own, or else the rest.
  void run(bool of_modules) {
    Strings names;
    for (const auto& check : test_.checks) {
      if ((check.megabytes > 0) == of_modules) names.push_back(check.name);
    }
    const Path parent = temporary_folder() / "zludapack";
    make_folders(real_disk(), parent);
    const WorkFolder folder(real_disk(), parent);
    write_file(real_disk(), folder.path() / "checks.json", plan_of(names));
    // The rest include the timings, which a second worker would disturb.
    if (!of_modules) most_ = 1;
    while (true) {
      const size_t unclaimed = names.size() - list_folder(folder.path(), "*.taken").size();
      const bool may_start = !test_.failed_start && count(Verdict::Hung) < kMostHangs && unclaimed > 0;
      if (workers_.empty() && !may_start) return;
      if (may_start && workers_.size() < std::min<size_t>(room(), unclaimed + busy())) add_worker(folder.path());
      test_.jobs = std::max(test_.jobs, static_cast<unsigned>(workers_.size()));
      pause_for(std::chrono::milliseconds(20));
      workers_.remove_if([&](ProbeWorker& worker) { return has_left(worker); });
      reporter_.counted("Preparing and checking the card", test_.checks.size() - count(Verdict::NotRun),
                        test_.checks.size(), time_left());
    }
  }

 private:
  void add_worker(const Path& folder) {
    try {
      workers_.emplace_back(env_, folder, test_, reporter_);
    } catch (const OsError& error) {
      throw Error(Fault::System, "probe-failed", error.what(), "reinstall Python, or make the venv again");
    }
  }

  size_t count(Verdict verdict) const {
    return static_cast<size_t>(std::ranges::count(test_.checks, verdict, &ProbeStep::verdict));
  }

  size_t busy() const {
    return static_cast<size_t>(
        std::ranges::count_if(workers_, [](const ProbeWorker& each) { return each.check() != nullptr; }));
  }

  /// The first goes alone until it has found the card.
  size_t room() const {
    if (!test_.memory) return 1;
    return request_.jobs ? most_ : std::clamp<size_t>(*test_.memory / kCardMemoryPerWorker, 1, most_);
  }

  bool has_left(ProbeWorker& worker) {
    if (worker.goes_on(request_.limit)) return false;
    if (!worker.failed_start()) return true;
    // Where others have started, this one may have been one too many.
    if (room() > 1) {
      most_ = room() - 1;
    } else {
      test_.failed_start = worker.failed_start();
    }
    return true;
  }

  std::optional<std::chrono::duration<double>> time_left() const {
    std::chrono::duration<double> spent{};
    double compiled = 0;
    double waiting = 0;
    for (const auto& check : test_.checks) {
      const auto size = static_cast<double>(check.megabytes);
      if (check.verdict == Verdict::NotRun) waiting += size;
      if (check.verdict != Verdict::Right || check.time < kLeastCompileTime) continue;
      spent += check.time;
      compiled += size;
    }
    if (compiled == 0 || waiting == 0) return std::nullopt;
    auto left = spent * (waiting / compiled);
    for (const auto& worker : workers_) {
      if (const ProbeStep* check = worker.check())
        left -= std::min(worker.time_at_step(), spent * (static_cast<double>(check->megabytes) / compiled));
    }
    return left / static_cast<double>(room());
  }

  const Environment& env_;
  const SelfTestRequest& request_;
  SelfTest& test_;
  Reporter& reporter_;
  size_t most_ = request_.jobs.value_or(std::clamp<uint64_t>(free_memory() / kMemoryPerWorker, 1, default_jobs()));
  std::list<ProbeWorker> workers_;
};

}  // namespace

SelfTest run_self_test(const Environment& env, Reporter& reporter, const SelfTestRequest& request) {
  if (!windows_system_folder())
    return {.findings = {{"not-checked", Severity::Info, "--probe runs only on Windows", "run it on the PC itself"}}};
  SelfTest test;
  for (const auto& [name, group, megabytes] : checks_for(request.kind)) test.checks.push_back({name, group, megabytes});
  try {
    WorkerPool pool(env, request, test, reporter);
    pool.run(true);
    pool.run(false);
    test.findings = judge_self_test(test, env, request.limit);
  } catch (const Error& error) {
    if (error.fault() != Fault::System) throw;
    test.findings = {{"probe-failed", Severity::Error, error.what(), error.remedy()}};
  }
  if (!has_error(test.findings)) try_to([&] { note_warmed(env); });
  return test;
}

}  // namespace zludapack
