#pragma once

#include <array>
#include <compare>
#include <optional>

#include "base/stream.hpp"

struct evp_md_ctx_st;

namespace zludapack {

struct Digest {
  std::array<unsigned char, 32> bytes{};

  /// Hex in either case, with or without a `sha256:` or `sha256=` in front.
  static std::optional<Digest> parse(std::string_view text);
  /// Nothing if the RECORD has another kind of hash, or none.
  static std::optional<Digest> of_record_form(const std::string& text);
  std::string hex() const;
  /// As a wheel's RECORD spells it: `sha256=` and unpadded URL-safe base64.
  std::string record_form() const;
  auto operator<=>(const Digest&) const = default;
};

/// Hashes what is written to it, and passes it on to `next` if there is one.
class Sha256 final : public Sink {
 public:
  explicit Sha256(Sink* next = nullptr);
  void write(std::string_view bytes) override;
  Digest finish();

 private:
  std::shared_ptr<evp_md_ctx_st> context_;
  Sink* next_;
};

/// Only for what an MSI says of its files. It shows a mistake, and no forgery.
class Md5 final : public Sink {
 public:
  Md5();
  void write(std::string_view bytes) override;
  /// Its 16 bytes.
  std::string finish();

 private:
  std::shared_ptr<evp_md_ctx_st> context_;
};

Digest sha256_of(std::string_view bytes);
Digest sha256_of(Source& source);

/// The RECORD spelling of a stream's hash under "sha384" or "sha512", which wheels may use too.
std::string record_hash(const std::string& algorithm, Source& source);

}  // namespace zludapack
