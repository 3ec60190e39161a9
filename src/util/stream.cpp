#include "util/stream.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "util/text.hpp"
#include "util/threads.hpp"

namespace zludapack::inline util {
namespace {

class MemoryBytes final : public RandomAccess {
 public:
  explicit MemoryBytes(std::string text) : text_(std::move(text)) {}
  uint64_t size() const override { return text_.size(); }
  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    return offset < text_.size() ? text_.copy(buffer.data(), buffer.size(), offset) : 0;
  }

 private:
  std::string text_;
};

class Slice final : public Source {
 public:
  Slice(Bytes bytes, uint64_t offset, uint64_t size)
      : bytes_(std::move(bytes)),
        offset_(offset),
        left_(std::min(size, bytes_->size() - std::min(offset, bytes_->size()))),
        buffer_(std::min(left_, 256 * kKiB), '\0') {}

  std::string_view next() override {
    const size_t count = bytes_->read_at(offset_, {buffer_.data(), std::min<uint64_t>(left_, buffer_.size())});
    offset_ += count;
    left_ -= count;
    return {buffer_.data(), count};
  }

 private:
  Bytes bytes_;
  uint64_t offset_;
  uint64_t left_;
  std::string buffer_;
};

}  // namespace

std::string RandomAccess::read(uint64_t offset, size_t most) const {
  std::string text(offset < size() ? std::min<uint64_t>(most, size() - offset) : 0, '\0');
  text.resize(read_at(offset, text));
  return text;
}

Bytes bytes_of(std::string text) { return std::make_shared<MemoryBytes>(std::move(text)); }

std::unique_ptr<Source> stream_of(Bytes bytes, uint64_t offset, uint64_t size) {
  return std::make_unique<Slice>(std::move(bytes), offset, size);
}

uint64_t copy(Source& source, Sink& sink) {
  uint64_t total = 0;
  for (auto block = source.next(); !block.empty(); block = source.next()) {
    check_interrupt();
    sink.write(block);
    total += block.size();
  }
  return total;
}

std::string read_all(Source& source, uint64_t limit, std::string_view name) {
  std::string text;
  for (auto block = source.next(); !block.empty(); block = source.next()) {
    if (text.size() + block.size() > limit) {
      throw past_limit(fmt::format("{} is larger than the limit of {}", name, format_size(limit)));
    }
    text += block;
  }
  return text;
}

}  // namespace zludapack::inline util
