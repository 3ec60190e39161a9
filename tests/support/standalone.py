"""A stand-in for a standalone Python's archive, and fresh clones of apps that have no Python."""

import functools
import gzip
import io
import tarfile
from types import SimpleNamespace

from . import apps
from .pc import snapshot
from .pe import dll
from .samples import sha256, write_tree
from .torch_index import companions, fit_companions, wheel
from .wheels import linux_uv
from .wheels import wheel as real_wheel

VERSIONS = ("3.10.21", "3.11.16", "3.12.14")


def archive_of(files, top="python"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"{top}/{name}")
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


def offer_packages(pc, *wheels, has_uv=True):
    """On the index that pip and uv see, beside what torch needs."""
    needed = [wheel(name, "1.0") for name in ("filelock", "fsspec", "jinja2", "networkx", "setuptools")]
    files = {each.name: each.data for each in (*companions(), *fit_companions(), *needed, *wheels)}
    if pc.is_windows:
        pc.let_rust_run()
        uv = real_wheel("uv")
        files[uv.name] = uv.read_bytes()
        # As after an earlier setup, since pip takes seconds to get it.
        write_tree(pc.cache / "v1", {sha256(files[uv.name]): files[uv.name]} if has_uv else {})
    elif has_uv:
        pc.variables["PATH"] = f"{linux_uv().parent}:{pc.host.variables['PATH']}"
    for name, data in files.items():
        url = pc.server.add(f"/packages/{name}", data)
        page = f"/simple/{name.split('-')[0].replace('_', '-')}/"
        link = f'<a href="{url}#sha256={sha256(data)}" data-size="{len(data)}">{name}</a>\n'.encode()
        pc.server.add(page, pc.server.files.get(page, b"").replace(link, b"") + link)
    pc.variables["PIP_INDEX_URL"] = pc.server.url + "/simple"


def source_of(built, project, build="pass"):
    """A project that builds this wheel. Its build runs the code `build`, and needs no setuptools."""
    backend = (
        f"def build_wheel(folder, *_, **__):\n    {build}\n"
        f"    open(folder + '/{built.name}', 'wb').write({built.data!r})\n    return '{built.name}'\n"
        "build_editable = build_wheel\n"
    )
    system = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    return {"pyproject.toml": project + system, "backend.py": backend}


def sdist(package, version, build):
    files = source_of(wheel(package, version), f"[project]\nname = '{package}'\nversion = '{version}'\n", build)
    data = archive_of({name: text.encode() for name, text in files.items()}, f"{package}-{version}")
    return SimpleNamespace(name=f"{package}-{version}.tar.gz", data=data)


def fresh_comfyui(pc, requirements="torch\ntorchvision\nbrush\n", name="my apps/ComfyUI", **options):
    return write_tree(pc.folder / name, {**apps.comfyui(**options), "requirements.txt": requirements})
