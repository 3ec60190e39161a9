"""`install --python`, on a stand-in that has a standalone Python's layout."""

import itertools
import json
import shutil
import signal

import pytest

from support import apps, samples
from support.bare_pc import RX_6600, make_bare, offer_kernels, plug_in
from support.maker import Maker
from support.pc import snapshot
from support.samples import write_tree
from support.standalone import fresh_comfyui, offer_packages, offer_pythons
from support.terminal import Terminal
from support.torch_index import Index, family, put, versions_in, wheel

on_linux = pytest.mark.on("linux")


@pytest.fixture
def offered(ready):
    Index(ready)
    ready.pythons = offer_pythons(ready)
    return ready


@pytest.mark.on("wine")
def test_a_fresh_clone_gets_a_python_and_its_packages(pc):
    make_bare(pc)
    pc.sdk("6.4", [RX_6600])
    pythons = offer_pythons(pc)
    offer_packages(pc, wheel("torch", "2.9.0"), wheel("easel", "2"))
    folder = fresh_comfyui(pc, name="Zoë's apps & more/ComfyUI")
    listed = pc.refuses(0, folder, "install", "--auto", "--dry-run", "--json").json["downloads"]
    assert listed[0]["name"] == "Python 3.11.16" and not pythons.exists()

    assert "brush" in pc.refuses(5, folder, "install", "--auto").error
    offer_packages(pc, wheel("brush", "1", requires=["easel", "torch"]))
    result = pc.run("install", folder, "--auto", "--progress", "json")
    assert "Start ComfyUI with" in result.out and pc.findings("doctor", folder) == []
    counts = [event for event in map(json.loads, result.err.splitlines()) if event["phase"] == "install"]
    assert counts and all(event["done"] <= event["total"] >= 2 for event in counts)
    versions = pc.evaluate(folder / "venv", "[easel.__version__, torch.who_answers()['cublas']]", "import easel, torch")
    assert versions == ["2", 395] and versions_in(folder / "venv")["torch"] == "2.7.1+cu118"
    assert apps.start(pc, folder / "start-with-zluda.cmd")["python"] == pc.path(folder / "venv/Scripts/python.exe")
    assert "venv" in pc.execute(folder / "venv/Scripts/pip.exe", "--version", variables={"PYTHONUTF8": "1"}).out

    shutil.rmtree(pythons / "3.11.16")
    assert pc.findings("doctor", folder)[0] == ("base-python-missing", "error") and "--python auto" in pc.report.out
    pc.run("install", folder, "--python", "auto")
    assert "stays, with the app's packages" in pc.run("uninstall", folder).out
    assert pc.evaluate(folder / "venv", "brush.__version__", "import brush") == "1"
    kept = pc.run("cache", "--json").json
    assert kept["apps"] == [] and kept["pythons"][0]["used_by"] == [pc.path(folder)]


@pytest.mark.on("wine")
def test_on_an_rx_580_a_portable_app_with_python_3_13_gets_one_that_fits(pc):
    Index(pc)
    offer_pythons(pc)
    offer_packages(pc)
    offer_kernels(pc, "gfx803", "5.7")
    plug_in(pc, "Radeon RX 580 Series", "1002:67df")
    pc.sdk("5.7", [("Radeon RX 580 Series", "gfx803", 3, False)])
    folder, own = apps.portable_comfyui(pc, torch=False, version="0.7.0")
    write_tree(folder, {"ComfyUI/requirements.txt": "torch"})
    for path in own.glob("python311.*"):
        path.rename(path.with_stem("python313"))
    before = snapshot(put(own, *family("2.8.0+cu128")))
    pc.run("install", folder, "--auto")
    venv = folder / "ComfyUI/venv"
    assert versions_in(venv)["torch"] == "2.2.1+cu118" and snapshot(own) == before
    assert pc.findings("doctor", folder) == [] and pc.who_answers(venv)["rocblas"] == samples.FROM_PACK
    assert apps.start(pc, folder / "ComfyUI/start-with-zluda.cmd")["python"] == pc.path(venv / "Scripts/python.exe")


@on_linux
@pytest.mark.parametrize(
    "files, version",
    [
        ({".python-version": "\ufeff3.11.4\r\n"}, "3.11.16"),
        ({"runtime.txt": "Python-3.10"}, "3.10.21"),
        ({"environment.yml": "dependencies:\r\n  - python=3.12\r\n"}, "3.12.14"),
        ({"pyproject.toml": "[project]\nrequires-python = '>= 3.11, <3.13'  # or so\n"}, "3.11.16"),
        ({"pyproject.toml": 'requires-python = ">=3.13"'}, None),
        ({}, None),
    ],
)
def test_an_app_without_a_profile_tells_its_python_by_its_files(offered, files, version):
    offer_packages(offered, wheel("numpy", "1.26.4"))
    folder = write_tree(offered.folder / "zip/tool-main", {"app.py": "", "requirements.txt": "torch==2.3.1", **files})
    result = offered.run("install", folder.parent, "--python", "auto", "--launcher", "--json", code=None)
    if version != "3.11.16":
        # The index has torch for 3.11 alone.
        assert (f"Python {version[:4]}" if version else "does not name one of 3.10, 3.11, 3.12") in result.error
        return
    assert f"version = {version}" in (folder / "venv/pyvenv.cfg").read_text()
    assert versions_in(folder / "venv")["torch"] == "2.3.1+cu118" and (folder / "start-with-zluda.cmd").exists()


