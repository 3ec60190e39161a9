"""One test's PC: a folder, a catalogue on a loopback server, and whatever SDKs and environments the test adds."""

import contextlib
import functools
import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from . import samples
from .hosts import TIMEOUT, built, finish
from .pe import dll
from .samples import write_tree

RX_6800 = ("AMD Radeon RX 6800", "gfx1030", 3, False)
RX_6700 = ("AMD Radeon RX 6700 XT", "gfx1031", 4, False)
RX_7900 = ("AMD Radeon RX 7900 XTX", "gfx1100", 5, False)
IGPU = ("AMD Radeon(TM) Graphics", "gfx90c:xnack-", 18, True)
# So that only tests which have an index of AMD's wheels meet that backend.
NO_ROCM = "gpus.native_torch = []\n"
SITE = "Lib/site-packages"
LIB = f"{SITE}/torch/lib"


def compiled_stand_in(name):
    """None without the Windows build. Linux runs no Windows code, so its tests do as well with one that has none."""
    path = built("windows/tests") / name
    return path.read_bytes() if path.exists() else None


@functools.cache
def release_files(release, rocm):
    return samples.zluda(release, rocm, compiled_stand_in("nvrtc.dll"))


@functools.cache
def release_zip(release, rocm):
    return samples.zip_of(release_files(release, rocm), "zluda/")


def asset(release="3.9.5", rocm=6):
    return f"/{release}/ZLUDA-windows-rocm{rocm}-amd64.zip"


def snapshot(folder):
    """Every file's bytes and every folder, except for what Python caches of the stand-in torch."""
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            found[path.relative_to(folder).as_posix()] = None if path.is_dir() else path.read_bytes()
    return {name: data for name, data in found.items() if "torch/__pycache__" not in name}


def without_saved(folder):
    """Its snapshot, but for what zludapack has saved of the user's."""
    return {name: data for name, data in snapshot(folder).items() if "saved-by-zludapack" not in name}


class Result:
    def __init__(self, process):
        self.code, self.out, self.err = (
            process.returncode,
            process.stdout.decode(),
            process.stderr.decode(errors="replace"),
        )

    @property
    def json(self):
        return json.loads(self.out)

    def expect(self, code):
        assert code is None or self.code == code, f"exit {self.code}\n{self.out}{self.err}"
        return self

    def line(self, start):
        (line,) = [line for line in self.err.splitlines() if line.startswith(start)]
        return line[len(start) :]

    error = property(lambda self: self.line("error: "))
    hint = property(lambda self: self.line("hint: "))


