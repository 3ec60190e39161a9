"""The self-test and the warm-up, which zludapack runs in the environment's Python, several at a time.

Its argument is a folder with `checks.json`, in which it claims each check that it takes by making a file. Each line
that it means for zludapack starts with @ and a word; src/doctor/probe_worker.cpp lists the words.
"""

from __future__ import annotations

import ctypes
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
# What the gain of the group `fast` is timed on: the sizes of a picture of 1024 by 1024, for a card of 4 GB.
TIMED = {
    "attention": ("scaled_dot_product_attention", [(1, 10, 4096, 64)] * 3),
    "convolution": ("conv2d", [(1, 128, 514, 514), (128, 128, 3, 3)]),
}


def tell(word: str, *texts: object) -> None:
    os.write(1, f"\n@{word} {' '.join(' '.join(map(str, texts)).split())}\n".encode(errors="replace"))


def load_each_dll(folder: str) -> None:
    """One by one, so that a crash or a hang names its DLL. A failure is left to the import, which searches wider."""
    assert sys.platform == "win32"
    ctypes.windll.kernel32.SetErrorMode(NO_ERROR_DIALOGS)
    for name in HOOKS:
        if name in sys.modules:
            tell("loading", "ZLUDA")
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


def tell_gain(torch: Any, work: str) -> None:
    """In hundredths of the speed without the group."""
    name, shapes = TIMED[work]
    for fast in filter(None, (sys.modules.get(hook + ".fast") for hook in HOOKS)):
        function, inputs = getattr(torch.nn.functional, name), [torch.randn(each).half().to("cuda") for each in shapes]
        seconds = []
        for is_on in (False, True):
            setattr(fast, "is_on", is_on)  # noqa: B010
            seconds.append(seconds_for(torch, lambda: function(*inputs)))  # noqa: B023
        tell("gain", work, round(100 * seconds[0] / seconds[1]))


def compare(torch: Any, check: dict[str, Any], inputs: dict[str, Any]) -> None:
    """The CPU computes from the same numbers, in float32 at least. All else is done there, to compile nothing else."""
    code = compile(check["code"], check["name"], "eval")
    torch.manual_seed(0)
    used = {name: inputs[name] for name in code.co_names if name in inputs}
    made = {name: eval(each.get("then", "t"), {"t": torch.randn(each["shape"])}) for name, each in used.items()}
    names = {"torch": torch, "F": torch.nn.functional}
    widened = {name: each.float() if name.startswith("half") else each.clone() for name, each in made.items()}
    expected = eval(code, {**names, **widened, "device": "cpu"}).double()
    moved = {name: each.to("cuda") for name, each in made.items()}
    result = eval(code, {**names, **moved, "device": "cuda"}).cpu().double()
    tolerance = TOLERANCES[2 if "half_" in check["code"] else 8 if "double_" in check["code"] else 4]
    if check.get("random"):
        # The card draws other numbers.
        result, expected, tolerance = result.flatten().sort().values, expected.flatten().sort().values, 0.1
    error = float(torch.dist(result, expected)) / (float(expected.norm()) or 1)
    # A NaN is not below any limit.
    is_right = error < tolerance
    if is_right and check["name"] == "large-matmul":
        tell_speed(torch, moved["half_square"])
    elif is_right and check["name"].startswith("large-"):
        tell_gain(torch, check["name"][len("large-") :])
    tell("right" if is_right else "wrong", f"{error:.1e}")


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
                compare(torch, check, plan["inputs"])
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
