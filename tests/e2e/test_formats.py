"""What released versions stored must open in this one. Never rewrite a fixture: add a folder for a new format."""

import itertools
import json
import shutil
import signal
import tarfile
from pathlib import Path

import pytest

from support.hosts import ROOT
from support.maker import CHANNEL, visible
from support.pc import LIB, SITE, snapshot
from support.samples import write_tree
from support.story import SAVED, files_of, outside_state

pytestmark = pytest.mark.sanitized


def opened(pc, name):
    folder = shutil.copytree(ROOT / "tests/fixtures" / name, pc.folder / "stored")
    with tarfile.open(next(folder.glob("trees.tar.*"))) as trees:
        trees.extractall(folder)
    return folder


@pytest.fixture
def stored(pc):
    return opened(pc, "format-1")


def test_environment_with_two_installs(pc, stored):
    env = stored / "installed"
    assert pc.findings("status", env) == []
    (env / LIB / "cublas64_11.dll").unlink()
    pc.run("repair", env)
    assert pc.run("rollback", env, "--json").json["installed"]["release"] == "3.8.4"
    pc.run("rollback", env)
    assert snapshot(env) == snapshot(stored / "pristine")


def test_interrupted_install(pc, stored):
    assert pc.findings("status", stored / "interrupted") == [("interrupted", "error")]
    pc.run("uninstall", stored / "interrupted")
    assert snapshot(stored / "interrupted") == snapshot(stored / "pristine")


def test_manifest_and_cache(pc, stored):
    pc.run(
        "install",
        stored / "pristine",
        "--rocm",
        6,
        "--offline",
        "--manifest",
        stored / "manifest.toml",
        "--cache-dir",
        stored / "cache",
    )
    assert pc.findings("status", stored / "pristine") == []


def test_bundles(pc, stored):
    assert pc.run("verify", stored / "SHA256SUMS", "--json").json["files"] == 2
    pc.run("install", stored / "pristine", "--from", stored / "win32-x64-rocm6.tar.br")
    pc.run("unpack", stored / "win32-x64-rocm6-py3.11.tar.br", stored / "runtime")
    assert pc.findings("status", stored / "runtime") == pc.findings("status", stored / "pristine") == []


def test_app_with_a_swapped_torch_and_a_launcher(pc):
    stored = opened(pc, "format-2")
    app = stored / "installed"
    assert pc.findings("status", app) == []
    assert pc.report.json["torch"] == "2.7.1+cu118" and pc.report.json["kept_size"] > 0
    launcher = (app / "start-with-zluda.cmd").read_bytes()
    (app / "start-with-zluda.cmd").unlink()
    pc.run("repair", app)
    assert (app / "start-with-zluda.cmd").read_bytes() == launcher
    pc.run("rollback", app)
    assert snapshot(app) == snapshot(stored / "pristine")


def test_swap_that_was_interrupted_in_its_last_round(pc):
    stored = opened(pc, "format-2")
    assert pc.findings("status", stored / "interrupted") == [("interrupted", "error")]
    pc.run("uninstall", stored / "interrupted")
    assert snapshot(stored / "interrupted") == snapshot(stored / "pristine")


def test_shipped_app_with_its_channel_and_an_update(pc):
    """`updated` was unpacked at version 1.0, whose bundle is in `first`, and updated from the channel in `second`."""
    stored = opened(pc, "app-1")
    first, second = (stored / name / CHANNEL for name in ("first", "second"))
    pc.run("unpack", first, "old", "--key", stored / "maker.pub")
    pc.run("unpack", second, "new", "--key", stored / "maker.pub")
    old, new = (visible(pc.folder / name) for name in ("old", "new"))
    assert (old["app/beside.py"], new["app/beside.py"]) == (b"TEXT = 'first'\n", b"TEXT = 'second'\n")
    pc.run("update", "old", "--from", second)
    assert visible(pc.folder / "old") == visible(stored / "updated") == new

    pc.run("verify", stored / "updated")
    pc.run("rollback", stored / "updated")
    assert visible(stored / "updated") == old


def test_app_on_rocm_with_its_self_test(pc):
    stored = opened(pc, "format-4")
    status = pc.run("status", stored / "installed", "--json").json
    assert (status["installed"]["backend"], status["tested"]) == ("rocm", "+norms")
    pc.run("rollback", stored / "installed")
    assert snapshot(stored / "installed") == snapshot(stored / "pristine")


def test_variant_on_a_channel_with_a_downloaded_update(pc):
    """`staged` was unpacked from the list in `first`, and has downloaded the version in `second`."""
    stored = opened(pc, "app-2")
    for name in ("first", "second"):
        pc.run("unpack", stored / name / "paint-win32-x64.beta.json", name, "--key", stored / "maker.pub")
    result = pc.run("update", stored / "staged", "--downloaded", "--json").json
    assert (result["variant"], result["channel"], result["to"]) == ("cpu", "beta", "1.1")
    assert visible(stored / "staged") == visible(pc.folder / "second")
    pc.run("rollback", stored / "staged")
    assert visible(stored / "staged") == visible(pc.folder / "first")


