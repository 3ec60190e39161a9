#pragma once

// minisign's keys and signatures. Each file has a line of comment and then base64:
//
//   public key   "Ed", an id of 8 bytes, the Ed25519 key
//   secret key   "Ed", "Sc" or two zeros, "B2", salt, two limits for scrypt; then, masked by that: id, key, checksum
//   signature    "ED", the id, and the signature of the text's BLAKE2b-512 ("Ed": of the text itself). Two more lines
//                hold a trusted comment, and the signature of the first signature and that comment.

#include "platform/files.hpp"

namespace zludapack::fetch {

inline constexpr std::string_view kSignatureEnding = ".minisig";

struct PublicKey {
  std::string id;
  std::string key;

  /// Takes a key file's text, or its line of base64 alone.
  static std::optional<PublicKey> parse(std::string_view text);
  /// That line.
  std::string text() const;
  /// The id as minisign shows it.
  std::string name() const;
  /// Throws a `bad-signature` error unless `signature` is this key's for the text. `subject` is for the message.
  void verify(std::string_view signed_text, std::string_view signature, const std::string& subject) const;
  bool operator==(const PublicKey&) const = default;
};

using PublicKeys = std::vector<PublicKey>;

/// As `verify`, by whichever of the keys has made it. There must be one.
void verify_by_any(const PublicKeys& keys, std::string_view text, std::string_view signature,
                   const std::string& subject);
Strings texts_of(const PublicKeys& keys);
/// Throws if one is no key.
PublicKeys parse_keys(const Strings& texts);

class SecretKey {
 public:
  /// Throws a usage error that tells a missing or wrong password from a file that is no key.
  SecretKey(std::string_view text, const std::string& file, const std::optional<std::string>& password);

  const PublicKey& public_key() const { return public_; }
  /// The text of the `.minisig` for a file of that name. It is the same each time.
  std::string sign(std::string_view text, const std::string& name) const;

 private:
  std::string seed_;
  PublicKey public_;
};

/// Whether a secret key stands anywhere in a file, in any encoding and however its lines are broken.
bool holds_secret_key(std::string bytes);
/// The key that made a signature, with its id alone. Nothing if the text is no signature.
std::optional<PublicKey> signer_of(std::string_view signature);

/// A key as users give it: itself, or the file that holds it.
PublicKey load_public_key(const std::string& typed);
/// With the password in ZLUDAPACK_KEY_PASSWORD.
SecretKey load_secret_key(const Path& file);

}  // namespace zludapack::fetch
