// The apps that zludapack has set up for this user: one file each in `%LOCALAPPDATA%\zludapack\apps`, named by the hash
// of its environment's path. They are only notes, and one that cannot be read counts as absent.
#pragma once

#include "platform/disk.hpp"
#include "python/environment.hpp"

namespace zludapack::observe {

struct KnownApp {
  Path environment;
  Path folder;  ///< the one that the user would name
  std::string name;
  std::map<Digest, std::string> downloads;  ///< what each one that its installs took was
  std::optional<Strings> warmed_on;         ///< the display drivers at its last self-test that passed
  std::string card;                         ///< the label of the one that it was set up for
  std::optional<Digest> state;              ///< the hash of its state, by which it is known again after a move

  bool is_set_up() const;
  /// It was moved or deleted, or its drive is locked or not plugged in.
  bool is_absent() const;
  /// Of its environment: its Python's packages, and what is kept for undoing. It reads every folder there.
  uint64_t size() const;
  bool operator==(const KnownApp&) const = default;
};

/// Those whose environment still has an install, borrows one of our Pythons, or is absent; by name.
std::vector<KnownApp> known_apps();
/// What is known of this one, which may be nothing.
KnownApp recall_app(const python::Environment& env);
bool is_remembered(const python::Environment& env);
void remember_app(Disk& disk, const KnownApp& app);
/// For one that has no note. If it is an absent app that has moved, that app's note becomes its own.
void adopt_app(Disk& disk, KnownApp app);
void forget_app(Disk& disk, const KnownApp& app);

}  // namespace zludapack::observe
