"""install, status, doctor and setup show one list of problems. tests/unit/assess_test.cpp has the whole table."""

import json
import re
import shutil
import struct
import subprocess

import pytest

from support import apps, samples
from support.bare_pc import plug_in
from support.hosts import ROOT, built
from support.pc import IGPU, RX_6800, SITE
from support.pe import dll
from support.samples import write_tree
from support.terminal import Terminal
from support.torch_index import Index, family, fit_companions, put, versions_in

RX_580 = ("Radeon RX 580 Series", "gfx803", 3, False)
MENU = "Enter to leave:"


def comfyui_on(pc, torch, version):
    folder, env = apps.portable_comfyui(pc, torch=False, version=version)
    put(env, *family(torch), *fit_companions())
    return folder, env


def as_rx_580(pc):
    plug_in(pc, RX_580[0], "1002:67df")
    pc.sdk("5.7", [RX_580], targets=["gfx803"])


def the_one_problem(pc, folder):
    """What each command says, which has to be the same."""
    commands = ("install", "status", "doctor")
    lists = [pc.run(command, folder, "--json", code=None).json["problems"] for command in commands]
    (problem,) = lists[0]
    assert lists == [[problem]] * 3
    return problem


@pytest.mark.on("linux")
def test_an_app_that_has_outgrown_its_torch(ready):
    Index(ready)
    folder, env = comfyui_on(ready, "2.4.1+cu118", "0.33.0")
    ready.run("install", folder, "--auto")
    assert ready.findings("doctor", folder) == []
    write_tree(folder / "ComfyUI", apps.comfyui("0.45.0"))

    problem = the_one_problem(ready, folder)
    assert problem["code"] == "torch-too-old" and "needs torch 2.7 or later" in problem["message"]
    assert ready.findings("status", folder) == [("torch-too-old", "error")]
    user = Terminal(ready, "setup", folder)
    user.answer(MENU, "1")
    assert problem["message"] in user.text and problem["fix"] in user.text
    user.answer("Go on? [Y/n]", "y")
    user.answer("30 minutes. [Y/n]", "n")
    assert user.end() == 0 and versions_in(env)["torch"] == "2.7.1+cu118" and ready.findings("doctor", folder) == []


@pytest.mark.on("wine")
@pytest.mark.parametrize("version, code", [("0.7.0", "torch-too-new"), ("0.45.0", "app-needs-newer-torch")])
def test_a_torch_that_an_rx_580_cannot_run(pc, version, code):
    as_rx_580(pc)
    problem = the_one_problem(pc, comfyui_on(pc, "2.7.1+cu118", version)[0])
    assert (problem["code"], problem["severity"]) == (code, "error") and "2.3.1" in problem["message"]


@pytest.mark.on("linux")
def test_advice_names_the_torch_that_it_installs(ready):
    Index(ready)
    folder, env = comfyui_on(ready, "2.4.1+cu124", "0.45.0")
    fix = ready.run("doctor", folder, "--json", code=1).json["problems"][0]["fix"]
    ready.run("install", env, *fix.split()[-2:])
    assert re.search(r"change it to (\S+)", fix)[1] == versions_in(env)["torch"] == "2.7.1+cu118"


def test_repair_names_a_problem_that_is_not_its_to_fix(ready):
    env = ready.installed()
    (ready.sdk_folder / "bin/rocsparse.dll").unlink()
    result = ready.run("repair", env)
    assert "rocsparse.dll is missing" in result.line("warning: ") and "Nothing needed" not in result.out


def with_version(major, minor):
    return struct.pack("<IIHHHH", 0xFEEF04BD, 0x10000, minor, major, 0, 0)


@pytest.mark.on("wine")
def test_what_a_real_pc_can_have(ready):
    env = ready.installed()
    assert ready.findings("doctor", env) == []
    qt = write_tree(env / SITE / "PyQt5/Qt5/bin", {"msvcp140.dll": dll(trailer=with_version(14, 26))})
    problem = the_one_problem(ready, env)
    assert problem["code"] == "vc-runtime-old" and r"PyQt5\Qt5\bin\msvcp140.dll has version 14.26" in problem["message"]
    write_tree(qt, {"msvcp140.dll": dll(trailer=with_version(14, 44))})

    policy = r"HKLM\SYSTEM\CurrentControlSet\Control\CI\Policy"
    ready.registry(policy, VerifiedAndReputablePolicyState=1)
    assert the_one_problem(ready, env)["code"] == "smart-app-control"
    ready.host.run("reg", "add", policy, "/v", "VerifiedAndReputablePolicyState", "/t", "REG_DWORD", "/d", 2, "/f")

    ready.system_file(samples.runtime_name(6), dll({"rocm_kpack.dll": ["f"]}, {"hipInit": samples.FROM_DRIVER}))
    problem = the_one_problem(ready, env)
    assert problem["code"] == "driver-incomplete" and "rocm_kpack.dll" in problem["message"]
    assert "ZLUDA cannot start" in ready.import_fails(env)


