"""Whole runtimes, from a tree or from Python's zip and wheels."""

import json
import os
import threading

import pytest

from support import samples
from support.hosts import ROOT, built, finish
from support.pc import LIB, SITE, pip_install, script_patch, snapshot
from support.samples import ALIASES, NVIDIA, package, sha256, write_tree, zip_of

NAME = "win32-x64-rocm6-py3.11.tar.br"
TORCH = "torch-2.7.1+cu118-cp311-cp311-win_amd64.whl"
TOOL = {
    "tool/__init__.py": "",
    "tool-1.0.data/purelib/tool/pure.py": "",
    "tool-1.0.data/scripts/tool.py": "#!python\n",
    "tool-1.0.data/data/share/tool.txt": "",
    "tool-1.0.data/headers/tool.h": "",
}


def pin_python(pc, version="3.11.9"):
    files = {
        name: data for name, data in snapshot(pc.env("python", "embedded", torch=False)).items() if data is not None
    }
    data = zip_of(files, method=0)
    url = pc.server.add(f"/python-{version}-embed-amd64.zip", data)
    pc.add_to_manifest(f'[[python]]\nversion = "{version}"\nurl = "{url}"\nsha256 = "{sha256(data)}"\n')
    return data


def locked(pc, name, wheels, more=""):
    entries = [
        f'{{ url = "{pc.server.add("/" + file, data)}", hashes = {{ sha256 = "{sha256(data)}" }} }}'
        for file, data in wheels.items()
    ]
    return f'\n[[packages]]\nname = "{name}"\n{more}\nwheels = [{", ".join(entries)}]\n'


def lock_file(pc, text=""):
    wheels = {
        TORCH.replace("311", "312"): b"no",
        TORCH: zip_of(samples.torch()),
        TORCH.replace("win_amd64", "linux_x86_64"): b"no",
    }
    return pc.file(
        "pylock.toml", 'lock-version = "1.0"\nrequires-python = ">=3.9"\n' + locked(pc, "torch", wheels) + text
    )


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
    ready.run("pack", "--base", ready.env("base", "embedded"), "--rocm", 6, "--quality", 1)
    ready.run("unpack", f"dist/{NAME}", "app")
    env, nvidias = ready.folder / "app", samples.torch()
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
        assert "pip install --force-reinstall --no-deps torch==2.7.1" in ready.refuses(5, env, *command).hint
    assert "zludapack unpack" in ready.refuses(2, ready.env(), "install", "--from", f"dist/{NAME}").hint

    pip_install(env)
    ready.run("uninstall", env)
    assert snapshot(env / SITE) == snapshot(write_tree(ready.folder / "expected", nvidias))


def test_shared_work_and_jobs_do_not_change_the_bytes(pc):
    base = write_tree(pc.env("base", "embedded"), {"big": os.urandom(1 << 20) * 20})
    pc.run("pack", "--base", base, "--quality", 1, "--jobs", 3)
    pc.run("pack", "--base", base, "--quality", 1, "--jobs", 1, "--cell", NAME, "-o", "alone")
    assert (pc.folder / "dist" / NAME).read_bytes() == (pc.folder / "alone" / NAME).read_bytes()
    pc.run("verify", "dist/win32-x64-rocm5-py3.11.tar.br")


def test_unfit_bases_are_refused(ready):
    assert "venv" in ready.run("pack", "--base", ready.env(), code=5).error
    assert (
        "already patched" in ready.run("pack", "--base", ready.installed(name="ours", layout="embedded"), code=5).error
    )
    base = ready.env("base", "embedded")
    ready.run("pack", "--base", base, "-o", base / "dist", code=2)
    script_patch(base)
    assert "already patched" in ready.run("pack", "--base", base, code=5).error
    pip_install(base, samples.torch("2.8.0+cu128", "12.8"))
    assert "CUDA 12.8" in ready.run("pack", "--base", base, code=5).error


