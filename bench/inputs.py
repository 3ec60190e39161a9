"""What the benchmark works on: Windows CPython, real wheels and NVIDIA's DLLs. ZLUDA is a stand-in of real size."""

import functools
import hashlib
import os
import shutil
import zipfile
from pathlib import Path

from support import samples, wheels
from support.hosts import DEV_CACHE, ROOT
from support.pe import dll
from support.real import TORCH_NEEDS
from support.torch_index import fit_companions, put

SITE = "Lib/site-packages"
ZLUDA_SIZES = {"nvcuda.dll": 10_000_000, "zluda_dump.dll": 8_600_000}


@functools.cache
def torch_dll(name: str) -> bytes:
    with zipfile.ZipFile(wheels.cu118_torch()) as wheel:
        return wheel.read(f"torch/lib/{name}")


def write_manifest(folder: Path) -> Path:
    text = "format = 1\n"
    for number, (release, rocm) in enumerate([("3.9.5", 5), ("3.9.5", 6), ("3.9.6", 6)]):
        files = samples.zluda(release, rocm)
        for i, name in enumerate(files):
            start = (20 + 40 * number + 11 * i) * 1_000_000
            files[name] += torch_dll("torch_cpu.dll")[start : start + ZLUDA_SIZES.get(name, 190_000)]
        data, path = samples.zip_of(files, "zluda/"), folder / f"zluda-{release}-rocm{rocm}.zip"
        path.write_bytes(data)
        text += samples.manifest_entry(release, rocm, path.as_uri(), data)
    (folder / "manifest.toml").write_text(text)
    return folder / "manifest.toml"


def write_base(folder: Path) -> None:
    """Windows CPython, with torch and what that needs."""
    unused = shutil.ignore_patterns("conda-meta", "__pycache__", "*.pdb", "test", "site-packages")
    shutil.copytree(DEV_CACHE / "windows-python", folder, ignore=unused)
    shutil.rmtree(folder / "lib")
    for wheel in (wheels.cu118_torch(whole=True), *map(wheels.wheel, TORCH_NEEDS)):
        shutil.unpack_archive(wheel, folder / SITE, "zip")


def write_app(folder: Path, version: str, updates: str, changed: str = "") -> None:
    """The example app, its manifest and a small wheel. `changed` is "wheel" or "code"."""
    shutil.copytree(ROOT / "examples/app/src", folder / "src", dirs_exist_ok=True)
    text = (folder / "base" / SITE / "sympy/core/numbers.py").read_text()
    (folder / "src/large.py").write_text(text[:64_000] if changed != "code" else text[-64_000:])
    small = samples.package(
        "small", "1", {"small/__init__.py": text[:64_000] if changed != "wheel" else text[-64_000:]}
    )
    (folder / "small-1-py3-none-any.whl").write_bytes(samples.zip_of(small))
    app = f'[app]\nname = "paint"\nversion = "{version}"\nfiles = "src"\nrun = "main.py"\nupdates = "{updates}"\n'
    runtime = '[runtime]\nbase = "base"\nwheels = ["small-1-py3-none-any.whl"]\n'
    (folder / "app.toml").write_text((folder / "manifest.toml").read_text() + app + runtime)


def write_busy_app(folder: Path, version: int) -> None:
    """A stand-in Python and torch, and 2,000 small files that are different in each version."""
    if version == 0:
        samples.write_tree(folder / "base", {"python.exe": dll(), "python311.dll": dll(), "python311._pth": "."})
        add_torch(folder / "base")
    files = {f"part{i % 40}/module{i}.py": f"VALUE = {version}, {i}\n" * 50 for i in range(2000)}
    samples.write_tree(folder / "src", {"main.py": "", **files})
    app = f'[app]\nname = "paint"\nversion = "{version}"\nfiles = "src"\nrun = "main.py"\n[runtime]\nbase = "base"\n'
    (folder / "app.toml").write_text((folder.parent / "manifest.toml").read_text() + app)


def write_tenfold(base: Path, folder: Path) -> None:
    """Ten times the number of files. The large ones are there once."""

    def large_files(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(parent, name).stat().st_size > 1_000_000]

    shutil.copytree(base, folder, copy_function=os.link)
    for copy in range(9):
        shutil.copytree(base, folder / f"copy{copy}", copy_function=os.link, ignore=large_files)


def write_venv(folder: Path) -> list[Path]:
    """Returns NVIDIA's five DLLs."""
    samples.write_tree(folder, samples.bare_venv())
    samples.write_tree(folder / SITE, samples.torch(extra={name: torch_dll(name) for name in samples.ALIASES}))
    return [folder / SITE / "torch/lib" / name for name in samples.ALIASES]


def add_large_dlls(env: Path) -> None:
    """Brings torch/lib to 5 GB in 36 DLLs, with tables as large as those of C++ libraries. The padding is sparse."""
    names = [
        f"?operator_{i}@native@at@@YA?AVTensor@2@AEBV32@AEBV?$optional@VScalar@c10@@@std@@@Z" for i in range(60_000)
    ]
    for i in range(26):
        path = env / SITE / f"torch/lib/large{i}.dll"
        imports = {"large0.dll": names[:10_000]} if 0 < i < 4 else {}
        path.write_bytes(dll(imports, dict.fromkeys(names[: 60_000 if i == 0 else 2_000], 0)))
        os.truncate(path, 190_000_000)


def add_torch(env: Path) -> None:
    samples.write_tree(env / SITE, samples.torch())


def write_app_to_swap(folder: Path) -> Path:
    """A venv with the real torch for the CPU. Returns the cu118 wheel, which is pinned and in the cache."""
    env, wheel = folder / "swapped", Path(wheels.cu118_torch(whole=True))
    samples.write_tree(env, samples.bare_venv())
    put(env, *fit_companions())
    shutil.unpack_archive(wheels.wheel("torch"), env / SITE, "zip")
    with open(wheel, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with open(folder / "manifest.toml", "a") as manifest:
        manifest.write(f'[[wheel]]\nname = "{wheel.name}"\nsha256 = "{digest}"\n')
    (folder / "cache/v1").mkdir(parents=True, exist_ok=True)
    shutil.copy(wheel, folder / "cache/v1" / digest)
    return wheel
