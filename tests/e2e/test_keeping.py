"""What is kept for undoing, and the user's files that lose their place. test_sequences.py mixes these at random."""

import json
import os
import shutil

import pytest

from support.maker import CHANNEL, Maker, visible
from support.pc import LIB, SITE, pip_install, snapshot
from support.samples import write_tree
from support.server import Handler
from support.standalone import fresh_comfyui, offer_pythons
from support.story import SAVED, files_of
from support.torch_index import Index, family, fit_companions, put, versions_in

pytestmark = pytest.mark.sanitized
OLD, NEW = "2.9.1+cu130", "2.7.1+cu118"
MODEL = f"{SITE}/torchvision/models/my model.pth"
on_linux = pytest.mark.on("linux")


@pytest.fixture
def env(ready):
    Index(ready, ["2.3.1", "2.7.1"])
    return put(ready.env(torch=False), *family(OLD), *fit_companions())


@pytest.fixture
def maker(ready):
    """A user has version 1 in `tree`, and version 2 is published."""
    maker = Maker(ready)
    maker.files["Utils.py"] = "first"
    maker.publish("1")
    maker.tree = maker.unpack()
    del maker.files["Utils.py"]
    maker.files.update({"utils.py": "second", "beside.py": "TEXT = 'second'\n"})
    maker.publish("2")
    return maker


def swap(pc, env, version="auto"):
    pc.run("install", env, "--torch", version)


def kept(env, name):
    (path,) = env.glob(f".zludapack/aside/*/old/{name}")
    return path


def saved_in(env):
    return files_of(env / SAVED) if (env / SAVED).exists() else {}


def edit_unnoticeably(path):
    """Keeps its size and its time, as some patchers and sync tools do. Returns the new bytes."""
    before, data = path.stat(), bytes(byte ^ 1 for byte in path.read_bytes())
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    return data


@on_linux
def test_an_edit_that_keeps_size_and_time_is_saved_from_a_torch(ready, env):
    swap(ready, env)
    name = f"{SITE}/functorch/__init__.py"
    data = edit_unnoticeably(env / name)
    assert ready.refuses(0, env, "uninstall", "--dry-run", "--json").json["saved"] == [f"{SAVED}/{name}"]
    ready.run("uninstall", env)
    assert saved_in(env) == {name: data}


@on_linux
def test_an_edit_that_keeps_size_and_time_stops_a_rollback_and_is_saved_by_prune(ready, maker):
    ready.run("update", maker.tree)
    edit_unnoticeably(maker.tree / "app/utils.py")
    assert "utils.py changed after the update" in ready.refuses(5, maker.tree, "rollback").error
    data = edit_unnoticeably(kept(maker.tree, "app/Utils.py"))
    ready.run("prune", maker.tree)
    assert saved_in(maker.tree) == {"app/Utils.py": data}


@on_linux
def test_an_edit_that_keeps_size_and_time_is_saved_from_a_python(ready, env):
    pythons = offer_pythons(ready)
    folder = fresh_comfyui(ready)
    ready.run("install", folder, "--python", "auto")
    shutil.rmtree(ready.sdks.parent / "apps", ignore_errors=True)
    data = edit_unnoticeably(pythons / "3.11.16/python311.dll")
    ready.run("cache", "remove-python", "3.11.16")
    assert saved_in(pythons) == {"3.11.16/python311.dll": data}


@on_linux
@pytest.mark.parametrize("rest", [b"size", b""])
def test_repair_saves_a_file_that_the_user_has_shortened(ready, maker, rest):
    write_tree(maker.tree, {"app/settings.ini": rest})
    ready.run("repair", maker.tree, "--download")
    assert (maker.tree / "app/settings.ini").read_text() == "size = 1\n"
    assert saved_in(maker.tree) == {"app/settings.ini": rest}


