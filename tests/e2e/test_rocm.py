"""The backend rocm, on stand-ins for AMD's wheels."""

import shutil
import tomllib

import pytest

from support import apps
from support.amd_index import LABELLED, amd_family, device_wheels, libraries, offer_rocm
from support.bare_pc import DISPLAY, bodies_sent, plug_in
from support.pc import LIB, SITE, pip_uninstall, snapshot
from support.samples import sha256, write_tree, zip_of
from support.standalone import fresh_comfyui, offer_packages, offer_pythons
from support.terminal import Terminal
from support.torch_index import PREFIX, Index, family, fit_companions, put, versions_in, wheel

pytestmark = pytest.mark.sanitized
on_linux = pytest.mark.on("linux")
ROCM = ["--backend", "rocm", "--torch", "auto", "--gfx", "gfx1030", "--allow-unpinned"]
PARTS = {"rocm", "rocm_bootstrap", "rocm_sdk_core", "rocm_sdk_libraries"}
DEVICE_FILE = f"{SITE}/torch/.kpack/torch_gfx1030.kpack"


@pytest.fixture
def index(ready):
    index = Index(ready, ["2.3.1", "2.7.1"])
    index.amd = offer_rocm(index, ["gfx1030", "gfx1032", "gfx1100"])
    return index


def app(pc, name="my app/venv"):
    return put(pc.env(name, torch=False), *family("2.9.1+cu130"), *fit_companions())


def devices_in(env):
    return sorted(name for name in versions_in(env) if "_device_" in name)


def devices_for(gfx):
    return sorted(each.name.split("-")[0] for each in device_wheels(gfx))


def test_an_app_goes_from_its_own_torch_to_zluda_to_rocm_and_back(ready, index):
    env = app(ready)
    write_tree(env / SITE, {"torch/lib/notes.txt": "the user's"})
    own = snapshot(env)
    ready.run("install", env, "--torch", "auto")
    on_zluda = {name: data for name, data in snapshot(env).items() if not name.startswith(".zludapack")}

    installed = ready.run("install", env, *ROCM, "--json").json["installed"]
    assert (installed["backend"], installed["release"], installed["mode"]) == ("rocm", None, None)
    assert versions_in(env).items() >= LABELLED.items() and versions_in(env).keys() >= PARTS
    assert devices_in(env) == devices_for("gfx1030") and (env / SITE / "rocm_sdk/__init__.py").exists()
    assert not (env / "zluda").exists() and not (env / LIB / "cublas64_11.dll").exists()
    assert ready.findings("status", env) == ready.findings("doctor", env) == []
    assert ready.run("install", env, "--torch", "auto", "--json").json["changed"] is False

    shutil.rmtree(ready.cache)
    assert ready.run("rollback", env, "--json").json["installed"]["backend"] == "zluda"
    assert {name: data for name, data in snapshot(env).items() if not name.startswith(".zludapack")} == on_zluda
    assert ready.findings("status", env) == []
    ready.run("rollback", env)
    assert snapshot(env) == own


@on_linux
@pytest.mark.on("linux")
def test_the_menu_of_an_app_on_rocm_offers_zluda(ready, index):
    env = app(ready)
    ready.run("install", env, *ROCM)
    user = Terminal(ready, "setup", env, "--gfx", "gfx1030")
    user.answer("to leave:", "")
    assert user.end() == 0 and "Change to ZLUDA" in user.text


def test_zluda_after_rocm_takes_all_of_amds_packages_away(ready, index):
    env = app(ready)
    own = snapshot(env)
    ready.run("install", env, *ROCM)
    assert ready.refuses(5, env, "install", "--release", "3.9.5", "--json").json["error"]["code"] == "torch-rocm"
    ready.refuses(2, env, "install", *ROCM, "--release", "3.9.5")
    ready.run("install", env, "--backend", "zluda", "--torch", "auto")
    assert not devices_in(env) and not PARTS & versions_in(env).keys() and not (env / DEVICE_FILE).exists()
    assert ready.findings("status", env) == []
    ready.run("uninstall", env)
    assert snapshot(env) == own


@on_linux
def test_an_unpinned_wheel_needs_a_yes_and_must_be_the_same_the_next_time(ready, index):
    env = app(ready)
    refusal = ready.refuses(2, env, "install", *ROCM[:-1])
    assert "--allow-unpinned" in refusal.hint and not bodies_sent(ready)
    torch = index.amd["torch"]
    hashes = ready.run("install", env, *ROCM, "--json").json["installed"]["first_hashes"]
    assert hashes[torch.name] == sha256(torch.data) and not any(name.startswith("rocm-") for name in hashes)

    (ready.cache / "v1" / sha256(torch.data)).unlink()
    index.add(torch, has_hash=False, data=zip_of(torch.files, method=0))
    assert "is not the expected file" in ready.refuses(3, app(ready, "other/venv"), "install", *ROCM).err


