// libFuzzer's entry points. FUZZ_PARSER names the parser, and its seeds are written to the folder FUZZ_CORPUS.
// Without a name, it lists the parsers.
#include <fmt/format.h>

#include <cstdlib>

#include "error/error.hpp"
#include "files/writing.hpp"
#include "fuzz/parsers.hpp"
#include "platform/disk.hpp"
#include "platform/system.hpp"

namespace {

zludapack::Parser chosen;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {  // NOLINT(readability-*)
  using namespace zludapack;
  start_process(*argc, *argv);
  for (const auto& parser : all_parsers()) {
    if (!variable("FUZZ_PARSER")) fmt::print("{}\n", parser.name);
    if (variable("FUZZ_PARSER") == parser.name) chosen = parser;
  }
  if (!chosen.parse) std::exit(0);
  const Path corpus(variable("FUZZ_CORPUS").value_or("."));
  for (size_t i = 0; i < chosen.seeds.size(); ++i)
    write_file(real_disk(), corpus / fmt::format("seed-{}", i), bytes_of(chosen.seeds[i]));
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {  // NOLINT(readability-*)
  try {
    chosen.parse({reinterpret_cast<const char*>(data), size});
  } catch (const zludapack::Error&) {
    return 0;
  }
  return 0;
}
