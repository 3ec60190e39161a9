"""A stand-in for a standalone Python's archive, and fresh clones of apps that have no Python."""

import functools
import gzip
import io
import tarfile

from . import apps
from .pc import snapshot
from .pe import dll
from .samples import sha256, write_tree
from .torch_index import wheel

VERSIONS = ("3.10.21", "3.11.16", "3.12.14")


def archive_of(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"python/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(data.getvalue(), 1, mtime=0)


@functools.cache
def archive_for(host):
    """Under Wine it is real CPython 3.11, with its library in a zip. Elsewhere nothing in it runs."""
    if not host.is_windows:
        pip = wheel("pip", "24.0")
        names = ["python.exe", "python311.dll", "DLLs/_tkinter.pyd", "Lib/venv/scripts/nt/python.exe"]
        names += ["Lib/venv/scripts/nt/pythonw.exe"]
        return archive_of({**dict.fromkeys(names, dll()), f"Lib/ensurepip/_bundled/{pip.name}": pip.data})
    files = {f"DLLs/{name}" if name.endswith(".pyd") else name: data for name, data in snapshot(host.embedded).items()}
    del files["python311._pth"]
    for pattern in ("Lib/os.py", "Lib/venv/scripts/nt/*.exe", "Lib/ensurepip/_bundled/pip-*.whl"):
        files.update({path.relative_to(host.base).as_posix(): path.read_bytes() for path in host.base.glob(pattern)})
    return archive_of(files)


def offer_pythons(pc):
    """In place of each of the catalogue's. Returns the folder that they are unpacked into."""
    if pc.is_windows:
        pc.need_python()
    data = archive_for(pc.host)
    for version in VERSIONS:
        place = f'url = "{pc.server.add(f"/cpython-{version}.tar.gz", data)}"\nsha256 = "{sha256(data)}"'
        pc.add_to_manifest(f'[[python]]\nversion = "{version}"\nlayout = "standalone"\n{place}\n')
    return pc.sdks.parent / "python"


def offer_packages(pc, *wheels):
    """To pip, which sees no index."""
    folder = write_tree(pc.folder / "packages", {each.name: each.data for each in wheels})
    pc.variables.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=pc.path(folder), PIP_NO_CACHE_DIR="1")


def fresh_comfyui(pc, requirements="torch\ntorchvision\nbrush\n", name="my apps/ComfyUI", **options):
    return write_tree(pc.folder / name, {**apps.comfyui(**options), "requirements.txt": requirements})
