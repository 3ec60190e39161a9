#include <climits>

#include "archive/archive.hpp"
#include "python/record.hpp"
#include "torch/swap.hpp"
#include "unit/faulty_disk.hpp"
#include "unit/testing.hpp"
#include "util/stream.hpp"

namespace zludapack {
namespace {

using Files = std::map<std::string, std::string>;

/// An environment in a temporary folder.
class Scratch {
 public:
  /// The files' paths are from site-packages.
  explicit Scratch(const Files& files = {}) {
    make_folders(real_disk(), env.site());
    for (const auto& [name, text] : files) {
      const Path path = name.starts_with('/') ? env.root / name.substr(1) : env.site() / name;
      make_folders(real_disk(), path.parent());
      real_disk().create(path)->write(text);
    }
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    try_to([&] { remove_tree(real_disk(), env.root); });
  }

  python::Environment env{.root = temporary_folder() / temporary_name()};
  Path staging = env.root / "staging";
};

/// From site-packages, or with a slash in front from the root.
Strings texts_of(const std::vector<RelPath>& paths) {
  Strings texts;
  for (const auto& path : paths) {
    const auto inside = path.below(python::bundled_site_packages());
    texts.push_back(inside ? inside->str() : "/" + path.str());
  }
  std::ranges::sort(texts);
  return texts;
}

/// RECORD lists `files`; `changes` are made after that.
std::string wheel_of(Files files, const Files& changes = {}) {
  files["a-1.dist-info/METADATA"] = "Name: a\nVersion: 1\n";
  files["a-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\n";
  std::vector<python::RecordRow> rows;
  for (const auto& [name, text] : files) rows.push_back(python::RecordRow::of(name, Content::of_text(text)));
  files["a-1.dist-info/RECORD"] = python::format_record(rows);
  for (const auto& [name, text] : changes) files[name] = text;
  StringSink out;
  archive::ArchiveWriter writer(out, {.container = archive::Container::Zip, .level = 1});
  for (const auto& [name, text] : files) writer.add({RelPath(name), Content::of_text(text)});
  writer.finish();
  return out.text;
}

std::vector<FileRecord> stage(const std::string& bytes, const Path& folder, Disk& disk = real_disk(),
                              const torch::Lenders& lenders = {}) {
  Reporter silent;
  torch::LaidOutWheel wheel = torch::open_wanted_wheel(bytes_of(bytes), "a.whl", {"a", "1"});
  TreeWriter writer(disk, folder.parent(), 1);
  const bool is_staged = torch::stage_wheel(wheel, lenders, writer, RelPath(folder.name()), silent);
  REQUIRE(is_staged);
  writer.finish();
  return wheel.files.records();
}

TEST_CASE("installed packages are read, and found in the fewest paths") {
  const Scratch scratch({
      {"torch-2.9.1.dist-info/METADATA",
       "\xef\xbb\xbfName: torch\r\nversion: 2.9.1+cu130\r\nRequires-Dist: sympy\r\n\r\nRequires-Dist: text"},
      {"torch-2.9.1.dist-info/RECORD",
       "torch/lib/a.dll,,\r\nTORCH\\b.py,,\r\n../../Scripts/torchrun.exe,,\r\ntests/torch/t.py,,\r\ntests/"
       "mine.py,,\r\nlone.py,,\r\n"
       "__pycache__/lone.pyc,,\r\ngone/gone.py,,\r\n../../../outside.txt,,\r\nC:/x,,\r\ntests,,\r\n..,,\r\n../"
       "..,,\r\n"},
      {"Torch-2.1.0.dist-info/RECORD", "torch/old.py,,\nnvfuser/n.py,,"},
      {"~orch-2.0.0.dist-info/RECORD", "torch/b.py,,"},
      {"other-1.dist-info/RECORD", "Tests/other.py,,\nxformers_shared/o.py,,"},
      {"xformers-1-py3.11.egg-info/PKG-INFO", "Version: 1"},
      {"xformers-1-py3.11.egg-info/requires.txt", "torch==2.9.1\n\n[test]\npytest"},
      {"xformers-1-py3.11.egg-info/top_level.txt", "xf_core\nxformers_shared\n..\n"},
      {"xformers-1-py3.11.egg-info/entry_points.txt", "[console_scripts]\nxf = xf_core:main\n[other]\npython = a"},
      {"torch/lib/a.dll", ""},
      {"torch/unlisted.txt", ""},
      {"nvfuser/n.py", ""},
      {"tests/torch/t.py", ""},
      {"tests/mine.py", ""},
      {"tests/other.py", ""},
      {"lone.py", ""},
      {"__pycache__/lone.pyc", ""},
      {"__pycache__/else.pyc", ""},
      {"xf_core/a.py", ""},
      {"xformers_shared/o.py", ""},
      {"torchvision/orphan.py", ""},
      {"/Scripts/torchrun.exe", ""},
      {"/Scripts/xf.exe", ""},
      {"/Scripts/python.exe", ""},
  });
  const auto installed = torch::read_packages(scratch.env);
  Strings seen;
  for (const auto& package : installed)
    seen.push_back(package.name + "|" + package.version + "|" + join(package.requirements, ","));
  CHECK(seen == Strings{"torch||", "other||", "torch|2.9.1+cu130|sympy", "xformers|1|torch==2.9.1"});

  const auto paths = [&](const std::string& name) {
    return texts_of(torch::paths_of_packages(scratch.env, installed, {name}));
  };
  CHECK(paths("torch") == Strings{"/Scripts/torchrun.exe", "Torch-2.1.0.dist-info", "__pycache__/lone.pyc", "lone.py",
                                  "nvfuser", "tests/mine.py", "tests/torch", "torch", "torch-2.9.1.dist-info"});
  CHECK(paths("xformers") == Strings{"/Scripts/xf.exe", "xf_core", "xformers-1-py3.11.egg-info"});
  CHECK(paths("torchvision") == Strings{"torchvision"});
  CHECK(paths("torchaudio").empty());
}

TEST_CASE("a wheel is staged as it will lie, and placed in the fewest moves") {
  const Scratch scratch(Files{{"a/old.py", ""}, {"shared/theirs.py", ""}, {"shared/both.py", ""}});
  const std::string large(3 * kMiB, 'x');
  const std::string wheel = wheel_of({{"a/lib/large.dll", large},
                                      {"a/empty.py", ""},
                                      {"shared/a/a.py", "1"},
                                      {"shared/both.py", "2"},
                                      {"a-1.data/data/Library/bin/m.dll", "3"}});
  const auto staged = stage(wheel, scratch.staging);
  CHECK(staged == scan_folder(scratch.staging).records());
  CHECK(read_text(scratch.staging / "Lib/site-packages/a/lib/large.dll") == large);
  const python::Record record(*read_text(scratch.staging / "Lib/site-packages/a-1.dist-info/RECORD"));
  CHECK(record.rows().size() == staged.size());
  CHECK(record.find("../../Library/bin/m.dll")->hash == python::record_hash(sha256_of("3")));

  const auto moves = torch::fewest_moves(staged, scratch.env.root, {RelPath("Lib/site-packages/a")});
  CHECK(texts_of(moves) == Strings{"/Library/bin/m.dll", "a", "a-1.dist-info", "shared/a", "shared/both.py"});
}

TEST_CASE("a large binary is linked from an app that truly has it, and else is written") {
  const std::string large(kMiB, 'x');
  const Scratch other(Files{{"sound.dll", large}, {"edited.dll", std::string(kMiB, 'y')}});
  torch::Lenders lenders{.aliases = {{"nvrtc.dll", "aliased.dll", "kept.dll"}}};
  for (const char* name : {"gone.dll", "edited.dll", "sound.dll"})
    lenders.files.emplace(sha256_of(large), other.env.site() / name);
  const Scratch scratch;
  FaultyDisk disk(scratch.env.site(), Mishap::PowerCut, INT_MAX);
  disk.has_links = GENERATE(true, false);
  const std::string name =
      GENERATE("torch/lib/a.dll", "torch/lib/Aliased.dll", "torch/kept.dll", "torch/a.py", "a.dll");
  INFO(name);
  const auto staged = stage(wheel_of({{name, large}}), scratch.staging, disk, lenders);
  disk.reboot();
  CHECK(staged == scan_folder(scratch.staging).records());
  CHECK(hard_link_count(other.env.site() / "sound.dll") == (disk.has_links && name == "torch/lib/a.dll" ? 2 : 1));
  CHECK(hard_link_count(other.env.site() / "edited.dll") == 1);
}

TEST_CASE("a staged wheel survives a power cut") {
  const Scratch scratch;
  FaultyDisk disk(scratch.env.site(), Mishap::PowerCut, INT_MAX);
  const auto staged = stage(wheel_of({{"a/b/c.py", "1"}}), scratch.staging / "deep", disk);
  disk.reboot();
  CHECK(staged == scan_folder(scratch.staging / "deep").records());
}

TEST_CASE("a file that changes after it was hashed is refused, unless it was spooled") {
  const Scratch scratch(Files{{"a.whl", wheel_of({{"a.py", "first"}})}, {"a.py", "first"}});
  const Content spooled = *archive::load_archive(open_file(scratch.env.site() / "a.whl"), "a.whl", archive::kZipLimits)
                               .find(RelPath("a.py"));
  Content on_disk = Content::of_file(scratch.env.site() / "a.py", 5);
  on_disk.sha256 = on_disk.digest();
  for (const char* name : {"a.whl", "a.py"}) write_file(real_disk(), scratch.env.site() / name, bytes_of("other"));
  StringSink copied;
  CHECK(spooled.copy_to(copied, "a.py") == sha256_of("first"));
  CHECK(copied.text == "first");
  CHECK_THROWS_WITH(on_disk.copy_to(copied, "a.py"), "a.py changed while it was being read");
}

TEST_CASE("a bad wheel is refused by name") {
  const std::string good = wheel_of({{"a/bb/c.py", "1234"}});
  const auto with_field = [&](size_t offset, uint64_t value) {
    return std::string(good).replace(good.rfind("a/bb/c.py") - 46 + offset, 4, to_little_endian(value, 4));
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {wheel_of({{"a.py", "1"}}, {{"a.py", "2"}}), "\"a.py\" does not match its RECORD"},
      {wheel_of({}, {{"a.py", "2"}}), "\"a.py\" is not in its RECORD"},
      {replace_all(good, "a/bb/c.py", "../../c.p"), "leads out of its folder"},
      {good.substr(0, good.size() - 30), "it does not end as a zip does"},
      {with_field(24, 3), "not of the size that it claims"},
      {with_field(24, 5), "not of the size that it claims"},
      {with_field(20, 1), "a file in it ends early"},
      {with_field(38, 0xa1ff0000), "is a link or a special file"},
      {with_field(42, 1), "not where its directory says"},
  };
  for (const auto& [wheel, complaint] : cases) {
    const Scratch scratch;
    std::string message;
    try {
      stage(wheel, scratch.staging);
    } catch (const Error& error) {
      if (error.fault() == Fault::BadData) message = error.what();
    }
    INFO(message);
    CHECK((message.starts_with("a.whl: ") && has_text(message, complaint)));
  }
}

}  // namespace
}  // namespace zludapack
