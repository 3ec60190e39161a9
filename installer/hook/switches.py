"""torch's backends that ZLUDA cannot run."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any, Callable

from . import dispatch

# Every public way to change a backend ends in one of these functions of torch._C.
SETTERS = {
    "cudnn": "_set_cudnn_enabled",
    "flash_sdp": "_set_sdp_use_flash",
    "mem_efficient_sdp": "_set_sdp_use_mem_efficient",
    "cudnn_sdp": "_set_sdp_use_cudnn",
    "math_sdp": "_set_sdp_use_math",
}
# For a hook without a config.json. An installed one has the manifest's.
USUAL = {name: name == "math_sdp" for name in SETTERS}


def held_at(setter: Callable[[bool], None], value: bool) -> Callable[[bool], None]:
    def set_anyway(_requested: bool) -> None:
        setter(value)

    return set_anyway


@functools.lru_cache(maxsize=None)
def hold_flash_off_for_the_card(core: Any) -> None:
    """One switch serves the card and the CPU, which needs seventy times the memory without its own kernel.

    So the app sets and reads a switch of its own, as `sdpa_kernel` does, and torch's follows that one for the length of
    a call on the CPU. Another thread may see it on meanwhile. That does no harm: torch's builds for Windows have no
    flash attention for CUDA.
    """
    set_flash, apps_choice = getattr(core, SETTERS["flash_sdp"]), core._get_flash_sdp_enabled()

    def choose(is_on: bool) -> None:
        nonlocal apps_choice
        apps_choice = bool(is_on)

    def attend(own: dispatch.Kernel, *args: Any, **kwargs: Any) -> Any:
        set_flash(apps_choice)
        try:
            return own(*args, **kwargs)
        finally:
            set_flash(False)

    set_flash(False)
    setattr(core, SETTERS["flash_sdp"], choose)
    core._get_flash_sdp_enabled = lambda: apps_choice
    for operator in dispatch.overloads("scaled_dot_product_attention"):
        for key in ("AutogradCPU", "CPU"):
            own = dispatch.kernel_at(operator, "CompositeImplicitAutograd")
            dispatch.replace(operator, key, functools.partial(attend, own))


def apply(torch: ModuleType, wanted: dict[str, bool], hold: bool, key: str) -> None:
    """With `hold`, an app that turns a switch back changes nothing on the card."""
    core = getattr(torch, "_C", None)
    if (
        hold
        and key != "CPU"
        and wanted.get("flash_sdp") is False
        and dispatch.overloads("scaled_dot_product_attention")
    ):
        hold_flash_off_for_the_card(core)
        wanted = {name: value for name, value in wanted.items() if name != "flash_sdp"}
    for name, value in wanted.items():
        setter = getattr(core, SETTERS[name], None)
        if setter is None:  # older versions lack some
            continue
        setter(value)
        if not hold:
            continue
        setattr(core, SETTERS[name], held_at(setter, value))
        if name == "cudnn":
            # `cudnn.enabled = True` goes through a property that has kept the setter from before.
            enabled = vars(type(torch.backends.cudnn)).get("enabled")
            if hasattr(enabled, "setter"):
                setattr(enabled, "setter", held_at(setter, value))  # noqa: B010
