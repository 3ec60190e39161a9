#include "pack/checksums.hpp"

#include <fmt/format.h>

#include <cctype>

namespace zludapack::pack {
namespace {

constexpr uint64_t kMaxListSize = 4 * kMiB;
constexpr size_t kHashLength = 64;

/// A line, cut around the SHA-256 in it.
struct HashLine {
  std::string before;
  Digest sha256;
  std::string after;
};

std::optional<HashLine> find_hash(const std::string& line) {
  std::optional<HashLine> found;
  for (size_t start = 0, end = 0; start < line.size(); start = end + 1) {
    for (end = start; end < line.size() && std::isalnum(static_cast<unsigned char>(line[end])) != 0;) ++end;
    const auto digest = end - start == kHashLength ? Digest::parse(line.substr(start, kHashLength)) : std::nullopt;
    if (digest) found = {line.substr(0, start), *digest, line.substr(end)};
    // A file's name can hold a hash too. Then the line's own is at its very start, or else the last.
    if (found && found->before.empty() && (found->after.empty() || contains(std::string_view(" \t"), line[end]))) break;
  }
  return found;
}

std::string without_decoration(std::string_view text) { return trim(text, " \t\"'`|,;:=*"); }

bool is_algorithm(std::string_view text) {
  return contains(Strings{"sha256", "sha-256", "sha2-256", "hash"}, lower(without_decoration(text)));
}

/// Release notes put a bullet before a name, and a size after it or in a column of its own.
std::string name_among_notes(const std::string& text) {
  const auto is_size = [](const std::string& cell) {
    const Strings units{"", "b", "bytes", "kb", "mb", "gb", "kib", "mib", "gib"};
    return contains(units, lower(trim(cell, "0123456789., ")));
  };
  Strings cells = split(replace_all(text, "\t", "|"), '|');
  if (cells.size() > 1) std::erase_if(cells, is_size);
  std::ranges::stable_partition(cells, [](const std::string& cell) { return contains(cell, '.'); });
  std::string name = cells.empty() ? "" : without_decoration(cells[0]);
  if (name.starts_with("- ")) name = without_decoration(name.substr(2));
  const size_t bracket = name.rfind(" (");
  if (name.ends_with(')') && bracket != std::string::npos && is_size(trim(name.substr(bracket), " ()")))
    name = without_decoration(name.substr(0, bracket));
  return name;
}

/// The file's name on a line, on whichever side of the hash it stands. Empty if it has none.
std::string name_on(const HashLine& line) {
  // sha256sum starts a line with a backslash if it has doubled those in the name.
  if (line.before == "\\") return replace_all(without_decoration(line.after), "\\\\", "\\");
  std::string before = without_decoration(line.before);
  if (before.empty() || before == "-" || is_algorithm(before)) {
    const std::string after = name_among_notes(line.after);
    return after == "-" ? "" : after;
  }
  const size_t bracket = before.find('(');
  if (before.ends_with(')') && bracket != std::string::npos) {
    const std::string tag = trim(before.substr(0, bracket));
    if (is_algorithm(tag)) return before.substr(bracket + 1, before.size() - bracket - 2);
    // Another algorithm whose hashes are as long, such as SHA3-256 or BLAKE2s.
    if (is_word(tag, "-/")) return "";
  }
  if (lower(before).ends_with("sha256") && !lower(before).ends_with(".sha256")) before.resize(before.size() - 6);
  return name_among_notes(before);
}

/// certutil and GitHub's list of assets name the file on the line above the hash, and PowerShell on the line below.
std::string name_beside(const Strings& lines, size_t at) {
  constexpr std::string_view kCertutil = "SHA256 hash of ";
  if (at > 0 && lines[at - 1].starts_with(kCertutil)) return without_decoration(lines[at - 1].substr(kCertutil.size()));
  if (at + 1 < lines.size() && lines[at + 1].starts_with("Path ")) return without_decoration(lines[at + 1].substr(4));
  const bool is_asset = at > 0 && lines[at].starts_with("sha256:") && is_word(lines[at - 1], ".-_+");
  return is_asset ? lines[at - 1] : "";
}

/// "x.zip" for "x.zip.sha256", also as a browser saves that: "x.zip (1).sha256", "x.zip.sha256.txt".
std::string file_named_by(const std::string& list_name) {
  const std::string name = list_name.substr(0, lower(list_name).rfind(".sha256"));
  if (name == list_name) return "";
  return name.ends_with(')') ? trim(name.substr(0, name.rfind('('))) : name;
}

/// A path from the root of the publisher's PC means nothing here, apart from its last part.
std::optional<RelPath> listed_path(const std::string& name) {
  std::string path = replace_all(name, "\\", "/");
  if (Path(path).is_absolute() || path.find(":/") == 1) path = Path(path).name();
  if (path.starts_with("./")) path.erase(0, 2);
  return RelPath::problem(path) ? std::nullopt : std::optional(RelPath(path));
}

ChecksumList read_list(const Path& list) { return parse_checksums(read_file(list, kMaxListSize), list.name()); }

ChecksumList list_in(const Path& folder) {
  return is_file(folder / kChecksumsName) ? read_list(folder / kChecksumsName) : ChecksumList();
}

Path signature_path(const Path& file) { return Path(file.str() + std::string(fetch::kSignatureEnding)); }

Error bad_list(const Path& list, const std::string& problem) {
  return {Fault::BadData, "bad-checksums", list.display() + problem, "get the list again from whoever published it"};
}

/// Where the list says that the file is, or else beside the list: a release page has no folders.
std::optional<RelPath> find_file(const Path& folder, const RelPath& listed) {
  for (const auto& path : {listed, RelPath(listed.name())}) {
    if (const RelPath found = spelled(folder, path); is_file(folder / found)) return found;
  }
  return std::nullopt;
}

/// A file that is here must not go unchecked because its line is damaged.
void require_no_lost_line(const Path& list, const ChecksumList& read) {
  for (const auto& entry : read_folder(list.parent())) {
    const std::string& name = entry.name;
    const auto is_listed = [&](const Checksum& checksum) { return same_name(checksum.file.name(), name); };
    if (name == list.name() || entry.info.kind == FileKind::Folder || std::ranges::any_of(read.checksums, is_listed))
      continue;
    for (const auto& line : read.other_lines) {
      const auto names_it = [&](const char* start) { return has_text(lower(line) + " ", start + lower(name) + " "); };
      if (line.starts_with('#') || !(names_it(" ") || names_it("*") || names_it("/") || names_it("\t"))) continue;
      throw bad_list(list, fmt::format(": \"{}\" names {}, but gives no SHA-256", line.substr(0, 200), name));
    }
  }
}

}  // namespace

ChecksumList parse_checksums(std::string_view bytes, const std::string& name) {
  // Lists that were joined have a byte order mark in the middle, and text from a web page has no-break spaces.
  const std::string text = replace_all(replace_all(decode_text(bytes), "\xef\xbb\xbf", ""), "\xc2\xa0", " ");
  const Strings lines = split(replace_all(text, "\r", "\n"), '\n');
  ChecksumList list;
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto line = lines[i].starts_with('#') ? std::nullopt : find_hash(lines[i]);
    std::string file = line ? name_on(*line) : "";
    if (line && file.empty()) file = name_beside(lines, i);
    if (line && file.empty()) file = file_named_by(name);
    if (const auto path = listed_path(file)) {
      list.checksums.push_back({*path, line.value().sha256});
    } else {
      list.other_lines.push_back(lines[i]);
    }
  }
  return list;
}

