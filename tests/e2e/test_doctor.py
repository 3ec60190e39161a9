"""Each test breaks a working setup in one way. Where that stops the import, it shows so, and follows the fix."""

import os
import re
import shlex
import shutil

import pytest

from support import samples
from support.bare_pc import offer_kernels
from support.hosts import DEV_CACHE, built, finish
from support.bare_pc import plug_in
from support.pc import IGPU, LIB, RX_6700, RX_6800, RX_7900, SITE
from support.pc import pip_install, pip_uninstall, release_files, script_patch, snapshot
from support.pe import dll
from support.samples import NVIDIA, write_tree
from support.torch_index import Index

on_wine = pytest.mark.on("wine")
on_exe = pytest.mark.on("exe")
DISPLAY = r"HKLM\SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}\0007"
# In place of an error: torch is imported, and finds no GPU.
NO_GPU = object()


def diagnose(pc, env, code, severity="error", **options):
    before = snapshot(env)
    assert pc.findings("doctor", env, **options) == [(code, severity)]
    assert snapshot(env) == before
    return pc.report.json["findings"][0]


def follow(pc, env, finding, by_hand=lambda: None, **options):
    """Runs our commands in the fix, and plays pip's part."""
    by_hand()
    for step in finding["fix"].split("; or ")[0].split(", then "):
        step = step.split(", run: ")[-1]
        if " pip install " in step:
            pip_install(env)
        elif step.startswith("zludapack "):
            pc.run(*[word.strip("\"'") for word in shlex.split(step, posix=False)[1:]])
    assert pc.findings("doctor", env, **options) == []
    if pc.is_windows:
        assert pc.who_answers(env, **options)["cublas"] == 395


def cure(pc, env, code, error="WinError 126", by_hand=lambda: None, **options):
    finding = diagnose(pc, env, code, **options)
    if pc.is_windows:
        assert pc.finds_no_gpu(env, **options) if error is NO_GPU else error in pc.import_fails(env, **options)
    follow(pc, env, finding, by_hand)
    return finding


def infos(pc, env):
    assert pc.findings("doctor", env) == []
    return [finding["code"] for finding in pc.report.json["findings"]]


@pytest.mark.parametrize("flags", [[], ["--mode", "preload"]], ids=str)
@pytest.mark.parametrize("layout", ["venv", "embedded"])
def test_healthy(ready, layout, flags):
    env = ready.installed(*flags, layout=layout)
    assert infos(ready, env) == (["cold-kernel-cache"] if ready.is_windows else ["not-checked"])
    assert "Found nothing that stops it" in ready.run("doctor", env).out


@on_exe
def test_advice(pc):
    pc.allow_rocm()
    sdk = pc.sdk(gpus=[RX_7900], targets=["gfx1100", "gfx803"])
    env = pc.installed(torch=samples.torch("2.3.1+cu118"))
    write_tree(pc.home, {"AppData/Local/ZLUDA/ComputeCache/zluda.db": ""})
    assert infos(pc, env) == ["native-rocm-available"] and "AMD's own PyTorch" in pc.report.out
    pc.set_gpus(sdk, [("Radeon RX 580", "gfx803", 1, False)])
    assert infos(pc, env) == []


@pytest.mark.parametrize(
    "build, code",
    [
        (None, "torch-missing"),
        (("2.8.0+cpu", None), "torch-cpu"),
        (("2.8.0+rocm6.4", None, "6.4"), "torch-rocm"),
        (("2.8.0+cu128", "12.8"), "torch-cuda-unsupported"),
        ((), "torch-replaced"),
    ],
    ids=str,
)
def test_torch(ready, build, code):
    Index(ready, ["2.7.1"])
    env = ready.installed()
    pip_uninstall(env) if build is None else pip_install(env, samples.torch(*build))
    follow(ready, env, diagnose(ready, env, code))


def test_a_rocm_torch_that_pip_put_over_zluda_is_kept(ready):
    env = ready.installed()
    pip_install(env, samples.torch("2.8.0+rocm6.4", None, "6.4"))
    assert "--backend rocm" in diagnose(ready, env, "torch-rocm")["fix"]
    ready.run("install", env, "--backend", "rocm")
    assert ready.findings("status", env) == [] and ready.report.json["torch"] == "2.8.0+rocm6.4"


