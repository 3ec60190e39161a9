"""setup, as a user meets it on a terminal."""

import re
import signal

import pytest

from support import apps
from support.bare_pc import bodies_sent, cuda12_comfyui, installer, make_bare, offer_sdk
from support.pc import LIB, snapshot
from support.samples import write_tree
from support.terminal import Terminal
from support.torch_index import Index, versions_in

GO_ON, TERMS, TEST, MENU = "Go on? [Y/n]", "Do you accept them? [y/N]", "30 minutes. [Y/n]", "Enter to leave:"


@pytest.mark.on("wine")
def test_a_dropped_folder_is_set_up_tested_and_undone(pc):
    make_bare(pc)
    offer_sdk(pc, installer())
    folder, env = cuda12_comfyui(pc)
    before = snapshot(folder)
    refuser = Terminal(pc, folder)
    refuser.answer(GO_ON, "")
    refuser.answer(TERMS, "")
    assert refuser.close_window() == 0 and "Nothing was changed." in refuser.text
    assert snapshot(folder) == before and bodies_sent(pc) == []

    user = Terminal(pc, folder)
    user.answer(GO_ON, "y")
    assert re.sub(r"[\d.]+ ([kMGT]B|bytes)\b", "SIZE", user.text).splitlines()[:9] == [
        "ComfyUI, with Python 3.11, on an AMD Radeon RX 6600 (gfx1032)",
        "",
        "  HIP SDK 6.4               download SIZE, for this user only",
        "  kernels for gfx1032       download SIZE, from 127.0.0.1",
        "  torch 2.7.1+cu118         download SIZE; your 2.8.0+cu128 is kept for undoing",
        "  torchvision 0.22.1+cu118  download SIZE; your 0.23.0+cu128 is kept for undoing",
        "  torchaudio 2.7.1+cu118    download SIZE; your 2.8.0+cu128 is kept for undoing",
        "  ZLUDA 3.9.5 for ROCm 6    download SIZE",
        "  start-with-zluda.cmd      starts the app with the settings that ZLUDA needs",
    ]
    user.answer(TERMS, "Yes")
    user.answer(TEST, "n")
    assert user.close_window() == 0 and "Start ComfyUI with" in user.text
    assert pc.findings("doctor", folder) == [] and pc.who_answers(env)["cublas"] == 395

    tester = Terminal(pc, folder)
    tester.answer(MENU, "t")
    tester.close_window()
    assert re.search(r"attention +\w+", tester.text)
    undoer = Terminal(pc, folder)
    undoer.answer(MENU, "u")
    assert undoer.close_window() == 0 and snapshot(folder) == before


@pytest.mark.on("wine")
def test_a_double_click_asks_for_the_folder_and_keeps_an_error_on_screen(pc):
    assert "Press any key" not in pc.run(code=2).out
    fresh = write_tree(pc.folder / "my app", apps.automatic1111())
    # With no display, Windows' picker cannot open.
    user = Terminal(pc)
    user.answer("press Enter:", f'"{pc.path(fresh)}"')
    assert user.close_window() == 5 and "webui-user.bat" in user.text


@pytest.mark.on("linux")
def test_only_a_yes_changes_anything(ready):
    Index(ready)
    folder, _ = cuda12_comfyui(ready)
    before = snapshot(folder)
    user = Terminal(ready, "setup", folder)
    user.answer(GO_ON, "maybe")
    user.answer("yes or no", "NO")
    assert user.end() == 0
    user = Terminal(ready, "setup", folder)
    user.wait_for(GO_ON)
    user.process.send_signal(signal.SIGINT)
    assert user.end() == 130
    assert snapshot(folder) == before and bodies_sent(ready) == [] and not ready.cache.exists()


@pytest.mark.on("linux")
def test_an_app_that_is_set_up_is_shown_and_repaired(ready):
    Index(ready)
    folder, env = cuda12_comfyui(ready)
    ready.run("install", folder, "--auto")
    sound = snapshot(folder)
    (env / LIB / "cublas64_11.dll").unlink()
    user = Terminal(ready, "setup", folder)
    user.answer(MENU, "r")
    assert "cublas64_11.dll is missing" in user.text and "2.8.0+cu128" in user.text
    user.answer(TEST, "n")
    assert user.end() == 0 and snapshot(folder) == sound and versions_in(env)["torch"] == "2.7.1+cu118"


def test_without_a_terminal_it_names_the_command(ready):
    result = ready.refuses(2, ready.env(), "setup")
    assert re.search(r"zludapack install \S+venv --auto$", result.hint)


@pytest.mark.on("linux")
def test_a_flag_that_it_does_not_take_is_advised_with_a_command_that_does(ready):
    env = ready.installed()
    write_tree(env, {"zluda/nvcuda.dll": "mine"})
    for choice, command in (("r", f"install {env} --auto"), ("u", f"uninstall {env}")):
        user = Terminal(ready, "setup", env)
        user.answer(MENU, choice)
        assert user.end() == 5 and f"zludapack {command} --force" in user.text
