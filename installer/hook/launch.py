"""What happens around `import torch`, in order."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import sys
from types import ModuleType
from typing import Any, Callable

from . import loaded, machine, variables

HERE = os.path.dirname(os.path.abspath(__file__))
# The DLL's own folder, the program's, the registered ones and System32: the same that torch searches.
SEARCH_FLAGS = 0x1100
LARGEST_ZLUDA_ALIAS = 16 << 20
NVRTC_VARIABLE = "ZLUDA_NVRTC_LIB"
# ZLUDA's compiler, under the names that nvcuda.dll tries.
COMGR_NAMES = ("amd_comgr_3.dll", "amd_comgr_2.dll", "amd_comgr.dll")


def say(line: str) -> None:
    # pythonw has no stderr, and a message is never worth a failed import.
    with contextlib.suppress(Exception):
        sys.stderr.write(f"zludapack: {line}\n")


say_once = functools.lru_cache(maxsize=None)(say)


def command(name: str) -> str:
    # A venv can get this hook from its base Python, and any Python from the user's site, which has no Lib.
    root, lib = os.path.split(os.path.dirname(os.path.dirname(HERE)))
    return f'zludapack {name} "{root if lib.lower() == "lib" else sys.prefix}"'


def is_nvidias(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    if os.path.getsize(path) > LARGEST_ZLUDA_ALIAS:
        return True
    with open(path, "rb") as dll:
        return not re.search(b"zluda|hiprtc", dll.read().lower())


def read_config(required: bool = True) -> dict[str, Any]:
    """An app's update pairs this hook with what an older exe wrote. So a key that the first one lacked is optional."""
    path = os.path.join(HERE, "config.json")
    if not required and not os.path.exists(path):
        return {}
    try:
        with open(path, encoding="utf-8-sig") as file:
            return dict(json.load(file))
    except (OSError, ValueError) as error:
        raise OSError(f"ZLUDA's settings cannot be read ({error}). Run: {command('doctor')}") from None


def sdk_for(config: dict[str, Any]) -> str | None:
    bound = config["hip_path"] and os.path.normpath(os.path.join(HERE, config["root"], config["hip_path"]))
    return machine.find_sdk(config["build"], bound)


