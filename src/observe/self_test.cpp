// What installer/self_test.py says, one line each:
//   @loading DLL, @step TEXT          what it does now, on its way to the checks
//   @python VERSION, @hook, @groups NAME..., @card NAME, @memory BYTES, @speed GFLOPS, @gain WORK HUNDREDTHS
//   @check NAME                       the check that it does now
//   @right ERROR, @wrong ERROR, @failed TEXT, @no-gpu REASON      how that ended
//   @end
#include "observe/self_test.hpp"

#include <fmt/format.h>

#include <list>
#include <utility>

#include "catalog/hook_data.hpp"
#include "files/writing.hpp"
#include "platform/process.hpp"
#include "util/embedded.hpp"

namespace zludapack::observe {
namespace {

/// One Python that runs installer/self_test.py, and enters what that says into the test.
class TestWorker {
 public:
  using Clock = std::chrono::steady_clock;

  /// `folder` holds the plan.
  TestWorker(const python::Environment& env, const Path& folder, const SelfTestRequest& request, SelfTest& test,
             Reporter& reporter);

  /// Does not wait. False once Python has ended, or has hung.
  bool goes_on(std::chrono::seconds limit);
  /// If Python did not get as far as a check.
  const std::optional<TestStep>& failed_start() const { return failed_start_; }
  /// The check that it is at, if any, and for how long.
  const TestStep* check() const { return is_open_ ? check_ : nullptr; }
  std::chrono::duration<double> time_at_step() const { return Clock::now() - began_; }

 private:
  void hear(const std::string& line);
  void begin(const std::string& step);
  void settle(Verdict verdict, const std::string& detail);

  SelfTest& test_;
  Reporter& reporter_;
  std::unique_ptr<Child> python_;
  std::string unread_;
  std::string step_ = "starting";
  TestStep* check_ = nullptr;
  std::optional<TestStep> failed_start_;
  bool is_open_ = true;
  bool has_ended_ = false;
  std::string last_words_;
  Clock::time_point began_ = Clock::now();
};

constexpr std::chrono::seconds kTimeToExit{10};
constexpr size_t kLongestDetail = 400;

TestWorker::TestWorker(const python::Environment& env, const Path& folder, const SelfTestRequest& request,
                       SelfTest& test, Reporter& reporter)
    : test_(test), reporter_(reporter) {
  Strings arguments{"-B", "-c", std::string(embedded_files().at("installer/self_test.py")), folder.display()};
  if (env.layout == python::Layout::Embedded) arguments.insert(arguments.begin(), "-s");
  // The note on the first run would be news to nobody here.
  python_ = spawn({.program = env.python,
                   .arguments = arguments,
                   .variables = {{"ZLUDAPACK_HOOK_SAID", "1"}, {"ZLUDAPACK_HOOK_TRIAL", request.trial}}});
}

bool TestWorker::goes_on(std::chrono::seconds limit) {
  const auto exit_code = python_->exit_code();  // before reading, so that no last words are missed
  const std::string printed = python_->read();
  const bool has_exited = exit_code && printed.empty();
  unread_ += printed;
  const size_t whole = has_exited || unread_.size() > kMiB ? unread_.size() : unread_.rfind('\n') + 1;
  for (const auto& line : split(std::string_view(unread_).substr(0, whole), '\n')) hear(line);
  unread_.erase(0, whole);

  if (has_exited) {
    const std::string words = last_words_.empty() ? "" : "; its last words: " + last_words_;
    settle(Verdict::Crashed, fmt::format("Python ended with code {:#x}{}", *exit_code, words));
    return false;
  }
  if (time_at_step() <= (has_ended_ ? kTimeToExit : limit)) return true;
  settle(Verdict::Hung, fmt::format("Python was stopped after {} s", limit.count()));
  return false;
}

void TestWorker::hear(const std::string& line) {
  if (!line.starts_with('@')) {
    reporter_.detail(line);
    last_words_ = printable(line.substr(0, kLongestDetail));
    return;
  }
  const std::string word = line.substr(1, line.find(' ') - 1);
  const std::string text = printable(trim(line.substr(1 + word.size(), kLongestDetail)));
  if (word == "step") begin(text);
  if (word == "loading") begin("loading " + text);
  if (word == "note") reporter_.detail(text);
  if (word == "python") test_.python = text;
  if (word == "hook") test_.hook_ran = true;
  if (word == "groups") test_.groups = split(text, ' ');
  if (word == "card") test_.card = text;
  if (word == "memory") test_.memory = parse_number(text);
  if (word == "speed") test_.gflops = parse_number(text);
  if (const Strings parts = split(text, ' '); word == "gain" && parts.size() == 2)
    test_.gains[parts[0]] = parse_number(parts[1]).value_or(0);
  if (const auto check = std::ranges::find(test_.checks, text, &TestStep::name);
      word == "check" && check != test_.checks.end()) {
    check_ = &*check;
    begin("checking " + text);
  }
  if (word == "right") settle(Verdict::Right, text);
  if (word == "wrong") settle(Verdict::Wrong, text);
  if (word == "failed") settle(Verdict::Failed, text);
  if (word == "no-gpu") settle(Verdict::NoGpu, text);
  if (word == "end") {
    has_ended_ = true;
    is_open_ = false;
    began_ = Clock::now();
  }
}

void TestWorker::begin(const std::string& step) {
  step_ = step;
  is_open_ = true;
  last_words_.clear();
  began_ = Clock::now();
  reporter_.detail("Self-test: " + step);
}

/// Only the first word on a step counts: an error on the card goes on to fail the next call too.
void TestWorker::settle(Verdict verdict, const std::string& detail) {
  if (!std::exchange(is_open_, false)) return;
  TestStep& step = check_ != nullptr ? *check_ : failed_start_.emplace(TestStep{step_});
  step.verdict = verdict;
  step.detail = detail;
  step.time = time_at_step();
}

/// A card that hangs this often would hang in the other checks too, each for the whole limit.
constexpr int kMostHangs = 2;
/// AMD's compiler takes about 2 GB, and torch the rest.
constexpr uint64_t kMemoryPerWorker = 2560 * kMiB;
/// With memory left for the desktop beside them.
constexpr uint64_t kCardMemoryPerWorker = 640 * kMiB;
/// A check that is quicker than this was in ZLUDA's cache, and says nothing of the time that the others take.
constexpr std::chrono::seconds kLeastCompileTime{2};

class WorkerPool {
 public:
  WorkerPool(Disk& disk, const python::Environment& env, const SelfTestRequest& request, SelfTest& test,
             Reporter& reporter)
      : disk_(disk), env_(env), request_(request), test_(test), reporter_(reporter) {}

