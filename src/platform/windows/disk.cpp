// This needs windows.h first.
#include <winternl.h>

#include "platform/disk.hpp"
#include "platform/files.hpp"
#include "platform/windows/native.hpp"
#include "util/threads.hpp"

namespace zludapack::inline platform {
namespace {

class WindowsFile final : public OutputFile {
 public:
  WindowsFile(const Path& path, DWORD disposition)
      : file_(open_handle(path, GENERIC_WRITE, FILE_SHARE_READ, disposition)), path_(path) {
    if (!file_) fail_to_make("create", path);
  }
  void write(std::string_view bytes) override { file_.write(bytes, path_); }
  void sync() override {
    if (FlushFileBuffers(file_.get()) == FALSE) throw last_error("write", path_);
  }
  void close() override {
    if (CloseHandle(file_.release()) == FALSE) throw last_error("write", path_);
  }

 private:
  Handle file_;
  Path path_;
};

class WindowsLock final : public FileLock {
 public:
  explicit WindowsLock(Handle file) : file_(std::move(file)) {}

 private:
  Handle file_;
};

void move(const Path& from, const Path& to, DWORD flags) {
  const std::wstring source = long_form(from);
  const std::wstring target = long_form(to);
  if (!patiently(
          [&] { return MoveFileExW(source.c_str(), target.c_str(), flags | MOVEFILE_WRITE_THROUGH) != FALSE; })) {
    const DWORD number = GetLastError();
    throw last_error("move " + from.display() + " to", to, number);
  }
}

/// Windows will not delete what is read-only, and OneDrive marks folders so. Hard links share that mark, so it is put
/// back before the handle closes.
bool delete_read_only(const Path& path, DWORD attributes) {
  const Handle file = open_handle(path, DELETE | FILE_WRITE_ATTRIBUTES, kShareAll, OPEN_EXISTING,
                                  FILE_FLAG_OPEN_REPARSE_POINT | FILE_FLAG_BACKUP_SEMANTICS);
  const auto mark = [&](DWORD value) {
    FILE_BASIC_INFO basic{};
    basic.FileAttributes = value;
    return SetFileInformationByHandle(file.get(), FileBasicInfo, &basic, sizeof basic) != FALSE;
  };
  if (!file || !mark(FILE_ATTRIBUTE_NORMAL)) return false;
  FILE_DISPOSITION_INFO disposition{TRUE};
  const bool deleted =
      SetFileInformationByHandle(file.get(), FileDispositionInfo, &disposition, sizeof disposition) != FALSE;
  const DWORD number = GetLastError();
  mark(attributes);
  SetLastError(number);
  return deleted;
}

/// A file, a link or an empty folder.
bool delete_entry(const Path& path) {
  const std::wstring name = long_form(path);
  return patiently([&] {
    const DWORD attributes = GetFileAttributesW(name.c_str());
    if (attributes == INVALID_FILE_ATTRIBUTES) return is_absence(GetLastError());
    if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) return delete_read_only(path, attributes);
    return ((attributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? RemoveDirectoryW : DeleteFileW)(name.c_str()) != FALSE;
  });
}

class WindowsDisk final : public Disk {
 public:
  std::unique_ptr<OutputFile> create(const Path& path) override {
    return std::make_unique<WindowsFile>(path, CREATE_NEW);
  }

  std::unique_ptr<OutputFile> append(const Path& path) override {
    return std::make_unique<WindowsFile>(path, OPEN_ALWAYS);
  }

  void rename(const Path& from, const Path& to) override { move(from, to, 0); }

  void replace(const Path& from, const Path& to) override { move(from, to, MOVEFILE_REPLACE_EXISTING); }

  bool link(const Path& existing, const Path& path) override {
    return CreateHardLinkW(long_form(path).c_str(), long_form(existing).c_str(), nullptr) != FALSE;
  }

  void remove_file(const Path& path) override {
    if (!delete_entry(path)) throw last_error("remove", path);
  }

  bool make_folder(const Path& path) override {
    const std::wstring name = long_form(path);
    if (CreateDirectoryW(name.c_str(), nullptr) != FALSE) return true;
    const DWORD number = GetLastError();
    if (number == ERROR_ALREADY_EXISTS && is_folder(path)) return false;
    fail_to_make("make the folder", path, number);
  }

