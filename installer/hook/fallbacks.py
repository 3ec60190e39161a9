"""Operators that reach a function that ZLUDA lacks run on the CPU, and their results return to the card."""

from __future__ import annotations

from typing import Any

import torch

from . import dispatch, notes


def to_cpu(value: Any, widen: bool) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    wider = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.complex32: torch.complex64}
    copy = value.to("cpu", copy=True)
    return copy.to(wider[value.dtype]) if widen and value.dtype in wider else copy


def like_input(result: Any, first_input: Any) -> Any:
    """Undoes `to_cpu`."""
    narrower = {
        torch.float16: {torch.float32: torch.float16, torch.complex64: torch.complex32},
        torch.complex32: {torch.float32: torch.float16, torch.complex64: torch.complex32},
        torch.bfloat16: {torch.float32: torch.bfloat16},
    }
    dtype, device = narrower.get(first_input.dtype, {}).get(result.dtype, result.dtype), first_input.device
    if result.layout != torch.strided:
        return result.to(dtype).to(device)
    return torch.empty_strided(result.shape, result.stride(), dtype=dtype, device=device).copy_(result)


def write_into(out: Any, result: Any) -> Any:
    if out.layout != torch.strided:
        result = result.to(out.dtype).to(out.device)
        return out.resize_as_sparse_(result).copy_(result)
    if out.shape != result.shape:
        # As in torch's own kernels, only a tensor that has to be resized takes the result's strides.
        span = 1 + sum((size - 1) * step for size, step in zip(result.shape, result.stride())) if result.numel() else 0
        out.resize_(span).as_strided_(result.shape, result.stride())
    return out.copy_(result)


def written_arguments(operator: Any, args: Any, kwargs: dict[str, Any]) -> list[Any]:
    """The tensors given as `out=`, or the one that an in-place operator changes."""
    formals = operator._schema.arguments
    given = {**{formal.name: value for formal, value in zip(formals, args)}, **kwargs}
    return [given[formal.name] for formal in formals if formal.alias_info and formal.alias_info.is_write]


class Fallback:
    """The kernel for one overload."""

    def __init__(self, operator: Any, group: str, rules: dict[str, Any]) -> None:
        self.operator = operator
        self.name = operator.overloadpacket.__name__
        self.group = group
        self.widen = rules.get("widen", False)
        self.only_complex = rules.get("only_complex", False)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.only_complex and not args[0].is_complex():
            return dispatch.call_backend(self.operator, args, kwargs)
        self.check(args, kwargs)
        notes.say_once(f"{self.name.strip('_')} runs on the CPU (group {self.group})")
        results = self.compute(
            [to_cpu(value, self.widen) for value in args],
            {name: to_cpu(value, self.widen) for name, value in kwargs.items()},
            as_cuda=args[0].is_cuda,
        )
        written = written_arguments(self.operator, args, kwargs)
        results = list(map(write_into, written, results)) or [like_input(result, args[0]) for result in results]
        return results[0] if len(results) == 1 else tuple(results)

    def compute(self, args: list[Any], kwargs: dict[str, Any], as_cuda: bool) -> list[Any]:
        """Apps that were written for CUDA rely on the few ways in which its results differ from the CPU's."""
        if as_cuda and self.name == "linalg_lstsq":
            kwargs["driver"] = kwargs.get("driver") or "gels"  # the CPU's default fills in more results
        if as_cuda and self.name == "_fft_c2r":
            args[0] = args[0].contiguous()  # which decides the result's strides
        result = dispatch.call_backend(self.operator, args, kwargs)
        results = list(result) if isinstance(result, tuple) else [result]
        if as_cuda and self.name == "_linalg_svd":
            results[2] = results[2].contiguous()
        return results

    def check(self, args: Any, kwargs: dict[str, Any]) -> None:
        devices = {str(tensor.device) for tensor in dispatch.tensors_in(args, kwargs) if tensor.dim()}
        if len(devices) > 1:
            found = " and ".join(sorted(devices))
            raise RuntimeError(f"{self.name}: Expected all tensors to be on the same device, but found {found}")
        if kwargs.get("pivot") is False:
            raise RuntimeError(
                f"zludapack: {self.name} cannot run with pivot=False. ZLUDA has no LU decomposition, "
                "and the CPU's always pivots. Pass pivot=True."
            )


def install(group: str, rules: dict[str, Any], key: str) -> None:
    # The kernel that was there is still needed for real matrices, and on the CPU for everything.
    register = dispatch.precede if rules.get("only_complex") or key == "CPU" else dispatch.replace
    for name in rules["operators"]:
        for operator in dispatch.overloads(name):
            # An overload that is only made of other operators gets here through those.
            is_dense_kernel = "layouts" not in rules and dispatch.has_kernel(operator, "CompositeExplicitAutograd")
            for layout in rules.get("layouts", [""]):
                if is_dense_kernel or dispatch.has_kernel(operator, layout + key):
                    register(operator, layout + key, Fallback(operator, group, rules))
