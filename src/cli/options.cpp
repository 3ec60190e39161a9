#include "cli/options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/system.hpp"

namespace zludapack {
namespace {

/// Declares one command's flags.
class Flags {
 public:
  Flags(CLI::App& app, Options& options, const std::string& name, const std::string& summary)
      : command_(*app.add_subcommand(name, summary)), o_(options) {
    command_.allow_windows_style_options(false)->group("Commands");
  }

  Flags& value(const std::string& name, const std::string& kind, MaybeText& target, const std::string& help) {
    command_.add_option_function<std::string>(
                name, [&target](const std::string& text) { target = text; }, help)
        ->type_name(kind)
        ->group(group_);
    takes_path_ = takes_path_ || !name.starts_with('-');
    return *this;
  }

  Flags& required(const std::string& name, MaybeText& target, const std::string& help) {
    value(name, "", target, help).command_.get_option(name)->required();
    return *this;
  }

  Flags& list(const std::string& name, const std::string& kind, Strings& target, const std::string& help) {
    // Or `--rocm 6 venv` would be two values.
    command_.add_option(name, target, help)->type_name(kind)->group(group_)->allow_extra_args(!takes_path_);
    return *this;
  }

  Flags& flag(const std::string& name, bool& target, const std::string& help) {
    command_.add_flag(name, target, help)->group(group_);
    return *this;
  }

  Flags& environment() {
    return value("ENV", "", o_.target,
                 "The environment, its python.exe, or your app's folder (default: the active one)");
  }

  Flags& changes() {
    return environment()
        .flag("--dry-run", o_.dry_run, "Show what would change, and write nothing")
        .flag("--force", o_.force, "Discard files that you changed, and go on without a damaged backup");
  }

  Flags& build() {
    return value("--release", "V", o_.release, "The ZLUDA release; `zludapack list` shows them")
        .list("--rocm", "N", o_.rocm, "The ROCm (HIP SDK) major version");
  }

  Flags& source() {
    return build()
        .value("--from", "ZIP|BUNDLE|URL", o_.from, "Take ZLUDA from here, and not from the catalogue")
        .value("--sha256", "HEX", o_.sha256, "The hash of a source that has no pin");
  }

  Flags& matrix() {
    return source()
        .list("--python", "V|ZIP", o_.python, "Make a runtime from python.org's embeddable zip")
        .value("--base", "DIR", o_.base, "Make a runtime from an embedded Python that has torch")
        .list("--format", "F", o_.formats, "tar.br (default), tar.zst, tar.gz, zip or whl")
        .value("--config", "AXES", o_.config, "Replace axes of the matrix: 'rocm:5,6;python:3.12.10'")
        .value("--exclude", "CELLS", o_.exclude, "Drop cells: 'rocm:5,python:3.12.10;format:zip'");
  }

  Flags& jobs() { return value("--jobs", "N", o_.jobs, "Threads to use (default: one for each core)"); }

  void common() {
    group_ = "Common options (each has a variable, such as ZLUDAPACK_CACHE_DIR)";
    value("--manifest", "FILE", o_.manifest, "Add to the catalogue")
        .value("--cache-dir", "DIR", o_.cache_dir, "Where downloads are kept")
        .flag("--offline", o_.offline, "Use only the cache")
        .value("--mirror", "URL", o_.mirror, "Download from URL/<sha256>/<file name>")
        .value("--proxy", "URL", o_.proxy, "Download through this proxy")
        .value("--cacert", "FILE", o_.cacert, "Trust the certificates in this PEM file")
        .value("--retries", "N", o_.retries, "Further tries of a failed download (default: 4)")
        .value("--timeout", "SECONDS", o_.timeout, "How long a download may stall (default: 30)")
        .flag("--json", o_.json, "Print the result as one JSON object")
        .flag("-q,--quiet", o_.quiet, "Show no progress")
        .flag("-v,--verbose", o_.verbose, "Show more");
  }

