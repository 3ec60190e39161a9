"""One release for every PC: packing variants, choosing among them, and changing over."""

import json

import pytest

from support.bare_pc import DISPLAY, plug_in
from support.maker import CHANNEL, LIST, Maker, visible
from support.pc import LIB, SITE, snapshot
from support.samples import write_tree
from support.standalone import offer_packages
from support.torch_index import Index, family, versions_in, wheel

pytestmark = pytest.mark.sanitized
on_linux = pytest.mark.on("linux")


@pytest.fixture
def maker(pc):
    maker = Maker(pc)
    maker.add_variant("cuda", "2.9.1+cu128", "sm_75")
    maker.add_variant("cpu", "2.9.1+cpu")
    return maker


def unpack(maker, name, *flags, **options):
    return maker.pc.run("unpack", maker.list_url, name, "--key", maker.public, "--json", *flags, **options).json


@on_linux
def test_variants_are_cells_of_the_matrix_and_the_list_has_them_in_order(pc, maker):
    assert "no variant serves" not in maker.pack("1.0", "--rocm", "5,6").err
    listed = json.loads((maker.dist / LIST).read_text())["variants"]
    assert [each["name"] for each in listed] == ["cuda", "rocm5", "rocm6", "cpu"]
    cells = pc.run("matrix", "--manifest", "app.toml", "--base", "base", "--app-version", "v2.0").json["include"]
    assert [each["name"] for each in cells] == [f"paint-2.0-win32-x64-{name}.tar.br" for name in ("cuda", "cpu")]

    maker.pack("1.0", "--rocm", "5,6", "--cell", "paint-1.0-win32-x64-cpu")
    assert json.loads((maker.dist / LIST).read_text())["variants"] == listed
    unserved = maker.pack("1.0", "--rocm", "5,6", "--exclude", "variant:cpu").line("warning: no variant serves ")
    assert all(kind in unserved for kind in ("a PC without a card", "sm_61", "gfx803"))
    assert "sm_75" not in unserved and "gfx1100" not in unserved


@on_linux
@pytest.mark.parametrize(
    "table, code, words",
    [
        ('name = "rocm6"', 2, "is taken"),
        ('name = "a b"', 2, "letters"),
        ('name = "big"\ncards = ["rtx"]', 2, '"sm_75"'),
        ('name = "big"\nlock = "a"\nrequirements = "b"', 2, "beside `lock`"),
        (
            'name = "big"\ncards = ["NVIDIA"]\nwheels = ["wheels/torch-2.9.1+cpu-cp311-cp311-win_amd64.whl"]',
            5,
            "cannot use",
        ),
    ],
)
def test_a_wrong_variant_is_named(maker, table, code, words):
    maker.variants += f"[[variant]]\n{table}\n"
    assert words in maker.pack("1.0", code=code).error and not (maker.dist / LIST).exists()


@pytest.mark.on("wine")
def test_each_card_gets_the_variant_that_fits_and_the_launcher_notices_another(pc, maker):
    maker.app["updater"] = True
    maker.publish("1.0", "--rocm", "5,6")
    assert unpack(maker, "no card")["variant"] == "cpu"
    plug_in(pc, "a card", "10de:2786")
    cards = {"RTX 4070": ("10DE", "2786", "cuda"), "GTX 1060": ("10DE", "1C03", "cpu")}
    cards.update({"RX 580": ("1002", "67DF", "cpu"), "RX 7900": ("1002", "744C", "rocm6")})
    for name, (vendor, device, variant) in cards.items():
        pc.host.run(
            "reg", "add", rf"{DISPLAY}\0010", "/v", "MatchingDeviceId", "/d", rf"PCI\VEN_{vendor}&DEV_{device}", "/f"
        )
        assert unpack(maker, name)["variant"] == variant, name

    tree = pc.folder / "RTX 4070"
    refusal = pc.execute("cmd", "/c", "paint.cmd", cwd=tree, code=5)
    assert "--variant auto" in refusal.hint and ("variant-unfit", "error") in pc.findings("doctor", tree)
    assert pc.run("update", tree, "--variant", "auto", "--json").json["variant"] == "rocm6"
    pc.run("update", tree, "--variant", "cuda")
    assert pc.execute("cmd", "/c", "paint.cmd", cwd=tree).json["beside"] == "first"


