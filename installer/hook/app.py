"""Gives an app its backend's flags, each time that Python starts its script. docs/apps.md has the rules."""

from __future__ import annotations

import os
import re
import sys
from typing import Any, Dict

from . import crash, notes, settings

Profile = Dict[str, Any]
# A word of a variable such as COMMANDLINE_ARGS, with its quotes.
WORD = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|\S)+"""


def find_app(script: str, profiles: list[Profile]) -> tuple[Profile, str] | None:
    """The profile and the app's folder, as src/apps/app.cpp finds them."""
    path = os.path.abspath(script)
    for profile in profiles:
        for name in profile["scripts"]:
            ending = os.sep + os.path.normpath(name)
            folder = path[: -len(ending)] + os.sep
            has_files = (os.path.exists(os.path.join(folder, file)) for file in profile["files"])
            if path.lower().endswith(ending.lower()) and all(has_files):
                return profile, folder
    return None


def known_flags(profile: Profile, folder: str) -> set[str]:
    """Those that this copy's code has in quotes today."""
    known = set()
    for path in filter(os.path.isfile, (os.path.join(folder, name) for name in profile["flag_files"])):
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            code = re.sub(r"(?m)^\s*#.*", "", file.read())
        known.update(re.findall(r"""["'](-[\w.:-]+)["']""", code))
    return known


def name_of(word: str) -> str:
    return word.replace('"', "").replace("'", "").partition("=")[0]


def with_their_values(words: list[str]) -> list[list[str]]:
    """Each flag, and the words after it up to the next flag."""
    flags: list[list[str]] = []
    for word in words:
        if name_of(word).startswith("-") or not flags:
            flags.append([])
        flags[-1].append(word)
    return flags


def is_among(flag: list[str], patterns: list[str]) -> bool:
    """A pattern is a flag, or a flag and one of its values."""
    name, *values = re.sub("[\"']", "", " ".join(flag)).replace("=", " ").split() or [""]
    return name in patterns or any(f"{name} {value.lower()}" in patterns for value in values)


def launchers_arguments() -> list[str] | None:
    """None unless our launcher has started this. An app that restarts itself has them in its own already."""
    text = os.environ.pop("ZLUDAPACK_ARGUMENTS", "")
    if not os.environ.pop("ZLUDAPACK_LAUNCHED", ""):
        return None
    import ctypes

    split = getattr(ctypes, "WinDLL")("shell32").CommandLineToArgvW  # noqa: B009
    split.restype, count = ctypes.POINTER(ctypes.c_wchar_p), ctypes.c_int()
    words = split("program " + text, ctypes.byref(count))
    return list(words[1 : count.value])


def without_run(words: list[str], run: list[str]) -> list[str]:
    starts = (at for at in reversed(range(len(words))) if words[at : at + len(run)] == run)
    start = next(starts, len(words))
    return words[:start] + words[start + len(run) :]


def flags_to_add(profile: Profile, known: set[str], given: set[str], is_launched: bool) -> list[str]:
    def is_decided(flag: str) -> bool:
        """An app may refuse --disable-x beside --x."""
        subject = name_of(flag).replace("--disable-", "", 1)
        return bool(given & {name_of(flag), "--" + subject, "--enable-" + subject})

    wanted = list(profile["flags"])
    if is_launched:
        is_embedded = any(name.lower().endswith("._pth") for name in os.listdir(os.path.dirname(sys.executable)))
        wanted += profile["launcher_flags"] + (profile["embedded_flags"] if is_embedded else [])
    if not given & set(profile["one_of"]):
        wanted += profile["one_of"][:1]
    added = [flag for flag in wanted if name_of(flag) in known and not is_decided(flag)]
    if is_launched and profile["python_flag"] in known - given:
        added += [profile["python_flag"], sys.executable]
    return added


def apply_profile(profile: Profile, folder: str, launchers: list[str] | None, title: str) -> None:
    for name, value in profile.get("variables", {}).items():
        os.environ.setdefault(name, value)
    unwanted = profile["harmful_flags"] + (profile["off_card_flags"] if launchers is not None else [])
    dropped: list[str] = []

    def sift(words: list[str]) -> list[str]:
        flags = with_their_values(words)
        dropped.extend(word for flag in flags if is_among(flag, unwanted) for word in flag)
        return [word for flag in flags if not is_among(flag, unwanted) for word in flag]

    arguments = sift(without_run(sys.argv[1:], launchers or [])) + (launchers or [])
    variable = profile["flags_variable"]
    before = re.findall(WORD, os.environ.get(variable, "")) if variable else []
    after = sift(before)
    given = set(map(name_of, arguments + after))
    added = flags_to_add(profile, known_flags(profile, folder), given, launchers is not None)
    if after != before:
        os.environ[variable] = " ".join(after)
    # Ours go first, since some apps read their last argument by its place.
    sys.argv[1:] = added + arguments

    changes = [f"{how} {' '.join(flags)}" for how, flags in (("with", added), ("without", dropped)) if flags]
    sentences = [f"For {title}, {profile['name']} starts {', and '.join(changes)}."] if changes else []
    for flag in with_their_values(arguments) + with_their_values(after):
        if is_among(flag, profile["off_card_flags"]):
            sentences.append(f"Your {' '.join(flag)} keeps it off the card.")
    for flag in with_their_values(launchers or []):
        if is_among(flag, profile["harmful_flags"]):
            sentences.append(f"Your {' '.join(flag)} stays, though {title} may not run it.")
    if sentences:
        notes.say(" ".join(sentences))


def watch_for_crash(is_known: bool) -> None:
    """Only the app itself, and none of the other scripts that run on its Python."""
    config = settings.read_config()
    root = os.path.normpath(os.path.join(notes.HERE, config["root"]))
    # A known app has yet to read this variable. Its children must not take it for their own.
    is_launched = not is_known and os.environ.pop("ZLUDAPACK_LAUNCHED", "")
    scripts = [os.sep + os.path.normpath(name).lower() for name in ("start-app.py", config.get("start")) if name]
    is_app = is_known or is_launched or os.path.abspath(sys.argv[0]).lower().endswith(tuple(scripts))
    state = os.path.join(root, ".zludapack")
    if is_app and "ZLUDAPACK_HOOK_CHECK" not in os.environ and os.path.isfile(os.path.join(state, "state.json")):
        crash.watch(state)


def prepare_script() -> None:
    app = find_app(sys.argv[0], settings.read_data("catalogue.json")["profiles"])
    watch_for_crash(app is not None)
    if not app or app[0]["own_zluda"]:
        return
    launchers = launchers_arguments()
    # The app's own start script need not pass them on.
    sys.argv[1:] = without_run(sys.argv[1:], launchers or []) + (launchers or [])
    config = settings.read_config()
    if settings.is_in_force("app", config):
        apply_profile(*app, launchers, settings.backend_of(config).TITLE)
    if settings.will_run_on_backend(config):
        settings.backend_of(config).announce(config)
