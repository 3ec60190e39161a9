"""Checks the hook's changes to torch on an NVIDIA card. docs/performance.md says what it needs, and what it printed."""

import argparse
import collections
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import lacking
import torch

HERE = Path(__file__).parent
INSTALLER = HERE.parents[1] / "installer"
ROUNDS = 3
# The most memory in MiB, and the most time as a multiple of that with the switches alone.
LIMITS = {
    "attention, SDXL": (1024, 1.1),
    "attention, Flux": (1024, 1.1),
    "attention, video": (1024, 1.1),
    "convolution, VAE": (1536, 1.25),
    "transformer": (float("inf"), 1.03),
    "convolutional model": (float("inf"), 1.03),
}
# Real operators whose gradients multiply complex matrices.
COMPLEX_INSIDE = ("linalg.eig", "linalg.eigvals")
# Their results have the CPU's strides: the transforms are contiguous, and the eigenvectors are by columns.
OTHER_STRIDES = ("fft.rfft2", "fft.rfftn", "linalg.eig")
# In complex64, the last bit of their input moves their gradients by a hundredth. They must agree in complex128.
ILL_CONDITIONED = ("svd_lowrank", "pca_lowrank")
HOOKED_SELF_TEST = (
    "import runpy, source, sys; source.load_hook().adapt_torch(); runpy.run_path(sys.argv[2], None, '__main__')"
)
TIMED_IMPORT = """
import time
from source import load_hook
start = time.perf_counter()
import torch
middle = time.perf_counter()
load_hook().adapt_torch()
print(middle - start, time.perf_counter() - middle)
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, text=True, check=True).stdout


def cases(options):
    report = json.loads(python("cases.py", "CUDA").splitlines()[-1])
    print(f"{len(report)} cases compared with plain torch")
    yield from (f"{name}: {failure}" for name, failure in report.items() if failure)


def self_test(options):
    folder = Path(tempfile.mkdtemp(dir=options.folder))
    plan = json.loads((INSTALLER / "checks.json").read_text())
    (folder / "checks.json").write_text(json.dumps({**plan, "timed": "fast"}))
    said = list(filter(None, python("-c", HOOKED_SELF_TEST, folder, INSTALLER / "self_test.py").splitlines()))
    print(*(line for line in said if line.startswith(("@card", "@memory", "@speed", "@gain"))), sep="\n")
    print(sum(line.startswith("@right") for line in said), "checks are right")
    yield from (f"{check} {line}" for check, line in zip(said, said[1:]) if line.startswith(("@wrong", "@failed")))


def steps(options):
    figures = json.loads(python("steps.py", *filter(None, [options.comfyui])).splitlines()[-1])
    for model, ways in figures.items():
        for way, each in ways.items():
            print(f"{model}, {way}: {each['ms']:.1f} ms, {each['MiB']:.0f} MiB, error {each['error']:.1e}")
        ours, plain = ways["fast"], ways["-fast"]
        if ours["ms"] > 1.25 * ways["whole"]["ms"] or ours["error"] > 1.5 * plain["error"]:
            yield f"{model} is too slow, or too far off"
        if round(ours["MiB"]) > round(plain["MiB"]):
            yield f"{model} needs more memory with fast"
    for way in next(iter(figures.values())):
        ratio = statistics.geometric_mean(ways["fast"]["ms"] / ways[way]["ms"] for ways in figures.values())
        print(f"fast takes {ratio:.2f} of the time of {way}")
        if way == "whole" and ratio > 1.1:
            yield "fast is too slow on the whole"


def voice(options):
    for model, types in json.loads(python("voice.py").splitlines()[-1]).items():
        for kind, ways in types.items():
            for way, each in ways.items():
                print(f"{model}, {kind}, {way}: {each['ms']:.1f} ms, {each['MiB']:.0f} MiB, error {each['error']:.1e}")
            ours, plain = ways["fast"], ways["switches"]
            print(f"{model}, {kind}: fast takes {ours['ms'] / plain['ms']:.2f} of the time with the switches alone")
            most = 0.5 if (model, kind) == ("vocoder", "float16") else 1.05
            if ours["ms"] > most * plain["ms"] or ours["error"] > max(1.5 * plain["error"], 1e-5):
                yield f"the {model} is too slow in {kind}, or too far off"


def time_to_warm(checks, loaded, workers):
    """With a module's size for its time. Two workers that need one at once both compile it."""
    free_at, ready_at = [0] * workers, {}
    for check in sorted(checks, key=lambda check: -check["mb"]):
        if not check["mb"]:
            free_at = [max(free_at)]
        now = free_at.pop(free_at.index(min(free_at)))
        for module, size in loaded[check["name"]].items():
            now += size * (ready_at.get(module, float("inf")) > now)
            ready_at[module] = min(ready_at.get(module, now), now)
        free_at.append(now)
    return max(free_at)


def modules(options):
    from apps import APPS

    loaded = json.loads(python("modules.py", *(app.__name__ for app in APPS)).splitlines()[-1])
    (options.folder / "modules.json").write_text(json.dumps(loaded))
    checks = json.loads((INSTALLER / "checks.json").read_text())["checks"]
    for app, kind in APPS.items():
        own, warmed = loaded[app.__name__], [check for check in checks if not kind or kind in check["for"]]
        further = set(own).difference(*(loaded[check["name"]] for check in warmed))
        share = time_to_warm(warmed, loaded, 8) / sum(own.values())
        line = f"{app.__name__} loads {len(own)} modules of {sum(own.values()) / 1e6:.0f} MB, and {len(further)} after"
        print(f"{line} warm --for {kind or 'all'}, which takes eight workers {share:.2f} of the time")
        if len(further) > (0 if kind else 3) or (app.__name__ == "stable_diffusion" and share > 0.25):
            yield line + " warm"


