"""Choosing the groups, and living with other loaders. tests/hook has what the groups compute."""

import json
import shutil
import tarfile

import pytest

from support import samples
from support.hosts import ROOT
from support.pc import LIB, SITE, snapshot
from support.pe import dll
from support.samples import write_tree

on_exe = pytest.mark.on("exe")
DEFAULTS = [
    "linalg",
    "fft",
    "sparse",
    "attention",
    "conv",
    "bfloat16",
    "compile",
    "app",
    "packages",
    "fast",
    "quantized",
]
APPLIED = "sys.modules['_zludapack.adapt'].applied"
# A choice, as it is recorded, and the groups that it leaves on.
CHOICES = [
    ("+topk,-fft", "-fft,+topk", [name for name in DEFAULTS if name != "fft"] + ["topk"]),
    (" NONE , Conv,", "none,+conv", ["conv"]),
    ("all,-norms,-scores,-products", "all,-norms,-scores,-products", [*DEFAULTS, "complex", "topk"]),
    ("all,none", "none", []),
    ("none,default", None, DEFAULTS),
]


def state_format(env):
    return json.loads((env / ".zludapack/state.json").read_text())["format"]


def recorded(pc, *command):
    return pc.run(*command, "--json").json["installed"]["adapt"]


@pytest.mark.on("linux")
@pytest.mark.parametrize("typed, kept", [row[:2] for row in CHOICES])
def test_install_records_the_choice(ready, typed, kept):
    env = ready.env()
    assert recorded(ready, "install", env, f"--adapt={typed}") == kept
    assert state_format(env) == 3


@pytest.mark.on("linux")
def test_a_choice_stays_adds_up_and_rolls_back(ready):
    env = ready.installed()
    plain = snapshot(env)
    ready.run("install", env, "--adapt=+topk")
    assert recorded(ready, "install", env, "--upgrade") == "+topk"
    assert recorded(ready, "install", env, "--adapt=-fft") == "-fft,+topk"
    assert "  adapt:    -fft,+topk\n" in ready.run("status", env).out
    assert recorded(ready, "rollback", env) == "+topk"
    ready.run("rollback", env)
    assert snapshot(env) == plain


@pytest.mark.on("linux")
def test_a_bad_choice_changes_nothing(ready):
    env = ready.installed()
    for typed in ("+topkk", ",", "+", "-all", "+topk -fft"):
        assert "linalg, fft, sparse" in ready.refuses(2, env, "install", f"--adapt={typed}").hint
    assert ready.refuses(2, env, "install", "--adapt=all", "--no-hook").error == "--adapt works only through the hook"


@pytest.mark.on("linux")
def test_an_install_of_the_first_release_gets_the_new_hook_and_rolls_back(pc):
    with tarfile.open(ROOT / "tests/fixtures/format-1/trees.tar.gz") as trees:
        trees.extractall(pc.folder / "stored")
    env = pc.folder / "stored/installed"
    before = snapshot(env)
    pc.run("install", env, "--offline")
    for source in (ROOT / "installer/hook").glob("*.*"):
        assert (env / SITE / "_zludapack" / source.name).read_bytes() == source.read_bytes()
    assert pc.findings("status", env) == [] and state_format(env) == 3
    pc.run("rollback", env)
    assert [name for name, _ in snapshot(env).items() - before.items()] == [".zludapack/state.json"]


@on_exe
def test_the_hook_reads_a_choice_as_install_does(ready):
    env = ready.installed("--adapt=+topk,-fft")
    texts = [text or "" for typed, kept, _ in CHOICES for text in (typed, kept)]
    setup = "import torch, _zludapack.settings as settings"
    seen = ready.evaluate(env, f"[{APPLIED}, *(settings.chosen_groups(text, dict()) for text in {texts})]", setup)
    assert seen == [CHOICES[0][2], *(groups for _, _, groups in CHOICES for _ in range(2))]
    assert ready.evaluate(env, APPLIED, variables={"ZLUDAPACK_ADAPT": '"+fft,+quick"'}) == [*DEFAULTS, "topk"]
    assert 'zludapack: "+quick" is no group to adapt' in ready.last.err
    untouched = f"[{APPLIED}, torch.compile('model'), torch.cuda.is_bf16_supported(), torch.switches['cudnn']]"
    assert ready.evaluate(env, untouched, variables={"ZLUDAPACK_ADAPT": "none"}) == [[], "compiled", True, False]


def loaded_from(*names):
    return f"list(map(sys.modules['_zludapack.loaded'].path_of, {names}))"


@on_exe
def test_lives_with_an_app_that_loads_its_own_zluda(ready):
    env = ready.installed()
    theirs = ready.path(shutil.copytree(env / "zluda", ready.folder / ".zluda") / "nvcuda.dll")
    zludas, nvidias = (ready.path(env / LIB / name) for name in ("nvrtc64_112_0.dll", "nvrtc_cuda.dll"))
    setup = f"""
import ctypes; ctypes.WinDLL({theirs!r})
os.environ['ZLUDA_NVRTC_LIB'] = {zludas!r}
import torch
os.environ['ZLUDA_NVRTC_LIB'] = 'NVRTC64_112_0.dll'
for call in torch.calls_at_first_use: call()
ours = ctypes.windll.kernel32.GetModuleHandleW({ready.path(env / 'zluda/nvcuda.dll')!r})
"""
    variable = "torch.environment_at_import['ZLUDA_NVRTC_LIB'], os.environ['ZLUDA_NVRTC_LIB']"
    seen = ready.evaluate(env, f"[*{loaded_from('nvcuda.dll')}, ours, {variable}, torch.who_answers()['nvrtc']]", setup)
    assert seen == [theirs, 0, nvidias, nvidias, 1000 + samples.NVIDIA]
    assert f'"{theirs}" is loaded already' in ready.last.err


@pytest.mark.on("wine")
def test_the_hook_and_doctor_agree_on_amd_comgr(ready):
    names = ("amd_comgr_3.dll", "amd_comgr_2.dll", "amd_comgr.dll")
    env, path = ready.installed(), ready.sdk_folder / "bin/amd_comgr_2.dll"
    for name in names:
        path = path.rename(path.with_name(name))
        assert ready.evaluate(env, loaded_from(name)) == [ready.path(path)] and ready.findings("doctor", env) == []
    path.rename(path.with_name("elsewhere.dll"))
    assert ready.findings("doctor", env) == [("comgr-missing", "warning")]
    ready.system_file("amd_comgr_2.dll", dll())
    assert ready.findings("doctor", env) == []
    # The driver's own goes with its runtime.
    write_tree(ready.sdk_folder, {"bin/amd_comgr_3.dll": dll()})
    assert ready.evaluate(env, loaded_from(*names)) == [None] * 3


@pytest.mark.on("linux")
def test_install_and_doctor_know_an_app_with_its_own_zluda(ready):
    env = ready.env("sdnext/venv")
    write_tree(env.parent, dict.fromkeys(("launch.py", "installer.py", "webui.py"), ""))
    assert ("own-zluda", "warning") in ready.findings("doctor", env)
    (problem,) = ready.run("install", env, "--json").json["problems"]
    assert problem["message"].startswith("SD.Next installs and loads a ZLUDA of its own")
    assert "--use-zluda" in problem["fix"]
    assert ready.findings("doctor", env) == [("own-zluda", "warning")]
