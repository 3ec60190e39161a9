"""setup, as a user meets it on a terminal."""

import re
import signal

import pytest

from support.bare_pc import DISPLAY, bodies_sent, cuda12_comfyui, installer, make_bare, offer_sdk
from support.pc import LIB, RX_7900, snapshot
from support.samples import write_tree
from support.standalone import fresh_comfyui, offer_packages, offer_pythons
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
        "  start-with-zluda.cmd      one more way to start the app",
    ]
    user.answer(TERMS, "Yes")
    user.answer(TEST, "n")
    assert user.close_window() == 0 and "Start ComfyUI as usual, or with" in user.text
    assert pc.findings("doctor", folder) == [] and pc.who_answers(env)["cublas"] == 395

    tester = Terminal(pc, folder)
    tester.answer(MENU, "t")
    tester.close_window()
    assert "checks are right" in tester.text
    undoer = Terminal(pc, folder)
    undoer.answer(MENU, "u")
    undoer.answer("Remove them? [y/N]", "y")
    assert undoer.close_window() == 0 and snapshot(folder) == before
    assert "HIP SDK 6.4" in undoer.text and not list(pc.sdks.iterdir())
    assert pc.run("cache", "--json").json["entries"] == []


@pytest.mark.on("wine")
def test_a_double_click_asks_for_the_folder_and_keeps_an_error_on_screen(pc):
    assert "Press any key" not in pc.run(code=2).out
    fresh = write_tree(pc.folder / "my pictures", {"cat.png": ""})
    # With no display, Windows' picker cannot open.
    user = Terminal(pc)
    user.answer("press Enter:", f'"{pc.path(fresh)}"')
    assert user.close_window() == 5 and "no Python environment" in user.text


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


@pytest.mark.on("linux")
def test_an_undo_tells_of_a_torch_that_it_cannot_take_out(ready):
    Index(ready)
    folder, env = cuda12_comfyui(ready)
    ready.run("install", folder, "--torch", "auto")
    ready.run("prune", env)
    ready.run("cache", "clear")
    user = Terminal(ready, "setup", folder)
    user.answer(MENU, "u")
    assert user.end() == 0 and "torch 2.7.1+cu118 stays" in user.text and "is taken out" not in user.text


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


@pytest.mark.on("linux")
def test_a_narrow_terminal_breaks_lines_at_spaces_and_keeps_links_and_commands_whole(pc):
    env = pc.env()
    expected = pc.run("install", env, code=5)
    user = Terminal(pc, "install", env, columns=50)
    assert user.end() == 5 and user.text.split() == (expected.out + expected.err).split()
    long_lines = [line.strip() for line in user.text.splitlines() if len(line) >= 50]
    assert long_lines and all(line.startswith("https://") and " " not in line for line in long_lines)

    user = Terminal(pc, "status", env, columns=30)
    assert user.end() == 1 and f"zludapack install {env}" in map(str.strip, user.text.splitlines())


@pytest.mark.on("wine")
def test_a_new_card_is_named_and_one_repair_sets_the_app_up_for_it(pc):
    make_bare(pc)
    sdk = pc.sdk("6.4", [("AMD Radeon RX 6600", "gfx1032", 3, False)])
    folder, env = cuda12_comfyui(pc)
    pc.run("install", folder, "--auto")
    assert pc.run("cache", "--json").json["apps"] == [
        {"name": "ComfyUI", "folder": pc.path(folder / "ComfyUI"), "environment": pc.path(env)}
    ]
    for name, value in (("DriverDesc", RX_7900[0]), ("MatchingDeviceId", r"PCI\VEN_1002&DEV_744C")):
        pc.host.run("reg", "add", rf"{DISPLAY}\0010", "/v", name, "/d", value, "/f")
    pc.set_gpus(sdk, [RX_7900])
    assert pc.findings("doctor", folder)[0] == ("card-changed", "error")
    pc.host.run("reg", "add", rf"{DISPLAY}\0010", "/v", "MatchingDeviceId", "/d", r"PCI\VEN_1002&DEV_67DF", "/f")
    assert pc.run("doctor", folder, "--json", code=1).json["problems"][0]["fix"].startswith("get ComfyUI")
    pc.host.run("reg", "add", rf"{DISPLAY}\0010", "/v", "MatchingDeviceId", "/d", r"PCI\VEN_1002&DEV_744C", "/f")

    user = Terminal(pc, folder)
    user.answer("Type 1 or u, or just press Enter to leave:", "1")
    assert "your card has changed" in user.text
    user.answer(GO_ON, "")
    user.answer(TEST, "n")
    assert user.close_window() == 0 and pc.findings("doctor", folder) == []


@pytest.mark.on("wine")
def test_what_an_absent_app_may_need_stays_and_a_drop_registers_a_moved_one(pc):
    make_bare(pc)
    offer_sdk(pc, installer())
    pythons = offer_pythons(pc)
    offer_packages(pc)
    first, (second, _) = fresh_comfyui(pc, "torch\n"), cuda12_comfyui(pc)
    for folder in (first, second):
        pc.run("install", folder, "--auto", "--accept-amd-terms")
    (version,) = [path.name for path in pythons.glob("3.*")]
    assert pc.path(first) in pc.run("cache", "remove-python", version, code=5).error

    moved = first.rename(pc.folder / "moved")
    undoer = Terminal(pc, second)
    undoer.answer(MENU, "u")
    undoer.answer("Type r or f, or just press Enter to leave:", "r")
    assert undoer.close_window() == 0 and "cannot find " + pc.path(first) in undoer.text
    assert pc.findings("doctor", moved) == [] and pc.run("cache", "--json").json["entries"] == []
    assert pc.path(first) in pc.run("cache", "remove-sdk", "6.4", code=5).error

    dropper = Terminal(pc, moved)
    dropper.answer(MENU, "")
    assert dropper.close_window() == 0
    stored = pc.run("cache", "--json").json
    assert [item["used_by"] for item in stored["sdks"] + stored["pythons"]] == [[pc.path(moved)]] * 2
    assert stored["sdks"][0]["perhaps_used_by"] == []
