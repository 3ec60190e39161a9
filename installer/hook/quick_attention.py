"""Attention as two products and a softmax in one buffer, in float16 wherever that is precise enough.

float16 rounds a score of 64 to a thirty-second, which moves its weight by a hundredth. So scores that may be larger are
computed in float32. The longest query times the longest key bounds them all.
"""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import torch

from . import attention, budget
from .attention import ROWS

HALF = torch.float16
LARGEST_SCORE = 64.0
# Keys that are much alike put every score near the bound, where each is rounded most. Above this, centring is tried.
LARGEST_UNCENTRED_SCORE = 32.0
# The range of values that float16 holds as precisely as bfloat16 does.
SMALLEST_VALUE, LARGEST_VALUE = 2.0**-6, 2.0**15
# With fewer scores, torch's own kernel is as quick as Python can be.
FEWEST_SCORES = 1 << 20
# With fewer for each of the card's multiprocessors, float16 would save less than Python spends on the bound.
FEWEST_HALF_SCORES = 1 << 19
# Scores that differ by this much give the same weights as ones that differ by more.
DECISIVE_STEP = 32.0
FLOAT32_EXPONENT = 0x7F800000
# float16 rounds a weight of this size to nothing, and no small one by more.
LOST_WEIGHT = 2.0**-25
# With no more keys, all that a row can lose so is less than float16's rounding of a weight near 1.
MOST_UNCHECKED_KEYS = 1 << 13
# The share of a row's result that may be lost.
LARGEST_LOSS = 2.0**-8

# The number and the size of the heads of layers whose inputs float16 could not take as they were.
outgrown: set[tuple[int, int]] = set()


def is_plain_inference(tensors: list[Any]) -> bool:
    """Gradients, traces and transforms need operators that they can follow."""
    return not (
        any(type(tensor) is not torch.Tensor or tensor.is_nested for tensor in tensors)
        or attention.needs_gradient(tensors)
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
        or torch.jit.is_tracing()
    )


@functools.lru_cache(maxsize=None)
def multiprocessors(device: Any) -> int:
    return int(torch.cuda.get_device_properties(device).multi_processor_count) if device.type == "cuda" else 1


def longest(*tensors: Any) -> Callable[[], list[float]]:
    """The function that it returns waits for the lengths alone, and not for work that was given to the card since."""
    # Not by torch's norm, whose module is the largest that ZLUDA would have to compile.
    squares = torch.stack([(each * each).sum(-1).amax() for each in tensors])
    copy = squares.to("cpu", non_blocking=True)
    copied = torch.cuda.current_stream(squares.device).record_event() if squares.is_cuda else None

    def lengths() -> list[float]:
        if copied is not None:
            copied.synchronize()
        return [square**0.5 for square in copy.tolist()]

    return lengths


def keys_for_half(key: Any, lengths: list[float], scale: float) -> Any:
    """Keys with which float16 is precise enough, or None. A NaN is below no limit."""
    if key.dtype != HALF and not (lengths[2] > SMALLEST_VALUE and sum(lengths) < LARGEST_VALUE):
        return None
    reach = lengths[0] * abs(scale)
    if reach * lengths[1] <= LARGEST_UNCENTRED_SCORE:
        return key
    # What all keys have in common adds the same to each score of a query, which the softmax takes off again.
    centred = key.to(HALF)
    centred = centred - centred.mean(ROWS, keepdim=True)
    (length,) = longest(centred)()
    # Centring rounds the keys once more, so it has to gain something.
    if reach * lengths[1] <= LARGEST_SCORE and 2 * length > lengths[1]:
        return key
    return centred if reach * length <= LARGEST_SCORE else None


def in_half_if_precise(compute: Callable[[Any, Any], Any], query: Any, key: Any, value: Any, scale: float) -> Any:
    """The card would stand idle while Python reads the bound. So it starts in float16 meanwhile, unless that has been
    in vain for such a layer. The result is the same either way."""
    lengths = longest(query, key) if query.dtype == HALF else longest(query, key, value)
    layer = query.size(-3), query.size(-1)
    guess = None if layer in outgrown else compute(HALF, key)
    half_keys = keys_for_half(key, lengths(), scale)
    if half_keys is key:
        return compute(HALF, key) if guess is None else guess
    outgrown.add(layer)
    del guess
    return compute(torch.float32, key) if half_keys is None else compute(HALF, half_keys)


def type_of_torchs_sums(kind: Any) -> Any:
    """That in which plain torch adds the mask to the scores. Before 2.5 it kept the type of its inputs."""
    keeps_type = getattr(torch._C, "_get_math_sdp_allow_fp16_bf16_reduction", lambda: True)
    return kind if keeps_type() else torch.float32


