"""Makes a package that cannot work here look absent, and a module that has moved look present.

Apps use a package such as xformers whenever they can import it.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from types import ModuleType
from typing import Any, Callable

from . import notes, settings
from .settings import numbers_in

# Why each module is hidden.
hidden: dict[str, str] = {}


def holds(rule: dict[str, str]) -> bool:
    """src/catalog/hook_data.hpp reads the rules in the same way."""
    if "since" not in rule:
        return True
    from importlib import metadata

    try:
        version = metadata.version(rule["package"])
    except metadata.PackageNotFoundError:
        return False
    torch = numbers_in(settings.read_torch().get("__version__", ""))
    return numbers_in(version) >= numbers_in(rule["since"]) and torch < numbers_in(rule["needs_torch"])


def is_hidden(name: str) -> bool:
    """With all the modules inside it. Says so once."""
    why = next((why for module, why in hidden.items() if (name + ".").startswith(module + ".")), None)
    if why:
        notes.say_once(why)
    return bool(why)


def blind(find_spec: Callable[..., Any]) -> Callable[..., Any]:
    def find_unless_hidden(name: str, *args: Any, **kwargs: Any) -> Any:
        spec = find_spec(name, *args, **kwargs)
        return None if spec and is_hidden(name) else spec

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
        if is_hidden(spec.name):
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return create_module(self, spec)

    setattr(ExtensionFileLoader, "create_module", create_unless_hidden)  # noqa: B010


class MovedModule:
    """The last finder, so that it answers only where the module is gone."""

    def __init__(self, old: str, new: str) -> None:
        self.old, self.new = old, new

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name == self.old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(importlib.import_module(self.new))
        vars(module).update({name: value for name, value in names.items() if not name.startswith("__")})


@functools.lru_cache(maxsize=None)
def prepare(top_module: str) -> None:
    config, rules = settings.read_config(), settings.read_data("packages.json")
    if not settings.is_in_force("packages", config):
        return
    for rule in rules["hidden"]:
        is_spared = rule["package"] in config.get("unhidden", []) or settings.backend_name(config) not in rule["on"]
        if rule["module"].split(".")[0] == top_module and not is_spared and holds(rule):
            hidden[rule["module"]] = f"{rule['module']} is hidden, since {rule['why']}."
            blind_python()
    for old, new in rules["moved"].items():
        if old.split(".")[0] == top_module:
            sys.meta_path.append(MovedModule(old, new))