def test_not_installed(ready):
    cure(ready, ready.env(), "not-installed", NO_GPU)


def test_file_missing(ready):
    env = ready.installed()
    (env / "zluda/nvcuda.dll").unlink()
    cure(ready, env, "file-missing")


def test_file_changed(ready):
    cure(ready, write_tree(ready.installed(), {f"{LIB}/cusparse64_11.dll": "MZ"}), "file-changed", "WinError 193")


def flip_last_byte(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))


def test_change_that_keeps_the_size_is_seen_by_doctor_and_by_install(ready):
    env = ready.installed()
    flip_last_byte(env / "zluda/nvcuda.dll")
    finding = diagnose(ready, env, "file-changed")
    assert ready.run("install", env, "--json", code=5).json["error"]["code"] == "file-changed"
    follow(ready, env, finding)
    flip_last_byte(next(env.glob(".zludapack/originals/*-cublas64_11.dll")))
    problems = ready.run("install", env, "--json").json["problems"]
    assert [problem["code"] for problem in problems] == ["file-changed"]
    assert "the backup of cublas64_11.dll" in problems[0]["message"]


def test_nvrtc_original_lost(ready):
    env = ready.installed()
    (env / LIB / "nvrtc_cuda.dll").unlink()
    assert not ready.is_windows or ready.who_answers(env)["nvrtc"] == 11
    follow(ready, env, diagnose(ready, env, "nvrtc-original-lost"))
    assert not ready.is_windows or ready.who_answers(env)["nvrtc"] == 1000 + NVIDIA


@pytest.mark.on("linux")
def test_a_lost_module_of_torch_is_named(ready):
    env = ready.installed()
    (env / SITE / "torch/__init__.py").unlink()
    assert ready.findings("doctor", env) == [("torch-incomplete", "error")]
    finding = ready.report.json["findings"][0]
    assert "__init__.py" in finding["message"] and "--force-reinstall" in finding["fix"]


def test_hook_disabled(ready):
    env = ready.installed("--no-hook")
    cure(ready, env, "hook-disabled")
    cure(ready, env, "hook-disabled", NO_GPU, variables={"ZLUDAPACK_DISABLE": "1"})
    env = ready.env("embedded", "embedded")
    site_off = (env / "python311._pth").read_bytes()
    (env / "python311._pth").write_bytes(site_off.replace(b"#import", b"import"))
    ready.run("install", env)
    cure(ready, write_tree(env, {"python311._pth": site_off}), "hook-disabled", "No module named")


def test_script_that_wrote_through_uvs_hard_links(ready):
    env, cache = ready.env(layout="uv", torch=False), write_tree(ready.folder / "uv", samples.torch())
    shutil.copytree(cache, env / SITE, copy_function=os.link, dirs_exist_ok=True)
    script_patch(env)
    assert ready.findings("doctor", env) == [
        ("nvrtc-original-lost", "error"),
        ("not-installed", "warning"),
        ("shared-cache-damaged", "warning"),
    ]
    lost, _, damaged = ready.report.json["findings"][:3]
    assert damaged["fix"].endswith(": uv cache clean torch")
    assert "uv pip" not in lost["fix"] and " -m ensurepip, then " in lost["fix"]
    tools = ready.path(ready.file("tools/uv.exe", "").parent)
    ready.findings("doctor", env, variables={"WINEPATH" if ready.host.name == "wine" else "PATH": tools})
    lost = ready.report.json["findings"][0]
    assert lost["fix"].startswith("uv pip install")
    follow(ready, env, lost)


@pytest.mark.on("linux")
@pytest.mark.parametrize("installer, advice", [("uv", "uv cache clean torch"), ("pip", "conda clean --all")])
def test_a_damaged_cache_in_a_conda_environment_is_that_of_its_installer(ready, installer, advice):
    env = ready.env(layout="conda")
    write_tree(env / SITE, {"torch-2.7.1+cu118.dist-info/INSTALLER": installer})
    os.link(env / LIB / "cublas64_11.dll", ready.folder / "cached.dll")
    script_patch(env)
    assert ("shared-cache-damaged", "warning") in ready.findings("doctor", env) and advice in ready.report.out


