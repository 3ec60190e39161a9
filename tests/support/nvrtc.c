// A stand-in for the nvrtc.dll of ZLUDA 3.8.5 and later: it passes its work on to NVIDIA's, or fails with 11.
#include <windows.h>

__declspec(dllexport) int nvrtcCreateProgram(void) {
  static wchar_t name[2048];
  HMODULE original = LoadLibraryW(GetEnvironmentVariableW(L"ZLUDA_NVRTC_LIB", name, 2048) ? name : L"nvrtc_cuda.dll");
  if (original == NULL || GetProcAddress(original, "isZluda") != NULL) return 11;
  return 1000 + (int)GetProcAddress(original, "nvrtcCreateProgram")();
}

__declspec(dllexport) int isZluda(void) { return 1; }