def as_bias(mask: Any, query: Any, kind: Any) -> tuple[Any, Any, Any]:
    """What to add to the scores, the queries to go with it, and the rows with no key at all.

    Where a whole row is masked with a number such as -1e9, torch's sum rounds the scores away, in part or wholly. Each
    row is moved to where `kind` rounds in the same steps. For a step beyond its range, the query shrinks instead.
    """
    if mask.dtype == torch.bool:
        return torch.zeros_like(mask, dtype=kind).masked_fill_(~mask, -math.inf), query, ~mask.any(-1, keepdim=True)
    top, torchs_kind = mask.amax(-1, keepdim=True), type_of_torchs_sums(mask.dtype)
    if kind == torchs_kind == torch.float32:
        return mask, query, top == -math.inf
    if mask.dtype == torch.float16 and torchs_kind == torch.float32:  # too small a range to round a score away
        return (mask.float() - top).to(kind), query, top == -math.inf
    power_of_two = (top.float().view(torch.int32) & FLOAT32_EXPONENT).view(torch.float32)
    step = power_of_two * torch.finfo(torchs_kind).eps
    shrink = DECISIVE_STEP / step.clamp(min=DECISIVE_STEP)
    level = step * shrink * (-1.5 / torch.finfo(kind).eps)
    return (mask.float() - top).add_(level).to(kind), query * shrink.to(query.dtype), top == -math.inf


def as_matrices(tensor: Any, kind: Any) -> Any:
    """With one copy at most."""
    return (tensor if tensor.dtype is kind else tensor.to(kind, memory_format=torch.contiguous_format)).flatten(0, -3)


def attend_slice(kind: Any, scale: float, *arguments: Any) -> Any:
    query, key, value, mask, is_causal, first_row = arguments
    if mask is not None:
        bias, query, is_empty = as_bias(mask, query, kind)
    q, k, v = as_matrices(query, kind), as_matrices(key, kind), as_matrices(value, kind)
    scores = q.new_empty(q.size(0), q.size(1), k.size(1)).baddbmm_(q, k.mT, beta=0, alpha=scale)
    if is_causal:
        scores.masked_fill_(~attention.causal_mask(query, key, first_row), -math.inf)
    if mask is not None:
        scores.view(*query.shape[:-1], -1).add_(bias)
    result = torch.bmm(torch.softmax(scores, -1, out=scores), v).view(*query.shape[:-1], -1).to(query.dtype)
    return result if mask is None else result.masked_fill_(is_empty, 0)


def redo_faint_rows(result: Any, tensors: list[Any], is_causal: bool, scale: float) -> None:
    """Many weights that are too small for float16 can still make up the result, if the key that outscores them has next
    to no value. Rows that could have lost much so are computed again, in float32."""
    query, key, value, mask = tensors
    at_stake = value.sum(ROWS, keepdim=True, dtype=torch.float32).abs().sum(-1) * (LOST_WEIGHT / LARGEST_LOSS)
    is_faint = result.abs().sum(-1, dtype=torch.float32) < at_stake
    # Each score has a part of the mask beside it.
    most_rows = max(budget.quick_slice_bytes() // (12 * key.size(ROWS)), 1)
    for head in map(tuple, is_faint.any(-1).cpu().nonzero().tolist()):
        for rows in is_faint[head].cpu().nonzero()[:, 0].to(query.device).split(most_rows):
            if is_causal:
                rows_mask = torch.arange(key.size(ROWS), device=query.device) <= rows[:, None]
            else:
                rows_mask = None if mask is None else mask.expand(*query.shape[:-1], -1)[head][rows]
            parts = (each[None] for each in (query[head][rows], key[head], value[head]))
            result[head][rows] = attend_slice(torch.float32, scale, *parts, rows_mask, False, 0)[0]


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
    # A mask can be as large as the scores, and passes through float32.
    mask_bytes = 8 if mask is not None else 2 if is_causal else 0

    def compute(kind: Any, keys: Any) -> Any:
        sides = [attention.ungrouped(each, query) for each in (keys, value)] if is_grouped else [keys, value]
        if kind is torch.float32:
            most = budget.quick_slice_bytes() // (4 + mask_bytes)
        else:
            most = budget.quick_scores_bytes() // (2 + mask_bytes)
        inputs = [query, *sides, mask]
        result = attention.in_slices(functools.partial(attend_slice, kind, scale), inputs, is_causal, most)
        if kind is not torch.float32 and key.size(ROWS) > MOST_UNCHECKED_KEYS:
            redo_faint_rows(result, inputs, is_causal, scale)
        return result

    if query.element_size() > 2 or scores < FEWEST_HALF_SCORES * multiprocessors(query.device):
        return compute(torch.float32, key)
    # Nothing may wait for the card while a graph is recorded.
    if query.is_cuda and torch.cuda.is_current_stream_capturing():
        return compute(torch.float32, key)
    return in_half_if_precise(compute, query, key, value, scale)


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
