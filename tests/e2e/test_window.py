"""The window of a double click or a drop, under Wine on a virtual display."""

import re
import shlex
import shutil
import struct

import pytest

from support import apps
from support.amd_index import LABELLED, offer_rocm
from support.amd_installer import Authority
from support.bare_pc import RX_6600, bodies_sent, cuda12_comfyui, installer, make_bare, offer_sdk
from support.hosts import wait_until_there
from support.maker import Maker, noise
from support.pc import snapshot, without_saved
from support.samples import write_tree
from support.screen import User, WineWithScreen
from support.server import Handler
from support.standalone import fresh_comfyui, offer_packages, offer_pythons
from support.torch_index import versions_in, wheel

pytestmark = [pytest.mark.on("wine"), pytest.mark.xdist_group("window")]


@pytest.fixture
def host(started_hosts, tmp_path_factory):
    if "screen" not in started_hosts:
        started_hosts["screen"] = WineWithScreen(tmp_path_factory.mktemp("screen"))
    return started_hosts["screen"]


@pytest.fixture
def user(pc):
    return User(pc)


def test_clicks_lead_from_a_fresh_clone_through_a_failure_and_cancel_to_the_app(pc, user):
    make_bare(pc)
    offer_sdk(pc, installer())
    offer_pythons(pc)
    offer_packages(pc, wheel("easel", "1"))
    brush = wheel("brush", "1")
    address = pc.server.url.replace("//", "//ghp_SECRET@") + f"/SECRET/{brush.name}?key=SECRET"
    folder = fresh_comfyui(pc, f"torch\nbrush @ {address}\n", "Private apps/ComfyUI")
    script = "import brush, os, pathlib; pathlib.Path('started.txt').write_text(os.environ.get('TZ', 'no TZ'))"
    write_tree(folder, {"main.py": script + "; os.mkdir('ended')"})
    before = snapshot(folder)

    def stall_a_download(handler):
        (Handler.stall if handler.command == "GET" and "Range" not in handler.headers else Handler.serve)(handler)

    pc.server.scripts["/sdk-6.4.exe"] = [stall_a_download] * 3
    user.drops(folder)
    page = user.sees("One of the app's packages could not be installed.")
    assert "brush" in page and "zludapack install" not in page and "command" not in page
    user.presses("Copy a report")
    user.sees("Copied.")
    report = user.tell("paste")
    assert "pip-failed" in report and "RX 6600" in report and "Private" not in report
    assert "SECRET" not in page + report
    pc.server.add(f"/SECRET/{brush.name}", brush.data)
    user.presses("Try again")

    plan = user.sees("Set up ComfyUI for your AMD Radeon RX 6600?")
    user.presses("Set it up")
    user.sees("Do you accept AMD's terms?")
    user.presses("I accept AMD's terms")
    assert "It downloads" in plan and "It will run on ZLUDA." in plan
    user.sees("Downloading HIP SDK 6.4 (")
    user.presses("Cancel")
    user.sees("Stopped.")
    assert snapshot(folder) == before and bodies_sent(pc)[-1] == "/sdk-6.4.exe"
    pc.server.release.set()
    user.presses("Go on")

    user.sees("ComfyUI is ready.")
    user.presses("Put a shortcut on the desktop", stays=True)
    user.presses("Prepare the card, then start it")
    assert user.is_done() == 0 and (pc.home / "Desktop/ComfyUI.lnk").exists()
    wait_until_there(folder / "ended")
    assert (folder / "started.txt").read_text() == "no TZ" and pc.findings("doctor", folder) == []


def test_a_double_click_lists_the_apps_and_a_button_fixes_an_error(pc, user):
    make_bare(pc)
    pc.sdk("6.4", [RX_6600])
    folder, env = cuda12_comfyui(pc)
    before = snapshot(folder)
    pc.run("install", folder, "--auto")
    write_tree(env, {"zluda/nvcuda.dll": "mine"})
    user.drops()
    assert re.search(r"[\d.]+ [kM]B in .*ComfyUI portable", user.sees("Which app"))
    user.presses("ComfyUI")
    assert "nvcuda.dll" in user.sees("A file has changed.")
    user.presses("Details", stays=True)
    (problem,) = pc.run("doctor", folder, "--json", code=1).json["problems"]
    assert problem["message"] in user.sees(problem["fix"])
    user.presses("Go on, and save those changes elsewhere")
    user.sees("ComfyUI is set up.")
    user.presses("Details", stays=True)
    assert pc.run("status", folder).out.splitlines()[1] in user.sees("is installed in")
    write_tree(env, {"zluda/nvcuda.dll": "mine again"})
    user.presses("Undo it all, so that the app is as it was")
    user.sees("Undo the setup of ComfyUI?")
    user.presses("Undo it")
    user.sees("A file has changed.")
    user.presses("Go on, and save those changes elsewhere")
    user.sees("Remove the rest too?")
    user.presses("Remove the downloads")
    user.sees("The downloads are removed.")
    user.presses("Close")
    assert user.is_done() == 0 and without_saved(folder) == before and pc.run("cache", "--json").json["entries"] == []
    assert b"mine again" in snapshot(env / "saved-by-zludapack").values()


