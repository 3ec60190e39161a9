"""The group `fast`: attention and convolution by the quickest way that is right."""

from __future__ import annotations

from . import attention, conv, dispatch, quick_attention, quick_conv


def before_the_plain_way(quick: dispatch.Kernel) -> dispatch.Wrapper:
    """`quick` gives None for a call that it leaves to the plain kernel."""

    def wrapper(plain: dispatch.Kernel) -> dispatch.Kernel:
        def kernel(*args: object, **kwargs: object) -> object:
            result = quick(*args, **kwargs)
            return plain(*args, **kwargs) if result is None else result

        return kernel

    return wrapper


def install(key: str) -> None:
    attention.wrap("fast", key, before_the_plain_way(quick_attention.attend))
    conv.wrap("fast", key, before_the_plain_way(quick_conv.convolve))
