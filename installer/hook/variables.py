"""The environment variables that ZLUDA and torch read."""

from __future__ import annotations

import json
import os

from . import notes

# What a hook has set, so that a child process can tell it from what the user has.
LEDGER = "ZLUDAPACK_HOOK_SET"
# The user's values that a hook has set aside. The hook of a child process starts from those again.
SET_ASIDE = "ZLUDAPACK_HOOK_SET_ASIDE"


def is_on(name: str) -> bool:
    return os.environ.get(name, "").strip().lower() not in ("", "0", "false", "no", "off")


def is_zero(name: str) -> bool:
    return os.environ.get(name, "").strip('", ') == "0"


def take_record(name: str) -> dict[str, str]:
    try:
        return dict(json.loads(os.environ.pop(name, "{}")))
    except (TypeError, ValueError):
        return {}


def forget_inherited() -> None:
    for name, value in take_record(LEDGER).items():
        if os.environ.get(name) == value:
            del os.environ[name]
    for name, value in take_record(SET_ASIDE).items():
        os.environ.setdefault(name, str(value))


def set_aside(names: list[str]) -> None:
    if names:
        os.environ[SET_ASIDE] = json.dumps({name: os.environ.pop(name) for name in names})


def set_defaults(wanted: dict[str, str]) -> None:
    ours = {name: value for name, value in wanted.items() if name not in os.environ}
    os.environ.update(ours)
    os.environ[LEDGER] = json.dumps(ours)


def hide_rocm() -> None:
    """torch.utils.cpp_extension refuses to load on Windows if it sees any sign of ROCm."""

    def has_hipcc(entry: str) -> bool:
        names = ("hipcc", "hipcc.exe", "hipcc.bat", "hipcc.cmd")
        return any(os.path.isfile(os.path.join(entry.strip('"'), name)) for name in names)

    os.environ.pop("ROCM_HOME", None)
    os.environ.pop("ROCM_PATH", None)
    entries = os.environ.get("PATH", "").split(os.pathsep)
    os.environ["PATH"] = os.pathsep.join(entry for entry in entries if not has_hipcc(entry))


def drop_async_allocator() -> None:
    for name in ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"):
        options = os.environ.get(name, "").split(",")
        kept = [option for option in options if option.replace(" ", "") != "backend:cudaMallocAsync"]
        if kept == options:
            continue
        notes.say_once("ZLUDA has no cudaMallocAsync, so torch uses its own allocator")
        if kept:
            os.environ[name] = ",".join(kept)
        else:
            del os.environ[name]
