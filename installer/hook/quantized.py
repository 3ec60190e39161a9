"""The products of quantized models. torch hands them to cuBLASLt, which ZLUDA lacks, so they go through float32."""

from __future__ import annotations

from typing import Any

import torch

from . import budget, dispatch

# float32 holds the sum of this many products of two int8 values exactly.
EXACT_TERMS = 1024


def int_mm(first: Any, second: Any) -> Any:
    if not (first.dtype == second.dtype == torch.int8 and first.dim() == second.dim() == 2):
        raise RuntimeError("_int_mm takes two matrices of int8")
    if first.size(1) != second.size(0):
        raise RuntimeError(f"_int_mm cannot multiply {list(first.shape)} and {list(second.shape)}")
    result = torch.zeros(first.size(0), second.size(1), dtype=torch.int32, device=first.device)
    rows = max(budget.quick_slice_bytes() // (8 * max(second.size(1), 1)), 1)
    for left, right in zip(first.split(EXACT_TERMS, 1), second.split(EXACT_TERMS)):
        right = right.float()
        for target, part in zip(result.split(rows), left.split(rows)):
            target.add_(torch.mm(part.float(), right).int())
    return result


def scaled_mm(first: Any, second: Any, first_scale: Any, second_scale: Any, *rest: Any) -> Any:
    bias, _, kind = (*rest, None, None, None)[:3]
    if not all(scale.is_floating_point() and scale.element_size() == 4 for scale in (first_scale, second_scale)):
        raise RuntimeError("zludapack: ZLUDA cannot run _scaled_mm with scales for blocks. Use the model in fp16.")
    result = torch.mm(first.float(), second.float()).mul_(first_scale).mul_(second_scale)
    kind = kind or first.dtype
    result = result if bias is None else result.add_(bias)
    return result.clamp_(torch.finfo(kind).min, torch.finfo(kind).max).to(kind)


def with_out(kernel: dispatch.Kernel) -> dispatch.Kernel:
    def compute(*args: Any, out: Any = None) -> Any:
        with torch.autocast(args[0].device.type, enabled=False):
            result = kernel(*args)
        return result if out is None else out.resize_(result.shape).copy_(result)

    return compute


def install(key: str) -> None:
    kernels: dict[str, dispatch.Kernel] = {"_int_mm": int_mm, "_scaled_mm": scaled_mm}
    for name, kernel in kernels.items():
        for operator in dispatch.overloads(name):
            # Before 2.5 it had two results, and torch refuses it on ZLUDA's cards with a clear message.
            if len(operator._schema.returns) == 1:
                dispatch.replace(operator, key, with_out(kernel))
