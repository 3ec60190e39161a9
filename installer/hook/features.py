"""The small changes to torch: what it says of bfloat16, how it compiles, and how it exits."""

from __future__ import annotations

import atexit
import contextlib
import fnmatch
import functools
import importlib
import os
import sys
from typing import Any

import torch

from . import dispatch, machine, notes


def report_bfloat16_by_card(config: dict[str, Any], able_cards: list[str]) -> None:
    torchs_answer = torch.cuda.is_bf16_supported
    recorded = (config.get("gpu") or {}).get("gfx")

    @functools.wraps(torchs_answer)
    def is_bf16_supported(*args: Any, **kwargs: Any) -> Any:
        # Apps ask which type to choose. autocast asks whether it may go on, and the card can emulate it.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("torch.amp"):
            return torchs_answer(*args, **kwargs)
        index = torch.cuda.current_device() if torch.cuda.is_initialized() else 0
        gfx = next(iter(machine.visible_targets()[index:]), recorded)
        is_able = not gfx or any(fnmatch.fnmatchcase(gfx, pattern) for pattern in able_cards)
        return is_able and torchs_answer(*args, **kwargs)

    torch.cuda.is_bf16_supported = is_bf16_supported


def import_dynamo() -> Any:
    """Without Triton, unless the app has loaded that. One that is for another torch, or a stub, fails this import."""
    if any(name.startswith("triton.") for name in list(sys.modules)):
        return importlib.import_module("torch._dynamo")
    stub = sys.modules.get("triton")
    sys.modules["triton"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("torch._dynamo")
    finally:
        del sys.modules["triton"]
        if stub:
            sys.modules["triton"] = stub


def compile_eagerly() -> None:
    torchs_compile = torch.compile

    @functools.wraps(torchs_compile)
    def compile(model: Any = None, **options: Any) -> Any:
        # Only the default backend needs Triton, and torch itself relies on the others.
        if options.get("backend") not in (None, "inductor"):
            return torchs_compile(model, **options)
        if model is None:
            return functools.partial(compile, **options)
        if options.get("disable") or os.environ.get("TORCHDYNAMO_DISABLE") == "1":
            return model
        notes.say_once("ZLUDA cannot run the Triton kernels of torch.compile, so the model runs uncompiled")
        # torch's own wrapper, with no tracing. Checkpoints and libraries rely on its `_orig_mod`.
        return import_dynamo().disable(model) if isinstance(model, torch.nn.Module) else model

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
