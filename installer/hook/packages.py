"""Makes a package that cannot work here look absent. Apps use such packages whenever they can import them."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from typing import Any, Callable

from . import notes, settings

# Why each module is hidden.
hidden: dict[str, str] = {}


def numbers_in(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]


def holds(rule: dict[str, str]) -> bool:
    """src/catalog/package_rules.cpp reads the rules in the same way."""
    if "since" not in rule:
        return True
    from importlib import metadata

    try:
        version = metadata.version(rule["package"])
    except metadata.PackageNotFoundError:
        return False
    torch = numbers_in(settings.read_torch().get("__version__", ""))
    return numbers_in(version) >= numbers_in(rule["since"]) and torch < numbers_in(rule["needs_torch"])


def blind(find_spec: Callable[..., Any]) -> Callable[..., Any]:
    def find_unless_hidden(name: str, *args: Any, **kwargs: Any) -> Any:
        spec = find_spec(name, *args, **kwargs)
        if spec and name in hidden:
            notes.say_once(hidden[name])
            return None
        return spec

    return find_unless_hidden


@functools.lru_cache(maxsize=None)
def blind_python() -> None:
    """A finder can only pass, so all the others have to. None in sys.modules would trip code that goes through it."""
    for finder in sys.meta_path:
        with contextlib.suppress(AttributeError, TypeError):
            setattr(finder, "find_spec", blind(finder.find_spec))  # noqa: B010
    create_module = ExtensionFileLoader.create_module

    def create_unless_hidden(self: ExtensionFileLoader, spec: ModuleSpec) -> Any:
        """An extension can be loaded by its path, past every finder."""
        if spec.name in hidden:
            notes.say_once(hidden[spec.name])
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return create_module(self, spec)

    setattr(ExtensionFileLoader, "create_module", create_unless_hidden)  # noqa: B010


@functools.lru_cache(maxsize=None)
def hide_if_unfit(top_module: str) -> None:
    if not settings.is_in_force("packages", settings.read_config()):
        return
    for rule in settings.read_data("packages.json")["hidden"]:
        if rule["module"].split(".")[0] == top_module and holds(rule):
            hidden[rule["module"]] = f"{rule['module']} is hidden, since {rule['why']}."
            blind_python()
