#include <fmt/format.h>

#include <climits>

#include "catalog/catalog.hpp"
#include "operations/operations.hpp"
#include "pack/contents.hpp"
#include "unit/faulty_disk.hpp"
#include "unit/testing.hpp"
#include "util/threads.hpp"

namespace zludapack {
namespace {

/// Files by path from the environment, and folders by a path that ends in a slash. `../` is the app's folder.
using Snapshot = std::map<std::string, std::string>;
using Deed = std::function<void(operations::Workspace&)>;

constexpr std::array kMishaps{Mishap::FailOnce, Mishap::FailFromThenOn, Mishap::Kill, Mishap::PowerCut,
                              Mishap::Brownout};
constexpr std::string_view kLib = "Lib/site-packages/torch/lib/";
constexpr std::string_view kLauncher = "../start-with-zluda.cmd";

Snapshot torch(const std::string& version, const std::string& edition, const std::string& cuda = "11.8") {
  Snapshot tree{{"Lib/site-packages/torch/version.py", fmt::format("__version__ = '{}'\ncuda = '{}'", version, cuda)}};
  std::vector<python::RecordRow> rows{
      python::RecordRow::of("torch/version.py", Content::of_text(tree.begin()->second))};
  for (const std::string name : {"cublas64_11.dll", "nvrtc64_112_0.dll"}) {
    const std::string bytes = fmt::format("NVIDIA's {} {}", edition, name);
    tree[std::string(kLib) + name] = bytes;
    rows.push_back(python::RecordRow::of("torch/lib/" + name, Content::of_text(bytes)));
  }
  tree[fmt::format("Lib/site-packages/torch-{}.dist-info/RECORD", version)] = python::format_record(rows);
  return tree;
}

Snapshot venv(const std::string& edition = "first") {
  Snapshot tree = torch("2.7.1", edition);
  tree["pyvenv.cfg"] = "";
  return tree;
}

components::Goal goal_of(const std::string& release, const components::Choices& choices = {.hook = false}) {
  catalog::Build build{.release = release, .rocm = 6, .torch_cuda = {"11.8"}, .launch = {.optional = {"nccl.dll"}}};
  build.aliases = {{"cublas.dll", "cublas64_11.dll", ""},
                   {"nvrtc.dll", "nvrtc64_112_0.dll", release == "old" ? "" : "nvrtc_cuda.dll"}};
  FileSet files;
  for (const char* name : {"cublas.dll", "nvrtc.dll", "nccl.dll"})
    files.add(RelPath(name), Content::of_text(fmt::format("zluda {} {}", release, name)));
  return {catalog::with_aliases(build, files, ""), choices};
}

Deed installing(const std::string& release, const components::Choices& choices = {.hook = false}) {
  return [goal = goal_of(release, choices)](operations::Workspace& workspace) { operations::reach(workspace, goal); };
}

/// Swaps torch 2.7.1 for a 2.6.0 that needs new folders, sets an extension aside, and writes the launcher.
void swapping(operations::Workspace& workspace) {
  Snapshot files = torch("2.6.0", "swapped");
  files["Library/bin/mkl.dll"] = "mkl";
  torch::LaidOutWheel wheel;
  for (const auto& [name, bytes] : files) wheel.files.add(RelPath(name), Content::of_text(bytes));
  components::Goal goal = goal_of("new");
  goal.launcher = "our launcher";
  goal.app = "..";
  goal.torch = {{.wheels = {{"torch", "2.6.0"}}, .extensions = {{"xformers", "1"}}},
                torch::read_packages(workspace.env()),
                {wheel}};
  operations::reach(workspace, goal);
}

/// AMD's torch, with a device wheel that writes into torch's folder, and no ZLUDA.
void changing_to_rocm(operations::Workspace& workspace) {
  const std::string site = "Lib/site-packages/";
  components::Goal goal{std::nullopt, {.hook = false, .backend = "rocm"}};
  goal.torch = {{}, torch::read_packages(workspace.env())};
  for (const auto& [package, name, text] :
       {std::tuple("torch", "torch/version.py", "__version__ = '2.13.0+rocm10.0.0'\nhip = '10.0'"),
        {"amd_torch_device_gfx1030", "torch/.kpack/gfx1030.kpack", "kernels"}}) {
    torch::LaidOutWheel& wheel = goal.torch->wheels.emplace_back();
    wheel.files.add(RelPath(site + name), Content::of_text(text));
    wheel.files.add(RelPath(fmt::format("{}{}-2.13.0.dist-info/RECORD", site, package)),
                    Content::of_text(python::format_record({python::RecordRow::of(name, Content::of_text(text))})));
    goal.torch->swap.wheels.push_back({replace_all(package, "_", "-"), "2.13.0"});
  }
  operations::reach(workspace, goal);
}

Snapshot venv_to_swap() {
  Snapshot tree = venv();
  tree["Lib/site-packages/xformers/_C.pyd"] = "for the old torch";
  tree["Lib/site-packages/xformers-1.dist-info/RECORD"] =
      python::format_record({python::RecordRow::of("xformers/_C.pyd", Content::of_text("for the old torch"))});
  tree[std::string(kLauncher)] = "the user's launcher";
  return tree;
}

class Warnings final : public Reporter {
 public:
  void warn(const std::string& line, const Fix& /*fix*/) override { text += line; }
  std::string text;
};

class Bench {
 public:
  Bench() { make_folders(real_disk(), attic_); }
  Bench(const Bench&) = delete;
  Bench& operator=(const Bench&) = delete;
  ~Bench() {
    try_to([&] { remove_tree(real_disk(), folder_); });
  }