def measured(groups, folder):
    python("figures.py", groups, folder / "figures.pt")
    return torch.load(folder / "figures.pt")


def fastest(rounds):
    """One Python can be a quarter slower than the next at the same work."""
    return {name: rounds[0][name] and min((each[name] for each in rounds), key=lambda f: f["ms"]) for name in rounds[0]}


def figures(options):
    rounds = [[measured(groups, options.folder) for groups in ("none", "-fast")] for _ in range(ROUNDS)]
    plain, adapted = map(fastest, zip(*rounds))
    for name, after in adapted.items():
        before, (most_memory, most_time) = plain[name], LIMITS.get(name, (float("inf"), float("inf")))
        line, ratio, error = f"{name}: {after['MiB']:.0f} MiB and {after['ms']:.2f} ms", 0, 0
        if before:
            ratio, results = after["ms"] / before["ms"], (after["result"].float(), before["result"].float())
            error = float(torch.dist(*results) / results[1].norm())
            line += f", against {before['MiB']:.0f} MiB and {before['ms']:.2f} ms: {ratio:.3f}x, error {error:.1e}"
        print(line if before else line + ", where the plain call runs out of memory")
        if after["MiB"] > most_memory or ratio > most_time or not error < 2e-3:
            yield line


def import_time(options):
    times = [list(map(float, python("-c", TIMED_IMPORT).split())) for _ in range(5)]
    alone, added = map(statistics.median, zip(*times))
    print(f"import torch takes {1000 * alone:.0f} ms, and adapting it {1000 * added:.0f} ms: {added / alone:.1%}")
    if added > 0.05 * alone:
        yield "adapting slows the import by more than 5%"


def operators(options):
    lacking.build(options.folder)
    workers = []
    for share in range(options.jobs):
        with open(options.folder / f"{share}.log", "w") as log:
            command = [sys.executable, "sweep.py", options.folder, str(share), str(options.jobs), options.only]
            workers.append(subprocess.Popen(command, cwd=HERE, stdout=log, stderr=log))
    rows = collections.defaultdict(list)
    for share, worker in enumerate(workers):
        if worker.wait():
            yield f"a worker ended with {worker.returncode}: {(options.folder / f'{share}.log').read_text()[-500:]}"
            continue
        for row in map(json.loads, (options.folder / f"{share}.jsonl").read_text().splitlines()):
            rows[row["groups"]].append(row)
    for groups, judged in rows.items():
        pairs = [row for row in judged if row["type"] != "complex128"]
        reaching = [row for row in pairs if row["lacking"]]
        samples, compared = (sum(row[name] for row in pairs) for name in ("samples", "compared"))
        print(f"{groups}: {len(reaching)} of {len(pairs)} pairs reach a function that ZLUDA lacks")
        print(f"{groups}: {compared} of {samples} samples meet a kernel of the hook, and were compared")
        yield from judge(groups, judged)
    if not any(row["lacking"] for row in rows["none"]):
        yield "no call of a lacking function was seen even in plain torch, so the counting does not work"


def judge(groups, pairs):
    for row in pairs:
        label = f"{groups}: {row['op']} in {row['type']}"
        multiplies = all(name.startswith(("cublasC", "cublasZ")) and name.endswith("_v2") for name in row["lacking"])
        is_complex = row["type"].startswith("complex") or row["op"] in COMPLEX_INSIDE
        if row["lacking"] and groups != "none" and not (groups == "default" and multiplies and is_complex):
            yield f"{label} reaches {' '.join(row['lacking'])}"
        if row.get("raises", "").startswith("zludapack:"):
            print(f"{label} raises: {row['raises']}")
        elif "raises" in row:
            yield f"{label} raises: {row['raises']}"
        if "rounding" in row:
            print(f"{label} rounds differently: {row['rounding']}")
        if "differs" in row and row["op"] in ILL_CONDITIONED and row["type"] == "complex64":
            print(f"{label} is ill-conditioned: {row['differs']}")
        elif "differs" in row:
            yield f"{label} differs: {row['differs']}"
        if "strides" in row and row["op"] not in OTHER_STRIDES:
            yield f"{label} has other strides: {row['strides']}"


def main():
    parts = (cases, self_test, figures, steps, voice, modules, import_time, operators)
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--jobs", type=int, default=4, help="workers for the operators; each takes 2 GB of the card")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the operators whose names match")
    parser.add_argument("--comfyui", type=lambda name: Path(name).resolve(), help="a copy, to time its attention too")
    parser.add_argument("--folder", type=Path, help="where to keep the details (default: a temporary folder)")
    options = parser.parse_args()
    if set(options.parts) - set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    if not torch.cuda.is_available():
        parser.error("this needs an NVIDIA card, and a torch that is built for CUDA")
    if "operators" in (options.parts or parts) and not importlib.util.find_spec("expecttest"):
        parser.error("torch's operator samples need a package; run: pip install expecttest")
    os.environ["DISABLE_ADDMM_CUDA_LT"] = "1"  # as the hook sets it before the import
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as scratch:
        options.folder = (options.folder or Path(scratch)).resolve()
        options.folder.mkdir(parents=True, exist_ok=True)
        failures = [failure for name in options.parts or parts for failure in parts[name](options)]
    print(*(f"FAILED {failure}" for failure in failures), f"{len(failures)} checks failed", sep="\n")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
