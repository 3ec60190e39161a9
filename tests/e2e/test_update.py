"""Updating and repairing a shipped app, and what of the user's survives that."""

import json
import shutil

import pytest

from support import samples
from support.bare_pc import offer_kernels
from support.hosts import built, finish
from support.maker import CHANNEL, Maker, noise, visible
from support.pc import LIB, RX_6700, RX_7900, SITE, pip_install, release_files, snapshot, without_saved
from support.pe import dll
from support.samples import package, write_tree


@pytest.fixture
def maker(ready):
    """Has published version 1.0."""
    ready.add_to_manifest(ready.entry("3.9.6", 6))
    maker = Maker(ready)
    maker.add_wheel("numbers", "1", {"numbers/__init__.py": "one", "numbers/old.py": "old", "legacy/a.py": "a"})
    maker.add_wheel("heavy", "1", {"heavy/weights.bin": noise(300_000)})
    maker.files.update({"gone/old.py": "old", "models/put models here.txt": ""})
    maker.publish("1.0")
    return maker


def second_version(maker, *flags):
    maker.add_wheel("numbers", "2", {"numbers/__init__.py": "two", "numbers/new/deep.py": "new"})
    del maker.files["gone/old.py"], maker.files["models/put models here.txt"]
    maker.files.update({"beside.py": "TEXT = 'second'\n", "added/new.py": "new"})
    maker.publish("1.1", *flags)


def dlls_in(tree):
    return {name: data for name, data in visible(tree).items() if name.endswith(".dll")}


def pip_puts(tree, name, version, files):
    for record in tree.glob(f"{SITE}/{name}-*.dist-info/RECORD"):
        for line in record.read_text().splitlines():
            (tree / SITE / line.split(",")[0]).unlink()
        record.parent.rmdir()
    write_tree(tree / SITE, package(name, version, files))


def test_an_update_gives_the_new_versions_tree_and_rollback_the_old_one(ready, maker):
    tree = maker.unpack()
    before = snapshot(tree)
    assert "latest version" in ready.refuses(0, tree, "update").out
    second_version(maker, "--release", "3.9.6")
    assert ready.refuses(0, tree, "update", "--check", "--json").json["available"]
    assert len(maker.ranges_sent()) == 1, "only the index is read"
    ready.server.requests.clear()

    result = ready.run("update", tree, "--json").json
    assert (result["from"], result["to"], result["changed"]) == ("1.0", "1.1", True)
    assert sum(last - first + 1 for first, last in maker.ranges_sent()) == result["downloaded"] < 200_000
    assert visible(tree) == visible(maker.unpack("fresh"))
    assert (tree / "zluda/nvcuda.dll").read_bytes() == release_files("3.9.6", 6)["nvcuda.dll"]
    assert ready.findings("status", tree) == [] and ready.report.json["app"]["version"] == "1.1"
    ready.run("verify", tree)
    assert len(ready.run("cache", "--json").json["entries"]) == 2, "only the maker's two zips of ZLUDA"

    assert "Rolled back to paint 1.0." in ready.run("rollback", tree).out
    assert snapshot(tree) == before


