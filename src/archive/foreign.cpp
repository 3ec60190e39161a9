#include "archive/archive.hpp"

namespace zludapack::archive {
namespace {

struct Mark {
  size_t offset;
  std::string_view bytes;
  const char* kind;
};

constexpr std::array kMarks{Mark{0, "Rar!\x1a\x07", "a RAR archive"}, Mark{0, "\3757zXZ", "an xz archive"},
                            Mark{0, "BZh", "a bzip2 archive"},        Mark{0, "MSCF", "a cabinet"},
                            Mark{0, "MZ", "a program or a DLL"},      Mark{257, "ustar", "an uncompressed tar"}};

}  // namespace

Error extract_by_hand(const std::string& reason) {
  return {Fault::BadData, "bad-archive", reason,
          to_get("get 7-Zip", "https://www.7-zip.org")
              .then("extract the file with it")
              .then("pass the folder if it is a kernel pack, or else a zip of its files")};
}

std::optional<Error> foreign_file_error(const RandomAccess& file) {
  const std::string start = lower(trim(decode_text(file.read(0, 64))));
  if (start.starts_with("<!doctype html") || start.starts_with("<html")) {
    return Error(Fault::BadData, "bad-archive", "it is a web page, and not an archive",
                 "open that page in a browser, and use its download button");
  }
  for (const auto& [offset, bytes, kind] : kMarks) {
    // A zip may store a tar without compressing it.
    if (file.read(offset, bytes.size()) == bytes && !start.starts_with("pk"))
      return extract_by_hand(std::string("it is ") + kind + ", which zludapack does not unpack");
  }
  return std::nullopt;
}

}  // namespace zludapack::archive
