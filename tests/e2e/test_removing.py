"""Removing a venv, an SDK or a Python that zludapack made, and two setups that want the same ones at once."""

import itertools
import shutil
import signal

import pytest

from support import amd_installer as amd
from support import samples
from support.bare_pc import RX_6600, make_bare
from support.pc import SITE, snapshot
from support.samples import write_tree
from support.server import Handler
from support.standalone import fresh_comfyui, offer_packages, offer_pythons
from support.story import SAVED, files_of
from support.terminal import Terminal
from support.torch_index import Index, put, wheel

on_linux = pytest.mark.on("linux")
OWN_PYTHON = ("--python", "auto", "--launcher")
MINE = {
    f"{SITE}/torchvision/models/my model.pth": b"a model inside torch",
    f"{SITE}/brush/__init__.py": b"an edited package",
    "notes.txt": b"notes",
}
SAVED_EARLIER = {"__pycache__/old.pyc": b"saved earlier, though it looks like bytecode"}


@pytest.fixture
def offered(ready):
    Index(ready)
    ready.pythons = offer_pythons(ready)
    return ready


def used_app(pc):
    """Returns its folder, and what that must hold once the venv is gone."""
    folder = fresh_comfyui(pc)
    before = files_of(folder)
    pc.run("install", folder, *OWN_PYTHON)
    write_tree(put(folder / "venv", wheel("brush", "1"), wheel("easel", "2")), MINE)
    write_tree(folder / "venv" / SAVED, SAVED_EARLIER)
    # As a pip that was killed leaves it. It is not the user's.
    shutil.copytree(folder / "venv" / SITE / "easel", folder / "venv" / SITE / "~asel")
    return folder, {**before, **amd.inside(SAVED, {**MINE, **SAVED_EARLIER})}


@on_linux
@pytest.mark.parametrize("was_uninstalled", [False, True])
def test_a_venv_of_ours_is_removed_and_the_users_files_end_up_beside_it(offered, was_uninstalled):
    folder, expected = used_app(offered)
    if was_uninstalled:
        assert "--remove-venv" in offered.run("uninstall", folder).out
    predicted = offered.refuses(0, folder, "uninstall", "--remove-venv", "--dry-run", "--json").json
    done = offered.run("uninstall", folder, "--remove-venv", "--json").json
    assert files_of(folder) == expected and not (folder / "venv").exists() and done["changed"]
    assert sorted(predicted["saved"]) == sorted(done["saved"]) == sorted(n for n in expected if n.startswith(SAVED))
    offered.run("cache", "remove-python", "3.11.16")


@on_linux
def test_a_venv_of_the_users_is_never_removed(ready):
    assert "did not make" in ready.refuses(2, ready.installed(), "uninstall", "--remove-venv").error


@on_linux
@pytest.mark.parametrize("call, stride", [("/^rename", 1), ("/^unlink", 5), ("rmdir", 5)])
def test_a_kill_at_any_point_of_removing_a_venv_loses_nothing(offered, call, stride):
    folder, expected = used_app(offered)
    template = shutil.copytree(folder, offered.folder / "template")
    for number in itertools.count(1, stride):
        tracer = ["strace", "-o", "trace", "-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={number}"]
        if offered.execute(*tracer, offered.host.program, "uninstall", folder, "--remove-venv", code=None).code == 0:
            break
        assert {*MINE.values(), *SAVED_EARLIER.values()} <= set(files_of(folder).values())
        if any(path.name.startswith(("venv", ".zludapack-removed")) for path in folder.iterdir()):
            offered.run("uninstall", folder, "--remove-venv")
        (folder / ".zludapack-venv.lock").unlink(missing_ok=True)
        assert files_of(folder) == expected, f"after {call} {number}"
        shutil.rmtree(folder)
        shutil.copytree(template, folder)
    assert number > 2 * stride and files_of(folder) == expected


@on_linux
def test_the_next_setup_finishes_a_removal_that_was_cut_off(offered):
    folder, expected = used_app(offered)
    tracer = ["strace", "-o", "trace", "-P", folder / ".zludapack-removed-venv/notes.txt"]
    tracer += ["-e", "inject=/^rename:signal=KILL"]
    offered.execute(*tracer, offered.host.program, "uninstall", folder, "--remove-venv", code=-signal.SIGKILL)
    offered.run("install", folder, *OWN_PYTHON)
    assert expected.items() <= files_of(folder).items() and list(folder.glob(".zludapack*")) == []


