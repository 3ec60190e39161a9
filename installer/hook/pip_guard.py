"""Keeps the environment's own pip from replacing the torch that the backend needs.

The versions reach pip as one more constraints file. It is added to the options that pip has parsed, and not to the
process's variables, so no other process inherits it and the user's own constraints stay.
"""

from __future__ import annotations

import contextlib
import os
import re
import sysconfig
import tempfile
from typing import Any, Callable, Iterator

from . import notes, settings, variables

Run = Callable[[Any, "list[str]"], int]


def held_versions() -> dict[str, str]:
    """Only those that are still installed: holding any other would make every install that uses it fail."""
    if variables.is_on("ZLUDAPACK_DISABLE") or variables.is_on("ZLUDAPACK_UNLOCK_TORCH"):
        return {}
    wanted: dict[str, str] = settings.read_config().get("torch") or {}
    site = sysconfig.get_path("purelib")
    held = {
        name: version
        for name, version in wanted.items()
        if os.path.isdir(os.path.join(site, f"{name}-{version}.dist-info"))
    }
    return held if "torch" in held else {}


def names_in_conflict(error: BaseException) -> set[str]:
    """pip raises its error from the resolver's, which lists the requirements that could not be met."""
    causes = getattr(error.__cause__, "causes", ())
    return {getattr(cause.requirement, "project_name", "") for cause in causes}


def needs_of(held: dict[str, str]) -> dict[str, str]:
    """What this torch cannot start without, such as numpy<2. Its own metadata leaves some of that out."""
    return dict(settings.read_data("catalogue.json")["torch_needs"].get(held["torch"], {}))


def explain(held: dict[str, str], needs: dict[str, str], error: BaseException) -> None:
    names = sorted(names_in_conflict(error))
    kept = " and ".join(f"{name} {held[name]}" for name in names if name in held)
    needed = " and ".join(name + needs[name] for name in names if name in needs)
    if kept or needed:
        config = settings.read_config()
        kinds = " or ".join(settings.backend_of(config).kinds_of_torch(config))
        why = f"pip may not replace {kept}, because only builds for {kinds} use the card here"
        notes.say(
            f"{why if kept else 'this torch needs ' + needed}. Look for an older version of what you are installing, "
            "or set ZLUDAPACK_UNLOCK_TORCH=1 to let pip go on, which may take the app off the card."
        )


@contextlib.contextmanager
def any_label_is_ours(held: dict[str, str]) -> Iterator[None]:
    """torch==2.7.0+cu128 is then met by 2.7.0+cu118, in a file of requirements and in a package's metadata alike."""
    kind = __import__("pip._internal.req.req_install", fromlist=["InstallRequirement"]).InstallRequirement
    construct = kind.__init__

    def construct_relabelled(self: Any, *args: Any, **kwargs: Any) -> None:
        construct(self, *args, **kwargs)
        ours = held.get(self.req.name.lower()) if self.req else None
        if ours and re.fullmatch(rf"===?{re.escape(ours.partition('+')[0])}\+[\w.]+", str(self.req.specifier)):
            self.req.specifier = type(self.req.specifier)(f"=={ours}")

    kind.__init__ = construct_relabelled
    try:
        yield
    finally:
        kind.__init__ = construct


def guarded(run: Run, held: dict[str, str], needs: dict[str, str]) -> Run:
    def run_with_constraints(options: Any, arguments: list[str]) -> int:
        # These install somewhere else, as pip's own child does for a package's build tools.
        if options.target_dir or options.prefix_path or options.root_path:
            return run(options, arguments)
        with tempfile.TemporaryDirectory(prefix="zludapack-") as folder, any_label_is_ours(held):
            path = os.path.join(folder, "constraints.txt")
            with open(path, "w", encoding="ascii") as file:
                file.writelines(f"{name}=={version}\n" for name, version in held.items())
                file.writelines(f"{name}{versions}\n" for name, versions in needs.items())
            options.constraints = [*options.constraints, path]
            try:
                return run(options, arguments)
            except Exception as error:
                with contextlib.suppress(Exception):
                    explain(held, needs, error)
                raise

    return run_with_constraints


def guard() -> None:
    """Called as pip is about to import its install command."""
    if not held_versions():
        return
    needs = needs_of(held_versions())
    command = __import__("pip._internal.cli.base_command", fromlist=["Command"]).Command
    main = command.main

    def guarded_main(self: Any, arguments: list[str]) -> Any:
        held = held_versions() if self.name == "install" else {}
        if held:
            self.run = guarded(self.run, held, needs)
        return main(self, arguments)

    command.main = guarded_main
