"""The note that ZLUDA is about to compile, without which the first run looks like a hang."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from . import notes

# One module of torch's can be larger than this, so a smaller cache has next to nothing.
LEAST_CACHE_BYTES = 16 << 20
# Set once the note is in this window, so that children do not repeat it.
SAID = "ZLUDAPACK_HOOK_SAID"


def is_cache_cold(runtime: str) -> bool:
    """A new display driver, which brings a new runtime DLL, starts the cache over."""
    try:
        cache = os.stat(os.path.join(os.environ.get("LOCALAPPDATA", ""), "ZLUDA", "ComputeCache", "zluda.db"))
    except OSError:
        return True
    driver = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", runtime)
    return cache.st_size < LEAST_CACHE_BYTES or (os.path.isfile(driver) and os.path.getmtime(driver) > cache.st_mtime)


def is_new_here(label: str) -> bool:
    """So does another ZLUDA."""
    marker = os.path.join(notes.HERE, "announced.txt")
    with contextlib.suppress(OSError), open(marker, encoding="ascii", errors="replace") as file:
        if file.read() == label:
            return False
    # A wheel's empty marker can be a hard link into uv's cache.
    with contextlib.suppress(OSError):
        os.remove(marker)
    with contextlib.suppress(OSError), open(marker, "x", encoding="ascii") as file:
        file.write(label)
    return True


def announce(config: dict[str, Any]) -> None:
    label = f"ZLUDA {config['build']['release']} for ROCm {config['build']['rocm']}"
    if SAID not in os.environ and (is_new_here(label) or is_cache_cold(config["runtime"])):
        os.environ[SAID] = "1"
        notes.say_in_window(
            f"{label} compiles GPU kernels on its first run. That can take 30 minutes, and may look like a hang."
        )