  void write(const Snapshot& tree) const {
    for (const auto& [name, bytes] : tree) {
      make_folders(real_disk(), name.ends_with('/') ? place(name) : place(name).parent());
      if (name.ends_with('/')) continue;
      real_disk().remove_file(place(name));
      real_disk().create(place(name))->write(bytes);
    }
  }

  /// Takes what `read` gave. It touches only what differs, which is what makes the sweep affordable.
  void reset(Snapshot tree) const {
    for (const auto& [name, bytes] : read()) {
      const auto wanted = tree.find(name);
      if (wanted != tree.end() && wanted->second == bytes) {
        tree.erase(wanted);
      } else {
        remove_tree(real_disk(), place(name));
      }
    }
    for (const auto& name : list_folder(attic_)) real_disk().remove_file(attic_ / name);
    write(tree);
  }

  Snapshot read(const std::string& prefix = "") const {
    Snapshot tree;
    for (const auto& [name, info] : read_folder(place(prefix))) {
      if (place(prefix + name) == root_) continue;
      if (info.kind == FileKind::Folder) {
        tree[prefix + name + "/"] = "";
        tree.merge(read(prefix + name + "/"));
      } else {
        tree[prefix + name] = open_file(place(prefix + name))->read(0, info.size);
      }
    }
    if (prefix.empty()) tree.merge(read("../"));
    return tree;
  }

  FaultyDisk disk(Mishap mishap = Mishap::FailOnce, int at = INT_MAX) const { return {attic_, mishap, at}; }

  /// Returns the error's code, or an empty text.
  std::string run(FaultyDisk& faulty, const Deed& action, bool force = false) {
    std::string code;
    try {
      operations::Workspace workspace(faulty, {.root = root_}, {.force = force}, warnings);
      action(workspace);
    } catch (const Error& error) {
      code = error.code().name();
    }
    faulty.reboot();
    return code;
  }

  Snapshot after(const Deed& action) {
    FaultyDisk sound = disk();
    REQUIRE(run(sound, action).empty());
    return read();
  }

  const Path& root() const { return root_; }
  Snapshot recovered() { return after(nothing); }
  static void nothing(operations::Workspace& /*workspace*/) {}

