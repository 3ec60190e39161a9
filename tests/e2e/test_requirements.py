"""Real uv reads an app's requirements, on an index of stand-ins. The Linux build plans as the exe does."""

import base64
import shutil
import tomllib
from pathlib import Path

import pytest

from support.bare_pc import RX_6600, bodies_sent, make_bare
from support.hosts import ROOT
from support.pc import SITE, snapshot
from support.samples import sha256, write_tree
from support.server import Handler
from support.standalone import fresh_comfyui, offer_packages, offer_pythons, sdist, source_of
from support.terminal import Terminal
from support.torch_index import Index, put, versions_in, wheel

on_linux = pytest.mark.on("linux")
SCRIPTS = "[console_scripts]\ntool = tool:main\n"
RX_580 = ["--gfx", "gfx803"]
PACKAGES = [
    wheel("brush", "1"),
    wheel("easel", "1", requires=["torch>=2.2"]),
    wheel("easel", "2", requires=["torch>=2.6"]),
    wheel("frame", "1", requires=["torch==2.4.1"]),
    wheel("varnish", "1", requires=["torch>=2.8"]),
    wheel("speaker", "1", requires=["torchaudio"]),
    wheel("xformers", "1", requires=["torch==2.9.0"]),
    wheel("ctranslate2", "4"),
    *(wheel("transformers", version) for version in ("4.47", "4.57", "5.2")),
]


@pytest.fixture
def offered(ready):
    ready.index = Index(ready)
    offer_pythons(ready)
    offer_packages(ready, *PACKAGES)
    return ready


def app_with(pc, files, code="import torch\n"):
    files = files if isinstance(files, dict) else {"requirements.txt": files}
    return write_tree(pc.folder / "my apps/Painter", {"main.py": code, **files})


def plan(pc, folder, *flags, code=0):
    """The names of the downloads, or the error. A dry run leaves the app and the cache as they were."""
    pc.planned = pc.refuses(code, folder, "install", "--python", "3.11", "--dry-run", "--json", *flags)
    assert not (pc.cache / "uv").exists()
    return pc.planned.json["error"] if code else [each["name"] for each in pc.planned.json["downloads"]]


def codes(result):
    return {problem["code"] for problem in result.json["problems"]}


@on_linux
@pytest.mark.parametrize(
    "files, torch",
    [
        ("brush", "2.7.1"),
        ("\ufeff# mine\r\n\r\nTorch >= 2.1 , < 2.4  # not later\r\n", "2.3.1"),
        ("torch~=2.2.0\ntorch!=2.2.2", "2.2.1"),
        ({"requirements.txt": "-r more/base.txt".encode("utf-16"), "more/base.txt": "torch==2.3.*"}, "2.3.1"),
        ("torch==2.9.0; sys_platform == 'darwin'\ntorch==2.4.1; sys_platform == 'win32'", "2.4.1"),
        ("torchvision==0.18.1", "2.3.1"),
        ("torch==2.7.0+cu128\ntorchvision==0.22.0+cu128\ntorchaudio==2.7.0+cu128\nxformers", "2.7.0"),
        ("torchaudio==2.3.1+cu121; os_name == 'nt'", "2.3.1"),
        ("SERVER/torch-2.4.1%2Bcu124-cp311-cp311-win_amd64.whl; python_version == '3.11'", "2.4.1"),
        ("frame", "2.4.1"),
        ("torch==2.4.0", "2.4.1"),
        ({"pyproject.toml": "[project]\nname = 'p'\nversion = '1'\ndependencies = [\n'torch<2.3,!=2.2.2']"}, "2.2.1"),
        ({"requirements_win.txt": "torch<=2.3.1", "requirements_macos.txt": "torch>=9"}, "2.3.1"),
    ],
)
def test_the_apps_requirements_choose_its_torch(offered, files, torch):
    files = files.replace("SERVER", offered.server.url) if isinstance(files, str) else files
    assert f"torch {torch}+cu118" in plan(offered, app_with(offered, files))
    assert ("torch-untried" in codes(offered.planned)) == (files == "torch==2.4.0")
    assert not any("cu124" in request.target for request in offered.server.requests)


@on_linux
@pytest.mark.parametrize(
    "code, requirements, torch",
    [("torch.cuda.", "torch", "2.2.1"), ("torch.xpu.", "torch", "2.3.1"), ("torch.xpu.", "torch<2.3,!=2.2.2", "2.2.1")],
)
def test_an_old_card_gets_its_best_torch_unless_the_code_names_a_newer_one(offered, code, requirements, torch):
    folder = app_with(offered, {"requirements.txt": requirements, "parts/device.py": f"{code}is_available()"})
    assert f"torch {torch}+cu118" in plan(offered, folder, *RX_580)