@pytest.mark.parametrize("undo", ["rollback", "uninstall"])
def test_what_the_user_added_to_the_new_torch_or_changed_there_is_saved(ready, env, undo):
    before = snapshot(env)
    swap(ready, env)
    mine = {MODEL: b"model", f"{SITE}/torchgen/__init__.py": b"edited", f"{SITE}/torchgen/__pycache__/a.txt": b"a"}
    write_tree(env, {**mine, f"{SITE}/torchgen/__pycache__/a.cpython-311.pyc": "bytecode"})
    predicted = ready.refuses(0, env, undo, "--dry-run", "--force", "--json").json["saved"]
    assert ready.run(undo, env, "--force", "--json").json["saved"] == predicted
    assert sorted(predicted) == sorted(f"{SAVED}/{name}" for name in mine) and saved_in(env) == mine
    assert {name: data for name, data in snapshot(env).items() if not name.startswith(SAVED)} == before


@on_linux
def test_nothing_that_was_saved_is_overwritten_and_no_link_is_followed(ready, env):
    elsewhere = write_tree(ready.folder / "elsewhere", {"big.ckpt": "big"})
    for text in ("first", "second"):
        swap(ready, env)
        write_tree(env, {MODEL: text})
        assert "Saved 1 file that you added or changed" in ready.run("uninstall", env, "-q").out
    assert saved_in(env) == {MODEL: b"first", MODEL.replace(".pth", " (2).pth"): b"second"}
    swap(ready, env)
    (env / SITE / "torch/models").symlink_to(elsewhere)
    write_tree(env, {f"{SITE}/torch/what? no./a.txt": "a name that Windows forbids"})
    ready.run("uninstall", env)
    assert (env / SAVED / SITE / "torch/models").readlink() == elsewhere and files_of(elsewhere) == {"big.ckpt": b"big"}
    assert (env / SAVED / SITE / "torch/what? no./a.txt").exists()


def test_prune_saves_what_the_old_torchs_record_does_not_cover(ready, env):
    mine = {MODEL: b"model", f"{SITE}/functorch/__init__.py": b"edited"}
    write_tree(env, mine)
    swap(ready, env)
    write_tree(kept(env, SITE), {"torch/later.txt": "later"})
    ready.run("prune", env)
    assert saved_in(env) == {**mine, f"{SITE}/torch/later.txt": b"later"} and not (env / ".zludapack/aside").exists()


@on_linux
def test_a_copied_tree_is_judged_by_its_hashes(ready, env):
    swap(ready, env)
    copy = shutil.copytree(env, ready.folder / "copy", copy_function=shutil.copy)
    edited = copy / SITE / "functorch/__init__.py"
    edited.write_bytes(edited.read_bytes().upper())
    ready.run("uninstall", copy)
    assert list(saved_in(copy)) == [f"{SITE}/functorch/__init__.py"] and versions_in(copy)["torch"] == OLD


@on_linux
@pytest.mark.parametrize("lost", [f"{LIB}/c10.dll", f"{SITE}/torchgen", "../listing"])
def test_an_old_torch_that_is_incomplete_changes_nothing_until_it_is_given_up(ready, env, lost):
    write_tree(env, {MODEL: "model"})
    swap(ready, env)
    path = kept(env, lost)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert ready.findings("status", env) == [("backup-damaged", "error")] and "zludapack prune" in ready.report.out
    for undo in ("rollback", "uninstall"):
        assert ready.refuses(3, env, undo, "--json").json["error"]["code"] == "backup-damaged"
    assert "does not come back" in ready.run("uninstall", env, "--force").err
    assert versions_in(env)["torch"] == NEW and saved_in(env) == {MODEL: b"model"}


@on_linux
def test_kept_files_that_are_all_gone_count_as_pruned(ready, env):
    swap(ready, env)
    shutil.rmtree(env / ".zludapack/aside")
    assert ready.findings("status", env) == [] and ready.report.json["kept_size"] == 0
    swap(ready, env, "2.3.1")
    ready.run("prune", env)
    ready.run("uninstall", env)
    assert versions_in(env)["torch"] == "2.3.1+cu118" and saved_in(env) == {}


