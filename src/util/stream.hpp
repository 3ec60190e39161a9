#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace zludapack::inline util {

/// Base of the interfaces: they are used through references, and never copied.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

class Source : public Interface {
 public:
  /// The next bytes, valid until the next call. Empty at the end.
  virtual std::string_view next() = 0;
};

class Sink : public Interface {
 public:
  virtual void write(std::string_view bytes) = 0;
};

/// Bytes that several threads may read at any offset.
class RandomAccess : public Interface {
 public:
  virtual uint64_t size() const = 0;
  /// Fills the buffer, unless the bytes end first. Returns how many it read.
  virtual size_t read_at(uint64_t offset, std::span<char> buffer) const = 0;

  std::string read(uint64_t offset, size_t most) const;
};

using Bytes = std::shared_ptr<const RandomAccess>;

Bytes bytes_of(std::string text);
std::unique_ptr<Source> stream_of(Bytes bytes, uint64_t offset = 0, uint64_t size = UINT64_MAX);

/// Copies to the end, unless the user presses Ctrl-C. Returns the number of bytes.
uint64_t copy(Source& source, Sink& sink);
/// Throws once there are more than `limit` bytes; `name` is for that message.
std::string read_all(Source& source, uint64_t limit, std::string_view name);

class StringSink final : public Sink {
 public:
  void write(std::string_view bytes) override { text += bytes; }
  std::string text;
};

inline uint64_t from_little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i > 0; --i) value = (value << 8U) | static_cast<unsigned char>(bytes[i - 1]);
  return value;
}

inline std::string to_little_endian(uint64_t value, size_t width) {
  std::string bytes;
  for (; width > 0; --width, value >>= 8U) bytes += static_cast<char>(value & 0xffU);
  return bytes;
}

}  // namespace zludapack::inline util
