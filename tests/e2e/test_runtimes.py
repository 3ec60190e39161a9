"""Whole runtimes from a tree, and what can be done with them once they are unpacked."""

import os
import shutil

import pytest

from support import samples
from support.hosts import built, finish
from support.pc import LIB, SITE, pip_install, script_patch, snapshot
from support.pe import dll
from support.samples import ALIASES, NVIDIA, write_tree

NAME = "win32-x64-rocm6-py3.11.tar.br"


def unpacked(pc, *flags, base=None):
    pc.run("pack", "--base", base or pc.env("base", "embedded"), "--rocm", 6, "--quality", 1, *flags)
    pc.run("unpack", f"dist/{NAME}", "app")
    return pc.folder / "app"


@pytest.mark.on("wine")
def test_packed_on_linux_it_runs_on_windows(ready):
    base = ready.env("base", "embedded")
    before = snapshot(base)
    variables = {"ZLUDAPACK_MANIFEST": str(ready.manifest), "ZLUDAPACK_CACHE_DIR": str(ready.cache)}
    finish(
        [built("linux/zludapack"), "pack", "--base", base, "--quality", 1], env=variables, cwd=ready.folder, check=True
    )
    assert snapshot(base) == before
    ready.run("unpack", f"dist/{NAME}", "ours é")
    (ready.folder / "stock").mkdir()
    finish(["sh", "-c", f"brotli -dc ../dist/{NAME} | tar x"], cwd=ready.folder / "stock", check=True)
    assert snapshot(ready.folder / "stock") == snapshot(ready.folder / "ours é")
    for name in ("ours é", "stock"):
        answers = ready.who_answers(ready.folder / name)
        assert (answers["cublas"], answers["nvrtc"]) == (395, 1000 + NVIDIA)


def test_runtime_is_an_installed_environment(ready):
    env, nvidias = unpacked(ready), samples.torch()
    shipped = snapshot(env)
    assert [name for name, data in shipped.items() if data and b"NVIDIA stand-in" in data] == [f"{LIB}/nvrtc_cuda.dll"]
    assert not any(ready.folder.name.encode() in shipped[name] for name in ("zludapack.json", ".zludapack/state.json"))
    record = next(env.glob(f"{SITE}/torch-*/RECORD")).read_text()
    assert "c10.dll" in record and not any(alias in record for alias in ALIASES)
    assert ready.findings("status", env) == ready.findings("doctor", env) == []

    (env / LIB / "cublas64_11.dll").unlink()
    ready.run("repair", env, "--offline")
    ready.run("install", env, "--release", "3.8.4", "--ignore-compatibility")
    ready.run("rollback", env)
    assert snapshot(env) == shipped
    for command in (["uninstall"], ["rollback"], ["install", "--mode", "preload"]):
        hint = ready.refuses(5, env, *command).hint
        assert "get-pip.py" in hint and "pip install --force-reinstall --no-deps torch==2.7.1+cu118" in hint
    assert "zludapack unpack" in ready.refuses(2, ready.env(), "install", "--from", f"dist/{NAME}").hint

    pip_install(env)
    ready.run("uninstall", env)
    assert snapshot(env / SITE) == snapshot(write_tree(ready.folder / "expected", nvidias))


def test_release_with_fewer_aliases_keeps_those_that_torch_imports(pc):
    pc.sdk("6.1"), pc.sdk("6.2")
    env = unpacked(pc)
    shipped = snapshot(env)
    pc.run("install", env, "--release", "3.8.4")
    assert (env / LIB / "cufft64_10.dll").read_bytes() == shipped[f"{LIB}/cufft64_10.dll"]
    assert not pc.run("install", env, "--json").json["changed"] and pc.findings("doctor", env) == []
    assert not pc.is_windows or pc.who_answers(env)["cublas"] == 384


KEEPS_TWO_ORIGINALS = """
[aliases.cu118]
torch_cuda = ["11.8"]
dlls = [
  { from = "cublas.dll", to = "cublas64_11.dll" },
  { from = "cusparse.dll", to = "cusparse64_11.dll", keep_original_as = "cusparse_cuda.dll" },
  { from = "nvrtc.dll", to = "nvrtc64_112_0.dll", keep_original_as = "nvrtc_cuda.dll" },
]
"""


@pytest.mark.parametrize("aliases", ["", KEEPS_TWO_ORIGINALS], ids=["usual", "two"])
def test_old_release_ships_the_originals_that_an_upgrade_needs(ready, aliases):
    ready.add_to_manifest(aliases)
    env = unpacked(ready, "--release", "3.8.4")
    shipped = snapshot(env)
    ready.run("install", env, "--upgrade")
    assert ready.findings("status", env) == []
    assert (env / LIB / "nvrtc_cuda.dll").read_bytes() == samples.torch()["torch/lib/nvrtc64_112_0.dll"]
    ready.run("rollback", env)
    assert snapshot(env) == shipped


