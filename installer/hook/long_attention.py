"""The softmax and the second product in float16, for rows with so many keys that their weights would underflow.

A softmax's weights add up to 1, and float16 rounds one under 2**-25 to nothing. Here the largest weight of a row is
several hundred or more, and the result is divided by their sum afterwards.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from .tensors import fetch, power_of_two, product

# Up to here, all that can underflow in a row is less than float16's rounding of its largest weight.
MOST_KEYS_FOR_SOFTMAX = 1 << 13
# A row's top score is moved to between these. float16 ends at exp(11.09).
LOWEST_TOP, HIGHEST_TOP = 6.5, 11.0
SAMPLED_KEYS = 256
# Products are quickest where the rows are a multiple of this long.
COLUMNS = 8
LARGE = 2.0**14


def is_needed(keys: Any) -> bool:
    # An app that lets the card add up in float16 has given up this precision, and the sums here would overflow.
    adds_in_half = getattr(torch.backends.cuda.matmul, "allow_fp16_accumulation", False)
    return keys.dtype == torch.float16 and keys.size(1) > MOST_KEYS_FOR_SOFTMAX and not adds_in_half


def scaled_values(values: Any) -> tuple[Any, Any]:
    """Each column near the top of float16's range, then columns that will add up the weights; and each one's unit."""
    unit = power_of_two(values.abs().amax(1, keepdim=True)).clamp_(min=2.0**-24)
    scaled = values.new_full((*values.shape[:2], values.size(2) + COLUMNS), LARGE)
    torch.mul(values, LARGE / unit, out=scaled[..., :-COLUMNS])
    return scaled, unit


def weighted_mean(scores: Any, top: float, scaled: Any, unit: Any) -> Any:
    sums = product(scores.exp_(), scaled, math.exp(-top) / scores.size(2))
    return sums[..., :-COLUMNS] * unit / sums[..., -1:]


def from_scores(scores: Any, values: Any) -> Any:
    scores.sub_(scores.amax(-1, keepdim=True) - LOWEST_TOP)
    return weighted_mean(scores, LOWEST_TOP, *scaled_values(values))


def unmasked(queries: Any, keys: Any, values: Any, scale: float) -> Any:
    """The first product moves the scores itself, through further columns, which saves the slowest pass over them.

    It takes each row's top score from a sample of the keys, and runs again if that was too far off.
    """
    sample = keys[:, :: max(keys.size(1) // SAMPLED_KEYS, 1)].contiguous()
    shift = LOWEST_TOP - product(queries, sample.mT, scale).amax(-1, keepdim=True)
    queries = torch.cat([queries * scale, shift.expand(-1, -1, COLUMNS)], -1)
    keys = torch.nn.functional.pad(keys, (0, COLUMNS), value=1 / COLUMNS)
    scores = torch.bmm(queries, keys.mT)
    tops = scores.amax(-1, keepdim=True)
    highest = fetch(tops.amax())
    scaled, unit = scaled_values(values)
    top = highest()
    if not top <= HIGHEST_TOP:
        queries[..., -COLUMNS:] -= tops - LOWEST_TOP
        torch.bmm(queries, keys.mT, out=scores)
        top = LOWEST_TOP
    return weighted_mean(scores, max(top, LOWEST_TOP), scaled, unit)