@pytest.mark.on("wine")
@pytest.mark.parametrize("flags, seen", [([], "gfx1030"), (["--gpu", 0], "gfx90c")])
def test_device_0_means_the_same_card_to_doctor_and_the_hook(pc, flags, seen):
    pc.sdk(gpus=[IGPU, RX_6800], targets=["gfx1030", "gfx90c"])
    env = pc.installed(*flags)
    zero = {"HIP_VISIBLE_DEVICES": "0"}
    chosen = pc.evaluate(env, "os.environ['HIP_VISIBLE_DEVICES']", variables=zero)
    assert ["gfx90c", "gfx1030"][int(chosen)] == seen
    assert pc.findings("doctor", env, variables=zero) == []


PROFILE = '[[profile]]\nname = "Chevalet \\u00e9"\nscripts = ["easel.py"]\nflags = ["--open"]\n'


@pytest.mark.on("linux")
@pytest.mark.parametrize("is_in_state", [True, False], ids=["recorded", "as 0.1.0 left it"])
def test_a_later_install_keeps_the_users_profile(ready, is_in_state):
    without_profile = ready.manifest.read_text()
    ready.add_to_manifest(PROFILE)
    env = ready.env("easel/venv")
    write_tree(env.parent, {"easel.py": ""})
    ready.run("install", env, "--launcher")
    ready.manifest.write_text(without_profile)
    if not is_in_state:
        state = json.loads((env / ".zludapack/state.json").read_text())
        del state["steps"][0]["profiles"]
        (env / ".zludapack/state.json").write_text(json.dumps(state))

    for flags in (["--adapt=+topk"], ["--mode", "preload", "--launcher"]):
        ready.run("install", env, *flags)
        first = json.loads((env / SITE / "_zludapack/catalogue.json").read_text())["profiles"][0]
        assert (first["name"], first["flags"]) == ("Chevalet é", ["--open"])


@pytest.mark.on("linux")
def test_finding_an_app_takes_as_many_looks_as_it_has_neighbours(pc):
    def looks_beside(count):
        top = pc.folder / str(count)
        for number in range(count):
            write_tree(top / f"clone{number}", apps.comfyui())
        trace = top.with_suffix(".txt")
        env = pc.env(f"{count}/venv")
        install = [pc.host.program, "install", env, "--rocm", 6, "--launcher"]
        pc.execute(shutil.which("strace"), "-e", "%file", "-o", trace, *install, code=5)
        return len(trace.read_text().splitlines())

    assert looks_beside(60) < 4 * looks_beside(20)


def test_each_problem_has_a_row_in_the_manual():
    table = set(re.findall(r'\{"([a-z0-9-]+)", Topic::', (ROOT / "src/error/codes.hpp").read_text()))
    rows = re.findall(r"^\| (`[^|]+`) \|", (ROOT / "docs/troubleshooting.md").read_text().split("## By code")[1], re.M)
    documented = [code for row in rows for code in re.findall(r"`([^`]+)`", row)]
    assert sorted(documented) == sorted(table)
    source = "".join(path.read_text() for path in ROOT.glob("src/**/*.?pp") if path.name != "codes.hpp")
    assert [code for code in table if f'"{code}"' not in source] == []


@pytest.mark.on("linux")
@pytest.mark.once
def test_an_assessment_reads_nothing(pc):
    """The linker keeps all that the folder's functions can reach. None of that may call on the system."""

    def symbols(*arguments):
        return subprocess.run(["nm", "-P", *arguments], capture_output=True, text=True, check=True).stdout

    (own,) = built("linux").glob("**/unity_assess_cxx.cxx.o")
    roots = [f"--undefined={name}" for name in re.findall(r"^(\S+) T ", symbols(own), re.M)]
    reached = pc.folder / "reached.o"
    subprocess.run(["ld", "-r", "--gc-sections", *roots, built("linux/libzludapack_core.a"), "-o", reached], check=True)
    relocations = subprocess.run(["objdump", "-r", reached], capture_output=True, text=True, check=True).stdout
    called = set(re.findall(r"R_X86_64_PLT32 +(\w+)", relocations))
    assert len(roots) > 20 and "memcpy" in called
    system = {"open", "stat", "lstat", "opendir", "realpath", "getenv", "posix_spawn", "curl_easy_perform"}
    assert called & system == set()
