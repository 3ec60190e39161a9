#include "pack/checksums.hpp"

#include <fmt/format.h>

#include <map>

#include "base/error.hpp"
#include "base/files.hpp"

namespace zludapack {
namespace {

constexpr uint64_t kMaxListSize = 4 * kMiB;

std::optional<Checksum> parse_line(const std::string& line) {
  std::string hash = line.substr(0, 64);
  std::string name = line.size() > 65 && contains(std::string_view(" \t"), line[64]) ? trim(line.substr(65)) : "";
  if (const size_t end = line.rfind(") = "); line.starts_with("SHA256 (") && end != std::string::npos) {
    hash = line.substr(end + 4);
    name = line.substr(8, end - 8);
  }
  name = replace_all(name.starts_with('*') ? name.substr(1) : name, "\\", "/");
  if (name.starts_with("./")) name.erase(0, 2);
  const auto digest = Digest::parse(hash);
  if (!digest || RelPath::problem(name)) return std::nullopt;
  return Checksum{RelPath(name), *digest};
}

}  // namespace

std::vector<Checksum> parse_checksums(std::string_view bytes, const std::string& name) {
  const auto bad_list = [&](const std::string& problem) {
    return Error(Fault::BadData, "bad-checksums", name + problem, "get the list again from whoever published it");
  };
  std::vector<Checksum> checksums;
  for (const auto& line : split(replace_all(decode_text(bytes), "\r", "\n"), '\n')) {
    if (line.starts_with('#')) continue;
    const auto checksum = parse_line(line);
    if (!checksum)
      throw bad_list(
          fmt::format(": \"{}\" is not a SHA-256 and the name of a file beside the list", line.substr(0, 200)));
    checksums.push_back(*checksum);
  }
  if (checksums.empty()) throw bad_list(" lists no files");
  return checksums;
}

bool is_checksum_list(const Path& file) {
  if (matches_glob("SHA256SUMS*", file.name()) || matches_glob("*.sha256", file.name())) return true;
  const Strings lines = is_file(file) ? split(decode_text(open_file(file)->read(0, 4 * kKiB)), '\n') : Strings();
  const auto first = std::ranges::find_if(lines, [](const std::string& line) { return !line.starts_with('#'); });
  return first != lines.end() && parse_line(*first);
}

std::vector<Checksum> verify_checksums(const Path& list) {
  require_file(list, "the file");
  auto checksums = parse_checksums(read_file(list, kMaxListSize), list.display());
  Strings problems;
  for (const auto& [file, expected] : checksums) {
    const Path path = list.parent() / spelled(list.parent(), file);
    if (!is_file(path)) {
      problems.push_back(file.display() + " is missing");
    } else if (hash_file(path) != expected) {
      problems.push_back(file.display() + " does not match its hash");
    }
  }
  if (problems.empty()) return checksums;
  throw Error(Fault::BadData, "hash-mismatch", fmt::format("{}: {}", list.display(), join_some(problems, 8)),
              "download those files again, into the list's folder");
}

void update_checksums(Disk& disk, const Path& folder, const std::vector<WrittenFile>& written) {
  const Path list = folder / kChecksumsName;
  // Other runs may be packing other cells into this folder.
  const auto lock = wait_for_lock(disk, folder / ".zludapack-checksums.lock");
  std::map<std::string, Digest> lines;
  // An old list that cannot be read has nothing to keep.
  try_to([&] {
    for (const auto& [file, digest] : parse_checksums(read_file(list, kMaxListSize), "")) {
      if (is_file(folder / file)) lines[file.str()] = digest;
    }
  });
  for (const auto& file : written) lines[file.name] = file.sha256;
  std::string text;
  for (const auto& [name, digest] : lines) text += fmt::format("{}  {}\n", digest.hex(), name);
  write_file(disk, list, text);
}

}  // namespace zludapack
