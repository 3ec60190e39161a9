#include "resolve/uv.hpp"

#include <fmt/format.h>

#include "platform/system.hpp"
#include "python/wheel.hpp"
#include "util/embedded.hpp"
#include "util/json.hpp"
#include "util/url.hpp"

namespace zludapack::resolve {
namespace {

/// These would change what uv resolves, or where it installs. Those for the network and for indexes stay the user's.
constexpr std::string_view kUsersOwnVariables =
    "UV_BUILD_CONSTRAINT UV_COMPILE_BYTECODE UV_CONSTRAINT UV_EXCLUDE UV_EXCLUDE_NEWER UV_NO_BINARY UV_NO_BUILD "
    "UV_NO_BUILD_ISOLATION UV_NO_CACHE UV_OVERRIDE UV_PRERELEASE UV_PYTHON UV_REQUIRE_HASHES UV_RESOLUTION "
    "UV_SYSTEM_PYTHON UV_TORCH_BACKEND UV_WORKING_DIR PYTHONPATH";

/// Returns pip's settings. With a `pin`, pip also downloads that into the folder.
Json ask_pip(const Path& python, const Path& folder, const std::string& pin, const fetch::Fetcher& fetcher) {
  const fetch::FetchSettings& network = fetcher.settings();
  const Path script = folder / "ask_pip.py";
  write_file(fetcher.disk(), script, bytes_of(std::string(embedded_files().at("installer/ask_pip.py"))));
  Command pip{.program = python,
              .arguments = {"-I", "-X", "utf8", script.display(), folder.display()},
              .timeout = std::chrono::hours(1)};
  if (!network.fill_cache) pip.arguments.insert(pip.arguments.begin(), "-B");
  if (!pin.empty()) {
    write_file(fetcher.disk(), folder / "pin.txt", bytes_of(pin));
    pip.arguments.push_back((folder / "pin.txt").display());
  }
  if (network.offline) pip.variables["PIP_NO_INDEX"] = "1";
  if (!network.http.proxy.empty()) pip.variables["PIP_PROXY"] = network.http.proxy;
  if (!network.http.certificates.empty()) pip.variables["PIP_CERT"] = absolute(network.http.certificates).display();
  const Outcome outcome = run(pip);
  if (outcome.exit_code == 0) return parse_json(read_file(folder / "pip.json", kMiB));
  const Strings lines = split(without_secrets(outcome.output), '\n');
  const std::string reason = lines.empty() ? "it ended without a word" : printable(lines.back());
  if (pin.empty())
    throw Error(Fault::System, "pip-failed", "pip cannot read its settings: " + reason, "correct your pip.ini");
  throw Error(Fault::Network, "pip-failed", "pip cannot download uv, which installs the app's packages: " + reason,
              "check your connection, and try again");
}

/// Addresses go into variables, since other users of the PC can see a command line.
void take_settings(const Json& pip, Command& uv) {
  const auto take = [&](const char* setting, const char* variable, std::string_view separator = " ") {
    if (!pip.contains(setting)) return;
    const Json& value = pip.at(setting);
    uv.variables[variable] = value.is_array() ? join(value.get<Strings>(), separator) : value.get<std::string>();
  };
  // This also overrules an --index-url in the app's file, which is a mirror near its author.
  if (!variable("UV_DEFAULT_INDEX")) take("index_url", "UV_DEFAULT_INDEX");
  take("extra_index_urls", "UV_EXTRA_INDEX_URL");
  take("trusted_hosts", "UV_INSECURE_HOST");
  take("client_cert", "SSL_CLIENT_CERT");
  take("cert", "SSL_CERT_FILE");
  for (const char* name : {"HTTP_PROXY", "HTTPS_PROXY"}) take("proxy", name);
  Strings links;
  for (const auto& link : pip.value("find_links", Strings())) {
    // pip passes over a folder that is not there, and uv would fail.
    if (is_url(link) || exists(Path(link))) links.push_back(is_url(link) ? link : file_url(absolute(Path(link))));
  }
  uv.variables["UV_FIND_LINKS"] = links.empty() ? std::nullopt : std::optional(join(links, ","));
  if (pip.contains("no_index")) uv.arguments.emplace_back("--no-index");
}

}  // namespace

fetch::Download download_of_uv(const catalog::Catalog& catalog) {
  return {.label = "uv " + catalog.packages.uv_version,
          .url = fmt::format("file:///uv-{}-py3-none-win_amd64.whl", catalog.packages.uv_version),
          .sha256 = catalog.packages.uv_sha256,
          .flag = ""};
}

Bytes fetch_uv(const Path& python, const catalog::Catalog& catalog, const fetch::Fetcher& fetcher, Reporter& reporter) {
  const fetch::Download download = download_of_uv(catalog);
  const Digest& pin = catalog.packages.uv_sha256;
  Bytes wheel = fetcher.cache().open(pin);
  if (wheel || (!fetcher.settings().mirror.empty() && try_to([&] { wheel = fetcher.fetch(download); }))) return wheel;
  reporter.progress({Phase::Download, download.label});
  const WorkFolder work(fetcher.disk(), temporary_folder());
  ask_pip(python, work.path(), fmt::format("uv=={} --hash=sha256:{}\n", catalog.packages.uv_version, pin.hex()),
          fetcher);
  wheel = bytes_of(read_file(work.path() / url_file_name(download.url), download.limit));
  fetch::require_hash(wheel, pin, download.label);
  fetcher.cache().store(fetcher.disk(), pin, wheel);
  reporter.note("Downloaded and verified " + download.label);
  return wheel;
}

Uv::Uv(const Path& python, const Bytes& wheel, const fetch::Fetcher& fetcher, Reporter& reporter)
    : disk_(fetcher.disk()), work_(disk_, temporary_folder()), reporter_(reporter) {
  const fetch::FetchSettings& network = fetcher.settings();
  const Path cache = absolute(network.fill_cache ? fetcher.cache().folder_of_uv() : work() / "cache");
  // pip takes the best version from all indexes, and apps are written for pip.
  command_ = {.arguments = {"--no-config", "--color", "never", "--no-python-downloads", "--system-certs",
                            "--index-strategy", "unsafe-best-match", "--cache-dir", cache.display()},
              .variables = {{"UV_NO_WRAP", "1"}, {"PYTHONUTF8", "1"}, {"GIT_TERMINAL_PROMPT", "0"}},
              .timeout = std::chrono::hours(24)};
  for (const auto& name : split(kUsersOwnVariables, ' ')) command_.variables[name] = std::nullopt;
  if (network.offline) command_.arguments.emplace_back("--offline");
  // Offline, uv answers from its cache, and so needs to know the index that pip would then not name.
  fetch::FetchSettings online = network;
  online.offline = false;
  const auto take_pips_settings = [&] {
    take_settings(ask_pip(python, work(), "", {disk_, online, reporter}), command_);
  };
  if (!wheel) {
    command_.program = find_on_path("uv").value();
    // A Python here need not have a pip.
    try_to(take_pips_settings);
    return;
  }
  take_pips_settings();
  command_.program = work() / "uv.exe";
  for (const auto& [path, content] : python::open_wheel(wheel, "uv")) {
    if (path.name() != command_.program.name()) continue;
    const auto file = disk_.create(command_.program);
    content.copy_to(*file, path.name());
    file->close();
  }
}

std::string Uv::write(const std::string& name, const std::string& text) const {
  const Path file = work() / name;
  make_folders(disk_, file.parent());
  write_file(disk_, file, bytes_of(text));
  return file.display();
}

std::optional<std::string> Uv::pip(const Strings& arguments, const Path& folder,
                                   const std::function<void(const std::string&)>& hear) const {
  Command uv = command_;
  uv.folder = folder;
  uv.arguments.insert(uv.arguments.begin(), {"pip", arguments.at(0)});
  uv.arguments.insert(uv.arguments.end(), arguments.begin() + 1, arguments.end());
  std::string unread;
  const Outcome outcome = run(uv, [&](const std::string& printed) {
    unread += printed;
    const size_t whole = unread.rfind('\n') + 1;
    for (const auto& line : split(without_secrets(unread.substr(0, whole)), '\n')) {
      reporter_.detail("uv: " + line);
      if (hear) hear(line);
    }
    unread.erase(0, whole);
    if (hear) hear("");
  });
  if (outcome.exit_code == 0) return std::nullopt;
  return outcome.output;
}

}  // namespace zludapack::resolve
