"""Runs what start-app.json names: a script in the folder `app`, or "package.module:function"."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import runpy
import sys
from typing import NoReturn

ROOT = os.path.dirname(os.path.abspath(__file__))
# As zludapack's own, for a PC that is not suitable.
UNSUITABLE = 5
NO_CARD = ("Found no NVIDIA driver", "No CUDA GPUs are available", "No HIP GPUs are available", "driver on your system")


def run(target: str) -> object:
    app = os.path.join(ROOT, "app")
    module, is_function, names = target.partition(":")
    if is_function:
        sys.path.insert(0, app)
        function = functools.reduce(getattr, names.split("."), importlib.import_module(module))
        return function()  # type: ignore[operator]
    script = os.path.normpath(os.path.join(app, target))
    sys.path[:0] = [os.path.dirname(script), app]
    runpy.run_path(script, run_name="__main__")
    return 0


def was_double_clicked() -> bool:
    """Then the window has only the launcher and this Python, and closes with them."""
    import ctypes

    on_console = ctypes.WinDLL("kernel32").GetConsoleProcessList((ctypes.c_ulong * 3)(), 3)
    return bool(on_console == 2 and sys.stdin and sys.stdin.isatty())


def lacks_sdk() -> bool:
    """Only a build on ZLUDA has this hook, and its torch does not import without AMD's libraries."""
    if not os.path.isfile(os.path.join(ROOT, "zluda", "nvcuda.dll")) or not importlib.util.find_spec("_zludapack"):
        return False
    config = importlib.import_module("_zludapack.settings").read_config()
    return not importlib.import_module("_zludapack.on_zluda").sdk_for(config)


def advice_on_lost_files() -> str:
    """The updater can tell a lost file from one that pip or the user took out."""
    import subprocess

    updater = os.path.join(ROOT, "zludapack.exe")
    try:
        report = json.loads(subprocess.run([updater, "status", ROOT, "--json"], capture_output=True).stdout)
        lost = next(each["message"] for each in report["problems"] if each["code"] == "file-missing")
    except (OSError, ValueError, KeyError, StopIteration):
        return ""
    command = f'"{updater}" repair "{ROOT}" --download'
    return f"\nThis app has lost files: {lost}.\nTo get them back, run its setup again, or run: {command}"


def stop(code: int, reason: str = "") -> NoReturn:
    if reason:
        print(reason, file=sys.stderr)
    if was_double_clicked():
        input("The app has stopped. Press Enter to close this window.")
    sys.exit(code)


def main() -> None:
    with open(os.path.join(ROOT, "start-app.json"), encoding="utf-8-sig") as file:
        start = json.load(file)
    sys.argv[1:1] = start["args"]
    if os.environ.pop("ZLUDAPACK_UNFIT", ""):
        stop(UNSUITABLE)
    try:
        sys.exit(run(start["run"]))  # type: ignore[arg-type]
    except Exception as error:
        if isinstance(error, OSError) and getattr(error, "winerror", 0) == 126 and lacks_sdk():
            stop(UNSUITABLE, "This app needs AMD's HIP SDK. To get it, drop the app's folder on zludapack.exe.")
        if any(sign in str(error) for sign in NO_CARD):
            stop(
                UNSUITABLE, "This build of the app finds no graphics card that it can use. Install your card's driver."
            )
        sys.excepthook(*sys.exc_info())
        stop(1, advice_on_lost_files() if isinstance(error, (ImportError, OSError)) else "")


if __name__ == "__main__":
    main()
