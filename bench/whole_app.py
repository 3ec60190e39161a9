"""Sets up a fresh ComfyUI under Wine, against uv, and then a second one beside it."""

import contextlib
import hashlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from typing import Callable

from inputs import SITE
from support import samples, standalone, wheels
from support.bare_pc import plug_in
from support.hosts import DEV_CACHE, Wine
from support.pc import PC, RX_6800
from support.real import make_wine_fit
from support.server import Server
from wheel_index import WheelIndex

PINS = Path(__file__).with_name("comfyui.txt")
WHEELS = DEV_CACHE / f"comfyui-{hashlib.sha256(PINS.read_bytes()).hexdigest()[:12]}"
PATIENCE = 1800


def relabelled(wheel: Path, folder: Path) -> Path:
    """The same files under the label cu118."""
    name, version, tags = wheel.name.split("-", 2)
    old, new = (f"{name}-{version}{label}.dist-info/" for label in ("", "+cu118"))
    with zipfile.ZipFile(wheel) as archive:
        files = {each.replace(old, new): archive.read(each) for each in archive.namelist() if not each.endswith("/")}
    files[new + "METADATA"] = re.sub(rb"(?m)^(Version: [\d.]+)", rb"\1+cu118", files[new + "METADATA"], count=1)
    del files[new + "RECORD"]
    path = folder / f"{name}-{version}+cu118-{tags}"
    path.write_bytes(samples.zip_of({**files, new + "RECORD": samples.record_of(files, new.rstrip("/"))}))
    return path


def real_wheels(folder: Path) -> list[Path]:
    """They are kept apart from the tests' wheels, among which pip would find them."""
    target = ["--platform", "win_amd64", "--python-version", "3.11", "--only-binary", ":all:"]
    flags = ["--quiet", "--no-cache-dir", "--no-deps", "--require-hashes", "-r", str(PINS), "-d", str(WHEELS)]
    subprocess.run([sys.executable, "-m", "pip", "download", *target, *flags], check=True)
    family = ("torchvision-", "torchaudio-")
    found = [relabelled(each, folder) if each.name.startswith(family) else each for each in WHEELS.glob("*.whl")]
    return [wheels.cu118_torch(whole=True), wheels.wheel("uv"), *found]


class Trial:
    """A PC that has its SDK, its Python and uv, and a clone of the app that has nothing."""

    def __init__(self, work: Path, cleanup: contextlib.ExitStack) -> None:
        for name in ("wine", "pc", "old"):
            (work / name).mkdir(parents=True)
        wine = Wine("wine", work / "wine")
        cleanup.callback(wine.stop)
        self.old, self.pc = work / "old", PC(wine, work / "pc", cleanup.enter_context(Server()), cleanup)
        make_wine_fit(self.pc)
        plug_in(self.pc, RX_6800[0], "1002:73bf")
        self.pc.sdk()
        self.pythons: Path = standalone.offer_pythons(self.pc)
        index = WheelIndex(real_wheels(work))
        for name, sha256 in index.hashes.items():
            if "+cu118" in name:
                self.pc.add_to_manifest(f'[[wheel]]\nname = "{name}"\nsha256 = "{sha256}"\n')
        self.pc.variables.update(ZLUDAPACK_TORCH_INDEX=index.url, PIP_INDEX_URL=index.url, UV_DEFAULT_INDEX=index.url)
        self.uv_wheel: bytes = wheels.wheel("uv").read_bytes()
        shutil.unpack_archive(wheels.wheel("uv"), work / "uv", "zip")
        self.uv = next(work.glob("uv/*/scripts/uv.exe"))

    def clone(self, name: str) -> Path:
        requirements = "".join(f"{name}\n" for name in ("torch", *(pin.name for pin in wheels.pins_in(PINS))))
        return Path(standalone.fresh_comfyui(self.pc, requirements, f"apps/{name}"))

    def forget_all(self) -> None:
        shutil.rmtree(self.old)
        self.old.mkdir()
        # Moved aside for one run: ext4 is slow to make files for some seconds after it has deleted many.
        for folder in (self.pc.folder / "apps", self.pc.cache):
            with contextlib.suppress(FileNotFoundError):
                folder.rename(self.old / folder.name)
        samples.write_tree(self.pc.cache / "v1", {hashlib.sha256(self.uv_wheel).hexdigest(): self.uv_wheel})

    def with_zludapack(self, app: Path) -> None:
        self.pc.run("install", app, "--auto", "--no-start-check", timeout=PATIENCE)

    def with_uv(self, app: Path) -> None:
        python = next(self.pythons.glob("*/python.exe"))
        uv = [self.uv, "--no-config", "--no-python-downloads", "--cache-dir", self.pc.cache / "uv"]
        self.pc.execute(*uv, "venv", "--python", python, cwd=app, timeout=PATIENCE)
        self.pc.execute(*uv, "pip", "install", "-r", "requirements.txt", cwd=app, timeout=PATIENCE)


def seconds_for(set_up: Callable[[Path], None], app: Path) -> float:
    subprocess.run("sync", check=True)
    start = time.perf_counter()
    set_up(app)
    return time.perf_counter() - start


def packages_in(app: Path) -> set[str]:
    return {path.name for path in app.glob(f"*/{SITE}/*.dist-info") if not path.name.startswith("pip-")}


def report_sharing(app: Path) -> None:
    with zipfile.ZipFile(wheels.cu118_torch(whole=True)) as archive:
        names = [name for name in archive.namelist() if Path(name).name not in samples.ALIASES]
    files = [(app / "venv" / SITE / name).stat() for name in names]
    whole, added = sum(file.st_size for file in files), sum(file.st_size for file in files if file.st_nlink == 1)
    print(f"a second app adds {added / 1e6:.0f} MB of torch's {whole / 1e6:.0f} MB: {added / whole:.1%}", flush=True)


def measure_app(work: Path, runs: int) -> None:
    with contextlib.ExitStack() as cleanup:
        trial = Trial(work, cleanup)
        first = seconds_for(trial.with_zludapack, trial.clone("first"))
        print(f"the PC's first app, with getting Python and uv, one run: {first:.1f} s", flush=True)
        second = trial.clone("second")
        print(f"a second app, from the cache, one run: {seconds_for(trial.with_zludapack, second):.1f} s", flush=True)
        report_sharing(second)
        packages = packages_in(second)

        sides = {"uv venv and uv pip install": trial.with_uv, "install --auto": trial.with_zludapack}
        seconds: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(runs):
            for name, set_up in sides.items():
                trial.forget_all()
                app = trial.clone("fresh")
                seconds[name].append(seconds_for(set_up, app))
                print(f"  {name}: {seconds[name][-1]:.1f} s, at a load of {os.getloadavg()[0]:.1f}", flush=True)
                assert packages_in(app) == packages, packages_in(app) ^ packages
    for name, times in seconds.items():
        print(f"  {name:34} {statistics.median(times):6.2f} s ({min(times):.2f} to {max(times):.2f})")
    uv, ours = (statistics.median(times) for times in seconds.values())
    print(f"a fresh ComfyUI with {len(packages)} packages: {ours / uv:.2f}x uv's time")
    shutil.rmtree(work)