def with_another_file(each):
    name = next(iter(each.files))
    return zip_of({**each.files, name: "x" * len(each.files[name])})


@on_linux
@pytest.mark.parametrize(
    "package, spoil, code, words",
    [
        ("rocm", lambda each: each.data + b"\0", 3, "SHA-256"),
        ("rocm-sdk-core", with_another_file, 3, "SHA-256"),
        ("amd-torch-device-gfx1030", with_another_file, 3, "torch_gfx1030.kpack"),
        ("amd-torch-device-gfx1030", None, 5, "amd-torch-device-gfx1030"),
    ],
)
def test_a_bad_or_missing_wheel_changes_nothing_and_is_not_remembered(ready, index, package, spoil, code, words):
    env, each = app(ready), index.amd[package]
    if spoil:
        index.add(each, has_hash=False, data=spoil(each))
    else:
        del ready.server.files[f"{PREFIX}/{package}/"]
    assert words in ready.refuses(code, env, "install", *ROCM).error
    index.add(each, has_hash=False)
    ready.run("install", env, *ROCM)


@on_linux
def test_another_index_without_hashes_is_refused_even_with_the_flag(ready, index):
    # This name is not loopback's by its spelling, and the PC's proxy serves it.
    variables = {"ZLUDAPACK_TORCH_INDEX": "http://wheels.example" + PREFIX, "http_proxy": ready.server.url}
    result = ready.refuses(2, app(ready), "install", *ROCM, "--json", variables=variables)
    assert not bodies_sent(ready), result.err


@on_linux
def test_a_lost_device_wheel_or_file_is_noticed_and_the_advice_brings_it_back(ready, index):
    env = app(ready)
    ready.run("install", env, *ROCM)
    whole = snapshot(env / SITE)
    (env / DEVICE_FILE).unlink()
    assert [severity for _, severity in ready.findings("doctor", env)] == ["error"]
    ready.run("repair", env)
    assert snapshot(env / SITE) == whole

    (env / DEVICE_FILE).unlink()
    shutil.rmtree(next((env / SITE).glob("amd_torch_device_*")))
    assert ready.findings("status", env) == [("device-wheel-missing", "error")]
    assert "--torch auto" in ready.report.out
    ready.run("install", env, "--torch", "auto")
    assert snapshot(env / SITE) == whole and ready.findings("status", env) == []


@on_linux
def test_another_card_gets_only_its_device_wheels_and_prune_keeps_the_users_files(ready, index):
    env = app(ready)
    ready.run("install", env, *ROCM)
    write_tree(env / SITE, {"torch/.kpack/mine.txt": "the user's"})
    ready.server.requests.clear()
    ready.run("install", env, "--torch", "auto", "--gfx", "gfx1100", "--allow-unpinned")
    assert set(devices_in(env)) >= set(devices_for("gfx1100")) and ready.findings("status", env) == []
    assert all("device" in path for path in bodies_sent(ready))
    ready.run("prune", env)
    assert b"the user's" in snapshot(env).values() and ready.findings("status", env) == []
    assert not (env / ".zludapack/aside").exists()


@on_linux
def test_a_card_that_amd_does_not_serve_is_refused(ready, index):
    refusal = ready.refuses(5, app(ready), "install", *ROCM[:-2], "gfx803", "--json").json["error"]
    assert refusal["code"] == "card-unserved" and not bodies_sent(ready)


@pytest.mark.on("wine")
def test_a_rocm_torch_of_the_users_is_checked_and_left_alone(ready, index):
    env = put(ready.env(torch=False), *amd_family(), *libraries(), wheel("rocm", "10.0.0"), *fit_companions())
    plug_in(ready, "AMD Radeon RX 6800", "1002:73bf")
    assert ready.findings("doctor", env) == [("device-wheel-missing", "error")]
    put(env, *device_wheels("gfx1030"))
    assert ready.findings("doctor", env) == []
    before = snapshot(env / SITE)
    assert ready.run("install", env, "--json").json["installed"]["backend"] == "rocm"
    assert before.items() <= snapshot(env / SITE).items() and not bodies_sent(ready)
    ready.run("uninstall", env)
    assert snapshot(env / SITE) == before


@on_linux
def test_another_torch_from_pip_is_a_problem_that_install_ends(ready, index):
    env = app(ready)
    ready.run("install", env, *ROCM)
    pip_uninstall(env)
    put(env, family("2.8.0+cu128")[0])
    assert ("torch-cuda-unsupported", "error") in ready.findings("status", env)
    ready.run("install", env, "--torch", "auto")
    assert versions_in(env)["torch"] == LABELLED["torch"] and ready.findings("status", env) == []


