"""The backend `rocm`. AMD's own torch loads its libraries itself, so it needs only its card."""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any

from . import card, variables

TITLE = "AMD's own PyTorch"
# MIOpen then takes a known kernel for each convolution. Its search for the best is slow, and reported to end in errors.
VARIABLES = {"MIOPEN_FIND_MODE": "2"}


def kinds_of_torch(config: dict[str, Any]) -> list[str]:
    return ["ROCm"]


def wanted_switches(config: dict[str, Any]) -> dict[str, bool] | None:
    return {}


def target_of_card(config: dict[str, Any]) -> str:
    return str(config.get("gfx", ""))


def announce(config: dict[str, Any]) -> None:
    """Its kernels come compiled."""


class Launch:
    def __init__(self, config: dict[str, Any], torch_folder: str) -> None:
        self.config, self.libraries = config, os.path.join(os.path.dirname(torch_folder), "_rocm_sdk_core")

    def let_torch_import(self) -> None:
        """It needs no help."""

    def prepare(self) -> None:
        variables.forget_inherited()
        variables.set_defaults({**VARIABLES, **card.select(self.config, self.libraries)})

    def after_import(self, torch: ModuleType) -> None:
        """Nothing is left to do."""
