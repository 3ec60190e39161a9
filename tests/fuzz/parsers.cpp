#include "fuzz/parsers.hpp"

#include "archive/archive.hpp"
#include "archive/brotli.hpp"
#include "bundle/reader.hpp"
#include "bundle/writer.hpp"
#include "catalog/catalog.hpp"
#include "components/goal.hpp"
#include "fetch/http.hpp"
#include "hip/hip.hpp"
#include "pack/checksums.hpp"
#include "pack/packer.hpp"
#include "pe/image.hpp"
#include "pe/resources.hpp"
#include "python/lock_file.hpp"
#include "python/requirement.hpp"
#include "python/torch.hpp"
#include "python/wheel.hpp"
#include "torch/swap.hpp"
#include "util/embedded.hpp"
#include "util/stream.hpp"
#include "util/url.hpp"

namespace zludapack {
namespace {

void ensure(bool property) {
  if (!property) throw std::logic_error("a property does not hold");
}

/// A DLL that imports b.dll!g and #7, and exports f, which it forwards to b.g.
std::string small_dll() {
  std::string bytes(0x400, '\0');
  const auto text = [&](size_t at, std::string_view value) { bytes.replace(at, value.size(), value); };
  const auto numbers = [&](size_t at, const std::vector<uint64_t>& values) {
    for (size_t i = 0; i < values.size(); ++i) text(at + (4 * i), to_little_endian(values[i], 4));
  };
  text(0, "MZ");
  numbers(0x3c, {0x40, 0x4550, 0x18664, 0, 0, 0, 240, 0x20b});
  numbers(0x58 + 108, {16, 0x1100, 0x80, 0x1000, 40});
  numbers(0x58 + 240 + 12, {0x1000, 0x200, 0x200});
  numbers(0x200, {0x1040, 0, 0, 0x1060, 0x1040});
  numbers(0x240, {0x1070, 0, 7, 0x80000000});
  text(0x260, "b.dll");
  text(0x272, "g");
  numbers(0x310, {1, 1, 1, 0x1130, 0x1134, 0x1138, 0, 0, 0x1150, 0x1140});
  text(0x340, "f");
  text(0x350, "b.g");
  return bytes;
}

std::vector<std::string> bundles(const catalog::Build& build) {
  bundle::BundleContents contents{.index = {.build = build}};
  contents.files.add(RelPath("a/é.txt"), Content::of_text("the first file"));
  contents.files.add(RelPath("zluda/b.dll"), Content::of_text(std::string(600, 'b')));
  std::vector<std::string> seeds;
  for (const char* format : {"tar.br", "tar.gz", "tar.zst", "zip"}) {
    StringSink out;
    bundle::write_bundle(out, contents, {.format = format}, nullptr, [](uint64_t, uint64_t) {});
    seeds.push_back(out.text);
  }
  return seeds;
}

void parse_text(const std::string& text) {
  ensure(is_utf8(printable(text)) && printable(printable(text)) == printable(text));
  const size_t half = std::min<size_t>(text.size() / 2, 100);
  matches_glob(text.substr(0, half), decode_text(text.substr(half)));
  fetch::proxy_for({text.substr(0, half), text.substr(half)}, "https://example.invalid/");
  url_local_path(public_url(text));
  url_file_name(text);
  const RelPath path(text);
  ensure(!has_text("/" + path.str() + "/", "/../") && (Path("/base") / path).below(Path("/base")).has_value());
  FileSet files;
  for (const auto& name : split(text, ',')) files.add(RelPath(name), {});
}

void parse_python_files(const std::string& text) {
  python::parse_torch_version(text);
  python::python_version_in_name(text, ".dll");
  ensure(python::imports_site(python::with_import_site(text)));
  if (const auto wheel = python::WheelName::parse(text)) wheel->fit(Version("3.12"));
  const python::Record record(text);
  python::Record(python::format_record(record.rows()));
}

bundle::BundleContents small_app(const catalog::Build& build) {
  bundle::BundleContents contents{
      .index = {.is_runtime = true, .build = build, .app = bundle::ShippedApp{"paint", "1.0"}}};
  for (const char* path : {"python.exe", "app/main.py"}) contents.files.add(RelPath(path), Content::of_text(path));
  return contents;
}

/// One with no password, made with `minisign -G -W` for these tests alone.
constexpr std::string_view kSecretKey =
    "RWQAAEIyAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAANIIXpHnrM7kXv8ehSFJnaougBRMM41vGtd5HjOG4YG"
    "LJ2WwwyujtPQKr/IaUyFvca8EzdJbXr0Vx26D0oMjCz/c50jbh69WDAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";

void parse_signed_files(const std::string& text) {
  static const fetch::SecretKey key(kSecretKey, "", std::nullopt);
  if (const auto given = fetch::PublicKey::parse(text))
    return ensure(fetch::PublicKey::parse(given->text())->key == given->key);
  if (contains(text, '\n')) return key.public_key().verify("text", text, "input");
  fetch::SecretKey(text, "input", std::nullopt);
}

void parse_requirement(const std::string& text) {
  const python::Requirement requirement(
      python::parse_metadata(text).requirements.empty() ? text : python::parse_metadata(text).requirements[0]);
  requirement.applies(Version("3.12.10"), "a");
  requirement.is_met_by("1.0");
  if (const auto version = python::PackageVersion::parse(text))
    ensure(python::PackageVersion::parse(version->normal_form()) == version);
}

}  // namespace

std::vector<Parser> all_parsers() {
  const catalog::Catalog catalog = catalog::make_catalog(std::nullopt);
  const catalog::Build& build = catalog.builds.back();
  const FileRecord file{RelPath("zluda/a.dll"), 1, Digest()};
  const std::string zeros(64, '0');
  StringSink app;
  const bundle::StreamMap map = bundle::write_bundle(app, small_app(build), {}, nullptr, [](uint64_t, uint64_t) {}).map;
  const fetch::SecretKey key(kSecretKey, "", std::nullopt);
  return {
      {"channel",
       [](const std::string& text) {
         bundle::parse_channel(bundle::format_channel(bundle::parse_channel(text, "input")), "input");
       },
       {bundle::format_channel({"paint", "1.0", "rocm6", {{"a.tar.br", app.text.size()}}, map})}},
      {"variants",
       [](const std::string& text) { bundle::parse_variant_list(text, "input"); },
       {bundle::format_variant_list({"paint", "1.0", "beta", {{"cuda", {"sm_75"}}, {"cpu"}}})}},
      {"icon",
       [](const std::string& bytes) { pe::icon_resources(bytes); },
       {std::string("\0\0\1\0\1\0\1\1\0\0\1\0\x20\0\4\0\0\0\x16\0\0\0data", 26)}},
      {"reuse",
       [contents = small_app(build), expected = app.text](const std::string& bytes) {
         const bundle::EarlierBundle earlier(bytes_of(bytes));
         StringSink out;
         bundle::write_bundle(out, contents, {}, &earlier, [](uint64_t, uint64_t) {});
         ensure(out.text == expected);
       },
       {app.text}},
      {"minisign", parse_signed_files, {std::string(kSecretKey), key.public_key().text(), key.sign("text", "a")}},
      {"app",
       [](const std::string& text) {
         components::parse_app_identity(components::format_app_identity(components::parse_app_identity(text)));
       },
       {components::format_app_identity({"paint", key.public_key()})}},
      {"app-manifest",
       [](const std::string& text) {
         const TomlValue root = TomlValue::parse(text, "input");
         catalog::read_slim_rules({root});
         catalog::read_app(root.at("app"), Path("/"));
       },
       {"[app]\nname = 'a'\nversion = '1'\nfiles = 'b'\nrun = 'c.d:e'\nupdates = 'http://f'\n[[slim]]\nfiles = ['g']\n"
        "loses = 'h'\nneeds_off = 'cudnn'"}},
      {"requirement",
       parse_requirement,
       {"v1!2.0-RC.1.post2.dev3+a-1", "Requires-Dist: a[b] (~=1.0,!=1.*); extra == 'a'"}},
      {"text", parse_text, {"a/b.txt,a/É/c,A/d"}},
      {"pe",
       [](const std::string& bytes) {
         pe::is_for_another_processor(*bytes_of(bytes));
         pe::file_version(bytes);
         pe::read_pe(*bytes_of(bytes)).find_export("f");
       },
       {small_dll()}},
      {"bundle",
       [](const std::string& bytes) {
         // Within a release's limits, so that a bomb ends quickly.
         archive::read_archive(bytes_of(bytes), "input", {100, kMiB, 4 * kMiB}, 1, {.file = [](auto&&...) {}});
         bundle::read_bundle({bytes_of(bytes), "input"}, 1, {});
       },
       bundles(build)},
      {"index",
       [](const std::string& text) { bundle::parse_index(bundle::format_index(bundle::parse_index(text)).read()); },
       {bundle::format_index(
            {.build = build, .inputs = {{"a.whl"}}, .files = {file}, .app = bundle::ShippedApp{"a", "1"}})
            .read()}},
      {"state",
       [](const std::string& text) {
         components::parse_state(components::format_state(components::parse_state(text)));
       },
       {components::format_state({{{build,
                                    {.gpu = hip::Gpu{}},
                                    {file},
                                    {{{{"app", "1", "2"}}, change::kUpdatePolicy, change::state_path("aside/1")}}}},
                                  {{file, change::state_path("originals/1"), ""}},
                                  {RelPath("zluda")}})}},
      {"listing",
       [](const std::string& text) { change::parse_listing(change::format_listing(change::parse_listing(text))); },
       {change::format_listing({{file.path}, {file.path}, {}, {{file.path, 1, 2, file.sha256}}, {{file.path}}})}},
      {"journal",
       [](const std::string& text) {
         const change::Components components = components::components_of({});
         change::parse_journal(change::format_journal(change::parse_journal(text, components)), components);
       },
       {change::format_journal({"install", {RelPath("zluda")}, {{file.path, 1}}, {{2, file.path}}})}},
      {"manifest",
       [](const std::string& text) { catalog::make_catalog(catalog::ManifestText{text, Path("input")}); },
       {std::string(embedded_files().at("manifests/zluda.toml")),
        std::string(embedded_files().at("manifests/gpus.toml")),
        "format = 1\n[matrix]\nrocm = [5]\nexclude = [{ rocm = 5 }]\n[runtime]\nwheels = ['a']\n"}},
      {"matrix",
       [catalog](const std::string& text) {
         catalog::MatrixSpec matrix;
         pack::override_axes(matrix, text.substr(0, text.find('|')));
         pack::add_exclusions(matrix, text.substr(text.find('|') + 1));
         pack::expand(matrix, catalog);
       },
       {"rocm:5,6;python:3.11.9;format:zip,whl;release:3.9.5|rocm:5,format:zip"}},
      {"checksums",
       [](const std::string& text) { pack::parse_checksums(text, "input"); },
       {zeros + " *a\r\nSHA256 (b) = " + zeros}},
      {"lock",
       [](const std::string& text) { python::read_lock_file(text, Path("input"), Version("3.12.10"), {}); },
       {"lock-version = '1.0'\nrequires-python = '>=3.9'\n[[packages]]\nname = 'a'\nmarker = \"os_name == 'nt'\"\n"
        "wheels = [{ url = 'http://x/a-1-py3-none-any.whl', size = 1, hashes = { sha256 = '" +
        zeros + "' } }]"}},
      {"marker",
       [](const std::string& text) { python::marker_holds(text, Version("3.12.10")); },
       {"(python_version ~= '3.9' or 'a' not in extras) and python_full_version != '3.10.*'"}},
      {"index-page",
       [](const std::string& text) {
         const auto wheel = torch::find_wheel(text, "https://example.invalid/a/", {"a", "1+b"}, Version("3.12"), {});
         ensure(is_bare_name(wheel.name) && wheel.url.starts_with("http"));
       },
       {"<!-- c --><base href=/w/><A x='y' href=\"../a-1%2Bb-py3-none-any.whl#sha256=" + zeros + "\">a</a>"}},
      {"zip",
       [](const std::string& bytes) {
         for (const auto& [path, content] : archive::open_zip(bytes_of(bytes), "input", {100, kMiB, 4 * kMiB}))
           ensure(content.read().size() == content.size);
       },
       {bundles(build).back()}},
      {"torch-manifest",
       [](const std::string& text) { catalog::read_torch({TomlValue::parse(text, "input")}); },
       {"[[torch]]\nversion = '2.7.1'\npython = ['3.9']\ntorchvision = '0.22.1'\ntorchaudio = '2.7.1'\n[[torch]]\n"
        "range = '>=2'\ncompanions = [{ name = 'a', needs = '<2' }]\n[[wheel]]\nname = 'a-1-py3-none-any.whl'\n"
        "sha256 = '" +
        zeros + "'"}},
      {"python", parse_python_files, {"cuda: str = '11.8'\n\"a,b\",sha256=x,1\n#import site", "a-1-cp39-abi3-any.whl"}},
      {"gpus",
       [catalog](const std::string& text) {
         hip::parse_hip_info(text, catalog.gpus);
         hip::parse_rocminfo(text);
         hip::hip_version_of_import(text);
         hip::kernel_targets(split(text.substr(0, 500), '\n'));
       },
       {"device# 0\nName: gfx1030\nMarketing Name: a\npciBusID: 3\ngcnArchName: gfx90c:xnack-", "hiprtc0601.dll"}},
  };
}

}  // namespace zludapack
