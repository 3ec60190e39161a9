// The zludapack.exe that an app ships, and the setup program that is made of it.
#include "pack/contents.hpp"

#include <fmt/format.h>

#include "pe/image.hpp"
#include "pe/resources.hpp"
#include "platform/system.hpp"
#include "util/embedded.hpp"
#include "util/url.hpp"

namespace zludapack::pack {
namespace {

Path matching_updater() {
  if (const auto named = variable("ZLUDAPACK_UPDATER")) return typed_path(*named);
  return windows_system_folder() ? own_program() : real_path(own_program()).parent() / "zludapack.exe";
}

}  // namespace

std::string read_updater(const catalog::AppSpec& app) {
  if (!app.updater && !app.ships_matching_updater) return "";
  const Path path = app.updater.value_or(matching_updater());
  const std::string wanted = fmt::format("the zludapack.exe of version {}", program_version());
  const Fix fix = app.updater ? fmt::format("name {} as `updater` in [app]", wanted)
                              : fmt::format("put {} there, or its path into the variable ZLUDAPACK_UPDATER", wanted);
  if (!is_file(path))
    throw Error(Fault::Usage, "not-found", fmt::format("the updater {} is not there", path.display()), fix);
  std::string program = read_file(path, 256 * kMiB);
  if (!try_to([&] { pe::read_pe(*bytes_of(program)); }))
    throw usage_error(path.display() + " is not a program for Windows", fix);
  if (!app.updater && pe::file_version(program).first(3).str() != program_version())
    throw usage_error(fmt::format("{} has version {}", path.display(), pe::file_version(program).first(3).str()), fix);
  return program;
}

std::optional<std::pair<std::string, std::string>> setup_program(const AppRecipe& recipe, const std::string& channel,
                                                                 bool has_variants, Reporter& reporter) {
  const catalog::AppSpec& app = recipe.spec;
  std::vector<pe::Resource> resources;
  if (app.icon) {
    require_file(*app.icon, "the icon");
    if (const auto failure = failure_of([&] { resources = pe::icon_resources(read_file(*app.icon, 16 * kMiB)); }))
      throw Error(Fault::Usage, "bad-app", failure->within(app.icon->display()).what(),
                  "name a Windows icon as `icon` in [app]");
  }
  std::string program = read_updater(app);
  if (!program.empty() && !bundle::knows_offers(program)) {
    const Error too_old = usage_error("the updater is too old for variants, further keys and a setup program",
                                      "put `updater = true` into [app]");
    if (has_variants || !app.keys.empty()) throw Error(too_old);
    reporter.warn(too_old.what(), too_old.fix());
  }
  if (!bundle::knows_offers(program) || app.updates.empty()) return std::nullopt;
  const bundle::AppOffer offer{app.name, app.title,
                               url_below(app.updates, bundle::channel_file_name(app.name, "", channel)), recipe.keys};
  resources.push_back({pe::ResourceType::Data, bundle::AppOffer::kResource, bundle::format_offer(offer)});
  resources.push_back(
      {pe::ResourceType::Manifest, 1, std::string(embedded_files().at("installer/zludapack.manifest"))});
  resources.push_back(pe::version_resource(app.title, app.version));
  return std::pair(fmt::format("{}{}-setup.exe", app.name, channel == bundle::kStableChannel ? "" : "-" + channel),
                   pe::with_resources(std::move(program), resources));
}

}  // namespace zludapack::pack
