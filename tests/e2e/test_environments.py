"""Environments as they really are: layouts, links, scripts, pip, and users' edits."""

import json
import os
import shutil
import stat
import subprocess
import time

import pytest

from support import samples
from support.pc import (
    LIB,
    SITE,
    asset,
    pip_install,
    pip_uninstall,
    release_files,
    script_patch,
    snapshot,
    without_saved,
)
from support.samples import write_tree

NVIDIAS_NVRTC = samples.torch()["torch/lib/nvrtc64_112_0.dll"]


@pytest.mark.parametrize(
    "name, layout",
    [("venv", "venv"), (".venv", "uv"), ("env", "conda"), ("python_embeded", "embedded"), ("py", "plain")],
)
def test_each_layout_by_each_of_its_names(ready, name, layout):
    env = ready.env(f"Packages/My App/{name}", layout)
    before = snapshot(env)
    ready.run("install", env.parent)
    for spelling in (env, ready.python_of(env), ready.path(env) + "/", ready.path(env.parent) + '"'):
        assert ready.run("status", spelling, "--json").json["layout"] == layout
    ready.run("status", cwd=env.parent)
    ready.run("status", variables={"CONDA_PREFIX": ready.path(env)})
    ready.run("uninstall", variables={"VIRTUAL_ENV": ready.path(env), "CONDA_PREFIX": "elsewhere"})
    assert snapshot(env) == before


@pytest.mark.on("exe")
def test_backslash_before_the_closing_quote_does_not_swallow_the_flags(pc):
    env = pc.env("my app/venv")
    script = pc.file("run.bat", f'@"%EXE%" install "{pc.path(env)}\\" --rocm 5 --json\r\n')
    assert pc.execute("cmd", "/c", script, variables={"EXE": pc.path(pc.host.program)}).json["installed"]["rocm"] == 5


def test_two_candidates_are_listed(pc):
    pc.env("app/venv"), pc.env("app/.venv")
    error = pc.refuses(2, pc.folder / "app", "install").error
    assert pc.path(pc.folder / "app/venv") in error and pc.path(pc.folder / "app/.venv") in error
    pc.run("install", pc.folder / "nowhere", code=2)
    pc.refuses(5, write_tree(pc.folder / "empty", {"main.py": ""}), "install")


def test_any_letter_case_and_a_path_past_260_characters(ready):
    env = ready.env("/".join(["a rather long folder name"] * 11))
    (env / LIB / "cublas64_11.dll").rename(env / LIB / "CUBLAS64_11.DLL")
    (env / "Lib").rename(env / "lib")
    before = snapshot(env)
    ready.run("install", env)
    ready.run("status", env)
    assert "Lib" not in os.listdir(env) and "cublas64_11.dll" not in os.listdir(env / "lib/site-packages/torch/lib")
    ready.run("uninstall", env)
    assert snapshot(env) == before


def test_hard_linked_cache_and_sibling_stay_as_they_are(ready):
    cache = write_tree(ready.folder / "uv cache", samples.torch())
    env, sibling = ready.env("a", "uv", torch=False), ready.env("b", "uv", torch=False)
    for root in (env, sibling):
        shutil.copytree(cache, root / SITE, copy_function=os.link, dirs_exist_ok=True)
    before = snapshot(cache), snapshot(sibling)
    ready.run("install", env)
    assert (snapshot(cache), snapshot(sibling)) == before
    ready.run("uninstall", env)
    assert (snapshot(cache), snapshot(sibling)) == before
    assert (env / LIB / "cublas64_11.dll").samefile(cache / "torch/lib/cublas64_11.dll")


def link_folder(pc, link, target):
    if pc.host.name == "windows":
        subprocess.run(["cmd", "/c", "mklink", "/J", link, target], check=True)
    else:
        link.symlink_to(target)


def shared_torch(pc, place):
    env = pc.env(layout="plain" if place == "user site" else "venv", torch=place != "base")
    if place == "linked":
        store = shutil.move(env / SITE / "torch", pc.folder / "store")
        link_folder(pc, env / SITE / "torch", store)
        return env, store
    if place == "base":
        base = pc.env("base", "plain")
        write_tree(env, {"pyvenv.cfg": f"home = {pc.path(base)}\nInclude-System-Site-Packages = True\n"})
        return env, base
    return env, write_tree(pc.home / "AppData/Roaming/Python/Python311/site-packages", samples.torch())