@on_linux
def test_they_also_choose_it_for_a_known_app_and_bring_what_a_package_needs_of_it(offered):
    downloads = plan(offered, folder := fresh_comfyui(offered, "torch==2.4.1\nspeaker\nctranslate2"))
    assert {"torch 2.4.1+cu118", "torchvision 0.19.1+cu118", "torchaudio 2.4.1+cu118"} <= set(downloads)
    assert offered.planned.json["downloads"][-1]["size"] > 5000
    assert "ctranslate2 4 will not use the card" in offered.run("install", folder, "--python", "auto", "--dry-run").out


@on_linux
def test_the_users_settings_for_uv_do_not_change_the_plan(offered):
    offered.variables.update(UV_CONSTRAINT=str(offered.file("limits.txt", "brush>1")), UV_EXCLUDE_NEWER="2001-01-01")
    assert "torch 2.7.1+cu118" in plan(offered, app_with(offered, "brush"))


@on_linux
def test_an_app_gets_a_package_that_it_imports_and_once_got_through_another(offered):
    offer_packages(offered, wheel("requests", "2"))
    plan(offered, app_with(offered, "brush", code="import os, torch\r\nfrom requests.auth import x\r\n"))
    assert any(request.target == "/simple/requests/" for request in offered.server.requests)


@on_linux
@pytest.mark.parametrize(
    "files, flags, code, words",
    [
        ("torch>=2.8.0,<2.9.0", [], "torch-app", "Painter needs torch 2.8, and ZLUDA runs up to 2.7.1"),
        ("torch>=2.8", RX_580, "app-needs-newer-torch", "or later, and the AMD card (gfx803) runs up to 2.3.1"),
        ("varnish", [], "torch-app", "torch 2.8 or later for its package varnish"),
        ("torch==1.13.1", [], "torch-app", "needs torch 1.13.1, and ZLUDA runs none older than 2.0.0"),
        ("transformers==5.2", RX_580, "app-needs-newer-torch", "torch 2.4 or later for its package transformers"),
        ("numpy>=2", RX_580, "app-needs-newer-torch", "torch 2.4.1 or later for its package numpy"),
        ("torch==2.3.1\ntorchvision==0.22.1", [], "torch-app", "no torch is all that"),
        ("brush==9", [], "requirements-conflict", "brush==9"),
        ("-r gone.txt", [], "pip-failed", "gone.txt"),
        ({"requirements.txt": "-e ./parts", ".gitmodules": "\tpath = parts\r\n"}, [], "submodule-empty", "parts"),
        ({}, [], "requirements-unknown", "has no requirements.txt"),
        ("brush", ["--requirements", "other.txt"], "requirements-unknown", "has no other.txt"),
    ],
)
def test_what_would_fail_later_is_refused_before_any_download(offered, files, flags, code, words):
    folder = app_with(offered, files)
    error = offered.refuses(5, folder, "install", "--python", "3.11", "--json", *flags).json["error"]
    assert words in error["message"] and error["code"] == code, error
    assert not any(name.startswith("torch") for name in offered.index.downloads())


@on_linux
def test_an_app_without_torch_a_zip_and_a_missing_git_are_named(offered):
    folder = app_with(offered, "brush", code="import brush\n")
    assert plan(offered, folder, code=5)["code"] == "torch-unused"
    assert "is yours" in offered.refuses(2, offered.env(), "install", "--without", "brush").error
    assert "has to be unpacked" in offered.run("install", offered.file("App.ZIP", "PK"), "--auto", code=2).error
    write_tree(folder, {"requirements.txt": f"torch\ngit+{offered.server.url}/brush.git"})
    (tools := offered.folder / "tools").mkdir()
    (tools / "python3").symlink_to("/usr/bin/python3")
    offered.variables["PATH"] = f"{offered.variables['PATH'].split(':')[0]}:{tools}"
    assert plan(offered, folder, code=5)["code"] == "git-missing"


@on_linux
def test_a_named_torch_overrules_the_app_and_one_of_several_lists_can_be_named(offered):
    lists = {"requirements/full/gpu.txt": "torch==2.9.0\nvarnish", "requirements/small/gpu.txt": "torch==2.3.1"}
    folder = write_tree(offered.folder / "tool", {"tool/ui/run.py": "", **lists})
    error = plan(offered, folder, code=5)
    assert error["code"] == "requirements-unknown" and all(name in error["message"] for name in lists)
    assert "torch 2.3.1+cu118" in plan(offered, folder, "--requirements", "Requirements/small/GPU.txt")
    full = ["--requirements", folder / "requirements/full/gpu.txt"]
    assert "--torch 2.7.1" in plan(offered, folder, *full, code=5)["hint"]
    assert "torch 2.7.1+cu118" in plan(offered, folder, *full, "--torch", "2.7.1")


