#include "platform/window.hpp"

#include "platform/disk.hpp"
#include "platform/windows/native.hpp"

// This needs windows.h first.
#include <commctrl.h>

namespace zludapack::inline platform {
namespace {

constexpr int kFirstButton = 100;
constexpr int kBarSteps = 1000;

/// By its bare name, so that the manifest's version 6 is taken.
decltype(&TaskDialogIndirect) task_dialog() {
  return system_function<decltype(TaskDialogIndirect)>(L"comctl32.dll", "TaskDialogIndirect");
}

/// In a button, `&` would underline the next letter.
std::wstring button_text(const std::string& text) { return widen(replace_all(text, "&", "&&")); }

const wchar_t* text_or_none(const std::wstring& text) { return text.empty() ? nullptr : text.c_str(); }

struct RunningDialog {
  const Dialog& dialog;
  DialogProgress shown{.share = 0};

  void update(HWND window) {
    const DialogProgress now = dialog.poll();
    if (now.share.has_value() != shown.share.has_value()) {
      SendMessageW(window, TDM_SET_MARQUEE_PROGRESS_BAR, now.share ? FALSE : TRUE, 0);
      SendMessageW(window, TDM_SET_PROGRESS_BAR_MARQUEE, now.share ? FALSE : TRUE, 0);
    }
    if (now.share) {
      SendMessageW(window, TDM_SET_PROGRESS_BAR_RANGE, 0, MAKELPARAM(0, kBarSteps));
      SendMessageW(window, TDM_SET_PROGRESS_BAR_POS, static_cast<WPARAM>(*now.share * kBarSteps), 0);
    }
    if (now.text != shown.text) {
      SendMessageW(window, TDM_SET_ELEMENT_TEXT, TDE_CONTENT, reinterpret_cast<LPARAM>(widen(now.text).c_str()));
      // The taskbar shows this while the user does something else.
      SetWindowTextW(window, widen(replace_all(trim(now.text), "\n", ": ")).c_str());
    }
    shown = now;
    if (now.has_ended) SendMessageW(window, TDM_CLICK_BUTTON, IDCANCEL, 0);
  }
};

HRESULT CALLBACK on_notice(HWND window, UINT notice, WPARAM /*button*/, LPARAM /*more*/, LONG_PTR data) noexcept {
  auto& running = *reinterpret_cast<RunningDialog*>(data);  // NOLINT(performance-no-int-to-ptr)
  if (!running.dialog.poll || running.shown.has_ended) return S_OK;
  if (notice == TDN_TIMER) running.update(window);
  if (notice != TDN_BUTTON_CLICKED) return S_OK;
  running.dialog.cancel();
  return S_FALSE;
}

}  // namespace

bool leave_console_for_window() {
  HWND trial = CreateWindowExW(0, L"STATIC", L"", 0, 0, 0, 0, 0, nullptr, nullptr, nullptr, nullptr);
  if (trial == nullptr) return false;
  DestroyWindow(trial);
  if (!try_to([] { task_dialog(); }) || FreeConsole() == FALSE) return false;
  // A file that is opened later could get the number of one of these.
  for (const DWORD stream : {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) SetStdHandle(stream, nullptr);
  return true;
}

DialogAnswer show_dialog(const Dialog& dialog) {
  std::vector<std::wstring> labels;
  std::vector<TASKDIALOG_BUTTON> buttons;
  labels.reserve(dialog.buttons.size());
  buttons.reserve(dialog.buttons.size());
  for (const auto& [label, note] : dialog.buttons) {
    labels.push_back(button_text(trim(label + "\n" + note)));
    buttons.push_back({kFirstButton + static_cast<int>(buttons.size()), labels.back().c_str()});
  }
  const std::wstring title = widen(dialog.title);
  const std::wstring heading = widen(dialog.heading);
  const std::wstring text = widen(dialog.text);
  const std::wstring details = widen(dialog.details);
  const std::wstring tick_box = button_text(dialog.tick_box);
  RunningDialog running{dialog};

  TASKDIALOGCONFIG page{};
  page.cbSize = sizeof page;
  page.dwFlags = TDF_ALLOW_DIALOG_CANCELLATION | TDF_CAN_BE_MINIMIZED | TDF_EXPAND_FOOTER_AREA |
                 (buttons.empty() ? 0 : TDF_USE_COMMAND_LINKS) |
                 (dialog.poll ? TDF_SHOW_PROGRESS_BAR | TDF_CALLBACK_TIMER : 0);
  page.dwCommonButtons = dialog.poll ? TDCBF_CANCEL_BUTTON : TDCBF_CLOSE_BUTTON;
  page.pszWindowTitle = title.c_str();
  // An app's setup program has its maker's icon.
  page.hInstance = GetModuleHandleW(nullptr);
  // NOLINTBEGIN(performance-no-int-to-ptr)
  if (FindResourceW(nullptr, MAKEINTRESOURCEW(1), MAKEINTRESOURCEW(14)) != nullptr)
    page.pszMainIcon = MAKEINTRESOURCEW(1);
  if (dialog.is_problem) std::tie(page.hInstance, page.pszMainIcon) = std::pair(nullptr, TD_WARNING_ICON);
  // NOLINTEND(performance-no-int-to-ptr)
  page.pszMainInstruction = heading.c_str();
  page.pszContent = text_or_none(text);
  page.cButtons = static_cast<UINT>(buttons.size());
  page.pButtons = buttons.data();
  page.nDefaultButton = dialog.usual ? kFirstButton + static_cast<int>(*dialog.usual) : IDCLOSE;
  page.pszVerificationText = text_or_none(tick_box);
  page.pszExpandedInformation = text_or_none(details);
  page.pszExpandedControlText = page.pszCollapsedControlText = L"&Details";
  page.pfCallback = on_notice;
  page.lpCallbackData = reinterpret_cast<LONG_PTR>(&running);
  page.cxWidth = 290;  // in dialog units, which follow the screen's scaling

  int pressed = 0;
  BOOL is_ticked = FALSE;
  task_dialog()(&page, &pressed, nullptr, &is_ticked);
  if (pressed < kFirstButton) return {std::nullopt, is_ticked != FALSE};
  return {pressed - kFirstButton, is_ticked != FALSE};
}

}  // namespace zludapack::inline platform
