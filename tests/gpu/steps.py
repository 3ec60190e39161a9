"""steps.py [COMFYUI]: times one step of each model in each way. The last line is JSON, by model and way."""

import contextlib
import importlib
import json
import os
import statistics
import sys
import time
from pathlib import Path

import peers
import torch
import torch.nn.functional as F
from source import load_hook

MOST_ROUNDS, SECONDS_OF_ROUNDS = 25, 20
os.environ["ZLUDAPACK_UNLOCK_BACKENDS"] = "1"
load_hook().adapt_torch("default")
dispatch, switches = (importlib.import_module("_zludapack." + name) for name in ("dispatch", "switches"))


@contextlib.contextmanager
def computing(groups, attention=None, has_cudnn=False):
    """All ways run in one process and take turns, since one Python can be a quarter slower than the next."""
    torchs = F.scaled_dot_product_attention
    switches.apply(torch, {name: has_cudnn or is_on for name, is_on in switches.USUAL.items()}, False, "CUDA")
    F.scaled_dot_product_attention = attention or torchs
    with dispatch.paused(*(("attention", "conv", "fast"), ("fast",), ())[groups]):
        yield
    F.scaled_dot_product_attention = torchs


WAYS = {
    "cuDNN and flash": (0, None, True),
    "-fast": (1,),
    "whole": (0, peers.whole),
    # With our convolution, which ComfyUI gets in any case.
    **{name: (2, attend) for name, attend in (peers.of_comfyui(Path(sys.argv[1])) if sys.argv[1:] else {}).items()},
    "fast": (2,),
}


def milliseconds(step):
    """Apps queue one step after another, without waiting for the card in between."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    step(), step()
    torch.cuda.synchronize()
    return 500 * (time.perf_counter() - start)


def measure(prepare, ways, kind=torch.float16):
    torch.manual_seed(0)
    with torch.device("cuda"):
        model, shapes, run = prepare()
        inputs = [torch.randn(shape).half().to(kind) for shape in shapes]
    with computing(1):
        model.eval().half().float()
        exact = run(*(each.float() for each in inputs))
    model.to(kind)
    figures = {}
    for name, way in ways.items():
        with computing(*way):
            run(*inputs)
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            result = run(*inputs)
            figures[name] = {"MiB": (torch.cuda.max_memory_allocated() - before) / 2**20, "ms": []}
            figures[name]["error"] = float(torch.dist(result.float(), exact) / exact.norm())
            del result
    end = time.monotonic() + SECONDS_OF_ROUNDS
    while len(figures["fast"]["ms"]) < MOST_ROUNDS and time.monotonic() < end:
        for name, way in ways.items():
            with computing(*way):
                figures[name]["ms"].append(milliseconds(lambda: run(*inputs)))
    # Not the best round: Python's speed changes from second to second, so that one is luck.
    return {name: {**each, "ms": statistics.median(each["ms"])} for name, each in figures.items()}


if __name__ == "__main__":
    from models import MODELS

    with torch.no_grad():
        print(json.dumps({name: measure(prepare, WAYS) for name, prepare in MODELS.items()}))
