#include <brotli/decode.h>

#include <random>

#include "archive/brotli.hpp"
#include "error/error.hpp"
#include "unit/testing.hpp"

namespace zludapack {
namespace {

/// English from brotli's dictionary, repeats, and noise: each takes another path through the encoder.
std::string sample(size_t size, unsigned seed) {
  const Strings words =
      split("international,development,the government of,information about,</div>,understanding", ',');
  std::mt19937 random(seed);
  std::string text;
  while (text.size() < size) {
    const auto kind = random() % 8;
    if (kind == 0 && !text.empty()) text += text.substr(random() % text.size(), random() % 300);
    if (kind < 4) text += words[random() % words.size()] + " ";
    for (auto count = kind == 7 ? random() % 200 : 0; count > 0; --count) text += static_cast<char>(random());
  }
  return text.substr(0, size);
}

std::string compressed(const std::string& text, const archive::BrotliSettings& settings) {
  StringSink out;
  archive::BrotliWriter writer(out, settings);
  writer.write(text);
  writer.finish();
  return out.text;
}

std::string by_stock_decoder(const std::string& packed, size_t size) {
  std::string text(size, '\0');
  REQUIRE(BrotliDecoderDecompress(packed.size(), reinterpret_cast<const uint8_t*>(packed.data()), &size,
                                  reinterpret_cast<uint8_t*>(text.data())) == BROTLI_DECODER_RESULT_SUCCESS);
  return text.substr(0, size);
}

std::string by_our_decoder(const std::string& packed, unsigned jobs) {
  return read_all(*archive::read_brotli(bytes_of(packed), jobs), kGiB, "");
}

void require_round_trip(const std::string& text, archive::BrotliSettings settings) {
  INFO(text.size() << " bytes at quality " << settings.quality << " in chunks of " << settings.chunk_size);
  const std::string packed = compressed(text, settings);
  settings.jobs = 3;
  REQUIRE((compressed(text, settings) == packed));
  REQUIRE((by_stock_decoder(packed, text.size()) == text));
  for (const unsigned jobs : {1, 3}) REQUIRE((by_our_decoder(packed, jobs) == text));
}

TEST_CASE("sizes around chunk edges round-trip through the stock decoder and ours, at every quality") {
  constexpr size_t kChunk = 3000;
  for (int quality = 0; quality <= 11; ++quality) {
    for (const size_t edge : {size_t{2}, kChunk, 2 * kChunk, 5 * kChunk}) {
      for (size_t size = edge - 2; size <= edge + 3; ++size) {
        require_round_trip(sample(size, static_cast<unsigned>(size)), {quality, 1, 18, kChunk});
      }
    }
  }
}

// This pins what parallel decoding assumes of the encoder: a chunk needs only the amount of what came before it.
TEST_CASE("chunks decode alone before, at and past the window's size") {
  for (unsigned seed = 0; seed < (is_slow_run() ? 200U : 20U); ++seed) {
    const size_t chunk = (seed % 2 == 0 ? 65536 : 131064) + (seed / 4);
    require_round_trip(sample(600'000 + seed, seed), {static_cast<int>(seed % 10), 1, 18, chunk});
  }
  require_round_trip(sample(7 * kMiB, 1), {.chunk_size = kMiB});
}

TEST_CASE("an index of any length is skipped by the stock decoder") {
  for (const size_t chunks : {14, 15, 16, 4094, 4095, 4096}) {
    if (chunks < 100 || is_slow_run()) require_round_trip(sample(chunks * 4, 1), {2, 1, 18, 4});
  }
}

TEST_CASE("workers hand back results in order, and always stop") {
  for (int round = 0; round < 2000; ++round) {
    OrderedWork<int> work(3);
    for (int i = 0; i < 4; ++i) work.add([i] { return i; });
    for (int i = 0; i < round % 5; ++i) REQUIRE(work.take() == i);
  }
}

TEST_CASE("every flipped bit and every cut of a stream is noticed") {
  const std::string packed = compressed(sample(900, 1), {5, 1, 18, 400});
  for (size_t at = 0; at < packed.size(); ++at) {
    INFO("byte " << at << " of " << packed.size());
    std::string damaged = packed;
    damaged[at] = static_cast<char>(damaged[at] ^ (1 << (at % 8)));
    REQUIRE_THROWS_AS(by_our_decoder(damaged, 1), Error);
    REQUIRE_THROWS_AS(by_our_decoder(packed.substr(0, at), 1), Error);
  }
}

}  // namespace
}  // namespace zludapack