@on_linux
def test_a_folder_that_cannot_be_listed_does_not_count_as_empty(ready, env):
    swap(ready, env)
    write_tree(env, {MODEL: "model"})
    unreadable = env / ".zludapack/work/2-files" / os.path.dirname(MODEL)
    tracer = ["strace", "-o", "trace", "-P", unreadable, "-e", "inject=getdents64:error=EIO"]
    result = ready.execute(*tracer, ready.host.program, "uninstall", env, variables={"ASAN_OPTIONS": "detect_leaks=0"})
    assert "cannot list" in result.err and b"model" in files_of(env).values()
    assert ready.run("uninstall", env, "--json").json["saved"] == [f"{SAVED}/{MODEL}"]


@on_linux
def test_a_file_that_has_taken_an_old_packages_place_gives_way(ready, env):
    write_tree(env / SITE, {"xformers/_C.pyd": "old", "xformers-1.dist-info/RECORD": "xformers/_C.pyd,,"})
    swap(ready, env)
    write_tree(env / SITE, {"xformers/stub.py": "mine"})
    ready.run("rollback", env)
    assert files_of(env / SITE / "xformers") == {"_C.pyd": b"old"}
    assert saved_in(env) == {f"{SITE}/xformers/stub.py": b"mine"}


@on_linux
def test_a_backup_that_was_the_users_is_saved_once_pip_has_outdated_it(ready):
    env = ready.env()
    write_tree(env, {f"{LIB}/cublas64_11.dll": "built by the user"})
    ready.run("install", env)
    pip_install(env, family("2.7.0+cu118")[0].files)
    ready.run("uninstall", env)
    assert saved_in(env) == {f"{LIB}/cublas64_11.dll": b"built by the user"}


@on_linux
def test_a_swap_refuses_a_changed_dll_before_it_downloads(ready, env):
    swap(ready, env)
    write_tree(env, {f"{LIB}/cublas64_11.dll": "mine"})
    ready.server.requests.clear()
    for flags in ([], ["--dry-run"]):
        assert "cublas64_11.dll changed" in ready.refuses(5, env, "install", "--torch", "2.3.1", *flags).error
    assert ready.server.requests == []


def test_a_name_that_changed_its_case_comes_back_as_it_was(ready, maker):
    before = visible(maker.tree)
    ready.run("update", maker.tree)
    assert "utils.py" in os.listdir(maker.tree / "app")
    ready.run("rollback", maker.tree)
    assert visible(maker.tree) == before


def test_a_folder_changes_its_case_with_the_users_files_in_it(ready, maker):
    for version, name in (("3", "Tools"), ("4", "tools")):
        maker.files = {"main.py": "", f"{name}/a.py": "a"}
        maker.publish(version)
        ready.run("update", maker.tree)
        write_tree(maker.tree, {f"app/{name}/{version}.ckpt": "mine"})
    assert sorted(os.listdir(maker.tree / "app/tools")) == ["3.ckpt", "4.ckpt", "a.py"]
    ready.run("rollback", maker.tree)
    assert sorted(os.listdir(maker.tree / "app/Tools")) == ["3.ckpt", "4.ckpt", "a.py"]


@on_linux
@pytest.mark.parametrize("name", ["app/beside.py", "app/utils.py"])
def test_an_edit_during_the_download_stops_the_update(ready, maker, name):
    def edit_and_serve(request):
        (maker.tree / "app/Utils.py").unlink()
        write_tree(maker.tree, {name: "mine"})
        Handler.serve(request)

    maker.files["large.bin"] = os.urandom(300_000)
    maker.publish("2")
    ready.server.scripts["/latest/paint-2-win32-x64-rocm6.tar.br"] = [Handler.serve, edit_and_serve]
    assert "needs the place of what you added or changed" in ready.run("update", maker.tree, code=5).error
    assert (maker.tree / name).read_text() == "mine"


@on_linux
def test_a_damaged_old_version_never_costs_the_new_one(ready, maker):
    write_tree(maker.tree, {"app/beside.py": "mine"})
    ready.run("update", maker.tree, "--force")
    updated = visible(maker.tree)
    kept(maker.tree, "app/Utils.py").unlink()
    assert ready.findings("status", maker.tree) == [("backup-damaged", "error")]
    assert "--force" in ready.refuses(3, maker.tree, "rollback").hint
    assert "paint 2 stays" in ready.run("rollback", maker.tree, "--force").out
    assert saved_in(maker.tree) == {"app/beside.py": b"mine"} and ready.findings("status", maker.tree) == []
    assert {name: data for name, data in visible(maker.tree).items() if not name.startswith(SAVED)} == updated