def test_a_folder_with_several_apps_asks_which_and_closing_changes_nothing(pc, user):
    make_bare(pc)
    pc.sdk("6.4", [RX_6600])
    offer_pythons(pc)
    offer_packages(pc, wheel("brush", "1"))
    top = fresh_comfyui(pc).parent
    before = snapshot(write_tree(top / "webui", apps.automatic1111()).parent)
    user.drops(top)
    user.sees("Which one do you mean?")
    assert {"ComfyUI", "webui"} <= user.page["buttons"].keys()
    user.presses("ComfyUI")
    user.sees("Set up ComfyUI")
    user.presses("Details", stays=True)
    user.sees("start-with-zluda.cmd: one more way")
    user.presses("Close")
    assert user.is_done() == 0 and snapshot(top) == before and not any("/whl/" in path for path in bodies_sent(pc))


def test_a_second_app_gets_a_shortcut_of_its_own_and_freeing_asks_first(pc, user):
    make_bare(pc)
    pc.sdk("6.4", [RX_6600])
    for old in pc.home.glob("Desktop/*.lnk"):
        old.unlink()

    def set_up(name):
        folder, env = cuda12_comfyui(pc, name=name)
        user.drops(folder)
        user.sees("Set up ComfyUI")
        user.presses("Set it up")
        user.sees("ComfyUI is ready.")
        user.presses("Put a shortcut on the desktop", stays=True)
        user.presses("Close")
        assert user.is_done() == 0
        return folder

    set_up("on a stick").rename(pc.folder / "unplugged")
    first = (pc.home / "Desktop/ComfyUI.lnk").read_bytes()
    folder = set_up("second")
    assert (pc.home / "Desktop/ComfyUI.lnk").read_bytes() == first and (pc.home / "Desktop/ComfyUI 2.lnk").exists()

    before = snapshot(folder)
    user.drops(folder)
    user.sees("ComfyUI is set up.")
    user.presses(next(label for label in user.page["buttons"] if label.startswith("Free")))
    assert "torch 2.8.0+cu128" in user.sees("of old files?")
    user.presses("Close")
    assert user.is_done() == 0 and snapshot(folder) == before


def test_clicks_lead_through_a_refusal_a_failed_start_check_and_a_crash(pc, user):
    make_bare(pc)
    pc.sdk("6.4", [RX_6600])
    offer_pythons(pc)
    offer_packages(pc, wheel("xformers", "0.0.22"))
    script = "import subprocess, xformers\nsubprocess.run(['ffmpeg'])"
    files = {"requirements.txt": "torch\nxformers", "music_app.py": script, "sound_app.py": ""}
    files[".python-version"] = "3.11"
    folder = write_tree(pc.folder / "Private tool", {**files, "venv/mine": "", "venv-zluda/mine": ""})
    user.drops(folder)
    user.sees("There is no free name for the app's Python.")
    (folder / "venv").rename(folder / "mine")
    user.presses("Try again")
    user.sees("What starts Private tool?")
    user.presses("music_app.py")
    user.sees("Set up Private tool")
    user.presses("Set it up")

    for button in ("Try again", "Let the app use xformers"):
        page = user.sees("The app cannot start.")
        assert "it needs xformers" in page and "ready" not in page
        user.presses(button)
    user.sees("Private tool is ready.")
    assert "Open a command window for it" in user.page["buttons"]
    user.presses("Close")
    assert user.is_done() == 0

    pc.execute("cmd", "/c", r".\start-with-zluda.cmd", cwd=folder, code=1, input=b"\r\n")
    user.drops(folder)
    assert "needs the program FFmpeg" in user.sees("The app failed when it last ran.")
    assert {"Get FFmpeg", "Start it again"} <= user.page["buttons"].keys()
    write_tree(folder / "venv/Scripts", {"activate.bat": "@cd >opened.txt\r\n@mkdir ended\r\n@exit\r\n"})
    user.presses("Open a command window for it")
    assert user.is_done() == 0
    wait_until_there(folder / "ended")
    assert (folder / "opened.txt").read_text().strip() == pc.path(folder)