@pytest.mark.parametrize("place", ["linked", "base", "user site"])
def test_shared_torch_is_refused_unless_preloaded(ready, place):
    env, shared = shared_torch(ready, place)
    before = snapshot(shared)
    result = ready.refuses(5, env, "install")
    assert "would also change" in result.error and "--mode preload" in result.hint
    ready.run("install", env, "--mode", "preload")
    assert snapshot(shared) == before


def test_embedded_python_is_warned_of_a_torch_in_the_user_site(ready):
    write_tree(ready.home / "AppData/Roaming/Python/Python311/site-packages", samples.torch())
    shut, opened = ready.env("shut", "embedded"), ready.env("open", "embedded")
    (opened / "python311._pth").write_text((opened / "python311._pth").read_text().replace("#import", "import"))
    assert "with -s" in ready.run("install", opened).line("warning: ")
    assert "with -s" not in ready.run("install", shut).err


@pytest.mark.parametrize("name", ["zluda", ".zludapack"])
def test_nothing_is_written_through_a_link(ready, name):
    env, outside = ready.env(), write_tree(ready.folder / "outside", {"cublas.dll": "theirs"})
    link_folder(ready, env / name, outside)
    assert "link" in ready.refuses(5, env, "install").error
    assert snapshot(outside) == {"cublas.dll": b"theirs"}


def test_condas_own_torch_is_refused(ready):
    env = ready.env(layout="conda")
    next((env / SITE).glob("torch-*/RECORD")).unlink()
    result = ready.refuses(5, env, "install")
    assert "conda's own" in result.error and "-m pip install torch==2.7.1+cu118 " in result.hint
    assert f"conda remove --force --prefix {ready.path(env)} pytorch, then " in result.hint


@pytest.mark.parametrize("script_runs, nvrtc_survives", [([False], False), ([True], True), ([True, True], False)])
def test_taking_over_from_a_script(ready, script_runs, nvrtc_survives):
    env = ready.env()
    for saves_nvrtc in script_runs:
        script_patch(env, saves_nvrtc=saves_nvrtc)
    before = snapshot(env)
    assert "a rollback cannot bring the originals back" in ready.run("install", env).err
    assert snapshot(env / LIB).get("nvrtc_cuda.dll") == (NVIDIAS_NVRTC if nvrtc_survives else None)
    assert ready.findings("status", env) == ([] if nvrtc_survives else [("nvrtc-original-lost", "error")])
    assert ready.run("install", env, "--json").json["changed"] is False
    ready.run("uninstall", env)
    assert snapshot(env) == before


def test_pip_mends_a_takeover(ready):
    env = ready.env()
    script_patch(env, "3.8.4", saves_nvrtc=True), script_patch(env, "3.8.4", saves_nvrtc=True)
    ready.run("install", env)
    pip_install(env)
    ready.run("repair", env)
    assert (env / LIB / "nvrtc_cuda.dll").read_bytes() == NVIDIAS_NVRTC
    assert ready.findings("status", env) == []
    ready.run("uninstall", env)
    assert (env / LIB / "nvrtc64_112_0.dll").read_bytes() == NVIDIAS_NVRTC


TORCHES = {
    "reinstalled": (samples.torch(), "torch-replaced"),
    "upgraded": (samples.torch("2.8.0+cu118", edition="b"), "torch-replaced"),
    "cuda 12": (samples.torch("2.8.0+cu128", "12.8"), "torch-cuda-unsupported"),
    "removed": (None, "torch-missing"),
}


@pytest.mark.parametrize("undo", [["uninstall"], ["rollback", "rollback"]], ids=" ".join)
@pytest.mark.parametrize("change", TORCHES)
def test_old_dlls_never_go_into_a_new_torch(pc, change, undo):
    torch, code = TORCHES[change]
    env = pc.installed("--rocm", 5)
    pc.run("install", env, "--release", "3.9.6")
    pip_install(env, torch) if torch else pip_uninstall(env)
    assert pc.findings("status", env) == [(code, "error")]
    for command in undo:
        pc.run(command, env)
    assert snapshot(env) == snapshot(pc.env("fresh", torch=torch))


