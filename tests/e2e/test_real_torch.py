"""The main jobs on real Windows torch and NVIDIA's real DLLs. ZLUDA, the SDK and the driver are still stand-ins."""

import csv
import shutil
import zipfile
import zlib

import pytest

from support import wheels
from support.hosts import ROOT, finish
from support.maker import CHANNEL, make_keys
from support.pc import LIB, SITE, compiled_stand_in, release_files
from support.real import TORCH_NEEDS, digests, hash_of
from support.samples import ALIASES, FROM_DRIVER, FROM_SDK, sha256, zip_of
from support.torch_index import put, torch as stand_in_torch

# In one process, so that uv unpacks torch once, and only one test at a time holds gigabytes.
pytestmark = [pytest.mark.on("exe"), pytest.mark.real, pytest.mark.xdist_group("real torch")]

APP = """
import ctypes, numpy, torch
from torch.nn.attention import SDPBackend, sdpa_kernel

def loaded(name):
    windows = ctypes.WinDLL("kernel32")
    windows.GetModuleHandleW.restype = ctypes.c_void_p
    return ctypes.CDLL(name, handle=windows.GetModuleHandleW(name))

def compile_kernel():
    nvrtc, program, size = ctypes.CDLL(os.environ["ZLUDA_NVRTC_LIB"]), ctypes.c_void_p(), ctypes.c_size_t()
    source = b'extern "C" __global__ void twice(float* x) { *x *= 2; }'
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None) == 0
    assert nvrtc.nvrtcCompileProgram(program, 0, None) == 0 == nvrtc.nvrtcGetPTXSize(program, ctypes.byref(size))
    nvrtc.nvrtcGetPTX(program, ptx := ctypes.create_string_buffer(size.value))
    return ptx.value.decode()

cuda = torch.backends.cuda
torch.backends.cudnn.enabled = True
cuda.enable_flash_sdp(True), cuda.enable_mem_efficient_sdp(True), cuda.enable_cudnn_sdp(True)
with sdpa_kernel([SDPBackend.FLASH_ATTENTION]):
    switches = [torch.backends.cudnn.enabled, cuda.flash_sdp_enabled(), cuda.mem_efficient_sdp_enabled(),
                cuda.cudnn_sdp_enabled(), cuda.math_sdp_enabled()]
seen = {
    "version": torch.__version__,
    "product": (torch.tensor([[1.0, 2], [3, 4]]) @ torch.from_numpy(numpy.float32([[5, 6], [7, 8]]))).tolist(),
    "switches": switches,
    "cublas": loaded("cublas64_11.dll").cublasCreate_v2(),
    "rocblas": loaded("cublas64_11.dll").cublasSgemm_v2(),
    "runtime": loaded("nvcuda.dll").cuInit(),
    "nvrtc compiles": ".entry twice" in compile_kernel(),
}
"""


def assert_app_runs_through_zluda(real, env):
    assert real.evaluate(env, "seen", APP) == {
        "version": wheels.CU118,
        "product": [[19, 22], [43, 50]],
        # Flash attention reads as the app has set it, since that choice holds for the CPU.
        "switches": [False, True, False, False, True],
        "cublas": 395,
        "rocblas": FROM_SDK,
        "runtime": FROM_DRIVER,
        "nvrtc compiles": True,
    }
    assert "first run" in real.pc.last.err


def lock_by_uv(real, env):
    """uv resolves torch's own requirements, and writes `file:` URLs."""
    lock = real.pc.folder / "pylock.toml"
    pins = [f"{name}=={wheels.pin(name).version}" for name in TORCH_NEEDS]
    folders = ["--find-links", wheels.cu118_torch().parent, "--find-links", wheels.FOLDER]
    wanted = real.pc.file("requirements.in", f"torch=={wheels.CU118}\nnumpy\n")
    limits = real.pc.file("constraints.txt", "\n".join(pins))
    real.uv_pip(env, "compile", wanted, "-c", limits, "--python-version", "3.11", "--no-index", *folders, "-o", lock)
    return lock


def packages_in(tree):
    """Without the notes that each installer keeps for itself, and the bytecode that Python may have written."""
    own = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json")
    return {
        name: digest
        for name, digest in tree.items()
        if "__pycache__" not in name and not (".dist-info/" in name and name.endswith(own))
    }