def test_shipped_nvrtc_never_goes_into_another_torch(ready):
    env, cpu = unpacked(ready), samples.torch("2.8.0+cpu", None)
    pip_install(env, cpu)
    ready.run("uninstall", env)
    assert snapshot(env / SITE) == snapshot(write_tree(ready.folder / "expected", cpu))


def test_runtime_without_records_is_repaired_and_upgraded(ready):
    env = unpacked(ready, "--exclude-files", "*.dist-info")
    (env / LIB / "cublas64_11.dll").unlink()
    ready.run("repair", env)
    ready.sdk("7.1")
    ready.run("install", env, "--rocm", 7)
    assert ready.findings("status", env) == []


def test_dlls_that_pip_brought_back_outlive_their_record(ready):
    env = unpacked(ready)
    pip_install(env)
    ready.run("repair", env)
    next(env.glob(f"{SITE}/torch-*/RECORD")).unlink()
    ready.run("uninstall", env)
    assert snapshot(env / LIB) == snapshot(write_tree(ready.folder / "expected", samples.torch()) / "torch/lib")


@pytest.mark.on("linux")
@pytest.mark.parametrize("pattern", ["*.exe", "python3*.dll", "*.zip"])
def test_exclusion_may_not_drop_python_itself(pc, pattern):
    base = write_tree(pc.env("base", "embedded"), {"python311.zip": ""})
    assert "cannot start" in pc.run("pack", "--base", base, "--exclude-files", pattern, code=2).error


@pytest.mark.on("linux")
def test_runtime_flags_with_only_a_wheel_are_pointed_out(pc):
    flags = ["matrix", "--base", pc.env("base", "embedded"), "--format"]
    assert "ZLUDA alone" in pc.run(*flags, "whl").line("warning: ") and pc.run(*flags, "whl,zip").err == ""


def test_pth_file_may_be_named_after_the_program(ready):
    base = ready.env("base", "embedded")
    (base / "python311._pth").rename(base / "python._pth")
    env = unpacked(ready, base=base)
    ready.run("install", base)
    for root in (env, base):
        assert "import site" in (root / "python._pth").read_text().splitlines()
        assert not ready.is_windows or ready.who_answers(root)["cublas"] == 395


@pytest.mark.on("linux")
def test_modules_lie_beside_their_bytecode_and_the_rest_goes_by_extension_and_name(pc):
    names = ["x/__pycache__/a.cpython-311.pyc", "x/a.py", "x/__pycache__/b.cpython-311.pyc", "x/b.py"]
    names += ["x/c/a.dat", "y/a.dat", "x/b.dat", "x/a.txt"]
    pc.run("pack", "--base", write_tree(pc.env("base", "embedded"), dict.fromkeys(names, "")), "--rocm", 6)
    listed = finish(["sh", "-c", f"brotli -dc dist/{NAME} | tar t"], cwd=pc.folder, check=True).stdout.decode().split()
    assert [name for name in listed if name in names] == names
    assert all(name.rstrip("/").rpartition("/")[0] + "/" in ["/", *listed[:i]] for i, name in enumerate(listed))


@pytest.mark.parametrize("pattern, left", [("include", []), ("/include", ["a"]), (".\\include\\", ["a"])])
def test_leading_slash_ties_an_exclusion_to_the_root(pc, pattern, left):
    base = write_tree(pc.env("base", "embedded"), {"include/x.h": "", "a/include/x.h": ""})
    env = unpacked(pc, "--exclude-files", pattern, base=base)
    assert [path.parts[-3] for path in env.rglob("x.h")] == left


def test_shared_work_and_jobs_do_not_change_the_bytes(pc):
    base = write_tree(pc.env("base", "embedded"), {"big": os.urandom(1 << 20) * 20})
    pc.run("pack", "--base", base, "--quality", 1, "--jobs", 3)
    pc.run("pack", "--base", base, "--quality", 1, "--jobs", 1, "--cell", NAME, "-o", "alone")
    assert (pc.folder / "dist" / NAME).read_bytes() == (pc.folder / "alone" / NAME).read_bytes()
    pc.run("verify", "dist/win32-x64-rocm5-py3.11.tar.br")


def files_of_every_size():
    large = {f"large/{size}": os.urandom(size) for size in (2**21, 2**21 + 1, 7_000_000)}
    return {**large, **{f"small/{i % 7}/{i}": os.urandom(i * 37) for i in range(300)}}


@pytest.mark.parametrize("jobs", [1, 4])
def test_unpack_writes_files_of_every_size_on_any_number_of_threads(pc, jobs):
    files = files_of_every_size()
    pc.run("pack", "--base", write_tree(pc.env("base", "embedded"), files), "--rocm", 6, "--quality", 0)
    pc.run("unpack", f"dist/{NAME}", "app", "--jobs", jobs)
    assert all((pc.folder / "app" / name).read_bytes() == data for name, data in files.items())


