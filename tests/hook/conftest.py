"""The hook of the source tree in a Linux venv. These tests need neither Wine nor a built zludapack."""

import json
import shutil
import sys
import tomllib

import pytest

from support import samples
from support.hosts import DEV_CACHE, ROOT, finish
from support.pc import Result
from support.samples import write_tree

HOOK = ROOT / "installer/hook"
ZLUDA, APPS, GPUS = (
    tomllib.loads((ROOT / f"manifests/{name}.toml").read_text()) for name in ("zluda", "apps", "gpus")
)
PROFILE = {
    **dict.fromkeys(("flag_files", "flags", "one_of", "harmful_flags", "off_card_flags"), []),
    **{"launcher_flags": [], "embedded_flags": [], "python_flag": "", "flags_variable": "", "own_zluda": False},
}
# Linux has no DLLs, so the hook's calls to load one are only noted.
NO_DLLS = """
import _zludapack.loaded, _zludapack.machine
dlls = []
_zludapack.loaded.path_of = lambda name: next((path for path in dlls if os.path.basename(path) == name), None)
_zludapack.machine.load_library = lambda path, flags: dlls.append(path)
"""
HIP_INFO = '#!/bin/sh\nexec /bin/cat "${0%/*}/gpus-${HIP_VISIBLE_DEVICES-all}.txt"\n'


class Hooked:
    def __init__(self, folder, python=sys.executable):
        self.folder, made = folder, folder / "made here"
        finish([python, "-m", "venv", "--without-pip", made], check=True)
        self.root = made.rename(folder / "moved to é app")
        self.site = next(self.root.glob("lib/*/site-packages"))
        shutil.copytree(HOOK, self.site / "_zludapack")
        rules = json.loads((HOOK / "packages.json").read_text())
        watched = {name.split(".")[0] for name in [*(rule["module"] for rule in rules["hidden"]), *rules["moved"]]}
        line = (ROOT / "installer/hook.pth").read_text().replace("MODULE", "_zludapack").replace("win32", sys.platform)
        write_tree(self.site, {"zludapack.pth": line.replace("WATCHED", '", "'.join(watched))})
        self.sdk = write_tree(folder / "sdk", {**samples.sdk("6.2"), "bin/hipInfo.exe": HIP_INFO})
        (self.sdk / "bin/hipInfo.exe").chmod(0o755)
        aliases = ZLUDA["aliases"]["cu118"]
        build = {"release": "3.9.5", "rocm": 6, "hip": ["6.2"], "only_hip": "", "launch": ZLUDA["launch"]}
        self.config = {
            "build": {**build, "torch_cuda": aliases["torch_cuda"], "aliases": aliases["dlls"]},
            "alias_sizes": {alias: len(samples.zluda("3.9.5", 6)[name]) for alias, name in samples.ALIASES.items()},
        }
        self.configure(root="../../../..", mode="preload", runtime="amdhip64_6.dll", hip_path=str(self.sdk))
        self.configure(gpu=None, rocblas=None)
        self.catalogue = {"profiles": [{**PROFILE, **profile} for profile in APPS["profile"]], "torch_needs": {}}
        self.add_to_catalogue(integrated=GPUS["gpus"]["integrated"])
        # As in a window where the note on the first run has been said.
        self.variables = {"ZLUDAPACK_HOOK_SAID": "1"}

    def configure(self, **settings):
        self.config.update(settings)
        write_tree(self.site, {"_zludapack/config.json": json.dumps(self.config)})

    def add_to_catalogue(self, **facts):
        self.catalogue.update(facts)
        write_tree(self.site, {"_zludapack/catalogue.json": json.dumps(self.catalogue)})

    def set_gpus(self, *gpus):
        write_tree(self.sdk, samples.hip_info(gpus))

    def python(self, *arguments, code=0, **variables):
        process = finish([self.root / "bin/python", *arguments], cwd=self.folder, env={**self.variables, **variables})
        self.last = Result(process).expect(code)
        return self.last

    @staticmethod
    def program(expression, setup="import torch"):
        return f"import json, os, sys\n{NO_DLLS}{setup}\nprint(json.dumps({expression}))"

    def evaluate(self, expression, setup="import torch", **variables):
        return self.python("-c", self.program(expression, setup), **variables).json


@pytest.fixture
def without_torch(tmp_path):
    return Hooked(tmp_path)


@pytest.fixture
def hooked(without_torch):
    """With the stand-in torch."""
    write_tree(without_torch.site, samples.torch())
    return without_torch


@pytest.fixture(scope="session")
def torch_python():
    python = DEV_CACHE / "linux-torch/bin/python"
    if not python.exists():
        pytest.skip("torch for Linux is missing; scripts/test installs it with micromamba")
    return python


@pytest.fixture
def with_cpu_torch(tmp_path, torch_python):
    made = Hooked(tmp_path, torch_python)
    write_tree(made.site, {"base.pth": str(next(torch_python.parents[1].glob("lib/python3.*/site-packages")))})
    return made
