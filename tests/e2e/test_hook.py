"""Real Windows CPython imports the stand-in torch through the hook."""

import json
import os
import re
import shutil
import tarfile
import time

import pytest

from support import samples
from support.hosts import ROOT
from support.pc import IGPU, LIB, RX_6800, RX_7900, SITE, pip_install, script_patch, snapshot
from support.samples import FROM_DRIVER, FROM_SDK, NVIDIA, write_tree
from support.terminal import Terminal

pytestmark = pytest.mark.on("exe")
THROUGH_ZLUDA = {"cublas": 395, "rocblas": FROM_SDK, "nvrtc": 1000 + NVIDIA, "runtime": FROM_DRIVER}
OFF = {"cudnn": False, "flash": False, "mem_efficient": False, "math": True}


@pytest.mark.parametrize("mode", ["replace", "preload"])
@pytest.mark.parametrize("layout", ["venv", "conda", "embedded"])
def test_plain_python_starts_on_zluda(ready, layout, mode):
    env = ready.env("my app é 模型/python", layout)
    before = snapshot(env)
    add_site = f"import sys; sys.path.append({ready.path(env / SITE)!r}); "  # embedded Python would not find torch
    assert ready.finds_no_gpu(env, add_site + "import torch")
    result = ready.run("install", env, "--mode", mode)
    assert ("Turned on `import site` in python311._pth" in result.out) == (layout == "embedded")
    assert mode == "replace" or snapshot(env / LIB) == snapshot(
        write_tree(ready.folder / "t", samples.torch()) / "torch/lib"
    )
    assert ready.who_answers(env) == THROUGH_ZLUDA
    assert ready.last.err.count("first run") == 1

    ready.has_compiled_kernels()
    env = env.parent.rename(ready.folder / "moved ü") / env.name
    (env / "zluda/zluda.exe").unlink(), (env / "zluda/nccl.dll").unlink()
    assert ready.who_answers(env) == THROUGH_ZLUDA and ready.last.err == ""

    pip_install(env)
    assert ready.who_answers(env) == THROUGH_ZLUDA
    assert ["zludapack repair" in line for line in ready.last.err.splitlines()] == ([True] if mode == "replace" else [])
    assert (env / SITE / "_zludapack/__pycache__").is_dir()
    ready.run("uninstall", env)
    assert snapshot(env) == before


def test_changing_mode_is_one_step_and_no_hook_leaves_it_out(ready):
    env = ready.installed("--no-hook")
    assert "WinError 126" in ready.import_fails(env)
    ready.refuses(2, env, "install", "--mode", "preload")
    ready.run("install", env, "--hook", "--mode", "preload")
    assert ready.who_answers(env) == THROUGH_ZLUDA and not (env / LIB / "nvrtc_cuda.dll").exists()
    ready.run("rollback", env)
    assert (env / LIB / "nvrtc_cuda.dll").exists() and not (env / SITE / "_zludapack").exists()


def test_preload_serves_the_base_pythons_torch(ready):
    base, env = ready.env("base", "plain"), ready.env(torch=False)
    write_tree(env, {"pyvenv.cfg": f"home = {ready.path(base)}\ninclude-system-site-packages = true\n"})
    ready.run("install", env, "--mode", "preload")
    assert ready.who_answers(env) == THROUGH_ZLUDA


def test_nothing_loads_until_torch_is_imported(ready):
    env = ready.installed()
    setup = (
        "import importlib.util, site; site.addsitedir(site.getsitepackages()[-1])\n"
        "assert '_zludapack' not in sys.modules\n"
        "spec = importlib.util.find_spec('torch'); spec.loader.get_source('torch')"
    )
    loaded = "[m for m in sys.modules if m.startswith(('_zludapack.', 'ctypes'))]"
    finders = "[type(f).__name__ for f in sys.meta_path].count('ZludaFinder')"
    assert ready.evaluate(env, f"[{loaded}, {finders}, os.getenv('ZLUDA_COMGR_LOG_LEVEL')]", setup) == [[], 1, None]
    assert ready.evaluate(env, "type(torch.__loader__).__name__", setup + "\nimport torch") == "SourceFileLoader"


