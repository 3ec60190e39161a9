"""Run by `zludapack doctor --probe` in the environment's Python. Each line that it means for us starts with @."""

from __future__ import annotations

import ctypes
import glob
import importlib.util
import os
import sys
from typing import Any


def tell(word: str, text: object) -> None:
    os.write(1, f"\n@{word} {' '.join(str(text).split())}\n".encode(errors="replace"))


def load_each_dll(folder: str) -> None:
    """One by one, so that a crash or a hang names its DLL. A failure is left to the import, which searches wider."""
    assert sys.platform == "win32"
    for name in ("_zludapack", "_zluda_runtime"):
        if name in sys.modules:
            tell("step", "loading ZLUDA")
            importlib.import_module(name + ".launch").prepare(folder)
    for path in sorted(glob.glob(os.path.join(glob.escape(folder), "lib", "*.dll"))):
        tell("step", f"loading {os.path.basename(path)}")
        try:
            ctypes.WinDLL(path)
        except OSError as error:
            tell("note", error)


def multiply(torch: Any) -> None:
    if not torch.cuda.is_available():
        raise RuntimeError("torch.cuda.is_available() is False")
    tell("device", torch.cuda.get_device_name(0))
    left = torch.tensor([[1.0, 2.0], [3.0, 4.0]], device="cuda")
    right = torch.tensor([[5.0, 6.0], [7.0, 8.0]], device="cuda")
    product = (left @ right).cpu().tolist()
    tell("right" if product == [[19.0, 22.0], [43.0, 50.0]] else "wrong", product)


def main() -> None:
    # `python -c` puts the current folder first, and the app's Python would not look there.
    sys.path[:] = filter(None, sys.path)
    try:
        spec = importlib.util.find_spec("torch")
        if spec and spec.origin:
            load_each_dll(os.path.dirname(spec.origin))
        tell("step", "importing torch")
        torch = importlib.import_module("torch")
        tell("step", "multiplying two matrices on the GPU")
        multiply(torch)
    except Exception as error:
        tell("failed", f"{type(error).__name__}: {error}")


main()
