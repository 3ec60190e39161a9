#pragma once

// The SDKs that were unpacked for this user. change/shared_store.hpp describes their folder.

#include "catalog/cards.hpp"
#include "hip/sdk.hpp"
#include "platform/disk.hpp"
#include "util/progress.hpp"

namespace zludapack::sdk {

/// Lays out the SDK in an installer that the caller trusts, whole or not at all. An SDK of that version which has all
/// its files stays as it is, and one that lacks some is repaired, and keeps what the user has added.
/// With a release, the installer must hold that version.
hip::HipSdk unpack_sdk(Disk& disk, const Path& installer, const Path& sdks_folder, Reporter& reporter,
                       const catalog::SdkRelease* release = nullptr);

/// Returns the size of what it removed.
uint64_t remove_sdk(Disk& disk, const Path& sdks_folder, const std::string& version, Reporter& reporter);

bool is_unpacked_in(const hip::HipSdk& sdk, const Path& sdks_folder);
/// Only of one that was unpacked there can this be told.
bool has_lost_files(const hip::HipSdk& sdk, const Path& sdks_folder);

}  // namespace zludapack::sdk