@on_linux
def test_a_plan_builds_nothing_and_says_where_it_lacks_uv(offered):
    trace = offered.folder / "built"
    offer_packages(offered, sdist("canvas", "1", f"open({str(trace)!r}, 'w')"))
    folder = app_with(offered, "canvas\ntorch==2.3.1")
    assert "torch 2.3.1+cu118" in plan(offered, folder) and not trace.exists()
    assert "to be built from source" in offered.run("install", folder, "--python", "3.11", "--dry-run").out
    del offered.variables["PATH"]
    assert "that takes uv on PATH" in offered.run("install", folder, "--python", "3.11", "--dry-run").out


@on_linux
def test_fetch_puts_uv_into_a_mirror_beside_a_standalone_python(offered):
    uv = wheel("uv", "9.0.0", tag="py3-none-win_amd64")
    offer_packages(offered, uv)
    digest = offered.server.files["/simple/uv/"].decode().split("sha256=")[1][:64]
    offered.add_to_manifest(f'[uv]\nversion = "9.0.0"\nsha256 = "{digest}"\n')
    offered.run("fetch", "--rocm", 6, "--python", "3.11.16", "-o", "mirror")
    assert (offered.folder / "mirror" / digest / uv.name).read_bytes() == uv.data


@pytest.fixture
def bare(pc):
    pc.index = make_bare(pc)
    pc.sdk("6.4", [RX_6600])
    offer_pythons(pc)
    offer_packages(pc, *PACKAGES)
    return pc


@pytest.mark.on("wine")
def test_an_older_torch_gets_older_libraries_and_changed_requirements_are_followed(bare):
    tool = wheel("tool", "1", {"tool.py": "def main(): print('ran')", "tool-1.dist-info/entry_points.txt": SCRIPTS})
    offer_packages(bare, tool, wheel("brush", "2"), wheel("mine", "1"))
    lists = {"requirements.txt": "-r base.txt\nbrush==1", "base.txt": "torch==2.2.1\neasel\ntransformers"}
    folder = app_with(bare, lists)
    bare.run("install", folder, "--auto", "--python", "3.11", "--no-start-check")
    venv = folder / "venv"
    installed = versions_in(venv)
    assert [installed[name] for name in ("easel", "transformers", "numpy")] == ["1", "4.47", "1.26.3"]
    lock = tomllib.loads((venv / "pylock.toml").read_text())
    (easel,) = [package["wheels"][0] for package in lock["packages"] if package["name"] == "easel"]
    assert easel["hashes"]["sha256"] == sha256(PACKAGES[1].data) and easel["size"] == len(PACKAGES[1].data)

    bare.execute(venv / "Scripts/pip.exe", "install", "mine")
    write_tree(folder, {"base.txt": "\ufefftorch==2.2.1\r\n# why\r\neasel\r\n\r\ntransformers\r\n"})
    assert bare.findings("status", folder) == []
    write_tree(folder, {"base.txt": "torch==2.2.1\ntool\nspeaker", "requirements.txt": "-r base.txt\nbrush"})
    assert bare.findings("status", folder) == [("requirements-changed", "warning")]
    bare.run("install", folder, "--auto", "--no-start-check")
    now = versions_in(venv)
    assert [now[name] for name in ("brush", "mine", "torchaudio")] == ["1", "1", "2.2.1+cu118"]
    assert bare.findings("status", folder) == []
    moved = folder.rename(folder.with_name("Zoë's new place"))
    assert bare.execute(moved / "venv/Scripts/tool.exe").out.strip() == "ran"


