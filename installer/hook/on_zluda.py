"""The backend `zluda`: the variables that ZLUDA and torch read, and the DLLs to load before torch's."""

from __future__ import annotations

import os
import re
import sys
from types import ModuleType
from typing import Any

from . import card, first_run, loaded, machine, variables
from .notes import HERE, command, say, say_once

TITLE = "ZLUDA"
# The DLL's own folder, the program's, the registered ones and System32: the same that torch searches.
SEARCH_FLAGS = 0x1100
LARGEST_ZLUDA_ALIAS = 16 << 20
NVRTC_VARIABLE = "ZLUDA_NVRTC_LIB"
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
    """The launchers of shipped apps call this."""
    bound = config["hip_path"] and os.path.normpath(os.path.join(HERE, config["root"], config["hip_path"]))
    return machine.find_sdk(config["build"], bound)


def kinds_of_torch(config: dict[str, Any]) -> list[str]:
    return [f"CUDA {version}" for version in config["build"]["torch_cuda"]]


def wanted_switches(config: dict[str, Any]) -> dict[str, bool] | None:
    """None for the usual ones."""
    return dict(config["build"]["launch"]["torch"]) if config else None


def target_of_card(config: dict[str, Any]) -> str:
    """Asking takes a moment. Without a record it is done only for ROCm 5, which the cards with defaults need."""
    if "gfx" in config or config.get("build", {}).get("rocm") != 5:
        return str(config.get("gfx", ""))
    return next(iter(machine.visible_targets()), "")


def announce(config: dict[str, Any]) -> None:
    first_run.announce(config)


class Launch:
    def __init__(self, config: dict[str, Any], torch_folder: str) -> None:
        self.config = config
        self.build: dict[str, Any] = self.config["build"]
        self.settings: dict[str, Any] = self.build["launch"]
        self.torch_lib = os.path.join(torch_folder, "lib")
        self.root = os.path.normpath(os.path.join(HERE, self.config["root"]))
        self.zluda = os.path.join(self.root, "zluda")
        self.pack = self.config["rocblas"] and os.path.normpath(os.path.join(self.root, self.config["rocblas"]))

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
        variables.set_defaults({**self.wanted_variables(sdk), **card.select(self.config, sdk)})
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

    def after_import(self, torch: ModuleType) -> None:
        # An app can still set the variable after the import. torch calls this as it first uses the GPU.
        if hasattr(torch.cuda, "_lazy_call"):
            torch.cuda._lazy_call(self.correct_nvrtc)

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
