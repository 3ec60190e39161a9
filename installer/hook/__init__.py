"""Prepares ZLUDA when torch is imported. Set ZLUDAPACK_DISABLE=1 to turn it off.

A .pth file imports this at every start of Python, so it loads nothing else until then.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class TorchLoader:
    """Stands in for torch's loader, since finding a module is not importing it."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self._spec = spec
        self._loader: "Any" = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        from . import launch

        self._spec.loader = module.__loader__ = self._loader
        launch.import_torch(module, self._loader.exec_module)


class TorchFinder:
    # Other import hooks also ask every finder, and would then ask this one again.
    searching = False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name != "torch" or self.searching:
            return None
        self.searching = True
        try:
            for finder in sys.meta_path:
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec is not None:
                    # Without an origin it is the empty folder that `pip uninstall` left.
                    if spec.origin and spec.loader:
                        spec.loader = TorchLoader(spec)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            self.searching = False


def watch_for_torch() -> None:
    # By name, to see the finder of a second copy of this module too.
    if not any(type(finder).__name__ == "TorchFinder" for finder in sys.meta_path):
        sys.meta_path.insert(0, TorchFinder())


if sys.platform == "win32":
    watch_for_torch()
