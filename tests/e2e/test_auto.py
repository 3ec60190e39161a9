"""install --auto, and the choices that follow from the card."""

import pytest

from support import amd_installer, samples
from support.bare_pc import (
    OLD_TORCH,
    RX_6600,
    bodies_sent,
    cuda12_comfyui,
    installer,
    make_bare,
    offer_kernels,
    offer_sdk,
    plug_in,
)
from support.pc import snapshot
from support.samples import write_tree
from support.server import Server
from support.torch_index import PREFIX, Index, versions_in

AUTO = ("--auto", "--accept-amd-terms")


def codes(result):
    return [problem["code"] for problem in result.json["problems"]]


@pytest.mark.on("wine")
def test_from_a_bare_pc_to_a_working_app_and_back(pc):
    make_bare(pc)
    offer_sdk(pc, installer())
    folder, env = cuda12_comfyui(pc)
    before = snapshot(folder)
    (card,) = [card for card in pc.run("detect", "--json").json["cards"] if card["gfx"]]
    assert (card["name"], card["gfx"], card["hip"][0]) == ("AMD Radeon RX 6600", "gfx1032", "6.4")
    assert pc.findings("doctor", folder) == [("torch-cuda-unsupported", "error"), ("hip-sdk-missing", "error")]
    assert "--torch auto" in pc.report.out and "--sdk auto" in pc.report.out

    assert pc.refuses(5, folder, "install", "--auto", "--json").json["error"]["code"] == "amd-terms"
    assert pc.server.requests == []
    listed = pc.refuses(0, folder, "install", *AUTO, "--dry-run", "--json").json["downloads"]
    assert [download["name"] for download in listed] == [
        "HIP SDK 6.4",
        "kernels for gfx1032",
        "torch 2.7.1+cu118",
        "torchvision 0.22.1+cu118",
        "torchaudio 2.7.1+cu118",
        "ZLUDA 3.9.5 for ROCm 6",
    ]
    assert listed[0]["size"] == len(installer()) and all(download["size"] for download in listed)
    assert bodies_sent(pc) == [] and not pc.sdks.exists() and not pc.cache.exists()

    pc.allow_rocm()
    result = pc.run("install", folder, *AUTO)
    assert result.err.index("AMD's own PyTorch") < result.err.index("Downloaded") and "warning" not in result.err
    assert "Start ComfyUI as usual, or with" in result.out and (folder / "start-with-zluda.cmd").exists()
    assert (versions_in(env)["torch"], pc.who_answers(env)["rocblas"]) == ("2.7.1+cu118", samples.FROM_PACK)
    assert pc.findings("doctor", folder) == []

    pc.server.requests.clear()
    assert pc.run("install", folder, "--auto", "--json").json["changed"] is False
    pc.run("uninstall", folder)
    assert snapshot(folder) == before and pc.server.requests == []
    assert (pc.sdks / "6.4/bin/rocblas.dll").exists()


@pytest.mark.on("wine")
def test_an_installer_that_cannot_be_read_costs_no_torch_and_the_next_run_goes_on(pc):
    index = make_bare(pc)
    strange = amd_installer.unsigned({"Setup.exe": b"no packages"})
    offer_sdk(pc, strange)
    folder, env = cuda12_comfyui(pc)
    result = pc.refuses(3, folder, "install", *AUTO)
    assert "by hand" in result.hint and "untick the display driver" in result.hint
    assert bodies_sent(pc) == ["/sdk-6.4.exe"]
    assert strange in snapshot(pc.cache).values()

    pc.sdk("6.4", [RX_6600])
    pc.run("install", folder, "--auto")
    assert versions_in(env)["torch"] == "2.7.1+cu118" and index.downloads()
    assert pc.findings("doctor", folder) == []


@pytest.mark.on("wine")
def test_an_unpacked_runtime_gets_its_sdk_and_kernels(pc):
    make_bare(pc)
    offer_sdk(pc, installer())
    base = pc.env("base", "embedded")
    pc.run("pack", "--rocm", 6, "--base", base, "-o", "dist")
    (bundle,) = (pc.folder / "dist").glob("*.tar.br")
    pc.run("unpack", bundle, "runtime")
    pc.server.requests.clear()
    pc.run("install", "runtime", *AUTO)
    assert bodies_sent(pc) == ["/sdk-6.4.exe", "/rocm.gfx1032.for.6.4.zip"]
    assert pc.who_answers(pc.folder / "runtime")["rocblas"] == samples.FROM_PACK


