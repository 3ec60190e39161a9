#include "util/hash.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <charconv>

#include "error/error.hpp"
#include "util/text.hpp"

namespace zludapack::inline util {
namespace {

void check(int result) {
  if (result != 1) throw Error(Fault::System, "system", "OpenSSL cannot compute a hash", "check OpenSSL's settings");
}

std::shared_ptr<EVP_MD_CTX> start_hash(const EVP_MD* algorithm) {
  std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(context ? EVP_DigestInit_ex(context.get(), algorithm, nullptr) : 0);
  return context;
}

std::string base64url(std::span<const unsigned char> bytes) {
  std::string text((bytes.size() * 2) + 4, '\0');
  text.resize(static_cast<size_t>(
      EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes.data(), static_cast<int>(bytes.size()))));
  return replace_all(replace_all(trim(text, "="), "+", "-"), "/", "_");
}

}  // namespace

std::optional<Digest> Digest::parse(std::string_view text) {
  std::string hex = lower(trim(text));
  if (hex.starts_with("sha256:") || hex.starts_with("sha256=")) hex = trim(hex.substr(7));
  Digest digest;
  if (hex.size() != 2 * digest.bytes.size()) return std::nullopt;
  for (size_t i = 0; i < digest.bytes.size(); ++i) {
    const char* pair = &hex[2 * i];
    if (std::from_chars(pair, pair + 2, digest.bytes[i], 16).ptr != pair + 2) return std::nullopt;
  }
  return digest;
}

std::optional<Digest> Digest::of_base64(const std::string& text) {
  if (text.size() != 43) return std::nullopt;
  const std::string base64 = replace_all(replace_all(text, "-", "+"), "_", "/") + "=";
  std::array<unsigned char, 33> decoded{};
  if (EVP_DecodeBlock(decoded.data(), reinterpret_cast<const unsigned char*>(base64.data()), 44) < 0)
    return std::nullopt;
  Digest digest;
  std::copy_n(decoded.begin(), digest.bytes.size(), digest.bytes.begin());
  return digest;
}

std::string Digest::hex() const { return fmt::format("{:02x}", fmt::join(bytes, "")); }

std::string Digest::base64() const { return base64url(bytes); }

Sha256::Sha256(Sink* next) : context_(start_hash(EVP_sha256())), next_(next) {}

void Sha256::write(std::string_view bytes) {
  check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
  if (next_ != nullptr) next_->write(bytes);
}

Digest Sha256::finish() {
  Digest digest;
  check(EVP_DigestFinal_ex(context_.get(), digest.bytes.data(), nullptr));
  return digest;
}

Md5::Md5() : context_(start_hash(EVP_md5())) {}

void Md5::write(std::string_view bytes) { check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size())); }

std::string Md5::finish() {
  std::string bytes(16, '\0');
  check(EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(bytes.data()), nullptr));
  return bytes;
}

std::string_view HashingSource::next() {
  if (rest_.empty()) rest_ = source_.next();
  // A whole chunk at once would leave whoever writes it idle during the hashing, and the reverse.
  const auto block = rest_.substr(0, kMiB);
  rest_.remove_prefix(block.size());
  const auto hashed = block.substr(0, left_);
  hash_.write(hashed);
  left_ -= hashed.size();
  return block;
}

Digest HashingSource::finish() {
  while (left_ > 0 && !next().empty()) {
  }
  return hash_.finish();
}

Digest sha256_of(std::string_view bytes) {
  Sha256 hash;
  hash.write(bytes);
  return hash.finish();
}

Digest sha256_of(Source& source) {
  Sha256 hash;
  copy(source, hash);
  return hash.finish();
}

std::string base64_hash(const std::string& algorithm, Source& source) {
  const auto context = start_hash(EVP_get_digestbyname(algorithm.c_str()));
  for (auto block = source.next(); !block.empty(); block = source.next()) {
    check(EVP_DigestUpdate(context.get(), block.data(), block.size()));
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned size = 0;
  check(EVP_DigestFinal_ex(context.get(), bytes.data(), &size));
  return base64url({bytes.data(), size});
}

}  // namespace zludapack::inline util