class Launch:
    def __init__(self, torch_folder: str) -> None:
        self.config = read_config()
        self.build: dict[str, Any] = self.config["build"]
        self.settings: dict[str, Any] = self.build["launch"]
        self.torch_folder = torch_folder
        self.torch_lib = os.path.join(torch_folder, "lib")
        self.root = os.path.normpath(os.path.join(HERE, self.config["root"]))
        self.zluda = os.path.join(self.root, "zluda")
        self.pack = self.config["rocblas"] and os.path.normpath(os.path.join(self.root, self.config["rocblas"]))

    def objection(self) -> str | None:
        """Why ZLUDA cannot serve this torch, if it cannot."""
        try:
            with open(os.path.join(self.torch_folder, "version.py"), encoding="utf-8-sig") as file:
                facts = dict(re.findall(r"""^(cuda|hip)\b[^=\n]*=\s*['"]([^'"]+)""", file.read(), re.M))
        except OSError:
            return "an unknown build"
        if "hip" in facts:
            return "a ROCm build"
        if "cuda" not in facts:
            return "a CPU build"
        return None if facts["cuda"] in self.build["torch_cuda"] else f"a CUDA {facts['cuda']} build"

    def prepare(self) -> None:
        sdk = sdk_for(self.config)
        variables.forget_inherited()
        variables.hide_rocm()
        variables.drop_async_allocator()
        if self.nvrtc_would_call_itself():
            del os.environ[NVRTC_VARIABLE]
        variables.set_defaults(self.wanted_variables(sdk))
        self.load_libraries(sdk and os.path.join(sdk, "bin"))
        self.announce_first_run()

    def wanted_variables(self, sdk: str | None) -> dict[str, str]:
        wanted = dict(self.settings["env"])
        if sdk:
            wanted[machine.PARENTS_SDK] = sdk
        # HIP's variable would overrule a CUDA_VISIBLE_DEVICES that the user has set.
        if self.config["gpu"] and not {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"} & set(os.environ):
            wanted["HIP_VISIBLE_DEVICES"] = str(machine.visible_index(self.config["gpu"], sdk))
        if self.pack:
            wanted["ROCBLAS_TENSILE_LIBPATH"] = machine.ansi_name(os.path.join(self.pack, "library"))
        nvrtc = self.nvidias_nvrtc()
        if nvrtc:
            wanted[NVRTC_VARIABLE] = nvrtc
        return wanted

    def nvidias_nvrtc(self) -> str | None:
        for alias in self.build["aliases"]:
            if alias.get("keep_original_as") and alias["to"].lower().startswith("nvrtc"):
                paths = (os.path.join(self.torch_lib, name) for name in (alias["to"], alias["keep_original_as"]))
                return next((path for path in paths if is_nvidias(path)), None)
        return None

    def nvrtc_would_call_itself(self) -> bool:
        """SD.Next names torch's nvrtc in the variable, and in replace mode that file is ZLUDA's."""
        named = os.environ.get(NVRTC_VARIABLE, "").strip('" ')
        if os.path.dirname(named):
            return os.path.isfile(named) and not is_nvidias(named)
        # A bare name gives the DLL that is loaded under it.
        return any(named.lower() in (alias["from"].lower(), alias["to"].lower()) for alias in self.build["aliases"])

    def correct_nvrtc(self) -> None:
        if self.nvrtc_would_call_itself():
            del os.environ[NVRTC_VARIABLE]
            nvrtc = self.nvidias_nvrtc()
            if nvrtc:
                os.environ[NVRTC_VARIABLE] = nvrtc

    def load_libraries(self, sdk_bin: str | None) -> None:
        # Registered folders come before System32, and an SDK can hold a stale copy of the driver's runtime.
        driver_has_runtime = os.path.isfile(os.path.join(machine.system_folder(), self.config["runtime"]))
        theirs = loaded.path_of("nvcuda.dll")
        if theirs and not loaded.is_same_folder(os.path.dirname(theirs), self.zluda):
            say_once(f'"{theirs}" is loaded already, so torch uses that and not the one in "{self.zluda}"')
        self.register(self.zluda)
        if not driver_has_runtime:
            self.register(sdk_bin)
        optional = {name.lower() for name in self.settings["optional"]}
        for name in self.settings["preload"]:
            self.load(os.path.join(self.zluda, name), required=name.lower() not in optional)
        if driver_has_runtime:
            self.register(sdk_bin)

        # Whoever loads a name first has it for the whole process: the pack before the SDK, ZLUDA before NVIDIA.
        folders = [folder for folder in (self.pack, sdk_bin) if folder]
        for name in self.settings["sdk_preload"]:
            path = next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)
            if path:
                self.load(path, required=os.path.dirname(path) == self.pack)
        for name in self.aliases_to_preload():
            self.load(os.path.join(self.zluda, name))
        if sdk_bin:
            self.load_comgr(sdk_bin)

    def load_comgr(self, sdk_bin: str) -> None:
        """nvcuda.dll asks for it by bare name, which finds the driver's or a loaded one, but no registered folder."""
        if not any(os.path.isfile(os.path.join(machine.system_folder(), name)) for name in COMGR_NAMES):
            path = next(filter(os.path.isfile, (os.path.join(sdk_bin, name) for name in COMGR_NAMES)), None)
            if path:
                self.load(path, required=False)

    def aliases_to_preload(self) -> list[str]:
        def is_in_place(name: str) -> bool:
            path = os.path.join(self.torch_lib, name)
            return os.path.isfile(path) and bool(os.path.getsize(path) == self.config["alias_sizes"][name])

        names = list(self.config["alias_sizes"])
        if self.config["mode"] == "preload":
            return names
        if all(map(is_in_place, names)):
            return []
        say(f"torch's DLLs are no longer ZLUDA's, so those are loaded first. To mend it: {command('repair')}")
        return names

    @staticmethod
    def register(folder: str | None) -> None:
        if sys.platform == "win32" and folder and os.path.isdir(folder):
            os.add_dll_directory(folder)

    @staticmethod
    def load(path: str, required: bool = True) -> None:
        # Another loader may have been first, and two copies of a DLL would each keep their own state.
        if loaded.path_of(os.path.basename(path)):
            return
        code = machine.load_library(path, SEARCH_FLAGS)
        if code and required:
            message = f'ZLUDA cannot start: "{path}" or a DLL that it needs will not load. Run: {command("doctor")}'
            raise OSError(0, message, None, code)

    def announce_first_run(self) -> None:
        marker = os.path.join(HERE, "announced.txt")
        label = f"ZLUDA {self.build['release']} for ROCm {self.build['rocm']}"
        with contextlib.suppress(OSError), open(marker, encoding="ascii", errors="replace") as file:
            if file.read() == label:
                return
        say(f"{label} compiles GPU kernels on its first run. That can take 30 minutes, and may look like a hang.")
        # A wheel's empty marker can be a hard link into uv's cache.
        with contextlib.suppress(OSError):
            os.remove(marker)
        with contextlib.suppress(OSError), open(marker, "x", encoding="ascii") as file:
            file.write(label)


def prepare(torch_folder: str) -> Launch | None:
    """Everything that comes before torch's own code. None if the hook steps aside."""
    launch = None if variables.is_on("ZLUDAPACK_DISABLE") else Launch(torch_folder)
    objection = launch and launch.objection()
    if objection:
        say(f"torch is now {objection}, so ZLUDA stays off. To mend it, run: {command('install')} --torch auto")
    if launch is None or objection:
        variables.forget_inherited()
        return None
    launch.prepare()
    return launch


def import_torch(module: ModuleType, execute: Callable[[ModuleType], None]) -> None:
    launch = prepare(os.path.dirname(module.__file__ or ""))
    try:
        execute(module)
    except OSError as error:
        if launch and getattr(error, "winerror", None):
            error.strerror = f"{error.strerror} Run: {command('doctor')}"
        raise
    if launch:
        from . import adapt

        adapt.apply(launch.config)
        # An app can still set the variable after the import. torch calls this as it first uses the GPU.
        if hasattr(module.cuda, "_lazy_call"):
            module.cuda._lazy_call(launch.correct_nvrtc)
