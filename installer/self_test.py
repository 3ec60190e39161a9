"""The self-test and the warm-up, which zludapack runs in the environment's Python, several at a time.

Its argument is a folder with `checks.json`, in which it claims each check that it takes by making a file. Each line
that it means for zludapack starts with @ and a word; src/observe/self_test.cpp lists the words.
"""

from __future__ import annotations

import ctypes
import functools
import glob
import importlib.util
import json
import os
import sys
import time
from typing import Any, Callable

HOOKS = ("_zludapack", "_zluda_runtime")
# A dialog about a damaged DLL or a crash would wait for a click, and look like a hang.
NO_ERROR_DIALOGS = 0x8003
# The most that a result may be off, by the bytes in a value of its inputs.
TOLERANCES = {2: 1e-2, 4: 1e-3, 8: 1e-9}
# What a call counts as that does not fit in the card's memory without the group.
OUT_OF_MEMORY_GAIN = 10
NARROW = ("half_", "brain_")
# What a group's gain is timed on: a picture of 1024 by 1024 and ten seconds of speech, for a card of 4 GB.
TIMED: dict[str, tuple[str, list[tuple[int, ...]], dict[str, int]]] = {
    "attention": ("scaled_dot_product_attention", [(1, 10, 4096, 64)] * 3, {}),
    "convolution": ("conv2d", [(1, 128, 770, 770), (128, 128, 3, 3)], {}),
    "vocoder": ("conv1d", [(1, 128, 55000), (128, 128, 7), (128,)], {"dilation": 3}),
}


def tell(word: str, *texts: object) -> None:
    os.write(1, f"\n@{word} {' '.join(' '.join(map(str, texts)).split())}\n".encode(errors="replace"))


def load_each_dll(folder: str) -> None:
    """One by one, so that a crash or a hang names its DLL. A failure is left to the import, which searches wider."""
    assert sys.platform == "win32"
    ctypes.windll.kernel32.SetErrorMode(NO_ERROR_DIALOGS)
    for name in HOOKS:
        if name in sys.modules:
            tell("loading", "the backend")
            importlib.import_module(name + ".launch").prepare(folder)
    for path in sorted(glob.glob(os.path.join(glob.escape(folder), "lib", "*.dll"))):
        tell("loading", os.path.basename(path))
        try:
            ctypes.WinDLL(path)
        except OSError as error:
            tell("note", error)


def seconds_for(torch: Any, call: Callable[[], Any]) -> float:
    call()
    torch.cuda.synchronize()
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < 0.5:
        call(), call()
        torch.cuda.synchronize()
        calls += 2
    return (time.perf_counter() - start) / calls


def tell_speed(torch: Any, square: Any) -> None:
    tell("speed", round(2 * 2048**3 / seconds_for(torch, lambda: torch.matmul(square, square)) / 1e9))


def tell_gain(torch: Any, work: str, group: str) -> float:
    """In hundredths of the speed without the group. Returns how far the two results are apart."""
    name, shapes, options = TIMED[work]
    for hook in (hook for hook in HOOKS if group in getattr(sys.modules.get(hook + ".adapt"), "applied", ())):
        function, inputs = getattr(torch.nn.functional, name), [torch.randn(each).half().to("cuda") for each in shapes]
        call, paused = functools.partial(function, *inputs, **options), sys.modules[hook + ".dispatch"].paused
        with_it, result = seconds_for(torch, call), call()[:, :2].cpu().float()
        try:
            with paused(group):
                without_it, own = seconds_for(torch, call), call()[:, :2].cpu().float()
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            without_it, own = OUT_OF_MEMORY_GAIN * with_it, result
        tell("gain", work, round(100 * without_it / with_it))
        return distance(torch, result, own)
    return 0


def distance(torch: Any, result: Any, expected: Any) -> float:
    return float(torch.dist(result, expected)) / (float(expected.norm()) or 1)


def compare(torch: Any, check: dict[str, Any], plan: dict[str, Any]) -> None:
    """The CPU computes from the same numbers, in float32 at least. All else is done there, to compile nothing else."""
    code = compile(check["code"], check["name"], "eval")
    torch.manual_seed(0)
    used = {name: plan["inputs"][name] for name in code.co_names if name in plan["inputs"]}
    made = {name: eval(each.get("then", "t"), {"t": torch.randn(each["shape"])}) for name, each in used.items()}
    names = {"torch": torch, "F": torch.nn.functional}
    widened = {name: each.float() if name.startswith(NARROW) else each.clone() for name, each in made.items()}
    expected = eval(code, {**names, **widened, "device": "cpu"}).double()
    moved = {name: each.to("cuda") for name, each in made.items()}
    result = eval(code, {**names, **moved, "device": "cuda"}).cpu().double()
    tolerance = TOLERANCES[
        2 if any(name.startswith(NARROW) for name in used) else 8 if "double_" in check["code"] else 4
    ]
    if check.get("random"):
        # The card draws other numbers.
        result, expected, tolerance = result.flatten().sort().values, expected.flatten().sort().values, 0.1
    error = distance(torch, result, expected)
    # A NaN is not below any limit.
    if error < tolerance and check.get("timed") == "product":
        tell_speed(torch, moved["half_square"])
    elif error < tolerance and plan.get("timed") in check.get("times", []):
        # Only this call is large enough to be sliced.
        error += tell_gain(torch, check["timed"], plan["timed"])
    tell("right" if error < tolerance else "wrong", f"{error:.1e}")


def claim(folder: str, name: str) -> bool:
    try:
        with open(os.path.join(folder, name + ".taken"), "x"):
            return True
    except FileExistsError:
        return False


def run_checks(torch: Any, folder: str) -> None:
    with open(os.path.join(folder, "checks.json"), encoding="utf-8") as file:
        plan = json.load(file)
    for check in plan["checks"]:
        if claim(folder, check["name"]):
            tell("check", check["name"])
            try:
                compare(torch, check, plan)
            except Exception as error:
                tell("failed", f"{type(error).__name__}: {error}")
                # An error on the card makes every later call fail too. Then this raises, and a new Python goes on.
                torch.cuda.synchronize()


def start() -> Any:
    spec = importlib.util.find_spec("torch")
    if spec and spec.origin and sys.platform == "win32":
        load_each_dll(os.path.dirname(spec.origin))
    tell("step", "importing torch")
    torch = importlib.import_module("torch")
    tell("python", sys.version.split()[0])
    for name in HOOKS:
        if name + ".adapt" in sys.modules:
            tell("groups", *sys.modules[name + ".adapt"].applied)
        if name + ".launch" in sys.modules and "ZLUDAPACK_HOOK_SET" in os.environ:
            tell("hook")
    return torch


def explain_no_gpu(torch: Any) -> None:
    """`is_available` keeps the reason to itself."""
    reason = ""
    try:
        torch.cuda.init()
    except Exception as error:
        reason = str(error).split(". ")[0]
    tell("no-gpu", reason)


def main() -> None:
    # `python -c` puts the current folder first, and the app's Python would not look there.
    sys.path[:] = filter(None, sys.path)
    try:
        torch = start()
        tell("step", "looking for the GPU")
        if not torch.cuda.is_available():
            explain_no_gpu(torch)
            return
        card = torch.cuda.get_device_properties(0)
        tell("card", card.name)
        tell("memory", card.total_memory)
        run_checks(torch, sys.argv[1])
    except Exception as error:
        tell("failed", f"{type(error).__name__}: {error}")
    finally:
        tell("end")


if __name__ == "__main__":
    main()
