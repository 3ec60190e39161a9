#include "ship/subscription.hpp"

#include "python/requirement.hpp"

namespace zludapack::ship {
namespace {

Path subscription_in(const Path& root) { return root / change::state_path("updates.json"); }

}  // namespace

Subscription read_subscription(const Path& root) {
  const auto text = read_text(subscription_in(root));
  const auto read = [](const Json& json) {
    require_format(json, 1, "this app's updates.json", Fault::Unsuitable);
    Subscription subscription{json.at("channel").get<std::string>(), fetch::parse_keys(json.at("keys").get<Strings>()),
                              json.at("keys_of").get<std::string>(), json.at("named_variant").get<std::string>()};
    if (!catalog::is_short_name(subscription.channel)) throw bad_archive("its channel has no usable name");
    return subscription;
  };
  const auto damaged = [&](const std::string& problem) {
    return change::damaged_state("updates.json", problem)
        .with_fix("delete " + subscription_in(root).display() + ", which only notes the app's channel and keys");
  };
  return text ? read_json(*text, read, damaged) : Subscription();
}

void write_subscription(Disk& disk, const Path& root, const Subscription& subscription) {
  if (subscription == read_subscription(root)) return;
  const Json json = {{"format", 1},
                     {"channel", subscription.channel},
                     {"keys", fetch::texts_of(subscription.keys)},
                     {"keys_of", subscription.keys_of},
                     {"named_variant", subscription.named_variant}};
  write_file(disk, subscription_in(root), bytes_of(dump_json(json) + "\n"));
}

fetch::PublicKeys AppTree::keys() const {
  const bool is_noted_later =
      python::PackageVersion::parse(subscription.keys_of) >= python::PackageVersion::parse(app().version);
  if (!subscription.keys.empty() && (is_noted_later || app().keys.empty())) return subscription.keys;
  if (!identity.key && subscription.keys.empty()) return {};
  return app().keys.empty() ? fetch::PublicKeys{identity.key.value()} : app().keys;
}

std::optional<OpenChannel> StagedUpdate::open(const AppTree& tree) const {
  const auto read = [&](const Json& json) -> std::optional<OpenChannel> {
    require_format(json, 1, "the downloaded update", Fault::Unsuitable);
    if (json.at("over").get<Digest>() != tree.index_sha256) return std::nullopt;
    const SignedText file{json.at("channel").get<std::string>(), json.at("signature").get<std::string>()};
    if (const auto keys = tree.keys(); !keys.empty())
      fetch::verify_by_any(keys, file.text, file.signature, marker().name());
    return OpenChannel{bundle::parse_channel(file.text, marker().name()), json.at("url").get<std::string>(), file};
  };
  std::optional<OpenChannel> staged;
  try_to([&] {
    if (const auto text = read_text(marker(), 64 * kMiB)) staged = read_json(*text, read, bad_archive);
  });
  return staged && staged->channel.app == tree.identity.name ? staged : std::nullopt;
}

void StagedUpdate::mark_ready(Disk& disk, const AppTree& tree, const OpenChannel& channel) const {
  const Json json = {{"format", 1},
                     {"over", tree.index_sha256},
                     {"url", channel.url},
                     {"channel", channel.file.text},
                     {"signature", channel.file.signature}};
  disk.sync_tree(chunks_.folder(), {});
  write_file(disk, marker(), bytes_of(dump_json(json) + "\n"));
}

void StagedUpdate::drop(Disk& disk) const {
  if (inspect(chunks_.folder()).kind != FileKind::Folder) return;
  disk.remove_file(marker());
  chunks_.clear(disk);
  for (const auto& name : list_folder(chunks_.folder())) {
    if (is_folder(chunks_.folder() / name)) disk.remove_folder(chunks_.folder() / name);
  }
  disk.remove_folder(chunks_.folder());
}

}  // namespace zludapack::ship
