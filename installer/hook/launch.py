"""What happens around `import torch`, in order."""

from __future__ import annotations

import contextlib
import os
from types import ModuleType
from typing import Any, Callable

from . import settings, variables
from .notes import command, say


def prepare(torch_folder: str) -> Any:
    """Everything that comes before torch's own code. Returns the backend's Launch, or None if the hook steps aside."""
    if variables.is_on("ZLUDAPACK_DISABLE"):
        variables.forget_inherited()
        with contextlib.suppress(Exception):
            config = settings.read_config()
            settings.backend_of(config).Launch(config, torch_folder).let_torch_import()
        return None
    config = settings.read_config()
    backend = settings.backend_of(config)
    objection = settings.objection_to(settings.read_torch(torch_folder), config)
    if objection:
        fix = f"{command('install')} --torch auto"
        say(f"torch is now {objection}, so {backend.TITLE} stays off. To fix it, run: {fix}")
        variables.forget_inherited()
        return None
    launch = backend.Launch(config, torch_folder)
    launch.prepare()
    return launch


def import_torch(module: ModuleType, execute: Callable[[ModuleType], None]) -> None:
    launch = prepare(os.path.dirname(module.__file__ or ""))
    try:
        execute(module)
    except OSError as error:
        if launch and getattr(error, "winerror", None):
            error.strerror = f"{error.strerror} Run: {command('doctor')}"
        raise
    if launch:
        from . import adapt

        adapt.apply(launch.config)
        launch.after_import(module)
