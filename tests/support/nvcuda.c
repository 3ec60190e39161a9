// A stand-in for ZLUDA's nvcuda.dll, with enough of the driver's interface for NVIDIA's cudart to start on it.
#include <windows.h>

enum { kNoDevice = 100, kNotSupported = 801 };
static int times_initialised;

__declspec(dllexport) int timesInitialised(void) { return times_initialised; }

__declspec(dllexport) int cuInit(unsigned flags) {
  (void)flags;
  ++times_initialised;
  return kNoDevice;
}

__declspec(dllexport) int cuDriverGetVersion(int* version) {
  *version = 12020;
  return 0;
}

static int refuse(void) { return kNotSupported; }

__declspec(dllexport) int cuGetProcAddress(const char* name, FARPROC* function) {
  *function = GetProcAddress(GetModuleHandleW(L"nvcuda.dll"), name);
  if (*function == NULL) *function = (FARPROC)(void (*)(void))refuse;
  return 0;
}