def test_a_variable_of_the_manifest_reaches_torch_as_it_was_typed(ready):
    ready.add_to_manifest('[launch]\nenv = { MINE = "it\'s \\"é\\" %PATH%" }\n')
    seen = ready.evaluate(ready.installed(), "torch.environment_at_import")
    assert (seen["DISABLE_ADDMM_CUDA_LT"], seen["MINE"]) == ("1", 'it\'s "é" %PATH%')


def test_another_environments_hook_does_not_count_as_the_user(ready):
    ready.set_gpus(ready.sdk_folder, [RX_6800, RX_7900])
    first, second = ready.installed("--gpu", 0, name="a"), ready.installed("--gpu", 1, name="b")
    child = "import torch, os; print(os.environ['HIP_VISIBLE_DEVICES'], os.environ['ZLUDA_NVRTC_LIB'])"
    run_child = (
        f"subprocess.check_output([{ready.path(ready.python_of(second))!r}, '-c', {child!r}], text=True).split()"
    )
    assert ready.evaluate(first, run_child, "import torch, subprocess") == [
        "1",
        ready.path(second / LIB / "nvrtc_cuda.dll"),
    ]


def test_switches_hold_unless_unlocked(ready):
    env = ready.installed()
    app = "import torch; torch.backends.cudnn.enabled = True; torch.backends.cuda.enable_flash_sdp(True)\n"
    app += "torch._C._set_sdp_use_math(False)"
    assert ready.evaluate(env, "torch.switches", app) == OFF
    unlocked = ready.evaluate(env, "torch.switches", app, variables={"ZLUDAPACK_UNLOCK_BACKENDS": "1"})
    assert unlocked == {**OFF, "cudnn": True, "flash": True, "math": False}
    ready.add_to_manifest("[launch]\ntorch = { cudnn = true }\n")
    ready.run("install", env)
    assert ready.evaluate(env, "torch.switches") == {**OFF, "cudnn": True}


def test_turned_off_it_lets_torch_import_and_does_no_more(ready):
    env = ready.installed()
    seen = "[torch.cuda.is_available(), torch.switches['cudnn'], os.getenv('DISABLE_ADDMM_CUDA_LT')]"
    assert ready.evaluate(env, seen, variables={"ZLUDAPACK_DISABLE": "1"}) == [False, True, None]
    assert ready.last.err == ""


def test_the_note_on_the_first_run_is_said_while_it_is_true(ready):
    def notes(code="import torch"):
        return ready.python(env, code).err.count("first run")

    env = ready.installed()
    child = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'import torch'], stdin=-1, stdout=-1)"
    assert [notes(), notes(), notes("import torch; " + child)] == [1, 1, 1]
    cache = ready.has_compiled_kernels()
    assert notes() == 0
    if ready.system:
        os.utime(cache, (0, time.time() - 3600))
        assert notes() == 1, "the driver is newer than the cache"


@pytest.mark.on("wine")
def test_the_note_reaches_the_window_from_a_silent_child(ready):
    child = "import subprocess as s, sys; s.run([sys.executable, '-c', 'import torch'], capture_output=True)"
    Terminal(ready, "-c", child, program=ready.python_of(ready.installed())).wait_for("compiles GPU kernels")


def test_failure_names_the_dll_and_never_stops_python(ready):
    env = ready.installed()
    for damaged in (
        ready.sdk_folder / "bin/hipfft.dll",
        env / "zluda/nvcuda.dll",
        env / SITE / "_zludapack/config.json",
    ):
        damaged.write_bytes(b"damaged")
        last_line = ready.import_fails(env).splitlines()[-1]
        assert "zludapack doctor" in last_line
        assert {"hipfft.dll": "cufft64_10.dll", "config.json": "settings"}.get(damaged.name, damaged.name) in last_line
        assert ready.python(env, "pass").err == ""


