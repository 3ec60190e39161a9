// A stand-in for msiexec.exe, since Wine's has no /a. It takes only the quoting that Windows' takes, and moves the
// folder `laid-out` beside the package to the target.
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

/// Ends the value that follows `start` at its closing quote, and moves `line` past it.
static wchar_t* quoted_after(wchar_t** line, const wchar_t* start) {
  wchar_t* found = wcsstr(*line, start);
  wchar_t* end = found == NULL ? NULL : wcschr(found + wcslen(start), L'"');
  if (end == NULL) ExitProcess(ERROR_INVALID_COMMAND_LINE);
  *end = 0;
  *line = end + 1;
  return found + wcslen(start);
}

int main(void) {
  static wchar_t source[1100];
  wchar_t* line = GetCommandLineW();
  _snwprintf(source, 1099, L"%ls\\..\\laid-out", quoted_after(&line, L" /a \""));
  return MoveFileW(source, quoted_after(&line, L" /qn TARGETDIR=\"")) ? 0 : ERROR_INSTALL_FAILURE;
}
