#include "pe/image.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "error/error.hpp"

namespace zludapack::pe {
namespace {

Error damaged(const std::string& problem) {
  return {Fault::BadData, "dll-damaged", problem, "get the file again from whoever published it"};
}

/// Reads small pieces of a large file through a few cached pages. Tables can point at the same bytes again and
/// again, so there is a budget for all that is read.
class Pages {
 public:
  explicit Pages(const RandomAccess& file) : file_(file) {}

  uint64_t number(uint64_t offset, size_t width) {
    spend(32);
    std::string bytes;
    while (bytes.size() < width) bytes += from(offset + bytes.size()).substr(0, width - bytes.size());
    return from_little_endian(bytes);
  }

  std::string text(uint64_t offset) {
    for (std::string text;;) {
      const std::string_view rest = from(offset + text.size());
      const std::string_view piece = rest.substr(0, rest.find('\0'));
      spend(piece.size());
      text += piece;
      if (piece.size() < rest.size()) return text;
    }
  }

 private:
  static constexpr uint64_t kPageSize = 16 * kKiB;

  void spend(size_t amount) {
    spent_ += amount;
    if (spent_ > 64 * kMiB) throw damaged("has tables without end");
  }

  std::string_view from(uint64_t offset) {
    if (pages_.size() > 512) pages_.clear();
    const auto [page, is_new] = pages_.try_emplace(offset / kPageSize);
    if (is_new) page->second = file_.read(page->first * kPageSize, kPageSize);
    if (offset % kPageSize >= page->second.size()) throw damaged("is cut off");
    return std::string_view(page->second).substr(offset % kPageSize);
  }

  const RandomAccess& file_;
  std::unordered_map<uint64_t, std::string> pages_;
  uint64_t spent_ = 0;
};

constexpr uint64_t kX64 = 0x8664;

struct FileHeader {
  uint64_t offset;
  uint64_t machine;
};

FileHeader read_file_header(const RandomAccess& file, Pages& pages) {
  if (file.read(0, 2) != "MZ") throw damaged(file.size() == 0 ? "is empty" : "is not a Windows DLL");
  const uint64_t offset = pages.number(0x3c, 4);
  if (pages.number(offset, 4) != 0x4550) throw damaged("is not a Windows DLL");
  return {offset, pages.number(offset + 4, 2)};
}

class Parser {
 public:
  explicit Parser(const RandomAccess& file) : pages_(file) {
    const auto [header, machine] = read_file_header(file, pages_);
    if (machine == 0x14c) throw damaged("is a 32-bit DLL, which 64-bit Python cannot load");
    optional_header_ = header + 24;
    if (machine != kX64 || pages_.number(optional_header_, 2) != 0x20b) throw damaged("is not built for x64 PCs");

    const uint64_t table = optional_header_ + pages_.number(header + 20, 2);
    const uint64_t count = pages_.number(header + 6, 2);
    if (count > 96) throw damaged("has too many sections");
    for (uint64_t row = table; row < table + (count * 40); row += 40) {
      const Section section{pages_.number(row + 12, 4), pages_.number(row + 16, 4), pages_.number(row + 20, 4)};
      if (section.size > 0 && section.offset + section.size > file.size()) throw damaged("is cut off");
      sections_.push_back(section);
    }
    sections_.push_back({0, pages_.number(optional_header_ + 60, 4), 0});
  }

  std::vector<PeImport> imports() {
    std::vector<PeImport> imports;
    for (uint64_t row = directory(1).address; row != 0 && number(row + 12, 4) != 0; row += 20) {
      PeImport& import = imports.emplace_back(PeImport{text(number(row + 12, 4)), {}});
      const uint64_t names = number(row, 4);
      for (uint64_t slot = names != 0 ? names : number(row + 16, 4);; slot += 8) {
        const uint64_t thunk = number(slot, 8);
        if (thunk == 0) break;
        import.symbols.push_back((thunk >> 63U) != 0 ? fmt::format("#{}", thunk & 0xffffU) : text(thunk + 2));
      }
    }
    return imports;
  }