def test_runtime_packed_from_real_wheels_has_uvs_tree_and_multiplies(ready, real):
    by_uv = real.env()
    real.python_zip()
    real.run("pack", "--python", "3.11.9", "--rocm", 6, "--lock", lock_by_uv(real, by_uv), "--quality", 0)
    real.run("unpack", "dist/win32-x64-rocm6-py3.11.9.tar.br", "my app é")
    env = ready.folder / "my app é"

    ours, expected = packages_in(digests(env / SITE)), packages_in(digests(by_uv / SITE))
    expected["torch/lib/nvrtc_cuda.dll"] = expected["torch/lib/nvrtc64_112_0.dll"]
    for alias, source in ALIASES.items():
        assert (env / LIB / alias).read_bytes() == release_files("3.9.5", 6)[source]
        del ours[f"torch/lib/{alias}"], expected[f"torch/lib/{alias}"]
    assert {name: digest for name, digest in ours.items() if not name.startswith(("_zluda", "zluda"))} == expected

    assert real.findings("status", env) == real.findings("doctor", env) == []
    assert_app_runs_through_zluda(real, env)


def test_the_example_app_is_shipped_started_updated_and_rolled_back(ready, real):
    real.python_zip()
    project = shutil.copytree(ROOT / "examples/app", ready.folder / "project")
    lock = lock_by_uv(real, real.python("resolver", "uv"))
    secret, public = make_keys(ready)
    recipe = (project / "app.toml").read_text().replace("https://example.org", ready.server.url)
    channel = f"{ready.server.url}/paint/releases/latest/download/{CHANNEL}"

    def publish(version, *flags):
        manifest = ready.file("project/app.toml", ready.manifest.read_text() + recipe.replace("1.0.0", version))
        flags += ("--python", "3.11.9", "--quality", 1, "--sign", secret, "-o", version)
        flags += ("--lock", lock, "--config", "variant:zluda")
        assert "warning" not in real.run("pack", "--manifest", manifest, *flags).err.replace("warning: no variant", "")
        for path in (ready.folder / version).glob("paint-*"):
            ready.server.add(f"/paint/releases/latest/download/{path.name}", path.read_bytes())
        return next((ready.folder / version).glob("*.tar.br"))

    def centre_and_corner():
        ready.execute("cmd", "/c", "paint.cmd", "my picture.png", "--size", 9, cwd=tree, timeout=900)
        rows = zlib.decompress((tree / "my picture.png").read_bytes()[41:-16])
        return rows[4 * 10 + 5], rows[1]

    first, tree = publish("1.0.0"), ready.folder / "my app é"
    real.run("unpack", channel, tree, "--key", public)
    assert centre_and_corner() == (255, 0)

    script = project / "src/main.py"
    script.write_text(script.read_text().replace("stayed * 255 / steps", "255 - stayed * 255 / steps"))
    second = publish("1.1.0", "--previous", first.parent)
    result = ready.execute("cmd", "/c", "update.cmd", "--json", cwd=tree, timeout=900).json
    assert result["to"] == "1.1.0" and result["downloaded"] < second.stat().st_size * 0.02
    assert centre_and_corner() == (0, 255)
    real.run("verify", tree)

    real.run("rollback", tree)
    assert centre_and_corner() == (255, 0)


def test_install_then_uninstall_gives_back_every_byte(ready, real):
    env = real.env("my app é/venv")
    before, linked = digests(env), {alias: (env / LIB / alias).stat().st_ino for alias in ALIASES}
    assert real.findings("doctor", env) == [("not-installed", "error")]

    assert "already replaced" not in real.run("install", env).err
    for alias, source in ALIASES.items():
        assert (env / LIB / alias).read_bytes() == release_files("3.9.5", 6)[source]
    assert real.findings("status", env) == real.findings("doctor", env) == []

    real.run("uninstall", env)
    assert digests(env) == before
    # They are still the files of uv's cache, so that is whole too.
    assert {alias: (env / LIB / alias).stat().st_ino for alias in ALIASES} == linked
    assert (env / LIB / "cublas64_11.dll").stat().st_nlink > 1


def test_venv_in_preload_mode_runs_and_the_probe_finds_no_gpu(ready, real):
    env = real.env()
    real.run("install", env, "--mode", "preload")
    assert_app_runs_through_zluda(real, env)

    assert real.findings("doctor", env, "--probe", "--probe-timeout", 600) == [("probe-failed", "error")]
    assert "torch.cuda.is_available() is False" in ready.report.out


@pytest.mark.on("wine")
def test_overlay_that_is_simply_extracted_runs_with_nvidias_nvrtc(ready, real):
    env = real.env(layout="plain")
    real.run("pack", "--rocm", 6)
    # tar unlinks a file before it writes, and so spares uv's cache.
    extract = ["bash", "-eo", "pipefail", "-c", "brotli -dc ../dist/win32-x64-rocm6.tar.br | tar x"]
    finish(extract, cwd=env, check=True)
    assert_app_runs_through_zluda(real, env)
    assert real.findings("doctor", env) == []


