"""The real Windows wheels that tests/wheels/*.txt pin. `python -m support.wheels` puts them into the cache."""

import base64
import functools
import hashlib
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import namedtuple
from pathlib import Path

from .hosts import DEV_CACHE, ROOT

FOLDER = DEV_CACHE / "wheels"
LISTS = sorted(ROOT.glob("tests/wheels/*.txt"))
LINUX_UV = ROOT / "tests/wheels/linux/uv.txt"
CU118 = "2.7.1+cu118"
# These are the very bytes that PyTorch's own cu118 wheel has under the same names.
NVIDIA_DLLS = {
    "nvidia-cublas-cu11": ["cublas64_11.dll", "cublasLt64_11.dll"],
    "nvidia-cuda-nvrtc-cu11": ["nvrtc64_112_0.dll", "nvrtc-builtins64_118.dll"],
    "nvidia-cuda-runtime-cu11": ["cudart64_110.dll"],
    "nvidia-cufft-cu11": ["cufft64_10.dll", "cufftw64_10.dll"],
    "nvidia-cusparse-cu11": ["cusparse64_11.dll"],
}

Pin = namedtuple("Pin", "name version sha256")


def pins_in(path):
    return [Pin(*fields) for fields in re.findall(r"^([\w-]+)==(\S+) --hash=sha256:(\w+)", path.read_text(), re.M)]


def pin(name, version=None):
    """Without a version, the one in main.txt."""
    return next(p for path in LISTS for p in pins_in(path) if p.name == name and version in (None, p.version))


def cached(wanted):
    start = f"{wanted.name.replace('-', '_')}-{wanted.version}-"
    fitting = [*FOLDER.glob("*-win_amd64.whl"), *FOLDER.glob("*-any.whl")]
    return next((path for path in fitting if path.name.lower().startswith(start)), None)


def wheel(name, version=None):
    path = cached(pin(name, version))
    assert path, f"the wheel of {name} is not in {FOLDER}; scripts/test downloads it"
    return path


def download(requirements, platform="win_amd64"):
    target = ["--platform", platform, "--python-version", "3.11", "--only-binary", ":all:"]
    # Into a folder apart, so that a download that is killed leaves no half of a wheel in the cache.
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        flags = ["--quiet", "--no-cache-dir", "--no-deps", "--require-hashes", "-r", requirements, "-d", folder]
        subprocess.run([sys.executable, "-m", "pip", "download", *target, *flags], check=True)
        for path in Path(folder).iterdir():
            os.replace(path, FOLDER / path.name)


def relabelled_files(whole):
    """Yields the name and bytes of each file but RECORD."""
    old_info, new_info = f"torch-{pin('torch').version}.dist-info/", f"torch-{CU118}.dist-info/"
    edits = {
        "torch/version.py": [(b"+cpu'", b"+cu118'"), (b"cuda: Optional[str] = None", b"cuda: Optional[str] = '11.8'")],
        old_info + "METADATA": [(f"Version: {pin('torch').version}".encode(), f"Version: {CU118}".encode())],
    }
    with zipfile.ZipFile(wheel("torch")) as torch:
        for name in torch.namelist():
            is_for_compilers = name.startswith("torch/include/") or name.endswith(".lib")
            if (is_for_compilers and not whole) or name.endswith(("/", ".dist-info/RECORD")):
                continue
            data = torch.read(name)
            for old, new in edits.get(name, []):
                assert old in data, f"{name} has no {old}"
                data = data.replace(old, new, 1)
            yield name.replace(old_info, new_info), data
    for package, dlls in NVIDIA_DLLS.items():
        with zipfile.ZipFile(wheel(package)) as nvidia:
            paths = {name.rpartition("/")[2]: name for name in nvidia.namelist()}
            yield from ((f"torch/lib/{dll}", nvidia.read(paths[dll])) for dll in dlls)


def record_hash(sha256):
    return "sha256=" + base64.urlsafe_b64encode(sha256.digest()).decode().rstrip("=")


@functools.cache
def cu118_torch(whole=False):
    """The CPU wheel of torch, labelled as cu118 and given NVIDIA's DLLs. It lacks torch_cuda.dll, so it finds no GPU.

    Unless it is `whole`, it is not compressed and lacks the files for compilers, since every test would pay for those.
    """
    # Another recipe or other pins give another folder.
    recipe = Path(__file__).read_text() + str([whole, *map(pin, ("torch", *NVIDIA_DLLS))])
    folder = FOLDER / f"cu118-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    path = folder / f"torch-{CU118}-cp311-cp311-win_amd64.whl"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        partial, record = folder / f"{os.getpid()}.part", f"torch-{CU118}.dist-info/RECORD"
        with zipfile.ZipFile(partial, "w") as archive:
            rows = []
            for name, data in relabelled_files(whole):
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED if whole else zipfile.ZIP_STORED)
                rows.append(f"{name},{record_hash(hashlib.sha256(data))},{len(data)}\n")
            archive.writestr(zipfile.ZipInfo(record), "".join(rows) + f"{record},,\n")
        os.replace(partial, path)
    return path


def linux_uv():
    return FOLDER / f"uv-{pins_in(LINUX_UV)[0].version}/uv"


def download_linux_uv():
    download(LINUX_UV, "manylinux2014_x86_64")
    (path,) = FOLDER.glob(f"{linux_uv().parent.name}-*manylinux*.whl")
    linux_uv().parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path) as archive:
        path.write_bytes(archive.read(f"{linux_uv().parent.name}.data/scripts/uv"))
    path.chmod(0o755)
    path.replace(linux_uv())


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    if sys.platform == "linux" and not linux_uv().exists():
        download_linux_uv()
    if "--linux" in sys.argv:
        sys.exit()
    for requirements in LISTS:
        if not all(map(cached, pins_in(requirements))):
            download(requirements)
    cu118_torch()