def test_assembled_from_a_lock_file(ready):
    pin_python(ready)
    more = locked(
        ready,
        "tool",
        {"tool-1.0-py3-none-any.whl": zip_of(package("tool", "1.0", TOOL))},
        "marker = \"os_name == 'nt'\"",
    )
    more += locked(ready, "triton", {"triton-1-py3-none-any.whl": b"no"}, "marker = \"sys_platform == 'linux'\"")
    more += '\n[[packages]]\nname = "Auto.GPTQ"\nsdist = { url = "http://127.0.0.1/a.tar.gz" }\n'
    extension = package("auto_gptq", "0.7", {"gptq/__init__.py": "", "gptq/tests/big.bin": "x", "gptq/a.lib": "x"})
    wheel = ready.file("auto_gptq-0.7-cp39-abi3-win_amd64.whl", zip_of(extension))
    flags = ["--lock", lock_file(ready, more), "--wheel", wheel, "--exclude-files", "*.lib", "gptq\\tests"]
    ready.run("pack", "--python", "3.11.9", "--rocm", 6, "--quality", 1, *flags)
    ready.run("unpack", "dist/win32-x64-rocm6-py3.11.9.tar.br", "app")

    env = ready.folder / "app"
    laid_down = [f"{SITE}/tool/pure.py", "Scripts/tool.py", "share/tool.txt", "Include/tool/tool.h"]
    assert all((env / name).is_file() for name in laid_down) and list(snapshot(env / SITE / "gptq")) == ["__init__.py"]
    assert "a.lib" not in (env / SITE / "auto_gptq-0.7.dist-info/RECORD").read_text()
    assert (env / SITE / "tool-1.0.dist-info/INSTALLER").read_text() == "zludapack\n"
    inputs = json.loads((env / "zludapack.json").read_text())["inputs"]
    assert [(i["name"][:6], i["license"]) for i in inputs] == [
        ("python", "PSF-2.0"),
        ("auto_g", "BSD"),
        ("tool-1", "BSD"),
        ("torch-", "BSD"),
    ]
    if ready.is_windows:
        assert ready.who_answers(env)["cublas"] == 395
        assert ready.pip(env, "list", "--format=freeze").out.split() == [
            "auto_gptq==0.7",
            "tool==1.0",
            "torch==2.7.1+cu118",
        ]
        ready.pip(env, "uninstall", "-y", "tool")
        assert not any((env / name).exists() for name in laid_down)


@pytest.mark.on("linux")
def test_wheels_download_in_parallel_and_a_python_zip_is_recognised(pc):
    python, both = pc.file("any name.zip", pin_python(pc)), threading.Barrier(2, timeout=30)
    lock = lock_file(pc, locked(pc, "tool", {"tool-1.0-py3-none-any.whl": zip_of(package("tool", "1.0", TOOL))}))
    for path in (f"/{TORCH}", "/tool-1.0-py3-none-any.whl"):
        pc.server.scripts[path] = [lambda handler: (both.wait(), handler.serve())]
    assert "py3.11.9.tar.br" in pc.run("pack", "--python", python, "--lock", lock, "--retries", 0, "--rocm", 6).out


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "text, message",
    [
        ('sdist = { url = "http://127.0.0.1/x.tar.gz" }', "has odd, which comes only as source"),
        (
            'wheels = [{ url = "http://127.0.0.1/odd-1-py3-none-any.whl", hashes = {} }]',
            "has odd, whose wheel has no SHA-256",
        ),
        ('wheels = [{ path = "odd-1-cp39-cp39-win_amd64.whl" }]', "no wheel for Python 3.11 on win_amd64"),
    ],
)
def test_package_that_cannot_be_used_is_refused_by_name(pc, text, message):
    pin_python(pc)
    result = pc.run(
        "pack", "--python", "3.11.9", "--lock", lock_file(pc, f'[[packages]]\nname = "odd"\n{text}\n'), code=2
    )
    assert message in result.error and "--wheel" in result.hint


@pytest.mark.on("linux")
def test_wheels_are_checked(pc):
    pin_python(pc)
    flags = ["pack", "--python", "3.11.9", "--rocm", 6]
    for change, message in [
        ({"torch/version.py": "#"}, "does not match its RECORD"),
        ({"torch/new.py": ""}, "is not in its RECORD"),
    ]:
        assert message in pc.run(*flags, "--wheel", pc.file(TORCH, zip_of({**samples.torch(), **change})), code=3).error
    assert "not a wheel for Python 3.11" in pc.run(*flags, "--wheel", TORCH.replace("311", "312"), code=2).error
    archive = 'lock-version = "1.0"\n[[packages]]\nname = "torch"\n'
    archive += f'archive = {{ path = "{TORCH}", hashes = {{ sha256 = "%s" }} }}'
    assert (
        "not the expected file" in pc.run(*flags, "--lock", pc.file("pylock.toml", archive % ("0" * 64)), code=3).error
    )
    data = pc.file(TORCH, zip_of(samples.torch())).read_bytes()
    pc.run(*flags, "--lock", pc.file("pylock.toml", ("\ufeff" + archive % sha256(data)).replace("\n", "\r\n")))


@pytest.mark.on("linux")
def test_example_recipe(pc):
    recipe = ROOT / "examples/runtime/recipe.toml"
    cells = pc.run("matrix", "--manifest", recipe).json["include"]
    assert [cell["name"] for cell in cells] == [f"win32-x64-rocm{n}-py3.12.10.tar.br" for n in (5, 6)]
    # Offline, it gets as far as asking for its first download: so the recipe and its lock file are sound.
    pc.run("fetch")
    pc.add_to_manifest(
        recipe.read_text().replace("format = 1", "").replace('"pylock.toml"', f"'{recipe.parent}/pylock.toml'")
    )
    assert "python-3.12.10-embed-amd64.zip" in pc.run("pack", "--offline", code=4).error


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
