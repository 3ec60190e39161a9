"""What happens around `import torch`, in order."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from types import ModuleType
from typing import Any, Callable

from . import first_run, loaded, machine, settings, variables
from .notes import HERE, command, say, say_once
from .settings import read_config

# The DLL's own folder, the program's, the registered ones and System32: the same that torch searches.
SEARCH_FLAGS = 0x1100
LARGEST_ZLUDA_ALIAS = 16 << 20
NVRTC_VARIABLE = "ZLUDA_NVRTC_LIB"
HIP_VARIABLE, CUDA_VARIABLE = "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"
# ZLUDA's compiler, under the names that nvcuda.dll tries.
COMGR_NAMES = ("amd_comgr_3.dll", "amd_comgr_2.dll", "amd_comgr.dll")


def is_nvidias(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    if os.path.getsize(path) > LARGEST_ZLUDA_ALIAS:
        return True
    with open(path, "rb") as dll:
        return not re.search(b"zluda|hiprtc", dll.read().lower())


def sdk_for(config: dict[str, Any]) -> str | None:
    """The launchers of shipped apps call this and `read_config` here."""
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
        return settings.objection_to(settings.read_torch(self.torch_folder), self.config)

    def let_torch_import(self) -> None:
        """For ZLUDAPACK_DISABLE. torch's DLLs are still ZLUDA's, and need AMD's. Without nvcuda.dll, it has no GPU."""
        sdk = sdk_for(self.config)
        self.register(sdk and os.path.join(sdk, "bin"))

    def prepare(self) -> None:
        sdk = sdk_for(self.config)
        variables.forget_inherited()
        variables.hide_rocm()
        variables.drop_async_allocator()
        if self.nvrtc_would_call_itself():
            del os.environ[NVRTC_VARIABLE]
        variables.set_defaults({**self.wanted_variables(sdk), **self.select_gpu(sdk)})
        self.load_libraries(sdk and os.path.join(sdk, "bin"))
        first_run.announce(self.config)

    def wanted_variables(self, sdk: str | None) -> dict[str, str]:
        wanted = dict(self.settings["env"])
        if sdk:
            wanted[machine.PARENTS_SDK] = sdk
        if self.pack:
            wanted["ROCBLAS_TENSILE_LIBPATH"] = machine.ansi_name(os.path.join(self.pack, "library"))
        nvrtc = self.nvidias_nvrtc()
        if nvrtc:
            wanted[NVRTC_VARIABLE] = nvrtc
        return wanted

    def wants_bound_gpu(self, sdk: str | None) -> bool:
        """Apps and their managers set these variables to 0 to say "the one card", which need not be HIP's first."""
        if HIP_VARIABLE not in os.environ:  # it overrules CUDA's
            return CUDA_VARIABLE not in os.environ or variables.is_zero(CUDA_VARIABLE)
        if not variables.is_zero(HIP_VARIABLE):
            return False
        if "integrated_first" in self.config:
            return bool(self.config["integrated_first"])
        return machine.is_first_integrated(sdk, settings.read_data("catalogue.json").get("integrated", []))

    def select_gpu(self, sdk: str | None) -> dict[str, str]:
        if not (self.config["gpu"] and self.wants_bound_gpu(sdk)):
            return {}
        # A runtime that obeys ROCR's variable would hide the bound card before HIP counts.
        variables.set_aside(list(filter(variables.is_zero, (HIP_VARIABLE, "ROCR_VISIBLE_DEVICES"))))
        return {HIP_VARIABLE: str(machine.visible_index(self.config["gpu"], sdk))}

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
        # An overlay that is simply extracted cannot move NVIDIA's nvrtc aside, and so leaves it under torch's name.
        always = list(self.config.get("preloaded_aliases", []))
        if all(is_in_place(name) for name in names if name not in always):
            return always
        has_state = os.path.isdir(os.path.join(self.root, ".zludapack"))
        fix = f"run: {command('repair')}" if has_state else "extract ZLUDA's overlay again."
        say(f"torch's DLLs are no longer ZLUDA's, so those are loaded first. To fix it, {fix}")
        return list(dict.fromkeys(names + always))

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


def prepare(torch_folder: str) -> Launch | None:
    """Everything that comes before torch's own code. None if the hook steps aside."""
    if variables.is_on("ZLUDAPACK_DISABLE"):
        variables.forget_inherited()
        with contextlib.suppress(Exception):
            Launch(torch_folder).let_torch_import()
        return None
    launch = Launch(torch_folder)
    objection = launch.objection()
    if objection:
        say(f"torch is now {objection}, so ZLUDA stays off. To fix it, run: {command('install')} --torch auto")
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
