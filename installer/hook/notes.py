"""What the hook tells the user."""

from __future__ import annotations

import contextlib
import functools
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def say(line: str) -> None:
    # pythonw has no stderr, and a message is never worth a failed import.
    with contextlib.suppress(Exception):
        sys.stderr.write(f"zludapack: {line}\n")


say_once = functools.lru_cache(maxsize=None)(say)


def say_in_window(line: str) -> None:
    """Also from a child whose output its parent throws away, since both have the same console."""
    say(line)
    with contextlib.suppress(Exception):
        if sys.platform == "win32" and not sys.stderr.isatty():
            with open("CONOUT$", "w", encoding="utf-8") as console:
                console.write(f"zludapack: {line}\n")


def command(name: str) -> str:
    # A venv can get this hook from its base Python, and any Python from the user's site, which has no Lib.
    root, lib = os.path.split(os.path.dirname(os.path.dirname(HERE)))
    return f'zludapack {name} "{root if lib.lower() == "lib" else sys.prefix}"'