def test_this_pcs_choices_and_the_users_things_survive(ready, maker):
    tree = maker.unpack()
    ready.set_gpus(ready.sdk_folder, [RX_7900, RX_6700])
    pack = ready.file("kernels.zip", offer_kernels(ready, "gfx1031", "6.2"))
    ready.run(
        "install", tree, *("--gpu", 1) * ready.is_windows, "--rocblas", pack, "--adapt=+topk", "--ignore-compatibility"
    )
    chosen = ready.run("status", tree, "--json").json["installed"]
    mine = {"app/models/big.ckpt": b"model", "app/settings.ini": b"size = 99\n", "app/gone/__pycache__/old.pyc": b""}
    write_tree(tree, mine)
    pip_puts(tree, "extra", "1", {"extra.py": "mine"})
    pip_puts(tree, "heavy", "7", {"heavy/mine.py": "mine"})
    assert ready.findings("status", tree) == []

    second_version(maker, "--release", "3.9.6")
    ready.run("update", tree)
    now = ready.run("status", tree, "--json").json["installed"]
    assert now == {**chosen, "release": "3.9.6", "sha256": now["sha256"]} and chosen["hip_path"] and chosen["rocblas"]
    after = snapshot(tree)
    assert all(after[name] == mine[name] for name in list(mine)[:2]) and "app/gone" not in after
    assert (
        after[f"{SITE}/extra.py"] == after[f"{SITE}/heavy/mine.py"] == b"mine"
        and f"{SITE}/heavy/weights.bin" not in after
    )
    assert ready.run("verify", tree, code=3).error.endswith("settings.ini is cut off or changed")


@pytest.mark.on("linux")
@pytest.mark.parametrize("releases", ["3.8.4 3.9.5", "3.9.5 3.8.4", "3.8.4 3.9.5 3.9.5"])
def test_the_new_versions_zluda_may_have_other_aliases(ready, maker, releases):
    old, *by_user, new = releases.split()
    maker.publish("1.0", "--release", old)
    tree = maker.unpack()
    for release in by_user:
        ready.run("install", tree, "--release", release)
        ready.run("verify", tree)
    before = visible(tree)
    second_version(maker, "--release", new)
    ready.run("update", tree)
    assert dlls_in(tree) == dlls_in(maker.unpack("fresh"))
    ready.run("verify", tree)
    ready.refuses(0, tree, "rollback", "--dry-run")
    ready.run("rollback", tree)
    assert visible(tree) == before
    ready.run("verify", tree)


@pytest.mark.parametrize("users_torch", [None, "as pip left it", "repaired"])
def test_a_new_torch_brings_its_own_nvrtc(ready, maker, users_torch):
    tree = maker.unpack()
    if users_torch:
        pip_install(tree, samples.torch("2.5.0+cu118"))
    if users_torch == "repaired":
        ready.run("repair", tree)
    nvrtc = samples.torch()["torch/lib/nvrtc64_112_0.dll"]
    pip_install(maker.base, samples.torch("2.6.0+cu118", edition="second"))
    maker.publish("1.1")
    ready.run("update", tree, *["--force"] * bool(users_torch))
    assert dlls_in(tree) == dlls_in(maker.unpack("fresh"))
    (tree / LIB / "nvrtc_cuda.dll").unlink()
    ready.run("repair", tree, "--download")
    ready.run("verify", tree)
    ready.run("rollback", tree)
    assert (tree / LIB / "nvrtc_cuda.dll").read_bytes() == nvrtc and ready.findings("status", tree) == []
    assert ready.report.json["torch"] == ("2.5.0+cu118" if users_torch else "2.7.1+cu118")


def test_files_become_folders_and_folders_files_or_change_their_case(ready, maker):
    maker.files.update({"Tools/deep/same.py": "same", "config": "a file", "data/a.txt": "a"})
    maker.publish("1.0")
    tree = maker.unpack()
    before = visible(tree)
    for name in ("Tools/deep/same.py", "config", "data/a.txt"):
        del maker.files[name]
    maker.files.update({"tools/deep/same.py": "same", "config/main.ini": "a file", "data": "a"})
    maker.publish("1.1")
    write_tree(tree, {"app/Tools/__pycache__/a.pyc": "", "app/data/mine.txt": "mine"})
    assert "make way for a file of that name, and holds mine.txt" in ready.refuses(5, tree, "update", "--force").error
    (tree / "app/data/mine.txt").unlink()
    ready.run("update", tree)
    assert visible(tree) == visible(maker.unpack("fresh"))
    ready.refuses(0, tree, "rollback", "--dry-run")
    ready.run("rollback", tree)
    assert visible(tree) == before and not (tree / ".zludapack/aside").exists()


