"""install, status, rollback and uninstall on an ordinary venv."""

import os
import shutil

import pytest

from support import samples
from support.hosts import finish
from support.pc import LIB, RX_6700, RX_6800, asset, release_files, release_zip, snapshot
from support.samples import ALIASES, sha256, write_tree, zip_of


def assert_patched(env, release="3.9.5", rocm=6):
    files = release_files(release, rocm)
    aliases = dict(list(ALIASES.items())[: 3 if release == "3.8.4" else 5])
    assert snapshot(env / "zluda") == {**files, **{alias: files[source] for alias, source in aliases.items()}}
    nvidias = samples.torch()
    for alias, source in ALIASES.items():
        assert (env / LIB / alias).read_bytes() == (
            files[source] if alias in aliases else nvidias[f"torch/lib/{alias}"]
        )
    kept = snapshot(env / LIB).get("nvrtc_cuda.dll")
    assert kept == (None if release == "3.8.4" else nvidias["torch/lib/nvrtc64_112_0.dll"])


def test_whole_cycle_in_an_awkward_folder(ready):
    env = ready.env("my app é 模型/venv")
    before, inode = snapshot(env), (env / LIB / "cublas64_11.dll").stat().st_ino
    dist = env.parent / "dist"
    ready.run("pack", "-o", dist)
    ready.run("verify", dist / "win32-x64-rocm6.tar.br")
    ready.run("unpack", dist / "win32-x64-rocm6.tar.br", env.parent / "out")

    assert "my app é 模型" in ready.run("install", env).out
    assert_patched(env)
    assert inode in [path.stat().st_ino for path in (env / ".zludapack/originals").iterdir()], "moved, not copied"
    installed = snapshot(env)
    written = [name for name, data in installed.items() if data != before.get(name)]
    ours = [name for name in written if not name.startswith(".zludapack") and name != f"{LIB}/nvrtc_cuda.dll"]
    assert f"All {len(ours)} files match" in ready.run("status", env).out
    assert ready.run("install", env, "--json").json["changed"] is False
    assert ready.run("install", env, "--from", dist / "win32-x64-rocm6.tar.br", "--json").json["changed"] is False
    assert snapshot(env) == installed

    ready.run("rollback", env)
    assert snapshot(env) == before


def test_upgrades_roll_back_one_at_a_time_offline(pc):
    env = pc.env()
    trees = [snapshot(env)]
    for release, rocm in [("3.8.4", 6), ("3.9.5", 6), ("3.8.4", 5), ("3.9.6", 7)]:
        pc.run("install", env, "--release", release, "--rocm", rocm)
        assert_patched(env, release, rocm)
        trees.append({name: data for name, data in snapshot(env).items() if not name.startswith(".zludapack")})
    shutil.rmtree(pc.cache)
    pc.server.files.clear()
    while trees[:-1]:
        trees.pop()
        pc.run("rollback", env)
        assert {name: data for name, data in snapshot(env).items() if not name.startswith(".zludapack")} == trees[-1]
    assert not (env / ".zludapack").exists()


def test_uninstall_undoes_every_install_and_restores_an_earlier_zluda_folder(pc):
    env = write_tree(pc.env(), {"zluda/cublas.dll": "old", "zluda/notes/mine.txt": "mine", "zluda/cudart.dll": "old"})
    before = snapshot(env)
    pc.run("install", env, "--rocm", 6)
    assert not (env / "zluda/cudart.dll").exists()
    pc.run("install", env, "--release", "3.8.4")
    pc.run("install", env, "--release", "3.9.5")
    pc.run("uninstall", env)
    assert snapshot(env) == before


def test_nothing_installed(pc):
    env = pc.env()
    assert pc.findings("status", env) == [("not-installed", "error")]
    for command, code in [("rollback", 5), ("repair", 5), ("uninstall", 0)]:
        pc.refuses(code, env, command)


def test_dry_run_prints_the_plan_and_writes_nothing(ready):
    env = ready.env()
    assert "Would replace 5 DLLs" in ready.refuses(0, env, "install", "--dry-run").out
    assert not ready.cache.exists()
    ready.run("install", env)
    for command in ("rollback", "uninstall"):
        assert "Would restore 5 DLLs" in ready.refuses(0, env, command, "--dry-run").out


