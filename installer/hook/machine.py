"""This PC: its HIP SDK, its GPUs, and the Windows calls that the hook needs."""

from __future__ import annotations

import contextlib
import ctypes
import fnmatch
import functools
import os
import re
import sys
import time
from typing import Any, Iterable, Iterator, NamedTuple

GPU_SEARCH_SECONDS = 10
# The hook takes the SDK off PATH, where a child process might otherwise have found it.
PARENTS_SDK = "ZLUDAPACK_HOOK_SDK"


class Sdk(NamedTuple):
    folder: str
    version: tuple[int, int]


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


def open_sdk(folder: str) -> Sdk | None:
    """Accepts a folder, or its `bin`, by the files in it."""
    folder = os.path.abspath(folder)
    if os.path.basename(folder).lower() == "bin":
        folder = os.path.dirname(folder)
    if not os.path.isfile(os.path.join(folder, "bin", "rocblas.dll")):
        return None
    defined = {}
    with contextlib.suppress(OSError), open(os.path.join(folder, "include", "hip", "hip_version.h"), "rb") as header:
        text = header.read().decode("utf-8-sig", "replace")
        defined = dict(re.findall(r"^[ \t]*#define[ \t]+HIP_VERSION_(MAJOR|MINOR)[ \t]+(\d+)", text, re.M))
    if len(defined) == 2:
        return Sdk(folder, (int(defined["MAJOR"]), int(defined["MINOR"])))
    named = re.match(r"(\d+)\.(\d+)", os.path.basename(os.path.realpath(folder)))
    return Sdk(folder, (int(named[1]), int(named[2]))) if named else None


def subfolders(folder: str, pattern: str = ".*") -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if re.fullmatch(pattern, name)]
    except OSError:
        return []


def usual_sdk_folders() -> Iterator[str]:
    """src/hip/sdk.cpp makes the same search, and tests/e2e/test_agreement.py holds the two together."""
    for entry in os.environ.get("PATH", "").split(os.pathsep):
        folder = entry.strip('" ')
        if folder and any(os.path.isfile(os.path.join(folder, "hipconfig" + end)) for end in ("", ".exe", ".bat")):
            yield os.path.dirname(os.path.abspath(folder))
    for name in ("HIP_PATH", *(f"HIP_PATH_{digits}" for digits in range(50, 160))):
        if os.environ.get(name):
            yield os.environ[name].strip('" ')
    if os.environ.get("PROGRAMFILES"):
        yield from subfolders(os.path.join(os.environ["PROGRAMFILES"], "AMD", "ROCm"))
    local = os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/AppData/Local")
    yield from subfolders(os.path.join(local, "zludapack", "sdk"), r"\d+\.\d+")


def find_sdk(build: dict[str, Any], bound: str) -> str | None:
    """The one bound at install. On another PC, the best that fits: a version known to work, then the newest."""

    def label(sdk: Sdk) -> str:
        return "%d.%d" % sdk.version

    kept = open_sdk(bound) if bound else None
    if kept:
        return kept.folder
    folders = filter(None, [os.environ.get(PARENTS_SDK), *usual_sdk_folders()])
    sdks = filter(None, map(open_sdk, folders))
    fitting = [sdk for sdk in sdks if sdk.version[0] == build["rocm"] and build["only_hip"] in ("", label(sdk))]
    return max(fitting, key=lambda sdk: (label(sdk) in build["hip"], sdk.version)).folder if fitting else None


@contextlib.contextmanager
def hip_info(sdk: str) -> Iterator[str]:
    """A hipInfo.exe that asks the same runtime as ZLUDA: the driver's, which a copy in the SDK's `bin` would hide."""
    program = os.path.join(sdk, "bin", "hipInfo.exe")
    runtimes = [os.path.basename(path) for path in subfolders(os.path.dirname(program), r"(?i)amdhip64(_\d+)?\.dll")]
    if not any(os.path.isfile(os.path.join(system_folder(), name)) for name in runtimes):
        yield program
        return
    import shutil
    import tempfile

    folder = tempfile.mkdtemp()
    try:
        yield shutil.copyfile(program, os.path.join(folder, "hipInfo.exe"))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def list_gpus(sdk: str | None, choices: Iterable[int | None]) -> Iterator[list[dict[str, str]]]:
    """What hipInfo.exe lists with each HIP_VISIBLE_DEVICES in turn, until it fails or time is up. None sets nothing."""
    import subprocess

    if not sdk:
        return
    deadline = time.monotonic() + GPU_SEARCH_SECONDS
    path = os.path.join(sdk, "bin") + os.pathsep + os.environ.get("PATH", "")
    with contextlib.suppress(OSError, subprocess.TimeoutExpired), hip_info(sdk) as program:
        for choice in choices:
            output = subprocess.run(
                [program],
                env={**os.environ, "PATH": path, **({} if choice is None else {"HIP_VISIBLE_DEVICES": str(choice)})},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                timeout=max(deadline - time.monotonic(), 0),
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            ).stdout.decode(errors="replace")
            blocks = re.split(r"(?m)^device#", output)[1:]
            gpus = [dict(re.findall(r"^(\w+):[ \t]*(.*?)[ \t\r]*$", block, re.M)) for block in blocks]
            yield [{**gpu, "gcnArchName": gpu.get("gcnArchName", "").split(":")[0]} for gpu in gpus]


@functools.lru_cache(maxsize=None)
def visible_targets() -> list[str]:
    """The target of each card, in torch's order. ZLUDA itself calls every card compute capability 8.8."""
    return [gpu["gcnArchName"] for gpus in list_gpus(os.environ.get(PARENTS_SDK), [None]) for gpu in gpus]


def is_first_integrated(sdk: str | None, targets: list[str]) -> bool:
    """By HIP's flag or by the target. True also if HIP does not tell, since most PCs with two GPUs are such."""
    return all(
        gpu.get("isIntegrated") == "1" or any(fnmatch.fnmatchcase(gpu["gcnArchName"], each) for each in targets)
        for gpus in list_gpus(sdk, [0])
        for gpu in gpus
    )


def visible_index(bound: dict[str, Any], sdk: str | None) -> int:
    """The HIP_VISIBLE_DEVICES that selects the recorded GPU today, as drivers can change the order.

    One with the index -1 was seen only in Windows' list, which may spell its name in another way.
    """
    recorded = int(bound["index"])
    indices = [recorded] * (recorded >= 0) + [other for other in range(8) if other != recorded]
    same_model, same_target = [], []
    for index, gpus in zip(indices, list_gpus(sdk, indices)):
        for gpu in gpus:
            if (gpu.get("Name"), gpu["gcnArchName"]) == (bound["name"], bound["gfx"]):
                if recorded < 0 or gpu.get("pciBusID") == str(bound["pci_bus"]):
                    return index
                same_model.append(index)
            elif recorded < 0 and gpu["gcnArchName"] == bound["gfx"]:
                same_target.append(index)
    return [*same_model, *same_target, recorded][0]