@pytest.mark.on("wine")
def test_other_cards_and_a_missing_driver_are_named(pc):
    Index(pc)
    offer_kernels(pc)
    offer_sdk(pc, installer())
    folder, _ = cuda12_comfyui(pc)
    plug_in(pc, "NVIDIA GeForce RTX 4070", "10de:2786", provider="NVIDIA")
    result = pc.refuses(5, folder, "install", *AUTO, "--json")
    assert codes(result) == ["no-amd-card"] and "RTX 4070" in result.error
    plug_in(pc, "Microsoft Basic Display Adapter", "1002:73ff", slot=11, provider="Microsoft")
    result = pc.refuses(5, folder, "install", "--auto", "--json")
    assert codes(result) == ["amd-terms", "driver-missing"] and "drivers.html" in result.json["problems"][1]["fix"]
    assert pc.server.requests == []


@pytest.mark.on("linux")
def test_an_old_card_limits_torch_and_so_the_app(pc):
    pc.sdk("5.7")
    Index(pc)
    offer_kernels(pc, "gfx803", "5.7")
    folder, env = cuda12_comfyui(pc)
    result = pc.refuses(5, folder, "install", "--auto", "--gfx", "gfx803", "--json")
    assert codes(result) == ["app-needs-newer-torch"] and "ComfyUI 0.13.0" in result.hint
    assert pc.server.requests == []

    write_tree(folder, {"ComfyUI/comfyui_version.py": '__version__ = "0.13.0"\n'})
    installed = pc.run("install", folder, "--auto", "--gfx", "GFX803", "--json").json["installed"]
    assert (installed["rocm"], installed["rocblas"]) == (5, "rocm.gfx803.for.5.7.zip")
    assert versions_in(env)["torch"] == "2.3.1+cu118"


@pytest.mark.on("linux")
def test_kernels_are_fetched_only_where_the_sdk_lacks_them(pc):
    pc.sdk("6.4")
    offer_kernels(pc)
    env = pc.env()

    def pack_for(gfx):
        return pc.run("install", env, "--rocblas", "auto", "--gfx", gfx, "--json").json["installed"]["rocblas"]

    assert pack_for("gfx1030") is None
    assert pack_for("gfx1032") == "rocm.gfx1032.for.6.4.zip"
    assert pack_for("gfx1030") is None
    error = pc.refuses(5, env, "install", "--rocblas", "auto", "--gfx", "gfx1033", "--json").json["error"]
    assert error["code"] == "rocblas-kernels-missing" and "gfx1033" in error["hint"]

    write_tree(pc.folder / "auto", samples.kernels("gfx1032"))
    assert pack_for("gfx1032") == "auto"


@pytest.mark.on("linux")
def test_a_pack_for_another_sdk_is_warned_of_whatever_its_name(pc):
    pc.sdk("6.4")
    renamed = pc.file("download (1).zip", offer_kernels(pc, hip="6.2"))
    result = pc.run("install", pc.env(), "--rocblas", renamed, "--json")
    assert "kernel-pack-other-sdk" in codes(result) and "built for HIP SDK 6.2, and this is 6.4" in result.err


@pytest.mark.on("linux")
def test_room_is_checked_before_the_first_download(ready):
    Index(ready)
    folder, _ = cuda12_comfyui(ready)
    name = "torch-2.7.0+cu118-cp311-cp311-win_amd64.whl"
    ready.add_to_manifest(f'[[wheel]]\nname = "{name}"\nsha256 = "{"0" * 64}"\nsize = {2**50}\n')
    result = ready.refuses(7, folder, "install", "--torch", "2.7.0", "--json")
    assert result.json["error"]["code"] == "disk-full" and bodies_sent(ready) == []


