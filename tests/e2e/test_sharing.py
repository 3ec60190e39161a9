"""Apps on one drive share torch's large binaries, and nothing that is done to one harms another."""

import json
import os
import shutil
import stat

import pytest

from support import samples
from support.amd_index import offer_rocm
from support.pc import LIB, SITE, script_patch, snapshot
from support.pe import dll
from support.samples import write_tree
from support.torch_index import NATIVE, Index, fit_companions, put, torch, wheel

pytestmark = pytest.mark.sanitized
VERSION = "2.7.1+cu118"
LARGE = f"{LIB}/large.dll"


def large_torch():
    files = {name: data for name, data in torch(VERSION).files.items() if "-info/" not in name}
    files["torch/lib/large.dll"] = dll(exports={"large": 7}, trailer=b"shared" * 200_000)
    for name in samples.ALIASES:
        files[f"torch/lib/{name}"] += bytes(1 << 20)
    return wheel("torch", VERSION, files, tag=NATIVE)


class Apps:
    def __init__(self, pc):
        self.pc, self.wheel, self.index = pc, large_torch(), Index(pc, versions=())
        self.index.add(self.wheel)
        self.index.pin(self.wheel)
        self.sound = self.wheel.files["torch/lib/large.dll"]

    def add(self, name, *flags, has_torch=False):
        env = put(self.pc.env(f"{name}/venv", torch=False), *fit_companions())
        put(env, self.wheel if has_torch else torch("2.7.1+cpu"))
        self.pc.run("install", env, "--torch", "auto", *flags)
        if not self.pc.is_windows:
            # Only on Windows does an install note the app.
            note = {"format": 1, "environment": str(env), "downloads": [], "warmed_on": None}
            write_tree(self.pc.sdks.parent, {f"apps/{name}.json": json.dumps(note)})
        return env


@pytest.fixture
def apps(ready):
    return Apps(ready)


def linked_in(env):
    return [path.name for path in env.rglob("*") if path.is_file() and path.stat().st_nlink > 1]


@pytest.mark.parametrize("has_torch", [False, True], ids=["from our torch", "from pip's"])
def test_a_second_app_links_what_no_alias_replaces(ready, apps, has_torch):
    first = apps.add("first", "--mode", "preload", has_torch=has_torch)
    before = snapshot(first)
    second = apps.add("second", "--mode", "preload")
    assert (first / LARGE).samefile(second / LARGE)
    assert linked_in(second) == ["large.dll"]
    assert ready.findings("status", first) == ready.findings("status", second) == []
    script_patch(second)
    assert snapshot(first) == before


def test_apps_on_rocm_share_amds_libraries_and_kernels(ready, apps):
    large = {"_rocm_sdk_libraries/bin/rocblas.dll": b"library", "_rocm_sdk_libraries/.kpack/all.kpack": b"kernels"}
    large = {name: data * 200_000 for name, data in large.items()}
    offer_rocm(apps.index, libraries_with=large)
    flags = ["--backend", "rocm", "--gfx", "gfx1030", "--allow-unpinned"]
    first, second = (apps.add(name, *flags) for name in ("first", "second"))
    assert all((first / SITE / name).samefile(second / SITE / name) for name in large)

    library = f"{SITE}/_rocm_sdk_libraries/bin/rocblas.dll"
    (first / library).write_bytes(b"written through the link")
    assert ("file-changed", "error") in ready.findings("status", second)
    ready.run("repair", second)
    ready.run("uninstall", first)
    assert all((second / SITE / name).read_bytes() == data for name, data in large.items())


@pytest.mark.parametrize("gone", ["first", "second"])
def test_undoing_one_app_leaves_the_others_file_as_it_was(ready, apps, gone):
    envs = {name: apps.add(name) for name in ("first", "second")}
    leaving, (staying,) = envs.pop(gone), envs.values()
    (staying / LARGE).chmod(stat.S_IREAD)
    before, facts = snapshot(staying), (staying / LARGE).stat()
    ready.run("uninstall", leaving)
    assert not (leaving / LARGE).exists() and not (leaving / "saved-by-zludapack").exists()
    now = (staying / LARGE).stat()
    assert (facts.st_nlink, now.st_nlink, now.st_mtime_ns) == (2, 1, facts.st_mtime_ns)
    assert not now.st_mode & stat.S_IWRITE
    assert snapshot(staying) == before and ready.findings("status", staying) == []


@pytest.mark.on("linux")
def test_pruning_a_kept_torch_and_deleting_an_app_leave_the_other_whole(ready, apps):
    first, second, third = map(apps.add, ("first", "second", "third"))
    Index(ready, versions=("2.7.0",))
    ready.run("install", first, "--torch", "2.7.0")
    assert (third / LARGE).stat().st_nlink == 3
    ready.run("prune", first)
    shutil.rmtree(second.parent)
    assert (third / LARGE).stat().st_nlink == 1 and (third / LARGE).read_bytes() == apps.sound
    assert ready.findings("status", third) == []


