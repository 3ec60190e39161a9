"""Small operations that the quick kinds of attention share."""

from __future__ import annotations

from typing import Any, Callable

import torch

FLOAT32_EXPONENT = 0x7F800000


def product(left: Any, right: Any, factor: float) -> Any:
    """The factor is applied before the result is rounded."""
    return left.new_empty(left.size(0), left.size(1), right.size(2)).baddbmm_(left, right, beta=0, alpha=factor)


def power_of_two(tensor: Any) -> Any:
    """The largest that is at most each value's size, in float32."""
    return (tensor.float().view(torch.int32) & FLOAT32_EXPONENT).view(torch.float32)


def fetch(tensor: Any) -> Callable[[], Any]:
    """The function that it returns waits for these numbers alone, and not for work that was given to the card since."""
    copy = tensor.to("cpu", non_blocking=True)
    copied = torch.cuda.current_stream(tensor.device).record_event() if tensor.is_cuda else None

    def numbers() -> Any:
        if copied is not None:
            copied.synchronize()
        return copy.tolist()

    return numbers
