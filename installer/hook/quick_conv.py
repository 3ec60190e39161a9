"""Convolution that copies a third as much as torch's own, which copies each value once for every place of the kernel.

Here the copy has one block for each row of the input. The blocks that a row of the output needs then lie one after
another, and overlap with those of the next row. So one batched product over those views gives the rows of the output,
rounded once.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from . import budget

# Below these, products this narrow, or Python itself, cost more than the copying that is saved.
NARROWEST = 64
FEWEST_VALUES = 1 << 22


def by_rows(image: Any, weight: Any, bias: Any, stride: list[int], padding: list[int]) -> Any:
    """For tensors with a depth, a height and a width."""
    channels, sizes, kernel = image.size(1), image.shape[2:], weight.shape[2:]
    depth, height, width = ((sizes[axis] + 2 * padding[axis] - kernel[axis]) // stride[axis] + 1 for axis in range(3))
    output = image.new_empty(image.size(0), weight.size(0), depth, height, width)
    matrix = weight.permute(0, 3, 1, 2, 4).reshape(1, weight.size(0), -1)
    block = channels * kernel[0] * kernel[2] * width
    step = budget.even_step(height, budget.quick_slice_bytes() // (2 * block * stride[1] * image.element_size()))
    start = output.new_empty(()) if bias is None else bias.view(-1, 1)
    for frames, results in zip(image, output):
        for frame in range(depth):
            front = frame * stride[0] - padding[0]
            for row in range(0, height, step):
                rows, top = min(step, height - row), row * stride[1] - padding[1]
                bottom = top + (rows - 1) * stride[1] + kernel[1]
                # A margin below zero cuts off.
                margins = [padding[2], padding[2], -top, bottom - sizes[1], -front, front + kernel[0] - sizes[0]]
                piece = torch.constant_pad_nd(frames, margins)
                blocks = piece.unfold(3, kernel[2], stride[2]).permute(2, 0, 1, 4, 3).contiguous()
                views = blocks.as_strided((rows, matrix.size(2), width), (block * stride[1], width, 1))
                target = results[:, frame, row : row + rows].transpose(0, 1)
                torch.baddbmm(start, matrix.expand(rows, -1, -1), views, beta=int(bias is not None), out=target)
    return output


def convolve(image: Any, weight: Any, bias: Any, stride: Any, padding: Any, dilation: Any, *rest: Any) -> Any:
    axes, (is_transposed, _, groups) = image.dim() - 2, rest[:3]
    if axes not in (2, 3) or image.size(-1) < NARROWEST or image.numel() < FEWEST_VALUES:
        return None
    if is_transposed or groups != 1 or set(dilation) != {1} or not is_plain(image, weight, bias):
        return None
    stride, padding = ([values[axis % len(values)] for axis in range(axes)] for values in (stride, padding))
    fits = (0 <= 2 * pad < size <= length for pad, size, length in zip(padding, weight.shape[2:], image.shape[2:]))
    if not all(fits) or min(stride) < 1 or math.prod(weight.shape[2:]) == 1:
        return None
    if axes == 3:
        return by_rows(image, weight, bias, stride, padding)
    return by_rows(image.unsqueeze(2), weight.unsqueeze(2), bias, [1, *stride], [0, *padding]).squeeze(2)


def is_plain(image: Any, weight: Any, bias: Any) -> bool:
    """What is wrong goes to torch, which says why. On the CPU, its result would keep another layout."""
    return (
        image.is_floating_point()
        and (image.dim(), image.size(1)) == (weight.dim(), weight.size(1))
        and (bias is None or bias.shape == weight.shape[:1])
        and all(each is None or (each.dtype, each.device) == (image.dtype, image.device) for each in (weight, bias))
        and (image.is_cuda or (image.is_contiguous() and weight.is_contiguous()))
    )
