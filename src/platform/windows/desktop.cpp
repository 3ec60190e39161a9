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

class Shortcut {
 public:
  explicit Shortcut(Path file) : file_(std::move(file)) {
    start_com();
    check(CoCreateInstance(CLSID_ShellLink, nullptr, CLSCTX_INPROC_SERVER, IID_PPV_ARGS(&link_)));
    check(link_.As(&stored_));
  }

  /// Empty if there is no such shortcut.
  Path target() const {
    std::array<wchar_t, MAX_PATH> buffer{};
    if (SUCCEEDED(stored_->Load(widen(file_.display()).c_str(), STGM_READ)))
      link_->GetPath(buffer.data(), MAX_PATH, nullptr, 0);
    return Path(narrow(buffer.data()));
  }

  void write(const Path& program, const Path& icon) const {
    check(link_->SetPath(widen(program.display()).c_str()));
    check(link_->SetWorkingDirectory(widen(program.parent().display()).c_str()));
    if (!icon.empty()) check(link_->SetIconLocation(widen(icon.display()).c_str(), 0));
    check(stored_->Save(widen(file_.display()).c_str(), TRUE));
  }

 private:
  void check(HRESULT result) const {
    if (FAILED(result)) throw last_error("make the shortcut", file_, HRESULT_CODE(result));
  }

  Path file_;
  ComPtr<IShellLinkW> link_;
  ComPtr<IPersistFile> stored_;
};

Path folder_for(ShortcutPlace place) {
  wchar_t* found = nullptr;
  const HRESULT result = SHGetKnownFolderPath(place == ShortcutPlace::Desktop ? FOLDERID_Desktop : FOLDERID_Programs,
                                              KF_FLAG_CREATE, nullptr, &found);
  if (FAILED(result)) throw last_error("find the folder for", Path("a shortcut"), HRESULT_CODE(result));
  return take_path(found);
}

constexpr std::wstring_view kListOfApps = L"Software\\Microsoft\\Windows\\CurrentVersion\\Uninstall";
constexpr std::string_view kOurPrefix = "zludapack-app-";

std::wstring key_of_app(const std::string& name) {
  return std::wstring(kListOfApps) + L"\\" + widen(std::string(kOurPrefix) + name);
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

void make_shortcut(ShortcutPlace place, const std::string& name, const Path& program, const Path& icon) {
  for (int number = 1;; ++number) {
    const Path file = folder_for(place) / (name + (number > 1 ? " " + std::to_string(number) : "") + ".lnk");
    const Shortcut shortcut(file);
    // One that leads nowhere may be for a drive that is not plugged in.
    if (inspect(file).kind == FileKind::Missing) return shortcut.write(program, icon);
    if (same_name(shortcut.target().str(), program.str())) return;
  }
}

std::vector<Path> shortcuts_into(const Path& folder) {
  std::vector<Path> found;
  for (const Path& place : {folder_for(ShortcutPlace::Desktop), folder_for(ShortcutPlace::StartMenu)}) {
    for (const auto& name : list_folder(place, "*.lnk")) {
      const Path target = Shortcut(place / name).target();
      if (matches_glob("*.cmd", target.name()) && same_name(target.parent().str(), folder.str()))
        found.push_back(place / name);
    }
  }
  return found;
}

void list_app(const ListedApp& app) {
  const auto set = [&](const wchar_t* name, DWORD kind, const void* value, size_t size) {
    const LSTATUS status =
        RegSetKeyValueW(HKEY_CURRENT_USER, key_of_app(app.name).c_str(), name, kind, value, static_cast<DWORD>(size));
    if (status != ERROR_SUCCESS) throw last_error("add to Windows' list of apps", app.folder, status);
  };
  // Windows shows it once it has a name.
  for (const auto& [name, text] : {std::pair(L"InstallLocation", app.folder.display()),
                                   {L"UninstallString", app.removal},
                                   {L"DisplayIcon", app.icon.display()},
                                   {L"DisplayName", app.title}}) {
    const std::wstring wide = widen(text);
    set(name, REG_SZ, wide.c_str(), (wide.size() + 1) * sizeof(wchar_t));
  }
  for (const auto& [name, number] :
       {std::pair(L"EstimatedSize", static_cast<DWORD>(app.size / kKiB)), {L"NoModify", 1}, {L"NoRepair", 1}})
    set(name, REG_DWORD, &number, sizeof number);
}

std::map<std::string, Path> listed_apps() {
  std::map<std::string, Path> apps;
  HKEY list = nullptr;
  if (RegOpenKeyExW(HKEY_CURRENT_USER, std::wstring(kListOfApps).c_str(), 0, KEY_READ, &list) != ERROR_SUCCESS)
    return apps;
  const std::shared_ptr<void> closer(nullptr, [&](void*) { RegCloseKey(list); });
  std::array<wchar_t, 256> key{};
  for (DWORD at = 0; RegEnumKeyW(list, at, key.data(), key.size()) == ERROR_SUCCESS; ++at) {
    const std::string name = narrow(key.data());
    std::array<wchar_t, 4096> folder{};
    DWORD size = sizeof folder;
    if (name.starts_with(kOurPrefix) && RegGetValueW(list, key.data(), L"InstallLocation", RRF_RT_REG_SZ, nullptr,
                                                     folder.data(), &size) == ERROR_SUCCESS)
      apps[name.substr(kOurPrefix.size())] = Path(narrow(folder.data()));
  }
  return apps;
}

void unlist_app(const std::string& name) { RegDeleteKeyW(HKEY_CURRENT_USER, key_of_app(name).c_str()); }

}  // namespace zludapack::inline platform
