#include "fetch/minisign.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <bit>

#include "error/error.hpp"
#include "platform/system.hpp"

namespace zludapack::fetch {
namespace {

using Ed25519 = std::shared_ptr<EVP_PKEY>;
using SigningContext = std::shared_ptr<EVP_MD_CTX>;

constexpr std::string_view kTrusted = "trusted comment: ";

const unsigned char* in(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* out(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void require_success(int result) {
  if (result != 1)
    throw Error(Fault::System, "system", "OpenSSL cannot do Ed25519 or BLAKE2b here", "check OpenSSL's settings");
}

std::string to_base64(std::string_view bytes) {
  std::string text((2 * bytes.size()) + 4, '\0');
  text.resize(static_cast<size_t>(EVP_EncodeBlock(out(text), in(bytes), static_cast<int>(bytes.size()))));
  return text;
}

/// Empty unless it gives exactly that many bytes.
std::string from_base64(const std::string& text, size_t size) {
  std::string bytes(size + 3, '\0');
  if (text.size() != (size + 2) / 3 * 4 || EVP_DecodeBlock(out(bytes), in(text), static_cast<int>(text.size())) < 0)
    return "";
  return bytes.substr(0, size);
}

/// At least as many as a signature has.
Strings lines_after_comment(std::string_view text) {
  Strings lines = split(decode_text(text), '\n');
  if (!lines.empty() && lines[0].starts_with("untrusted comment:")) lines.erase(lines.begin());
  lines.resize(3);
  return lines;
}

std::string blake2b(std::string_view text) {
  std::string digest(64, '\0');
  require_success(EVP_Digest(text.data(), text.size(), out(digest), nullptr, EVP_blake2b512(), nullptr));
  return digest;
}

Ed25519 key_of_seed(const std::string& seed) {
  return {EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, in(seed), seed.size()), EVP_PKEY_free};
}

bool is_signed(const std::string& key, std::string_view message, const std::string& signature) {
  const Ed25519 handle(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, in(key), key.size()), EVP_PKEY_free);
  const SigningContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require_success(EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, handle.get()));
  return EVP_DigestVerify(context.get(), in(signature), signature.size(), in(message), message.size()) == 1;
}

std::string signature_of(const std::string& seed, const std::string& message) {
  const SigningContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(64, '\0');
  size_t size = signature.size();
  require_success(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key_of_seed(seed).get()));
  require_success(EVP_DigestSign(context.get(), out(signature), &size, in(message), message.size()));
  return signature;
}

/// Turns libsodium's two limits into scrypt's N and p, as it does. Empty if they ask for more than minisign does.
std::string scrypt_mask(const std::string& password, const std::string& salt, uint64_t steps, uint64_t memory) {
  constexpr uint64_t kBlocks = 8;
  if (steps > 32 * kMiB || memory > kGiB) return "";
  steps = std::max<uint64_t>(steps, 32768);
  const bool is_short = steps < memory / 32;
  const uint64_t cost = std::max<uint64_t>(std::bit_floor(is_short ? steps / 4 / kBlocks : memory / 128 / kBlocks), 2);
  const uint64_t lanes = is_short ? 1 : steps / 4 / cost / kBlocks;
  std::string mask(104, '\0');
  if (EVP_PBE_scrypt(password.data(), password.size(), in(salt), salt.size(), cost, kBlocks, lanes, 2 * kGiB, out(mask),
                     mask.size()) != 1)
    throw std::bad_alloc();
  return mask;
}

}  // namespace

std::optional<PublicKey> PublicKey::parse(std::string_view text) {
  const std::string bytes = from_base64(lines_after_comment(text)[0], 42);
  if (!bytes.starts_with("Ed")) return std::nullopt;
  return PublicKey{bytes.substr(2, 8), bytes.substr(10)};
}

std::string PublicKey::text() const { return to_base64("Ed" + id + key); }

std::string PublicKey::name() const { return fmt::format("{:016X}", from_little_endian(id)); }

void PublicKey::verify(std::string_view signed_text, std::string_view signature, const std::string& subject) const {
  const auto refuse = [&](const std::string& problem) {
    throw Error(Fault::BadData, "bad-signature", fmt::format("{} {}, so it was not used", subject, problem),
                "if a new version is just being published, try again in a few minutes; else ask the app's maker");
  };
  const Strings lines = lines_after_comment(signature);
  const std::string first = from_base64(lines[0], 74);
  const bool is_hashed = first.starts_with("ED");
  const auto signer = signer_of(signature);
  if (!signer) refuse("has a signature that is not minisign's");
  if (signer.value().id != id)
    refuse(fmt::format("is signed with the key {}, and not with {}", signer.value().name(), name()));
  const std::string comment = lines[1].substr(std::min(kTrusted.size(), lines[1].size()));
  if (!is_signed(key, is_hashed ? blake2b(signed_text) : std::string(signed_text), first.substr(10)) ||
      !is_signed(key, first.substr(10) + comment, from_base64(lines[2], 64)))
    refuse("does not match its signature");
}