@pytest.mark.on("wine")
def test_a_missing_driver_is_reported_after_the_install_too(ready):
    env = ready.installed()
    plug_in(ready, "Microsoft Basic Display Adapter", "1002:73bf", provider="Microsoft")
    assert ("driver-missing", "error") in ready.findings("doctor", env)


def test_old_overlay_extracted_over_torch(ready):
    env = ready.env()
    script_patch(env)
    write_tree(env / "zluda", release_files("3.9.5", 6))
    assert ready.findings("doctor", env) == [("nvrtc-original-lost", "error"), ("not-installed", "warning")]
    follow(ready, env, ready.report.json["findings"][0])


def test_script_with_the_wrong_sdk(ready):
    env = ready.env()
    script_patch(env, "3.8.4")
    assert ready.findings("doctor", env) == [("hip-sdk-mismatch", "error"), ("not-installed", "warning")]


def test_dll_missing(ready):
    env = ready.installed()
    (env / LIB / "c10.dll").unlink()
    assert cure(ready, env, "dll-missing")["chain"].endswith("torch_cuda.dll -> c10.dll (not found)")
    (ready.sdk_folder / "bin/rocsolver.dll").unlink()
    assert "HIP SDK" in cure(ready, env, "dll-missing", by_hand=ready.sdk)["fix"]


@pytest.mark.parametrize(
    "data, words",
    [(b"", "empty"), (b"MZ" + bytes(99), "not a Windows DLL"), (dll(machine=0x14C), "32-bit")],
    ids=range(3),
)
@pytest.mark.sanitized
def test_dll_damaged(ready, data, words):
    assert (
        words
        in cure(ready, write_tree(ready.installed(), {f"{LIB}/c10.dll": data}), "dll-damaged", "WinError")["message"]
    )


@pytest.mark.sanitized
def test_ordinals_forwarders_and_letter_case_resolve(ready):
    extra = {
        "a.dll": dll({"B.DLL": [3, "moved", "by_number"], "c10": ["c10"]}),
        "b.dll": dll(exports={3: 0, "moved": "C10.c10", "by_number": "b.#3"}),
        "far.dll": dll(exports={"f": 0}),
        "unsorted.dll": dll(exports=dict.fromkeys(["first", "middle", "next"], 0)).replace(b"first", b"worst"),
        "user.dll": dll({"unsorted.dll": ["middle", "worst"]}),
    }
    env = ready.installed(torch=samples.torch(extra=extra))
    follow(ready, env, {"fix": ""})
    (env / LIB / "far.dll").unlink()
    cases = [({2: 0}, "export-missing"), ({3: 0, "moved": "c10.gone"}, "export-missing"), ({3: "far.f"}, "dll-missing")]
    for exports, code in cases:
        write_tree(env / LIB, {"b.dll": dll(exports=exports)})
        assert diagnose(ready, env, code)["chain"].startswith(
            ("torch\\lib\\a.dll -> b.dll", "torch/lib/a.dll -> b.dll")
        )


def test_export_missing(ready):
    env = ready.installed()
    write_tree(ready.sdk_folder, {"bin/rocblas.dll": dll(exports={"rocblas_older": 0})})
    finding = diagnose(ready, env, "export-missing")
    assert "has no rocblas_sgemm" in finding["message"]
    if ready.is_windows:
        # Windows refuses the load with error 127. Wine puts that off until the call.
        failed = ready.python(env, "import torch; print('imported', flush=True); torch.who_answers()", code=1)
        assert "OSError" in failed.err and ("imported" in failed.out) == (ready.host.name == "wine")
    follow(ready, env, finding, ready.sdk)


def test_stray_dll(ready):
    env = write_tree(
        ready.installed(), {f"{LIB}/stray.dll": dll({"nvcuda.dll": ["cuInit"], "miopen.dll": ["f"]}, machine=0xAA64)}
    )
    assert "move " in cure(ready, env, "dll-damaged", "WinError", (env / LIB / "stray.dll").unlink)["fix"]


