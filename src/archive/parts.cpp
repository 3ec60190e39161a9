#include "archive/parts.hpp"

#include <fmt/format.h>

#include "error/error.hpp"
#include "platform/files.hpp"

namespace zludapack::archive {
namespace {

constexpr size_t kMaxParts = 999;

class Joined final : public RandomAccess {
 public:
  explicit Joined(std::vector<Bytes> parts) : parts_(std::move(parts)) {
    for (const auto& part : parts_) size_ += part->size();
  }
  uint64_t size() const override { return size_; }
  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    size_t done = 0;
    for (const auto& part : parts_) {
      if (offset < part->size()) done += part->read_at(offset, buffer.subspan(done));
      offset -= std::min(offset, part->size());
    }
    return done;
  }

 private:
  std::vector<Bytes> parts_;
  uint64_t size_ = 0;
};

}  // namespace

std::optional<std::string> whole_name(const std::string& name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos || dot + 4 != name.size() || !parse_number(name.substr(dot + 1))) return std::nullopt;
  return name.substr(0, dot);
}

std::string part_name(const std::string& name, size_t number) { return fmt::format("{}.{:03}", name, number); }

bool is_part(const Path& path) { return whole_name(path.name()).has_value(); }

Bytes open_joined(const Path& path, std::string_view what) {
  require_file(path, what);
  const auto whole = whole_name(path.name());
  if (!whole) return open_file(path);
  if (path.name() != part_name(*whole, 1)) {
    throw usage_error(path.display() + " is a later part of a split file",
                      "name the first part, " + part_name(*whole, 1));
  }
  std::vector<Bytes> parts;
  const auto part = [&](size_t number) { return path.parent() / part_name(*whole, number); };
  while (is_file(part(parts.size() + 1))) parts.push_back(open_file(part(parts.size() + 1)));
  // A number that is further off may be anything, such as a backup's.
  if (is_file(part(parts.size() + 2))) {
    throw Error(Fault::BadData, "bad-archive", fmt::format("the part {} is missing", part(parts.size() + 1).name()),
                "put all of the parts in one folder");
  }
  return joined(std::move(parts));
}

Bytes joined(std::vector<Bytes> parts) { return std::make_shared<Joined>(std::move(parts)); }

PartWriter::PartWriter(Disk& disk, Path path, std::optional<uint64_t> part_size)
    : disk_(disk), path_(std::move(path)), part_size_(part_size), work_(disk, path_.parent()) {
  begin_part();
}

void PartWriter::begin_part() {
  if (written_.size() == kMaxParts)
    throw usage_error("this would take more than 999 parts", "give --split a larger size");
  written_.push_back({part_size_ ? part_name(path_.name(), written_.size() + 1) : path_.name()});
  file_ = disk_.create(work_.path() / written_.back().name);
  hash_ = std::make_unique<Sha256>(file_.get());
}

void PartWriter::end_part() {
  written_.back().sha256 = hash_->finish();
  file_->sync();
  file_->close();
}

void PartWriter::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (written_.back().size == part_size_) {
      end_part();
      begin_part();
    }
    const auto piece = bytes.substr(0, part_size_.value_or(UINT64_MAX) - written_.back().size);
    hash_->write(piece);
    written_.back().size += piece.size();
    bytes.remove_prefix(piece.size());
  }
}

std::vector<WrittenFile> PartWriter::commit(const Hashes& earlier) {
  end_part();
  const Path folder = path_.parent();
  const auto is_as = [&](const std::string& name, const Digest& digest) {
    return is_file(folder / name) && hash_file(folder / name) == digest;
  };
  Strings stale;
  for (const auto& [name, digest] : earlier) {
    if (std::ranges::count(written_, name, &WrittenFile::name) == 0 && is_as(name, digest)) stale.push_back(name);
  }
  // `open_joined` looks two numbers past the last part.
  for (size_t i = 0; part_size_ && i < written_.size() + 2; ++i) {
    const std::string name = part_name(path_.name(), i + 1);
    if (!exists(folder / name) || contains(stale, name)) continue;
    if (i < written_.size() && (earlier.contains(name) || is_as(name, written_[i].sha256))) continue;
    throw Error(Fault::Unsuitable, "in-the-way",
                (folder / name).display() + " has a part's name, and SHA256SUMS does not show it to be an earlier part",
                "rename it, or name another folder with -o");
  }
  for (const auto& name : stale) disk_.remove_file(folder / name);
  for (const auto& file : written_) work_.publish(file.name);
  return written_;
}

}  // namespace zludapack::archive