@pytest.mark.parametrize("host_preloads", [False, True])
def test_nvrtc_works_from_an_overlay_that_left_nvidias_in_place(ready, host_preloads):
    nvrtc, env = "nvrtc64_112_0.dll", ready.installed("--mode", "preload")
    shutil.rmtree(env / ".zludapack")
    write_tree(env / LIB, {name: (env / "zluda" / name).read_bytes() for name in samples.ALIASES if name != nvrtc})
    config = env / SITE / "_zludapack/config.json"
    overlays = {"mode": "replace", "hip_path": "", "gpu": None, "preloaded_aliases": [nvrtc]}
    config.write_text(json.dumps({**json.loads(config.read_text()), **overlays}))
    setup = f"import ctypes; os.add_dll_directory({ready.path(ready.sdk_folder / 'bin')!r})\n"
    for name in ("nvcuda.dll", "nvrtc.dll", nvrtc, "cublas.dll") * host_preloads:
        setup += f"ctypes.WinDLL({ready.path(env / 'zluda' / name)!r})\n"
    ready.has_compiled_kernels()
    seen = ready.evaluate(env, "[torch.who_answers(), os.getenv('ZLUDA_NVRTC_LIB')]", setup + "import torch")
    assert seen == [THROUGH_ZLUDA, ready.path(env / LIB / nvrtc)]
    assert ["first run" in line for line in ready.last.err.splitlines()] == [True]


USERS_FILES = {
    "mine.py": "",
    "mine.pth": "import sys; sys.stderr.write('.pth ')",
    "usercustomize.py": "import sys; sys.stderr.write('usercustomize')",
}


def reaches_user_site(pc, env, *options):
    write_tree(pc.home / "AppData/Roaming/Python/Python311/site-packages", USERS_FILES)
    code = "import importlib.util; print(importlib.util.find_spec('mine') is not None)"
    result = pc.execute(env / "python.exe", *options, "-c", code)
    assert (result.out.strip(), result.err) in (("True", ".pth usercustomize"), ("False", ""))
    return result.out.strip() == "True"


def test_the_user_site_stays_shut_out_of_an_embedded_python(ready):
    env = ready.env("my app é/python", "embedded")
    before = snapshot(env)
    assert not reaches_user_site(ready, env)
    ready.run("install", env)
    assert not reaches_user_site(ready, env) and not reaches_user_site(ready, env, "-s")
    assert ready.who_answers(env) == THROUGH_ZLUDA
    assert ready.evaluate(env, "[sys.getprofile(), os.path.basename(sys.path[0])]", "") == [None, "python311.zip"]
    ready.run("install", env, "--mode", "preload")
    assert not reaches_user_site(ready, env) and ready.findings("status", env) == []
    ready.run("uninstall", env)
    assert snapshot(env) == before


def test_the_user_site_stays_shut_out_of_a_packed_runtime(ready):
    ready.run("pack", "--base", ready.env("base", "embedded"), "--rocm", 6)
    (bundle,) = ready.folder.glob("dist/*.tar.br")
    ready.run("unpack", bundle, ready.folder / "runtime")
    assert not reaches_user_site(ready, ready.folder / "runtime")
    assert ready.who_answers(ready.folder / "runtime") == THROUGH_ZLUDA


def without_state(tree):
    return {name: data for name, data in tree.items() if ".zludapack" not in name.split("/")}


def test_install_shuts_the_user_site_that_an_earlier_release_opened(pc):
    with tarfile.open(ROOT / "tests/fixtures/format-2/trees.tar.gz") as trees:
        trees.extractall(pc.folder / "stored")
    app = pc.folder / "stored/installed"
    before = snapshot(app)
    pc.run("install", app, "--offline")
    # The stored tree has only stand-ins for Python's own files.
    env = pc.env(layout="embedded")
    shutil.copytree(app / "python_embeded/no-user-site", env / "no-user-site")
    shutil.copy(app / "python_embeded/python311._pth", env)
    assert not reaches_user_site(pc, env) and pc.evaluate(env, "'site' in sys.modules", "")
    pc.run("rollback", app)
    assert without_state(snapshot(app)) == without_state(before)


def test_an_embedded_python_that_had_the_user_site_keeps_it(ready):
    env = write_tree(ready.env(layout="embedded"), {"python311._pth": "python311.zip\r\n.\r\nimport site\r\n"})
    ready.run("install", env)
    assert reaches_user_site(ready, env) and not reaches_user_site(ready, env, "-s")