void verify_by_any(const PublicKeys& keys, std::string_view text, std::string_view signature,
                   const std::string& subject) {
  const auto named = std::ranges::find(keys, signer_of(signature).value_or(PublicKey()).id, &PublicKey::id);
  (named != keys.end() ? *named : keys.at(0)).verify(text, signature, subject);
}

Strings texts_of(const PublicKeys& keys) {
  Strings texts(keys.size());
  std::ranges::transform(keys, texts.begin(), &PublicKey::text);
  return texts;
}

PublicKeys parse_keys(const Strings& texts) {
  PublicKeys keys;
  for (const auto& text : texts) {
    const auto key = PublicKey::parse(text);
    if (!key) throw bad_archive("a key in it is not one of minisign's");
    keys.push_back(*key);
  }
  return keys;
}

SecretKey::SecretKey(std::string_view text, const std::string& file, const std::optional<std::string>& password) {
  const auto refuse = [&](const std::string& problem, const Fix& fix) {
    throw Error(Fault::Usage, "bad-key", file + " " + problem, fix);
  };
  const Fix make_one = to_run({"minisign", "-G"}, "pass the secret key of a pair that you made with");
  const std::string bytes = from_base64(lines_after_comment(text)[0], 158);
  if (!bytes.starts_with("Ed"))
    refuse(PublicKey::parse(text) ? "is a public key" : "is not a secret key of minisign's", make_one);
  std::string secret = bytes.substr(54);
  const bool is_locked = bytes.substr(2, 2) == "Sc";
  if (is_locked) {
    if (!password) refuse("needs its password", "put that into the variable ZLUDAPACK_KEY_PASSWORD");
    const std::string mask = scrypt_mask(*password, bytes.substr(6, 32), from_little_endian(bytes.substr(38, 8)),
                                         from_little_endian(bytes.substr(46, 8)));
    if (mask.empty()) refuse("is damaged", make_one);
    std::ranges::transform(secret, mask, secret.begin(), std::bit_xor());
  }
  seed_ = secret.substr(8, 32);
  public_ = {secret.substr(0, 8), std::string(32, '\0')};
  size_t size = public_.key.size();
  require_success(EVP_PKEY_get_raw_public_key(key_of_seed(seed_).get(), out(public_.key), &size));
  // OpenSSL 3.0 lacks the hash of the key's checksum, and the public half tells as much.
  if (public_.key == secret.substr(40, 32)) return;
  is_locked ? refuse("does not open with this password", "correct ZLUDAPACK_KEY_PASSWORD")
            : refuse("is damaged", make_one);
}

std::string SecretKey::sign(std::string_view text, const std::string& name) const {
  const std::string signature = signature_of(seed_, blake2b(text));
  const std::string comment = fmt::format("file:{}\thashed", name);
  return fmt::format("untrusted comment: signature from zludapack\n{}\n{}{}\n{}\n",
                     to_base64("ED" + public_.id + signature), kTrusted, comment,
                     to_base64(signature_of(seed_, signature + comment)));
}

bool holds_secret_key(std::string bytes) {
  std::erase_if(bytes, [](char c) { return static_cast<unsigned char>(c) <= ' '; });
  // The first six bytes, with and without a password.
  for (const char* start : {"RWRTY0Iy", "RWQAAEIy"}) {
    for (size_t at = bytes.find(start); at != std::string::npos; at = bytes.find(start, at + 1)) {
      if (!from_base64(bytes.substr(at, 212), 158).empty()) return true;
    }
  }
  return false;
}

std::optional<PublicKey> signer_of(std::string_view signature) {
  const std::string bytes = from_base64(lines_after_comment(signature)[0], 74);
  if (!bytes.starts_with("ED") && !bytes.starts_with("Ed")) return std::nullopt;
  return PublicKey{bytes.substr(2, 8)};
}

PublicKey load_public_key(const std::string& typed) {
  if (const auto key = PublicKey::parse(typed)) return *key;
  const Path file = typed_path(typed);
  if (const auto key = is_file(file) ? PublicKey::parse(open_file(file)->read(0, 4 * kKiB)) : std::nullopt) return *key;
  throw Error(Fault::Usage, "bad-key", "that is neither a public key of minisign's nor a file that holds one",
              "pass the line that starts with RW, as the app's maker publishes it, or their minisign.pub");
}

SecretKey load_secret_key(const Path& file) {
  // The message must not repeat what was typed, which may be the key itself.
  if (!is_file(file)) throw Error(Fault::Usage, "not-found", "--sign names no file", "pass your secret key's file");
  return {open_file(file)->read(0, 4 * kKiB), file.display(), variable("ZLUDAPACK_KEY_PASSWORD")};
}

}  // namespace zludapack::fetch