@pytest.mark.on("wine")
def test_setup_offers_to_remove_a_venv_in_which_pip_has_run(pc):
    make_bare(pc)
    pc.sdk("6.4", [RX_6600])
    offer_pythons(pc)
    offer_packages(pc, wheel("brush", "1"))
    folder = fresh_comfyui(pc)
    before = files_of(folder)
    pc.run("install", folder, "--auto")
    write_tree(folder / "venv", MINE)
    running = pc.start("-B", "-c", "print(flush=True); input()", program=folder / "venv/Scripts/python.exe")
    assert running.stdout.readline()
    assert "python.exe is in use" in pc.refuses(6, folder, "uninstall", "--remove-venv").error
    running.communicate(b"\n", timeout=60)

    user = Terminal(pc, folder)
    user.answer("Enter to leave:", "u")
    user.wait_for("Remove the venv too")
    user.answer("Enter to leave:", "r")
    user.answer("Remove them? [y/N]", "n")
    assert user.close_window() == 0 and files_of(folder) == {**before, **amd.inside(SAVED, MINE)}


@on_linux
@pytest.mark.parametrize("kind, version", [("sdk", "6.4"), ("python", "3.11.16")])
def test_with_no_listing_nothing_of_an_sdk_or_a_python_is_deleted(pc, kind, version):
    store = pc.sdks.parent / kind
    files = {**samples.sdk("6.4"), "bin/rocblas/library/mine.dat": b"kernels that the user copied in"}
    before = files_of(write_tree(store / version, files))
    assert pc.run("cache", f"remove-{kind}", version, "--json", code=5).json["error"]["code"] == "still-needed"
    assert pc.run("cache", f"remove-{kind}", version, "--force", "--json").json["freed"] == 0
    assert files_of(store) == amd.inside(f"{SAVED}/{version}", before)


@pytest.mark.on("wine")
def test_an_sdk_with_no_listing_is_not_offered_as_unused(pc):
    make_bare(pc)
    pc.sdk("6.4", [RX_6600], folder=pc.sdks / "6.4")
    before, user = snapshot(pc.sdks), Terminal(pc, pc.installed())
    user.answer("Enter to leave:", "u")
    user.answer("Remove them? [y/N]", "y")
    assert user.close_window() == 0 and snapshot(pc.sdks) == before


def during_the_download_of_python(pc, work):
    def work_and_serve(request):
        if request.command == "GET":
            work()
        else:
            pc.server.scripts[path].append(work_and_serve)
        Handler.serve(request)

    path = "/cpython-3.11.16.tar.gz"
    pc.server.scripts[path] = [work_and_serve]


def test_a_second_app_takes_the_python_that_another_setup_has_just_unpacked(offered):
    first, second = (fresh_comfyui(offered, requirements="", name=name) for name in ("first", "second"))
    offer_packages(offered)
    results = []

    def set_up_and_start():
        results.append(offered.run("install", second, "--python", "auto", "--cache-dir", "other", code=None))
        if offered.is_windows:
            python = offered.start("-c", "print(flush=True); input()", program=offered.pythons / "3.11.16/python.exe")
            python.stdout.readline()

    during_the_download_of_python(offered, set_up_and_start)
    results.append(offered.run("install", first, "--python", "auto"))
    assert [(each.code, "Unpacked Python" in each.err) for each in results] == [(0, True), (0, False)]


@on_linux
def test_a_second_setup_of_one_app_is_told_to_wait(offered):
    folder, results = fresh_comfyui(offered), []
    words = ["install", folder, "--python", "auto", "--json"]
    during_the_download_of_python(offered, lambda: results.append(offered.run(*words, "--cache-dir", "b", code=None)))
    offered.run(*words)
    assert [(each.code, each.json["error"]["code"]) for each in results] == [(6, "locked")]
    assert (folder / "venv/zluda").is_dir() and list(folder.glob(".zludapack*")) == []
