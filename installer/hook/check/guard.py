"""Keeps the code that the check imports from downloading, serving, running programs and changing the user's files.

It is meant for ordinary apps, and is no sandbox.
"""

from __future__ import annotations

import builtins
import io
import os
import re
import shutil
import sys
import threading
from types import FrameType
from typing import Any, Iterator

NETWORK = {"socket.bind", "socket.connect", "socket.getaddrinfo", "socket.sendto"}
PROGRAMS = {"subprocess.Popen", "_winapi.CreateProcess", "os.system", "os.exec", "os.spawn"}
NEVER = {"os.startfile", "webbrowser.open", "os.kill", "winreg.SetValue", "winreg.DeleteKey", "winreg.DeleteValue"}
# Each with the places of the arguments that name what it changes.
FILES = {
    **dict.fromkeys(("open", "os.mkdir", "os.remove", "os.rmdir", "os.truncate", "shutil.rmtree"), [0]),
    **{"sqlite3.connect": [0], "os.rename": [0, 1], "os.link": [1], "os.symlink": [1], "shutil.copyfile": [1]},
}
WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Offline(BaseException):
    """No Exception, so that it passes through a downloader's retries."""


class Statement(threading.local):
    """The one that this thread is running."""

    was_refused = False


def callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(os.path.normcase(path), "").startswith(os.path.join(os.path.normcase(folder), ""))


def follows_refusal(error: BaseException | None) -> bool:
    while error and "the start check " not in str(error):
        error = error.__cause__ or error.__context__
    return error is not None


def is_library_loading() -> bool:
    """What a library does as it is imported, such as asking git for its version, is part of that import."""
    for frame in callers():
        if frame.f_code.co_name == "_find_and_load" or frame.f_globals.get("__name__") == "platform":
            return True
        if frame.f_globals.get("__package__") == __package__ and frame.f_code.co_name == "evaluate":
            break
    return False


class Guard:
    def __init__(self, work: str) -> None:
        self.work, self.app = os.path.abspath(work), os.getcwd()
        self.statement = Statement()
        self.has_refused_install = False
        self.made: set[str] = set()
        self.list_of_made = open(os.path.join(work, "made.txt"), "a", encoding="utf-8", errors="replace", buffering=1)
        self.real_open = io.open
        for module in (builtins, io):
            setattr(module, "open", self.open)  # noqa: B010
        sys.addaudithook(self.hear)

    def refuse(self, error: BaseException) -> None:
        self.statement.was_refused = True
        raise error

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in FILES:
            if event != "open" or arguments[2] & WRITES:
                for place in FILES[event]:
                    self.change_file(event, arguments[place])
        elif event in NETWORK:
            # On Windows, asyncio wakes itself through a pair of sockets.
            if not any(frame.f_code.co_name.endswith("socketpair") for frame in callers()):
                self.refuse((OSError if is_library_loading() else Offline)("the start check uses no network"))
        elif event in NEVER or (event in PROGRAMS and not is_library_loading()):
            self.run_program(event, arguments)

    def run_program(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "_winapi.CreateProcess" and any(frame.f_code.co_name == "_execute_child" for frame in callers()):
            return
        if event == "subprocess.Popen":
            command = arguments[1]
            first = re.split(r'(?<=.)"' if command[0] == '"' else " ", command)[0] if isinstance(command, str) else ""
            # One that is not there fails as it will for the app.
            if not shutil.which(os.fsdecode(arguments[0] or first.strip('"') or command[0])):
                return
        self.has_refused_install |= bool(re.search(r"\b(pip|uv|clone)\b", str(arguments[:2])))
        self.refuse(PermissionError("the start check runs no program"))

    def guarded(self, name: Any) -> str | None:
        """The whole path, unless anything may be done to it."""
        if not isinstance(name, (str, bytes, os.PathLike)) or name in (os.devnull, ":memory:", ""):
            return None
        path = os.path.abspath(os.fsdecode(name))
        if is_inside(path, self.work) or path.startswith("\\\\.\\") or os.path.normcase(path) in self.made:
            return None
        # A library keeps its caches in the user's profile.
        return path if is_inside(path, self.app) or is_inside(path, sys.prefix) or not is_library_loading() else None

    def change_file(self, event: str, name: Any) -> None:
        """Apps make their folders and settings as they load, and then read them. zludapack removes those afterwards."""
        path = self.guarded(name)
        if path and not os.path.lexists(path):
            self.made.add(os.path.normcase(path))
            self.list_of_made.write(path + "\n")
        # tempfile "opens" the folder in which it is about to make a file.
        elif path and not (event in ("os.mkdir", "open") and os.path.isdir(path)):
            self.refuse(PermissionError(f"the start check does not change {path}"))

    def open(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        """Many apps write their settings or a log anew as they load. That goes to a file of the check's."""
        path = self.guarded(file) if set(mode) & set("wa") else None
        if path and os.path.isfile(path):
            file = os.path.join(self.work, f"written-{hash(path)}")
        return self.real_open(file, mode, *arguments, **options)