@pytest.mark.on("linux")
def test_no_package_is_left_in_part(ready, maker):
    tree = maker.unpack()
    shutil.rmtree(tree / SITE / "heavy")
    shutil.rmtree(tree / SITE / "heavy-1.dist-info")
    maker.add_wheel("heavy", "2", {"heavy/weights.bin": noise(300_000), "heavy/new.py": "new"})
    second_version(maker)
    ready.run("update", tree)
    ready.run("verify", tree)

    pip_puts(tree, "numbers", "3", {"numbers/__init__.py": "two", "numbers/three.py": "three"})
    mine = {name: data for name, data in visible(tree).items() if "/numbers" in name and data}
    assert "numbers stays" in ready.run("rollback", tree).err
    assert {name: data for name, data in visible(tree).items() if "/numbers" in name and data} == mine
    assert (tree / "app/beside.py").read_text() == "TEXT = 'first'\n"


@pytest.mark.on("linux")
def test_a_new_python_names_the_users_packages(ready, maker):
    tree = maker.unpack()
    pip_puts(tree, "extra", "1", {"extra.py": "mine"})
    for ending in ("dll", "_pth"):
        (maker.base / f"python311.{ending}").rename(maker.base / f"python312.{ending}")
    maker.publish("1.1")
    assert "install your own packages again: extra" in ready.run("update", tree).err


@pytest.mark.on("linux")
def test_an_old_answer_never_passes_for_the_latest_version(ready, maker):
    tree = maker.unpack()
    ready.run("update", tree)
    second_version(maker)
    ready.refuses(4, tree, "update", "--offline")
    assert ready.server.requests == []


@pytest.mark.on("linux")
def test_a_zluda_that_the_user_chose_stays(ready, maker):
    tree = maker.unpack()
    ready.run("install", tree, "--release", "3.9.6")
    second_version(maker)
    ready.run("update", tree)
    assert ready.run("status", tree, "--json").json["installed"]["release"] == "3.9.6"


@pytest.mark.on("linux")
@pytest.mark.parametrize("what", ["edited file", "added file", "changed package", "added package", "rival package"])
def test_the_users_things_give_way_only_by_force_and_rollback_brings_them_back(ready, maker, what):
    tree = maker.unpack()
    if what.endswith("file"):
        write_tree(tree, {"app/beside.py" if what == "edited file" else "app/added/new.py": "mine"})
    elif what == "rival package":
        pip_puts(tree, "numbers_gpu", "1", {"numbers/__init__.py": "rival"})
    else:
        name = "numbers" if what == "changed package" else "brush"
        pip_puts(tree, name, "5", {f"{name}/__init__.py": "five", f"{name}/five.py": "five"})
        ready.run("verify", tree)
    maker.add_wheel("brush", "1", {"brush/__init__.py": "one"})
    second_version(maker)
    before = snapshot(tree)
    assert "--force" in ready.refuses(5, tree, "update").hint
    assert "Set aside" in ready.run("update", tree, "--force").err
    assert "what you had added or changed" in ready.refuses(5, tree, "prune").error
    assert {n: d for n, d in visible(tree).items() if d} == {
        n: d for n, d in visible(maker.unpack("fresh")).items() if d
    }
    ready.run("rollback", tree)
    assert {n: d for n, d in snapshot(tree).items() if d} == {n: d for n, d in before.items() if d}


@pytest.mark.on("linux")
def test_rollback_loses_no_edit_and_prune_ends_it(ready, maker):
    tree = maker.unpack()
    second_version(maker)
    ready.run("update", tree)
    write_tree(tree, {"app/added/new.py": "edited"})
    assert "new.py changed after the update" in ready.refuses(5, tree, "rollback").error
    write_tree(tree, {"app/added/new.py": "new"})
    maker.publish("1.2")
    ready.run("update", tree)
    ready.refuses(0, tree, "rollback", "--dry-run")

    assert "paint 1.0, paint 1.1" in ready.run("prune", tree).out.replace(" and", ",")
    assert snapshot(tree) == snapshot(maker.unpack("fresh"))
    ready.refuses(5, tree, "rollback")


