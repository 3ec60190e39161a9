"""Keeps the app's last uncaught exception for `doctor`. src/observe/last_start.hpp describes the file."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import re
import sys
import traceback
from types import TracebackType
from typing import Any

LONGEST_ERROR = 600
# Keys of model hubs and the like, and whatever is named as one.
TOKENS = r"\b(?:hf_|sk-|gh[opsu]_|github_pat_)[\w-]{16,}|(?i:(?<=token=)|(?<=key=)|(?<=password=)|(?<=bearer ))[^\s,)]+"


def frames_of(error: BaseException) -> list[tuple[Any, int]]:
    """Without those of the import system and of zludapack."""
    frames = traceback.walk_tb(error.__traceback__)
    return [each for each in frames if not re.search(r"^<frozen |_zludapack", each[0].f_code.co_filename)]


def missing_program(error: BaseException) -> str | None:
    """Windows' own message does not say which program it has not found."""
    frames = frames_of(error)
    if not (isinstance(error, FileNotFoundError) and frames and frames[-1][0].f_code.co_name == "_execute_child"):
        return None
    command = frames[-1][0].f_locals.get("args", "")
    program = re.match(r'"[^"]*|\S*', command)[0] if isinstance(command, str) else command[0]  # type: ignore[index]
    return re.sub(r"(?i)^.*[\\/\"]|\.exe$", "", os.fsdecode(program))


def short_name(path: str) -> str:
    """As it is imported, so that it names none of the user's folders."""
    folders = sorted((os.path.join(os.path.abspath(folder), "") for folder in sys.path), key=len, reverse=True)
    inside = (path[len(folder) :] for folder in folders if os.path.normcase(path).startswith(os.path.normcase(folder)))
    return next(inside, os.path.basename(path)).replace("\\", "/")


def plain(text: str) -> str:
    text = re.sub(TOKENS, "<token>", " ".join(text.replace("\\\\", "\\").split()))
    return text[:LONGEST_ERROR].encode(errors="replace").decode()


def describe(error: BaseException) -> dict[str, Any]:
    """Libraries wrap an error in one of their own, so the first cause is told too."""
    causes = [error]
    while len(causes) < 9 and causes[-1].__cause__:
        causes.append(causes[-1].__cause__)
    texts = []
    for each in causes[:1] + causes[1:][-1:]:
        program = missing_program(each)
        text = f"the program {program} was not found" if program else str(each)
        texts.append(plain(f"{type(each).__name__}: {text}").rstrip(":"))
    pythons_own = getattr(sys, "stdlib_module_names", ())
    places = [
        f"{short_name(frame.f_code.co_filename)}:{line}"
        for frame, line in frames_of(error)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in pythons_own
    ]
    return {"error": ", caused by ".join(texts), "places": list(map(plain, places[:1] + places[1:][-3:]))}


def watch(state_folder: str) -> None:
    """An app is mostly ended by closing its window, so it is the start that clears what the last one left."""
    record = os.path.join(state_folder, "last-start.json")
    for path in (record, os.path.join(state_folder, "exit-code.json")):
        with contextlib.suppress(OSError):
            os.remove(path)

    def keep(error: BaseException | None) -> None:
        if isinstance(error, Exception):
            with contextlib.suppress(Exception), open(record, "w", encoding="ascii") as file:
                json.dump({"format": 1, "by": "app", **describe(error)}, file)

    def keep_and_print(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        keep(error)
        print_error(kind, error, trace)

    def keep_at_exit() -> None:
        """For an app that has put in an excepthook of its own. tkinter also sets these, for errors that it survives."""
        trace = getattr(sys, "last_traceback", None)
        if trace and trace.tb_frame.f_code.co_name == "<module>":
            keep(sys.last_value)

    print_error, sys.excepthook = sys.excepthook, keep_and_print
    atexit.register(keep_at_exit)
