// The steps for an app that its maker has packed: its setup program, another variant, and removing it.
#include "platform/window.hpp"
#include "ship/first_download.hpp"
#include "wizard/wizard.hpp"

namespace zludapack::wizard {
namespace {

Page offer_page(const bundle::AppOffer& offer, const bundle::Channel& channel, const Path& folder,
                const std::vector<SpaceNeed>& space) {
  const std::string download =
      space.at(1).bytes == 0 ? "" : fmt::format("It downloads {}. ", format_size(space[1].bytes));
  Page page{.heading = fmt::format("Install {} {}?", offer.title, channel.version),
            .text = {download + report::space_in_words(space),
                     fmt::format("You get its build \"{}\", which fits this PC. It needs no administrator.",
                                 channel.variant)},
            .options = {{"install", "Install it", "Into " + folder.display()}, {"choose", "Choose another place"}}};
  if (catalog::Variant{channel.variant}.rocm() != 0)
    page.text.emplace_back("For your AMD card it may then need AMD's HIP SDK too. It asks before it downloads that.");
  page.details = page.text;
  page.details.insert(page.details.begin(), page.heading);
  return page;
}

std::optional<bundle::BundleIndex> app_in(const Path& folder) {
  auto index = observe::read_runtime_index(folder, components::load_state(folder));
  return index && index->app ? index : std::nullopt;
}

}  // namespace

std::optional<bundle::AppOffer> own_offer() {
  const std::string text = own_resource(bundle::AppOffer::kResource);
  return text.empty() ? std::nullopt : std::optional(bundle::parse_offer(text));
}

std::optional<std::string> title_of_app_in(const Path& folder) {
  std::optional<bundle::BundleIndex> index;
  try_to([&] { index = app_in(folder); });
  return index ? std::optional(index->app->title) : std::nullopt;
}

Path usual_folder_for(const bundle::AppOffer& offer) {
  const auto listed = listed_apps();
  if (const auto known = listed.find(offer.name); known != listed.end() && is_folder(known->second))
    return known->second;
  return Path(variable("LOCALAPPDATA").value_or("")) / "Programs" / offer.name;
}

std::optional<Ending> Wizard::install_offer(Path& folder) {
  const bundle::AppOffer& offer = settings_.offer.value();
  if (operations::is_half_removed(folder))
    work("Tidying up", [&](Reporter& reporter) { operations::remove_app(real_disk(), folder, reporter); });
  const auto find = [&] {
    const bool is_whole = !ship::is_half_unpacked(folder) && python::Environment{.root = folder}.is_shipped_app();
    const auto found = is_whole ? app_in(folder) : std::nullopt;
    return found && found->app->name == offer.name ? found : std::nullopt;
  };
  if (!find()) {
    ship::OpenChannel channel;
    work("Looking for " + offer.title, [&](Reporter& reporter) {
      const fetch::Fetcher web = fetcher(reporter);
      channel = ship::open_channel(offer.url, {offer.keys}, web, [&](const ship::Release& release) {
        return operations::choose_variant(release, {.gfx = settings_.request.gfx}, settings_.catalog, web);
      });
    });
    Reporter silent;
    while (!answers_.agreed_downloads || answers_.folder != folder) {
      const Page page =
          offer_page(offer, channel.channel, folder, ship::space_to_unpack(channel, folder, fetcher(silent)));
      const Option* option = ask(page);
      if (option == nullptr) return nothing_changed();
      if (option->word == "install") answers_ = {.folder = folder, .agreed_downloads = Strings()};
      if (const auto place = option->word == "choose" ? view_.ask_for_folder() : std::nullopt)
        folder = same_name(place->name(), offer.name) ? absolute(*place) : absolute(*place) / offer.name;
    }
    if (!find())
      work("Installing " + offer.title, [&](Reporter& reporter) {
        operations::unpack_app(channel, folder, false, default_jobs(), fetcher(reporter));
      });
  }
  const bundle::BundleIndex index = find().value();
  const bool is_new = !listed_apps().contains(offer.name) || answers_.agreed_downloads;
  operations::list_installed_app(folder, index);
  answers_ = {};
  env_ = python::open_environment(folder);
  if (index.build || !is_new) return std::nullopt;
  return offer_first_start(index.app.value());
}

Ending Wizard::offer_first_start(const bundle::ShippedApp& app) {
  Page page{.heading = app.title + " is installed.",
            .text = {"It is in the Start menu. To remove it, use Settings > Apps."}};
  Ending ending =
      ending_with(assess::root_causes(operations::examine(env_, settings_.catalog).problems), {page.heading});
  if (ending.cause || !view_.is_window()) return ending;
  page.options = {{"start", "Start it now"}};
  page.tick_box = "Put a shortcut on the desktop";
  bool wants_shortcut = false;
  const Option* option = ask(page, &wants_shortcut);
  name_ = app.title;
  if (wants_shortcut) put_shortcut_on_desktop(program_to_start().value());
  return option != nullptr ? start() : Ending();
}

void Wizard::put_shortcut_on_desktop(const Path& program) const {
  const Path icon = env_.root / bundle::kIconName;
  make_shortcut(ShortcutPlace::Desktop, is_bare_name(name_) ? name_ : "App", program, is_file(icon) ? icon : Path());
}

std::optional<Ending> Wizard::remove_obstacle() {
  auto obstacle = operations::obstacle_to_start(env_, settings_.catalog);
  const bool has_lost_files = obstacle && obstacle->code() == "file-missing";
  if (has_lost_files || (obstacle && obstacle->code() == "variant-unfit")) {
    Page page = problem_page(assess::Problem::of(*obstacle));
    page.details = page.text;
    page.question = has_lost_files ? "Download the lost files?" : "Get the build for this PC?";
    const Option* option = ask(page);
    if (option == nullptr) return nothing_changed();
    Ending ending = perform(*option->steps.at(0).request);
    env_ = python::open_environment(env_.root);
    obstacle = operations::obstacle_to_start(env_, settings_.catalog);
    if (ending.cause || !obstacle) return ending;
  }
  if (!obstacle || settings_.purpose != Purpose::LetStart) return std::nullopt;
  return set_up({Operation::Install, env_.root, settings_.request});
}

Ending Wizard::remove_app(const Path& folder) {
  const std::string title = title_of_app_in(folder).value_or(folder.name());
  const std::string promise =
      fmt::format("Files that you added or changed are kept, in {}.", (folder / kSavedFolder).display());
  const Page page{.heading = "Remove " + title + "?",
                  .text = {promise},
                  .details = view_.is_window() ? Strings() : Strings{promise},
                  .question = "Remove " + title + "?",
                  .options = {{"remove", "Remove it"}},
                  .is_first_usual = false};
  if (ask(page) == nullptr) return nothing_changed();
  work("Removing " + title, [&](Reporter& reporter) { operations::remove_app(real_disk(), folder, reporter); });
  return {title + " is removed.", "", {title + " is removed."}};
}

}  // namespace zludapack::wizard