def test_stray_dll_in_the_zluda_folder(ready):
    env = write_tree(ready.installed(), {"zluda/rocblas.dll": "MZ"})
    finding = diagnose(ready, env, "dll-damaged", "warning")
    assert finding["fix"].startswith("move ")
    follow(ready, env, finding, (env / "zluda/rocblas.dll").unlink)


@on_exe
@pytest.mark.parametrize("name, library", [("cudnn64_9.dll", "MIOpen.dll"), ("cublasLt64_11.dll", "libhipblaslt.dll")])
def test_scripts_dll_that_needs_more_than_the_sdk_has(ready, name, library):
    env = write_tree(ready.installed(), {f"{LIB}/{name}": samples.nightly_dll(library)})
    finding = cure(ready, env, "dll-missing", by_hand=(env / LIB / name).unlink)
    assert finding["chain"].endswith(f"{name} -> {library} (not found)")
    assert finding["fix"].startswith(f"delete {ready.path(env / LIB / name)}") and "pip" not in finding["fix"].split()


@on_exe
def test_nightly_zluda_that_needs_more_than_the_sdk_has(ready):
    cublas = dll({"libhipblaslt.dll": ["create"]}, {"cublasCreate_v2": 0, "cublasSgemm_v2": 0}, trailer=b"zluda")
    data = samples.zip_of({**release_files("3.9.5", 6), "cublas.dll": cublas})
    env = ready.installed("--from", ready.file("nightly.zip", data), "--sha256", samples.sha256(data))
    finding = diagnose(ready, env, "dll-missing")
    to_stable, by_hand = finding["fix"].split("; or ")
    assert to_stable.endswith("--release 3.9.5") and by_hand.startswith("add libhipblaslt.dll to the bin folder")
    assert "WinError 126" in ready.import_fails(env)
    follow(ready, env, {"fix": to_stable})


@on_exe
def test_venv_whose_base_python_is_gone(ready):
    env, gone = ready.installed(), ready.path(ready.folder / "Python311")
    config = (env / "pyvenv.cfg").read_bytes()
    write_tree(env, {"pyvenv.cfg": f"home = {gone}\r\nversion = 3.11.9\r\n"})
    finding = diagnose(ready, env, "base-python-missing")
    assert gone in finding["message"] and finding["fix"].startswith("install Python 3.11 into that folder")
    assert "No Python at" in ready.python(env, "", code=103).err
    follow(ready, env, finding, lambda: write_tree(env, {"pyvenv.cfg": config}))


@on_exe
def test_hip_path_that_ends_in_bin_serves_the_hook_as_it_does_doctor(pc):
    env, sdk = pc.installed("--rocm", 6), pc.sdk(folder=pc.folder / "sdk")
    follow(pc, env, {"fix": ""}, variables={"HIP_PATH": pc.path(sdk / "bin") + "\\"})


def test_dll_that_only_torchs_extension_module_imports(ready):
    env = ready.installed(torch=samples.torch(extra={"torch_python.dll": dll(exports={"init": 0})}))
    write_tree(env / SITE, {"torch/_C.cp311-win_amd64.pyd": dll({"torch_python.dll": ["init"]})})
    write_tree(env / SITE, {"pip/__init__.py": ""})
    assert ready.findings("doctor", env) == []
    (env / LIB / "torch_python.dll").unlink()
    assert diagnose(ready, env, "dll-missing")["chain"].endswith("pyd -> torch_python.dll (not found)")
    fix, then = [line for line in ready.run("doctor", env, code=1).out.splitlines() if line.startswith("  ")][1:3]
    assert fix.endswith("/cu118") and then.startswith("  then: zludapack repair")