  void remove_folder(const Path& path) override {
    if (inspect(path).kind != FileKind::Folder || !names_in(path).empty()) return;
    if (!delete_entry(path) && GetLastError() != ERROR_DIR_NOT_EMPTY && !is_absence(GetLastError()))
      throw last_error("remove the folder", path);
  }

  // Windows has no call for this. NTFS logs changes to folders in order, and each of our renames is written through.
  void sync_folder(const Path& /*path*/) override {}

  std::unique_ptr<FileLock> try_lock(const Path& path) override {
    Handle file;
    // Patiently, because access is denied for a moment while the last holder's file is being deleted.
    const bool answered = patiently([&] {
      file = open_handle(path, GENERIC_WRITE, 0, OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT);
      return file || GetLastError() == ERROR_SHARING_VIOLATION;
    });
    if (!answered) fail_to_make("create", path);
    return file ? std::make_unique<WindowsLock>(std::move(file)) : nullptr;
  }
};

/// Hands a file's data to the drive, without waiting for the drive to empty its own cache. Wine lacks the call.
bool write_out(HANDLE file) {
  using Flush = NTSTATUS(NTAPI*)(HANDLE, ULONG, void*, ULONG, IO_STATUS_BLOCK*);
  static const auto flush = reinterpret_cast<Flush>(
      reinterpret_cast<void (*)()>(GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "NtFlushBuffersFileEx")));
  constexpr ULONG kNoSync = 2;  // FLUSH_FLAGS_NO_SYNC
  IO_STATUS_BLOCK status{};
  return flush != nullptr && flush(file, kNoSync, nullptr, 0, &status) == 0;
}

void flush_file(const Path& path, bool whole_way) {
  check_interrupt();
  Handle file;
  const bool opened = patiently([&] {
    file = open_handle(path, GENERIC_WRITE, kShareAll, OPEN_EXISTING);
    return static_cast<bool>(file);
  });
  if (opened && !whole_way && write_out(file.get())) return;
  if (!opened || FlushFileBuffers(file.get()) == FALSE) throw last_error("write", path);
}

void gather_files(const Path& folder, const Path& except, std::vector<Path>& files) {
  for (const auto& [name, info] : read_folder(folder)) {
    if (info.kind == FileKind::Folder && folder / name != except) gather_files(folder / name, except, files);
    // We have not written a linked file, and must not open it for writing: another app may load it.
    if (info.kind == FileKind::File && (info.size < kSmallestLinkedFile || hard_link_count(folder / name) < 2))
      files.push_back(folder / name);
  }
}

}  // namespace

Disk& real_disk() {
  static WindowsDisk disk;
  return disk;
}

Drive drive_of(const Path& folder) {
  const Path real = real_path(folder);
  const std::wstring name = long_form(real) + (real.str().ends_with('/') ? L"" : L"\\");
  std::wstring root(name.size() + 1, L'\0');
  ULARGE_INTEGER space{};
  if (GetDiskFreeSpaceExW(name.c_str(), &space, nullptr, nullptr) == FALSE) return {};
  GetVolumePathNameW(name.c_str(), root.data(), static_cast<DWORD>(root.size()));
  std::array<wchar_t, MAX_PATH + 1> format{};
  const Handle handle = open_handle(real, FILE_READ_ATTRIBUTES, kShareAll, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  GetVolumeInformationByHandleW(handle.get(), nullptr, 0, nullptr, nullptr, nullptr, format.data(), MAX_PATH);
  return {"volume " + fold_case(narrow(root.c_str())), space.QuadPart, !has_text(narrow(format.data()), "FAT")};
}

// Only an administrator may flush a whole volume. So each file is written out, and the last empties the drive's cache.
void SafeDisk::sync_tree(const Path& folder, const Path& except) {
  std::vector<Path> files;
  gather_files(folder, except, files);
  if (files.empty()) return;
  constexpr unsigned kWaitingAtOnce = 8;
  parallel_for(files.size() - 1, kWaitingAtOnce, [&](size_t i) { flush_file(files[i], false); });
  flush_file(files.back(), true);
}

}  // namespace zludapack::inline platform
