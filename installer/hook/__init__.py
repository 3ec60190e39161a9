"""Prepares the backend, ZLUDA or AMD's own torch, when torch is imported. Set ZLUDAPACK_DISABLE=1 to turn it off.

The .pth file beside this package calls `find_torch` whenever Python looks for torch, and `notice` for the rest.
"""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

searching = False


class TorchLoader:
    """Stands in for torch's loader, since finding a module is not importing it."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        from . import launch

        self._spec.loader = module.__loader__ = self._loader
        launch.import_torch(module, self._loader.exec_module)


def find_torch(path: Any, target: ModuleType | None) -> ModuleSpec | None:
    """Asks every finder, and so is asked again itself. Python holds its import lock throughout."""
    global searching
    if searching:
        return None
    searching = True
    try:
        specs = (finder.find_spec("torch", path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
    finally:
        searching = False
    # Without an origin, it is the empty folder that `pip uninstall` left.
    if spec and spec.origin and spec.loader:
        spec.loader = TorchLoader(spec)  # type: ignore[assignment]
    return spec


def notice(name: str) -> None:
    """Python is about to run a script, or looks for that module. The caller turns any fault into one line."""
    if name == "__main__":
        from . import app

        app.prepare_script()
    elif name.startswith("pip."):
        from . import pip_guard

        pip_guard.guard()
    else:
        from . import packages

        packages.prepare(name)


def adapt_torch(groups: str | None = None, key: str = "CUDA") -> list[str]:
    """Does all that the hook does once torch is loaded, on any system, and returns the groups that are in force.

    `groups` is a text such as "+topk,-fft", which overrules ZLUDAPACK_ADAPT and the install's choice. `key` is the
    dispatch key of the device to adapt. A further call can add groups, but takes none away.
    """
    from . import adapt, settings

    return adapt.apply(settings.read_config(required=False), groups, key)