 private:
  CLI::App& command_;
  Options& o_;
  std::string group_ = "Options";
  bool takes_path_ = false;
};

void declare_environment_commands(CLI::App& app, Options& o) {
  Flags(app, o, "install", "Set up ZLUDA in a Python environment that has torch")
      .changes()
      .source()
      .value("--mode", "replace|preload", o.mode,
             "Replace torch's DLLs (default), or leave them and load ZLUDA's first")
      .flag("--hook", o.hook, "Prepare ZLUDA whenever torch is imported (default)")
      .flag("--no-hook", o.no_hook, "Leave that to a launcher of your own")
      .value("--hip-path", "DIR", o.hip_path, "Use this HIP SDK")
      .value("--gpu", "N", o.gpu, "Use this GPU, as `zludapack detect` numbers them")
      .value("--rocblas", "PACK", o.rocblas, "Add a rocBLAS kernel pack: a .7z, a .zip or a folder")
      .flag("--no-rocblas", o.no_rocblas, "Remove the kernel pack")
      .flag("--upgrade", o.upgrade, "Choose the release, the SDK and the GPU afresh")
      .flag("--ignore-compatibility", o.ignore_compatibility, "Install a build that does not fit the SDK")
      .common();
  Flags(app, o, "doctor", "Find out why an environment will not start, and the fix")
      .environment()
      .flag("--probe", o.probe, "Also import torch and use the GPU, for real")
      .value("--probe-timeout", "SECONDS", o.probe_timeout, "How long the probe may take (default: 2700)")
      .common();
  Flags(app, o, "status", "Show what is installed, and whether every file still matches").environment().common();
  Flags(app, o, "repair", "Put the install back after pip or an antivirus changed it").changes().common();
  Flags(app, o, "rollback", "Undo the latest install").changes().common();
  Flags(app, o, "uninstall", "Undo every install, and leave no trace").changes().common();
  Flags(app, o, "detect", "Show this machine's HIP SDKs, driver and GPUs").common();
  Flags(app, o, "env", "Print the variables that builds of ROCm extensions read")
      .value("--shell", "bash|powershell|cmd|github", o.shell,
             "Whose syntax to use (default: powershell on Windows, else bash)")
      .flag("--all-targets", o.all_targets, "List the usual GPU targets, and not this machine's")
      .list("--rocm", "N", o.rocm, "Use an SDK of this major version")
      .value("--hip-path", "DIR", o.hip_path, "Use this HIP SDK")
      .common();
}

void declare_bundle_commands(CLI::App& app, Options& o) {
  Flags(app, o, "pack", "Write bundles and SHA256SUMS")
      .value("-o,--output", "DIR", o.output, "Where to write them (default: dist)")
      .matrix()
      .value("--cell", "NAME", o.cell, "Build only this cell of the matrix")
      .list("--wheel", "FILE", o.wheels, "Add wheels to the runtime")
      .value("--lock", "FILE", o.lock, "Add the packages of a PEP 751 pylock.toml to the runtime")
      .list("--exclude-files", "GLOB", o.exclude_files, "Leave files out of the runtime")
      .value("--quality", "N", o.quality, "The compressor's level (default: 5 for tar.br)")
      .jobs()
      .value("--split", "SIZE", o.split, "Cut each bundle into parts of this size, such as 1900M")
      .value("--repository", "NAME", o.repository, "Record this repository in each bundle")
      .value("--commit", "ID", o.commit, "Record this commit in each bundle")
      .common();
  Flags(app, o, "matrix", "Print the cells that pack would build, for GitHub Actions").matrix().common();
  const std::string own_hash = "The bundle's own hash; needed if zludapack did not make it";
  Flags(app, o, "unpack", "Extract a bundle, and check every file")
      .required("BUNDLE", o.target, "The bundle, or its first part")
      .required("DIR", o.folder, "A new or empty folder")
      .value("--sha256", "HEX", o.sha256, own_hash)
      .jobs()
      .common();
  Flags(app, o, "verify", "Check a bundle, or the files in a SHA256SUMS")
      .required("FILE", o.target, "A bundle, its first part, a wheel, or a SHA256SUMS")
      .value("--sha256", "HEX", o.sha256, own_hash)
      .jobs()
      .common();
  Flags(app, o, "list", "Show the ZLUDA builds in the catalogue").common();
  Flags(app, o, "fetch", "Download ZLUDA into the cache, for use offline")
      .source()
      .list("--python", "V", o.python, "Also download these embeddable Pythons")
      .value("-o,--output", "DIR", o.output, "Also write a folder that --mirror can use")
      .common();
  Flags(app, o, "pin", "Print a manifest entry for a ZLUDA zip, or check the pins")
      .value("SOURCE", "", o.target, "The zip's URL or path")
      .flag("--check", o.check, "Download every pinned build, and report any that differs")
      .build()
      .common();
  Flags(app, o, "cache", "Show or clear the download cache")
      .value("ACTION", "", o.target, "show (default) or clear")
      .common();
}

void read_variables(Options& o) {
  for (const auto& [name, target] : {std::pair("MANIFEST", &o.manifest),
                                     {"CACHE_DIR", &o.cache_dir},
                                     {"MIRROR", &o.mirror},
                                     {"PROXY", &o.proxy},
                                     {"CACERT", &o.cacert},
                                     {"RETRIES", &o.retries},
                                     {"TIMEOUT", &o.timeout}}) {
    *target = variable(std::string("ZLUDAPACK_") + name);
  }
  for (const auto& [name, target] :
       {std::pair("OFFLINE", &o.offline), {"JSON", &o.json}, {"QUIET", &o.quiet}, {"VERBOSE", &o.verbose}}) {
    *target = is_switched_on(std::string("ZLUDAPACK_") + name);
  }
}

}  // namespace

MaybeText parse_command_line(const Strings& arguments, Options& options) {
  CLI::App app("Runs PyTorch apps on AMD GPUs under Windows through ZLUDA, and packs ZLUDA for release.", "zludapack");
  app.allow_windows_style_options(false)->require_subcommand(1);
  app.set_version_flag("--version", fmt::format("zludapack {}", program_version()), "Print the version and exit");
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  declare_environment_commands(app, options);
  declare_bundle_commands(app, options);
  app.footer("Options go after the command. `zludapack COMMAND --help` lists them.");
  read_variables(options);
  // Before parsing, so that a usage error is JSON too.
  options.json = options.json || contains(arguments, "--json");
  try {
    app.parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return app.help();
  } catch (const CLI::CallForVersion& version) {
    return std::string(version.what()) + "\n";
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty()) {
      throw usage_error(fmt::format("\"{}\" is not a command", arguments.at(0)),
                        "`zludapack --help` lists them; options go after the command");
    }
    throw usage_error(error.what(), fmt::format("see `zludapack {} --help`; a path with spaces needs quotes",
                                                app.get_subcommands()[0]->get_name()));
  }
  options.command = app.get_subcommands()[0]->get_name();
  return std::nullopt;
}

std::string getting_started() {
  return R"(zludapack lets PyTorch apps run on AMD GPUs, through ZLUDA.

It takes commands in a terminal. To open one, press the Windows key, type cmd, and press Enter.
Then type one of these, with your app's folder in place of C:\ComfyUI:

  zludapack install C:\ComfyUI      sets it up
  zludapack doctor C:\ComfyUI       says why it will not start
  zludapack uninstall C:\ComfyUI    undoes it all
  zludapack --help                  lists every command

If Windows does not know "zludapack", drag this program into the terminal in place of that word.
)";
}

}  // namespace zludapack