@on_linux
def test_neither_rollback_nor_uninstall_ends_an_apps_updates(ready, maker):
    pip_install(maker.tree)
    assert "uninstall" in ready.refuses(5, maker.tree, "rollback").hint
    ready.run("uninstall", maker.tree)
    assert "zludapack install" in ready.refuses(3, maker.tree, "update").hint
    ready.run("install", maker.tree)
    ready.run("update", maker.tree)
    assert ready.findings("status", maker.tree) == [] and ready.report.json["app"]["version"] == "2"


@on_linux
def test_a_deleted_identity_is_noticed_and_does_not_stop_a_rollback(ready, maker):
    ready.run("update", maker.tree)
    (maker.tree / ".zludapack/app.json").unlink()
    assert ready.findings("status", maker.tree) == [("file-missing", "error")] and "app.json" in ready.report.out
    assert "Rolled back to paint 1." in ready.run("rollback", maker.tree).out


@on_linux
def test_the_state_does_not_grow_with_the_files_that_updates_change(ready, maker):
    sizes = []
    for version in range(3, 6):
        maker.files.update({f"many/{number}.py": str(version) for number in range(200)})
        maker.publish(str(version))
        ready.run("update", maker.tree, "--from", maker.dist / CHANNEL)
        sizes.append((maker.tree / ".zludapack/state.json").stat().st_size)
    assert sizes[2] - sizes[1] < 600
    assert json.loads((maker.tree / ".zludapack/state.json").read_text())["format"] == 3


@on_linux
def test_force_saves_every_change_that_is_in_the_way(ready, maker):
    tree, hook = maker.tree, f"{SITE}/_zludapack/config.json"
    write_tree(tree, {"app/beside.py": "my first edit", hook: "my second"})
    assert "beside.py" in ready.refuses(5, tree, "update").error
    ready.run("update", tree, "--force")
    assert saved_in(tree) == {hook: b"my second"}

    maker.files.update({"utils.py": "third", "more.py": "new"})
    maker.publish("3")
    write_tree(tree, {"app/utils.py": "my third"})
    ready.run("update", tree, "--force")
    write_tree(tree, dict.fromkeys(["app/more.py", "zluda/nccl.dll"], "mine"))
    assert "saved-by-zludapack" in ready.refuses(5, tree, "rollback").hint
    ready.run("rollback", tree, "--force")
    assert (tree / "app/utils.py").read_text() == "my third"

    assert "app/beside.py" in ready.refuses(5, tree, "prune").error
    ready.run("prune", tree, "--force")
    edits = {hook: b"my second", "app/more.py": b"mine", "zluda/nccl.dll": b"mine", "app/beside.py": b"my first edit"}
    assert saved_in(tree) == edits


@on_linux
def test_a_new_file_in_the_place_of_one_that_comes_back_is_saved(ready):
    env = write_tree(ready.env(), {"zluda/mine.txt": "older"})
    ready.run("install", env)
    write_tree(env, {"zluda/mine.txt": "newer"})
    ready.run("uninstall", env, "--force")
    assert (env / "zluda/mine.txt").read_text() == "older" and saved_in(env) == {"zluda/mine.txt": b"newer"}


@on_linux
def test_the_user_can_take_a_model_back_out_of_the_kept_torch(ready, env):
    before = snapshot(env)
    write_tree(env, {MODEL: "model"})
    warning = ready.run("install", env, "--torch", "auto").line("warning: what you added")
    assert warning.endswith(": " + os.path.basename(MODEL))
    kept(env, MODEL).unlink()
    assert ready.findings("status", env) == []
    ready.run("rollback", env)
    assert {**snapshot(env), os.path.dirname(MODEL): None} == {**before, os.path.dirname(MODEL): None}
