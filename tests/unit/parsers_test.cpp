#include "fuzz/parsers.hpp"

#include <random>

#include "archive/archive.hpp"
#include "error/error.hpp"
#include "fetch/http.hpp"
#include "pe/image.hpp"
#include "python/requirement.hpp"
#include "python/torch.hpp"
#include "python/wheel.hpp"
#include "report/report.hpp"
#include "unit/testing.hpp"
#include "util/threads.hpp"
#include "util/url.hpp"

namespace zludapack {
namespace {

std::string mutated(std::string text, std::mt19937& random) {
  for (auto edits = 1 + (random() % 3); edits > 0 && !text.empty(); --edits) {
    const size_t at = random() % text.size();
    const auto kind = random() % 5;
    if (kind < 2) text[at] = static_cast<char>(random());
    if (kind == 2) text.erase(at, random() % 20);
    if (kind == 3) text.insert(at, text.substr(random() % text.size(), random() % 20));
    if (kind == 4) text[at] = static_cast<char>(text[at] ^ (1 << (random() % 8)));
  }
  return text;
}

bool accepts(const Parser& parser, const std::string& input) {
  try {
    parser.parse(input);
    return true;
  } catch (const Error& error) {
    // A page that is no index at all is taken for a network's login page.
    REQUIRE(contains(std::array{Fault::BadData, Fault::Usage, Fault::Unsuitable, Fault::Network}, error.fault()));
    REQUIRE_FALSE(error.fix().empty());
    return false;
  }
}

TEST_CASE("each parser accepts its seeds, and answers any damage to them with an error of ours") {
  for (const auto& parser : all_parsers()) {
    std::mt19937 random(static_cast<unsigned>(parser.name.size()));
    for (const auto& seed : parser.seeds) {
      INFO(parser.name);
      REQUIRE(accepts(parser, seed));
      for (int round = 0; round < (is_slow_run() ? 2000 : 150); ++round) {
        const std::string input = mutated(seed, random);
        INFO(printable(input));
        accepts(parser, input);
      }
    }
  }
}

TEST_CASE("a DLL's ordinals and forwarders are read") {
  const auto parsers = all_parsers();
  const pe::PeImage image = pe::read_pe(*bytes_of(std::ranges::find(parsers, "pe", &Parser::name)->seeds[0]));
  CHECK(image.imports.at(0).symbols == Strings{"g", "#7"});
  CHECK(image.find_export("f") == "b.g");
  CHECK(image.find_export("#1") == "b.g");
  CHECK_FALSE(image.find_export("#2"));
}

TEST_CASE("a fix keeps each of its alternatives") {
  const Fix fix = Fix("a").or_else("b").or_else(Fix("c").or_else("d")).or_else({});
  CHECK(report::in_words(fix) == "a; or b; or c; or d");
}

TEST_CASE("markers are evaluated for CPython on 64-bit Windows") {
  const Version python("3.12.10");
  for (const char* marker :
       {"sys_platform == 'win32' and platform_machine == \"AMD64\"", "python_version >= '3.9'",
        "python_full_version=='3.12.*'", "os_name == 'posix' and extra == 'a' or implementation_name != 'pypy'",
        "'win' in sys_platform", "python_version ~= '3.10'", "'dev' in dependency_groups", "'a' not in extras",
        "python_full_version > '3.12.10rc1'", "'3.9' < python_version"}) {
    INFO(marker);
    CHECK(python::marker_holds(marker, python, {{"dev"}}));
  }
  for (const char* marker :
       {"platform_system == 'Linux'", "python_full_version < '3.12.9'", "python_full_version ~= '3.11.0'",
        "os_name == 'posix' and (extra == '' or os_name == 'nt')", "'de' in dependency_groups"}) {
    INFO(marker);
    CHECK_FALSE(python::marker_holds(marker, python, {{"dev"}}));
  }
  for (const char* marker : {"", "os_name", "colour == 'red'", "(os_name == 'nt'", "os_name == 'nt' nonsense"}) {
    CHECK_THROWS_AS(python::marker_holds(marker, python), Error);
  }
  CHECK(python::meets_specifiers(python, ">=3.9, !=3.11.*, <4"));
  CHECK_FALSE(python::meets_specifiers(python, ">=3.9,<3.12"));
}

TEST_CASE("wheels rank as pip ranks them") {
  const auto fit = [](const std::string& tags) {
    return python::WheelName::parse("a-1-" + tags + ".whl").value().fit(Version("3.12.10"));
  };
  const Strings best_first{"cp312-cp312-win_amd64", "cp311-abi3-win_amd64", "cp38-abi3-win_amd64",
                           "py3-none-win_amd64",    "py312-none-any",       "py2.py3-none-any"};
  for (size_t i = 1; i < best_first.size(); ++i)
    CHECK((fit(best_first[i]) && fit(best_first[i - 1]) > fit(best_first[i])));
  for (const char* tags : {"cp311-cp311-win_amd64", "cp313-abi3-win_amd64", "cp312-cp312t-win_amd64",
                           "cp312-cp312-win32", "py2-none-any"}) {
    CHECK_FALSE(fit(tags));
  }
}

TEST_CASE("Python's own files are read as they come") {
  const python::TorchBuild build =
      python::parse_torch_version("__version__ = \"2.2.1+cu118\"\r\ncuda = '11.8'\r\nhip: Optional[str] = None\r\n");
  CHECK((build.version == "2.2.1+cu118" && build.cuda == "11.8" && build.hip.empty()));
  const std::string row = "\"a,\"\"b\"\".txt\",sha256=x,12\n";
  CHECK(python::Record(row).find("A,\"B\".txt")->size == 12);
  CHECK(python::format_record(python::Record(row).rows()) == row);
  CHECK(python::with_import_site(".\r\n#import site\r\n") == "no-user-site\r\n.\r\nimport site\r\n");
  CHECK(python::with_import_site("a.zip\r\n.") == "no-user-site\r\na.zip\r\n.\r\nimport site\r\n");
}

TEST_CASE("globs, versions and text") {
  CHECK(matches_glob("**/a/*.LIB", "a/x.lib"));
  CHECK(matches_glob("**/a/*.lib", "b/c/a/x.lib"));
  CHECK_FALSE(matches_glob("**/a/*.lib", "ba/x.lib"));
  CHECK_FALSE(matches_glob("a/*.lib", "a/b/x.lib"));
  CHECK(Version("10.0") > Version("7.1"));
  CHECK(printable("é\x1b\xc2\x9b\xff") == "é\\x1b\\xc2\\x9b\\xff");
  CHECK(printable("模型 😀") == "模型 😀");
  CHECK(RelPath::problem("\xed\xa0\x80"));
  CHECK_FALSE(RelPath::problem("console/com10.txt"));
}

TEST_CASE("Windows' proxy settings") {
  const ProxySettings settings{"http=plain:80;https=secure:443", "*.corp;<local>"};
  CHECK(fetch::proxy_for(settings, "https://example.invalid/a") == "secure:443");
  CHECK(fetch::proxy_for(settings, "https://files.corp/a").empty());
  CHECK(fetch::proxy_for(settings, "http://files/a").empty());
  CHECK(fetch::proxy_for({"all:8080", ""}, "https://example.invalid/a") == "all:8080");
}

TEST_CASE("an archive's limits hold for the sum of its files, and for folders that it only implies") {
  archive::EntryChecker checker({4, 10, 15});
  checker.add_file(RelPath("a"), 10);
  CHECK_THROWS_AS(archive::EntryChecker(checker).add_file(RelPath("b"), 6), Error);
  CHECK_THROWS_AS(archive::EntryChecker(checker).add_file(RelPath("b/c/d/e"), 0), Error);
  CHECK(checker.add_file(RelPath("b/c/d"), 5).size() == 2);
}

TEST_CASE("versions are spelled and ordered as PEP 440 has it") {
  const Strings ascending = split(
      "0.9 1.0.dev1 1.0a1.dev1 1.0a1 1.0a2.post1 1.0a12 1.0b1 1.0rc1 1.0 1.0+abc 1.0+abc.2 1.0+abc.10 1.0+5 "
      "1.0.post1.dev1 1.0.post1 1.0.1 1.10 2026.1 1!0.1",
      ' ');
  for (size_t i = 1; i < ascending.size(); ++i) {
    INFO(ascending[i]);
    CHECK((python::PackageVersion::parse(ascending[i - 1]).value() <
           python::PackageVersion::parse(ascending[i]).value()));
    CHECK(python::PackageVersion::parse(ascending[i]).value().normal_form() == ascending[i]);
  }
  CHECK(python::PackageVersion::parse(" V01.2-Preview_3-4.DEV+A_b ").value().normal_form() == "1.2rc3.post4.dev0+a.b");
  CHECK((python::PackageVersion::parse("1") == python::PackageVersion::parse("1.0.0")));
  for (const char* text : {"", "a", "1.", "1..2", "-1", "1.0x", "1+", "1+a..b", "1!", "1.0 final", "99999999999"})
    CHECK_FALSE(python::PackageVersion::parse(text).has_value());
  for (const char* met : {"a", "a==2.7.1", "a (==2.7.1+cu118)", "a~=2.5", "a==2.*,!=2.6.*", "a>2.7.1rc1", "a @ file:x"})
    CHECK(python::Requirement(met).is_met_by("2.7.1+cu118"));
  for (const char* unmet : {"a==2.7.1+cu128", "a~=2.5.0", "a>2.7.1", "a>=2,<2.7.1", "a[b]!=2.7.*"})
    CHECK_FALSE(python::Requirement(unmet).is_met_by("2.7.1+cu118"));
}

TEST_CASE("An address loses every part that can hold a token") {
  for (const auto& [text, shown] : std::vector<std::pair<std::string, std::string>>{
           {"from git+https://ghp_SECRET@example.org/me/brush.git@main)",
            "from git+https://example.org/.../brush.git@main)"},
           {"https://me:SECRET@example.org/brush.whl, and", "https://example.org/brush.whl, and"},
           {"https://me:SE/CR@ET@example.org/brush.whl", "https://example.org/brush.whl"},
           {"'https://example.org:8080/SECRET/brush.whl?key=SECRET#sha256=1'",
            "'https://example.org:8080/.../brush.whl'"},
           {"indexes: https://a.org/SECRET/simple, http://b.org", "indexes: https://a.org/..., http://b.org"},
           {"with url: /brush.whl?key=SECRET (Caused by", "with url: /brush.whl (Caused by"},
           {"no address? none", "no address? none"},
       })
    CHECK(without_secrets(text) == shown);
}

TEST_CASE("try_to passes on Ctrl-C and a lack of memory") {
  CHECK_FALSE(try_to([] { throw bad_archive("damaged"); }));
  CHECK_THROWS_AS(try_to([] { throw std::bad_alloc(); }), std::bad_alloc);
  request_interrupt();
  CHECK_THROWS_AS(try_to(check_interrupt), Error);
  CHECK_FALSE(try_to_clean_up(check_interrupt));
  clear_interrupt();
}

}  // namespace
}  // namespace zludapack