@pytest.mark.parametrize("change", ["reinstalled", "upgraded"])
def test_repair_patches_again_with_no_cache_and_adds_no_step(ready, change):
    env, torch = ready.installed(), TORCHES[change][0]
    ready.run("cache", "clear")
    ready.server.files.clear()
    pip_install(env, torch)
    shutil.rmtree(env / "zluda")
    ready.run("repair", env)
    assert ready.findings("status", env) == [] and ready.report.json["steps"] == 1
    assert (env / LIB / "nvrtc_cuda.dll").read_bytes() == torch["torch/lib/nvrtc64_112_0.dll"]
    ready.run("rollback", env)
    assert snapshot(env) == snapshot(ready.env("fresh", torch=torch))


def test_repair_refuses_a_torch_that_it_cannot_patch(ready):
    env = ready.installed()
    pip_install(env, TORCHES["cuda 12"][0])
    assert "CUDA 12.8" in ready.refuses(5, env, "repair").error


@pytest.mark.parametrize("name", [f"{LIB}/cublas64_11.dll", "zluda/nvcuda.dll", f"{SITE}/_zludapack/launch.py"])
def test_changed_file_gives_way_only_by_force_and_is_saved(ready, name):
    env = ready.env()
    before = snapshot(env)
    ready.run("install", env)
    installed = snapshot(env)
    for forced, tree in [("repair", installed), ("uninstall", before)]:
        write_tree(env, {name: "my own work"})
        assert ready.findings("status", env) == [("file-changed", "error")]
        for command in ("install", "repair", "rollback", "uninstall"):
            assert "--force" in ready.refuses(5, env, command).hint
        ready.run(forced, env, "--force")
        assert without_saved(env) == tree
    assert list(snapshot(env / "saved-by-zludapack").values()).count(b"my own work") == 2


def test_users_file_in_our_folder_is_left(ready):
    env = write_tree(ready.installed(), {"zluda/notes.txt": "mine"})
    ready.run("uninstall", env)
    assert snapshot(env / "zluda") == {"notes.txt": b"mine"}


@pytest.mark.parametrize("backup", [".zludapack/originals/*cublas*", f"{LIB}/nvrtc_cuda.dll"])
def test_damaged_backup_is_never_restored(ready, backup):
    env = ready.installed()
    (path,) = env.glob(backup)
    damaged = path.read_bytes()[:-1] + b"?"
    path.write_bytes(damaged)
    assert ready.findings("status", env) == [("file-changed", "error")]
    assert "pip install" in ready.refuses(3, env, "rollback").hint
    assert "cannot be restored" in ready.run("uninstall", env, "--force").line("warning: ")
    assert damaged not in [data for name, data in without_saved(env).items() if "nvrtc_cuda" not in name]


def test_damaged_store_is_mended_from_the_live_files_or_refused(ready):
    env = ready.installed()
    installed = snapshot(env)
    copy = env / ".zludapack/store" / (samples.sha256(release_files("3.9.5", 6)["nvcuda.dll"]) + ".tar.zst")
    copy.write_bytes(b"rot")
    ready.run("repair", env)
    assert snapshot(env) == installed
    copy.write_bytes(b"rot")
    (env / "zluda/nvcuda.dll").unlink()
    assert "--release 3.9.5 --rocm 6" in ready.refuses(3, env, "repair").hint
    ready.run("install", env, "--release", "3.9.5", "--rocm", 6)
    assert snapshot(env) == installed


def test_missing_optional_files_fail_nothing(ready):
    env = ready.installed()
    (env / "zluda/zluda.exe").unlink(), (env / "zluda/nccl.dll").unlink()
    assert ready.findings("status", env) == []
    assert [(f["code"], f["severity"]) for f in ready.report.json["findings"]] == [("file-missing", "info")]
    ready.run("uninstall", env)