  Warnings warnings;

 private:
  Path place(const std::string& name) const {
    return name.starts_with("../") ? root_.parent() / name.substr(3) : root_ / name;
  }

  Path folder_ = temporary_folder() / temporary_name();
  Path root_ = folder_ / "app/env";
  Path attic_ = folder_ / "attic";
};

/// Every Nth fault point also has each point of its recovery swept.
int stride(const char* name, int usual) {
  return is_slow_run() && !variable(name) ? 1
                                          : static_cast<int>(parse_number(variable(name).value_or("")).value_or(usual));
}

/// The paths at which two trees differ. A listing has the times of its files, which are not the same in any two runs.
std::string differences(Snapshot first, Snapshot second) {
  for (Snapshot* tree : {&first, &second}) {
    for (auto& [name, bytes] : *tree) {
      if (const size_t hash = bytes.rfind(R"("listing": ")"); hash != std::string::npos) bytes.erase(hash, 77);
      if (!name.ends_with("/listing")) continue;
      change::Listing listing = change::parse_listing(bytes);
      for (auto* files : {&listing.old_files, &listing.other_files, &listing.new_files}) {
        for (auto& file : *files) file.modified = 0;
      }
      bytes = change::format_listing(listing);
    }
  }
  Snapshot differing;
  std::ranges::set_symmetric_difference(first, second, std::inserter(differing, differing.end()));
  std::string names;
  for (const auto& [name, bytes] : differing) names += name + " ";
  return names;
}

void sweep(Bench& bench, const std::string& name, const Deed& action) {
  const Snapshot before = bench.read();
  const Snapshot after = bench.after(action);
  REQUIRE(before != after);
  const auto require_whole = [&] {
    const Snapshot now = bench.recovered();
    if (now == before) return false;
    INFO("from the old tree: " << differences(now, before));
    REQUIRE(differences(now, after) == "");
    return true;
  };
  const int step = stride("ZLUDAPACK_FAULT_STRIDE", 1);
  const int recovery_step = step * stride("ZLUDAPACK_RECOVERY_STRIDE", 11);
  int points = 0;
  int recovery_points = 0;
  for (const Mishap mishap : kMishaps) {
    for (int at = 1;; at += step) {
      INFO(name << ", mishap " << static_cast<int>(mishap) << " at call " << at);
      bench.reset(before);
      FaultyDisk disk = bench.disk(mishap, at);
      const bool succeeded = bench.run(disk, action).empty();
      const Snapshot crashed = bench.read();
      if (mishap == Mishap::FailOnce && !succeeded) REQUIRE(crashed == before);
      const bool is_new = require_whole();
      // What was reported as done stays done, even through a power cut.
      if (succeeded && (mishap < Mishap::PowerCut || !disk.struck())) REQUIRE(is_new);
      if (!disk.struck()) break;
      ++points;
      if ((at - 1) % recovery_step != 0 || mishap == Mishap::FailOnce) continue;
      for (int again = 1 + (points % step);; again += step) {
        INFO("and again at call " << again << " of the recovery");
        bench.reset(crashed);
        FaultyDisk second =
            bench.disk(mishap == Mishap::FailFromThenOn && again % 2 == 0 ? Mishap::FailOnce : mishap, again);
        bench.run(second, Bench::nothing);
        REQUIRE(require_whole() == is_new);
        if (!second.struck()) break;
        ++recovery_points;
      }
    }
  }
  REQUIRE(points >= 100 / step);
  fmt::print("{}: {} fault points, and {} more in recovery\n", name, points, recovery_points);
}

TEST_CASE("after any fault, the next run leaves the tree wholly old or wholly new", "[sweep]") {
  Bench bench;
  bench.write(venv());
  SECTION("install") { sweep(bench, "install", installing("new", {})); }
  SECTION("upgrade") {
    bench.after(installing("old"));
    sweep(bench, "upgrade", installing("new"));
  }
  SECTION("rollback") {
    bench.after(installing("old"));
    bench.after(installing("new"));
    sweep(bench, "rollback", operations::rollback);
  }
  SECTION("uninstall") {
    bench.after(installing("new", {}));
    sweep(bench, "uninstall", operations::uninstall);
  }
  SECTION("takeover") {
    bench.write({{std::string(kLib) + "cublas64_11.dll", "zluda new cublas.dll"},
                 {std::string(kLib) + "nvrtc_cuda.dll", "zluda"},
                 {"zluda/x", "x"}});
    sweep(bench, "takeover", installing("new"));
  }
  SECTION("repair") {
    bench.after(installing("new"));
    bench.write(venv("second"));
    sweep(bench, "repair", [catalog = catalog::load_catalog({})](operations::Workspace& workspace) {
      operations::repair_install(workspace, catalog, fetch::Cache({}));
    });
  }
}

TEST_CASE("a swap of torch is undone by rollback and uninstall, and made lasting by prune") {
  Bench bench;
  bench.write(venv_to_swap());
  const Snapshot pristine = bench.read();
  const bool was_installed = GENERATE(false, true);
  const Snapshot before = was_installed ? bench.after(installing("old")) : pristine;
  const Snapshot swapped = bench.after(swapping);
  CHECK(swapped.at(std::string(kLib) + "cublas64_11.dll") == "zluda new cublas.dll");
  CHECK(swapped.at(std::string(kLib) + "nvrtc_cuda.dll") == "NVIDIA's swapped nvrtc64_112_0.dll");
  CHECK(swapped.at(fmt::format(".zludapack/aside/1-step{}/old/{}cublas64_11.dll", was_installed ? 2 : 1, kLib)) ==
        "NVIDIA's first cublas64_11.dll");
  CHECK(swapped.at(std::string(kLauncher)) == "our launcher");
  CHECK_FALSE(swapped.contains("Lib/site-packages/xformers/"));

  // The old torch's DLLs are displaced anew, so their backups may have other names.
  const auto without_state = [](Snapshot tree) {
    std::erase_if(tree, [](const auto& entry) { return entry.first.starts_with(".zludapack/"); });
    return tree;
  };
  CHECK(without_state(bench.after(operations::rollback)) == without_state(before));
  CHECK(bench.after(operations::uninstall) == pristine);
  bench.reset(swapped);
  CHECK(bench.after(operations::uninstall) == pristine);
  bench.reset(swapped);
  CHECK_FALSE(bench.after(operations::prune).contains(".zludapack/aside/"));
  const Snapshot pruned = bench.after(operations::uninstall);
  bench.reset({});
  bench.write(torch("2.6.0", "swapped"));
  bench.write({{"pyvenv.cfg", ""}, {"Library/bin/mkl.dll", "mkl"}, {std::string(kLauncher), "the user's launcher"}});
  CHECK(pruned == bench.read());
}

TEST_CASE("after any fault in a swap of torch, the tree and the launcher are wholly old or wholly new", "[sweep]") {
  Bench bench;
  bench.write(venv_to_swap());
  bench.after(installing("old"));
  bench.write({{"Lib/site-packages/torch/notes.txt", "the user's, in the old torch"}});
  SECTION("swap") { sweep(bench, "swap", swapping); }
  SECTION("after it") {
    bench.after(swapping);
    bench.write({{"Lib/site-packages/torch/models/mine.ckpt", "the user's, in the new torch"}});
    SECTION("rollback") { sweep(bench, "rollback of a swap", operations::rollback); }
    SECTION("uninstall") { sweep(bench, "uninstall of a swap", operations::uninstall); }
    SECTION("prune") { sweep(bench, "prune", operations::prune); }
  }
}

TEST_CASE("after any fault in a change of backend, the app is wholly on one of them", "[sweep]") {
  Bench bench;
  bench.write(venv());
  bench.after(installing("old"));
  SECTION("change") { sweep(bench, "change to rocm", changing_to_rocm); }
  SECTION("rollback") {
    CHECK_FALSE(bench.after(changing_to_rocm).contains("zluda/nvcuda.dll"));
    bench.write({{"Lib/site-packages/torch/.kpack/mine.txt", "the user's, among the device's files"}});
    sweep(bench, "rollback from rocm", operations::rollback);
  }
}

TEST_CASE("no fault in a swap that links, or in undoing it, harms the other app", "[sweep]") {
  const std::string large(kSmallestLinkedFile, 'x');
  const RelPath dll(std::string(kLib) + "large.dll");
  Bench other;
  other.write({{dll.str(), large}});
  const Path lent = other.root() / dll;
  const FileInfo before = inspect(lent);
  const Deed linking = [&](operations::Workspace& workspace) {
    torch::LaidOutWheel wheel;
    for (const auto& [name, bytes] : torch("2.6.0", "swapped")) wheel.files.add(RelPath(name), Content::of_text(bytes));
    // It has no bytes, so only a link can lay it down.
    wheel.files.add(dll, {large.size(), sha256_of(large), {}});
    components::Goal goal = goal_of("new");
    goal.torch = {
        {.wheels = {{"torch", "2.6.0"}}}, torch::read_packages(workspace.env()), {wheel}, {{{sha256_of(large), lent}}}};
    operations::reach(workspace, goal);
  };
  Bench bench;
  bench.write(venv());
  const bool is_undoing = GENERATE(false, true);
  const Snapshot pristine = bench.read();
  for (int at = 1;; at += 3 * stride("ZLUDAPACK_FAULT_STRIDE", 1)) {
    INFO((is_undoing ? "rollback" : "swap") << " cut off at call " << at);
    if (is_undoing) bench.after(linking);
    REQUIRE(hard_link_count(lent) == (is_undoing ? 2 : 1));
    FaultyDisk disk = bench.disk(kMishaps.at(static_cast<size_t>(at) % kMishaps.size()), at);
    bench.run(disk, is_undoing ? Deed(operations::rollback) : linking);
    REQUIRE(differences(bench.after(operations::uninstall), pristine) == "");
    bench.reset(pristine);
    REQUIRE((inspect(lent).modified == before.modified && read_file(lent, kGiB) == large));
    if (!disk.struck()) break;
  }
}

/// A version of an app as `pack` lays it out, with its files in memory.
class VersionAtHand final : public ship::AppVersion {
 public:
  VersionAtHand(const std::string& version, const std::string& zluda, Snapshot files) {
    files.merge(torch("2.7." + version, "edition " + version));
    files[components::app_identity_path().str()] = components::format_app_identity({"paint"});
    files[std::string(kLib) + "c10.dll"] = "c10 " + version;
    files["Lib/site-packages/torch-2.7." + version + ".dist-info/RECORD"] +=
        python::format_record({python::RecordRow::of("torch/lib/c10.dll", Content::of_text("c10 " + version))});
    pack::RuntimeBase base;
    for (const auto& [name, bytes] : files) base.files.add(RelPath(name), Content::of_text(bytes));
    Reporter silent;
    contents_ = pack::runtime_contents(base, goal_of(zluda).zluda.value(), {}, silent);
    contents_.index.app = {"paint", version};
    contents_.index.files = contents_.files.records();
  }

  const bundle::BundleIndex& index() override { return contents_.index; }
  Content index_file() override { return Content::of_text(bundle::format_index(contents_.index).read()); }
  std::vector<Content> fetch(const std::vector<const FileRecord*>& files) override {
    std::vector<Content> found;
    found.reserve(files.size());
    for (const FileRecord* file : files) found.push_back(Content::of_text(contents_.files.find(file->path)->read()));
    return found;
  }

  /// As a later zludapack would have packed it.
  void add_hook_setting(const std::string& text) {
    const RelPath config("Lib/site-packages/_zludapack/config.json");
    contents_.files.put(config, Content::of_text(contents_.files.find(config)->read().insert(1, text + ",")));
    contents_.index.files = contents_.files.records();
  }

  Snapshot unpacked() {
    Snapshot tree{{std::string(bundle::kIndexName), index_file().read()}};
    for (const auto& [path, content] : contents_.files) tree[path.str()] = content.read();
    return tree;
  }

 private:
  bundle::BundleContents contents_;
};

TEST_CASE("after any fault in an update, the app is wholly the old version or the new one", "[sweep]") {
  VersionAtHand first("1", "new", {{"app/main.py", "first"}, {"app/gone/old.py", "old"}, {"app/Tools/a.py", "a"}});
  VersionAtHand second("2", "newer", {{"app/main.py", "second"}, {"app/gone", "now a file"}, {"app/tools/a.py", "a"}});
  const Deed updating = [&](operations::Workspace& workspace) {
    operations::update_app(workspace, operations::open_app_tree(workspace), second);
  };
  Bench bench;
  bench.write(first.unpacked());
  bench.write({{"app/model.ckpt", "the user's"}});
  SECTION("update") { sweep(bench, "update", updating); }
  SECTION("rollback") {
    bench.after(updating);
    sweep(bench, "rollback of an update", operations::rollback);
  }
}

TEST_CASE("an update keeps the settings of a newer hook that this program does not know") {
  VersionAtHand first("1", "new", {});
  VersionAtHand second("2", "new", {});
  second.add_hook_setting(R"("later": 1)");
  Bench bench;
  bench.write(first.unpacked());
  const Snapshot updated = bench.after([&](operations::Workspace& workspace) {
    operations::update_app(workspace, operations::open_app_tree(workspace), second);
  });
  CHECK(has_text(updated.at("Lib/site-packages/_zludapack/config.json"), R"("later": 1)"));
}

TEST_CASE("a torch that pip lays down between a killed swap and the recovery stays whole", "[sweep]") {
  const bool is_undoing = GENERATE(false, true);
  const auto is_torchs = [](const auto& entry) { return entry.first.starts_with("Lib/site-packages/torch"); };
  const auto torch_in = [&](Snapshot tree) {
    std::erase_if(tree, std::not_fn(is_torchs));
    return tree;
  };
  Bench bench;
  bench.write(torch("2.8.0", "pip's"));
  const Snapshot pips = torch_in(bench.read());
  bench.reset({});
  bench.write(venv_to_swap());
  bench.after(installing("old"));
  const Snapshot start = is_undoing ? bench.after(swapping) : bench.read();
  for (int at = 1;; at += stride("ZLUDAPACK_FAULT_STRIDE", 1)) {
    INFO((is_undoing ? "rollback" : "swap") << " killed at call " << at);
    bench.reset(start);
    FaultyDisk disk = bench.disk(Mishap::Kill, at);
    bench.run(disk, is_undoing ? Deed(operations::rollback) : Deed(swapping));
    Snapshot tree = bench.read();
    std::erase_if(tree, [](const auto& entry) { return entry.first.starts_with("Lib/site-packages/torch-"); });
    bench.reset(tree);
    bench.write(pips);
    const Snapshot left = bench.after(operations::uninstall);
    REQUIRE(torch_in(left) == pips);
    REQUIRE(left.at(std::string(kLauncher)) == "the user's launcher");
    REQUIRE_FALSE(left.contains(".zludapack/"));
    if (!disk.struck()) break;
  }
}

TEST_CASE("pip may run between a kill and the recovery", "[sweep]") {
  const std::string edition = GENERATE("first", "second");
  const bool was_installed = GENERATE(false, true);
  Bench bench;
  bench.write(venv(edition));
  const Snapshot pips = bench.read();
  bench.write(venv());
  const Snapshot start = was_installed ? bench.after(installing("new")) : bench.read();
  for (int at = 1;; at += stride("ZLUDAPACK_FAULT_STRIDE", 1)) {
    INFO(edition << " torch, killed at call " << at);
    bench.reset(start);
    FaultyDisk disk = bench.disk(Mishap::Kill, at);
    bench.run(disk, was_installed ? operations::uninstall : installing("new"));
    bench.write(venv(edition));
    REQUIRE(differences(bench.after(operations::uninstall), pips) == "");
    if (!disk.struck()) break;
  }
}

TEST_CASE("NVIDIA's DLLs come back after a kill, though torch's RECORD has been deleted since", "[sweep]") {
  const bool was_installed = GENERATE(false, true);
  Bench bench;
  bench.write(venv());
  const Snapshot start = was_installed ? bench.after(installing("old")) : bench.read();
  const auto without_record = [](Snapshot tree) {
    REQUIRE(tree.erase("Lib/site-packages/torch-2.7.1.dist-info/RECORD") == 1);
    return tree;
  };
  const Snapshot expected = without_record(bench.after(operations::uninstall));
  for (int at = 1;; at += stride("ZLUDAPACK_FAULT_STRIDE", 1)) {
    INFO("killed at call " << at);
    bench.reset(start);
    FaultyDisk disk = bench.disk(Mishap::Kill, at);
    bench.run(disk, installing("new"));
    bench.reset(without_record(bench.read()));
    REQUIRE(bench.after(operations::uninstall) == expected);
    if (!disk.struck()) break;
  }
}

TEST_CASE("a file that the user puts in an original's place after a kill moves only by force, and is saved") {
  Bench bench;
  bench.write(venv());
  const Snapshot before = bench.read();
  const std::string name = std::string(kLib) + "cublas64_11.dll";
  for (int at = 1; bench.read().contains(name); ++at) {
    bench.reset(before);
    FaultyDisk disk = bench.disk(Mishap::Kill, at);
    REQUIRE_FALSE(bench.run(disk, installing("new")).empty());
  }
  bench.write({{name, "mine"}});
  FaultyDisk disk = bench.disk();
  CHECK(bench.run(disk, Bench::nothing) == "file-changed");
  CHECK(bench.read().at(name) == "mine");
  CHECK(bench.run(disk, Bench::nothing, true).empty());
  Snapshot after = bench.read();
  CHECK(after.at("saved-by-zludapack/" + name) == "mine");
  std::erase_if(after, [](const auto& entry) { return entry.first.starts_with("saved-by-zludapack"); });
  CHECK(after == before);
}

TEST_CASE("a scanner that removes a new file fails the install only if the file is needed") {
  const std::string victim = GENERATE("nccl.dll", "cublas.dll");
  Bench bench;
  bench.write(venv());
  const Snapshot before = bench.read();
  FaultyDisk disk = bench.disk();
  disk.after_rename = [&](const Path& path) {
    if (path.name() == victim) real_disk().remove_file(path);
  };
  const std::string code = bench.run(disk, installing("new"));
  if (victim == "nccl.dll") {
    CHECK(code.empty());
    CHECK(has_text(bench.warnings.text, "nccl.dll was removed as soon as it was written"));
    bench.after(operations::uninstall);
  } else {
    CHECK(code == "antivirus");
  }
  CHECK(bench.read() == before);
}

TEST_CASE("Ctrl-C at any move undoes the run at once") {
  Bench bench;
  bench.write(venv());
  const Snapshot before = bench.read();
  for (int at = 1;; ++at) {
    FaultyDisk disk = bench.disk();
    int moves = 0;
    disk.after_rename = [&](const Path& /*path*/) {
      if (++moves == at) request_interrupt();
    };
    const std::string code = bench.run(disk, installing("new"));
    clear_interrupt();
    if (code.empty()) {
      CHECK(at > 10);
      break;
    }
    REQUIRE(code == "cancelled");
    REQUIRE(bench.read() == before);
  }
}

}  // namespace
}  // namespace zludapack
