#include "cli/wrapping.hpp"

#include "base/text.hpp"

namespace zludapack {
namespace {

/// Advice is followed by ": " and its command, which then lasts to the end of the line.
size_t start_of_command(const std::string& line) {
  size_t sign = std::string::npos;
  for (const char* words : {": zludapack ", " -m pip ", " -m venv ", " -m ensurepip", ": uv ", "uv.exe", ": conda "})
    sign = std::min(sign, line.find(words));
  const size_t colon = sign == std::string::npos ? sign : line.rfind(": ", sign);
  return colon == std::string::npos ? line.size() : colon + 2;
}

size_t width_of(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; }));
}

}  // namespace

std::string wrapped(const std::string& line, Stream stream) {
  const auto width = terminal_width(stream);
  if (!width || width_of(line) < *width) return line;
  const std::string indent(std::min(line.find_first_not_of(' '), *width / 4) + 2, ' ');
  const size_t command = start_of_command(line);
  std::string text;
  size_t column = 0;
  for (size_t at = 0; at < line.size();) {
    const size_t start = std::min(line.find_first_not_of(' ', at), line.size());
    const size_t end = start >= command ? line.size() : std::min(line.find(' ', start), line.size());
    std::string piece = line.substr(at, end - at);
    if (at > 0 && column + width_of(piece) >= *width) {
      text += '\n';
      column = 0;
      piece = indent + line.substr(start, end - start);
    }
    text += piece;
    column += width_of(piece);
    at = end;
  }
  return text;
}

}  // namespace zludapack