def test_amds_torch_is_one_button_and_a_failed_self_test_leads_to_the_other_backend(pc, user):
    offer_rocm(make_bare(pc), ["gfx1032"])
    pc.sdk("6.4", [RX_6600])
    offer_pythons(pc)
    offer_packages(pc, wheel("brush", "1"))
    folder = fresh_comfyui(pc)
    user.drops(folder, variables={"STAND_IN_GPU": "exp=wrong"})
    plan = user.sees("It will run on AMD's own PyTorch, which is recommended for your card.")
    assert "No hash is published" in plan
    user.presses("Use ZLUDA instead")
    assert "No hash is published" not in user.sees("It will run on ZLUDA.")
    user.presses("Use AMD's own PyTorch instead")
    user.sees("It will run on AMD's own PyTorch")
    user.presses("Set it up")
    assert "30 minutes" not in user.sees("ComfyUI is ready.")
    assert versions_in(folder / "venv")["torch"] == LABELLED["torch"]
    assert not any("ZLUDA" in path for path in bodies_sent(pc))
    user.presses("Prepare the card, then start it")
    user.sees("is not the CPU's in exp")
    user.presses("Change to ZLUDA")
    user.sees("It will run on ZLUDA.")
    user.presses("Set it up")
    user.sees("ComfyUI is ready.")
    user.presses("Close")
    assert user.is_done() == 0 and versions_in(folder / "venv")["torch"] == "2.7.1+cu118"
    pc.run("rollback", folder)
    assert "requirements-changed" not in pc.run("doctor", folder, "--json", code=None).out


def test_a_signed_setup_program_resumes_installs_and_leaves_a_way_to_remove_the_app(pc, user):
    maker = Maker(pc)
    picture = struct.pack("<IiiHH24x", 40, 1, 2, 1, 32) + bytes(8)
    pc.file("paint.ico", struct.pack("<3H4B2H2I", 0, 1, 1, 1, 1, 0, 0, 1, 32, len(picture), 22) + picture)
    maker.app.update(updater=True, title="Zoë & Paint", icon="paint.ico")
    maker.files.update({"main.py": "import os; os.mkdir('started')", "weights.bin": noise(2 << 20)})
    maker.add_variant("cpu", "2.9.1+cpu")
    shutil.copy(pc.host.base / "ucrtbase.dll", maker.base)
    maker.publish("1.0")
    setup = pc.file(
        "Downloads/setup.exe", Authority(pc.folder / "authority").sign((maker.dist / "paint-setup.exe").read_bytes())
    )
    ask = "ctypes.WinDLL('shell32').ExtractIconExW(sys.argv[1], -1, None, None, 0)"
    assert pc.execute(pc.host.base / "python.exe", "-c", f"import ctypes, sys; print({ask})", setup).json == 1
    tree = pc.home / "AppData/Local/Programs/paint"

    pc.server.scripts["/latest/paint-1.0-win32-x64-cpu.tar.br"] = [Handler.stall]
    user.drops(program=setup)
    assert user.sees("Install Zoë & Paint 1.0?").startswith("Zoë & Paint\n")
    user.presses("Install it")
    assert pc.server.stalling.wait(60)
    user.sees("Downloading paint-1.0")
    user.presses("Cancel")
    user.sees("Stopped.")
    pc.server.release.set()
    user.presses("Go on")
    user.sees("Zoë & Paint is installed.")
    assert pc.server.requests[-1].range
    user.presses("Put a shortcut on the desktop", stays=True)
    user.presses("Start it now")
    assert user.is_done() == 0
    wait_until_there(tree / "started")
    places = ("Desktop", "AppData/Roaming/Microsoft/Windows/Start Menu/Programs")
    shortcuts = [pc.home / place / "Zoë & Paint.lnk" for place in places]
    assert [each for each in shortcuts if not each.exists()] == []

    write_tree(tree, {"app/mine.png": "mine"})
    key = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\zludapack-app-paint"
    ask = f"import winreg as r; print(r.QueryValueEx(r.OpenKey(r.HKEY_CURRENT_USER, {key!r}), 'UninstallString')[0])"
    program, *words = (
        word.strip('"') for word in shlex.split(pc.execute(pc.host.base / "python.exe", "-c", ask).out, posix=False)
    )
    # The exe then loads the DLL that lies beside it, which cannot be deleted while it runs.
    user.drops(
        *words, program=program, variables={"WINEDLLOVERRIDES": "ucrtbase=n,b;" + pc.host.variables["WINEDLLOVERRIDES"]}
    )
    user.sees("Remove Zoë & Paint?")
    user.presses("Remove it")
    assert "Saved 1 file" in user.sees("Zoë & Paint is removed.")
    user.presses("Close")
    assert user.is_done() == 0 and not any(each.exists() for each in shortcuts)
    assert {name: data for name, data in snapshot(tree).items() if data} == {"saved-by-zludapack/app/mine.png": b"mine"}
    pc.execute("reg", "query", "HKCU\\" + key, code=1)