@pytest.mark.on("linux")
@pytest.mark.parametrize("way", ["zip", "stock tools"])
def test_a_tree_that_came_another_way_updates_too(ready, maker, way):
    maker.publish("1.0", "--format", "tar.br,zip")
    tree = ready.folder / "tree"
    tree.mkdir()
    command = "unzip -q ../dist/*.zip" if way == "zip" else "brotli -dc ../dist/*.tar.br | tar x"
    finish(["sh", "-c", command], cwd=tree, check=True)
    assert not ready.run("update", tree, "--json").json["available"]
    second_version(maker)
    assert "zludapack update" in ready.run("unpack", maker.dist / CHANNEL, tree, code=2).hint
    ready.run("update", tree, "--from", maker.dist / CHANNEL, "--offline")
    assert ready.server.requests == [] and visible(tree) == visible(maker.unpack("fresh"))


def test_lost_files_are_noticed_and_come_back_from_the_channel(ready, maker):
    tree = maker.unpack()
    sound = snapshot(tree)
    assert "Nothing needed" in ready.refuses(0, tree, "repair", "--download").out and ready.server.requests == []

    shutil.rmtree(tree / SITE / "numbers")
    assert ready.findings("status", tree) == [("file-missing", "error")] and "repair" in ready.report.out
    assert ("file-missing", "error") in ready.findings("doctor", tree)
    for name in ("python.exe", f"{SITE}/torch/version.py", f"{LIB}/nvrtc_cuda.dll", "zluda/nvcuda.dll"):
        (tree / name).unlink()
    shutil.rmtree(tree / ".zludapack/store")
    write_tree(tree, {f"{SITE}/heavy/weights.bin": noise(300_000)[:1000]})
    ready.run("verify", tree, code=3)
    assert "Saved 1 file" in ready.run("repair", tree, "--download").out
    shutil.rmtree(tree / "saved-by-zludapack")
    assert snapshot(tree) == sound

    write_tree(tree, {"app/settings.ini": "size = 2\n"})
    assert ready.findings("status", tree) == []
    ready.run("verify", tree, code=3)
    assert "--force" in ready.refuses(0, tree, "repair", "--download").err
    write_tree(tree, {"app/settings.ini": "cut"})
    assert ready.findings("status", tree) == [("file-changed", "error")]
    ready.run("repair", tree, "--download")
    assert ready.findings("status", tree) == [] and (tree / "app/settings.ini").read_text() == "cut"
    ready.run("repair", tree, "--download", "--force")
    assert without_saved(tree) == sound and (tree / "saved-by-zludapack/app/settings.ini").read_text() == "cut"
    (tree / "zludapack.json").unlink()
    assert ready.findings("status", tree) == [("file-missing", "error")]


@pytest.mark.on("linux")
def test_a_file_that_the_channel_no_longer_has_needs_the_update(ready, maker):
    tree = maker.unpack()
    second_version(maker)
    for name in ("beside.py", "main.py"):
        (tree / "app" / name).unlink()
    assert "zludapack update" in ready.run("repair", tree, "--download", code=1).err
    assert (tree / "app/main.py").exists()
    ready.run("update", tree)
    ready.run("verify", tree)


@pytest.mark.on("linux")
def test_only_a_shipped_app_has_a_channel(ready):
    ready.run("pack", "--base", ready.env("base", "embedded"), "--rocm", 6)
    ready.run("unpack", "dist/win32-x64-rocm6-py3.11.tar.br", "runtime")
    runtime, venv = ready.folder / "runtime", ready.installed()
    for env in (runtime, venv):
        for command in (["update"], ["repair", "--download"]):
            assert ready.refuses(5, env, *command, "--json").json["error"]["code"] == "not-an-app"
    assert "zludapack status" in ready.run("verify", venv, code=2).hint
    ready.run("verify", runtime)
    (runtime / LIB / "c10.dll").unlink()
    assert ready.findings("status", runtime) == [("file-missing", "error")] and "unpack" in ready.report.out


