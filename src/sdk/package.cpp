#include "sdk/package.hpp"

#include <fmt/format.h>

#include "files/file_set.hpp"
#include "sdk/store.hpp"

namespace zludapack::sdk {
namespace {

constexpr int kMaxDepth = 64;

struct ListedFile {
  std::string key;
  std::string path;  ///< from the package's topmost folder, unchecked
  uint64_t size;
};

/// Names are written as "short|long", and a folder's as "target:source".
std::string long_name(const std::string& field) { return field.substr(field.find('|') + 1); }

std::vector<ListedFile> list_files(const MsiDatabase& database) {
  struct Folder {
    std::string parent;
    std::string name;
  };
  std::map<std::string, Folder> folders;
  for (const auto& row : database.rows("Directory", {"Directory", "Directory_Parent", "DefaultDir"}))
    folders[row[0]] = {row[1] == row[0] ? "" : row[1], long_name(row[2].substr(0, row[2].find(':')))};
  std::map<std::string, std::string> folders_by_component;
  for (const auto& row : database.rows("Component", {"Component", "Directory_"})) folders_by_component[row[0]] = row[1];

  std::vector<ListedFile> files;
  for (const auto& row : database.rows("File", {"File", "Component_", "FileName", "FileSize"})) {
    std::string path = long_name(row[2]);
    std::string id = folders_by_component[row[1]];
    for (int depth = 0; depth == 0 || !id.empty(); ++depth) {
      const auto folder = folders.find(id);
      if (folder == folders.end() || depth > kMaxDepth) throw unknown_layout(long_name(row[2]) + " has no folder");
      if (folder->second.name != ".") path.insert(0, folder->second.name + "/");
      id = folder->second.parent;
    }
    files.push_back({row[0], path, parse_number(row[3]).value_or(0)});
  }
  return files;
}

/// By key. An MSI has them only for files without a version, as four signed numbers.
std::map<std::string, std::string> list_hashes(const MsiDatabase& database) {
  std::map<std::string, std::string> hashes;
  if (!contains(database.rows("_Tables", {"Name"}), Strings{"MsiFileHash"})) return hashes;
  for (const auto& row : database.rows("MsiFileHash", {"File_", "HashPart1", "HashPart2", "HashPart3", "HashPart4"})) {
    for (size_t part = 1; part <= 4; ++part) {
      const auto number = static_cast<uint32_t>(std::strtoll(row[part].c_str(), nullptr, 10));
      for (unsigned shift = 0; shift < 32; shift += 8) hashes[row[0]] += static_cast<char>(number >> shift);
    }
  }
  return hashes;
}

/// The topmost folder that holds `sign`, with a slash at its end.
std::optional<std::string> find_root(const std::vector<ListedFile>& files, const std::string& sign) {
  std::optional<std::string> root;
  for (const auto& file : files) {
    for (size_t at = 0; at != std::string::npos && (!root || at < root->size());) {
      if (matches_glob(sign, file.path.substr(at))) root = file.path.substr(0, at);
      at = file.path.find('/', at);
      if (at != std::string::npos) ++at;
    }
  }
  return root;
}

}  // namespace

MsiPackage::MsiPackage(const Path& file, const PackageRule& rule)
    : file_(file), sign_(rule.sign), database_(open_msi(file)) {
  auto hashes = list_hashes(*database_);
  const auto files = list_files(*database_);
  const auto root = find_root(files, rule.sign);
  if (!root) throw unknown_layout(fmt::format("{} has no {}", rule.name, rule.sign));
  root_name_ = Path(*root).name();
  for (const auto& listed : files) {
    if (!same_name(listed.path.substr(0, root->size()), *root)) continue;
    const std::string path = listed.path.substr(root->size());
    if (std::ranges::none_of(rule.keep, [&](const auto& pattern) { return matches_glob(pattern, path); })) continue;
    // Windows gives an empty file a hash of zeros.
    files_by_key_.emplace(listed.key,
                          PackagedFile{RelPath(path), listed.size, listed.size > 0 ? hashes[listed.key] : ""});
    total_size_ += listed.size;
  }
}

Bytes MsiPackage::open_cabinet(const std::string& name, const Strings& media) const {
  if (has_name(media, "#" + name)) {
    // Reading a cabinet takes seeks, which a stream in an MSI does not allow.
    const auto spool = std::make_shared<Spool>();
    SpoolSink sink(*spool);
    copy(*database_->stream(name), sink);
    return spool;
  }
  if (!is_bare_name(name) || !is_file(file_.parent() / name))
    throw unknown_layout(fmt::format("{} lacks its cabinet {}", file_.name(), name));
  return open_file(file_.parent() / name);
}

void MsiPackage::read_files(const OpenPackagedFile& open) const {
  Strings media;
  Strings names;
  for (const auto& row : database_->rows("Media", {"Cabinet"})) {
    media.push_back(row[0]);
    if (!row[0].empty()) names.push_back(row[0].substr(row[0].starts_with('#') ? 1 : 0));
  }
  std::map<std::string, Bytes> cabinets;
  const auto find = [&](const std::string& name) {
    Bytes& bytes = cabinets[name];
    return bytes ? bytes : bytes = open_cabinet(name, media);
  };
  auto wanted = files_by_key_;
  const auto take = [&](const std::string& key) {
    const auto file = wanted.extract(key);
    return file ? open(file.mapped()) : nullptr;
  };
  read_cabinets(names, {find, take});
  if (!wanted.empty())
    throw unknown_layout(fmt::format("no cabinet of {} holds {}", file_.name(), wanted.begin()->second.path.str()));
}

void MsiPackage::read_files_by_msiexec(const Path& folder, const OpenPackagedFile& open) const {
  if (!lay_out_msi(file_, folder)) throw unknown_layout("msiexec cannot read " + file_.name());
  std::vector<ListedFile> laid_out;
  for (const auto& file : scan_folder(folder)) laid_out.push_back({"", file.path.str(), 0});
  const Path root = folder / find_root(laid_out, sign_).value_or("");
  for (const auto& [key, file] : files_by_key_) {
    if (!is_file(root / file.path)) throw unknown_layout("msiexec finds no " + file.path.str());
    if (const auto output = open(file)) {
      copy(*stream_of(open_file(root / file.path)), *output);
      output->close();
    }
  }
}

}  // namespace zludapack::sdk