@pytest.mark.on("linux")
def test_a_file_is_linked_by_its_bytes_and_not_by_what_its_record_says(ready, apps):
    first = apps.add("first")
    (first / LARGE).write_bytes(apps.sound[:-1] + b"!")
    second = apps.add("second")
    assert linked_in(second) == [] and (second / LARGE).read_bytes() == apps.sound


@pytest.mark.parametrize("ending", [b"!", b"longer"], ids=["same size", "other size"])
def test_status_notices_a_write_through_a_link_and_repair_gives_each_its_own_file(ready, apps, ending):
    envs, written = [apps.add("first"), apps.add("second")], apps.sound[:-1] + ending
    (envs[0] / LARGE).write_bytes(written)
    ready.server.requests.clear()
    for env in envs:
        assert ready.findings("status", env) == [("file-changed", "error")]
        assert "large.dll" in ready.report.out
        assert "large.dll" in ready.refuses(0, env, "repair", "--dry-run").out
        named = ["--cache-dir", ready.cache]
        assert "large.dll" in ready.run("repair", env, *named, variables={"ZLUDAPACK_CACHE_DIR": None}).out
        assert (env / LARGE).read_bytes() == apps.sound and (env / LARGE).stat().st_nlink == 1
        assert ready.findings("status", env) == []
        assert (env / "saved-by-zludapack" / LARGE).read_bytes() == written
        shutil.rmtree(env / "saved-by-zludapack")
        # The second app then gets its copy from the first.
        shutil.rmtree(ready.cache, ignore_errors=True)
    assert ready.server.requests == []
    ready.run("uninstall", envs[0])
    assert not (envs[0] / "saved-by-zludapack").exists()


@pytest.mark.on("linux")
def test_repair_says_what_to_do_where_no_sound_copy_is_left(ready, apps):
    first, second = apps.add("first", has_torch=True), apps.add("second")
    (second / LARGE).write_bytes(apps.sound[:-1] + b"!")
    shutil.rmtree(ready.cache)
    assert ready.findings("status", first) == [("file-changed", "error")]
    assert "--force-reinstall" in ready.refuses(0, first, "repair").err


@pytest.mark.on("linux")
def test_the_space_that_is_asked_for_leaves_out_what_is_linked(ready, apps):
    padded = wheel("torch", VERSION, {**apps.wheel.files, "torch/noise.py": os.urandom(2 << 20)}, tag=NATIVE)
    apps.add("first")
    env = put(ready.env("second/venv", torch=False), torch("2.7.1+cpu"), *fit_companions())
    old_pin, new_pin = (samples.sha256(each.data) for each in (apps.wheel, padded))
    ready.manifest.write_text(ready.manifest.read_text().replace(old_pin, new_pin))
    Index(ready, versions=()).add(padded)

    def megabytes():
        return float(ready.run("install", env, "--torch", "auto", "--dry-run").out.split("This needs ")[1].split()[0])

    sharing = megabytes()
    shutil.rmtree(ready.folder / "first")
    assert megabytes() - sharing == pytest.approx(len(apps.sound) / 1e6, abs=0.11)


def run_with_large_dll(pc, env):
    """It calls the DLL and ends, once it is given a line."""
    code = "import ctypes, sys; dll = ctypes.CDLL(sys.argv[1]); print(flush=True); input(); print(dll.large())"
    running = pc.start("-c", code, env / LARGE, program=pc.python_of(env))
    assert running.stdout.readline().strip() == b""
    return running


@pytest.mark.on("exe")
def test_an_app_may_run_while_another_is_set_up_and_patched(ready, apps):
    first = apps.add("first")
    running = run_with_large_dll(ready, first)
    second = apps.add("second")
    assert (first / LARGE).samefile(second / LARGE)
    ready.run("install", second, "--mode", "preload")
    ready.run("repair", second)
    assert "other apps that share its torch" in ready.refuses(6, second, "uninstall").hint
    assert running.communicate(b"\n", timeout=60)[0].strip() == b"7"
    ready.run("uninstall", second)
    assert ready.findings("status", first) == []


@pytest.mark.on("wine")
def test_a_link_that_another_app_has_loaded_is_deleted_by_a_later_run(ready, apps):
    first, second = apps.add("first"), apps.add("second")
    Index(ready, versions=("2.7.0",))
    ready.run("install", second, "--torch", "2.7.0")
    running = run_with_large_dll(ready, first)
    assert "large.dll is in use" in ready.run("prune", second).err
    assert running.communicate(b"\n", timeout=60)[0].strip() == b"7"
    ready.run("repair", second)
    assert linked_in(second) == [] and ready.findings("status", first) == ready.findings("status", second) == []