@on_exe
@pytest.mark.parametrize(
    "imports, code",
    [({"libomp140.x86_64.dll": ["omp"]}, "dll-missing"), ({"cublas64_11.dll": ["cublasNew"]}, "export-missing")],
    ids=["never shipped", "not in ZLUDA"],
)
def test_torch_that_asks_for_what_nobody_has_is_swapped(ready, imports, code):
    env = ready.installed(torch=samples.torch("2.4.0+cu118", extra={"fbgemm.dll": dll(imports)}))
    finding = diagnose(ready, env, code)
    assert "torch==2.4.1+cu118" in finding["fix"]
    follow(ready, env, finding)


def test_sdk_that_fits_is_there_but_another_is_bound(ready):
    env = ready.installed("--release", "3.8.4", "--ignore-compatibility")
    ready.sdk("6.1")
    finding = diagnose(ready, env, "hip-sdk-mismatch")
    assert "is set to use 6.2" in finding["message"]
    ready.run(*[word.strip("\"'") for word in shlex.split(finding["fix"], posix=False)[1:]])
    assert ready.findings("doctor", env) == []


def test_kernel_pack_does_not_block_the_move_to_another_rocm(ready):
    env = ready.installed("--rocblas", write_tree(ready.folder / "pack", samples.kernels("gfx1030")))
    shutil.rmtree(ready.sdk_folder)
    ready.sdk("5.7")
    follow(ready, env, diagnose(ready, env, "hip-sdk-mismatch"))


def test_hip_sdk_mismatch(ready):
    env = ready.installed("--release", "3.8.4", "--ignore-compatibility")
    lib = "torch\\lib\\" if ready.is_windows else "torch/lib/"
    assert ready.run("doctor", env, code=1).out.splitlines()[2:5] == [
        "error[hip-sdk-mismatch]: ZLUDA 3.8.4 for ROCm 6 needs HIP SDK 6.1, and this PC has 6.2",
        f"  {lib}caffe2_nvrtc.dll -> nvrtc64_112_0.dll -> hiprtc0601.dll (not found; the SDK has hiprtc0602.dll)",
        f"  fix: zludapack install {ready.path(env)} --release 3.9.5",
    ]
    cure(ready, env, "hip-sdk-mismatch")
    shutil.rmtree(ready.sdk_folder)
    ready.sdk("5.7")
    cure(ready, env, "hip-sdk-mismatch")


@on_exe
def test_hip_sdk_missing(ready):
    env = ready.installed()
    shutil.rmtree(ready.sdk_folder)
    cure(ready, env, "hip-sdk-missing", by_hand=ready.sdk)


@on_wine
def test_hip_runtime_missing(ready):
    env = ready.installed()
    ready.system_file("amdhip64_6.dll", None)
    ready.set_gpus(ready.sdk_folder, [])
    assert "driver" in cure(ready, env, "hip-runtime-missing", by_hand=ready.sdk)["fix"]


@on_wine
def test_vc_runtime_missing(ready):
    env, original = ready.installed(layout="embedded"), (ready.system / "msvcp140.dll").read_bytes()
    ready.system_file("msvcp140.dll", None)
    assert (
        "vc_redist"
        in cure(ready, env, "vc-runtime-missing", by_hand=lambda: ready.system_file("msvcp140.dll", original))["fix"]
    )


@on_wine
def test_store_python(ready):
    base, env = ready.env("WindowsApps/Python", "plain", torch=False), ready.installed("--no-hook")
    on_path = {"WINEPATH": f"{ready.path(env / 'zluda')};{ready.path(ready.sdk_folder / 'bin')}"}
    diagnose(ready, env, "hook-disabled", "warning", variables=on_path)
    assert ready.who_answers(env, variables=on_path)["cublas"] == 395
    # A Store app's search leaves out PATH, as this call makes any program's.
    store_rules = "import ctypes; ctypes.windll.kernel32.SetDefaultDllDirectories(0x1000)\n"
    write_tree(env, {"pyvenv.cfg": f"home = {ready.path(base)}\n", f"{SITE}/store.pth": store_rules})
    cure(ready, env, "store-python", variables=on_path)