bool is_checksum_list(const Path& file) {
  if (!is_file(file)) return false;
  const std::string start = open_file(file)->read(0, 16 * kKiB);
  if (contains(decode_text(start), '\0')) return false;
  return has_text(lower(file.name()), "sha256") || has_text(lower(file.name()), "checksum") ||
         !parse_checksums(start, file.name()).checksums.empty();
}

std::vector<Checksum> verify_checksums(const Path& list, Reporter& reporter) {
  require_file(list, "the file");
  const ChecksumList read = read_list(list);
  if (read.checksums.empty()) {
    throw bad_list(list, read.other_lines.empty() ? " lists no files"
                                                  : fmt::format(" has no line with a SHA-256 and a file's name; it "
                                                                "starts with \"{}\"",
                                                                read.other_lines[0].substr(0, 200)));
  }
  require_no_lost_line(list, read);

  std::vector<Checksum> at_hand;
  std::vector<RelPath> missing;
  Strings problems;
  for (const auto& checksum : read.checksums) {
    const auto file = find_file(list.parent(), checksum.file);
    if (!file) missing.push_back(checksum.file);
    if (!file || std::ranges::find(at_hand, *file, &Checksum::file) != at_hand.end()) continue;
    at_hand.push_back({*file, hash_file(list.parent() / *file)});
  }
  for (const auto& found : at_hand) {
    // A line with the file's own path must hold. Of lines that only share its name, as for two platforms, one must.
    const auto is_contradicted = [&](const Checksum& line) {
      return line.file.key() == found.file.key() && line.sha256 != found.sha256;
    };
    const auto is_confirmed = [&](const Checksum& line) {
      return same_name(line.file.name(), found.file.name()) && line.sha256 == found.sha256;
    };
    if (std::ranges::any_of(read.checksums, is_contradicted) || std::ranges::none_of(read.checksums, is_confirmed))
      problems.push_back(found.file.display() + " does not match its hash");
  }
  Strings passed_over;
  for (const auto& file : missing) {
    // One part of a split file is of no use without the others.
    const auto is_sibling = [&](const Checksum& found) {
      return archive::whole_name(file.name()) &&
             archive::whole_name(file.name()) == archive::whole_name(found.file.name());
    };
    if (at_hand.empty() || std::ranges::any_of(at_hand, is_sibling)) problems.push_back(file.display() + " is missing");
    passed_over.push_back(file.display());
  }
  if (!problems.empty()) {
    throw Error(Fault::BadData, "hash-mismatch", fmt::format("{}: {}", list.display(), join_some(problems, 8)),
                "download those files again, into the list's folder");
  }
  if (!passed_over.empty()) reporter.warn("listed, but not here and so not checked: " + join_some(passed_over, 8));
  return at_hand;
}

