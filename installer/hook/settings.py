"""The hook's files of data, and what follows from them before torch is loaded."""

from __future__ import annotations

import contextlib
import fnmatch
import importlib
import json
import os
import re
from importlib.machinery import PathFinder
from typing import Any

from . import notes, variables
from .notes import HERE


def read_data(name: str) -> dict[str, Any]:
    with open(os.path.normpath(os.path.join(HERE, name)), encoding="utf-8-sig") as file:
        return dict(json.load(file))


def read_config(required: bool = True) -> dict[str, Any]:
    """An app's update pairs this hook with what an older exe wrote. So a key that the first one lacked is optional."""
    if not required and not os.path.exists(os.path.join(HERE, "config.json")):
        return {}
    try:
        return read_data("config.json")
    except (OSError, ValueError) as error:
        raise OSError(f"zludapack's settings cannot be read ({error}). Run: {notes.command('doctor')}") from None


def backend_name(config: dict[str, Any]) -> str:
    return str(config.get("backend", "zluda"))


def backend_of(config: dict[str, Any]) -> Any:
    return importlib.import_module(".on_" + backend_name(config), __package__)


def numbers_in(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]


def is_usual(rule: Any, config: dict[str, Any]) -> bool:
    """`rule` is what adapt.json says of a group on this backend."""
    if not isinstance(rule, dict):
        return rule is True
    target = backend_of(config).target_of_card(config)
    if not any(fnmatch.fnmatchcase(target, pattern) for pattern in rule["cards"]):
        return False
    return numbers_in(read_torch().get("__version__", "")) >= numbers_in(rule.get("torch", ""))


def chosen_groups(choice: str, config: dict[str, Any]) -> list[str]:
    """Reads a text such as "+topk,-fft" word by word, starting from the defaults. Another backend's group stays off."""
    groups, backend = read_data("adapt.json"), backend_name(config)
    chosen = {name for name in groups if is_usual(groups[name]["on"].get(backend), config)}
    sets: dict[str, set[str]] = {"all": set(groups), "none": set(), "default": chosen}
    for word in filter(None, (word.strip(" \t\"'") for word in choice.lower().split(","))):
        name = word[1:] if word[0] in "+-" else word
        if word in sets:
            chosen = sets[word]
        elif name in groups:
            chosen = chosen - {name} if word[0] == "-" else chosen | {name}
        else:
            notes.say_once(f'"{word}" is no group to adapt, so it is ignored. The groups are {", ".join(groups)}.')
    return [name for name in groups if name in chosen and backend in groups[name]["on"]]


def self_tests_choice(config: dict[str, Any]) -> str:
    """src/observe/self_test_record.hpp describes the file."""
    if "ZLUDAPACK_HOOK_TRIAL" in os.environ:
        return os.environ["ZLUDAPACK_HOOK_TRIAL"]
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        record = read_data(os.path.join(config["root"], ".zludapack", "self-test.json"))
        release = config.get("build", {}).get("release", "")
        setup = [backend_name(config), release, read_torch()["__version__"], config.get("gfx", "")]
        if record["format"] == 1 and record["setup"] == setup:
            return str(record["adapt"])
    return ""


def whole_choice(config: dict[str, Any]) -> str:
    """The later word wins."""
    return f"{self_tests_choice(config)},{config.get('adapt', '')},{os.environ.get('ZLUDAPACK_ADAPT', '')}"


def read_torch(folder: str | None = None) -> dict[str, str]:
    """What torch's version.py assigns, without importing torch. Empty if that cannot be read."""
    if folder is None:
        spec = PathFinder.find_spec("torch")
        folder = os.path.dirname(spec.origin or "") if spec else ""
    try:
        with open(os.path.join(folder or os.devnull, "version.py"), encoding="utf-8-sig") as file:
            return dict(re.findall(r"""^(__version__|cuda|hip)\b[^=\n]*=\s*['"]([^'"]+)""", file.read(), re.M))
    except OSError:
        return {}


def objection_to(torch: dict[str, str], config: dict[str, Any]) -> str | None:
    """Why the backend cannot serve this torch, if it cannot."""
    if not torch:
        return "an unknown build"
    kind = "ROCm" if "hip" in torch else f"CUDA {torch['cuda']}" if "cuda" in torch else "CPU"
    return None if kind in backend_of(config).kinds_of_torch(config) else f"a {kind} build"


def will_run_on_backend(config: dict[str, Any]) -> bool:
    # As a venv starts, its base Python's torch is not in sight yet.
    torch = read_torch()
    return not variables.is_on("ZLUDAPACK_DISABLE") and not (torch and objection_to(torch, config))


def is_in_force(group: str, config: dict[str, Any]) -> bool:
    """For the groups that do their work before torch is loaded, and are the same for every card."""
    return will_run_on_backend(config) and group in chosen_groups(whole_choice(config), {**config, "gfx": ""})
