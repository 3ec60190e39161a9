"""install --torch, on stand-in wheels from a loopback index."""

import functools
import json
import random
import shutil
import signal
import threading
import time
import zipfile

import pytest

from support import apps
from support.bare_pc import bodies_sent
from support.pc import LIB, SITE, pip_uninstall, release_files, snapshot
from support.samples import sha256, write_tree, zip_of
from support.server import Handler
from support.torch_index import NATIVE, PREFIX, Index, family, fit_companions, put, torch, versions_in, wheel

pytestmark = pytest.mark.sanitized
OLD = "2.9.1+cu130"
FIT = {each.name.split("-")[0]: each.name.split("-")[1] for each in fit_companions()}
NEW = {"torch": "2.7.1+cu118", "torchvision": "0.22.1+cu118", "torchaudio": "2.7.1+cu118"}


@pytest.fixture
def index(ready):
    return Index(ready)


def app(pc, *wheels, version=OLD):
    return put(pc.env("my app/venv", torch=False), *family(version), *fit_companions(), *wheels)


def output(result):
    return result.out + result.err


def remove_torch(env):
    for folder in [*(env / SITE).glob("torch-*"), *(env / SITE / name for name in ("torch", "torchgen", "functorch"))]:
        shutil.rmtree(folder)


@pytest.mark.parametrize("undo", ["rollback", "uninstall"])
def test_swap_is_undone_byte_for_byte_and_offline(ready, index, undo):
    env = app(ready)
    write_tree(env / SITE, {"torch/lib/notes.txt": "the user's"})
    before, inode = snapshot(env), (env / LIB / "c10.dll").stat().st_ino
    ready.run("install", env, "--torch", "auto")
    assert versions_in(env) == {**FIT, **NEW}
    assert (env / LIB / "cublas64_11.dll").read_bytes() == release_files("3.9.5", 6)["cublas.dll"]
    assert not (env / LIB / "cublas64_12.dll").exists()
    assert ready.findings("status", env) == []
    assert OLD in ready.run("status", env).out
    assert ready.run("install", env, "--torch", "auto", "--json").json["changed"] is False

    shutil.rmtree(ready.cache)
    ready.server.requests.clear()
    ready.run(undo, env)
    assert snapshot(env) == before
    assert (env / LIB / "c10.dll").stat().st_ino == inode, "moved, not copied"
    assert ready.server.requests == []


@pytest.mark.on("linux")
@pytest.mark.parametrize("undo", ["rollback", "uninstall"])
def test_no_undo_covers_a_torch_that_pip_put_in_since(ready, index, undo):
    env = app(ready)
    ready.run("install", env, "--torch", "auto")
    remove_torch(env)
    put(env, torch("2.8.0+cu128"))
    pips = snapshot(env / SITE / "torch")
    assert "--torch auto" in output(ready.run("status", env, code=1))
    assert "does not come back, as pip has changed it since" in ready.run(undo, env).err
    assert snapshot(env / SITE / "torch") == pips
    assert versions_in(env)["torch"] == "2.8.0+cu128"


@pytest.mark.on("linux")
def test_after_prune_uninstall_leaves_the_new_torch_with_nvidias_dlls(ready, index):
    env = app(ready)
    ready.run("install", env, "--torch", "auto")
    assert "prune" in ready.run("status", env).out
    ready.run("prune", env)
    assert not any(data and f"# of torch {OLD}".encode() in data for data in snapshot(env).values())
    ready.run("uninstall", env)
    assert versions_in(env) == {**FIT, **NEW}
    wanted = put(ready.folder / "wanted", torch(NEW["torch"]))
    assert snapshot(env / SITE / "torch") == snapshot(wanted / SITE / "torch")
    assert not (env / ".zludapack").exists()


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "installed, request_, expected",
    [
        ([torch("2.7.0+cu128"), *fit_companions()], "auto", {"torch": "2.7.0+cu118"}),
        (fit_companions(), "auto", NEW),
        (
            [torch(OLD), wheel("typing-extensions", "4.9.0"), wheel("mpmath", "1.3.0")],
            "auto",
            {"torch": NEW["torch"], "typing_extensions": "4.12.2", "sympy": "1.13.3"},
        ),
        (
            [torch(OLD), *fit_companions()],
            "2.3.1",
            dict(torch="2.3.1+cu118", numpy="1.26.3", mkl="2021.4.0", intel_openmp="2021.4.0", tbb="2021.11.0"),
        ),
    ],
    ids=["same version", "no torch", "unfit and absent companions", "mkl and numpy 1"],
)
def test_only_what_is_needed_changes(ready, index, installed, request_, expected):
    env = put(ready.env(torch=False), *installed)
    before, versions = snapshot(env), versions_in(env)
    ready.run("install", env, "--torch", request_)
    assert versions_in(env) == {**versions, **expected}
    assert {tuple(name.split("-")[:2]) for name in index.downloads()} == set(expected.items())
    assert (env / "Library/bin/mkl_core.1.dll").exists() == ("mkl" in expected)
    ready.run("rollback", env)
    assert snapshot(env) == before


