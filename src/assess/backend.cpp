// Which backend an app gets.

#include "assess/backend.hpp"

#include <fmt/format.h>

namespace zludapack::assess {
namespace {

/// In the order in which `--auto` tries them.
std::array<const Backend*, 2> backends() { return {&zluda_backend(), &rocm_backend()}; }

template <typename Test>
const Backend* first_backend(const Test& test) {
  for (const Backend* backend : backends()) {
    if (test(*backend)) return backend;
  }
  return nullptr;
}

const Backend* backend_named(const std::string& name) {
  return first_backend([&](const Backend& each) { return each.name() == name; });
}

bool has_named_torch(const Case& c, const Backend& backend) {
  const Version named(c.request.torch.value_or(""));
  return !named.empty() && std::ranges::any_of(backend.torches(c.catalog).releases, [&](const auto& release) {
    return Version(release.version).first(named.size()) == named;
  });
}

bool can_serve(const Case& c, const Backend& backend) {
  const Case other = on_backend(c, backend);
  return !backend.objection(other) && !advised_torch(other).problem;
}

}  // namespace

const Backend* settled_backend(const Case& c) {
  const InstallRequest& request = c.request;
  const auto& installed = c.seen.installed;
  if (request.backend) return backend_named(*request.backend);
  if (const Backend* named = first_backend([&](const Backend& each) { return has_named_torch(c, each); })) return named;
  // A torch that the user has put in stays. Without a request for a torch, it is a fault of the install that is there.
  const Backend* running = first_backend([&](const Backend& each) { return each.runs_alone(c); });
  if (running != nullptr && (request.torch || (!installed && !c.seen.zluda))) return running;
  const Backend* present = installed ? backend_named(installed->choices.backend) : nullptr;
  // For a new card, all is chosen afresh.
  if (present != nullptr && (!request.upgrade || !request.is_auto || can_serve(c, *present))) return present;
  return first_backend([&](const Backend& each) { return each.without_own_options(request) != request; });
}

Case on_backend(const Case& c, const Backend& backend) {
  Case other{c.request, c.seen, c.catalog, c.is_asked};
  other.backend = &backend;
  other.plan = {.choices = {.backend = backend.name()}, .card = c.plan.card, .torches = &backend.torches(c.catalog)};
  return other;
}

Case open_case(const InstallRequest* request, const observe::Observation& seen, const catalog::Catalog& catalog) {
  static const InstallRequest none;
  Case c{request != nullptr ? *request : none, seen, catalog, request != nullptr};
  if (seen.installed) c.plan.choices.backend = seen.installed->choices.backend;
  c.plan.card = card_to_serve(c);
  const Backend* backend = settled_backend(c);
  if (backend != nullptr || !c.request.is_auto) return on_backend(c, backend != nullptr ? *backend : *backends()[0]);

  backend = first_backend([&](const Backend& each) { return can_serve(c, each); });
  Case chosen = on_backend(c, backend != nullptr ? *backend : *backends()[0]);
  for (const Backend* other : other_backends(chosen)) chosen.plan.other_backends.push_back(other->name());
  return chosen;
}

std::vector<const Backend*> other_backends(const Case& c) {
  std::vector<const Backend*> others;
  std::ranges::copy_if(backends(), std::back_inserter(others),
                       [&](const Backend* each) { return each != c.backend && can_serve(c, *each); });
  return others;
}

Fix way_to_backend(const Case& c, const Backend& backend, const std::optional<std::string>& torch) {
  InstallRequest request = c.backend->without_own_options(c.request);
  request.is_auto = request.is_auto || !c.request.python || c.seen.machine.is_windows;
  request.backend = backend.name();
  request.torch = torch;
  const std::string& title = backend.torches(c.catalog).runner;
  if (!torch) return c.again(request, fmt::format("to use {} instead, run", title)).on_button("Change to " + title);
  return c
      .again(request,
             fmt::format("to see whether it starts on {} {}, which is newer than it asks for, run", title, *torch))
      .on_button(fmt::format("Try it with {} {}", title, *torch));
}

Fix ways_to_other_backends(const Case& c, bool needs_newer) {
  Fix ways;
  for (const Backend* backend : backends()) {
    const Case other = on_backend(c, *backend);
    if (backend == c.backend || backend->objection(other)) continue;
    const torch::TorchChoice choice = advised_torch(other);
    if (!choice.problem) ways = ways.or_else(way_to_backend(c, *backend));
    if (needs_newer && choice.nearest != nullptr && !choice.needs_newer)
      ways = ways.or_else(way_to_backend(c, *backend, choice.nearest->version));
  }
  return ways;
}

std::vector<Fix> changes_of_backend(const observe::Observation& seen, const catalog::Catalog& catalog) {
  Case c = open_case(nullptr, seen, catalog);
  std::vector<Fix> ways;
  if (seen.interrupted || !c.backend->describe_install(c)) return ways;
  for (const Backend* backend : other_backends(c)) ways.push_back(way_to_backend(c, *backend));
  return ways;
}

Error with_limits_of_other_backends(const Case& c, const Error& problem) {
  std::string message = problem.what();
  for (const Backend* backend : backends()) {
    const auto objection = backend == c.backend ? std::nullopt : backend->objection(on_backend(c, *backend));
    if (objection && objection->code() == "card-unserved")
      message += fmt::format("; {} has no build for that card", backend->torches(c.catalog).runner);
  }
  return {problem.fault(), problem.code(), message, problem.fix()};
}

void check_options(Case& c) {
  for (const Backend* other : backends()) {
    if (other == c.backend || other->without_own_options(c.request) == c.request) continue;
    const std::string message =
        fmt::format("some of these options are for {}, and the app {} {}", other->torches(c.catalog).runner,
                    c.request.backend ? "is to get" : "has", c.torches().runner);
    const Fix fix = Fix("leave them out").or_else(to_pass("pass", {"--backend", other->name()}));
    c.refuse(c.request.backend ? usage_error(message, fix) : Error(Fault::Unsuitable, "torch-rocm", message, fix));
  }
}

const catalog::TorchFacts& torches_of(const std::string& backend, const catalog::Catalog& catalog) {
  return backend_named(backend)->torches(catalog);
}

}  // namespace zludapack::assess