@on_linux
def test_an_rx_580_gets_zluda_where_its_torch_runs_on_that_and_no_fit_is_refused(pc, maker):
    made = family("2.2.1+cu118")[0]
    maker.variants = maker.variants.split("[[variant]]\nname = \"cpu\"")[0]
    maker.publish("1.0", "--rocm", "5,6")
    error = unpack(maker, "app", "--gfx", "gfx803", code=5)["error"]
    assert error["code"] == "variant-unfit" and "no torch newer than 2.3.1" in error["message"]
    assert not maker.ranges_sent() and not (pc.folder / "app").exists()
    maker.variants = ""
    maker.publish("1.1", "--rocm", "5,6", "--wheel", pc.file(made.name, made.data))
    assert unpack(maker, "app", "--gfx", "gfx803")["variant"] == "rocm5"
    assert "name one of rocm5, rocm6" in unpack(maker, "other", "--variant", "cpu", code=2)["error"]["hint"]


def test_a_change_of_variant_gives_the_same_files_as_unpacking_and_rolls_back(pc, maker):
    maker.publish("1.0")
    fresh = {
        name: visible(pc.folder / unpack(maker, name, "--variant", name)["variant"])
        for name in ("rocm6", "cpu", "cuda")
    }
    assert not any("zluda" in name for name in fresh["cpu"] if name != "zludapack.json")
    tree = write_tree(pc.folder / "rocm6", {"app/mine.txt": "mine"})
    path = ["rocm6", "cpu", "cuda", "rocm6"]
    for name in path[1:]:
        assert pc.run("update", tree, "--variant", name, "--json").json["changed"]
        assert visible(tree) == {**fresh[name], "app/mine.txt": b"mine"}
        assert pc.run("status", tree, "--json").json["variant"] == name
    for name in reversed(path[:-1]):
        pc.run("rollback", tree)
        assert visible(tree) == {**fresh[name], "app/mine.txt": b"mine"}
        pc.run("verify", tree)


@on_linux
def test_a_variant_is_checked_and_repaired_without_pip_and_takes_no_zluda(pc, maker):
    maker.publish("1.0")
    tree = pc.folder / unpack(maker, "cpu")["variant"]
    assert pc.findings("doctor", tree) == [] and "pip" not in pc.refuses(5, tree, "install").err
    assert "--remove-app" in pc.refuses(5, tree, "uninstall").hint
    (tree / LIB / "c10.dll").unlink()
    assert pc.findings("status", tree) == [("file-missing", "error")] and "repair" in pc.report.out
    pc.run("repair", tree, "--download")
    assert pc.findings("status", tree) == []
    notices = (tree / "THIRD-PARTY-NOTICES.txt").read_text()
    assert "torch 2.9.1+cpu" in notices and "ZLUDA 3" not in notices
    notices = (maker.unpack() / "THIRD-PARTY-NOTICES.txt").read_text()
    assert "ZLUDA 3.9.5 for ROCm 6: MIT" in notices and "Permission is hereby granted" in notices


@on_linux
def test_one_signed_file_cannot_stand_in_for_another(pc, maker):
    maker.publish("1.0")
    tree = maker.unpack()
    maker.publish("1.1", "--channel", "beta")
    maker.publish("1.1")
    files = dict(pc.server.files)
    for other in ("paint-win32-x64-cpu.json", "paint-win32-x64-rocm6.beta.json"):
        for ending in ("", ".minisig"):
            pc.server.add(f"/latest/{CHANNEL}{ending}", files[f"/latest/{other}{ending}"])
        assert pc.refuses(5, tree, "update", "--json").json["error"]["code"] == "wrong-channel"
        assert unpack(maker, "new", "--variant", "rocm6", code=5)["error"]["code"] == "wrong-channel"
    pc.server.add(f"/latest/{LIST}", files[f"/latest/{LIST}"].replace(b"sm_75", b"sm_50"))
    assert unpack(maker, "new", code=3)["error"]["code"] == "bad-signature"


