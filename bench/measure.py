"""Times zludapack against the tools that it replaces. The two sides take turns, and each figure is a median."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, NamedTuple

import inputs
import whole_app
from support.hosts import DEV_CACHE, ROOT, Wine, built
from support.server import Handler, Server

WORK: Path = ROOT / "build/bench"
BUNDLE = "paint-1.0-win32-x64-rocm6.tar.br"
PACK = "zludapack pack -q --jobs 2 --manifest app.toml --release 3.9.5 --sign maker.key"
AFTER_A_CHANGE = f"{PACK} --rocm 6 --previous dist --app-version 1.1 --exclude-files large.py -o next"
SERVER = Server()
# Moved aside and not deleted: ext4 is slow to make files for some seconds after it has deleted many.
FRESH_OUT = 'mkdir -p old out; mv out "old/$RANDOM$RANDOM"; mkdir out'


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    written_mb: float


def shell(script: str) -> None:
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=WORK, check=True, stdout=subprocess.DEVNULL)


def timed(script: str, before: str = "") -> Run:
    shell(f"{before}\nsync")
    start = time.perf_counter()
    # Through GNU time, since a child of this process would start out as large as it is.
    subprocess.run(
        ["/usr/bin/time", "-o", WORK / "usage", "-f", "%M %O", "bash", "-eo", "pipefail", "-c", script],
        cwd=WORK,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    seconds = time.perf_counter() - start
    peak_kib, blocks = map(int, (WORK / "usage").read_text().split())
    return Run(seconds, peak_kib * 1024 / 1e6, blocks * 512 / 1e6)


def compare(runs: int, scripts: dict[str, str], before: str = "") -> list[Run]:
    rounds = [[timed(script, before) for script in scripts.values()] for _ in range(runs)]
    medians = [Run._make(statistics.median(values) for values in zip(*column)) for column in zip(*rounds)]
    for name, median, column in zip(scripts, medians, zip(*rounds)):
        spread = f"{min(column).seconds:.2f} to {max(column).seconds:.2f}"
        print(f"  {name:34} {median.seconds:6.2f} s ({spread}), peak {median.peak_mb:.0f} MB", flush=True)
    return medians


def size(name: str) -> int:
    return (WORK / name).stat().st_size


def measure_pack(runs: int) -> None:
    scripts = {
        "tar | brotli -6": "cd tree; shopt -s dotglob; tar -cf - * | brotli -6 >../shell.tar.br",
        "tar | zstd -9 -T2": "cd tree; shopt -s dotglob; tar -cf - * | zstd -q -9 -T2 >../shell.tar.zst",
        "pack one runtime": f"rm -rf cache; {PACK} --rocm 6",
        "pack for ROCm 5 and 6": f"rm -rf cache; {PACK}",
        "pack --previous, after a change": AFTER_A_CHANGE,
    }
    pipeline, zstd, one, both, again = (run.seconds for run in compare(runs, scripts))
    whole = size("shell.tar.br")
    ratio = size(f"dist/{BUNDLE}") / whole
    print(f"pack one: {pipeline / one:.2f}x as fast, {ratio:.4f}x the size of {whole / 1e6:.1f} MB")
    print(f"pack both: {2 * pipeline / both:.2f}x as fast as twice the pipeline's time")
    print(f"pack --previous: {pipeline / again:.1f}x as fast")
    print(f"zstd: {pipeline / zstd:.2f}x as fast, {size('shell.tar.zst') / whole:.4f}x the size")


def measure_unpack(runs: int) -> None:
    scripts = {
        "brotli -dc | tar -x && sync": f"brotli -dc dist/{BUNDLE} | tar -x -C out && sync",
        "unpack": f"zludapack unpack -q --jobs 2 dist/{BUNDLE} out",
        "dd of 2,000 MB, synced": "dd if=/dev/zero of=out/zeros bs=2MB count=1000 conv=fsync status=none",
    }
    pipeline, ours, _ = compare(runs, scripts, before=FRESH_OUT)
    shell("rm -rf old out")
    print(f"unpack: {pipeline.seconds / ours.seconds:.2f}x as fast")


def send_at_100_mb_a_second(handler: Handler) -> None:
    handler.answer(200, length=len(handler.data))
    start, data = time.perf_counter(), memoryview(handler.data)
    for sent in range(0, len(data), 1_000_000):
        time.sleep(max(start + sent / 100e6 - time.perf_counter(), 0))
        handler.wfile.write(data[sent : sent + 1_000_000])


def measure_download(runs: int) -> None:
    for path in WORK.glob("dist/paint-*"):
        SERVER.add(f"/first/{path.name}", path.read_bytes())
    SERVER.scripts[f"/first/{BUNDLE}"] = [send_at_100_mb_a_second] * 2 * runs
    channel = f"{SERVER.url}/first/paint-win32-x64-rocm6.json"
    scripts = {
        "curl": f"curl -s -o out/bundle {SERVER.url}/first/{BUNDLE}",
        "unpack": f"zludapack unpack -q --jobs 2 dist/{BUNDLE} out",
        "unpack from the channel": f"zludapack unpack -q --jobs 2 {channel} out --key maker.pub",
    }
    download, unpack, both = (run.seconds for run in compare(runs, scripts, before=FRESH_OUT))
    shell("rm -rf old out")
    print(f"from a channel: {both / max(download, unpack):.2f}x the longer of downloading and unpacking")


def compressed_changes(old_tree: str, new_tree: str) -> int:
    """What `tar | brotli -6` makes of the files that the new version has, and the old one has not."""
    old, new = (json.loads((WORK / tree / "zludapack.json").read_text())["files"] for tree in (old_tree, new_tree))
    known = {file["sha256"] for file in old}
    changed = {file["sha256"]: file["path"] for file in new if file["sha256"] not in known}
    (WORK / "changed").write_text("".join(f"{path}\n" for path in changed.values() if not path.startswith(".")))
    shell(f"tar -cf - -C {new_tree} -T changed | brotli -6 >changed.tar.br")
    return size("changed.tar.br")


def measure_update(runs: int) -> None:
    (whole,) = compare(runs, {"unpack": f"zludapack unpack -q --jobs 2 dist/{BUNDLE} out"}, before=FRESH_OUT)
    for changed in ("wheel", "code", "ZLUDA"):
        inputs.write_app(WORK, "1.1", SERVER.url, changed)
        pack = PACK.replace("3.9.5", "3.9.6") if changed == "ZLUDA" else PACK
        packing = timed(f"{pack} --rocm 6 --previous dist -o next", before="rm -rf next")
        for path in WORK.glob("next/paint-*"):
            SERVER.add(f"/{path.name}", path.read_bytes())
        scripts = {
            f"update of the {changed}": "zludapack update -q out --json >result",
            "its rollback": "zludapack rollback out",
        }
        update, _ = compare(runs, scripts)
        shell("zludapack update -q out")
        least, bundle = compressed_changes("tree", "out"), size("next/" + BUNDLE.replace("1.0", "1.1"))
        shell("zludapack rollback out")
        channel = sum(path.stat().st_size for path in WORK.glob("next/*.json*"))
        downloaded = json.loads((WORK / "result").read_text())["downloaded"] + channel
        print(f"update: {downloaded / 1e6:.2f} MB, which is the changed files plus {(downloaded - least) / bundle:.2%}")
        print(
            f"update: {update.seconds / whole.seconds:.2f}x an unpack's time; packing it took {packing.seconds:.1f} s"
        )
    inputs.write_app(WORK, "1.0", SERVER.url)
    shell("rm -rf old out next")


def measure_history(runs: int) -> None:
    """An app whose 2,000 files change in each of 100 updates, with no prune."""
    home = WORK / "history"

    def publish(version: int) -> None:
        inputs.write_busy_app(home, version)
        shell("cd history; rm -rf dist; zludapack pack -q --manifest app.toml --release 3.9.5 --rocm 6 --quality 1")

    channel = "history/dist/paint-win32-x64-rocm6.json"
    update = f"zludapack update -q history/app --from {channel}"
    publish(0)
    shell(f"zludapack unpack -q {channel} history/app")
    for version in range(1, 101):
        publish(version)
        if version in (1, 100):
            shell(f"cp -a history/app history/before-{version}; cp -a history/dist history/dist-{version}")
        shell(update)
    scripts = {}
    for version in (1, 100):
        tree, source = f"history/before-{version}", channel.replace("dist", f"dist-{version}")
        scripts[f"update {version}"] = f"zludapack update -q {tree} --from {source}"
        scripts[f"ten times status after {version}"] = f"for _ in {{1..10}}; do zludapack status {tree}; done"
        scripts[f"rollback of {version}"] = f"zludapack rollback -q {tree}"
    medians = compare(3 * runs, scripts)
    for name, first, last in zip(("update", "status"), medians, medians[3:]):
        time_ratio, memory_ratio = last.seconds / first.seconds, last.peak_mb / first.peak_mb
        print(f"{name} after 100 updates: {time_ratio:.2f}x the first one's time, {memory_ratio:.2f}x its memory")
    shell("rm -rf history")


def measure_memory(_runs: int) -> None:
    inputs.write_tenfold(WORK / "base", WORK / "tenfold")
    packing = timed(f"{PACK} --base tenfold -o large")
    unpacking = timed(f"zludapack unpack -q --jobs 2 large/{BUNDLE} large/out")
    shell("rm -rf tenfold large")
    print(f"ten times the files, both ROCm versions, one run: pack peaks at {packing.peak_mb:.0f} MB")
    print(f"ten times the files, one run: unpack peaks at {unpacking.peak_mb:.0f} MB")


def measure_install(runs: int) -> None:
    names = " ".join(str(path.relative_to(WORK)) for path in inputs.write_venv(WORK / "venv"))
    scripts = {
        "openssl dgst -sha256": f"openssl dgst -sha256 {names}",
        "install": "zludapack install -q venv --rocm 6 2>/dev/null",
    }
    openssl, ours = compare(runs, scripts, before="zludapack fetch -q --rocm 6; zludapack uninstall venv")
    print(f"install: {ours.seconds / openssl.seconds:.2f}x the time, {ours.written_mb:.1f} MB written")


def measure_swap(runs: int) -> None:
    """pip and uv get an empty folder, so they have no old torch to remove."""
    wheel = inputs.write_app_to_swap(WORK)
    SERVER.add("/torch/", f'<a href="{wheel.name}">{wheel.name}</a>'.encode())
    index = f"--torch-index {SERVER.url}"
    target = f"-q --no-deps --python-version 3.11 --target out {wheel}"
    pip_install = f"TMPDIR=. {sys.executable} -m pip install --root-user-action ignore --platform win_amd64"
    uv_install = f"TMPDIR=. {DEV_CACHE}/uv/bin/uv pip install --python-platform windows"
    scripts = {
        "pip install --no-compile": f"{pip_install} --no-compile {target}",
        "uv pip install --no-cache": f"{uv_install} --no-cache {target}",
        "install --torch": f"zludapack install -q swapped --torch auto {index} --rocm 6 2>/dev/null",
        "its rollback": "zludapack rollback -q swapped",
    }
    pip, uv, ours, back = compare(runs, scripts, before=f"zludapack fetch -q --rocm 6; {FRESH_OUT}")
    compare(1, {"rm -r of what uv laid down": "rm -r out"}, before=scripts["uv pip install --no-cache"])
    shell("rm -rf old out swapped")
    print(f"swap of a wheel of {wheel.stat().st_size / 1e6:.0f} MB: {ours.seconds / pip.seconds:.2f}x pip's time")
    print(f"swap: {ours.seconds / uv.seconds:.2f}x uv's time; its rollback takes {back.seconds / ours.seconds:.2f}x")


def measure_doctor(runs: int) -> None:
    inputs.write_venv(WORK / "large-venv")
    inputs.add_large_dlls(WORK / "large-venv")
    shell("zludapack install -q large-venv --rocm 6 2>/dev/null")
    compare(runs, {"doctor on 5 GB of DLLs": "zludapack doctor large-venv"})


def compare_starts(place: str, runs: int, start_python: Callable[[str], object]) -> None:
    seconds: dict[str, list[float]] = {"without": [], "with": []}
    for _ in range(20 * runs):
        for name, times in seconds.items():
            start = time.perf_counter()
            start_python(name)
            times.append(time.perf_counter() - start)
    without = statistics.median(seconds["without"])
    # Pair by pair, since a machine's speed can change by more than the hook costs.
    ratio = statistics.median(hooked / plain for hooked, plain in zip(seconds["with"], seconds["without"]))
    print(f"python -c pass {place}: {without * 1000:.1f} ms, and {ratio - 1:+.1%} with the hook")


def measure_hook(runs: int) -> None:
    (WORK / "wine").mkdir()
    wine = Wine("wine", WORK / "wine")
    try:
        for name in ("without", "with"):
            shutil.copytree(wine.venv, WORK / name)
            inputs.add_torch(WORK / name)
            shell(f"{sys.executable} -m venv --without-pip {name}-linux")
        shell("zludapack install -q with --rocm 6 2>/dev/null")
        compare_starts("under Wine", runs, lambda name: wine.run(WORK / name / "Scripts/python.exe", "-c", "pass"))
    finally:
        wine.stop()
    # Python starts far sooner on Linux, so the same line is a larger share there.
    shell("cd with-linux/lib/python3*/site-*; sed s/win32/linux/ ../../../../with/Lib/site-*/zludapack.pth >hook.pth")
    compare_starts("on Linux", runs, lambda name: subprocess.run([WORK / f"{name}-linux/bin/python", "-c", "pass"]))


MEASURES: dict[str, Callable[[int], None]] = {
    "install": measure_install,
    "swap": measure_swap,
    "app": lambda runs: whole_app.measure_app(WORK / "app", runs),
    "doctor": measure_doctor,
    "hook": measure_hook,
    "pack": measure_pack,
    "unpack": measure_unpack,
    "download": measure_download,
    "update": measure_update,
    "history": measure_history,
    "memory": measure_memory,
}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    options = parser.parse_args()
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    os.environ["no_proxy"] = "127.0.0.1"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = f"{built('linux')}:{os.environ['PATH']}"
    os.environ.update(ZLUDAPACK_MANIFEST=str(inputs.write_manifest(WORK)), ZLUDAPACK_CACHE_DIR=str(WORK / "cache"))
    if {"pack", "unpack", "download", "update", "memory"} & set(options.only):
        inputs.write_base(WORK / "base")
        inputs.write_app(WORK, "1.0", SERVER.url)
        shell("minisign -G -W -s maker.key -p maker.pub")
        # The shell's side gets the finished runtime, so that both sides pack the same files.
        shell(f"{PACK} --rocm 6; zludapack unpack -q dist/{BUNDLE} tree")
        sizes = [path.stat().st_size for path in Path(WORK, "tree").rglob("*") if path.is_file()]
        print(f"the tree: {sum(sizes) / 1e6:.0f} MB in {len(sizes)} files; {os.cpu_count()} cores")
    for name in options.only:
        MEASURES[name](options.runs)


main()