  /// Runs the checks that have a module of their own, or else the rest.
  void run(bool of_modules) {
    Strings names;
    for (const auto& check : test_.checks) {
      if ((check.megabytes > 0) == of_modules) names.push_back(check.name);
    }
    const Path parent = temporary_folder() / "zludapack";
    make_folders(disk_, parent);
    const WorkFolder folder(disk_, parent);
    write_file(disk_, folder.path() / "checks.json", bytes_of(catalog::plan_of(names, request_.timed_group)));
    // The rest include the timings, which a second worker would disturb.
    if (!of_modules) most_ = 1;
    while (true) {
      const size_t unclaimed = names.size() - list_folder(folder.path(), "*.taken").size();
      const bool may_start = !test_.failed_start && count(Verdict::Hung) < kMostHangs && unclaimed > 0;
      if (workers_.empty() && !may_start) return;
      if (may_start && workers_.size() < std::min<size_t>(most_workers(), unclaimed + busy()))
        add_worker(folder.path());
      test_.jobs = std::max(test_.jobs, static_cast<unsigned>(workers_.size()));
      pause_for(std::chrono::milliseconds(20));
      workers_.remove_if([&](TestWorker& worker) { return has_left(worker); });
      reporter_.progress(
          {Phase::Test, "the card", test_.checks.size() - count(Verdict::NotRun), test_.checks.size(), time_left()});
    }
  }

 private:
  void add_worker(const Path& folder) {
    try {
      workers_.emplace_back(env_, folder, request_, test_, reporter_);
    } catch (const OsError& error) {
      if (error.cause() == OsCause::SmartAppControl) throw;
      throw Error(Fault::System, "probe-failed", error.what(), "reinstall Python, or make the venv again");
    }
  }

  size_t count(Verdict verdict) const {
    return static_cast<size_t>(std::ranges::count(test_.checks, verdict, &TestStep::verdict));
  }

  size_t busy() const {
    return static_cast<size_t>(
        std::ranges::count_if(workers_, [](const TestWorker& each) { return each.check() != nullptr; }));
  }

  /// The first goes alone until it has found the card.
  size_t most_workers() const {
    if (!test_.memory) return 1;
    return request_.jobs ? most_ : std::clamp<size_t>(*test_.memory / kCardMemoryPerWorker, 1, most_);
  }

  bool has_left(TestWorker& worker) {
    if (worker.goes_on(request_.limit)) return false;
    if (!worker.failed_start()) return true;
    // Where others have started, this one may have been one too many.
    if (most_workers() > 1) {
      most_ = most_workers() - 1;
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
      if (const TestStep* check = worker.check())
        left -= std::min(worker.time_at_step(), spent * (static_cast<double>(check->megabytes) / compiled));
    }
    return left / static_cast<double>(most_workers());
  }

  Disk& disk_;
  const python::Environment& env_;
  const SelfTestRequest& request_;
  SelfTest& test_;
  Reporter& reporter_;
  size_t most_ = request_.jobs.value_or(std::clamp<uint64_t>(free_memory() / kMemoryPerWorker, 1, default_jobs()));
  std::list<TestWorker> workers_;
};

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array kNames{"not-run", "right", "wrong", "failed", "crashed", "hung", "no-gpu"};
  return kNames.at(static_cast<size_t>(verdict));
}

SelfTest run_self_test(Disk& disk, const python::Environment& env, const SelfTestRequest& request, Reporter& reporter) {
  SelfTest test;
  for (const auto& check : catalog::checks_for(request.kind)) {
    if (!request.only || contains(*request.only, check.name))
      test.checks.push_back({check.name, check.remedies, check.megabytes});
  }
  try {
    WorkerPool pool(disk, env, request, test, reporter);
    pool.run(true);
    pool.run(false);
  } catch (const Error& error) {
    if (error.fault() != Fault::System) throw;
    test.failure = error;
  }
  return test;
}

}  // namespace zludapack::observe
