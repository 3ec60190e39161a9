#include "platform/disk.hpp"

#include "platform/files.hpp"
#include "platform/windows/native.hpp"
#include "util/threads.hpp"

// This needs windows.h first.
#include <winternl.h>

namespace zludapack {
namespace {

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

void gather_files(const Path& folder, std::vector<Path>& files) {
  for (const auto& [name, info] : read_folder(folder)) {
    if (info.kind == FileKind::Folder) gather_files(folder / name, files);
    if (info.kind == FileKind::File) files.push_back(folder / name);
  }
}

}  // namespace

Drive drive_of(const Path& folder) {
  const Path real = real_path(folder);
  const std::wstring name = long_form(real) + (real.str().ends_with('/') ? L"" : L"\\");
  std::wstring root(name.size() + 1, L'\0');
  ULARGE_INTEGER room{};
  if (GetDiskFreeSpaceExW(name.c_str(), &room, nullptr, nullptr) == FALSE) return {};
  GetVolumePathNameW(name.c_str(), root.data(), static_cast<DWORD>(root.size()));
  return {"volume " + fold_case(narrow(root.c_str())), room.QuadPart};
}

// Only an administrator may flush a whole volume. So each file is written out, and the last empties the drive's cache.
void SafeDisk::sync_tree(const Path& folder) {
  std::vector<Path> files;
  gather_files(folder, files);
  if (files.empty()) return;
  constexpr unsigned kWaitingAtOnce = 8;
  parallel_for(files.size() - 1, kWaitingAtOnce, [&](size_t i) { flush_file(files[i], false); });
  flush_file(files.back(), true);
}

}  // namespace zludapack
