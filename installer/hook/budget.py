"""How much of a call fits in one slice."""

from __future__ import annotations

import math
from typing import Any

# The most working memory that a slice may need.
SLICE_BYTES = 640 << 20


def largest_whole_convolution() -> int:
    """Slicing one copies its input and its output, which is not worth it for two slices."""
    return 2 * SLICE_BYTES


def scores_in_a_slice(query: Any) -> int:
    # A score is held before and after the softmax, in float32 at least, beside a flag and a part of the mask.
    return SLICE_BYTES // (20 if query.element_size() > 4 else 10)


def quick_slice_bytes() -> int:
    """The quick kernels keep one buffer, and must not need more in all than the plain ones."""
    return SLICE_BYTES // 2


def quick_scores_bytes() -> int:
    """They are all that quick attention holds, and a head that fits whole keeps more of the card busy."""
    return SLICE_BYTES * 4 // 5


def even_step(size: int, most: int, tile: int = 1) -> int:
    """The length of the fewest equal slices that are no longer than `most`. Products are fastest in whole tiles."""
    tile = tile if most >= tile else 1
    slices = math.ceil(size / max(most - most % tile, 1))
    return math.ceil(size / slices / tile) * tile
