"""Python kernels in torch's dispatcher, with only what torch 2.0 offers.

A kernel there also catches methods, composite operators, TorchScript and backward passes.
"""

from __future__ import annotations

import contextlib
import functools
import warnings
from typing import Any, Callable, Container, Iterator

import torch

Kernel = Callable[..., Any]
Wrapper = Callable[[Kernel], Kernel]

# By operator and the backend's key.
kernels_in_front: dict[Any, dict[Any, Kernel]] = {}


class Layers:
    """torch's own kernel of an operator, and what each group puts round it."""

    def __init__(self, own: Kernel) -> None:
        self.own = self.outermost = own
        self.wrappers: list[tuple[str, Wrapper]] = []

    def build(self, without: Container[str] = ()) -> None:
        kernel = self.own
        for group, wrapper in self.wrappers:
            kernel = kernel if group in without else wrapper(kernel)
        self.outermost = kernel


layers: dict[Any, Layers] = {}


@functools.lru_cache(maxsize=None)
def library() -> Any:
    """torch drops the kernels when this object dies."""
    return torch.library.Library("aten", "IMPL")


def overloads(name: str) -> list[Any]:
    """Each form of an operator, such as `out=`. A version of torch that lacks the operator has none."""
    packet = getattr(torch.ops.aten, name, None)
    forms = [getattr(packet, form) for form in packet.overloads()] if packet else []
    return [form for form in forms if torch._C._dispatch_has_kernel(form.name())]


def has_kernel(operator: Any, key: str) -> bool:
    return bool(torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), key))


def kernel_at(operator: Any, key: str) -> Kernel:
    """The kernel that is registered under that key, to call without the dispatcher."""
    return functools.partial(operator._op_dk, torch._C._dispatch_key_parse(key))


def tensors_in(args: Any, kwargs: dict[str, Any]) -> list[Any]:
    return [value for value in (*args, *kwargs.values()) if isinstance(value, torch.Tensor)]


def backend_of(args: Any, kwargs: dict[str, Any]) -> Any:
    keys = functools.reduce(lambda a, b: a | b, map(torch._C._dispatch_keys, tensors_in(args, kwargs)))
    return (keys & torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)).highestPriorityTypeId()


@functools.lru_cache(maxsize=None)
def backend_kernel(operator: Any, backend: Any) -> Kernel:
    return functools.partial(operator._op_dk, torch._ops.resolve_key(operator, backend))


def call_backend(operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Runs the kernel of these tensors' backend, past whatever `precede` has put in front of it."""
    return backend_kernel(operator, backend_of(args, kwargs))(*args, **kwargs)


def replace(operator: Any, key: str, kernel: Kernel) -> None:
    """The kernel that was registered under this key is out of reach afterwards."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns that a kernel is replaced
        library().impl(operator, kernel, key)


def wrap(group: str, operator: Any, own_key: str, keys: list[str], wrapper: Wrapper) -> None:
    """Puts a kernel around torch's own, which is under `own_key`, and around those that other groups have put there."""

    if operator not in layers:
        stack = layers[operator] = Layers(kernel_at(operator, own_key))
        for key in keys:
            replace(operator, key, lambda *args, **kwargs: stack.outermost(*args, **kwargs))
    layers[operator].wrappers.append((group, wrapper))
    layers[operator].build()


@contextlib.contextmanager
def paused(*groups: str) -> Iterator[None]:
    """Passes over what those groups have wrapped round torch's kernels, so that the difference can be timed."""
    try:
        for each in layers.values():
            each.build(without=groups)
        yield
    finally:
        for each in layers.values():
            each.build()


def precede(operator: Any, key: str, kernel: Kernel) -> None:
    """Leaves the backend's own kernel to `call_backend`, at the cost of Python in the way on every device.

    BackendSelect is the last key before the backends, and only operators without tensors have a use for it.
    """

    def select(*args: Any, **kwargs: Any) -> Any:
        backend = backend_of(args, kwargs)
        return (kernels.get(backend) or backend_kernel(operator, backend))(*args, **kwargs)

    kernels = kernels_in_front.setdefault(operator, {})
    if not kernels:
        replace(operator, "BackendSelect", select)
    kernels[torch._C._dispatch_key_parse(key)] = kernel


def precede_with(operator: Any, key: str, wrapper: Wrapper) -> None:
    """As `precede`, with a kernel that goes round whichever has been in front."""
    backend = torch._C._dispatch_key_parse(key)
    precede(
        operator, key, wrapper(kernels_in_front.get(operator, {}).get(backend) or backend_kernel(operator, backend))
    )
