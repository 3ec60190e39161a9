#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace zludapack {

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

}  // namespace zludapack
