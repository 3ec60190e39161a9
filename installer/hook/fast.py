"""The group `fast`: attention and convolution by the quickest way that is right."""

from __future__ import annotations

from typing import Callable

from . import attention, conv, dispatch, quick_attention, quick_conv

# The self-test turns this off for a moment, to time the difference.
is_on = True


def before_the_plain_way(quick: dispatch.Kernel) -> Callable[[dispatch.Kernel], dispatch.Kernel]:
    """`quick` gives None for a call that it leaves to the plain kernel."""

    def wrapper(plain: dispatch.Kernel) -> dispatch.Kernel:
        def kernel(*args: object, **kwargs: object) -> object:
            result = quick(*args, **kwargs) if is_on else None
            return plain(*args, **kwargs) if result is None else result

        return kernel

    return wrapper


def install(key: str) -> None:
    attention.wrap(key, before_the_plain_way(quick_attention.attend))
    conv.wrap(key, before_the_plain_way(quick_conv.convolve))
