"""The hook's files of data, and what follows from them before torch is loaded."""

from __future__ import annotations

import json
import os
import re
from importlib.machinery import PathFinder
from typing import Any

from . import notes, variables
from .notes import HERE


def read_data(name: str) -> dict[str, Any]:
    with open(os.path.join(HERE, name), encoding="utf-8-sig") as file:
        return dict(json.load(file))


def read_config(required: bool = True) -> dict[str, Any]:
    """An app's update pairs this hook with what an older exe wrote. So a key that the first one lacked is optional."""
    if not required and not os.path.exists(os.path.join(HERE, "config.json")):
        return {}
    try:
        return read_data("config.json")
    except (OSError, ValueError) as error:
        raise OSError(f"ZLUDA's settings cannot be read ({error}). Run: {notes.command('doctor')}") from None


def chosen_groups(choice: str) -> list[str]:
    """Reads a text such as "+topk,-fft" word by word, starting from the defaults, as src/catalog/adapt.cpp does."""
    groups = read_data("adapt.json")
    chosen = {name for name in groups if groups[name]["default"]}
    sets: dict[str, set[str]] = {"all": set(groups), "none": set(), "default": chosen}
    for word in filter(None, (word.strip(" \t\"'") for word in choice.lower().split(","))):
        name = word[1:] if word[0] in "+-" else word
        if word in sets:
            chosen = sets[word]
        elif name in groups:
            chosen = chosen - {name} if word[0] == "-" else chosen | {name}
        else:
            notes.say_once(f'"{word}" is no group to adapt, so it is ignored. The groups are {", ".join(groups)}.')
    return [name for name in groups if name in chosen]


def users_choice(config: dict[str, Any]) -> str:
    return f"{config.get('adapt', '')},{os.environ.get('ZLUDAPACK_ADAPT', '')}"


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
    """Why ZLUDA cannot serve this torch, if it cannot."""
    if not torch:
        return "an unknown build"
    if "hip" in torch:
        return "a ROCm build"
    if "cuda" not in torch:
        return "a CPU build"
    return None if torch["cuda"] in config["build"]["torch_cuda"] else f"a CUDA {torch['cuda']} build"


def will_run_on_zluda(config: dict[str, Any]) -> bool:
    # As a venv starts, its base Python's torch is not in sight yet.
    torch = read_torch()
    return not variables.is_on("ZLUDAPACK_DISABLE") and not (torch and objection_to(torch, config))


def is_in_force(group: str, config: dict[str, Any]) -> bool:
    return will_run_on_zluda(config) and group in chosen_groups(users_choice(config))