@pytest.mark.on("exe")
def test_a_running_app_is_not_updated(ready, maker):
    tree = maker.unpack()
    second_version(maker)
    app = ready.start("-B", "-c", "print(flush=True); input()", program=tree / "python.exe")
    app.stdout.readline()
    assert "python.exe is in use" in ready.refuses(6, tree, "update").error and maker.ranges_sent() == []


@pytest.mark.on("exe")
def test_the_running_updater_is_itself_updated_and_rolled_back(ready):
    maker, exe = Maker(ready), built("windows/zludapack.exe").read_bytes()
    maker.app["updater"] = "updater.exe"
    editions = [exe + samples.sha256(bytes([number])).encode() for number in range(3)]

    def publish(number):
        ready.file("updater.exe", editions[number])
        maker.publish(f"1.{number}")

    publish(0)
    tree = maker.unpack()
    publish(1)
    ready.execute(tree / "zludapack.exe", "update", tree)
    assert (tree / "zludapack.exe").read_bytes() == editions[1]
    assert ready.execute(tree / "zludapack.exe", "rollback", tree).err == ""
    assert (tree / "zludapack.exe").read_bytes() == editions[0] and ready.findings("status", tree) == []
    publish(2)
    assert "from 1.0 to 1.2" in ready.execute("cmd", "/c", "update.cmd", cwd=tree, input=b"\r\n").out
    assert (tree / "zludapack.exe").read_bytes() == editions[2]


# A stand-in for the exe of a release that knew only the keys of the state's formats 1 and 2.
OLD_UPDATER = dll() + b"record_hash"


def publish_with_updater(maker, version, program):
    maker.app["updater"] = "updater.exe"
    maker.pc.file("updater.exe", program)
    maker.publish(version)


def test_an_app_that_is_rolled_back_keeps_an_updater_that_can_read_its_state(ready):
    maker = Maker(ready)
    program = built("windows/zludapack.exe") if ready.is_windows else None
    current = program.read_bytes() if program else OLD_UPDATER + b" as_before"
    publish_with_updater(maker, "1", OLD_UPDATER)
    tree = maker.unpack()
    before = visible(tree)
    publish_with_updater(maker, "2", current)
    ready.run("update", tree)
    ready.execute(tree / "zludapack.exe" if program else ready.host.program, "rollback", tree)
    assert visible(tree) == {**before, "zludapack.exe": current}
    ready.run("verify", tree)
    publish_with_updater(maker, "3", current + b"3")
    ready.run("update", tree)
    ready.run("rollback", tree)
    ready.run("verify", tree)
    assert visible(tree) == {**before, "zludapack.exe": current}


@pytest.mark.on("exe")
def test_an_install_replaces_an_apps_updater_that_could_not_read_the_new_state(ready):
    maker = Maker(ready)
    publish_with_updater(maker, "1", OLD_UPDATER)
    tree = maker.unpack()
    assert "Replaced zludapack.exe" in ready.run("install", tree, "--adapt=+topk").out
    assert json.loads((tree / ".zludapack/state.json").read_text())["format"] == 3
    publish_with_updater(maker, "2", OLD_UPDATER + b"2")
    ready.execute(tree / "zludapack.exe", "update", tree)
    ready.execute(tree / "zludapack.exe", "rollback", tree)
    ready.run("verify", tree)
    assert (tree / "zludapack.exe").read_bytes() == built("windows/zludapack.exe").read_bytes()
    assert not (tree / "saved-by-zludapack").exists()