@pytest.mark.on("wine")
def test_setup_asks_which_app_and_which_python_and_names_git_beforehand(offered):
    top = offered.folder / "apps"
    for name in ("first", "second"):
        write_tree(top / name, {"main.py": "", "requirements.txt": f"git+{offered.server.url}/brush\n"})
    offer_packages(offered)
    before = snapshot(top)
    user = Terminal(offered, top)
    user.answer("Type 1 or 2", "2")
    user.answer("Type 1, 2 or 3", "2")
    assert user.close_window() == 5 and snapshot(top) == before
    assert "second needs git" in user.text


@on_linux
def test_a_folder_named_venv_and_a_python_that_fits_are_left_alone(offered):
    folder = write_tree(fresh_comfyui(offered), {"venv/notes.txt": "mine"})
    offered.run("install", folder, "--python", "3.11")
    assert snapshot(folder / "venv") == {"notes.txt": b"mine"} and (folder / "venv-zluda/zluda").is_dir()
    assert "another name" in offered.refuses(5, folder, "install", "--python", "3.12").hint
    assert "3.10, 3.11, 3.12" in offered.refuses(2, fresh_comfyui(offered, name="b"), "install", "--python", "3.9").hint
    portable, own = apps.portable_comfyui(offered)
    offered.run("install", portable, "--python", "auto")
    assert (own / "zluda").is_dir() and not (portable / "ComfyUI/venv").exists()

    write_tree(offered.pythons / "3.11.16", {"Lib/mine.py": "mine"})
    offered.run("cache", "remove-python", "3.11.16", "--force")
    assert [data for data in snapshot(offered.pythons).values() if data] == [b"mine"]


@on_linux
@pytest.mark.parametrize("mishap", ["signal=KILL", "error=ENOSPC"])
def test_fault_sweep_leaves_no_half_made_python_or_venv(offered, mishap):
    def outcome(folder):
        return {name: data for name, data in snapshot(folder).items() if ".zludapack/" not in name}

    def after_fault(call, number):
        shutil.rmtree(offered.pythons.parent)
        shutil.rmtree(folder)
        fresh_comfyui(offered)
        tracer = ["strace", "-o", "trace", "-e", f"trace={call}", "-e", f"inject={call}:{mishap}:when={number}"]
        code = offered.execute(*tracer, offered.host.program, *words, code=None).code
        assert code in (0, 7, -signal.SIGKILL)
        return "INJECTED" in (offered.folder / "trace").read_text() or code != 0

    folder = fresh_comfyui(offered)
    words = ["install", folder, "--python", "auto"]
    offered.run(*words)
    whole, python = outcome(folder), snapshot(offered.pythons / "3.11.16")
    for call in ("/^rename", "/^mkdir", "syncfs"):
        for number in itertools.count(1):
            if not after_fault(call, number):
                break
            assert snapshot(offered.pythons / "3.11.16") in ({}, python)
            has_venv, has_state = ((folder / name).exists() for name in ("venv", "venv/.zludapack"))
            assert (
                not has_venv or {"Scripts/python.exe", "zludapack-unfinished.txt"} <= snapshot(folder / "venv").keys()
            )
            offered.run(*words)
            assert outcome(folder) == whole, f"after {call} {number}"
            # From here on it is an ordinary install, which has a sweep of its own.
            if has_state:
                break
        assert number > 2


@on_linux
def test_pack_takes_a_standalone_python_and_warns_of_tkinter_without_one(offered):
    maker = Maker(offered, signs=False)
    maker.files = {**maker.files, "window.py": "import os\r\nfrom tkinter import ttk\r\n"}
    assert "window.py imports tkinter" in maker.pack("1").err
    torch = family("2.7.1+cu118")[0]
    offered.run(
        "pack", "--rocm", 6, "--python", "3.11.16", "--wheel", offered.file(torch.name, torch.data), "-o", "whole"
    )
    offered.run("unpack", "whole/win32-x64-rocm6-py3.11.16.tar.br", "runtime")
    assert (offered.folder / "runtime/DLLs/_tkinter.pyd").exists() and offered.findings("status", "runtime") == []
