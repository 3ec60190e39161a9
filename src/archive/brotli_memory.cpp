#include "archive/brotli.hpp"

#include <cstdlib>

namespace zludapack::archive {
namespace {

struct LargeBlock {
  void* start = nullptr;
  size_t size = 0;
  bool is_in_use = false;
};

struct LargeBlocks {
  std::mutex mutex;
  std::array<LargeBlock, 64> list;
};

LargeBlocks& large_blocks() {
  static LargeBlocks blocks;
  return blocks;
}

}  // namespace

void* allocate_for_brotli(void* /*unused*/, size_t size) noexcept {
  if (size < 16 * kMiB) return std::malloc(std::max<size_t>(size, 1));
  auto& [mutex, list] = large_blocks();
  const std::scoped_lock lock(mutex);
  // A waiting block of another size gives way, so that there are never more than were in use at once.
  const auto merit = [&](const LargeBlock& block) {
    return block.is_in_use ? 0 : block.start == nullptr ? 1 : block.size != size ? 2 : 3;
  };
  LargeBlock& block = *std::ranges::max_element(list, {}, merit);
  if (block.is_in_use) return std::malloc(size);
  if (block.start == nullptr || block.size != size) {
    std::free(block.start);
    block = {std::malloc(size), size};
  }
  block.is_in_use = block.start != nullptr;
  return block.start;
}

void release_for_brotli(void* /*unused*/, void* block) noexcept {
  if (block == nullptr) return;
  auto& [mutex, list] = large_blocks();
  const std::scoped_lock lock(mutex);
  if (auto* kept = std::ranges::find(list, block, &LargeBlock::start); kept != list.end()) {
    kept->is_in_use = false;
  } else {
    std::free(block);
  }
}

}  // namespace zludapack::archive