@pytest.mark.on("wine")
def test_a_venv_whose_packages_pip_installed_keeps_working_and_is_brought_up_to_date(bare):
    folder = app_with(bare, "")
    words = ["install", folder, "--auto", "--python", "3.11", "--no-start-check"]
    bare.run(*words)
    # As 0.1.0 left it.
    venv = put(folder / "venv", PACKAGES[1])
    (venv / "pylock.toml").unlink()
    config = (venv / "pyvenv.cfg").read_bytes().replace(b"relocatable = true\r\n", b"")
    write_tree(folder, {"venv/pyvenv.cfg": config, "venv/zludapack-pip.log": "pip", "requirements.txt": "easel\nbrush"})
    assert bare.findings("status", folder) == []
    bare.run(*words, "--offline")
    chosen_by_hand = (folder / "requirements.txt").rename(folder / "packages.txt")
    bare.run(*words)
    chosen_by_hand.rename(folder / "requirements.txt")
    bare.run(*words)
    assert [versions_in(venv)[name] for name in ("easel", "brush")] == ["1", "1"]
    write_tree(folder, {"requirements.txt": "easel>1", f"venv/{SITE}/easel/__init__.py": "my fix"})
    assert "Saved 1 file" in bare.run(*words).out and versions_in(venv)["easel"] == "2"
    bare.run("uninstall", folder, "--remove-venv")
    left = {Path(name).name: data for name, data in snapshot(folder).items() if data}
    assert left.keys() == {"main.py", "requirements.txt", "__init__.py"} and left["__init__.py"] == b"my fix"


@on_linux
def test_a_lock_of_format_1_opens_and_a_newer_one_is_refused(offered):
    folder = app_with(offered, {"lists/gpu.txt": "torch==2.3.1\nbrush\n", "requirements.txt": "varnish"})
    offered.run("install", folder, "--python", "3.11", "--requirements", "lists/gpu.txt")
    (folder / "venv/zludapack-unfinished.txt").unlink()
    lock = Path(shutil.copy(ROOT / "tests/fixtures/lock-1/pylock.toml", folder / "venv"))
    assert offered.findings("status", folder) == []
    write_tree(folder, {"lists/gpu.txt": "torch==2.3.1\neasel\n"})
    assert offered.findings("status", folder) == [("requirements-changed", "warning")]
    lock.write_text(lock.read_text().replace("format = 1", "format = 2"))
    assert offered.run("status", folder, "--json", code=5).json["error"]["code"] == "newer-format"


@pytest.mark.on("wine")
def test_a_lost_network_or_a_kill_leaves_no_venv_that_passes_for_whole(bare):
    def unless_for_its_metadata(answer):
        return lambda handler: (answer if (folder / "venv").exists() else Handler.serve)(handler)

    folder = app_with(bare, {"requirements.txt": "varnish", "mine.txt": "brush\nvarnish"})
    words = ["install", folder, "--auto", "--python", "3.11", "--no-start-check"]
    wheels = [path for path in bare.server.files if path.startswith("/packages/brush")]
    bare.server.scripts[wheels[0]] = [unless_for_its_metadata(Handler.cut_off)] * 99
    # The later runs know these answers.
    answers = ["--requirements", "mine.txt", "--without", "varnish"]
    failed = bare.run(*words, *answers, code=4, variables={"UV_HTTP_RETRIES": "0"})
    assert "cannot be downloaded" in failed.error
    assert bare.findings("status", folder) == [("requirements-missing", "error")]

    bare.server.scripts[wheels[0]] = [Handler.stall] * 99
    process = bare.start(*words)
    assert bare.server.stalling.wait(120)
    process.kill()
    process.wait()
    bare.server.scripts.clear()
    bare.server.release.set()
    assert bare.findings("status", folder) == [("requirements-missing", "error")]

    # As a kill leaves one that was being written.
    write_tree(folder / "venv" / SITE, {name: data for name, data in PACKAGES[0].files.items() if "-info" in name})
    bare.run(*words)
    assert bare.findings("status", folder) == [] and bare.evaluate(folder / "venv", "1", "import brush") == 1


@pytest.mark.on("wine")
def test_builds_come_before_torch_and_one_that_needs_a_compiler_can_be_left_out(bare):
    compiles = "raise SystemExit('error: Microsoft Visual C++ 14.0 or greater is required.')"
    offer_packages(bare, sdist("canvas", "1", "pass"), sdist("brush", "2", compiles), sdist("chisel", "1", compiles))
    offer_packages(bare, sdist("kiln", "1", "import torch"))
    words = ["--auto", "--python", "3.11", "--no-start-check"]
    assert "compiled against torch" in bare.refuses(5, app_with(bare, "kiln"), "install", *words).error
    folder = app_with(bare, "canvas\nbrush\nchisel")
    refused = bare.refuses(5, folder, "install", *words, "--json").json["error"]
    assert refused["code"] == "compiler-needed" and "--without chisel" in refused["hint"]
    assert not any(name.startswith("torch") for name in bare.index.downloads())
    bare.run("install", folder, *words, "--without", "Chisel")
    installed = versions_in(folder / "venv")
    assert (installed["canvas"], installed["brush"]) == ("1", "1") and "chisel" not in installed
    assert "nothing changed" in bare.run("install", folder, *words).out