class PC:
    def __init__(self, host, folder, server, cleanup):
        self.host, self.folder, self.server, self.cleanup = host, folder, server, cleanup
        self.path, self.is_windows = host.path, host.is_windows
        self.cache, self.manifest = folder / "cache", folder / "manifest.toml"
        # All six builds are replaced, and the proxy refuses HTTPS, so nothing can reach a real URL.
        builds = "".join(self.entry(*build) for build in samples.BUILDS)
        self.manifest.write_text(f"format = 1\n{NO_ROCM}{builds}")
        self.variables = {
            "ZLUDAPACK_MANIFEST": self.path(self.manifest),
            "ZLUDAPACK_CACHE_DIR": self.path(self.cache),
            "https_proxy": server.url,
            "no_proxy": "127.0.0.1",
        }
        if host.name == "wine":
            self.home = host.drive / "users/someone"
            self.programs, self.system = host.drive / "Program Files", host.drive / "windows/system32"
        else:
            self.home, self.programs, self.system = folder / "home", folder / "Program Files", None
            self.variables.update(ProgramFiles=str(self.programs), ProgramW6432=str(self.programs), HOME=str(self.home))
            self.variables.update(
                APPDATA=str(self.home / "AppData/Roaming"), LOCALAPPDATA=str(self.home / "AppData/Local")
            )
        self.sdks = self.home / "AppData/Local/zludapack/sdk"
        for leftover in (
            self.sdks.parent,
            self.programs / "AMD",
            self.home / "AppData/Roaming/Python",
            self.home / "AppData/Local/ZLUDA",
        ):
            cleanup.callback(shutil.rmtree, leftover, ignore_errors=True)

    def entry(self, release, rocm):
        data = release_zip(release, rocm)
        return samples.manifest_entry(release, rocm, self.server.add(asset(release, rocm), data), data)

    def add_to_manifest(self, text):
        self.manifest.write_text(self.manifest.read_text() + text)

    def allow_rocm(self):
        self.manifest.write_text(self.manifest.read_text().replace(NO_ROCM, ""))

    def file(self, name, data):
        return write_tree(self.folder, {name: data}) / name

    def command(self, program, arguments, variables):
        words = [self.path(word) if isinstance(word, Path) else str(word) for word in arguments]
        merged = {**self.host.variables, **self.variables, **(variables or {})}
        return [*self.host.launcher, str(program), *words], {
            name: value for name, value in merged.items() if value is not None
        }

    def execute(self, program, *arguments, code=0, variables=None, cwd=None, **options):
        command, environment = self.command(program, arguments, variables)
        return Result(finish(command, env=environment, cwd=cwd or self.folder, **options)).expect(code)

    def run(self, *arguments, **options):
        result = self.execute(self.host.program, *arguments, **options)
        if result.code in range(2, 8) and arguments:
            assert result.error and result.hint
        return result

    def start(self, *arguments, program=None, variables=None, **options):
        command, environment = self.command(program or self.host.program, arguments, variables)
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command, env=environment, cwd=self.folder, stdin=pipe, stdout=pipe, stderr=pipe, **options
        )
        self.cleanup.callback(
            lambda: (process.kill(), process.wait(30), process.stdout.close(), process.stderr.close())
        )
        # So that reading from a program that hangs fails the test, in place of hanging it too.
        watchdog = threading.Timer(2 * TIMEOUT, process.kill)
        watchdog.start()
        self.cleanup.callback(watchdog.cancel)
        return process

    def refuses(self, code, env, *arguments, **options):
        """Runs a command on the environment, which must fail and change nothing."""
        before = snapshot(env)
        result = self.run(arguments[0], env, *arguments[1:], code=code, **options)
        assert snapshot(env) == before
        return result

    def findings(self, command, env, *arguments, **options):
        """The errors and warnings, as (code, severity)."""
        self.report = self.run(command, env, "--json", *arguments, code=None, **options)
        found = [(f["code"], f["severity"]) for f in self.report.json["findings"] if f["severity"] != "info"]
        assert self.report.code == int(any(severity == "error" for _, severity in found))
        return found

    def need_python(self):
        if not (self.host.base / "python.exe").exists():
            pytest.skip("Windows CPython is missing; micromamba installs it")

    def env(self, name="venv", layout="venv", torch=True):
        """Made by real Windows CPython, where that can run."""
        root = self.folder / name
        if not self.is_windows:
            embedded = {
                "python.exe": dll(),
                "python311.dll": dll(),
                "python311._pth": "python311.zip\r\n.\r\n#import site\r\n",
            }
            write_tree(root, samples.bare_venv() if layout in ("venv", "uv") else embedded)
        else:
            self.need_python()
            shutil.copytree(self.host.venv if layout in ("venv", "uv") else self.host.embedded, root)
        if layout == "uv":
            (root / "pyvenv.cfg").write_bytes((root / "pyvenv.cfg").read_bytes() + b"uv = 0.9.0\r\n")
        if layout in ("conda", "plain"):
            (root / "python311._pth").unlink()
        if layout == "conda":
            write_tree(root, {"conda-meta/history": ""})
        (root / SITE).mkdir(parents=True, exist_ok=True)
        if torch:
            write_tree(root / SITE, samples.torch() if torch is True else torch)
        return root

    def installed(self, *flags, **options):
        env = self.env(**options)
        self.run("install", env, *flags)
        return env

    def sdk(self, version="6.2", gpus=(RX_6800,), folder=None, driver=True, **options):
        folder = write_tree(folder or self.programs / "AMD/ROCm" / version, samples.sdk(version, **options))
        write_tree(folder, {"bin/hipInfo.exe": compiled_stand_in("hipinfo.exe") or dll()})
        self.set_gpus(folder, gpus)
        runtime = samples.runtime_name(int(version.split(".")[0]))
        if driver and self.system:
            self.system_file(runtime, samples.runtime(samples.FROM_DRIVER))
        elif driver:
            write_tree(folder / "bin", {runtime: samples.runtime(samples.FROM_DRIVER)})
        return folder

    @staticmethod
    def set_gpus(sdk, gpus):
        for old in sdk.glob("bin/gpus-*.txt"):
            old.unlink()
        write_tree(sdk, samples.hip_info(gpus))

    def system_file(self, name, data):
        """Adds a file to Wine's System32 for this test, or with None takes one away."""
        path = self.system / name
        old = path.read_bytes() if path.exists() else None
        self.cleanup.callback(lambda: write_tree(self.system, {name: old}) if old else path.unlink(missing_ok=True))
        write_tree(self.system, {name: data}) if data else path.unlink()

    def let_rust_run(self):
        """Programs written in Rust, such as uv, import a DLL that Wine 8 lacks."""
        if self.system and not (self.system / "bcryptprimitives.dll").exists():
            self.system_file("bcryptprimitives.dll", dll(exports={"ProcessPrng": "advapi32.SystemFunction036"}))

    def has_compiled_kernels(self):
        """As after a first run on ZLUDA. Returns its cache."""
        cache = write_tree(self.home / "AppData/Local/ZLUDA", {"ComputeCache/zluda.db": ""}) / "ComputeCache/zluda.db"
        os.truncate(cache, 200 << 20)
        return cache

    def registry(self, key, **values):
        for name, value in values.items():
            kind = "REG_DWORD" if isinstance(value, int) else "REG_SZ"
            self.host.run("reg", "add", key, "/v", name, "/t", kind, "/d", value, "/f")
            self.cleanup.callback(self.host.run, "reg", "delete", key, "/v", name, "/f")

    @staticmethod
    def python_of(env):
        return env / "python.exe" if (env / "python.exe").exists() else env / "Scripts/python.exe"

    def python(self, env, code_text, **options):
        return self.execute(self.python_of(env), "-c", code_text, **options)

    def evaluate(self, env, expression, setup="import torch", **options):
        self.last = self.python(env, f"import json, os, sys\n{setup}\nprint(json.dumps({expression}))", **options)
        return self.last.json

    def who_answers(self, env, **options):
        return self.evaluate(env, "torch.who_answers()", **options)

    def import_fails(self, env, **options):
        return self.python(env, "import torch", code=1, **options).err

    def finds_no_gpu(self, env, setup="import torch", **options):
        """As real torch does without ZLUDA's nvcuda.dll: the import succeeds, and the app runs on the CPU or stops."""
        return self.evaluate(env, "torch.cuda.is_available()", setup, **options) is False

    def pip(self, env, *arguments):
        return self.execute(
            self.python_of(env), self.host.pip_wheel / "pip", "--isolated", "--disable-pip-version-check", *arguments
        )


def pip_uninstall(env):
    """As pip does: the files in torch's RECORD go, and the folders that are then empty."""
    site = env / SITE
    for record in site.glob("torch-*.dist-info/RECORD"):
        for line in record.read_text().splitlines():
            (site / line.split(",")[0]).unlink(missing_ok=True)
    shutil.rmtree(site / "torch/__pycache__", ignore_errors=True)
    for folder in (*site.glob("torch-*.dist-info"), site / "torch/lib", site / "torch"):
        with contextlib.suppress(OSError):
            folder.rmdir()


def pip_install(env, files=None):
    pip_uninstall(env)
    write_tree(env / SITE, files or samples.torch())


def script_patch(env, release="3.9.5", saves_nvrtc=False):
    """What the usual batch files do: `copy /y`, which writes through hard links."""
    if saves_nvrtc:
        shutil.copy(env / LIB / "nvrtc64_112_0.dll", env / LIB / "nvrtc_cuda.dll")
    for alias, source in list(samples.ALIASES.items())[:3]:
        (env / LIB / alias).write_bytes(release_files(release, 6)[source])
