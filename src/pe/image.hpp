#pragma once

// The tables of a Windows DLL or program that decide whether it loads. Symbols go by name, or as "#12" by ordinal.

#include <map>

#include "util/stream.hpp"
#include "util/text.hpp"
#include "util/version.hpp"

namespace zludapack::pe {

struct PeImport {
  std::string dll;
  Strings symbols;
};

struct PeExport {
  std::string name;
  uint32_t ordinal = 0;
};

struct PeImage {
  /// Without the delay-loaded ones, which are not needed to start.
  std::vector<PeImport> imports;
  std::vector<PeExport> names;     ///< sorted
  std::vector<uint32_t> ordinals;  ///< sorted
  /// Exports that live elsewhere: the ordinal, and "OTHER.symbol".
  std::map<uint32_t, std::string> forwarders;

  /// Nothing if the symbol is not exported; else its forwarder, or an empty text.
  std::optional<std::string> find_export(const std::string& symbol) const;
};

/// Reads only headers and tables. Throws a `dll-damaged` error, whose message follows the file's name, for
/// anything but a whole x64 image.
PeImage read_pe(const RandomAccess& file);

/// Whether the file is a Windows image, and not one for x64.
bool is_for_another_processor(const RandomAccess& file);
/// The four numbers in the file's version resource, or an empty version.
Version file_version(std::string_view file);

}  // namespace zludapack::pe
