#include "platform/files.hpp"

#include "platform/disk.hpp"
#include "platform/system.hpp"
#include "platform/windows/native.hpp"

namespace zludapack::inline platform {
namespace {

class File final : public ScratchFile {
 public:
  File(Handle file, Path path) : file_(std::move(file)), path_(std::move(path)) {
    LARGE_INTEGER size{};
    if (GetFileSizeEx(file_.get(), &size) == FALSE) throw last_error("read", path_);
    size_ = static_cast<uint64_t>(size.QuadPart);
  }

  uint64_t size() const override { return size_; }

  size_t read_at(uint64_t offset, std::span<char> buffer) const override {
    size_t done = 0;
    while (done < buffer.size()) {
      OVERLAPPED position{};
      position.Offset = static_cast<DWORD>(offset + done);
      position.OffsetHigh = static_cast<DWORD>((offset + done) >> 32U);
      DWORD count = 0;
      const auto wanted = static_cast<DWORD>(std::min(buffer.size() - done, kGiB));
      if (ReadFile(file_.get(), &buffer[done], wanted, &count, &position) == FALSE &&
          GetLastError() != ERROR_HANDLE_EOF) {
        throw last_error("read", path_);
      }
      if (count == 0) break;
      done += count;
    }
    return done;
  }

  void append(std::string_view bytes) override {
    file_.write(bytes, path_);
    size_ += bytes.size();
  }

 private:
  Handle file_;
  Path path_;
  uint64_t size_ = 0;
};

/// The entries that match a name or a pattern.
std::vector<WIN32_FIND_DATAW> find_entries(const std::wstring& pattern, const Path& folder) {
  WIN32_FIND_DATAW entry{};
  HANDLE search = FindFirstFileExW(pattern.c_str(), FindExInfoBasic, &entry, FindExSearchNameMatch, nullptr, 0);
  if (search == INVALID_HANDLE_VALUE) {
    if (is_absence(GetLastError())) return {};
    throw last_error("list", folder);
  }
  const std::shared_ptr<void> closer(search, FindClose);
  std::vector<WIN32_FIND_DATAW> entries{entry};
  while (FindNextFileW(search, &entry) != FALSE) entries.push_back(entry);
  if (GetLastError() != ERROR_NO_MORE_FILES) throw last_error("list", folder);
  return entries;
}

std::wstring inside(const Path& folder, const std::wstring& name) {
  const std::wstring base = long_form(folder);
  return base + (base.ends_with(L'\\') ? L"" : L"\\") + name;
}

/// OneDrive's files and compressed ones are reparse points too, but stand for no other path.
bool is_link(const Path& path) {
  const Handle file = open_handle(path, FILE_READ_ATTRIBUTES, kShareAll, OPEN_EXISTING,
                                  FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
  FILE_ATTRIBUTE_TAG_INFO tag{};
  if (!file || GetFileInformationByHandleEx(file.get(), FileAttributeTagInfo, &tag, sizeof tag) == FALSE) return true;
  return tag.ReparseTag == 0 || IsReparseTagNameSurrogate(tag.ReparseTag) != 0;
}

uint64_t joined(DWORD high, DWORD low) { return (uint64_t{high} << 32U) | low; }

Handle open_for_facts(const Path& path) {
  return open_handle(path, FILE_READ_ATTRIBUTES, kShareAll, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

}  // namespace

FileInfo inspect(const Path& path) {
  WIN32_FILE_ATTRIBUTE_DATA data{};
  const std::wstring name = long_form(path);
  if (GetFileAttributesExW(name.c_str(), GetFileExInfoStandard, &data) == FALSE) {
    if (is_absence(GetLastError())) return {};
    // The page file and its kin, in a drive's root.
    if (GetLastError() == ERROR_SHARING_VIOLATION) return {FileKind::Other};
    throw last_error("look at", path);
  }
  if ((data.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && is_link(path)) return {FileKind::Link};
  if ((data.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) return {FileKind::Folder};
  return {FileKind::File, joined(data.nFileSizeHigh, data.nFileSizeLow),
          joined(data.ftLastWriteTime.dwHighDateTime, data.ftLastWriteTime.dwLowDateTime)};
}

Strings names_in(const Path& folder) {
  Strings names;
  for (const auto& entry : find_entries(inside(folder, L"*"), folder)) {
    if (std::string name = narrow(entry.cFileName); name != "." && name != "..") names.push_back(std::move(name));
  }
  return names;
}

std::optional<std::string> spelling_in(const Path& folder, const std::string& name) {
  for (const auto& entry : find_entries(inside(folder, widen(name)), folder)) {
    if (same_name(narrow(entry.cFileName), name)) return narrow(entry.cFileName);
  }
  return std::nullopt;
}

Path absolute(const Path& path) { return from_long_form(long_form(path)); }

Path real_path(const Path& path) {
  const Handle file = open_for_facts(path);
  const std::wstring name = fetch_text(
      [&](wchar_t* buffer, DWORD size) { return file ? GetFinalPathNameByHandleW(file.get(), buffer, size, 0) : 0; });
  return name.empty() ? absolute(path) : from_long_form(name);
}

bool is_link_to(const Path& path, FileKind kind) {
  const Handle file = open_for_facts(path);
  BY_HANDLE_FILE_INFORMATION facts{};
  return file && GetFileInformationByHandle(file.get(), &facts) != FALSE &&
         ((facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) == (kind == FileKind::Folder);
}

uint64_t hard_link_count(const Path& path) {
  const Handle file = open_for_facts(path);
  BY_HANDLE_FILE_INFORMATION facts{};
  return file && GetFileInformationByHandle(file.get(), &facts) != FALSE ? facts.nNumberOfLinks : 0;
}

Bytes open_file(const Path& path) {
  Handle file;
  const bool opened = patiently([&] {
    file = open_handle(path, GENERIC_READ, kShareAll, OPEN_EXISTING);
    return static_cast<bool>(file);
  });
  if (!opened) throw last_error("open", path);
  return std::make_shared<File>(std::move(file), path);
}

std::unique_ptr<ScratchFile> make_scratch_file() {
  const Path path = temporary_folder() / temporary_name();
  Handle file = open_handle(path, GENERIC_READ | GENERIC_WRITE, 0, CREATE_NEW,
                            FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
  if (!file) throw last_error("create", path);
  return std::make_unique<File>(std::move(file), path);
}

}  // namespace zludapack::inline platform
