// What installer/probe.py says, one line each:
//   @loading DLL, @step TEXT          what it does now, on its way to the checks
//   @python VERSION, @hook, @groups NAME..., @card NAME, @memory BYTES, @speed GFLOPS, @gain WORK HUNDREDTHS
//   @check NAME                       the check that it does now
//   @right ERROR, @wrong ERROR, @failed TEXT, @no-gpu REASON      how that ended
//   @end

#include "doctor/probe_worker.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/embedded.hpp"

namespace zludapack {
namespace {

constexpr std::chrono::seconds kTimeToExit{10};
constexpr size_t kLongestDetail = 400;

}  // namespace

ProbeWorker::ProbeWorker(const Environment& env, const Path& folder, SelfTest& test, Reporter& reporter)
    : test_(test), reporter_(reporter) {
  Strings arguments{"-B", "-c", std::string(embedded_files().at("installer/probe.py")), folder.display()};
  if (env.layout == Layout::Embedded) arguments.insert(arguments.begin(), "-s");
  // The note on the first run would be news to nobody here.
  python_ = spawn({.program = env.python, .arguments = arguments, .variables = {{"ZLUDAPACK_HOOK_SAID", "1"}}});
}

bool ProbeWorker::goes_on(std::chrono::seconds limit) {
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

void ProbeWorker::hear(const std::string& line) {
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
  if (const auto check = std::ranges::find(test_.checks, text, &ProbeStep::name);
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

void ProbeWorker::begin(const std::string& step) {
  step_ = step;
  is_open_ = true;
  last_words_.clear();
  began_ = Clock::now();
  reporter_.detail("Probe: " + step);
}

/// Only the first word on a step counts: an error on the card goes on to fail the next call too.
void ProbeWorker::settle(Verdict verdict, const std::string& detail) {
  if (!std::exchange(is_open_, false)) return;
  ProbeStep& step = check_ != nullptr ? *check_ : failed_start_.emplace(ProbeStep{step_});
  step.verdict = verdict;
  step.detail = detail;
  step.time = time_at_step();
}

}  // namespace zludapack