TREES = [
    ("format-1", "interrupted", "pristine"),
    *(
        (fixture, *names)
        for fixture in ("halfway-2", "format-3")
        for names in [
            ("installed", "cu118"),
            ("install killed", "cu118"),
            ("swapped", "venv"),
            ("swap killed", "venv"),
            ("updated", "app"),
            ("update killed", "app"),
        ]
    ),
]


@pytest.mark.on("linux")
@pytest.mark.parametrize("command", ["rollback", "prune"])
@pytest.mark.parametrize("fixture, name, origin", TREES)
def test_the_users_files_are_kept_in_any_tree_that_was_left(pc, fixture, name, origin, command):
    stored = opened(pc, fixture)
    tree, was_killed = stored / name, name.endswith(("killed", "interrupted"))
    expected = outside_state(files_of(stored / origin if was_killed or command == "rollback" else tree))
    folders = [tree / SITE / "torch", *tree.glob(".zludapack/aside/*")]
    mine = {f"{folder}/mine.ckpt": f"mine {n}".encode() for n, folder in enumerate(filter(Path.is_dir, folders))}
    write_tree(tree, mine)
    assert pc.findings("status", tree) == [("interrupted", "error")] * was_killed
    # Once a killed run has been undone, there is no step to go back through.
    pc.run(command, tree, code=5 if was_killed and command == "rollback" else 0)
    files = files_of(tree)
    assert set(mine.values()) <= set((files if was_killed else outside_state(files)).values())
    assert {name: data for name, data in outside_state(files).items() if data not in mine.values()} == expected
    assert all(files[name] in mine.values() for name in files if name.startswith((".zludapack/aside", SAVED)))


@pytest.mark.on("linux")
@pytest.mark.parametrize("name, origin", [("installed", "cu118"), ("swapped", "venv"), ("updated", "app")])
def test_the_next_transaction_migrates_an_older_state_which_still_rolls_back(pc, name, origin):
    stored = opened(pc, "halfway-2")
    tree = stored / name
    kept_size = pc.refuses(0, tree, "status", "--json").json["kept_size"]
    assert not pc.refuses(0, tree, "repair", "--json").json["changed"]
    (tree / LIB / "cublas64_11.dll").unlink()
    pc.refuses(0, tree, "repair", "--dry-run")
    pc.run("repair", tree)
    state = json.loads((tree / ".zludapack/state.json").read_text())
    assert state["format"] == 3 and not any({"swaps", "update"} & step.keys() for step in state["steps"])
    assert pc.findings("status", tree) == [] and pc.report.json["kept_size"] == kept_size
    pc.run("rollback", tree)
    assert outside_state(files_of(tree)) == outside_state(files_of(stored / origin))


@pytest.mark.on("linux")
@pytest.mark.once
@pytest.mark.parametrize("name, origin", [("swapped", "venv"), ("updated", "app")])
def test_a_kill_at_any_move_of_a_migration_leaves_a_tree_that_rolls_back(pc, name, origin):
    stored = opened(pc, "halfway-2")
    (stored / name / LIB / "cublas64_11.dll").unlink()
    for number in itertools.count(1):
        tree = shutil.copytree(stored / name, stored / "tree")
        tracer = ["strace", "-o", "trace", "-e", "trace=/^rename", "-e", f"inject=/^rename:signal=KILL:when={number}"]
        code = pc.execute(*tracer, pc.host.program, "repair", tree, code=None).code
        assert code in (0, -signal.SIGKILL)
        pc.run("rollback", tree)
        assert outside_state(files_of(tree)) == outside_state(files_of(stored / origin)), f"after move {number}"
        shutil.rmtree(tree)
        if code == 0:
            break
    assert number > 8


@pytest.mark.on("linux")
def test_a_note_on_an_app_opens(ready):
    note = (ROOT / "tests/fixtures/notes-1/app.json").read_text().replace("ENVIRONMENT", str(ready.installed()))
    write_tree(ready.sdks.parent, {"apps/0123456789abcdef.json": note, "apps/damaged.json": note[:50]})
    write_tree(ready.cache, {f"v1/{json.loads(note)['downloads'][0]['sha256']}": ""})
    kept = ready.run("cache", "--json").json
    assert [app["name"] for app in kept["apps"]] == ["ComfyUI"]
    assert ("an empty file", ["/apps/ComfyUI"]) in [(entry["name"], entry["used_by"]) for entry in kept["entries"]]