@pytest.mark.parametrize(
    "torch, code",
    [
        (False, "torch-missing"),
        (samples.torch("2.7.1+cpu", None), "torch-cpu"),
        (samples.torch("2.7.1+cu128", "12.8"), "torch-cuda-unsupported"),
        (samples.torch(extra={"libtorch_cpu.so": "ELF"}), "torch-linux"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_torch_is_refused_with_the_command_that_fixes_it(pc, torch, code):
    env = pc.env(torch=torch)
    result = pc.refuses(5, env, "install", "--rocm", 6, "--json")
    assert result.json["error"]["code"] == code
    assert result.hint.endswith(
        f"2.7.1+cu118 (a large download; can be undone), run: zludapack install {pc.path(env)} --torch auto"
    )
    assert not pc.server.requests


def test_linux_venv_is_refused(pc):
    env = write_tree(pc.folder / "venv", {"pyvenv.cfg": "", "lib/python3.11/site-packages/torch/version.py": ""})
    assert "Linux environment" in pc.refuses(5, env, "install", "--rocm", 6).error


def test_rocm_comes_from_the_sdk_or_the_flag(pc):
    env = pc.env()
    assert "--rocm" in pc.refuses(5, env, "install").hint
    five = pc.sdk("5.7", gpus=(), folder=pc.folder / "sdk")
    hip_path = {"HIP_PATH": pc.path(five) + pc.path(five)[-4]}
    assert pc.run("install", env, "--json", "--dry-run", variables=hip_path).json["installed"]["rocm"] == 5
    warning = pc.run("install", env, "--rocm", 6, "--dry-run").line("warning: ")
    assert "needs HIP SDK 6.2 or 6.4, and this PC has none" in warning
    pc.sdk("6.2", gpus=())
    assert "--rocm 5; or --rocm 6" in pc.refuses(2, env, "install", variables=hip_path).hint


def test_zip_on_disk_is_recognised_by_its_hash(pc):
    env = pc.env()
    source = pc.file("whatever.bin", release_zip("3.9.6", 7))
    assert "3.9.6 for ROCm 7" in pc.refuses(2, env, "install", "--from", source, "--rocm", 6).error
    pc.run("install", env, "--from", source, "--offline")
    assert_patched(env, "3.9.6", 7)
    assert not pc.server.requests


def test_unknown_flat_zip_needs_its_hash(pc):
    env, data = pc.env(), zip_of(release_files("3.9.5", 6))
    source = pc.file("nightly.zip", data)
    assert "--sha256" in pc.refuses(3, env, "install", "--from", source).hint
    assert sha256(data) in pc.refuses(3, env, "install", "--from", source, "--sha256", "0" * 64).error
    pc.refuses(2, env, "install", "--from", pc.server.add("/nightly.zip", data))
    pc.run("install", env, "--from", pc.server.url + "/nightly.zip", "--sha256", sha256(data).upper())
    assert_patched(env)


def test_sha256_overrules_a_pin_with_a_warning(ready):
    data = ready.server.files[asset()] = zip_of(release_files("3.9.5", 6))
    assert "overrules" in ready.run("install", ready.env(), "--sha256", sha256(data)).line("warning: ")


@pytest.mark.on("linux", "wine")
def test_overlay_made_by_a_shell_script(pc):
    files = release_files("3.9.5", 6)
    tree = {f"zluda/{name}": data for name, data in files.items()}
    tree.update({f"{folder}/{alias}": files[source] for alias, source in ALIASES.items() for folder in (LIB, "zluda")})
    write_tree(pc.folder / "tree", tree)
    data = finish(["sh", "-c", "tar -cf - . | brotli -6"], cwd=pc.folder / "tree").stdout
    env, bundle = pc.env(), pc.file("win32-x64-rocm6.tar.br", data)
    before = snapshot(env)
    pc.refuses(3, env, "install", "--from", bundle)
    assert pc.run("install", env, "--from", bundle, "--sha256", sha256(data), "--json").json["installed"]["rocm"] == 6
    assert_patched(env)
    pc.run("uninstall", env)
    assert snapshot(env) == before


def test_choices_are_kept_until_upgrade(ready):
    ready.sdk("6.1")
    env = ready.installed("--release", "3.8.4", "--mode", "preload")
    assert ready.run("install", env, "--json", "--offline").json["changed"] is False
    installed = ready.run("install", env, "--upgrade", "--json").json["installed"]
    assert (installed["release"], installed["mode"], os.path.basename(installed["hip_path"])[-3:]) == (
        "3.9.5",
        "preload",
        "6.2",
    )


def test_manifest_can_add_an_alias_to_an_installed_release(ready):
    env = ready.installed()
    ready.add_to_manifest('[aliases.cu118]\ntorch_cuda = ["11.8"]\ndlls = [{ from = "nccl.dll", to = "extra.dll" }]\n')
    ready.run("install", env)
    assert (env / LIB / "extra.dll").read_bytes() == release_files("3.9.5", 6)["nccl.dll"]
    assert (env / LIB / "cublas64_11.dll").read_bytes() == samples.torch()["torch/lib/cublas64_11.dll"]
    ready.run("rollback", env)
    assert_patched(env)


def test_flags_may_come_before_the_environment(pc):
    env = pc.env()
    pc.run("install", "--rocm", 5, env)
    assert_patched(env, rocm=5)
    assert "in preload mode" in pc.run("install", "--mode", "preload", f"'{pc.path(env)}'").out
    assert "in replace mode" in pc.run("rollback", env).out


def test_python_that_has_no_cuda_11_torch_is_told_so(pc):
    env = write_tree(pc.env(torch=False), {"pyvenv.cfg": "version = 3.14.0\n"})
    assert pc.refuses(5, env, "install").hint.startswith("make the environment again with a Python from 3.8 to 3.13")


def launch_env(count):
    return "[launch.env]\n" + "".join(f'KEY_{number} = "1"\n' for number in range(count))


def test_settings_that_the_state_could_not_hold_are_refused(ready):
    env, manifest = ready.installed(), ready.manifest.read_text()
    ready.manifest.write_text(manifest + launch_env(255))
    assert "at most 256 variables in launch.env" in ready.refuses(3, env, "install").hint
    ready.run("pack", "--rocm", 6, code=3)
    assert list(ready.folder.glob("dist/win32*")) == []
    ready.manifest.write_text(manifest + launch_env(254))
    assert ready.run("install", env, "--json").json["changed"]
    assert ready.findings("status", env) == [] and ready.report.json["steps"] == 2


def test_build_is_chosen_by_torchs_cuda_version(ready):
    data = zip_of(release_files("3.9.6", 6))
    entry = samples.manifest_entry("4.0", 6, ready.server.add("/cu126.zip", data), data)
    aliases = '[aliases.cu126]\ntorch_cuda = ["12.6"]\ndlls = [{ from = "cublas.dll", to = "cublas64_12.dll" }]\n'
    ready.add_to_manifest(entry.replace('"cu118"', '"cu126"') + aliases)
    for name, flags in [("by the SDK", []), ("by the flag", ["--rocm", 6])]:
        env = ready.installed(*flags, name=f"{name}/12", torch=samples.torch("2.7.1+cu126", "12.6"))
        assert (env / LIB / "cublas64_12.dll").read_bytes() == release_files("3.9.6", 6)["cublas.dll"]
        assert_patched(ready.installed(*flags, name=f"{name}/11"))


def test_url_is_not_downloaded_for_an_install_that_will_be_refused(ready):
    data = zip_of(release_files("3.9.5", 6))
    unlisted = ["--from", ready.server.add("/nightly.zip", data), "--sha256", sha256(data)]
    cpu, fitting = ready.env("cpu", torch=samples.torch("2.7.1+cpu", None)), ready.env()
    for env, flags, code in [
        (cpu, unlisted, "torch-cpu"),
        (fitting, [*unlisted, "--rocblas", write_tree(ready.folder / "pack", {"readme": ""})], "bad-kernel-pack"),
        (fitting, ["--from", ready.server.url + asset("3.9.6", 7)], "hip-sdk-mismatch"),
    ]:
        assert ready.refuses(5, env, "install", *flags, "--json").json["error"]["code"] == code
    assert not ready.server.requests


def test_one_refusal_lists_every_problem(pc):
    pc.sdk("6.2")
    env, pack = pc.env(torch=samples.torch("2.7.1+cu128", "12.8")), write_tree(pc.folder / "pack", {"readme": ""})
    flags = ["install", "--rocm", 7, "--rocblas", pack]
    report = pc.refuses(5, env, *flags, "--json").json
    assert report["error"]["code"] == "torch-cuda-unsupported"
    assert [problem["code"] for problem in report["problems"]] == [
        "torch-cuda-unsupported",
        "bad-kernel-pack",
        "hip-sdk-mismatch",
    ]
    result = pc.refuses(5, env, *flags)
    assert all(p["message"] in result.out + result.err for p in report["problems"])
    assert not pc.server.requests


@pytest.mark.on("exe")
def test_install_and_doctor_name_the_cards_problem_beside_torchs(pc):
    pc.sdk(gpus=[RX_6700])
    env = pc.env(torch=samples.torch("2.7.1+cpu", None))
    problems = pc.refuses(5, env, "install", "--json").json["problems"]
    assert [problem["code"] for problem in problems] == ["torch-cpu", "rocblas-kernels-missing"]
    assert pc.run("doctor", env, "--json", code=1).json["problems"] == problems


def test_app_that_can_start_is_told_to(ready):
    result = ready.run("install", ready.env())
    assert "Start your app as usual" in result.out and "warning" not in result.err


@pytest.mark.on("exe")
@pytest.mark.parametrize(
    "gpus, extra, warning",
    [
        ([RX_6700], {}, "rocBLAS has no kernels for AMD Radeon RX 6700 XT (gfx1031)"),
        ([], {}, "HIP SDK 6.2 sees no AMD GPU"),
        ([RX_6800], {"cudnn64_9.dll": samples.nightly_dll("MIOpen.dll")}, "MIOpen.dll is missing"),
    ],
    ids=["no kernels", "no GPU", "a script's cuDNN"],
)
def test_app_that_cannot_start_is_not_told_to(pc, gpus, extra, warning):
    pc.sdk(gpus=gpus)
    env = pc.env()
    write_tree(env / LIB, extra)
    result = pc.run("install", env)
    assert warning in result.line("warning: ")
    assert "Start your app" not in result.out and "Your app cannot use the GPU yet" in result.out
