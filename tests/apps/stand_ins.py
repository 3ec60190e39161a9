"""What a trial of real apps cannot have as it is: the standalone Pythons, PyTorch's index and Git for Windows."""

import functools
import hashlib
import http.server
import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import threading
import urllib.parse
import zipfile
from pathlib import Path

from support import amd_index, samples
from support.hosts import DEV_CACHE
from support.real import hash_of
from support.standalone import VERSIONS
from support.wheels import record_hash

FOLDER = DEV_CACHE / "real-apps"
RELAY = """
import json, os, sys, urllib.request
question = json.dumps([os.getcwd(), sys.argv[1:]]).encode()
code, out, err = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open("URL/git", question))
sys.stdout.buffer.write(out.encode())
sys.stderr.buffer.write(err.encode())
sys.exit(code)
"""


def python_archive(version):
    """conda-forge's CPython, with its libraries where a standalone Python has them.

    Wine 8 lacks what _wmi and CopyFile2 need.
    """
    base, path = DEV_CACHE / f"windows-python-{version}", FOLDER / f"cpython-{version}.tar.gz"
    if not path.exists():
        files = {file.name: file for file in (*base.glob("*.dll"), *base.glob("*.exe"))}
        files.update({f"DLLs/{file.name}": file for file in base.glob("Library/bin/*.dll")})
        files.update({str(file.relative_to(base)): file for file in (*base.glob("DLLs/*"), *base.glob("Lib/**/*"))})
        files["Lib/shutil.py"] = FOLDER / f"shutil-{version}.py"
        files["Lib/shutil.py"].write_bytes((base / "Lib/shutil.py").read_bytes().replace(b'"CopyFile2"', b'"none"'))
        with tarfile.open(partial := FOLDER / f"{os.getpid()}.part", "w:gz", compresslevel=1, dereference=True) as tar:
            for name, file in sorted(files.items()):
                if file.is_file() and not re.search(r"__pycache__|^Lib/test/|api-ms-win|\.pdb$|_wmi", name):
                    tar.add(file, f"python/{name}")
        partial.replace(path)
    return path


def relabel(package, labelled, python):
    """PyPI's Windows wheel, which is for the CPU, under the label cu118 or AMD's. NVIDIA's DLLs in it are stand-ins."""
    version = ".".join(labelled.partition("+")[0].split(".")[:3])
    is_amds = "+rocm" in labelled
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        target = ["--platform", "win_amd64", "--python-version", python, "--only-binary", ":all:", "--no-deps"]
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", *target, "-d", folder, f"{package}=={version}"])
        (source,) = Path(folder).glob("*.whl")
        old, new = (f"{package}-{each}.dist-info/" for each in (version, labelled))
        with zipfile.ZipFile(source) as wheel:
            wanted = (name for name in wheel.namelist() if not re.search(r"^torch/include/|(\.lib|/|/RECORD)$", name))
            files = {name.replace(old, new): wheel.read(name) for name in wanted}
        metadata = re.sub(r"(?m)^Version: \S+", f"Version: {labelled}", files[new + "METADATA"].decode(), 1)
        files[new + "METADATA"] = metadata.encode()
        if package == "torch":
            key, value = ("hip", "7.15.0") if is_amds else ("cuda", "11.8")
            text = files["torch/version.py"].decode().replace(f"{version}+cpu", labelled)
            files["torch/version.py"] = re.sub(rf"(?m)^({key}.*= )None", rf"\1'{value}'", text).encode()
        if package == "torch" and not is_amds:
            files.update({name: data for name, data in samples.torch().items() if Path(name).name in samples.ALIASES})
        rows = (f"{name},{record_hash(hashlib.sha256(data))},{len(data)}\n" for name, data in files.items())
        files[new + "RECORD"] = ("".join(rows) + f"{new}RECORD,,\n").encode()
        with zipfile.ZipFile(Path(folder, "new"), "w") as wheel:
            for name, data in files.items():
                wheel.writestr(zipfile.ZipInfo(name), data)
        tag = "cp" + python.replace(".", "")
        Path(folder, "new").replace(FOLDER / f"{package}-{labelled}-{tag}-{tag}-win_amd64.whl")


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if not self.path.endswith("/"):
            self.server.downloads.append(urllib.parse.unquote(self.path[1:]))
            return super().do_GET()
        files = FOLDER.glob(f"{self.path.strip('/').replace('-', '_')}-[0-9]*")
        self.answer("\n".join(map(link_to, files)).encode())

    def do_POST(self):
        folder, arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(json.dumps(self.server.run_git(folder, arguments)).encode())