@pytest.mark.on("linux")
@pytest.mark.parametrize("room", [5000, 5_000_000], ids=["small file", "large file"])
def test_write_that_fails_on_another_thread_leaves_nothing(pc, room):
    import resource

    pc.run("pack", "--base", write_tree(pc.env("base", "embedded"), files_of_every_size()), "--rocm", 6, "--quality", 0)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    assert "free some space" in pc.run("unpack", f"dist/{NAME}", "app", code=7, **limit).hint
    assert not (pc.folder / "app").exists()


def test_unfit_bases_are_refused(ready):
    assert "is a venv" in ready.run("pack", "--base", ready.env(), code=5).error
    assert (
        "already patched" in ready.run("pack", "--base", ready.installed(name="ours", layout="embedded"), code=5).error
    )
    base = ready.env("base", "embedded")
    ready.run("pack", "--base", base, "-o", base / "dist", code=2)
    if not ready.is_windows:
        (ready.folder / "link").symlink_to(base)
        ready.run("pack", "--base", "link", "-o", base / "new/dist", code=2)
    x86 = write_tree(shutil.copytree(base, ready.folder / "x86"), {"python311.dll": dll(machine=0x14C)})
    assert "32-bit" in ready.run("pack", "--base", x86, code=5).error
    script_patch(base)
    assert "already patched" in ready.run("pack", "--base", base, code=5).error
    pip_install(base, samples.torch("2.8.0+cu128", "12.8"))
    assert "CUDA 12.8" in ready.run("pack", "--base", base, code=5).error


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.on("linux", "wine")
def test_file_past_4_gib(pc):
    base, size = pc.env("base", "embedded"), (4 << 30) + 12345
    with open(base / "huge", "wb") as file:
        for offset in range(0, size, 50 << 20):
            file.seek(offset)
            file.write(b"international development %d" % offset + os.urandom(999))
        file.truncate(size)
    pc.run("pack", "--base", base, "--rocm", 6, timeout=900)
    finish(
        ["bash", "-eo", "pipefail", "-c", f"brotli -dc dist/{NAME} | tar xO huge | cmp - base/huge"],
        cwd=pc.folder,
        check=True,
    )
    pc.run("unpack", f"dist/{NAME}", "out", timeout=900)
    assert finish(["cmp", base / "huge", pc.folder / "out/huge"]).returncode == 0


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.on("linux")
def test_200_000_files(pc):
    base = pc.env("base", "embedded")
    for folder in (base / SITE / f"package{i}" for i in range(200)):
        folder.mkdir()
        for i in range(1000):
            (folder / f"module{i}.py").touch()
    pc.run("pack", "--base", base, "--rocm", 6)
    assert pc.run("verify", f"dist/{NAME}", "--json").json["files"] > 200_000


def test_a_file_in_zludas_way_is_packed_elsewhere_with_a_warning(ready):
    base = ready.env("base", "embedded")
    assert "warning" not in ready.run("pack", "--base", base, "--rocm", 6, "--quality", 1).err
    write_tree(base, {"zluda/mine.txt": "mine"})
    warning = ready.run("pack", "--base", base, "--rocm", 6, "--quality", 1).err
    ready.run("unpack", f"dist/{NAME}", "app")
    (packed,) = (ready.folder / "app").rglob("*mine.txt")
    assert packed.read_text() == "mine" and f"{packed.name}" in warning and "in ZLUDA's way" in warning


@pytest.mark.on("linux")
@pytest.mark.parametrize("name", ["what?.txt", "aux.py", "PYTHON.EXE"])
def test_a_name_of_the_users_that_windows_cannot_hold_is_theirs_to_change(ready, name):
    base = write_tree(ready.env("base", "embedded"), {name: ""})
    refusal = ready.run("pack", "--base", base, "--rocm", 6, code=3)
    assert str(base) in refusal.error and name in refusal.error and "rename" in refusal.hint


@pytest.mark.on("linux")
def test_an_unusable_temporary_folder_is_named_as_such(ready):
    variables = {"TMPDIR": str(ready.folder / "gone")}
    refusal = ready.run("pack", "--base", ready.env("base", "embedded"), "--rocm", 6, variables=variables, code=7)
    assert "temporary files" in refusal.error and "TMPDIR" in refusal.hint


def test_verify_says_how_to_finish_an_unpack_that_was_killed(pc):
    folder = write_tree(pc.folder / "app", {".zludapack-unpack/python.exe": ""})
    refusal = pc.run("verify", folder, code=2)
    assert "partly unpacked" in refusal.error and "zludapack unpack" in refusal.hint