  void read_exports(PeImage& image) {
    const Section table = directory(0);
    if (table.address == 0) return;
    const auto base = static_cast<uint32_t>(number(table.address + 16, 4));
    const uint64_t functions = number(table.address + 28, 4);
    for (uint64_t i = 0, count = number(table.address + 20, 4); i < count; ++i) {
      const uint64_t address = number(functions + (4 * i), 4);
      if (address == 0) continue;
      image.ordinals.push_back(base + static_cast<uint32_t>(i));
      if (table.holds(address)) image.forwarders[image.ordinals.back()] = text(address);
    }
    std::ranges::sort(image.ordinals);
    const uint64_t names = number(table.address + 32, 4);
    const uint64_t indices = number(table.address + 36, 4);
    for (uint64_t i = 0, count = number(table.address + 24, 4); i < count; ++i) {
      image.names.push_back(
          {text(number(names + (4 * i), 4)), base + static_cast<uint32_t>(number(indices + (2 * i), 2))});
    }
    // Linkers have sorted them, and torch's DLLs have tens of thousands.
    if (!std::ranges::is_sorted(image.names, {}, &PeExport::name)) std::ranges::sort(image.names, {}, &PeExport::name);
  }

 private:
  struct Section {
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t offset = 0;
    bool holds(uint64_t place) const { return place >= address && place - address < size; }
  };

  Section directory(uint64_t index) {
    if (index >= pages_.number(optional_header_ + 108, 4)) return {};
    const uint64_t row = optional_header_ + 112 + (8 * index);
    return {pages_.number(row, 4), pages_.number(row + 4, 4)};
  }

  uint64_t offset_of(uint64_t address) const {
    for (const auto& section : sections_) {
      if (section.holds(address)) return section.offset + address - section.address;
    }
    throw damaged("has a table that points outside the file");
  }

  uint64_t number(uint64_t address, size_t width) { return pages_.number(offset_of(address), width); }
  std::string text(uint64_t address) { return pages_.text(offset_of(address)); }

  Pages pages_;
  uint64_t optional_header_ = 0;
  std::vector<Section> sections_;
};

}  // namespace

std::optional<std::string> PeImage::find_export(const std::string& symbol) const {
  std::optional<uint64_t> ordinal = symbol.starts_with('#') ? parse_number(symbol.substr(1)) : std::nullopt;
  const auto named = std::ranges::lower_bound(names, symbol, {}, &PeExport::name);
  if (named != names.end() && named->name == symbol) ordinal = named->ordinal;
  if (!ordinal || !std::ranges::binary_search(ordinals, *ordinal)) return std::nullopt;
  const auto forwarder = forwarders.find(static_cast<uint32_t>(*ordinal));
  return forwarder == forwarders.end() ? "" : forwarder->second;
}

PeImage read_pe(const RandomAccess& file) {
  Parser parser(file);
  PeImage image;
  image.imports = parser.imports();
  parser.read_exports(image);
  return image;
}

bool is_for_another_processor(const RandomAccess& file) {
  Pages pages(file);
  try {
    return read_file_header(file, pages).machine != kX64;
  } catch (const Error&) {
    return false;
  }
}

Version file_version(std::string_view file) {
  // VS_FIXEDFILEINFO's signature and its structure version 1.0. The resources come last.
  constexpr std::string_view kStart("\xbd\x04\xef\xfe\0\0\1\0", 8);
  const size_t at = file.rfind(kStart);
  if (at == std::string_view::npos || file.size() - at < 16) return {};
  const auto part = [&](size_t offset) { return from_little_endian(file.substr(at + offset, 2)); };
  return Version(fmt::format("{}.{}.{}.{}", part(10), part(8), part(14), part(12)));
}

}  // namespace zludapack::pe