@pytest.mark.on("wine")
def test_a_left_out_package_that_a_library_imports_is_installed_by_the_fix(bare):
    library = wheel("composer", "1", {"composer/__init__.py": "import xformers"}, requires=["xformers"])
    offer_packages(bare, library, wheel("xformers", "0.9", requires=["torch==2.7.1"]))
    folder = app_with(bare, "torch\ncomposer", code="import torch, composer\n")
    failed = bare.run("install", folder, "--auto", "--python", "3.11", code=1)
    assert "xformers, which was left out" in failed.err and "--auto --unhide xformers" in failed.err
    assert "is ready" in bare.run("install", folder, "--auto", "--unhide", "xformers").out
    assert bare.findings("status", folder) == [] and versions_in(folder / "venv")["xformers"] == "0.9"

    # The swap of torch takes it, and then it is installed anew.
    offer_packages(bare, library, wheel("xformers", "0.8", requires=["torch==2.3.1"]))
    write_tree(folder, {"requirements.txt": "torch==2.3.1\ncomposer\nxformers<0.9"})
    assert "is ready" in bare.run("install", folder, "--auto").out
    assert versions_in(folder / "venv")["xformers"] == "0.8"


@pytest.mark.on("wine")
def test_an_app_that_is_a_package_is_installed_as_one_and_writes_its_text_as_on_linux(bare):
    editable = wheel("painter", "1", {"painter.pth": "../../../src"}, requires=["brush"])
    project = "[project]\nname = 'painter'\nversion = '1'\ndependencies = ['brush']\n"
    files = {
        **source_of(editable, project + "[project.scripts]\npaint = 'painter:main'\n"),
        "src/painter.py": "import brush, torch\ndef main(): open('words.txt', 'w').write('\\u65e5')",
    }
    folder = write_tree(bare.folder / "my apps/Painter", files)
    assert "Painter is ready" in bare.run("install", folder, "--auto", "--python", "3.11").out
    bare.execute("cmd", "/c", folder / "start-with-zluda.cmd")
    assert (folder / "words.txt").read_text("utf-8") == "日" and versions_in(folder / "venv")["painter"] == "1"


@pytest.mark.on("wine")
def test_pip_ini_holds_for_uv_its_password_stays_out_and_a_dead_venv_counts_as_none(bare):
    def ask_for_password(handler):
        is_known = handler.headers["Authorization"] == "Basic " + base64.b64encode(b"me:SECRET").decode()
        handler.serve() if is_known else handler.answer(401)

    for path in (path for path in bare.server.files if path.startswith(("/simple", "/packages"))):
        bare.server.scripts[path] = [ask_for_password] * 99
    index = bare.variables.pop("PIP_INDEX_URL").replace("//", "//me:SECRET@")
    settings = write_tree(bare.home / "AppData/Roaming/pip", {"pip.ini": f"[global]\r\nindex-url = {index}\r\n"})
    bare.cleanup.callback(shutil.rmtree, settings)
    shutil.rmtree(bare.cache)
    folder = fresh_comfyui(bare, f"--index-url {bare.server.url}/far/away\nbrush")
    dead = write_tree(folder / "venv", {"pyvenv.cfg": "home = C:\\gone\nversion = 3.11.2\n", "Scripts/python.exe": ""})
    before = snapshot(dead)
    result = bare.run("install", folder, "--auto", "--no-start-check", "-v")
    assert "verified uv" in result.out + result.err and snapshot(dead) == before
    assert "SECRET" not in result.out + result.err + (folder / "venv-zluda/pylock.toml").read_text()
    assert versions_in(folder / "venv-zluda")["brush"] == "1"
    assert bare.run("cache", "clear", "--json").json["packages_size"] > 0 and not (bare.cache / "uv").exists()


@pytest.mark.on("wine")
def test_setup_asks_which_list_and_fetches_only_python_and_uv_before_the_answer(bare):
    folder = app_with(bare, {"requirements_a.txt": "varnish", "requirements_b.txt": "brush", ".python-version": "3.11"})
    before = snapshot(folder)
    user = Terminal(bare, folder)
    user.answer("Type 1 or 2", "2")
    user.answer("Go on?", "n")
    assert user.close_window() == 0 and snapshot(folder) == before
    assert "packages of the app's" in user.text
    assert [path for path in bodies_sent(bare) if not path.startswith("/packages")] == ["/cpython-3.11.16.tar.gz"]
