"""What the hook does once torch is loaded. adapt.json has the groups, and the operators that each moves to the CPU."""

from __future__ import annotations

import importlib
from typing import Any

import torch

from . import features, notes, settings, switches, variables

GROUPS: dict[str, dict[str, Any]] = settings.read_data("adapt.json")
# These do their work before torch is loaded.
EARLIER = ("app", "packages")

# The groups that are in force.
applied: list[str] = []


def apply_group(name: str, key: str, config: dict[str, Any]) -> None:
    features.refuse(GROUPS[name].get("refused", {}), key)
    if name == "bfloat16":
        features.report_bfloat16_by_card(config, GROUPS[name]["cards"])
    elif name == "compile":
        features.compile_eagerly()
    elif name == "no-miopen":
        switches.apply(torch, {"cudnn": False}, True, key)
    elif name in ("scores", "products"):
        getattr(importlib.import_module(".widening", __package__), "install_" + name)(key)
    elif "operators" in GROUPS[name]:
        importlib.import_module(".fallbacks", __package__).install(name, GROUPS[name], key)
    elif name not in EARLIER:
        importlib.import_module("." + name, __package__).install(key)


def apply(config: dict[str, Any], choice: str | None = None, key: str = "CUDA") -> list[str]:
    wanted = settings.backend_of(config).wanted_switches(config)
    switches.apply(
        torch, switches.USUAL if wanted is None else wanted, not variables.is_on("ZLUDAPACK_UNLOCK_BACKENDS"), key
    )
    chosen = settings.chosen_groups(settings.whole_choice(config) if choice is None else choice, config)
    names = [name for name in chosen if name not in applied]
    if names and not applied:
        features.synchronise_at_exit()
    for name in names:
        try:
            apply_group(name, key, config)
            applied.append(name)
        except Exception as error:
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            notes.say(f"the group {name} did not load, and torch goes on without it ({reason})")
    return list(applied)
