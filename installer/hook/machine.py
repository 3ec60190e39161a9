"""This PC: its HIP SDK, its GPUs, and the Windows calls that the hook needs."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import sys
import time
from typing import Any, Iterator

GPU_SEARCH_SECONDS = 10
# The hook takes the SDK off PATH, where a child process might otherwise have found it.
PARENTS_SDK = "ZLUDAPACK_HOOK_SDK"


def kernel32() -> Any:
    return getattr(ctypes, "WinDLL")("kernel32", use_last_error=True)  # noqa: B009


def system_folder() -> str:
    return os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")


def load_library(path: str, flags: int) -> int:
    """Returns Windows' error code, or 0."""
    assert sys.platform == "win32"
    windows = kernel32()
    windows.LoadLibraryExW.restype = ctypes.c_void_p
    # Or a damaged DLL opens a dialog, and waits.
    mode = windows.SetErrorMode(1)
    loaded = windows.LoadLibraryExW(path, None, flags)
    code = ctypes.get_last_error()
    windows.SetErrorMode(mode)
    return 0 if loaded else code


def ansi_name(path: str) -> str:
    """rocBLAS opens its files through the code page, so other letters need the 8.3 name."""
    with contextlib.suppress(UnicodeError):
        path.encode("mbcs")
        return path
    short = ctypes.create_unicode_buffer(32768)
    return short.value if kernel32().GetShortPathNameW(path, short, len(short)) else path


def sdk_version(folder: str) -> tuple[int, int] | None:
    if not os.path.isfile(os.path.join(folder, "bin", "rocblas.dll")):
        return None
    found = None
    with contextlib.suppress(OSError), open(os.path.join(folder, "include", "hip", "hip_version.h"), "rb") as header:
        found = re.search(
            rb"define\s+HIP_VERSION_MAJOR\s+(\d+).*?define\s+HIP_VERSION_MINOR\s+(\d+)", header.read(), re.S
        )
    found = found or re.match(rb"(\d+)\.(\d+)", os.fsencode(os.path.basename(os.path.realpath(folder))))
    return (int(found[1]), int(found[2])) if found else None


def usual_sdk_folders() -> Iterator[str]:
    for name, value in os.environ.items():
        if name == PARENTS_SDK or re.fullmatch(r"HIP_PATH(_\d+)?", name):
            yield value.strip('" ')
    for entry in os.environ.get("PATH", "").split(os.pathsep):
        folder = os.path.normpath(entry.strip('"'))
        if any(os.path.isfile(os.path.join(folder, "hipconfig" + end)) for end in ("", ".exe", ".bat")):
            yield os.path.dirname(folder)
    rocm = os.path.join(os.environ.get("PROGRAMFILES", r"C:\Program Files"), "AMD", "ROCm")
    if os.path.isdir(rocm):
        yield from (os.path.join(rocm, name) for name in os.listdir(rocm))


def find_sdk(build: dict[str, Any], bound: str) -> str | None:
    """The one bound at install. On another PC, the best that fits: a version known to work, then the newest."""
    if bound and sdk_version(bound):
        return os.path.normpath(bound)
    fitting = []
    for folder in usual_sdk_folders():
        version = sdk_version(folder)
        label = "%d.%d" % (version or (0, 0))
        if version and version[0] == build["rocm"] and build["only_hip"] in ("", label):
            fitting.append((label in build["hip"], version, os.path.abspath(folder)))
    return max(fitting)[2] if fitting else None


def visible_index(gpu: dict[str, Any], sdk: str | None) -> int:
    """The HIP_VISIBLE_DEVICES that selects the recorded GPU today, as drivers can change the order."""
    import subprocess

    recorded = int(gpu["index"])
    if sdk is None:
        return recorded
    deadline = time.monotonic() + GPU_SEARCH_SECONDS
    same_model = None
    for index in [recorded] + [other for other in range(8) if other != recorded]:
        try:
            output = subprocess.run(
                [os.path.join(sdk, "bin", "hipInfo.exe")],
                env={**os.environ, "HIP_VISIBLE_DEVICES": str(index)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                timeout=max(deadline - time.monotonic(), 0),
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.TimeoutExpired):
            break
        facts = dict(re.findall(r"^(Name|pciBusID|gcnArchName):[ \t]*(.*?)\s*$", output, re.M))
        if (facts.get("Name"), facts.get("gcnArchName", "").split(":")[0]) == (gpu["name"], gpu["gfx"]):
            if facts.get("pciBusID") == str(gpu["pci_bus"]):
                return index
            same_model = index if same_model is None else same_model
    return recorded if same_model is None else same_model
