"""Binds torch to the card that the app was set up for."""

from __future__ import annotations

import os
from typing import Any

from . import machine, settings, variables

HIP_VARIABLE, CUDA_VARIABLE = "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"


def wants_bound_gpu(config: dict[str, Any], sdk: str | None) -> bool:
    """Apps and their managers set these variables to 0 to say "the one card", which need not be HIP's first."""
    if HIP_VARIABLE not in os.environ:  # it overrules CUDA's
        return CUDA_VARIABLE not in os.environ or variables.is_zero(CUDA_VARIABLE)
    if not variables.is_zero(HIP_VARIABLE):
        return False
    if "integrated_first" in config:
        return bool(config["integrated_first"])
    return machine.is_first_integrated(sdk, settings.read_data("catalogue.json").get("integrated", []))


def select(config: dict[str, Any], sdk: str | None) -> dict[str, str]:
    """The variable to set, if any. `sdk` has the hipInfo.exe to ask."""
    index = machine.visible_index(config["gpu"], sdk) if config["gpu"] and wants_bound_gpu(config, sdk) else -1
    if index < 0:
        return {}
    # A runtime that obeys ROCR's variable would hide the bound card before HIP counts.
    variables.set_aside(list(filter(variables.is_zero, (HIP_VARIABLE, "ROCR_VISIBLE_DEVICES"))))
    return {HIP_VARIABLE: str(index)}
