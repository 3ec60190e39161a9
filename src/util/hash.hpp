#pragma once

#include <array>

#include "util/path.hpp"
#include "util/stream.hpp"

struct evp_md_ctx_st;

namespace zludapack::inline util {

struct Digest {
  std::array<unsigned char, 32> bytes{};

  /// Hex in either case, with or without a `sha256:` or `sha256=` in front.
  static std::optional<Digest> parse(std::string_view text);
  /// Both are URL-safe and unpadded.
  static std::optional<Digest> of_base64(const std::string& text);
  std::string base64() const;

  std::string hex() const;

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

/// Passes a source on, and hashes as many of its first bytes as `limit` says.
class HashingSource final : public Source {
 public:
  explicit HashingSource(Source& source, uint64_t limit = UINT64_MAX) : source_(source), left_(limit) {}
  std::string_view next() override;
  /// Reads what is left of those bytes.
  Digest finish();

 private:
  Source& source_;
  uint64_t left_;
  std::string_view rest_;
  Sha256 hash_;
};

Digest sha256_of(std::string_view bytes);
Digest sha256_of(Source& source);

/// Under an algorithm such as "sha512", in URL-safe and unpadded base64.
std::string base64_hash(const std::string& algorithm, Source& source);

/// A file by its place and its bytes.
struct FileRecord {
  RelPath path;
  uint64_t size = 0;
  Digest sha256;

  bool operator==(const FileRecord&) const = default;
};

}  // namespace zludapack::inline util
