"""The groups `scores` and `products`, which take float32 where rocBLAS lacks a kernel for a narrower type."""

from __future__ import annotations

import functools
from typing import Any

import torch

from . import attention, budget, dispatch
from .fallbacks import write_into, written_arguments

BATCHED = ("bmm", "baddbmm", "baddbmm_")
PRODUCTS = (*BATCHED, "mm", "addmm", "addmm_", "mv", "addmv", "addmv_", "dot", "_convolution", "convolution_backward")
# A batched product with no more multiplications in each matrix does without rocBLAS, which fails on some in any type.
MOST_IN_A_TINY_PRODUCT = 512


def converted(values: Any, old: Any, new: Any) -> list[Any]:
    return [each.to(new) if isinstance(each, torch.Tensor) and each.dtype == old else each for each in values]


def in_float32(operator: Any, kind: Any, own: dispatch.Kernel) -> dispatch.Kernel:
    # The form that makes its own result.
    plain = getattr(torch.ops.aten, operator.overloadpacket.__name__.rstrip("_")).default

    def kernel(*args: Any, **kwargs: Any) -> Any:
        if any(each.dtype != kind for each in dispatch.tensors_in(args, kwargs)):
            return own(*args, **kwargs)
        options = {name: value for name, value in kwargs.items() if name != "out"}
        with torch.autocast(args[0].device.type, enabled=False):
            if operator.overloadpacket.__name__ in BATCHED:
                result = batch_by_batch(plain, args, options)
            else:
                result = plain(*converted(args, kind, torch.float32), **options)
        if isinstance(result, tuple):
            return tuple(converted(result, torch.float32, kind))
        written = written_arguments(operator, args, kwargs)
        return write_into(written[0], result) if written else result.to(kind)

    return kernel


def batch_by_batch(product: dispatch.Kernel, args: Any, options: dict[str, Any]) -> Any:
    """An app's own scores can fill the card, and must not all be in float32."""
    *start, first, second = args
    if first.dim() != 3 or second.dim() != 3 or len(first) != len(second):
        return product(*converted(args, first.dtype, torch.float32), **options)
    result = first.new_empty(len(first), first.size(1), second.size(2))
    tensors = [*(each.expand_as(result) for each in start), first, second]
    step = max(budget.quick_slice_bytes() * len(first) // max(4 * sum(map(torch.numel, [result, *tensors])), 1), 1)
    for target, *parts in zip(*(each.split(step) for each in (result, *tensors))):
        target.copy_(product(*(each.float() for each in parts), **options))
    return result


def without_blas_if_tiny(own: dispatch.Kernel) -> dispatch.Kernel:
    def kernel(first: Any, second: Any) -> Any:
        fits = first.dim() == second.dim() == 3 and first.shape[::2] == second.shape[:2]
        if not (fits and first.dtype == second.dtype == torch.float32):
            return own(first, second)
        size = first.size(1) * first.size(2) * second.size(2)
        if size > MOST_IN_A_TINY_PRODUCT or 4 * size * len(first) > budget.quick_slice_bytes():
            return own(first, second)
        return (first.unsqueeze(3) * second.unsqueeze(1)).sum(2).contiguous()

    return kernel


def attention_in_float32(own: dispatch.Kernel) -> dispatch.Kernel:
    def kernel(*args: Any, **kwargs: Any) -> Any:
        if any(each.dtype != torch.float16 for each in args[:3]):
            return own(*args, **kwargs)
        return own(*converted(args, torch.float16, torch.float32), **kwargs).half()

    return kernel


def widen(names: tuple[str, ...], kind: Any, key: str) -> None:
    for name in names:
        for operator in dispatch.overloads(name):
            is_plain = operator.name().partition(".")[2] in ("", "out")
            # Any other form with `out=` is made of the plain one.
            if is_plain and (dispatch.has_kernel(operator, key) or "." not in operator.name()):
                dispatch.precede_with(operator, key, functools.partial(in_float32, operator, kind))


def install_scores(key: str) -> None:
    attention.wrap("scores", key, attention_in_float32)
    widen(BATCHED, torch.float16, key)
    for operator in (each for each in dispatch.overloads("bmm") if each.name() == "aten::bmm"):
        dispatch.precede_with(operator, key, without_blas_if_tiny)


def install_products(key: str) -> None:
    widen(PRODUCTS, torch.bfloat16, key)