@on_wine
def test_driver_too_new(pc):
    pc.sdk("6.1"), pc.sdk("6.2")
    env = pc.installed("--release", "3.8.4")
    pc.registry(DISPLAY, ProviderName="Advanced Micro Devices, Inc.", DriverVersion="32.0.13031.8021")
    assert pc.findings("doctor", env) == []
    pc.host.run("reg", "add", DISPLAY, "/v", "DriverVersion", "/d", "32.0.21001.9024", "/f")
    follow(pc, env, diagnose(pc, env, "driver-too-new"))
    patched = pc.env("patched")
    script_patch(patched, "3.8.4")
    assert ("driver-too-new", "error") in pc.findings("doctor", patched)


@on_exe
def test_gpu_missing(ready):
    env = ready.installed()
    assert (
        "HIP_VISIBLE_DEVICES=1"
        in diagnose(ready, env, "gpu-missing", variables={"HIP_VISIBLE_DEVICES": "1"})["message"]
    )
    ready.set_gpus(ready.sdk_folder, [])
    ready.sdk("5.7")
    follow(ready, env, diagnose(ready, env, "gpu-missing"))


@on_exe
def test_igpu_selected(ready):
    env = ready.installed()
    ready.set_gpus(ready.sdk_folder, [IGPU, RX_6800])
    follow(ready, env, diagnose(ready, env, "igpu-selected"))
    assert ready.evaluate(env, "os.getenv('HIP_VISIBLE_DEVICES')") == "1"


@on_exe
def test_rocblas_kernels_missing(ready):
    env = ready.installed()
    ready.set_gpus(ready.sdk_folder, [RX_6700])
    offer_kernels(ready, "gfx1031", "6.2")
    follow(ready, env, diagnose(ready, env, "rocblas-kernels-missing"))


def test_users_name_is_hidden_and_the_fix_still_runs(ready):
    env = ready.env(ready.home / "my app")
    ready.cleanup.callback(shutil.rmtree, env)
    for flags in ([], ["--json"]):
        assert ready.home.name not in ready.run("doctor", env, *flags, code=1).out
    cure(ready, env, "not-installed", NO_GPU)


@pytest.mark.on("linux")
def test_home_folder_is_hidden_only_at_the_start_of_a_path(ready):
    env = ready.env(ready.folder / "backup" / ready.home.relative_to("/") / "app")
    finding = diagnose(ready, env, "not-installed")
    assert "~" not in finding["message"] + finding["fix"]
    follow(ready, env, finding)


def by_objdump(path):
    text = finish(["x86_64-w64-mingw32-objdump", "-p", path], check=True).stdout.decode(errors="replace")
    facts = set()
    for name, table in re.findall(r"DLL Name: (\S+)\n.*\n((?:\t.*\n)*)", text):
        for row in map(str.split, table.splitlines()):
            is_ordinal = len(row[0]) == 16 and row[0][0] == "8"
            facts.add(f"import {name} " + (f"#{int(row[0][-4:], 16)}" if is_ordinal else row[-1]))
    for ordinal, target in re.findall(r"\+base\[ *(\d+)\] \w+ (?:Export RVA|Forwarder RVA -- (\S+))", text):
        facts |= {f"ordinal {ordinal}", f"forward {ordinal} {target}"} if target else {f"ordinal {ordinal}"}
    names = text.partition("[Ordinal/Name Pointer] Table")[2].partition("\n\n")[0]
    return facts | {f"name {line.split()[-1]}" for line in names.splitlines() if line.startswith("\t[")}


@on_wine
def test_pe_reader_agrees_with_objdump(pc):
    pc.need_python()
    wines = [
        pc.system / f"{name}.dll"
        for name in ("kernel32", "user32", "shlwapi", "ws2_32", "comctl32", "msvcp140", "oleaut32")
    ]
    pythons = [*(DEV_CACHE / "windows-python").glob("[pvmu]*.dll"), *(DEV_CACHE / "windows-python/DLLs").glob("*.pyd")]
    for path in wines + pythons:
        ours = finish([built("linux/tests/pe_dump"), path]).stdout.decode().splitlines()
        # Installing on Linux corrupts conda's _tkinter.pyd, and then neither can read it.
        assert set(ours) == by_objdump(path) and ours or path.name == "_tkinter.pyd", path