def test_large_dll_that_pip_replaces_during_the_download_is_hashed_again(ready):
    first, second = (samples.torch(extra={"cublas64_11.dll": fill * (17 << 20)}) for fill in (b"1", b"2"))
    env = ready.env(torch=first)
    ready.server.scripts[asset()] = [lambda handler: (time.sleep(1), pip_install(env, second), handler.serve())]
    assert "already replaced" not in ready.run("install", env).err
    ready.run("uninstall", env)
    assert snapshot(env) == snapshot(ready.env("fresh", torch=second))


def test_moved_environment_rolls_back(ready):
    env = ready.env()
    before = snapshot(env)
    ready.run("install", env)
    moved = env.rename(ready.folder / "moved é")
    ready.run("rollback", moved)
    assert snapshot(moved) == before


def test_read_only_files_keep_their_mark(ready):
    env = ready.env()
    before = snapshot(env)
    (env / LIB / "cublas64_11.dll").chmod(0o444)
    ready.run("install", env)
    (env / "zluda/nvcuda.dll").chmod(0o444)
    ready.run("uninstall", env)
    assert snapshot(env) == before and not (env / LIB / "cublas64_11.dll").stat().st_mode & stat.S_IWUSR


@pytest.mark.parametrize(
    "edit, code",
    [
        (lambda state: state.update(format=5), 5),
        (lambda state: state["originals"][0].update(path="../outside.dll"), 3),
        (lambda state: state["steps"][0]["files"][0].update(path="Scripts/python.exe"), 3),
        (lambda state: state["steps"][0]["files"][0].update(path="python-of-another-app._pth"), 3),
        (lambda state: state.pop("steps"), 3),
    ],
)
def test_newer_or_tampered_state_is_refused_untouched(ready, edit, code):
    env = ready.installed()
    state = json.loads((env / ".zludapack/state.json").read_text())
    edit(state)
    (env / ".zludapack/state.json").write_text(json.dumps(state))
    for command in ("status", "install", "repair", "rollback", "uninstall"):
        ready.refuses(code, env, command)


@pytest.mark.parametrize("command", [["uninstall"], ["install", "--mode", "preload"]], ids=str)
@pytest.mark.parametrize("alias", ["in place", "missing", "changed"])
def test_deleting_torchs_record_does_not_cost_the_backups(ready, command, alias):
    env = ready.env()
    before = snapshot(env / LIB)
    ready.run("install", env)
    shutil.rmtree(next(env.glob(f"{SITE}/torch-*.dist-info")))
    if alias == "missing":
        (env / LIB / "cublas64_11.dll").unlink()
    if alias == "changed":
        write_tree(env / LIB, {"cublas64_11.dll": "the user's"})
        assert "cublas64_11.dll changed" in ready.refuses(5, env, *command).error
    ready.run(command[0], env, *command[1:], *["--force"] * (alias == "changed"))
    assert snapshot(env / LIB) == before


def test_repair_needs_no_record(ready):
    env = ready.installed()
    next(env.glob(f"{SITE}/torch-*/RECORD")).unlink()
    installed = snapshot(env)
    (env / LIB / "cublas64_11.dll").unlink()
    write_tree(env / LIB, {"cufft64_10.dll": samples.torch()["torch/lib/cufft64_10.dll"]})
    ready.run("repair", env)
    assert snapshot(env) == installed


def test_torch_without_a_record_is_reinstalled_by_the_hint(ready):
    env = ready.env()
    next(env.glob(f"{SITE}/torch-*/RECORD")).unlink()
    flags = ready.refuses(5, env, "install").hint.split(" -m pip ")[1].split(" --index-url")[0].split()
    assert flags == ["install", "--ignore-installed", "--no-deps", "torch==2.7.1+cu118"]
    if ready.is_windows:
        ready.file("wheels/torch-2.7.1+cu118-py3-none-any.whl", samples.zip_of(samples.torch()))
        ready.pip(env, *flags, "--no-index", "--find-links", "wheels")
        ready.run("install", env)


def test_first_fix_mends_a_changed_and_a_missing_file_together(ready):
    env = write_tree(ready.installed(), {"zluda/cublas.dll": "the user's"})
    (env / "zluda/nvcuda.dll").unlink()
    assert ready.findings("status", env) == [("file-changed", "error"), ("file-missing", "error")]
    assert ready.report.json["findings"][0]["fix"].endswith(" --force")


