#include "platform/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "platform/posix/native.hpp"
#include "platform/system.hpp"

namespace zludapack::inline platform {
namespace {

class File final : public ScratchFile {
 public:
  File(Descriptor file, Path path) : file_(std::move(file)), path_(std::move(path)) {
    struct stat status{};
    if (::fstat(file_.get(), &status) != 0) throw last_error("read", path_);
    size_ = static_cast<uint64_t>(status.st_size);
  }
  uint64_t size() const override { return size_; }
  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    return file_.read_at(offset, buffer, path_);
  }
  void append(std::string_view bytes) override {
    file_.write(bytes, path_);
    size_ += bytes.size();
  }

 private:
  Descriptor file_;
  Path path_;
  uint64_t size_ = 0;
};

bool is_absence(int number) { return number == ENOENT || number == ENOTDIR || number == ENAMETOOLONG; }

}  // namespace

FileInfo inspect(const Path& path) {
  struct stat status{};
  if (::lstat(path.str().c_str(), &status) != 0) {
    if (is_absence(errno)) return {};
    throw last_error("look at", path);
  }
  const auto modified =
      (static_cast<uint64_t>(status.st_mtim.tv_sec) << 30U) + static_cast<uint64_t>(status.st_mtim.tv_nsec);
  if (S_ISREG(status.st_mode)) return {FileKind::File, static_cast<uint64_t>(status.st_size), modified};
  if (S_ISDIR(status.st_mode)) return {FileKind::Folder};
  return {S_ISLNK(status.st_mode) ? FileKind::Link : FileKind::Other};
}

Strings names_in(const Path& folder) {
  const std::shared_ptr<DIR> handle(::opendir(folder.str().c_str()), [](DIR* open) { open&& ::closedir(open); });
  if (!handle && is_absence(errno)) return {};
  if (!handle) throw last_error("list", folder);
  for (Strings names;;) {
    errno = 0;
    const dirent* entry = ::readdir(handle.get());
    if (entry == nullptr && errno != 0) throw last_error("list", folder);
    if (entry == nullptr) return names;
    if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
  }
}

std::optional<std::string> spelling_in(const Path& folder, const std::string& name) {
  if (inspect(folder / name).kind != FileKind::Missing) return name;
  const std::string key = fold_case(name);
  for (auto& other : names_in(folder)) {
    if (fold_case(other) == key) return std::move(other);
  }
  return std::nullopt;
}

Path absolute(const Path& path) {
  return Path(std::filesystem::absolute(path.empty() ? "." : path.str()).lexically_normal().string());
}

Path real_path(const Path& path) {
  std::error_code error;
  const auto resolved = std::filesystem::canonical(path.str(), error);
  return error ? absolute(path) : Path(resolved.string());
}

bool is_link_to(const Path& path, FileKind kind) { return inspect(real_path(path)).kind == kind; }

uint64_t hard_link_count(const Path& path) {
  struct stat status{};
  return ::stat(path.str().c_str(), &status) == 0 ? status.st_nlink : 0;
}

Bytes open_file(const Path& path) {
  return std::make_shared<File>(open_descriptor(path, O_RDONLY | O_NONBLOCK, "open"), path);
}

std::unique_ptr<ScratchFile> make_scratch_file() {
  const Path folder = temporary_folder();
  std::string name = (folder / "zludapack-XXXXXX").str();
  Descriptor file(::mkostemp(name.data(), O_CLOEXEC));
  if (file.get() < 0) throw last_error("make a file in", folder);
  ::unlink(name.c_str());
  return std::make_unique<File>(std::move(file), Path(name));
}

}  // namespace zludapack::inline platform
