"""The small changes to torch: what it says of bfloat16, how it compiles, and how it exits."""

from __future__ import annotations

import atexit
import contextlib
import fnmatch
import functools
import importlib.util
import os
import re
import subprocess
import sys
from typing import Any

import torch

from . import dispatch, machine, notes


@functools.lru_cache(maxsize=None)
def visible_targets() -> list[str]:
    """The target of each card, in torch's order. ZLUDA itself calls every card compute capability 8.8."""
    sdk = os.environ.get(machine.PARENTS_SDK)
    if not sdk:
        return []
    with contextlib.suppress(OSError, subprocess.TimeoutExpired), machine.hip_info(sdk) as program:
        output = subprocess.run(
            [program],
            env={**os.environ, "PATH": os.path.join(sdk, "bin") + os.pathsep + os.environ.get("PATH", "")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=machine.GPU_SEARCH_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        ).stdout
        return re.findall(r"^gcnArchName:\s*(gfx[0-9a-f]+)", output.decode(errors="replace"), re.M)
    return []


def report_bfloat16_by_card(config: dict[str, Any], able_cards: list[str]) -> None:
    torchs_answer = torch.cuda.is_bf16_supported
    recorded = config.get("gfx") or (config.get("gpu") or {}).get("gfx")

    @functools.wraps(torchs_answer)
    def is_bf16_supported(*args: Any, **kwargs: Any) -> Any:
        # Apps ask which type to choose. autocast asks whether it may go on, and the card can emulate it.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("torch.amp"):
            return torchs_answer(*args, **kwargs)
        index = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
        gfx = next(iter(visible_targets()[index:]), recorded)
        is_able = not gfx or any(fnmatch.fnmatchcase(gfx, pattern) for pattern in able_cards)
        return is_able and torchs_answer(*args, **kwargs)

    torch.cuda.is_bf16_supported = is_bf16_supported


def has_triton() -> bool:
    try:
        return importlib.util.find_spec("triton") is not None
    except ValueError:  # an app has put an empty module in its place
        return False


def compile_eagerly() -> None:
    torchs_compile = torch.compile

    @functools.wraps(torchs_compile)
    def compile(model: Any = None, **options: Any) -> Any:
        # Only the default backend needs Triton, and torch itself relies on the others.
        if options.get("backend", "inductor") != "inductor" or has_triton():
            return torchs_compile(model, **options)
        notes.say_once("torch.compile needs Triton, which is not installed, so the model runs uncompiled")
        return (lambda decorated: decorated) if model is None else model

    torch.compile = compile


def refuse(operators: dict[str, str], key: str) -> None:
    """ZLUDA would end the process in these, or give a wrong result without a word."""

    def refusal(name: str, advice: str, *args: Any, **kwargs: Any) -> None:
        raise RuntimeError(f"zludapack: ZLUDA cannot run {name}. {advice}")

    for name, advice in operators.items():
        for operator in dispatch.overloads(name):
            if dispatch.has_kernel(operator, key):
                dispatch.replace(operator, key, functools.partial(refusal, name, advice))


def synchronise_at_exit() -> None:
    """With GPU work in flight, a process on ZLUDA can hang for ever as it exits."""

    def synchronise() -> None:
        # An error from the GPU has reached the app already.
        with contextlib.suppress(RuntimeError):
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()

    atexit.register(synchronise)
