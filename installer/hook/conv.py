"""Convolution in slices. Without cuDNN, torch first copies each input value once for every place of the kernel.

This kernel lies below autocast and autograd, which therefore see one ordinary convolution.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from . import budget, dispatch


class Convolution:
    """One call, to be sliced along its longest spatial axis."""

    def __init__(self, whole: dispatch.Kernel, image: Any, weight: Any, bias: Any, *settings: Any) -> None:
        self.whole, self.image, self.weight, self.bias = whole, image, weight, bias
        stride, padding, dilation, self.transposed, extra, *self.rest = settings
        axes = range(image.dim() - 2)
        self.stride, self.padding, self.dilation, self.extra = (
            [values[axis % len(values)] for axis in axes] for values in (stride, padding, dilation, extra or [0])
        )
        self.reach = [self.dilation[axis] * (weight.size(axis + 2) - 1) + 1 for axis in axes]
        self.sizes = [self.output_size(axis) for axis in axes]
        # The places at which the kernel is applied.
        self.places = list(image.shape[2:]) if self.transposed else self.sizes
        self.axis = self.places.index(max(self.places))
        self.dim = self.axis + 2

    def output_size(self, axis: int) -> int:
        size, stride, padding = self.image.size(axis + 2), self.stride[axis], self.padding[axis]
        if self.transposed:
            return int((size - 1) * stride - 2 * padding + self.reach[axis] + self.extra[axis])
        return int((size + 2 * padding - self.reach[axis]) // stride + 1)

    def working_bytes(self) -> int:
        """torch takes the images of a batch, and the groups, one at a time."""
        return int(math.prod(self.weight.shape[1:]) * math.prod(self.places) * self.image.element_size())

    def unpadded(self, piece: Any, bias: Any) -> Any:
        padding, extra = list(self.padding), list(self.extra)
        padding[self.axis] = extra[self.axis] = 0
        return self.whole(
            piece, self.weight, bias, self.stride, padding, self.dilation, self.transposed, extra, *self.rest
        )

    def empty_output(self, piece: Any) -> Any:
        layouts = {4: torch.channels_last, 5: torch.channels_last_3d}
        layout = torch.contiguous_format if piece.is_contiguous() else layouts.get(piece.dim())
        return torch.empty(*piece.shape[:2], *self.sizes, dtype=piece.dtype, device=piece.device, memory_format=layout)

    def input_for(self, start: int, count: int) -> Any:
        """What those lines of the output are made of, with the padding that falls among it."""
        stride, size = self.stride[self.axis], self.image.size(self.dim)
        first = start * stride - self.padding[self.axis]
        length = (count - 1) * stride + self.reach[self.axis]
        low, high = (min(max(edge, 0), size) for edge in (first, first + length))
        piece = self.image.narrow(self.dim, low, high - low)
        before = min(max(-first, 0), length)
        margins = [0, 0] * (self.image.dim() - 1 - self.dim) + [before, length - before - (high - low)]
        return torch.constant_pad_nd(piece, margins) if any(margins) else piece

    def slices(self) -> list[tuple[int, int]]:
        lines = self.places[self.axis]
        step = budget.even_step(lines, budget.SLICE_BYTES * lines // self.working_bytes(), tile=8)
        return [(start, min(step, lines - start)) for start in range(0, lines, step)]

    def gather(self) -> Any:
        output = None
        for start, count in self.slices():
            piece = self.unpadded(self.input_for(start, count), self.bias)
            output = self.empty_output(piece) if output is None else output
            output.narrow(self.dim, start, count).copy_(piece)
        return output

    def scatter(self) -> Any:
        """The results of a transposed convolution's slices overlap, and add up."""
        output = None
        for start, count in self.slices():
            piece = self.unpadded(self.image.narrow(self.dim, start, count), None)
            if output is None:
                output = self.empty_output(piece)
                output[...] = 0 if self.bias is None else self.bias.reshape(-1, *[1] * len(self.sizes))
            first = start * self.stride[self.axis] - self.padding[self.axis]
            low, high = max(first, 0), min(first + piece.size(self.dim), self.sizes[self.axis])
            if low < high:
                output.narrow(self.dim, low, high - low).add_(piece.narrow(self.dim, low - first, high - low))
        return output

    def is_valid(self) -> bool:
        """What is not goes to torch whole, which says why."""
        limits = map(max, self.stride, self.dilation)
        return min(self.sizes) > 0 and min(self.padding) >= 0 and all(0 <= a < b for a, b in zip(self.extra, limits))


def sliced_convolution(whole: dispatch.Kernel) -> dispatch.Kernel:
    def kernel(image: Any, weight: Any, bias: Any, stride: Any, *settings: Any) -> Any:
        # A quick estimate first, since nearly every call is small.
        roughly = math.prod(weight.shape[1:]) * math.prod(image.shape[2:]) * image.element_size()
        largest = budget.largest_whole_convolution()
        if 2 * roughly > largest and image.numel() and image.dim() == weight.dim() > 2 and min(stride) > 0:
            call = Convolution(whole, image, weight, bias, stride, *settings)
            if call.is_valid() and call.working_bytes() > largest:
                return call.scatter() if call.transposed else call.gather()
        return whole(image, weight, bias, stride, *settings)

    return kernel


def wrap(group: str, key: str, wrapper: dispatch.Wrapper) -> None:
    # Every convolution ends here, in a traced model too.
    for operator in dispatch.overloads("_convolution"):
        if operator.name() == "aten::_convolution":
            dispatch.wrap(group, operator, "CompositeExplicitAutograd", [key], wrapper)


def install(key: str) -> None:
    wrap("conv", key, sliced_convolution)
