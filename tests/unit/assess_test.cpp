// An assessment is pure, so its cases are a table: what was seen and asked, and what must follow.

#include "catalog/catalog.hpp"
#include "report/report.hpp"
#include "testing.hpp"
#include "wizard/wizard.hpp"

namespace zludapack {
namespace {

const catalog::Catalog& catalog() {
  static const catalog::Catalog embedded = catalog::make_catalog(std::nullopt);
  return embedded;
}

struct Pc {
  Strings cards;  ///< PCI ids
  /// Each is a version, the target that its hipInfo sees or "-", and the target that it has kernels for.
  std::vector<Strings> sdks;
  std::string torch = "2.7.1+cu118";
  std::string python = "3.11";
};

observe::Observation observation_of(const Pc& pc) {
  observe::Observation seen{
      .env = {.root = Path("/app/venv"), .layout = python::Layout::Venv, .python_version = Version(pc.python)}};
  seen.torch = python::Torch{.build = python::build_of_label(pc.torch).value(), .record = python::Record()};
  seen.packages = {{"torch", pc.torch}};
  seen.machine.is_windows = true;
  std::vector<DisplayAdapter> adapters;
  for (const auto& id : pc.cards) {
    const std::string device = "PCI\\VEN_" + id.substr(0, 4) + "&DEV_" + id.substr(5);
    adapters.push_back({"card", device, id.starts_with("1002") ? "Advanced Micro Devices" : "other", "31.0"});
  }
  seen.machine.cards = hip::identify_cards(adapters, catalog().cards, catalog().gpus.integrated);
  for (const auto& sdk : pc.sdks) {
    observe::SdkView view{{Path("/sdk/" + sdk[0]), Version(sdk[0])}, {}, hip::kernel_files(sdk[2]), true};
    if (sdk[1] != "-") view.seen.gpus = {{0, "card", sdk[1]}};
    seen.machine.sdks.push_back(view);
  }
  return seen;
}

/// What is to be done, or else every reason to refuse.
std::string outcome_of(const InstallRequest& request, const observe::Observation& seen) {
  const assess::Assessment assessment = assess::assess(request, seen, catalog());
  const assess::InstallPlan& plan = assessment.plan;
  Strings words;
  for (const auto& problem : assessment.problems) {
    if (problem.severity == assess::Severity::Error) words.emplace_back(problem.code.name());
  }
  if (assessment.refusal()) return join(words, ", ");
  words.push_back((plan.sdk_to_unpack ? "get SDK " : "use SDK ") + plan.sdk.value().sdk.version.str());
  words.push_back("ROCm " + std::to_string(plan.build.value().rocm));
  if (plan.pack_to_fetch != nullptr) words.push_back("kernels " + plan.pack_gfx);
  if (plan.torch_swap && plan.torch_swap->brings_torch())
    words.push_back("torch " + plan.torch_swap->wheels[0].version);
  return join(words, ", ");
}

std::string outcome_of(const InstallRequest& request, const Pc& pc) { return outcome_of(request, observation_of(pc)); }

observe::Observation with_app(observe::Observation seen, const std::string& name, const std::string& version = "") {
  const catalog::Profile& profile = *std::ranges::find(catalog().profiles, name, &catalog::Profile::name);
  seen.app = apps::App{profile, Path("/app"), profile.scripts[0], Version(version)};
  seen.app->has_profile = true;
  return seen;
}

/// As a plain install of that release would have left it.
observe::Observation with_install(observe::Observation seen, const std::string& release = "3.9.5") {
  const observe::SdkView& sdk = seen.machine.sdks.at(0);
  seen.installed = components::Step{catalog().select(release, sdk.sdk.major()), {.hip_path = sdk.sdk.path.str()}};
  seen.bound_sdk = sdk.sdk.path;
  return seen;
}

/// What an examination adds, where every file is as it was installed.
observe::Observation examined(observe::Observation seen) {
  if (!seen.installed) return seen;
  const observe::SdkView& sdk = seen.machine.sdks.at(0);
  seen.zluda =
      observe::FoundZluda{observe::Origin::Install, *seen.installed->build, seen.installed->choices, {}, {}, sdk};
  if (seen.torch.value().build.cuda == catalog::kTorchCuda)
    seen.inspection = observe::Inspection{.kernels = sdk.kernels};
  return seen;
}

template <typename Edit>
observe::Observation changed(observe::Observation seen, const Edit& change) {
  change(seen);
  return seen;
}

constexpr const char* kRx580Id = "1002:67df";
constexpr const char* kRx6600Id = "1002:73ff";
constexpr const char* kRx6800Id = "1002:73bf";
constexpr const char* kRx9070Id = "1002:7550";
constexpr const char* kRyzenGraphicsId = "1002:164e";
constexpr const char* kGeForceId = "10de:2786";

using Cases = std::vector<std::pair<Pc, std::string>>;

TEST_CASE("--auto follows from the card") {
  const InstallRequest request{.torch = "auto", .sdk = "auto", .accepts_amd_terms = true, .rocblas_auto = true};
  for (const auto& [pc, outcome] : Cases{
           {{{kRx6600Id}, {}, "2.9.1+cu130"}, "get SDK 6.4, ROCm 6, kernels gfx1032, torch 2.7.1+cu118"},
           {{{kRx6800Id}, {}, "2.1.0+cu121"}, "get SDK 6.4, ROCm 6, torch 2.1.0+cu118"},
           {{{kRx580Id}}, "get SDK 5.7, ROCm 5, kernels gfx803, torch 2.2.1+cu118"},
           {{{kRyzenGraphicsId, kRx6800Id}}, "get SDK 6.4, ROCm 6"},
           {{{kRx9070Id}, {{"6.2", "-", "gfx1100"}}}, "get SDK 6.4, ROCm 6"},
           {{{kRx6800Id}, {{"7.1", "-", "gfx1030"}, {"6.2", "gfx1030", "gfx1030"}}}, "use SDK 6.2, ROCm 6"},
           {{{kRx6600Id}, {{"6.2", "gfx1032", "gfx1030"}}}, "get SDK 6.4, ROCm 6, kernels gfx1032"},
           {{{kRx6600Id}, {{"6.2", "gfx1032", "gfx1032"}}}, "use SDK 6.2, ROCm 6"},
           {{{}, {{"6.4", "gfx1031", "gfx1030"}}}, "use SDK 6.4, ROCm 6, kernels gfx1031"},
           {{{kGeForceId}}, "no-amd-card"},
           {{{kGeForceId, kRyzenGraphicsId}}, "no-amd-card"},
           {{{kGeForceId, kRx6800Id}}, "get SDK 6.4, ROCm 6"},
           {{{"1002:ffff"}}, "card-unknown"},
           {{{kRx6800Id}, {}, "2.9.1+rocm6.4"}, "torch-rocm"},
           {{{kRx580Id}, {}, "2.9.1+cu130", "3.13"}, "torch-card"},
           {{{}, {}, "2.9.1+cu130", "3.14"}, "torch-python, card-unknown"},
       }) {
    CAPTURE(pc.cards, pc.sdks, pc.torch);
    CHECK(outcome_of(request, pc) == outcome);
  }
}

TEST_CASE("A plain install gets nothing but ZLUDA, and gives every problem at once") {
  for (const auto& [pc, outcome] : Cases{
           {{{kRx6800Id}, {{"6.2", "gfx1030", "gfx1030"}}}, "use SDK 6.2, ROCm 6"},
           {{{kRx580Id}, {{"6.2", "-", "gfx1030"}, {"5.7", "gfx803", "gfx803"}}}, "torch-too-new, use SDK 5.7, ROCm 5"},
           {{{kRx6600Id}, {{"6.4", "gfx1032", "gfx1030"}}}, "rocblas-kernels-missing, use SDK 6.4, ROCm 6"},
           {{{kRx6600Id}, {{"6.4", "gfx1032", "gfx1030"}}, "2.7.1+cpu"}, "torch-cpu, rocblas-kernels-missing"},
           {{{kRx6600Id}, {}, "2.7.1+cu128"}, "torch-cuda-unsupported, hip-sdk-missing"},
           {{{}, {{"6.2", "-", "gfx1030"}, {"5.7", "-", "gfx1030"}}}, "several-sdks"},
       }) {
    CAPTURE(pc.cards, pc.sdks, pc.torch);
    CHECK(outcome_of({}, pc) == outcome);
  }
}

TEST_CASE("What the user names outranks the card") {
  const Pc pc{{kRx6800Id}, {{"6.2", "gfx1030", "gfx1030"}}};
  CHECK(outcome_of({.sdk = "5.7", .accepts_amd_terms = true}, pc) == "get SDK 5.7, ROCm 5");
  CHECK(outcome_of({.sdk = "5.7"}, pc) == "amd-terms");
  CHECK(outcome_of({.sdk = "6.2"}, pc) == "use SDK 6.2, ROCm 6");
  CHECK(outcome_of({.build = {.rocm = 5}, .sdk = "auto", .accepts_amd_terms = true}, pc) == "get SDK 5.7, ROCm 5");
  CHECK(outcome_of({.torch = "2.5"}, pc) == "use SDK 6.2, ROCm 6, torch 2.5.1+cu118");
  CHECK(outcome_of({.sdk = "auto", .accepts_amd_terms = true, .gfx = "gfx803"}, {{kGeForceId}}) ==
        "torch-too-new, get SDK 5.7, ROCm 5");
}

Pc rx6800(const std::string& torch = "2.7.1+cu118") { return {{kRx6800Id}, {{"6.2", "gfx1030", "gfx1030"}}, torch}; }

Pc rx580(const std::string& torch) { return {{kRx580Id}, {{"5.7", "gfx803", "gfx803"}}, torch}; }

observe::Observation comfyui(const std::string& version, const Pc& pc) {
  return with_app(observation_of(pc), "ComfyUI", version);
}

TEST_CASE("The app and the earlier install narrow the choice") {
  const InstallRequest all{.is_auto = true, .accepts_amd_terms = true};
  const Pc two_sdks{{kRx6800Id}, {{"5.7", "gfx1030", "gfx1030"}, {"6.2", "gfx1030", "gfx1030"}}};
  const observe::Observation without_torch =
      changed(observation_of(rx6800()), [](observe::Observation& seen) { seen.torch.reset(); });
  struct Row {
    InstallRequest request;
    observe::Observation seen;
    std::string outcome;
  };
  for (const auto& [request, seen, outcome] : std::vector<Row>{
           {all, comfyui("0.33.0", rx6800("2.1.0+cu121")), "use SDK 6.2, ROCm 6, torch 2.4.1+cu118"},
           {all, comfyui("0.45.0", rx6800("2.4.1+cu118")), "use SDK 6.2, ROCm 6, torch 2.7.1+cu118"},
           {all, comfyui("0.45.0", rx580("2.7.1+cu118")), "app-needs-newer-torch"},
           {all, comfyui("0.7.0", rx580("2.7.1+cu118")), "use SDK 5.7, ROCm 5, torch 2.2.1+cu118"},
           {all, with_app(without_torch, "Forge"), "use SDK 6.2, ROCm 6, torch 2.3.1+cu118"},
           {all, with_app(observation_of(rx6800()), "SD.Next"), "own-zluda"},
           {{}, observation_of(two_sdks), "use SDK 6.2, ROCm 6"},
           {{}, with_install(observation_of(two_sdks)), "use SDK 5.7, ROCm 5"},
           {all, with_install(observation_of(two_sdks)), "use SDK 5.7, ROCm 5"},
           {{.upgrade = true}, with_install(observation_of(two_sdks)), "use SDK 6.2, ROCm 6"},
       }) {
    CAPTURE(seen.app.value_or(apps::App()).name(), seen.machine.sdk_versions());
    CHECK(outcome_of(request, seen) == outcome);
  }
}

TEST_CASE("The torch that advice names is the one that following it installs") {
  int followed = 0;
  for (const auto& pc_with : std::vector<std::function<Pc(const std::string&)>>{rx6800, rx580}) {
    for (const char* torch :
         {"2.0.1+cpu", "2.1.0+cu121", "2.3.0+cu118", "2.4.0+cu124", "2.7.1+cu118", "2.9.1+cu130", "2.5.1+rocm6.2"}) {
      for (const char* version : {"0.7.0", "0.33.0", "0.45.0"}) {
        const observe::Observation seen = comfyui(version, pc_with(torch));
        const assess::Problems problems = assess::assess(seen, catalog());
        const FixStep& advice = problems.at(0).fix.steps.at(0);
        if (!advice.request || !advice.request->install.torch) continue;
        CAPTURE(torch, version, advice.text);
        const assess::Assessment then = assess::assess(advice.request->install, seen, catalog());
        CHECK_FALSE(assess::has_error(then.problems));
        CHECK(has_text(advice.text, " " + then.plan.torch_swap.value().wheels.at(0).version + " "));
        ++followed;
      }
    }
  }
  CHECK(followed > 20);
}

TEST_CASE("install, status, doctor and the window give one problem, with one fix") {
  const observe::Observation sound = with_install(comfyui("0.33.0", rx6800()));
  const auto on_pc = [&](const auto& change) {
    return changed(sound, [&](observe::Observation& seen) { change(seen.machine); });
  };
  struct Row {
    observe::Observation seen;
    Code code;
    std::string fix;
    std::string button;  ///< empty if the user has to do it
  };
  for (const auto& [seen, code, fix, button] : std::vector<Row>{
           {with_install(comfyui("0.45.0", rx6800("2.4.1+cu118"))), "torch-too-old", "to 2.7.1+cu118",
            "Put in a PyTorch that fits"},
           {with_install(comfyui("0.7.0", rx580("2.7.1+cu118"))), "torch-too-new", "to 2.2.1+cu118",
            "Put in a PyTorch that fits"},
           {with_install(comfyui("0.45.0", rx580("2.3.1+cu118"))), "app-needs-newer-torch", "get ComfyUI 0.13.0",
            "Get ComfyUI 0.13.0"},
           {with_install(comfyui("0.33.0", rx6800("2.9.1+cu130"))), "torch-cuda-unsupported", "--torch auto",
            "Put in a PyTorch that fits"},
           {with_install(comfyui("0.33.0", rx6800("2.5.1+cpu"))), "torch-cpu", "to 2.5.1+cu118",
            "Put in a PyTorch that fits"},
           {with_install(comfyui("0.33.0", rx6800("2.5.1+rocm6.2"))), "torch-rocm", "--torch 2.5.1",
            "Put in a PyTorch that fits"},
           {changed(sound, [](observe::Observation& it) { it.packages.push_back({"torchvision", "0.16.0+cu118"}); }),
            "package-unfit", "--torch auto", "Put in a PyTorch that fits"},
           {changed(sound, [](observe::Observation& it) { it.is_unfinished = true; }), "requirements-missing", "--auto",
            "Fix it"},
           {changed(sound, [](observe::Observation& it) { it.lacks_vc_runtime = true; }), "vc-runtime-missing",
            "vc_redist", "Install it"},
           {on_pc([](observe::Machine& pc) { pc.sdks[0].seen.gpus.clear(); }), "gpu-missing", "Adrenalin",
            "Install AMD's current Adrenalin driver"},
           {on_pc([](observe::Machine& pc) { pc.cards[0].amd_driver.clear(); }), "driver-missing", "Adrenalin",
            "Install AMD's current Adrenalin driver"},
           {on_pc([](observe::Machine& pc) { pc.sdks[0].driver_lacks = {"rocm_kpack.dll"}; }), "driver-incomplete",
            "another version", "Install another version of AMD's Adrenalin driver"},
           {on_pc([](observe::Machine& pc) { pc.has_smart_app_control = true; }), "smart-app-control",
            "App & browser control", ""},
           {on_pc([](observe::Machine& pc) {
              pc.sdks[0].sdk.version = Version("6.4"), pc.sdks[0].seen.gpus[0].gfx = "gfx1032";
            }),
            "rocblas-kernels-missing", "--rocblas auto", "Get what this card needs"},
           {changed(with_install(observation_of({{kRx6800Id}, {{"6.1", "gfx1030", "gfx1030"}}}), "3.8.4"),
                    [](observe::Observation& it) { it.machine.drivers = {"32.0.21001.9024"}; }),
            "driver-too-new", "--release 3.9.5", "Change to ZLUDA 3.9.5"},
       }) {
    CAPTURE(code.name());
    const auto words_in = [wanted = code](const assess::Problems& problems) {
      const auto found = std::ranges::find(problems, wanted, &assess::Problem::code);
      REQUIRE(found != problems.end());
      return report::describe_problems({*found});
    };
    const operations::Examination found{.seen = examined(seen), .problems = assess::assess(examined(seen), catalog())};
    const assess::Assessment planned = assess::assess({}, seen, catalog());
    const report::Lines of_doctor = words_in({assess::root_causes(found.problems).at(0)});
    CHECK(has_text(join(of_doctor, "\n"), fix));
    CHECK(words_in(planned.problems) == of_doctor);
    CHECK(words_in(assess::problems_left(found.problems, planned)) == of_doctor);
    const bool is_of_install = code.topic() == Topic::Install || code.topic() == Topic::Fit;
    CHECK(words_in(is_of_install ? assess::problems_of_install(found.problems) : found.problems) == of_doctor);

    const wizard::Page page = wizard::menu_page(found, "ComfyUI", true, 0);
    CHECK(page.heading == std::string(code.heading()) + ".");
    CHECK_FALSE(std::ranges::search(page.details, of_doctor).empty());
    CHECK(page.options.at(0).label == (button.empty() ? "Run the setup again" : button));
    CHECK_FALSE(has_text(join(page.text, " "), " --"));
  }
  CHECK_FALSE(assess::has_error(assess::assess(examined(sound), catalog())));
}

TEST_CASE("A fix that adds to the failed command becomes a whole request for the window") {
  const Request failed{Operation::Uninstall, Path("/app")};
  const Fix fix = to_force("to discard it").or_else(to_pass("name it with", {"--gfx", "gfx1030"}));
  CHECK(report::in_words(fix) == "to discard it, pass --force; or name it with --gfx gfx1030");
  const wizard::Page page = wizard::problem_page(
      {"file-changed", assess::Severity::Error, "it has changed", with_failed_request(fix, failed)});
  REQUIRE(page.options.size() == 1);
  CHECK(*page.options[0].steps.at(0).request == Request{Operation::Uninstall, Path("/app"), {}, true});
  CHECK_FALSE(page.is_first_usual);
}

}  // namespace
}  // namespace zludapack
