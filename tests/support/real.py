"""Real Windows torch, NVIDIA's real DLLs, real pip and real uv on a test's PC. Tests get it as the fixture `real`.

A start of torch takes 10 to 20 seconds under Wine, so let one start check many things.
"""

import compileall
import functools
import hashlib
import http.server
import os
import shutil
import signal
import threading
import zipfile
from pathlib import Path

from .pc import SITE, snapshot
from .samples import sha256, zip_of
from .wheels import cu118_torch, record_hash, wheel

TIMEOUT = 900
TORCH_NEEDS = "filelock fsspec jinja2 markupsafe mpmath networkx sympy typing-extensions numpy".split()
# Windows has these from the Visual C++ Redistributable and of its own. Wine's are not complete enough for numpy 2.
MICROSOFTS_RUNTIME = ["ucrtbase.dll", "msvcp140*.dll", "vcomp140.dll"]


def torch_wheels():
    return [cu118_torch(), *map(wheel, TORCH_NEEDS)]


def hash_of(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256")


def digests(folder):
    """As `snapshot`, for trees that are too large to hold: each file's hash as RECORD has it, and None for a folder."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            found[path.relative_to(folder).as_posix()] = None if path.is_dir() else record_hash(hash_of(path))
    return found


def make_wine_fit(pc):
    # Without this, Intel's OpenMP ends with its error 179.
    pc.variables["KMP_AFFINITY"] = "disabled"
    # With Wine's own C++ runtime, any error that torch 2.7 raises corrupts the heap.
    microsofts = "ucrtbase,vcruntime140,vcruntime140_1,msvcp140=n,b;"
    pc.variables["WINEDLLOVERRIDES"] = microsofts + pc.host.variables["WINEDLLOVERRIDES"]
    pc.let_rust_run()


class Folders(http.server.SimpleHTTPRequestHandler):
    """It lists folders and answers 304, so uv uses its cache as it does with PyTorch's index."""

    def log_message(self, *_):
        pass


class Real:
    def __init__(self, pc):
        pc.need_python()
        self.pc, self.tools = pc, pc.host.scratch / "tools"
        # It lasts for the whole run, and environments are hard links into it: replace their files, never write to them.
        self.uv_cache = pc.host.scratch / "uv-cache"
        if pc.host.name == "wine":
            make_wine_fit(pc)
        if not self.tools.exists():
            for name in ("pip", "uv"):
                shutil.unpack_archive(wheel(name), self.tools, "zip")
            compileall.compile_dir(self.tools / "pip", quiet=2)
        self.uv_exe = next(self.tools.glob("uv-*.data/scripts/uv.exe"))
        # For pip and uv, also where a test runs them from our advice.
        pc.variables.update(
            UV_CACHE_DIR=pc.path(self.uv_cache),
            UV_NO_CONFIG="1",
            UV_PYTHON_DOWNLOADS="never",
            PIP_DISABLE_PIP_VERSION_CHECK="1",
            PIP_NO_CACHE_DIR="1",
        )

    def run(self, *arguments, **options):
        """zludapack, with time for gigabytes."""
        return self.pc.run(*arguments, timeout=TIMEOUT, **options)

    def findings(self, *arguments, **options):
        return self.pc.findings(*arguments, timeout=TIMEOUT, **options)

    def evaluate(self, env, expression, setup="import torch", **options):
        return self.pc.evaluate(env, expression, setup, timeout=TIMEOUT, **options)

    def uv_pip(self, env, command, *arguments):
        words = [self.uv_exe, "pip", command, "--python", self.pc.python_of(env), "--offline", *arguments]
        result = self.pc.execute(*words, code=None, timeout=TIMEOUT)
        # Under uv, Wine itself dies of this signal once in some hundred runs. uv's own crash would be an exit code.
        if result.code == -signal.SIGSEGV:
            return self.pc.execute(*words, timeout=TIMEOUT)
        return result.expect(0)

    def pip(self, env, *arguments, **options):
        return self.pc.execute(self.pc.python_of(env), "-s", self.tools / "pip", *arguments, timeout=TIMEOUT, **options)

    def add_pip(self, env):
        """With its bytecode, which pip would else compile anew in each environment."""
        shutil.copytree(self.tools / "pip", env / SITE / "pip")

    def python(self, name, layout):
        """An environment of any layout that `PC.env` knows, with no packages."""
        root = self.pc.env(name, layout, torch=False)
        if (root / "python.exe").exists():
            for path in (path for pattern in MICROSOFTS_RUNTIME for path in self.pc.host.base.glob(pattern)):
                shutil.copy(path, root)
        return root

    def env(self, name="venv", layout="uv", wheels=None):
        """An environment that uv has filled: with the cu118 torch and what that needs, unless `wheels` are given."""
        root = self.python(name, layout)
        target = [] if layout in ("venv", "uv") else ["--target", root / SITE]
        self.uv_pip(root, "install", "--no-deps", "--link-mode", "hardlink", *target, *(wheels or torch_wheels()))
        return root

    def python_zip(self, version="3.11.9"):
        """Serves a zip that is laid out as python.org's embeddable one, and pins it in the manifest."""
        files = snapshot(self.python("embeddable", "embedded"))
        data = zip_of({name: data for name, data in files.items() if data is not None}, method=zipfile.ZIP_STORED)
        url = self.pc.server.add(f"/python-{version}-embed-amd64.zip", data)
        self.pc.add_to_manifest(f'[[python]]\nversion = "{version}"\nurl = "{url}"\nsha256 = "{sha256(data)}"\n')

    def serve(self, folder):
        """Returns the URL of a second loopback server, which pip and uv can use as an index or a page of links."""
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Folders, directory=folder))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.pc.cleanup.callback(server.server_close)
        self.pc.cleanup.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"
