"""Attention as two products and a softmax in one buffer, in float16 wherever that is precise enough.

float16 rounds a score of 64 to a thirty-second, which moves its weight by a hundredth. So scores that may be larger are
computed in float32. The longest query times the longest key bounds them all.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import torch

from . import attention, budget
from .attention import ROWS

HALF = torch.float16
LARGEST_SCORE = 64.0
# The range of values that float16 holds as precisely as bfloat16 does.
SMALLEST_VALUE, LARGEST_VALUE = 2.0**-6, 2.0**15
# With fewer scores, torch's own kernel is as quick as Python can be.
FEWEST_SCORES = 1 << 20
# With fewer, float16 would save less than the wait for the bound costs.
FEWEST_HALF_SCORES = 1 << 24


def is_plain_inference(tensors: list[Any]) -> bool:
    """Gradients, traces and transforms need operators that they can follow."""
    return not (
        any(type(tensor) is not torch.Tensor or tensor.is_nested for tensor in tensors)
        or attention.needs_gradient(tensors)
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
        or torch.jit.is_tracing()
    )


def longest(*tensors: Any) -> list[float]:
    """Not by torch's norm, whose module is the largest that ZLUDA would have to compile."""
    return [square**0.5 for square in torch.stack([(each * each).sum(-1).amax() for each in tensors]).tolist()]


def keys_for_half(query: Any, key: Any, value: Any, scale: float) -> Any:
    """Keys with which float16 is precise enough, or None. A NaN is below no limit."""
    if query.is_cuda and torch.cuda.is_current_stream_capturing():
        return None
    lengths = longest(query, key) if query.dtype == HALF else longest(query, key, value)
    if query.dtype != HALF and not (lengths[2] > SMALLEST_VALUE and sum(lengths) < LARGEST_VALUE):
        return None
    if lengths[0] * lengths[1] * abs(scale) <= LARGEST_SCORE:
        return key
    # What all keys have in common adds the same to each score of a query, which the softmax takes off again.
    key = key.to(HALF)
    key = key - key.mean(ROWS, keepdim=True)
    return key if lengths[0] * longest(key)[0] * abs(scale) <= LARGEST_SCORE else None


def as_bias(mask: Any, kind: Any) -> tuple[Any, Any]:
    """What to add to the scores, at most 0 so that it rounds no score that counts; and the rows with no key at all."""
    if mask.dtype == torch.bool:
        is_empty = ~mask.any(-1, keepdim=True)
        return torch.zeros_like(mask, dtype=kind).masked_fill_(~mask, -math.inf), is_empty
    top = mask.amax(-1, keepdim=True)
    return (mask.float() - top).to(kind), top == -math.inf


def as_matrices(tensor: Any, kind: Any) -> Any:
    """With one copy at most."""
    return (tensor if tensor.dtype is kind else tensor.to(kind, memory_format=torch.contiguous_format)).flatten(0, -3)


def attend_slice(kind: Any, scale: float, *arguments: Any) -> Any:
    query, key, value, mask, is_causal, first_row = arguments
    q, k, v = as_matrices(query, kind), as_matrices(key, kind), as_matrices(value, kind)
    scores = q.new_empty(q.size(0), q.size(1), k.size(1)).baddbmm_(q, k.mT, beta=0, alpha=scale)
    if is_causal:
        scores.masked_fill_(~attention.causal_mask(query, key, first_row), -math.inf)
    if mask is not None:
        bias, is_empty = as_bias(mask, kind)
        scores.view(*query.shape[:-1], -1).add_(bias)
    result = torch.bmm(torch.softmax(scores, -1, out=scores), v).view(*query.shape[:-1], -1).to(query.dtype)
    return result if mask is None else result.masked_fill_(is_empty, 0)


def attend(
    query: Any, key: Any, value: Any, mask: Any = None, dropout: float = 0.0, is_causal: bool = False, **more: Any
) -> Any:
    tensors, is_grouped = [query, key, value], more.get("enable_gqa", False)
    if dropout or not is_plain_inference(tensors if mask is None else [*tensors, mask]):
        return None
    if not (query.dim() == key.dim() == value.dim() > 2 and query.numel() and value.numel()):
        return None
    scores = query.numel() // query.size(-1) * key.size(ROWS)
    if scores < FEWEST_SCORES or not fits(tensors, mask, is_causal, is_grouped):
        return None

    scale = query.size(-1) ** -0.5 if more.get("scale") is None else more["scale"]
    is_large_half = query.element_size() == 2 and scores >= FEWEST_HALF_SCORES
    half_keys = keys_for_half(query, key, value, scale) if is_large_half else None
    kind, key = (torch.float32, key) if half_keys is None else (HALF, half_keys)
    if is_grouped:
        key, value = attention.ungrouped(key, query), attention.ungrouped(value, query)
    # A mask can be as large as the scores, and passes through float32.
    score_bytes = torch.finfo(kind).bits // 8 + (8 if mask is not None else 2 if is_causal else 0)
    most = (budget.quick_scores_bytes() if kind is HALF else budget.quick_slice_bytes()) // score_bytes
    if scores <= most:
        return attend_slice(kind, scale, query, key, value, mask, is_causal, 0)
    return attention.in_slices(functools.partial(attend_slice, kind, scale), [query, key, value, mask], is_causal, most)


def fits(tensors: list[Any], mask: Any, is_causal: bool, is_grouped: bool) -> bool:
    """Inputs that are broadcast, of other types, or wrong go to torch, which also says what is wrong."""
    query, key, value = tensors
    if not (query.dtype == key.dtype == value.dtype in (torch.float16, torch.bfloat16, torch.float32)):
        return False
    last = -3 if is_grouped else ROWS
    if query.shape[:last] != key.shape[:last] or key.shape[:-1] != value.shape[:-1] or query.size(-1) != key.size(-1):
        return False
    if query.size(-3) % key.size(-3):
        return False
    if mask is None:
        return True
    is_mask_plain = not is_causal and mask.dtype in (torch.bool, query.dtype) and 1 < mask.dim() <= query.dim()
    sizes = zip(reversed(mask.shape), reversed((*query.shape[:-1], key.size(ROWS))))
    return is_mask_plain and all(size in (1, whole) for size, whole in sizes)