@functools.cache
def digest(path):
    return hash_of(path).hexdigest()


def is_amds(file):
    return bool(re.search("rocm|^amd_", file.name))


def link_to(file):
    """AMD's index has no hashes."""
    fragment = "" if is_amds(file) else "#sha256=" + digest(file)
    return f'<a href="/{urllib.parse.quote(file.name)}{fragment}">{file.name}</a>'


class StandIns(http.server.ThreadingHTTPServer):
    """Serves the Pythons and the wheels. It also runs Linux's git for the PC's git.exe, on local copies alone."""

    def __init__(self, pc, repositories):
        FOLDER.mkdir(exist_ok=True)
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=FOLDER))
        threading.Thread(target=self.serve_forever, daemon=True).start()
        self.pc, self.repositories, self.downloads = pc, repositories, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        for version in VERSIONS:
            archive = python_archive(version.rpartition(".")[0])
            place = f'url = "{self.url}/{archive.name}"\nsha256 = "{digest(archive)}"'
            pc.add_to_manifest(f'[[python]]\nversion = "{version}"\nlayout = "standalone"\n{place}\n')
        devices = (
            each
            for python in ("311", "312")
            for each in amd_index.device_wheels("gfx1032", f"cp{python}-cp{python}-win_amd64")
        )
        for each in (amd_index.source_of_rocm(), *amd_index.libraries(), *devices):
            (FOLDER / each.name).write_bytes(each.data)
        self.pin_wheels()
        tools = self.write_git().parent
        pc.variables.update(ZLUDAPACK_TORCH_INDEX=self.url, WINEPATH=pc.path(tools), UV_NO_GITHUB_FAST_PATH="1")

    def handle_error(self, *_):
        pass

    def pin_wheels(self):
        """The catalogue's pins are those of the real files."""
        for wheel in (*FOLDER.glob("*.whl"), *FOLDER.glob("rocm-*.tar.gz")):
            if (
                not is_amds(wheel) or wheel.name in amd_index.CATALOGUE
            ) and wheel.name not in self.pc.manifest.read_text():
                self.pc.add_to_manifest(f'[[wheel]]\nname = "{wheel.name}"\nsha256 = "{digest(wheel)}"\n')

    def add_wheel(self, package, version, python):
        if not list(FOLDER.glob(f"{package}-{version}-cp{python.replace('.', '')}-*")):
            relabel(package, version, python)
        self.pin_wheels()

    def write_git(self):
        """As pip makes a program of a script."""
        with zipfile.ZipFile(self.pc.host.pip_wheel) as pip:
            launcher = pip.read("pip/_vendor/distlib/t64.exe")
        with zipfile.ZipFile(script := io.BytesIO(), "w") as archive:
            archive.writestr("__main__.py", RELAY.replace("URL", self.url))
        start = f'#!"{self.pc.path(self.pc.host.base / "python.exe")}" -I\n'.encode()
        return self.pc.file("tools/git.exe", launcher + start + script.getvalue())

    def run_git(self, folder, arguments):
        def on_linux(word):
            if found := re.fullmatch(r"https://github.com/([\w.-]+/[\w.-]+?)(\.git)?/?", word):
                return str(self.repositories / found[1])
            found = re.fullmatch(r"(?:\\\\\?\\|file:///)?([CZ]):([\\/].*)", word)
            return ("" if found[1] == "Z" else str(self.pc.host.drive)) + found[2].replace("\\", "/") if found else word

        # A copy that lacks its large files cannot have the commits' own names.
        if "checkout" in arguments and re.fullmatch("[0-9a-f]{40}", arguments[-1]):
            if self.run_git(folder, [*arguments[: arguments.index("checkout")], "cat-file", "-e", arguments[-1]])[0]:
                arguments[-1] = "HEAD"
        local = ["-c", "protocol.allow=never", "-c", "protocol.file.allow=always"]
        command = ["git", *local, *map(on_linux, arguments)]
        done = subprocess.run(command, cwd=on_linux(folder), input="", capture_output=True, errors="replace")
        return [done.returncode, done.stdout, done.stderr]