@pytest.mark.parametrize("saved", [True, False])
def test_nvrtc_variable_never_names_zludas_own(ready, saved):
    env = ready.env()
    script_patch(env, saves_nvrtc=saved)
    ready.run("install", env, "--mode", "preload")
    expected = ready.path(env / LIB / "nvrtc_cuda.dll") if saved else None
    assert ready.evaluate(env, "os.getenv('ZLUDA_NVRTC_LIB')") == expected


@pytest.mark.on("wine")
def test_drivers_runtime_comes_before_the_sdks(ready):
    env = ready.installed()
    write_tree(ready.sdk_folder, {"bin/amdhip64_6.dll": samples.runtime(FROM_SDK)})
    assert ready.who_answers(env)["runtime"] == FROM_DRIVER
    ready.system_file("amdhip64_6.dll", None)
    assert ready.who_answers(env)["runtime"] == FROM_SDK


def test_finds_an_sdk_that_fits_on_another_pc(ready):
    env = ready.installed()
    shutil.rmtree(ready.sdk_folder)
    wrong = write_tree(ready.sdk("7.1"), {"bin/rocblas.dll": "would not load"})
    ready.sdk("6.4")
    assert ready.who_answers(env, variables={"HIP_PATH": ready.path(wrong)}) == THROUGH_ZLUDA


def test_gpu_choice_survives_a_new_order(ready):
    def index(**options):
        return ready.evaluate(env, "os.getenv('HIP_VISIBLE_DEVICES')", **options)

    ready.set_gpus(ready.sdk_folder, [IGPU, RX_6800])
    env = ready.installed()
    assert index() == "1"
    ready.set_gpus(ready.sdk_folder, [None, IGPU, RX_7900, RX_6800])
    assert index() == "3"
    zeros = dict.fromkeys(("HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"), "0")
    assert index(variables=zeros) == "3"
    child = "import os, torch; print(os.environ['HIP_VISIBLE_DEVICES'])"
    as_apps_do = "import subprocess; os.environ['CUDA_VISIBLE_DEVICES'] = '0'; import torch"
    both = f"[os.getenv('HIP_VISIBLE_DEVICES'), subprocess.check_output([sys.executable, '-c', {child!r}], text=True)]"
    assert ready.evaluate(env, both, as_apps_do) == ["3", "3\n"]
    assert ready.findings("doctor", env, variables={"CUDA_VISIBLE_DEVICES": "0"}) == []
    write_tree(ready.sdk_folder, {"bin/gpus-1.txt": "hang"})
    assert index(setup="import _zludapack.machine as m; m.GPU_SEARCH_SECONDS = 1; import torch") == "1"


@pytest.mark.on("linux")
def test_does_nothing_off_windows(ready):
    code = "import site, sys; n = len(sys.meta_path); site.addsitedir(sys.argv[1]); "
    code += "print(len(sys.meta_path) - n)"
    result = ready.execute("python3", "-c", code, ready.installed() / SITE)
    assert (result.out, result.err) == ("0\n", "")


def test_child_finds_the_sdk_that_the_hook_took_off_path(pc):
    env = pc.installed("--rocm", 6)
    sdk = write_tree(pc.sdk(folder=pc.folder / "sdk"), {"bin/hipconfig": "", "bin/hipcc": ""})
    child = "subprocess.run([sys.executable, '-c', 'import torch'], stdin=-1, capture_output=True).returncode"
    setup = f"import subprocess; os.environ['PATH'] += ';' + {pc.path(sdk / 'bin')!r}; import torch"
    assert pc.evaluate(env, child, setup) == 0


def test_it_runs_on_the_settings_that_the_first_release_wrote(ready):
    """An app's update is made by its old exe, and brings a new hook."""
    with tarfile.open(ROOT / "tests/fixtures/format-1/trees.tar.gz") as trees:
        (member,) = [name for name in trees.getnames() if re.search(r"installed/.*/_zludapack/config.json$", name)]
        first = json.load(trees.extractfile(member))
    env = ready.installed()
    config = env / SITE / "_zludapack/config.json"
    config.write_text(json.dumps({key: json.loads(config.read_text())[key] for key in first}))
    assert ready.who_answers(env)["cublas"] == 395
