// Prints what the PE reader finds in each file, for comparison with objdump.
#include <fmt/format.h>

#include "pe/image.hpp"
#include "platform/files.hpp"
#include "platform/system.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  for (const auto& file : zludapack::start_process(argc, argv)) {
    const zludapack::pe::PeImage image = zludapack::pe::read_pe(*open_file(zludapack::Path(file)));
    for (const auto& [dll, symbols] : image.imports) {
      for (const auto& symbol : symbols) fmt::print("import {} {}\n", dll, symbol);
    }
    for (const auto& [name, ordinal] : image.names) fmt::print("name {}\n", name);
    for (const auto ordinal : image.ordinals) fmt::print("ordinal {}\n", ordinal);
    for (const auto& [ordinal, target] : image.forwarders) fmt::print("forward {} {}\n", ordinal, target);
  }
}
