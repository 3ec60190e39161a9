// A stand-in for msiexec.exe, since Wine's has no /a. It takes only the quoting that Windows' takes, and moves the
// folder `laid-out` beside the package to the target.
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

int main(void) {
  static wchar_t package[1024];
  static wchar_t target[1024];
  static wchar_t source[1100];
  const wchar_t* arguments = wcsstr(GetCommandLineW(), L" /a ");
  if (arguments == NULL ||
      swscanf(arguments, L" /a \"%1023l[^\"]\" /qn TARGETDIR=\"%1023l[^\"]\"", package, target) != 2) {
    return ERROR_INVALID_COMMAND_LINE;
  }
  _snwprintf(source, 1099, L"%ls\\..\\laid-out", package);
  return MoveFileW(source, target) ? 0 : ERROR_INSTALL_FAILURE;
}