@pytest.mark.on("linux")
def test_extensions_are_set_aside_and_dependents_are_named(ready, index):
    plugins = [wheel("picky", "1.0", requires=["torch>=2.8"]), wheel("easygoing", "1.0", requires=["torch>=2"])]
    env = app(ready, wheel("xformers", "0.0.33", requires=["torch==2.9.1"], tag=NATIVE), *plugins)
    before = snapshot(env)
    said = output(ready.run("install", env, "--torch", "auto"))
    assert versions_in(env) == {**FIT, **NEW, "picky": "1.0", "easygoing": "1.0"}
    assert not (env / SITE / "xformers").exists()
    assert "xformers" in said and "picky" in said and "torch>=2.8" in said and "easygoing" not in said
    ready.run("uninstall", env)
    assert snapshot(env) == before


@pytest.mark.on("linux")
def test_a_cu118_torch_is_left_and_a_dry_run_fetches_no_wheel(ready, index):
    env = app(ready)
    said = ready.refuses(0, env, "install", "--torch", "auto", "--dry-run").out
    assert all(version in said for version in NEW.values())
    assert bodies_sent(ready) == []

    ready.server.requests.clear()
    fine = put(ready.env("other", torch=False), torch("2.4.1+cu118"))
    ready.run("install", fine, "--torch", "auto")
    assert versions_in(fine) == {"torch": "2.4.1+cu118"} and index.downloads() == []


@pytest.mark.on("linux")
def test_a_wheel_needs_a_hash_and_must_match_it(ready, index):
    env, new = app(ready, version="2.7.0+cu128"), torch("2.7.0+cu118")
    index.add(new, has_hash=False)
    error = ready.refuses(2, env, "install", "--torch", "auto", "--json").json["error"]
    assert error["code"] == "unpinned" and new.name in error["message"]
    assert index.downloads() == []

    index.add(new, data=torch("2.7.0+cu128").data)
    assert ready.refuses(3, env, "install", "--torch", "auto", "--json").json["error"]["code"] == "hash-mismatch"

    index.add(new, has_hash=False)
    index.pin(new)
    ready.run("install", env, "--torch", "auto")
    assert versions_in(env)["torch"] == "2.7.0+cu118"


@pytest.mark.on("linux")
@pytest.mark.parametrize("inside", ["its METADATA", "its version.py"])
def test_a_wheel_must_be_what_its_name_says(ready, index, inside):
    env, right, other = app(ready, version="2.7.0+cu128"), torch("2.7.0+cu118"), torch("2.7.0+cu121")
    if inside == "its version.py":
        other = wheel("torch", "2.7.0+cu118", {n: d for n, d in other.files.items() if "-info/" not in n}, tag=NATIVE)
    index.add(other._replace(name=right.name))
    error = ready.refuses(3, env, "install", "--torch", "auto", "--json").json["error"]
    assert error["code"] == "wrong-wheel" and ("cu121" in error["message"] or "CUDA 12.1" in error["message"])


@pytest.mark.on("linux")
@pytest.mark.parametrize("page", ["/flat/", "/flat/index.html"])
def test_a_mirror_may_be_one_page_of_wheels(ready, index, page):
    env = app(ready)
    links = "".join(link for links in index.links.values() for link in links.values())
    url = ready.server.add(page, f"<html><a href='{'&amp;' * 500_000}'></a>{links}</html>".encode())
    ready.run("install", env, "--torch", "auto", "--torch-index", url.rstrip("/"))
    assert versions_in(env) == {**FIT, **NEW}


@pytest.mark.on("linux")
def test_a_login_page_is_not_taken_for_an_index(ready, index):
    ready.server.add("/whl/cu118/torch/", b"<html>Welcome, guest</html>")
    assert "sign in to your network" in ready.refuses(4, app(ready), "install", "--torch", "auto").hint


