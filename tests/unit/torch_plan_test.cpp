#include <fmt/format.h>

#include "torch/swap.hpp"
#include "unit/testing.hpp"
#include "util/embedded.hpp"

namespace zludapack {
namespace {

catalog::TorchFacts facts_with(const std::string& users) {
  return catalog::read_torch({TomlValue::parse(users, "mine.toml"),
                              TomlValue::parse(embedded_files().at("manifests/torch.toml"), "torch.toml")});
}

const catalog::TorchFacts& facts() {
  static const catalog::TorchFacts embedded = facts_with("");
  return embedded;
}

torch::TorchSwap swap_to(const std::string& version, const std::vector<torch::InstalledPackage>& installed) {
  return torch::choose_packages({facts(), Version("3.12.10"), installed}, *facts().find_release(version));
}

std::string wheels_of(const torch::TorchSwap& swap) {
  Strings names;
  for (const auto& wheel : swap.wheels) names.push_back(wheel.package + " " + wheel.version);
  return join(names, ", ");
}

std::vector<torch::InstalledPackage> app_with(std::vector<torch::InstalledPackage> packages) {
  packages.insert(
      packages.end(),
      {{"torch", "2.9.1+cu130"}, {"typing-extensions", "4.15.0"}, {"sympy", "1.14.0"}, {"mpmath", "1.3.0"}});
  return packages;
}

TEST_CASE("a torch is chosen by the request, the Python, the card and the app") {
  struct Case {
    std::string request, installed, cuda, python, card, app, expected;
  };
  const std::vector<Case> cases{
      {"auto", "", "", "3.12.10", "", "", "2.7.1"},
      {"auto", "", "", "3.8", "", "", "2.4.1"},
      {"auto", "2.1.2+cu118", "11.8", "3.10", "", "", "leave"},
      {"auto", "2.3.1+cu118", "11.8", "3.10", "2.3", "", "leave"},
      {"auto", "2.7.1+cu118", "11.8", "3.11", "2.2.1", "", "2.2.1"},
      {"auto", "2.1.2+cu118", "11.8", "3.11", "", "2.4", "2.4.1"},
      {"auto", "2.4.0+cu118", "11.8", "3.11", "", "", "2.4.1"},
      {"auto", "2.4.0+cu121", "12.1", "3.11", "", "", "2.4.1"},
      {"2.4.0", "", "", "3.11", "", "", "torch-version"},
      {"auto", "2.1.0+cu121", "12.1", "3.10", "", "", "2.1.0"},
      {"AUTO", "2.6.0+cpu", "", "3.13", "", "", "2.6.0"},
      {"auto", "2.9.1+cu130", "13.0", "3.13", "", "2.4", "2.7.1"},
      {"auto", "2.9.1+cu130", "13.0", "3.12", "2.3", "", "2.3.1"},
      {"auto", "2.5.1+cu124", "12.4", "3.13", "", "", "2.6.0"},
      {"auto", "1.13.1+cu117", "11.7", "3.10", "", "", "2.0.1"},
      {"auto", "2.7.0.dev20250301+cu128", "12.8", "3.12", "", "", "2.7.0"},
      {"auto", "2.9.0+rocmsdk20251116", "", "3.12", "", "", "2.7.1"},
      {"auto", "2.9.1+cu130", "13.0", "3.14", "", "", "torch-python"},
      {"auto", "", "", "", "", "", "torch-python"},
      {"auto", "2.9.1+cu130", "13.0", "3.13", "2.2.1", "", "torch-card"},
      {"auto", "2.9.1+cu130", "13.0", "3.12", "2.2.1", "2.4", "torch-app"},
      {"2.7.1", "2.9.0+rocm6.4", "", "3.12", "", "", "2.7.1"},
      {"2.7.1+cu118", "2.7.1+cu128", "12.8", "3.12", "", "", "2.7.1"},
      {"2.7.1", "2.7.1+cu118", "11.8", "3.12", "", "", "leave"},
      {"2.7.0", "2.7.1+cu118", "11.8", "3.12", "", "", "2.7.0"},
      {"2.2", "", "", "3.12", "", "", "2.2.2"},
      {"2.7.1", "", "", "3.12", "2.2.1", "", "2.7.1: this card is not known to run any torch newer than 2.2.1"},
      {"2.2.1", "", "", "3.12", "", "2.4", "2.2.1: the app needs torch 2.4 or later"},
      {"2.1.2", "", "", "3.12", "", "", "torch-python"},
      {"2.8.0", "", "", "3.12", "", "", "torch-version"},
      {"2.7.1+cu128", "", "", "3.12", "", "", "usage"},
      {"", "", "", "3.12", "", "", "usage"},
  };
  for (const auto& [request, installed, cuda, python, card, app, expected] : cases) {
    torch::TorchQuestion question{request, std::nullopt, Version(python), Version(card), Version(app)};
    if (!installed.empty()) question.installed = python::TorchBuild{installed, cuda};
    const torch::TorchChoice choice = torch::choose_torch(facts(), question);
    const std::string answer = choice.problem   ? std::string(choice.problem->code().name())
                               : choice.release ? choice.release->version
                                                : "leave";
    INFO(fmt::format("{} with {} in Python {}", request, installed, python));
    CHECK(answer + (choice.warning.empty() ? "" : ": " + choice.warning) == expected);
  }
}

TEST_CASE("the app's requirements narrow the choice, and the card's best torch wins among the rest") {
  struct Case {
    Strings demands;
    std::string installed, card_newest, card_prefers, expected;
  };
  for (const auto& [demands, installed, card_newest, card_prefers, expected] : std::vector<Case>{
           {{}, "", "2.3.1", "2.2.1", "2.2.1"},
           {{"torch>=2.3"}, "", "2.3.1", "2.2.1", "2.3.1"},
           {{"torch>=2.4"}, "", "", "2.2.1", "2.7.1"},
           {{"torch<2.6", "torch!=2.5.1"}, "", "", "", "2.5.0"},
           {{"torch==2.2.0|torch>=2.8"}, "", "", "", "2.2.0"},
           {{"torchaudio==2.0.1+cu117"}, "", "", "", "2.0.0"},
           {{"torch==2.7.2"}, "", "", "", "2.7.1"},
           {{"torch>=2.1"}, "2.3.1+cu118", "", "", "leave"},
           {{"torch>=2.5"}, "2.3.1+cu118", "", "", "2.5.1"},
           {{"torch==2.8.0"}, "2.7.1+cu118", "", "", "torch-app"},
           {{"torch==2.4.1"}, "", "2.3.1", "2.2.1", "app-needs-newer-torch"},
           {{"torch<2"}, "", "", "", "torch-app"},
       }) {
    INFO(join(demands, " and "));
    torch::TorchQuestion question{
        .python = Version("3.11"), .card_newest = Version(card_newest), .card_prefers = Version(card_prefers)};
    if (!installed.empty()) question.installed = python::TorchBuild{installed, "11.8"};
    for (const auto& demand : demands) question.demands.push_back({split(demand, '|')});
    const torch::TorchChoice choice = torch::choose_torch(facts(), question);
    const std::string chosen = choice.release != nullptr ? choice.release->version : "leave";
    CHECK((choice.problem ? std::string(choice.problem->code().name()) : chosen) == expected);
  }
}

TEST_CASE("every release has a pinned wheel of each companion, for each of its Pythons") {
  for (const auto& release : facts().releases) {
    for (const auto& python : release.pythons) {
      INFO(release.version + " in Python " + python);
      const torch::TorchSwap swap = torch::choose_packages({facts(), Version(python)}, release);
      REQUIRE(swap.wheels.size() == 3 + release.companions.size());
      for (const auto& wheel : swap.wheels) CHECK((!wheel.is_companion || (wheel.pin && wheel.pin->size)));
    }
  }
}

TEST_CASE("a swap brings only the wheels that are needed") {
  CHECK(wheels_of(swap_to("2.7.1", app_with({}))) == "torch 2.7.1+cu118");
  CHECK(wheels_of(swap_to("2.7.1", app_with({{"torchaudio", "2.9.1"}}))) ==
        "torch 2.7.1+cu118, torchaudio 2.7.1+cu118");
  CHECK(wheels_of(swap_to("2.6.0", app_with({}))) == "torch 2.6.0+cu118, sympy 1.13.1");
  CHECK(wheels_of(swap_to("2.2.1", app_with({{"numpy", "1.24.4"}}))) == "torch 2.2.1+cu118");
  CHECK(wheels_of(swap_to("2.2.1", app_with({{"numpy", "1.24.4"}, {"numpy", "2.2.6"}}))) ==
        "torch 2.2.1+cu118, numpy 1.26.3");
  CHECK(wheels_of(swap_to("2.3.1", app_with({{"numpy", ""}, {"tbb", "2021.13.1"}, {"mkl", "2025.1.0"}}))) ==
        "torch 2.3.1+cu118, mkl 2021.4.0, intel-openmp 2021.4.0, numpy 1.26.3");
  CHECK(wheels_of(swap_to("2.7.1", {})) ==
        "torch 2.7.1+cu118, torchvision 0.22.1+cu118, torchaudio 2.7.1+cu118, sympy 1.13.3, typing-extensions 4.12.2, "
        "mpmath 1.3.0, numpy 1.26.3, pillow 11.0.0");
}

TEST_CASE("a swap sets extensions aside, and names the packages that want other versions") {
  const torch::TorchSwap swap =
      swap_to("2.2.1", app_with({
                           {"xformers", "0.0.33", {"torch==2.9.1"}},
                           {"unheard-of", "1.0+cu130torch2.9", {"torch"}},
                           {"flash-attn", "2.5+cu118", {"torch ==2.2.1"}},
                           {"no-torch", "1.0+cu121", {"torch; extra == 'test'"}},
                           {"newer", "1", {"Torch[opt] (>=2.4, <3) ; python_version >= \"3.9\""}},
                           {"labelled", "1", {"torch==2.2.1+cu121"}},
                           {"opencv", "4", {"numpy>=2"}},
                           {"content",
                            "1",
                            {"torch==2.2.1+cu118", "torch>=2.8; extra == 'a'", "torch>=2.8; os_name == 'posix'",
                             "torchsde>=9", "torch @ https://example.org/t.whl", "torch>>", ""}},
                       }));
  CHECK(swap.leaving() == Strings{"torch", "numpy", "xformers", "unheard-of"});
  Strings objections;
  for (const auto& objection : swap.objections) objections.push_back(objection.package + " " + objection.requirement);
  CHECK(objections == Strings{"newer torch>=2.4,<3", "labelled torch==2.2.1+cu121", "opencv numpy>=2"});
}

TEST_CASE("the user's manifest comes first, and its faults are named") {
  const std::string name = "torch-2.7.1+cu118-cp312-cp312-win_amd64.whl";
  const catalog::TorchFacts mine = facts_with(
      "[[torch]]\nversion = '2.7.1'\npython = ['3.14']\ntorchvision = '0.22.1'\ntorchaudio = '2.7.1'\n"
      "[[torch]]\nrange = '>=2'\ncompanions = [{ name = 'SymPy', needs = '>=9' }]\n"
      "[[wheel]]\nname = '" +
      replace_all(upper(name), "+", "%2B") + "'\nsha256 = '" + Digest().hex() + "'");
  CHECK(mine.releases.back().pythons == Strings{"3.14"});
  CHECK(mine.find_pin(name)->sha256 == Digest());
  CHECK_THROWS_WITH(torch::choose_packages({mine, Version("3.14")}, mine.releases.back()),
                    "torch needs sympy>=9, and the catalogue pins no such wheel for Python 3.14");
  for (const auto& [text, complaint] : {std::pair("[[torch]]\nrange = '>9, new'", "version specifiers"),
                                        {"[[wheel]]\nname = 'torch.zip'", "a wheel's file name"}}) {
    std::string message;
    try {
      facts_with(text);
    } catch (const Error& error) {
      message = error.what();
    }
    CHECK((has_text(message, "mine.toml") && has_text(message, complaint)));
  }
}

TEST_CASE("an index page gives a wheel's URL and its own hash") {
  const std::string hash(64, 'a');
  const auto found = [&](const std::string& page, const std::string& version = "2.7.0+cu118") {
    try {
      std::string text = replace_all(page, "FILE", "torch-VERSION%2Bcu118-cp312-cp312-win_amd64.whl");
      text = replace_all(replace_all(text, "VERSION", Version(version).str()), "HASH", "sha256=" + hash);
      const auto wheel = torch::find_wheel(text, torch::index_page_url("https://example.org/whl/cu118/", "torch"),
                                           {"torch", version}, Version("3.12.1"), facts());
      CHECK(wheel.name == "torch-" + version + "-cp312-cp312-win_amd64.whl");
      if (!wheel.sha256) return std::string("unpinned");
      return wheel.url.substr(0, wheel.url.rfind('/')) + " " + wheel.sha256->hex().substr(0, 4) +
             (wheel.is_pinned ? " pinned" : "");
    } catch (const Error& error) {
      return std::string(error.code().name());
    }
  };
  CHECK(found("<a href=\"/whl/cu118/FILE#HASH\">x</a>") == "https://example.org/whl/cu118 aaaa");
  CHECK(found("\xef\xbb\xbf<A\r\n data-requires-python='>=3.9' HREF = '../FILE#HASH'>") ==
        "https://example.org/whl/cu118 aaaa");
  CHECK(found("<a href=https://r2.example.org/a/FILE#HASH>") == "https://r2.example.org/a aaaa");
  CHECK(found("<base href='/files/'><a href='FILE?a=1&amp;b=2#HASH'>") == "https://example.org/files aaaa");
  CHECK(found("<a href='FILE'><a href='b/FILE#HASH'>") == "https://example.org/whl/cu118/torch/b aaaa");
  CHECK(found("<a href='/FILE#HASH'>", "2.7.1+cu118") == "https://example.org 8085 pinned");
  CHECK(found("<a href='/FILE'>", "2.7.1+cu118") == "https://example.org 8085 pinned");
  for (const char* page :
       {"<a href='FILE' data-dist-info-metadata='HASH' data-core-metadata='HASH'>#HASH</a>",
        "<a href='FILE'></a><a href='FILE.metadata#HASH'>", "<a href='FILE#md5=aa'>", "<a href='FILE#HASH0'>"})
    CHECK(found(page) == "unpinned");
  for (const char* page :
       {"", "<!-- <a href='FILE#HASH'> -->", "<a href='FILE#HASH", "<a href='file:///FILE#HASH'>",
        "<a data-href='FILE#HASH'>", "<a href='torch-2.7.0%2Bcu118-cp312-cp312-linux_x86_64.whl#HASH'>",
        "<a href='torch-2.7.0%2Bcu118-cp311-cp311-win_amd64.whl#HASH'>",
        "<a href='torch-2.7.0%2Bcu128-cp312-cp312-win_amd64.whl#HASH'>"})
    CHECK(found(page) == "wheel-missing");
}

}  // namespace
}  // namespace zludapack
