"""The group `norms`: softmax, layer_norm and group_norm from simple operators, forward and backward.

From torch 2.4 on, torch's own kernels for them are reported to crash on GCN cards.
"""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import torch

from . import budget, dispatch
from .fallbacks import write_into


def widened(tensor: Any) -> Any:
    return tensor if tensor is None or tensor.element_size() > 2 else tensor.float()


def by_slices(compute: Callable[..., Any], dim: int, kind: Any, *tensors: Any) -> Any:
    """`compute` works along the middle of three axes. Scores can fill the card, and must not all be in float32."""
    shape = tensors[0].shape
    result = torch.empty(shape, dtype=kind, device=tensors[0].device)
    if not result.numel():
        return result
    dim %= max(len(shape), 1)
    rows = (math.prod(shape[:dim]), shape[dim] if shape else 1, -1)
    step = max(budget.quick_slice_bytes() * rows[0] // (16 * result.numel()), 1)
    for target, *parts in zip(*(each.reshape(rows).split(step) for each in (result, *tensors))):
        target.copy_(compute(*map(widened, parts)))
    return result


def softmax(scores: Any, dim: int, half_to_float: bool) -> Any:
    def compute(rows: Any) -> Any:
        powers = (rows - rows.amax(1, keepdim=True)).exp_()
        return powers.div_(powers.sum(1, keepdim=True))

    return by_slices(compute, dim, torch.float32 if half_to_float else scores.dtype, scores)


def log_softmax(scores: Any, dim: int, half_to_float: bool) -> Any:
    def compute(rows: Any) -> Any:
        shifted = rows - rows.amax(1, keepdim=True)
        return shifted.sub_(shifted.exp().sum(1, keepdim=True).log_())

    return by_slices(compute, dim, torch.float32 if half_to_float else scores.dtype, scores)


def softmax_backward(gradient: Any, result: Any, dim: int, kind: Any) -> Any:
    return by_slices(lambda g, y: (g - (g * y).sum(1, keepdim=True)).mul_(y), dim, kind, gradient, result)


def log_softmax_backward(gradient: Any, result: Any, dim: int, kind: Any) -> Any:
    return by_slices(lambda g, y: g - y.exp().mul_(g.sum(1, keepdim=True)), dim, kind, gradient, result)


def normalise(values: Any, scale: Any, shift: Any, epsilon: float) -> tuple[Any, Any, Any]:
    """Over the last two of four axes: the batch, the groups, the channels of a group, and the places of a channel."""
    result = torch.empty(values.shape, dtype=values.dtype, device=values.device)
    mean, factor = (widened(values.new_empty(0)).new_empty(*values.shape[:2], 1, 1) for _ in range(2))
    # A picture has many groups, and a text many rows.
    axis = int(values.size(1) > values.size(0))
    step = max(budget.quick_slice_bytes() * values.size(axis) // max(12 * values.numel(), 1), 1)
    for start in range(0, values.size(axis), step):
        part = (slice(None),) * axis + (slice(start, start + step),)
        own = part[1:] or (slice(None),)
        mean[part] = widened(values[part]).mean((2, 3), keepdim=True)
        centred = values[part] - mean[part]
        factor[part] = (centred * centred).mean((2, 3), keepdim=True).add_(epsilon).rsqrt_()
        centred.mul_(factor[part])
        centred = centred if scale is None else centred.mul_(scale[own])
        result[part] = centred if shift is None else centred.add_(shift[own])
    return result, mean, factor


def normalise_backward(gradient: Any, values: Any, mean: Any, factor: Any, scale: Any) -> tuple[Any, Any, Any]:
    """For the values, and for each channel's scale and shift."""
    gradient, normal = widened(gradient), (widened(values) - mean) * factor
    scaled = gradient if scale is None else gradient * scale
    along = (scaled * normal).mean((2, 3), keepdim=True)
    result = (scaled - scaled.mean((2, 3), keepdim=True) - normal * along) * factor
    return result.to(values.dtype), (gradient * normal).sum((0, 3)), gradient.sum((0, 3))


def shaped(tensor: Any, *shape: int) -> Any:
    return None if tensor is None else tensor.reshape(shape)


def chosen(wanted: list[bool], gradients: tuple[Any, ...], likes: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        each.reshape(like.shape).to(like.dtype) if is_wanted and like is not None else None
        for is_wanted, each, like in zip(wanted, gradients, likes)
    )


def layer_norm(values: Any, shape: list[int], weight: Any, bias: Any, epsilon: float) -> tuple[Any, ...]:
    outer, size = values.shape[: values.dim() - len(shape)], math.prod(shape)
    if list(values.shape[len(outer) :]) != list(shape):
        raise RuntimeError(f"Given normalized_shape={list(shape)}, got an input of size {list(values.shape)}")
    rows = values.reshape(math.prod(outer), 1, size, 1)
    result, *figures = normalise(rows, shaped(weight, 1, size, 1), shaped(bias, 1, size, 1), epsilon)
    return result.view(values.shape), *(each.view(*outer, *[1] * len(shape)) for each in figures)


def layer_norm_backward(gradient: Any, values: Any, shape: list[int], *rest: Any) -> tuple[Any, ...]:
    mean, factor, weight, bias, wanted = rest
    size = math.prod(shape)
    rows = (each.reshape(mean.numel(), 1, size, 1) for each in (gradient, values))
    figures = (each.reshape(mean.numel(), 1, 1, 1) for each in (mean, factor))
    gradients = normalise_backward(*rows, *figures, shaped(weight, 1, size, 1))  # type: ignore[call-arg]
    return chosen(wanted, gradients, (values, weight, bias))


def group_norm(values: Any, weight: Any, bias: Any, *rest: Any) -> tuple[Any, ...]:
    batch, channels, places, groups, epsilon = rest
    shape = (groups, channels // groups)
    rows = values.reshape(batch, *shape, places)
    result, *figures = normalise(rows, shaped(weight, *shape, 1), shaped(bias, *shape, 1), epsilon)
    return result.view(values.shape), *(each.view(batch, groups).to(values.dtype) for each in figures)


def group_norm_backward(gradient: Any, values: Any, mean: Any, factor: Any, weight: Any, *rest: Any) -> tuple[Any, ...]:
    batch, channels, places, groups, wanted = rest
    shape = (groups, channels // groups)
    rows = (each.reshape(batch, *shape, places) for each in (gradient, values))
    figures = (widened(each).reshape(batch, groups, 1, 1) for each in (mean, factor))
    gradients = normalise_backward(*rows, *figures, shaped(weight, *shape, 1))  # type: ignore[call-arg]
    like = values.new_empty(channels) if weight is None else weight
    return chosen(wanted, gradients, (values, like, like))


KERNELS: dict[str, dispatch.Kernel] = {
    "_softmax": softmax,
    "_log_softmax": log_softmax,
    "_softmax_backward_data": softmax_backward,
    "_log_softmax_backward_data": log_softmax_backward,
    "native_layer_norm": layer_norm,
    "native_layer_norm_backward": layer_norm_backward,
    "native_group_norm": group_norm,
    "native_group_norm_backward": group_norm_backward,
}


def into_outs(kernel: dispatch.Kernel, *args: Any, **outs: Any) -> Any:
    with torch.autocast(args[0].device.type, enabled=False):
        result = kernel(*args)
    return write_into(*outs.values(), result) if outs else result  # type: ignore[call-arg]


def install(key: str) -> None:
    for name, kernel in KERNELS.items():
        for operator in dispatch.overloads(name):
            # The other forms are made of these.
            if dispatch.has_kernel(operator, key):
                dispatch.replace(operator, key, functools.partial(into_outs, kernel))