def link_torch(env):
    (env / SITE / "torch").rename(env.parent / "store")
    (env / SITE / "torch").symlink_to(env.parent / "store")


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "version, prepare, request_, code",
    [
        (OLD, None, "2.8.0", "torch-version"),
        (OLD, lambda env: write_tree(env, {"pyvenv.cfg": "home = C:\\P\nversion = 3.14.0\n"}), "auto", "torch-python"),
        (OLD, lambda env: write_tree(env / SITE, {f"torch-{OLD}.dist-info/INSTALLER": "conda"}), "auto", "torch-conda"),
        (OLD, link_torch, "2.7.1", "torch-shared"),
    ],
    ids=["no such build", "python", "conda", "linked"],
)
def test_refusals_come_before_any_download(ready, index, version, prepare, request_, code):
    env = app(ready, version=version)
    if prepare:
        prepare(env)
    assert ready.refuses(5, env, "install", "--torch", request_, "--json").json["error"]["code"] == code
    assert ready.server.requests == []


@pytest.mark.on("exe")
def test_the_new_torch_runs_and_pip_keeps_it(ready, index):
    env = app(ready)
    ready.run("install", env, "--torch", "auto")
    assert ready.who_answers(env)["cublas"] == 395
    offered = [wheel("plugin", "1.0", requires=["torch>=2.8"]), torch("2.8.0+cu128")]
    folder = write_tree(ready.folder / "wheels", {each.name: each.data for each in offered})
    pip = [ready.python_of(env), ready.host.pip_wheel / "pip", "--isolated", "--disable-pip-version-check"]
    refused = ready.execute(*pip, "install", "--no-index", "--find-links", folder, "plugin", code=1)
    assert "pip may not replace torch 2.7.1+cu118" in refused.err
    assert versions_in(env) == {**FIT, **NEW}


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "files, expected",
    [
        ({**apps.automatic1111(), "backend/args.py": ""}, {"torch": "2.3.1+cu118", "torchvision": "0.18.1+cu118"}),
        (apps.comfyui("0.45.0"), {"torch": NEW["torch"], "torchvision": NEW["torchvision"]}),
        ({**apps.comfyui(), "requirements.txt": "torch\r\nTorchAudio>=2\r\n"}, NEW),
    ],
    ids=["Forge", "ComfyUI", "an older ComfyUI"],
)
def test_an_app_with_no_torch_gets_the_one_that_it_was_made_for(ready, index, files, expected):
    env = ready.env("app/venv", torch=False)
    ready.run("install", write_tree(env.parent, files), "--torch", "auto")
    assert {name: version for name, version in versions_in(env).items() if "torch" in name} == expected


@pytest.mark.on("linux")
@pytest.mark.parametrize("version, least", [("0.11.1", "2.2.1"), ("0.33.2", "2.4.1"), ("0.34.0", "2.7.1")])
def test_each_version_of_comfyui_gets_a_torch_that_it_runs_on(ready, index, version, least):
    env = app(ready, version="2.2.1+cu121")
    ready.run("install", write_tree(env.parent, apps.comfyui(version)), "--torch", "auto")
    assert versions_in(env)["torch"] == least + "+cu118"


@pytest.mark.on("linux")
def test_a_package_that_does_not_fit_torch_is_named_and_mended_alone(ready, index):
    env = put(ready.env(torch=False), *family("2.2.1+cu118")[:2], *fit_companions(), wheel("torchaudio", "2.11.0"))
    ready.run("install", env)
    before, versions = snapshot(env), versions_in(env)
    assert ready.findings("doctor", env) == [("package-unfit", "error")] * 2
    assert "numpy 2.2.6 does not fit torch 2.2.1+cu118, which needs numpy<2" in ready.report.out
    ready.run("install", env, "--torch", "auto")
    assert versions_in(env) == {**versions, "numpy": "1.26.3", "torchaudio": "2.2.1+cu118"}
    assert {name.split("-")[0] for name in index.downloads()} == {"numpy", "torchaudio"}
    assert ready.findings("doctor", env) == []
    assert (
        json.loads((env / SITE / "_zludapack/catalogue.json").read_text())["torch_needs"]["2.2.1+cu118"]["numpy"]
        == "<2"
    )
    ready.run("rollback", env)
    assert snapshot(env) == before


@pytest.mark.on("linux")
def test_a_second_swap_keeps_no_second_copy_of_the_same_old_torch(ready, index):
    env = put(ready.env(torch=False), torch(OLD), *fit_companions())
    for _ in range(3):
        ready.run("install", env, "--torch", "auto")
        assert len(list(env.glob(".zludapack/aside/*/old/Lib/site-packages/torch"))) == 1
        pip_uninstall(env)
        put(env, torch(OLD))
    ready.run("install", env, "--torch", "auto")
    ready.run("uninstall", env)
    assert versions_in(env)["torch"] == OLD and not (env / "saved-by-zludapack").exists()


@functools.cache
def large_torch(marker="true"):
    """Large enough to be unpacked as it comes, with its marker first. Returns the wheel and its bytes."""
    files = {name: data for name, data in torch("2.7.0+cu118").files.items() if "-info/" not in name}
    files = {"torch/marker.py": marker, "torch/lib/noise.bin": random.Random(1).randbytes(17 << 20), **files}
    made = wheel("torch", "2.7.0+cu118", files, tag=NATIVE)
    return made, zip_of(made.files, method=zipfile.ZIP_STORED)


