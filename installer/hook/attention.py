"""Attention in slices. The only backend that ZLUDA can run holds the score of every query for every key at once."""

from __future__ import annotations

import functools
import importlib
import itertools
import math
from typing import Any, Callable

import torch

from . import dispatch, multihead
from .budget import even_step, scores_in_a_slice

ROWS = -2


def part(tensor: Any, dim: int, start: int, length: int) -> Any:
    """A slice along a dimension that counts from the end, unless the tensor is broadcast along it."""
    if tensor is None or tensor.dim() < -dim or tensor.size(dim) == 1:
        return tensor
    return tensor.narrow(dim, start, min(length, tensor.size(dim) - start))


def causal_mask(query: Any, key: Any, first_row: int) -> Any:
    return torch.ones(query.size(ROWS), key.size(ROWS), dtype=torch.bool, device=query.device).tril_(first_row)


def ungrouped(tensor: Any, query: Any) -> Any:
    return tensor.repeat_interleave(query.size(-3) // tensor.size(-3), -3)


def in_slices(attend: Callable[..., Any], tensors: list[Any], is_causal: bool, most: int) -> Any:
    """Slices by batch and head, and by query row only where one head is too large, since that is slower."""
    query, key, value, mask = tensors
    shapes = (reversed(tensor.shape[:ROWS]) for tensor in (query, key, value))
    batch = [max(sizes) for sizes in itertools.zip_longest(*shapes, fillvalue=1)][::-1]
    scores = math.prod(batch) * query.size(ROWS) * key.size(ROWS)
    if scores <= most:
        return attend(*tensors, is_causal, 0)
    is_uniform = all(list(each.shape[:ROWS]) == batch for each in tensors[:3]) and (mask is None or mask.dim() <= 2)
    if len(batch) > 1 and is_uniform:
        # A slice can then span images, which makes for fewer.
        heads = [each.flatten(0, ROWS - 1) for each in tensors[:3]]
        return in_slices(attend, [*heads, mask], is_causal, most).unflatten(0, batch)
    for dim, size in enumerate(batch, ROWS - len(batch)):
        if size > 1:
            step = even_step(size, most * size // scores)
            parts = ([part(tensor, dim, start, step) for tensor in tensors] for start in range(0, size, step))
            return torch.cat([in_slices(attend, each, is_causal, most) for each in parts], dim)
    step = even_step(query.size(ROWS), most // key.size(ROWS), tile=64)
    results = [
        attend(part(query, ROWS, row, step), key, value, part(mask, ROWS, row, step), is_causal, row)
        for row in range(0, query.size(ROWS), step)
    ]
    return torch.cat(results, ROWS)


def sliced_attention(whole: dispatch.Kernel) -> dispatch.Kernel:
    def kernel(
        query: Any, key: Any, value: Any, mask: Any = None, dropout: float = 0.0, is_causal: bool = False, **more: Any
    ) -> Any:
        # Also straight through goes what torch refuses, so that it says why.
        if (
            min(query.dim(), key.dim(), value.dim()) < 2
            or max(query.numel() * key.size(ROWS), key.numel() * query.size(ROWS))
            <= scores_in_a_slice(query) * query.size(-1)
            or (is_causal and mask is not None)
            or not shapes_fit(query, key, value, mask, more.get("enable_gqa", False))
        ):
            return whole(query, key, value, mask, dropout, is_causal, **more)
        if more.pop("enable_gqa", False):
            key, value = ungrouped(key, query), ungrouped(value, query)

        def attend(query: Any, key: Any, value: Any, mask: Any, is_causal: bool, first_row: int) -> Any:
            if is_causal and first_row:
                mask, is_causal = causal_mask(query, key, first_row), False
            return whole(query, key, value, mask, dropout, is_causal, **more)

        tensors, most = [query, key, value, mask], scores_in_a_slice(query)
        if needs_gradient(tensors):
            return in_slices(recomputed(attend), tensors, is_causal, most)
        return in_slices(attend, tensors, is_causal, most)

    return kernel


def shapes_fit(query: Any, key: Any, value: Any, mask: Any, grouped: bool) -> bool:
    """Slices of tensors that do not fit together could, and would hide the app's mistake."""
    leading = [list(tensor.shape[:ROWS]) for tensor in (query, key, value)]
    if grouped:
        if not all(leading) or any(query.size(-3) % shape[-1] for shape in leading):
            return False
        leading = [shape[:-1] + [query.size(-3)] for shape in leading]
    shapes = [shape + [query.size(ROWS), key.size(ROWS)] for shape in leading] + ([] if mask is None else [mask.shape])
    return all(len(set(sizes) - {1}) < 2 for sizes in itertools.zip_longest(*map(reversed, shapes), fillvalue=1))


def needs_gradient(tensors: list[Any]) -> bool:
    # torch.func's transforms allow no recomputing.
    if not torch.is_grad_enabled() or torch._C._are_functorch_transforms_active():
        return False
    return any(tensor is not None and tensor.requires_grad for tensor in tensors)


def recomputed(attend: Callable[..., Any]) -> Callable[..., Any]:
    """Or autograd would keep the scores of every slice for the backward pass."""
    checkpoint = importlib.import_module("torch.utils.checkpoint").checkpoint
    return functools.partial(checkpoint, attend, use_reentrant=False)


def wrap(group: str, key: str, wrapper: dispatch.Wrapper) -> None:
    for operator in dispatch.overloads("scaled_dot_product_attention"):
        # Autograd has to see the slices, and inference mode skips its key.
        dispatch.wrap(group, operator, "CompositeImplicitAutograd", ["Autograd" + key, key], wrapper)


def install(key: str) -> None:
    wrap("attention", key, sliced_attention)
    if dispatch.overloads("scaled_dot_product_attention"):
        multihead.install(key.lower())
