"""Convolution that copies a third as much as torch's own, which copies each value once for every place of the kernel.

Here the copy has one block for each row of the input. The blocks that a row of the output needs then lie one after
another, and overlap with those of the next row. So one batched product over those views gives the rows of the output,
rounded once. A video that is only cut into patches needs one copy and one product.

If a convolution is dilated or has three dimensions, torch starts a kernel for each channel of the bias. A dilated sound
is one product over a copy here, and any other gets its bias added once.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from . import budget

# Below these, products this narrow, or Python itself, cost more than the copying that is saved.
NARROWEST = 64
FEWEST_VALUES = 1 << 23
# With more channels in the result the products take most of the time, and are slower by rows than whole. Less so where
# the rows fill their tiles.
MOST_CHANNELS, TILE = 128, 128
# A few starts of a kernel cost less than Python does.
FEWEST_STARTS = 16


def by_rows(image: Any, weight: Any, bias: Any, padding: list[int]) -> Any:
    """For tensors with a depth, a height and a width."""
    channels, sizes, kernel = image.size(1), image.shape[2:], weight.shape[2:]
    depth, height, width = (sizes[axis] + 2 * padding[axis] - kernel[axis] + 1 for axis in range(3))
    output = image.new_empty(image.size(0), weight.size(0), depth, height, width)
    matrix = weight.permute(0, 3, 1, 2, 4).reshape(1, weight.size(0), -1)
    block = channels * kernel[0] * kernel[2] * width
    step = budget.even_step(height, budget.quick_slice_bytes() // (2 * block * image.element_size()))
    start = output.new_empty(()) if bias is None else bias.view(-1, 1)
    for frames, results in zip(image, output):
        for frame in range(depth):
            front = frame - padding[0]
            for row in range(0, height, step):
                rows, top = min(step, height - row), row - padding[1]
                bottom = top + rows - 1 + kernel[1]
                # A margin below zero cuts off.
                margins = [padding[2], padding[2], -top, bottom - sizes[1], -front, front + kernel[0] - sizes[0]]
                piece = torch.constant_pad_nd(frames, margins)
                blocks = piece.unfold(3, kernel[2], 1).permute(2, 0, 1, 4, 3).contiguous()
                views = blocks.as_strided((rows, matrix.size(2), width), (block, width, 1))
                target = results[:, frame, row : row + rows].transpose(0, 1)
                torch.baddbmm(start, matrix.expand(rows, -1, -1), views, beta=int(bias is not None), out=target)
    return output


def by_patches(video: Any, weight: Any, bias: Any) -> Any:
    """For a kernel whose places do not overlap."""
    patches = video
    for dim, size in enumerate(weight.shape[2:], 2):
        patches = patches.unfold(dim, size, size)
    matrix = weight.flatten(1).expand(video.size(0), -1, -1)
    columns = patches.permute(0, 1, 5, 6, 7, 2, 3, 4).reshape(video.size(0), matrix.size(2), -1)
    output = torch.bmm(matrix, columns) if bias is None else torch.baddbmm(bias.view(-1, 1), matrix, columns)
    return output.unflatten(2, patches.shape[2:5])


def along_a_line(sound: Any, weight: Any, bias: Any, stride: int, padding: int, dilation: int) -> Any:
    """None if the copy would not fit in a slice."""
    (batch, channels, length), (outputs, _, taps) = sound.shape, weight.shape
    places = (length + 2 * padding - dilation * (taps - 1) - 1) // stride + 1
    if not 0 < batch * channels * taps * places * sound.element_size() <= budget.quick_slice_bytes():
        return None
    padded = torch.constant_pad_nd(sound, (padding, padding)) if padding else sound
    by_batch, by_channel, by_place = padded.stride()
    steps = (by_batch, by_channel, dilation * by_place, stride * by_place)
    columns = padded.as_strided((batch, channels, taps, places), steps).reshape(batch, -1, places)
    matrix = weight.reshape(1, outputs, -1).expand(batch, -1, -1)
    return torch.bmm(matrix, columns) if bias is None else torch.baddbmm(bias.view(-1, 1), matrix, columns)


def with_bias_added_once(image: Any, weight: Any, bias: Any, *settings: Any) -> Any:
    output = torch.ops.aten._convolution.default(image, weight, None, *settings)
    return output.add_(bias.view(-1, *[1] * (image.dim() - 2)))


def patches_pay(video: Any, weight: Any, bias: Any, stride: Any, padding: Any) -> bool:
    kernel = weight.shape[2:]
    return (
        tuple(stride) == kernel
        and not any(padding)
        and video.size(0) * (1 if bias is None else weight.size(0)) >= FEWEST_STARTS
        and all(0 < size <= length for size, length in zip(kernel, video.shape[2:]))
        and 0 < video.numel() * video.element_size() <= budget.quick_slice_bytes()
    )


def rows_pay(image: Any, weight: Any, stride: Any) -> bool:
    """Only shapes on which it loses in neither float16 nor float32. With a stride, torch copies little anyway."""
    shape = image.shape
    if shape[-1] < NARROWEST or math.prod(shape[1:]) < FEWEST_VALUES or set(stride) != {1}:
        return False
    return bool(
        weight.size(0) <= MOST_CHANNELS or (shape[-1] % TILE == 0 and max(weight.shape[:2]) <= 2 * MOST_CHANNELS)
    )


def by_rows_if_it_fits(image: Any, weight: Any, bias: Any, padding: Any) -> Any:
    padding = [padding[axis % len(padding)] for axis in range(image.dim() - 2)]
    fits = (0 <= 2 * pad < size <= length for pad, size, length in zip(padding, weight.shape[2:], image.shape[2:]))
    if not all(fits) or math.prod(weight.shape[2:]) == 1:
        return None
    if image.dim() == 5:
        return by_rows(image, weight, bias, padding)
    return by_rows(image.unsqueeze(2), weight.unsqueeze(2), bias, [0, *padding]).squeeze(2)


def convolve(image: Any, weight: Any, bias: Any, stride: Any, padding: Any, dilation: Any, *rest: Any) -> Any:
    axes, is_dilated, is_transposed, groups = image.dim() - 2, set(dilation) != {1}, rest[0], rest[2]
    has_rows = axes in (2, 3) and not is_dilated and rows_pay(image, weight, stride)
    if not (is_dilated or axes == 3 or has_rows) or is_transposed or groups != 1 or not is_plain(image, weight, bias):
        return None
    result = None
    if axes == 1 and min(stride[0], dilation[0], padding[0] + 1) > 0:
        result = along_a_line(image, weight, bias, stride[0], padding[0], dilation[0])
    elif axes == 3 and not is_dilated and patches_pay(image, weight, bias, stride, padding):
        result = by_patches(image, weight, bias)
    elif has_rows:
        result = by_rows_if_it_fits(image, weight, bias, padding)
    if result is None and (is_dilated or axes == 3) and bias is not None and bias.numel() >= FEWEST_STARTS:
        return with_bias_added_once(image, weight, bias, stride, padding, dilation, *rest)
    return result


def is_plain(image: Any, weight: Any, bias: Any) -> bool:
    """What is wrong goes to torch, which says why. On the CPU, its result would keep another layout."""
    return (
        image.is_floating_point()
        and (image.dim(), image.size(1)) == (weight.dim(), weight.size(1))
        and (bias is None or bias.shape == weight.shape[:1])
        and all(each is None or (each.dtype, each.device) == (image.dtype, image.device) for each in (weight, bias))
        and (image.is_cuda or (image.is_contiguous() and weight.is_contiguous()))
    )
