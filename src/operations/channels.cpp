// Following an app's channel: finding an update, downloading it, and noting what the user and the maker have changed.
#include "operations/operations.hpp"

#include "platform/system.hpp"
#include "python/requirement.hpp"

namespace zludapack::operations {
namespace {

bool is_older(const std::string& version, const std::string& other) {
  return python::PackageVersion::parse(version) < python::PackageVersion::parse(other);
}

class Updater {
 public:
  Updater(Workspace& workspace, const UpdateOptions& options, const catalog::Catalog& catalog,
          const fetch::Fetcher& fetcher)
      : workspace_(workspace), options_(options), catalog_(catalog), fetcher_(fetcher) {
    if (options.further_key && !contains(keys_, *options.further_key)) keys_.push_back(*options.further_key);
  }

  UpdateResult run() {
    const ship::ChannelRequest& source = options_.source;
    const bool is_plain =
        !source.from && !source.channel && !source.variant && !options_.only_downloads && !is_dry_run_;
    // The app's second start leaves the update for a later one.
    if (options_.only_applies && find_busy_file({workspace_.env().python})) return unchanged();
    if (const auto staged = is_plain ? staged_.open(tree_) : std::nullopt) return take_staged(*staged);
    if (options_.only_applies) {
      staged_.drop(workspace_.disk());
      return unchanged();
    }
    ship::ChannelRequest request = source;
    request.choose = [&](const ship::Release& release) { return choose_variant(release, {}, catalog_, fetcher_); };
    for (int tries_left = 2;; --tries_left) {
      const ship::OpenChannel channel = ship::open_channel_of(tree_, keys_, request, fetcher_);
      try {
        return take(channel, options_.allows_downgrade);
      } catch (const Error& error) {
        const bool may_be_outdated = error.fault() == Fault::BadData || error.fault() == Fault::Network;
        if (tries_left == 0 || !may_be_outdated || !ship::has_moved_on(channel, keys_, fetcher_)) throw;
      }
      if (version_) version_->give_up();
      workspace_.reporter().note("The app's maker has just published another release; starting again with that");
    }
  }

 private:
  UpdateResult result_for(const std::string& version, const std::string& variant) const {
    return {.app = {tree_.app().name, tree_.app().version, version},
            .variant = variant,
            .channel = options_.source.channel.value_or(tree_.subscription.channel),
            .changes_variant = variant != tree_.app().variant.name};
  }

  UpdateResult unchanged() const { return result_for(tree_.app().version, tree_.app().variant.name); }

  UpdateResult take_staged(const ship::OpenChannel& open) {
    try {
      return take(open, true);
    } catch (const Error& error) {
      if (!options_.only_applies || error.code() != "file-changed") throw;
      // The launcher has asked, so the user has no command to repeat.
      throw error.with_fix(to_do({Operation::Update, workspace_.env().root, {}, true},
                                 "to set that aside and update, run the app's setup again, or run"));
    }
  }

  UpdateResult take(const ship::OpenChannel& open, bool allows_downgrade) {
    const bundle::Channel& channel = open.channel;
    UpdateResult result = result_for(channel.version, channel.variant);
    // A tester waits for the stable version to catch up.
    if (channel.name != result.channel && !allows_downgrade && is_older(channel.version, tree_.app().version))
      return unchanged();
    result.is_available = ship::offers_update(channel, tree_, allows_downgrade);
    if (result.is_available) version_.emplace(open, fetcher_, staged_.chunks());
    if (is_dry_run_) {
      if (result.is_available) result.size = size_of_download(channel);
      return result;
    }
    if (result.is_available && options_.only_downloads) {
      version_->fetch(files_to_fetch(workspace_, tree_, version_->index()));
      staged_.drop(workspace_.disk());
      version_->stage();
      staged_.mark_ready(workspace_.disk(), tree_, open);
      result.is_staged = true;
    } else if (result.is_available) {
      apply(result);
    }
    const InterruptShield shield;
    note_changes(result);
    if (!result.is_staged) try_to([&] { staged_.drop(workspace_.disk()); });
    if (!result.is_available) return result;
    version_->give_up();
    result.downloaded = version_->downloaded();
    return result;
  }

  uint64_t size_of_download(const bundle::Channel& channel) {
    if (!version_.value().can_be_read_in_parts()) return channel.packed_size();
    const uint64_t of_files = version_->bytes_to_fetch(files_to_fetch(workspace_, tree_, version_->index()));
    return version_->downloaded() + of_files;
  }

  void apply(UpdateResult& result) {
    const ChangeResult change = update_app(workspace_, tree_, version_.value());
    result.changed = true;
    // Another ZLUDA can need another SDK or driver.
    const auto& [before, after] = std::pair(change.before.value(), change.after.value());
    if (before.build && after.build && before.build->sha256 != after.build->sha256 && !after.choices.hip_path.empty())
      result.problems = examine(workspace_.env(), catalog_).problems;
  }

  /// Apart from the transaction, so that no rollback brings a retired key back.
  void note_changes(const UpdateResult& result) {
    ship::Subscription noted = tree_.subscription;
    noted.channel = result.channel;
    if (const auto& variant = options_.source.variant) noted.named_variant = variant == kAuto ? "" : *variant;
    const bundle::ShippedApp& app = result.changed ? version_.value().index().app.value() : tree_.app();
    const std::string latest = std::max({app.version, tree_.app().version, noted.keys_of}, is_older);
    const bool names_keys = result.changed && !keys_.empty() && !app.keys.empty() && !is_older(app.version, latest);
    const fetch::PublicKeys& keys = names_keys ? app.keys : keys_;
    if (keys != tree_.keys() || (result.changed && keys != app.keys && !keys.empty()))
      std::tie(noted.keys, noted.keys_of) = std::pair(keys, latest);
    ship::write_subscription(workspace_.disk(), workspace_.env().root, noted);
  }

  Workspace& workspace_;
  const UpdateOptions& options_;
  const catalog::Catalog& catalog_;
  const fetch::Fetcher& fetcher_;
  const bool is_dry_run_ = workspace_.options().dry_run;
  const ship::AppTree tree_ = open_app_tree(workspace_);
  const ship::StagedUpdate staged_{workspace_.env().root};
  fetch::PublicKeys keys_ = tree_.keys();
  std::optional<ship::PublishedVersion> version_;
};

}  // namespace

UpdateResult update(Workspace& workspace, const UpdateOptions& options, const catalog::Catalog& catalog,
                    const fetch::Fetcher& fetcher) {
  return Updater(workspace, options, catalog, fetcher).run();
}

}  // namespace zludapack::operations