def test_nvidias_cudart_reaches_our_nvcuda_only_after_the_hook(ready):
    """cudart looks for the driver in System32 alone, so it finds ZLUDA only if that is loaded already."""
    with zipfile.ZipFile(wheels.wheel("nvidia-cuda-runtime-cu11")) as runtime:
        cudart = ready.file("cudart64_110.dll", runtime.read("nvidia/cuda_runtime/bin/cudart64_110.dll"))
    zluda = ready.file(
        "zluda.zip", zip_of({**release_files("3.9.5", 6), "nvcuda.dll": compiled_stand_in("nvcuda.dll")})
    )
    env = ready.installed("--from", zluda, "--release", "3.9.5", "--rocm", 6, "--sha256", sha256(zluda.read_bytes()))
    driver = ready.path(env / "zluda/nvcuda.dll")
    setup = f"import ctypes, torch; cudart = ctypes.CDLL({ready.path(cudart)!r})"
    asked = f"[cudart.cudaGetDeviceCount(ctypes.byref(ctypes.c_int())), ctypes.CDLL({driver!r}).timesInitialised()]"
    stand_ins_answer, no_driver = 100, 35
    assert ready.evaluate(env, asked, setup) == [stand_ins_answer, 1]
    in_reach = f"os.add_dll_directory({ready.path(env / 'zluda')!r}); os.environ['PATH'] += ';' + {driver[:-11]!r}\n"
    assert ready.evaluate(env, asked, in_reach + setup, variables={"ZLUDAPACK_DISABLE": "1"}) == [no_driver, 0]


def assert_torch_is_as_its_record_says(env):
    (record,) = env.glob(f"{SITE}/torch-*.dist-info/RECORD")
    rows = {name: digest for name, digest, _ in csv.reader(record.read_text().splitlines())}
    in_lib = {f"torch/lib/{name}": digest for name, digest in digests(env / LIB).items() if digest}
    assert in_lib == {name: digest for name, digest in rows.items() if name.startswith("torch/lib/")}


def test_uv_and_pip_reinstall_torch_between_our_commands(ready, real):
    env, torch = real.env(wheels=[wheels.cu118_torch()]), wheels.cu118_torch()
    real.run("install", env)

    real.uv_pip(env, "install", "--reinstall", "--no-deps", torch)
    assert real.findings("doctor", env) == [("torch-replaced", "error")]
    real.run("repair", env)
    assert real.findings("doctor", env) == []
    real.run("install", env, "--mode", "preload")
    assert_torch_is_as_its_record_says(env)
    real.run("rollback", env)

    real.pip(env, "install", "--force-reinstall", "--no-deps", "--no-index", "--no-compile", torch)
    assert real.findings("doctor", env) == [("torch-replaced", "error")]
    real.run("rollback", env)
    assert_torch_is_as_its_record_says(env)
    assert [*env.glob("*zluda*"), *env.glob(f"{SITE}/*zluda*")] == []


def test_a_torch_is_swapped_in_and_pip_and_uv_take_it_for_their_own(ready, real):
    env = put(real.env(wheels=list(map(wheels.wheel, TORCH_NEEDS))), stand_in_torch("2.8.0+cu128"))
    before, torch = digests(env), wheels.cu118_torch()
    ready.add_to_manifest(f'[[wheel]]\nname = "{torch.name}"\nsha256 = "{hash_of(torch).hexdigest()}"\n')
    (ready.folder / "index/torch").mkdir(parents=True)
    (ready.folder / "index/torch" / torch.name).symlink_to(torch)
    swap = ["install", env, "--torch", "auto", "--torch-index", real.serve(ready.folder / "index")]

    real.run(*swap)
    for listed in (real.pip(env, "list", "--format", "json"), real.uv_pip(env, "list", "--format", "json")):
        assert {"name": "torch", "version": wheels.CU118} in listed.json
    real.pip(env, "check")
    real.run("rollback", env)
    assert digests(env) == before

    for remove in (lambda: real.pip(env, "uninstall", "-y", "torch"), lambda: real.uv_pip(env, "uninstall", "torch")):
        real.run(*swap, "--mode", "preload")
        remove()
        assert [*env.glob(f"{SITE}/*torch*"), *env.glob("Scripts/*torch*")] == []
        put(env, stand_in_torch("2.8.0+cu128"))


def test_the_start_check_imports_real_torch_and_names_what_it_lacks(real):
    real.pc.sdk()
    folder = real.env("tool/venv").parent
    real.pc.file("tool/app.py", "import model")
    real.pc.file("tool/model.py", "import asyncio, numpy, torch\nasyncio.new_event_loop()\ntorch.ones(2).sum()")
    assert "tool is ready" in real.run("install", folder, "--start", "app.py").out
    real.pc.file("tool/model.py", "import torch\ntorch.cuda.current_device()")
    assert "torch finds no graphics card" in real.run("install", folder, "--start", "app.py", code=1).err