class LargeSwap:
    def __init__(self, pc, index):
        (self.wheel, self.data), self.pc = large_torch(), pc
        self.env, self.path = app(pc, version="2.7.0+cu128"), f"{PREFIX}/{self.wheel.name}"
        self.before, self.command = snapshot(self.env), ("install", self.env, "--torch", "auto")
        self.cached = pc.cache / "v1" / sha256(self.data)
        pc.server.add(self.path, self.data)
        pin = f'name = "{self.wheel.name}"\nsha256 = "{sha256(self.data)}"\nsize = {len(self.data)}\n'
        pc.add_to_manifest(f"\n[[wheel]]\n{pin}")

    def start_and_stall(self):
        """Returns once a file has been unpacked from the first half of the wheel."""
        self.pc.server.scripts[self.path] = [Handler.stall]
        process = self.pc.start(*self.command)
        deadline = time.monotonic() + 25
        while not (self.env / ".zludapack/work/staging/new" / SITE / "torch/marker.py").exists():
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.01)
        assert not (self.env / SITE / "torch/marker.py").exists()
        return process

    def is_done(self):
        files = {name: data for name, data in self.wheel.files.items() if name.endswith(("marker.py", "noise.bin"))}
        expected = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
        is_tidy = not (self.env / ".zludapack/work").exists() and not (self.env / "saved-by-zludapack").exists()
        return is_tidy and {name: (self.env / SITE / name).read_bytes() for name in files} == expected


@pytest.fixture
def large(ready, index):
    return LargeSwap(ready, index)


def test_a_large_wheel_is_unpacked_as_it_comes(ready, large):
    process = large.start_and_stall()
    ready.server.release.set()
    assert process.wait(60) == 0
    assert large.is_done() and large.cached.read_bytes() == large.data
    assert process.stderr.read().decode().count("Downloaded and verified torch 2.7.0") == 1


def test_a_wheel_that_was_unpacked_and_then_fails_its_hash_changes_nothing(ready, large):
    ready.server.add(large.path, large_torch("fake")[1])
    process = large.start_and_stall()
    ready.server.release.set()
    assert process.wait(60) == 3 and b"is not the expected file" in process.stderr.read()
    assert snapshot(large.env) == large.before


@pytest.mark.on("linux")
@pytest.mark.parametrize("code", [130, -9], ids=["Ctrl-C", "kill"])
def test_a_swap_that_is_stopped_during_its_download_goes_on_from_there(ready, large, code):
    process = large.start_and_stall()
    process.send_signal(signal.SIGINT) if code == 130 else process.kill()
    assert process.wait(20) == code
    assert code != 130 or snapshot(large.env) == large.before
    ready.server.requests.clear()
    ready.run(*large.command)
    assert large.is_done() and large.path.replace("+", "%2B") not in bodies_sent(ready)


@pytest.mark.parametrize("marker", ["fake", "tru!"], ids=["with a RECORD to match", "damaged"])
@pytest.mark.parametrize("ending", ["", ".part"], ids=["entry", "part"])
def test_nothing_stays_of_wrong_bytes_in_the_cache(ready, large, marker, ending):
    wrong = large_torch(marker)[1] if marker == "fake" else large.data.replace(b"marker.pytrue", b"marker.pytru!")
    assert wrong != large.data
    write_tree(large.cached.parent, {large.cached.name + ending: wrong[: 1 << 20] if ending else wrong})
    ready.run(*large.command)
    assert large.is_done()


@pytest.mark.on("linux")
def test_a_large_wheel_also_comes_from_a_server_that_sends_no_parts(ready, large):
    ready.server.scripts[large.path] = [Handler.stall, lambda it: (it.server.release.set(), it.answer(200, it.data))]
    ready.run(*large.command)
    assert large.is_done() and ready.server.scripts[large.path] == []


@pytest.mark.on("linux")
def test_wheels_are_fetched_side_by_side(ready, index):
    wheels = family("2.7.1+cu118")
    together = threading.Barrier(len(wheels), timeout=25)

    def once_all_are_asked_for(handler):
        if handler.command == "GET":
            together.wait()
        handler.serve()

    for each in wheels:
        ready.server.scripts[f"{PREFIX}/{each.name}"] = [once_all_are_asked_for] * 9
    said = ready.run("install", app(ready), "--torch", "auto").err
    assert not together.broken
    assert [line.split()[3] for line in said.splitlines() if "verified torch" in line] == list(NEW)
