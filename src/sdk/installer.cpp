#include "sdk/store.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include "catalog/catalog.hpp"
#include "fetch/trust.hpp"
#include "platform/installers.hpp"

namespace zludapack::sdk {
namespace {

constexpr uint64_t kMaxStub = 16 * kMiB;
constexpr std::string_view kMagic = "7z\xbc\xaf\x27\x1c";
constexpr size_t kStartHeaderSize = 32;

Error refusal(Code code, const std::string& message) {
  return {Fault::BadData, code, message, Fix("download AMD's installer again").or_else(install_sdk_by_hand())};
}

Error cut_off(const std::string& name) { return refusal("bad-archive", name + " is cut off"); }

/// From the end of the program's headers, which have fields that are not signed, to the signature's table.
ByteRange signed_body(const RandomAccess& file, const std::string& name) {
  const auto number = [&](uint64_t offset, size_t width) {
    if (offset + width > file.size()) throw cut_off(name);
    return from_little_endian(file.read(offset, width));
  };
  if (file.read(0, 2) != "MZ" || number(number(0x3c, 4), 4) != 0x4550) {
    throw refusal("bad-archive", name + (file.size() == 0 ? " is empty" : " is not a Windows installer"));
  }
  const uint64_t optional_header = number(0x3c, 4) + 24;
  const bool is_32_bit = number(optional_header, 2) == 0x10b;
  const uint64_t table_entry = optional_header + (is_32_bit ? 128 : 144);
  const ByteRange table{number(table_entry, 4), number(table_entry + 4, 4)};
  if (table.offset + table.size > file.size()) throw cut_off(name);
  const uint64_t start = table_entry + 8;
  const uint64_t end = table.size == 0 ? file.size() : table.offset;
  return {start, std::max(start, end) - start};
}

uint64_t crc32_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// AMD's certificates have spelled its name with ", Inc.", with " INC." and with neither.
std::string company_key(const std::string& organisation) {
  const std::string name = trim(lower(organisation), " .");
  const bool has_suffix = name.ends_with(" inc") || name.ends_with(",inc");
  return has_suffix ? trim(name.substr(0, name.size() - 3), " ,") : name;
}

}  // namespace

ByteRange find_archive(const RandomAccess& installer, const std::string& name) {
  const ByteRange body = signed_body(installer, name);
  const std::string head = installer.read(body.offset, std::min(body.size, kMaxStub));
  for (size_t at = head.find(kMagic); at != std::string::npos; at = head.find(kMagic, at + 1)) {
    // The stub's own code can hold the magic too, so the header's CRC decides.
    const std::string header = head.substr(at, kStartHeaderSize);
    if (header.size() < kStartHeaderSize || crc32_of(header.substr(12)) != from_little_endian(header.substr(8, 4)))
      continue;
    const uint64_t left = body.size - at - kStartHeaderSize;
    const ByteRange index{from_little_endian(header.substr(12, 8)), from_little_endian(header.substr(20, 8))};
    if (index.offset > left || index.size > left - index.offset) throw cut_off(name);
    return {body.offset + at, kStartHeaderSize + index.offset + index.size};
  }
  throw unknown_layout("it has no 7z archive within the bytes that a signature covers").within(name);
}

void require_signature(const Path& file, const Strings& signers) {
  const Bytes bytes = open_file(file);
  const std::string name = file.display();
  // First, since Windows says of a file that is cut off only that it has no signature.
  signed_body(*bytes, name);
  const SignatureVerdict verdict = check_authenticode(file);
  if (!verdict.problem.empty()) throw refusal("bad-signature", name + " " + verdict.problem);
  const auto is_its_signer = [&](const auto& signer) {
    return company_key(signer) == company_key(verdict.organisation);
  };
  if (verdict.organisation.empty() || std::ranges::none_of(signers, is_its_signer)) {
    throw refusal("wrong-signer", fmt::format(R"({} is signed by "{}", not by "{}")", name, verdict.organisation,
                                              join(signers, R"(" or ")")));
  }
  find_archive(*bytes, name);
}

const catalog::SdkRelease* require_trusted_installer(const Path& file,
                                                     const std::vector<catalog::SdkRelease>& releases) {
  require_file(file, "the installer");
  const Digest found = hash_file(file);
  const auto pinning = std::ranges::find(releases, found, &catalog::SdkRelease::sha256);
  Strings signers;
  for (const auto& release : releases) {
    if (!release.signer.empty() && !contains(signers, release.signer)) signers.push_back(release.signer);
  }
  fetch::Download given{.sha256 = pinning != releases.end() ? pinning->sha256 : std::nullopt};
  if (!signers.empty())
    given.signer = fetch::Signer{signers[0], [&](const Path& each) { require_signature(each, signers); }};
  const auto trust = fetch::find_trust(given);
  if (!trust) throw refusal("hash-mismatch", file.display() + " has none of the hashes in the catalogue");
  trust->check(file.display(), found, file);
  return trust->kind == fetch::TrustKind::Pin ? &*pinning : nullptr;
}

Error needs_windows_to_unpack() {
  return {Fault::Unsuitable, "needs-windows", "AMD's installer can be unpacked only on Windows",
          "do this with zludapack.exe, on the PC that has the card"};
}

Fix install_sdk_by_hand(const catalog::SdkRelease* release) {
  const catalog::SdkRelease known = release != nullptr ? *release : catalog::make_catalog(std::nullopt).sdks.front();
  return to_get(fmt::format("install AMD's {} by hand", release != nullptr ? known.label() : "HIP SDK"), known.page)
      .then("in its list of components keep the HIP ones and untick the display driver")
      .then("try again, and zludapack takes that SDK");
}

Error unknown_layout(const std::string& problem) {
  return {Fault::BadData, "sdk-layout", "this is no HIP SDK installer that zludapack knows: " + problem,
          install_sdk_by_hand()};
}

}  // namespace zludapack::sdk