@on_linux
def test_pin_prints_entries_that_make_the_flag_needless(ready, index):
    printed = ready.run("pin", "--backend", "rocm", "--gfx", "gfx1030", "--python", "3.11").out
    pins = {each["name"]: each["sha256"] for each in tomllib.loads(printed)["wheel"]}
    wanted = [each for name, each in index.amd.items() if "gfx" not in name or "gfx1030" in name]
    assert pins == {each.name: sha256(each.data) for each in wanted}
    ready.add_to_manifest("".join(f"[[wheel]]{each}" for each in printed.split("[[wheel]]")[1:] if "torch" in each))
    assert ready.run("install", app(ready), *ROCM[:-1], "--json").json["installed"]["first_hashes"] == {}


@on_linux
def test_auto_takes_rocm_only_for_an_app_that_zluda_cannot_serve(ready, index):
    offer_pythons(ready)
    offer_packages(ready)
    older_sdk = ready.sdk("5.7")

    def plan(requirements, gfx, code=0):
        folder = fresh_comfyui(ready, requirements, version="0.7.0")
        flags = ["--gfx", gfx, "--allow-unpinned", "--json"]
        return ready.run("install", folder, "--auto", "--python", "auto", *flags, code=code).json

    error = plan("torch==2.11.0", "gfx803", 5)["error"]
    assert (
        "needs torch 2.11.0" in error["message"] and "up to 2.3.1" in error["message"] and "rocm" not in error["hint"]
    )
    assert error["message"].endswith("AMD's own PyTorch has no build for that card")
    shutil.rmtree(older_sdk)
    error = plan("torch==2.11.0", "gfx1030", 5)["error"]
    assert "--backend rocm" in error["hint"] and "--torch 2.13.0" in error["hint"] and not index.downloads()
    assert plan("torch>=2.8", "gfx1030")["installed"]["backend"] == "rocm"
    shutil.rmtree(ready.folder / "my apps")
    assert plan("torch", "gfx1030")["installed"]["backend"] == "zluda"


@pytest.mark.on("exe")
def test_a_portable_app_gets_only_what_this_torch_needs_of_the_hook(ready, index):
    plug_in(ready, "AMD Radeon RX 6800", "1002:73bf")
    folder, env = apps.portable_comfyui(ready, torch=False)
    put(env, *family("2.9.1+cu130"), *fit_companions())
    result = ready.run("install", folder, "--auto", "--backend", "rocm", "--allow-unpinned", "--json").json
    assert result["start_check"] == "passed"
    assert "--disable-cuda-malloc" not in apps.start(ready, folder / "start-with-zluda.cmd")["arguments"]
    seen = "[sys.modules['_zludapack.adapt'].applied, torch.switches['cudnn'], torch.compile(0), dict(os.environ)]"
    groups, has_cudnn, compiled, variables = ready.evaluate(env, seen)
    assert (groups, has_cudnn, compiled) == (["app", "packages"], True, "compiled")
    assert variables["MIOPEN_FIND_MODE"] == "2" and "DISABLE_ADDMM_CUDA_LT" not in variables

    other = ready.file(family("2.8.0+cu128")[0].name, family("2.8.0+cu128")[0].data)
    before = snapshot(env / SITE / "torch")
    command = [ready.host.pip_wheel / "pip", "--isolated", "install", "--no-index", "--no-deps", other]
    refusal = ready.execute(ready.python_of(env), *command, code=None)
    assert snapshot(env / SITE / "torch") == before and "only builds for ROCm" in refusal.err, refusal.err


@pytest.mark.on("wine")
def test_a_new_card_is_noticed_and_auto_follows_it(ready, index):
    plug_in(ready, "AMD Radeon RX 6800", "1002:73bf")
    folder, env = apps.portable_comfyui(ready, torch=False)
    ready.run("install", folder, "--auto", "--backend", "rocm", "--allow-unpinned")
    ready.host.run("reg", "add", rf"{DISPLAY}\0010", "/v", "MatchingDeviceId", "/d", r"PCI\VEN_1002&DEV_744C", "/f")
    assert "error" in dict(ready.findings("doctor", folder)).values()
    fix = next(each["fix"] for each in ready.report.json["findings"] if each["severity"] == "error")
    assert "--upgrade" in fix
    ready.run("install", folder, "--auto", "--upgrade", "--allow-unpinned")
    assert (
        set(devices_in(env)) >= set(devices_for("gfx1100"))
        and "error" not in dict(ready.findings("doctor", folder)).values()
    )


@pytest.mark.on("wine")
def test_an_app_that_fails_after_a_change_of_backend_is_offered_the_way_back(ready, index):
    plug_in(ready, "AMD Radeon RX 6800", "1002:73bf")
    folder, env = apps.portable_comfyui(ready, torch=False)
    write_tree(folder / "ComfyUI", {"main.py": "import torch, picky"})
    write_tree(env / SITE, {"picky.py": "raise ImportError('no DLL')"})
    first = ready.run("install", folder, "--auto", "--backend", "rocm", "--allow-unpinned", code=1)
    assert "--backend" not in first.err
    assert "--backend rocm" in ready.run("install", folder, "--auto", "--backend", "zluda", code=1).err
