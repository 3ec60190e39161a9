#include "assess/assessment.hpp"

#include <fmt/format.h>

#include "assess/backend.hpp"
#include "catalog/hook_data.hpp"

namespace zludapack::assess {
namespace {

void check_torch(Case& c) {
  if (!c.is_torch_refused) c.backend->check_torch(c);
}

void check_runtime(Case& c) { c.backend->check_runtime(c); }

void give_tips(Case& c) {
  c.backend->give_tips(c);
  for (const Backend* other : other_backends(c)) other->offer(c);
}

/// A cause stands before its effects.
constexpr std::array kChecks{check_python,        check_requirements, check_downloads,    check_card,
                             check_payload_files, check_torch,        check_torch_limits, check_installed_files,
                             check_hook,          check_driver,       check_runtime,      check_windows,
                             check_packages,      check_app,          check_kept_copies,  check_self_test,
                             check_start,         give_tips};

/// A shipped variant has no backend to look at.
constexpr std::array kChecksOfVariant{check_payload_files, check_variant, check_windows, check_kept_copies};

components::Choices settle_choices(const Case& c) {
  const InstallRequest& request = c.request;
  const observe::Observation& seen = c.seen;
  components::Choices choices = seen.installed ? seen.installed->choices : components::Choices();
  if (c.step() == nullptr) choices.mode = components::Choices().mode;
  if (c.kept_step() == nullptr) {
    choices.hip_path = choices.rocblas = "";
    choices.gpu.reset();
    choices.is_integrated_first = false;
  }
  choices.backend = c.backend->name();
  if (c.plan.card) choices.gfx = c.plan.card->model.value().gfx;
  choices.hook = request.hook.value_or(choices.hook);
  if (request.adapt) choices.adapt = catalog::change_adapt_choice(choices.adapt, *request.adapt);
  for (const auto& profile : seen.profiles) {
    if (!profile.users_text.empty()) choices.profiles[profile.name] = profile.users_text;
  }
  choices.start = seen.start;
  choices.unhidden = request.unhidden_after(choices.unhidden);
  return choices;
}

void refuse_bad_inputs(Case& c) {
  check_options(c);
  if (!c.plan.choices.hook && c.request.adapt) c.refuse(needs_hook(c, "--adapt", {}));
  if (const auto& tool = c.seen.wheel_tool) {
    c.refuse({Fault::Unsuitable, "wheel-installed",
              "this environment already gets ZLUDA from the package zluda-runtime",
              tool->run("uninstall", {"zluda-runtime"}, "keep that, or remove it first")});
  }
  for (const auto& error : c.seen.bad_inputs) c.refuse(error);
  if (c.seen.bad_pack) c.refuse(*c.seen.bad_pack);
}

void run_checks(Case& c) {
  for (Checker* check : kChecks) check(c);
}

void plan_and_check(Case& c) {
  c.plan.choices = settle_choices(c);
  c.plan.is_recommended = c.backend->is_recommended(c);
  refuse_bad_inputs(c);
  if (const auto reason = reason_to_keep_off(c)) return c.refuse(*reason);
  attempt(c, choose_torch_swap);
  c.backend->plan(c);
  choose_launcher(c);
  if (c.request.python) c.plan.python_to_unpack = c.seen.lacking_python;
  run_checks(c);
  std::ranges::stable_sort(c.problems, {}, [](const Problem& problem) { return problem.code.topic() == Topic::Pc; });
}

Problem interruption(const python::Environment& env, const std::string& command) {
  // Not `rollback` again: if the first one got through, that would step back twice.
  const Operation next = command == "install"     ? Operation::Install
                         : command == "uninstall" ? Operation::Uninstall
                         : command == "update"    ? Operation::Update
                                                  : Operation::Repair;
  return {"interrupted", Severity::Error,
          fmt::format("a zludapack {} was interrupted here, or is still running", command),
          to_do({next, env.root}, next == Operation::Repair ? "" : "run it again, with any flags that it had")};
}

}  // namespace

std::optional<Error> reason_to_keep_off(const Case& c) {
  const InstallRequest& request = c.request;
  if (auto problem = c.seen.app && request.goes_beyond_zluda() ? apps::own_zluda_problem(*c.seen.app) : std::nullopt)
    return problem;
  if (request.torch != kAuto && request.sdk != kAuto) return std::nullopt;
  const auto& cards = c.machine.cards;
  const auto nvidia = std::ranges::find_if(cards, &hip::Card::is_nvidia);
  // Many PCs with an NVIDIA card also have graphics in their AMD processor.
  const bool has_better_card = nvidia != cards.end() && cards[0].integrated;
  if (request.gfx || (!hip::has_only_other_cards(cards) && !has_better_card)) return std::nullopt;
  return Error(
      Fault::Unsuitable, "no-amd-card",
      fmt::format("this PC's graphics card is the {}, and zludapack is for AMD's",
                  (nvidia != cards.end() ? *nvidia : cards[0]).name),
      Fix("leave the app as it is")
          .or_else(to_pass("to set it up for an AMD card all the same, name that, as in", {"--gfx", "gfx1030"})));
}

Error needs_hook(const Case& c, const std::string& what, const Strings& options_without_it) {
  InstallRequest with_hook = c.request;
  with_hook.hook = true;
  return usage_error(
      what + " works only through the hook",
      c.install(with_hook).or_else(options_without_it.empty() ? Fix() : to_pass("pass", options_without_it)));
}

bool attempt(Case& c, Chooser* choose) {
  const auto failure = failure_of([&] { choose(c); });
  if (failure) c.refuse(*failure);
  return !failure;
}

std::optional<Error> Assessment::refusal() const {
  const auto first = std::ranges::find_if(problems, [](const Problem& problem) { return problem.refusal.has_value(); });
  return first == problems.end() ? std::nullopt : std::optional(first->as_error());
}

Problems Assessment::besides_refusal() const {
  Problems others = problems;
  others.erase(std::ranges::find_if(others, [](const Problem& problem) { return problem.refusal.has_value(); }));
  return others;
}

Assessment assess(const InstallRequest& request, const observe::Observation& seen, const catalog::Catalog& catalog) {
  const InstallRequest whole = with_auto_filled_in(request, seen.machine.is_windows);
  if (seen.is_variant()) {
    return {.problems = {Problem::of({Fault::Unsuitable, "shipped-runtime",
                                      "this app runs on its maker's PyTorch, to which zludapack adds nothing",
                                      to_change_variant(seen.env.root)})}};
  }
  Case c = open_case(&whole, seen, catalog);
  plan_and_check(c);
  return {std::move(c.plan), std::move(c.problems)};
}

Problems assess(const observe::Observation& seen, const catalog::Catalog& catalog) {
  if (seen.interrupted) return {interruption(seen.env, *seen.interrupted)};
  Case c = open_case(nullptr, seen, catalog);
  if (seen.is_variant()) {
    for (Checker* check : kChecksOfVariant) check(c);
  } else if (c.backend->describe_install(c)) {
    run_checks(c);
  } else {
    plan_and_check(c);
    // Elsewhere, the environment is for another PC.
    if (!seen.machine.is_windows)
      std::erase_if(c.problems, [](const Problem& problem) { return problem.code.topic() == Topic::Pc; });
  }
  // It is then their cause.
  if (const auto card = std::ranges::find(c.problems, Code("card-changed"), &Problem::code);
      card != c.problems.end() && has_error(c.problems))
    card->severity = Severity::Error;
  return std::move(c.problems);
}

Problems problems_of_install(Problems problems) {
  std::erase_if(problems, [](const Problem& each) {
    return each.code.topic() != Topic::Install && each.code.topic() != Topic::Fit;
  });
  for (auto& problem : problems) {
    if (problem.code == "not-installed") problem.severity = Severity::Error;
  }
  return problems;
}

Problems problems_of_files(Problems problems) {
  std::erase_if(problems, [](const Problem& each) { return each.code.topic() == Topic::Fit; });
  return problems_of_install(std::move(problems));
}

Problems root_causes(Problems problems) {
  const bool is_refused =
      std::ranges::any_of(problems, [](const Problem& each) { return each.refusal && each.code.topic() != Topic::Pc; });
  std::erase_if(problems, [&](const Problem& each) {
    return each.code == "not-installed" && (is_refused || each.severity == Severity::Info);
  });
  std::ranges::stable_sort(problems, {}, &Problem::severity);
  return problems;
}

Problems problems_left(Problems now, const Assessment& before) {
  // Whoever passes --no-hook means it.
  if (!before.plan.choices.hook) std::erase_if(now, [](const Problem& each) { return each.code == "hook-disabled"; });
  const Problems seen = now;
  std::ranges::copy_if(before.problems, std::back_inserter(now),
                       [&](const Problem& each) { return !has_code(seen, each.code); });
  return now;
}

}  // namespace zludapack::assess