archive::Hashes listed_bundle(const Path& folder, const std::string& name) {
  archive::Hashes all;
  for (const auto& [file, digest] : list_in(folder).checksums) all[file.str()] = digest;
  archive::Hashes found;
  found.insert(all.extract(name));
  for (size_t i = 1; all.contains(archive::part_name(name, i)); ++i)
    found.insert(all.extract(archive::part_name(name, i)));
  return found;
}

void update_checksums(Disk& disk, const Path& folder, const std::vector<archive::WrittenFile>& written,
                      const archive::Hashes& replaced, const fetch::SecretKey* key) {
  // Other runs may be packing other cells into this folder.
  const auto lock = wait_for_lock(disk, folder / ".zludapack-checksums.lock");
  ChecksumList old = list_in(folder);
  // A line with a file's own path comes before one that only shares its name.
  std::ranges::stable_partition(old.checksums, [&](const Checksum& line) { return is_file(folder / line.file); });
  archive::Hashes lines;
  for (const auto& [listed, digest] : old.checksums) {
    const auto file = find_file(folder, listed);
    if (file ? lines.emplace(file->str(), digest).first->second != digest : !replaced.contains(listed.str()))
      old.other_lines.push_back(fmt::format("{}  {}", digest.hex(), listed.str()));
  }
  for (const auto& file : written) lines[file.name] = file.sha256;
  std::string text;
  for (const auto& line : old.other_lines) text += fmt::format("{}{}\n", line.starts_with('#') ? "" : "# ", line);
  for (const auto& [file, digest] : lines) text += fmt::format("{}  {}\n", digest.hex(), file);
  publish_signed(disk, folder / kChecksumsName, text, key);
}

void require_same_signer(const Path& path, const fetch::SecretKey* key) {
  const Path signature = signature_path(path);
  const auto signer = is_file(signature) ? fetch::signer_of(open_file(signature)->read(0, 4 * kKiB)) : std::nullopt;
  if (!signer || (key != nullptr && key->public_key().id == signer->id)) return;
  throw Error(Fault::Usage, "bad-key",
              fmt::format("{} is signed with the key {}, and this run has {}", path.display(), signer->name(),
                          key != nullptr ? "another" : "none"),
              to_pass("pass that key with", {"--sign", "KEY"}).or_else("name another folder with -o"));
}

std::vector<archive::WrittenFile> publish_signed(Disk& disk, const Path& path, const std::string& text,
                                                 const fetch::SecretKey* key) {
  std::vector<archive::WrittenFile> written;
  const auto publish = [&](const Path& file, const std::string& bytes) {
    write_file(disk, file, bytes_of(bytes));
    written.push_back({file.name(), bytes.size(), sha256_of(bytes)});
  };
  require_same_signer(path, key);
  publish(path, text);
  if (key != nullptr) publish(signature_path(path), key->sign(text, path.name()));
  return written;
}

}  // namespace zludapack::pack
