#include "platform/windows/native.hpp"
// After windows.h.
#include <shellapi.h>
#include <shlobj.h>
#include <wrl/client.h>

#include "platform/files.hpp"
#include "platform/system.hpp"
#include "platform/window.hpp"
#include "util/url.hpp"

namespace zludapack::inline platform {
namespace {

using Microsoft::WRL::ComPtr;

/// It stays ready until the program ends.
bool start_com() { return SUCCEEDED(CoInitializeEx(nullptr, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE)); }

Path take_path(wchar_t* name) {
  Path path(narrow(name));
  CoTaskMemFree(name);
  return path;
}

void open_in_shell(const std::string& target, const std::string& arguments, const Path& place) {
  start_com();
  const std::wstring file = widen(target);
  const std::wstring parameters = widen(arguments);
  const std::wstring folder = widen(place.display());
  SHELLEXECUTEINFOW request{.cbSize = sizeof request,
                            .fMask = SEE_MASK_NOASYNC | SEE_MASK_FLAG_NO_UI,
                            .lpFile = file.c_str(),
                            .lpParameters = parameters.empty() ? nullptr : parameters.c_str(),
                            .lpDirectory = folder.empty() ? nullptr : folder.c_str(),
                            .nShow = SW_SHOWNORMAL};
  // The program would inherit this one's silence about its faults.
  const UINT mode = SetErrorMode(0);
  const DWORD failure = ShellExecuteExW(&request) == FALSE ? GetLastError() : ERROR_SUCCESS;
  SetErrorMode(mode);
  if (failure != ERROR_SUCCESS) throw last_error("open", Path(target), failure);
}

}  // namespace

std::optional<Path> pick_folder(const std::string& title) {
  if (!start_com()) return std::nullopt;
  ComPtr<IFileOpenDialog> dialog;
  if (FAILED(CoCreateInstance(CLSID_FileOpenDialog, nullptr, CLSCTX_INPROC_SERVER, IID_PPV_ARGS(&dialog))))
    return std::nullopt;
  dialog->SetOptions(FOS_PICKFOLDERS | FOS_FORCEFILESYSTEM | FOS_PATHMUSTEXIST | FOS_NOCHANGEDIR);
  dialog->SetTitle(widen(title).c_str());
  ComPtr<IShellItem> item;
  wchar_t* name = nullptr;
  if (FAILED(dialog->Show(GetConsoleWindow())) || FAILED(dialog->GetResult(&item)) ||
      FAILED(item->GetDisplayName(SIGDN_FILESYSPATH, &name)))
    return std::nullopt;
  return take_path(name);
}

void copy_to_clipboard(const std::string& text) {
  const std::wstring wide = widen(replace_all(text, "\n", "\r\n"));
  // Without a window to own it, the clipboard takes nothing.
  HWND owner = CreateWindowExW(0, L"STATIC", L"", 0, 0, 0, 0, 0, HWND_MESSAGE, nullptr, nullptr, nullptr);
  if (OpenClipboard(owner) != FALSE) {
    HGLOBAL memory = GlobalAlloc(GMEM_MOVEABLE | GMEM_ZEROINIT, (wide.size() + 1) * sizeof(wchar_t));
    if (auto* start = static_cast<wchar_t*>(GlobalLock(memory))) wide.copy(start, wide.size());
    GlobalUnlock(memory);
    EmptyClipboard();
    SetClipboardData(CF_UNICODETEXT, memory);
    CloseClipboard();
  }
  DestroyWindow(owner);
}

void open_on_desktop(const std::string& target) {
  open_in_shell(target, "", is_url(target) ? Path() : Path(target).parent());
}

void open_command_window(const Path& folder, const RelPath& script) {
  open_in_shell((windows_system_folder().value() / "cmd.exe").display(), "/k \"" + script.display() + "\"", folder);
}

void make_desktop_shortcut(const std::string& name, const Path& program) {
  const auto check = [&](HRESULT result) {
    if (FAILED(result)) throw last_error("make a shortcut to", program, HRESULT_CODE(result));
  };
  start_com();
  wchar_t* found = nullptr;
  check(SHGetKnownFolderPath(FOLDERID_Desktop, KF_FLAG_CREATE, nullptr, &found));
  const Path desktop = take_path(found);
  for (int number = 1;; ++number) {
    ComPtr<IShellLinkW> link;
    ComPtr<IPersistFile> file;
    check(CoCreateInstance(CLSID_ShellLink, nullptr, CLSCTX_INPROC_SERVER, IID_PPV_ARGS(&link)));
    check(link.As(&file));
    const Path place = desktop / (name + (number > 1 ? " " + std::to_string(number) : "") + ".lnk");
    const std::wstring wide_place = widen(place.display());
    std::array<wchar_t, MAX_PATH> buffer{};
    if (SUCCEEDED(file->Load(wide_place.c_str(), STGM_READ))) link->GetPath(buffer.data(), MAX_PATH, nullptr, 0);
    if (same_name(narrow(buffer.data()), program.display())) return;
    // One that leads nowhere may be for a drive that is not plugged in.
    if (inspect(place).kind == FileKind::Missing) {
      check(link->SetPath(widen(program.display()).c_str()));
      check(link->SetWorkingDirectory(widen(program.parent().display()).c_str()));
      return check(file->Save(wide_place.c_str(), TRUE));
    }
  }
}

}  // namespace zludapack::inline platform
