// What an unpacked app keeps about its updates. A rollback leaves both as they are.
//
//   .zludapack/updates.json        format 1: a `Subscription`; absent while that has its defaults
//   .zludapack/staged              a cache, with the chunks of an update that has been downloaded and not applied
//   .zludapack/staged/ready.json   format 1: its channel file and signature, which are verified again; written last
#pragma once

#include "components/state.hpp"
#include "ship/source.hpp"

namespace zludapack::ship {

struct Subscription {
  std::string channel{bundle::kStableChannel};
  fetch::PublicKeys keys;     ///< none while those that the app came with hold
  std::string keys_of;        ///< the app's version when they were noted
  std::string named_variant;  ///< one that the user has asked for, whatever the card

  bool operator==(const Subscription&) const = default;
};

Subscription read_subscription(const Path& root);
void write_subscription(Disk& disk, const Path& root, const Subscription& subscription);

/// An unpacked app.
struct AppTree {
  components::AppIdentity identity;
  bundle::BundleIndex index;
  Digest index_sha256;
  Subscription subscription;

  const bundle::ShippedApp& app() const { return index.app.value(); }
  /// Those of the latest release that it has had. An app that came with none gets one only from its user.
  fetch::PublicKeys keys() const;
};

class StagedUpdate {
 public:
  explicit StagedUpdate(const Path& root) : chunks_(root / change::state_path("staged")) {}

  const fetch::Cache& chunks() const { return chunks_; }
  /// Nothing unless one is whole, is for the tree as it is now, and is signed with a key that that still trusts.
  std::optional<OpenChannel> open(const AppTree& tree) const;
  /// Once its chunks are there.
  void mark_ready(Disk& disk, const AppTree& tree, const OpenChannel& channel) const;
  void drop(Disk& disk) const;

 private:
  Path marker() const { return chunks_.folder() / "ready.json"; }

  fetch::Cache chunks_;
};

}  // namespace zludapack::ship
