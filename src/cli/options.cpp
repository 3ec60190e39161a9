#include "cli/options.hpp"

#include <fmt/format.h>

#include "util/url.hpp"

namespace zludapack::cli {

void EnvironmentArgument::declare(Flags& flags) {
  flags.path("ENV", path, "The environment, its python.exe, or your app's folder (default: the active one)")
      .called("the environment");
}

void WorkspaceOptions::declare(Flags& flags) {
  environment.declare(flags);
  flags.toggle("--dry-run", dry_run, "Show what would change, and write nothing");
  flags.toggle("--force", force,
               "Move files that you changed to saved-by-zludapack, and go on without a damaged backup");
}

operations::Workspace WorkspaceOptions::open(Reporter& reporter) const {
  return {real_disk(), environment.find(), {dry_run, force}, reporter};
}

void ManifestOption::declare(Flags& flags) {
  flags.path("--manifest FILE", path, "Add to the catalogue").or_variable("ZLUDAPACK_MANIFEST");
}

catalog::Catalog ManifestOption::catalog() const { return catalog::load_catalog(path); }

void declare_gfx(Flags& flags, MaybeText& target) {
  const auto gfx = [](const std::string& typed) {
    const std::string text = lower(typed);
    const bool is_target = text.starts_with("gfx") && (text.size() == 6 || text.size() == 7) &&
                           text.find_first_not_of("0123456789abcdef", 3) == std::string::npos;
    return is_target ? std::optional(text) : std::nullopt;
  };
  flags.parsed("--gfx TARGET", target, gfx, "a target such as gfx1030",
               "The card's target, where it cannot be detected");
}

void declare_torch_index(Flags& flags, MaybeText& target) {
  const auto url = [](const std::string& text) {
    return is_url(trim(text)) ? std::optional(trim(text)) : std::nullopt;
  };
  flags.parsed("--torch-index URL", target, url, "a URL that starts with https://", "Get torch from this package index")
      .or_variable("ZLUDAPACK_TORCH_INDEX");
}

void declare_torch_source(Flags& flags, InstallRequest& request) {
  flags.choice("--backend", request.backend, catalog::backend_names(),
               "What lets torch use the card: ZLUDA, or AMD's own PyTorch");
  declare_gfx(flags, request.gfx);
  declare_torch_index(flags, request.torch_index);
}

void NetworkOptions::declare(Flags& flags) {
  flags.path("--cache-dir DIR", cache_folder, "Where downloads are kept").or_variable("ZLUDAPACK_CACHE_DIR");
  flags.toggle("--offline", offline, "Use only the cache").or_variable("ZLUDAPACK_OFFLINE");
  flags.text("--mirror URL", mirror, "Download from URL/<sha256>/<file name>").or_variable("ZLUDAPACK_MIRROR");
  flags.text("--proxy URL", proxy, "Download through this proxy").or_variable("ZLUDAPACK_PROXY");
  flags.path("--cacert FILE", certificates, "Trust the certificates in this PEM file").or_variable("ZLUDAPACK_CACERT");
  flags.number("--retries N", retries, 0, 100, "Further tries of a failed download (default: 4)")
      .or_variable("ZLUDAPACK_RETRIES");
  flags.number("--timeout SECONDS", stall_seconds, 1, 3600, "How long a download may stall (default: 30)")
      .or_variable("ZLUDAPACK_TIMEOUT");
}

fetch::FetchSettings NetworkOptions::settings() const {
  fetch::FetchSettings settings{.cache_folder = absolute(cache_folder.value_or(user_cache_folder())),
                                .offline = offline,
                                .mirror = mirror.value_or("")};
  settings.retries = retries.value_or(settings.retries);
  settings.http.stall_seconds = stall_seconds.value_or(settings.http.stall_seconds);
  settings.http.proxy = proxy.value_or("");
  if (certificates) {
    require_file(*certificates, "the certificate file");
    settings.http.certificates = *certificates;
  }
  return settings;
}

fetch::Fetcher NetworkOptions::fetcher(Reporter& reporter, bool is_dry_run) const {
  fetch::FetchSettings network = settings();
  network.fill_cache = !is_dry_run;
  return {real_disk(), std::move(network), reporter};
}

void BuildOptions::declare(Flags& flags) {
  declare_versions(flags);
  flags.text("--from ZIP|BUNDLE|URL", from, "Take ZLUDA from here, and not from the catalogue")
      .checked(names_a_path, "a path or a URL");
  declare_sha256(flags, sha256, "The hash of a source that has no pin");
}

void BuildOptions::declare_versions(Flags& flags) {
  flags.text("--release V", release, "The ZLUDA release; `zludapack list` shows them");
  declare_rocm(flags, "The ROCm (HIP SDK) major version");
}

void BuildOptions::declare_rocm(Flags& flags, std::string help) {
  const auto store = [this](const std::string& text) {
    for (const auto& major : split(text, ',')) rocm.push_back(Version(major)[0]);
  };
  const auto are_majors = [](const std::string& text) {
    return std::ranges::none_of(split(text, ','), [](const std::string& major) {
      return catalog::axis_value_complaint("rocm", major).has_value();
    });
  };
  flags.each("--rocm N", store, std::move(help))
      .checked(are_majors, "the HIP SDK's major version alone, such as 6 for SDK 6.2");
}

BuildRequest BuildOptions::one() const {
  if (rocm.size() > 1) throw usage_error("this takes one --rocm", "give one");
  if (release && catalog::release_complaint(*release))
    throw bad_value("--release", *release, "a release such as 3.9.5");
  return {release, rocm.empty() ? std::nullopt : std::optional(rocm[0]), from, sha256};
}

void JobsOption::declare(Flags& flags) {
  flags.number("--jobs N", jobs, 1, 256, "Threads to use (default: one for each core)");
}

unsigned JobsOption::count() const { return jobs ? static_cast<unsigned>(*jobs) : default_jobs(); }

void declare_sha256(Flags& flags, std::optional<Digest>& target, std::string help) {
  flags.parsed("--sha256 HEX", target, Digest::parse, "a SHA-256 of 64 hex digits", std::move(help));
}

Strings values_of(const Strings& texts) { return split(join(texts, ","), ','); }

}  // namespace zludapack::cli