@pytest.mark.on("linux")
def test_plain_install_names_the_swap_and_that_hint_works(ready):
    Index(ready)
    folder, env = cuda12_comfyui(ready)
    result = ready.refuses(5, folder, "install")
    assert OLD_TORCH in result.error and "to change it to 2.7.1+cu118" in result.hint
    assert result.hint.endswith("--torch auto")
    packages = ready.run("install", folder, "--torch", "auto", "--json").json["packages"]
    assert packages[0] == {"name": "torch", "from": OLD_TORCH, "to": "2.7.1+cu118"}


@pytest.mark.on("wine")
def test_a_zluda_from_elsewhere_gets_the_sdk_that_it_turns_out_to_need(pc):
    make_bare(pc)
    for version in ("6.4", "5.7"):
        offer_sdk(pc, installer(version), version)
    pc.sdk("6.4", [RX_6600])
    data = samples.zip_of(samples.zluda("3.9.5", 5), "elsewhere/")
    source = ["--from", pc.server.add("/elsewhere.zip", data), "--sha256", samples.sha256(data)]
    result = pc.run("install", pc.env(), *source, "--sdk", "auto", "--gfx", "gfx1030", "--accept-amd-terms", "--json")
    assert result.json["installed"]["hip_path"].endswith("5.7") and (pc.sdks / "5.7/bin/rocblas.dll").exists()


@pytest.mark.on("wine")
def test_kernels_that_need_the_hook_are_refused_before_any_download(pc):
    make_bare(pc)
    offer_sdk(pc, installer())
    assert "only through the hook" in pc.refuses(2, cuda12_comfyui(pc)[0], "install", *AUTO, "--no-hook").error
    assert pc.server.requests == []


@pytest.mark.on("wine")
def test_a_card_that_nothing_has_kernels_for_is_refused_before_any_download(pc):
    Index(pc)
    offer_sdk(pc, installer("5.7"), "5.7")
    plug_in(pc, "AMD Radeon(TM) Graphics", "1002:1638")
    result = pc.refuses(5, cuda12_comfyui(pc)[0], "install", *AUTO, "--json")
    assert codes(result) == ["rocblas-kernels-missing"] and "gfx90c" in result.error and pc.server.requests == []


@pytest.mark.on("wine")
def test_an_sdk_that_sees_no_card_stops_the_install_before_torch(pc):
    index = make_bare(pc)
    offer_sdk(pc, amd_installer.unsigned(amd_installer.payload("6.4", amd_installer.sdk_files("6.4", []))))
    folder, _ = cuda12_comfyui(pc)
    for _ in range(2):
        result = pc.refuses(5, folder, "install", *AUTO)
        assert "sees no AMD GPU, so torch was not downloaded" in result.error and "drivers.html" in result.hint
    assert index.downloads() and not [name for name in bodies_sent(pc) if name.endswith(".whl")]


@pytest.mark.on("wine")
def test_a_driver_without_the_hip_runtime_gets_the_sdks(pc):
    make_bare(pc)
    pc.system_file(samples.runtime_name(6), None)
    files = {**amd_installer.sdk_files("6.4", [RX_6600]), "bin/amdhip64_6.dll": samples.runtime(77)}
    offer_sdk(pc, amd_installer.unsigned(amd_installer.payload("6.4", files)))
    folder, env = cuda12_comfyui(pc)
    pc.run("install", folder, *AUTO)
    assert pc.who_answers(env)["runtime"] == 77 and pc.findings("doctor", folder) == []


@pytest.mark.on("linux")
def test_a_wheel_comes_from_the_index_itself_when_its_second_host_is_down(ready):
    Index(ready)
    second = ready.cleanup.enter_context(Server())
    page = f"{PREFIX}/torch/"
    ready.server.files[page] = ready.server.files[page].replace(b'href="/', f'href="{second.url}/'.encode())
    folder, env = cuda12_comfyui(ready)
    assert all(each["size"] for each in ready.run("install", folder, "--auto", "--dry-run", "--json").json["downloads"])
    ready.run("install", folder, "--auto")
    assert versions_in(env)["torch"] == "2.7.1+cu118" and "torch-2.7.1" in second.requests[-1].target
