#pragma once

#include "catalog/cards.hpp"
#include "platform/disk.hpp"
#include "util/progress.hpp"

namespace zludapack::sdk {

// AMD's installer as a file: a Windows program, then a 7z archive, then the table that holds the signature.

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;
};

/// Where the 7z archive is. It looks only at bytes that a signature covers.
ByteRange find_archive(const RandomAccess& installer, const std::string& name);

/// Throws unless Windows accepts the file's signature, one of these made it, and the archive lies within what is
/// signed.
void require_signature(const Path& file, const Strings& signers);
/// For a file that the user gave: throws unless one of the releases pins its hash, or names its signer.
/// Returns the release that pins it, or null if it is trusted by its signature.
const catalog::SdkRelease* require_trusted_installer(const Path& file,
                                                     const std::vector<catalog::SdkRelease>& releases);

/// For the Linux build, which can read neither an MSI nor a signature.
Error needs_windows_to_unpack();
/// How to get an SDK when unpacking fails. Without a release it names no version.
Fix install_sdk_by_hand(const catalog::SdkRelease* release = nullptr);
/// For an installer that is whole, but not laid out as expected.
Error unknown_layout(const std::string& problem);

// The SDKs that were unpacked for this user. change/shared_store.hpp describes their folder.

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