@on_linux
@pytest.mark.parametrize("list_name", ["requirements.txt", "pyproject.toml"])
def test_uv_resolves_each_variants_requirements_and_a_wheel_needs_no_files(pc, list_name):
    index = Index(pc, ["2.7.1"])
    index.add(family("2.8.0+cu128")[0])
    tool = wheel("tool", "1", {"tool.py": "def main(): pass"}, requires=["brush"])
    offer_packages(
        pc, wheel("brush", "1"), wheel("torch", "2.9.1", {"torch/version.py": "__version__ = '2.9.1+cpu'\ncuda = None"})
    )
    pc.file("requirements.txt", "\ufeff# mine\r\nTorch\r\n")
    pc.file("pyproject.toml", "[project]\nname = 'paint'\nversion = '1'\ndependencies = ['torch']\n")
    maker = Maker(pc)
    del maker.app["files"]
    maker.app["run"] = "tool:main"
    maker.wheels["tool"] = pc.file(tool.name, tool.data)
    maker.variants = (
        f'[runtime]\nrequirements = "{list_name}"\n[[variant]]\nname = "cpu"\nrequirements = "{list_name}"\n'
    )
    maker.variants += f'[[variant]]\nname = "cuda"\nrequirements = "{list_name}"\ntorch_index = "{index.url}"\n'
    maker.publish("1.0")
    for name, torch in (("rocm6", "2.7.1+cu118"), ("cpu", "2.9.1"), ("cuda", "2.8.0+cu128")):
        unpack(maker, name, "--variant", name)
        assert versions_in(pc.folder / name).items() >= {"torch": torch, "brush": "1", "tool": "1"}.items()
    pc.file(
        list_name,
        "torch\neasel" if list_name.endswith("txt") else "[project]\nname='p'\nversion='1'\ndependencies=['easel']",
    )
    assert "easel" in maker.pack("1.1", code=5).error


def test_removing_an_app_saves_the_users_files_and_it_can_be_installed_again(pc, maker):
    maker.publish("1.0")
    tree = maker.unpack()
    write_tree(tree, {"app/beside.py": "an edit that an update sets aside"})
    maker.files["beside.py"] = "TEXT = 'second'"
    maker.publish("1.1")
    pc.run("update", tree, "--force")
    mine = {"app/models/mine.ckpt": b"a", f"{SITE}/torch/notes.txt": b"b", "app/main.py": b"c", ".zludapack/mine": b"d"}
    write_tree(tree, mine)
    pc.run("uninstall", tree, "--remove-app")
    left = {name: data for name, data in snapshot(tree).items() if data is not None}
    assert {f"saved-by-zludapack/{name}": data for name, data in mine.items()}.items() <= left.items()
    assert sorted(left.values()) == sorted([*mine.values(), b"an edit that an update sets aside"])
    assert snapshot(maker.unpack()).items() >= left.items()
    assert pc.refuses(5, pc.env(), "uninstall", "--remove-app", "--json").json["error"]["code"] == "not-an-app"


@on_linux
@pytest.mark.once
def test_a_removal_that_is_killed_at_any_move_loses_nothing_and_can_be_finished(pc, maker):
    maker.publish("1.0")
    for number in range(1, 99):
        unpack(maker, number)
        tree = write_tree(pc.folder / str(number), {"app/mine.ckpt": "mine"})
        tracer = ["strace", "-o", "trace", "-e", "trace=/^rename", "-e", f"inject=/^rename:signal=KILL:when={number}"]
        code = pc.execute(*tracer, pc.host.program, "uninstall", tree, "--remove-app", code=None).code
        if code != 0:
            pc.run("uninstall", tree, "--remove-app")
        assert {name: data for name, data in snapshot(tree).items() if data} == {
            "saved-by-zludapack/app/mine.ckpt": b"mine"
        }
        if code == 0:
            break
    assert number > 8