def test_backups_never_go_into_another_torch_that_has_no_record(ready):
    env, cpu = ready.installed(), samples.torch("2.8.0+cpu", None)
    pip_install(env, cpu)
    shutil.rmtree(next(env.glob(f"{SITE}/torch-*.dist-info")))
    ready.run("uninstall", env)
    assert sorted(os.listdir(env / LIB)) == ["c10.dll", "torch_cpu.dll"]


def test_files_of_one_name_each_get_a_backup(ready):
    env = write_tree(ready.env(), {"zluda/cublas64_11.dll": "one", "zluda/old/CUBLAS64_11.DLL": "two"})
    before = snapshot(env)
    ready.run("install", env)
    assert len({path.name.lower() for path in env.glob(".zludapack/originals/*-[cC][uU][bB]*")}) == 3
    ready.run("uninstall", env)
    assert snapshot(env) == before


def test_install_says_so_when_nvidias_nvrtc_is_gone(ready):
    env = ready.env()
    script_patch(env)
    result = ready.run("install", env)
    assert "needs it, as nvrtc_cuda.dll" in result.err and "Start your app" not in result.out


@pytest.mark.parametrize("flags", [[], ["--no-hook"]], ids=str)
def test_hook_that_outlived_its_state_is_not_kept_as_an_original(ready, flags):
    env = ready.installed()
    write_tree(env, {f"{SITE}/_zludapack/__pycache__/a.pyc": "", f"{SITE}/_zludapack/announced.txt": ""})
    shutil.rmtree(env / ".zludapack")
    pip_install(env)
    ready.run("install", env, *flags)
    ready.run("uninstall", env)
    assert list(env.glob(f"{SITE}/*zludapack*")) == []


@pytest.mark.on("linux")
@pytest.mark.parametrize("command", [["uninstall"], ["install", "--mode", "preload"]], ids=str)
def test_torch_that_became_a_link_is_let_go_once_pip_has_mended_it(ready, command):
    env, shared = ready.installed(), ready.folder / "shared"
    (env / SITE / "torch").rename(shared)
    (env / SITE / "torch").symlink_to(shared)
    assert "is a link" in ready.refuses(5, env, *command).error
    pip_install(env)
    before = snapshot(shared)
    ready.run(command[0], env, *command[1:])
    assert snapshot(shared) == before and not (env / ".zludapack/originals").exists()


def test_users_lines_in_the_pth_file_stay(ready):
    env = ready.installed(layout="embedded")
    pth = env / "python311._pth"
    edited = pth.read_bytes() + b"../ComfyUI\r\n"
    pth.write_bytes(edited)
    assert ready.findings("status", env) == []
    pip_install(env)
    for command in (["repair", "--force"], ["install", "--mode", "preload"], ["rollback"]):
        ready.run(command[0], env, *command[1:])
        assert pth.read_bytes() == edited
    assert "python311._pth changed" in ready.refuses(5, env, "uninstall").error


def test_lost_backup_that_pip_cannot_bring_back_is_forgotten_by_force(ready):
    env = write_tree(ready.env(), {"zluda/mine.txt": "mine"})
    assert "set aside" in ready.run("install", env).out
    next(env.glob(".zludapack/originals/*mine.txt")).unlink()
    assert ready.findings("status", env) == [("file-missing", "error")]
    assert ready.report.json["findings"][0]["fix"].endswith("--force")
    ready.run("repair", env, "--force")
    assert ready.findings("status", env) == [] and "Nothing needed repair" in ready.run("repair", env).out


@pytest.mark.parametrize("torch", [None, samples.torch("2.8.0+cpu", None)], ids=["no torch", "a CPU torch"])
def test_hint_for_a_lost_backup_is_whole_and_concerns_that_file(ready, torch):
    env = write_tree(ready.env(), {"zluda/mine.txt": "mine"})
    ready.run("install", env)
    next(env.glob(".zludapack/originals/*mine.txt")).unlink()
    pip_install(env, torch) if torch else pip_uninstall(env)
    assert ready.refuses(3, env, "uninstall").hint == "to go on without it, pass --force"
    warning = ready.run("uninstall", env, "--force").line("warning: ")
    assert warning == "the backup of mine.txt is missing or damaged, so it cannot be restored"
