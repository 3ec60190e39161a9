"""install --launcher, on stand-ins for the apps."""

import tarfile

import pytest

from support import apps
from support.apps import SCRIPT, parser_of, portable_comfyui
from support.hosts import ROOT
from support.pc import SITE, snapshot
from support.samples import write_tree
from support.torch_index import Index, family, fit_companions, put

NAME = "start-with-zluda.cmd"
OURS = ["--disable-cuda-malloc", "--auto-launch", "--windows-standalone-build"]


def start(pc, folder, *arguments, **options):
    return apps.start(pc, folder / NAME, *arguments, **options)


@pytest.mark.on("exe")
def test_portable_comfyui_starts_from_a_moved_folder(ready):
    folder, _ = portable_comfyui(ready)
    assert (
        f"Start ComfyUI as usual, or with {ready.path(folder / NAME)}" in ready.run("install", folder, "--launcher").out
    )
    folder = folder.rename(ready.folder / "Zoë's art (2)")
    started = start(ready, folder, "--port", '"81 88"')
    assert started["arguments"] == [*OURS, "--use-pytorch-cross-attention", "--port", "81 88"]
    assert started["folder"] == ready.path(folder / "ComfyUI")
    assert started["python"] == ready.path(folder / "python_embeded/python.exe") and not started["user_site"]
    assert "any key" not in ready.started.out

    started = start(ready, folder, "--use-quad-cross-attention", "--fail", code=3, input=b"\r\n")
    assert started["arguments"] == [*OURS, "--use-quad-cross-attention", "--fail"]
    assert "stopped with code 3" in ready.started.out and "any key" in ready.started.out
    assert start(ready, folder, "--cuda-malloc")["arguments"][-1] == "--cuda-malloc"
    assert "Your --cuda-malloc stays, though ZLUDA may not run it." in ready.started.err
    assert ready.findings("status", folder) == []


@pytest.mark.on("exe")
def test_it_calls_the_users_own_script_and_keeps_the_app_on_the_card(ready):
    settings = "@echo off\r\nset MINE=%~dp0models\r\nSET COMMANDLINE_ARGS=--medvram --use-cpu all --xformers\r\n"
    folder = ready.env("web ui é/venv").parent
    write_tree(folder, apps.automatic1111(settings + "call webui.bat --listen\r\n"))
    assert "webui-user.bat has --use-cpu all" in ready.run("install", folder, "--launcher").line("warning: ")
    failed = 1 if ready.host.name == "wine" else 3  # Wine's `call` turns every failure into 1
    started = start(ready, folder, "--xformers", "--name", '"a & b"', "--fail", code=failed)
    assert started["arguments"] == ["--autolaunch", "--listen", "--xformers", "--name", "a & b", "--fail"]
    assert started["variables"] == {
        "COMMANDLINE_ARGS": "--medvram",
        "MINE": ready.path(folder / "models"),
        "UV_NO_SYNC": "1",
    }
    assert b"medvram" not in (folder / NAME).read_bytes()

    started = apps.start(ready, folder / "webui-user.bat", cwd=folder)
    assert started["variables"]["COMMANDLINE_ARGS"] == "--medvram --use-cpu all"
    assert "Your --use-cpu all keeps it off the card" in ready.started.err


def knowing(*flags):
    return SCRIPT + "'''" + parser_of(flags) + "'''"


FORGE_PACKAGE = {"../environment.bat": "@set MINE=%~dp0system\\python\r\n", "webui.bat": "@python launch.py %*\r\n"}
APPS = {
    "Forge": (
        "system/python", "webui",
        {**apps.automatic1111(), "backend/args.py": parser_of(["--disable-xformers"]), **FORGE_PACKAGE},
        ["--disable-xformers", "--autolaunch"],
    ),
    "A1111, whose script would make a venv": ("env", ".", apps.automatic1111("exit /b 9"), ["--autolaunch"]),
    "Fooocus": (
        "python_embeded", "Fooocus",
        {"launch.py": SCRIPT, "ldm_patched/modules/args_parser.py": parser_of(["--in-browser"])},
        ["--in-browser"],
    ),
    "Applio": ("env", ".", {"app.py": knowing("--open"), "rvc/a.py": "", "tabs/a.py": ""}, ["--open"]),
    "RVC": (
        "runtime", ".", {"infer-web.py": SCRIPT, "configs/config.py": parser_of(["--pycmd"])}, ["--pycmd", "PYTHON"]
    ),
    "kohya_ss": (
        "venv", ".", {"kohya_gui.py": knowing("--inbrowser"), "kohya_gui/a.py": "", "setup/a.py": ""}, ["--inbrowser"]
    ),
    "GPT-SoVITS": ("runtime", ".", {"webui.py": SCRIPT, "GPT_SoVITS/a.py": ""}, []),
    "FramePack": (
        "system/python", "webui",
        {"demo_gradio.py": knowing("--server"), "diffusers_helper/a.py": "", "requirements.txt": ""},
        ["--server=127.0.0.1"],
    ),
}  # fmt: skip


@pytest.mark.on("exe")
@pytest.mark.parametrize("name", APPS)
def test_each_app_starts_with_the_flags_that_it_knows_and_it_is_undone(ready, name):
    python, code, files, flags = APPS[name]
    folder, env = ready.folder / "app", ready.env(f"app/{python}", "venv" if "env" in python else "embedded")
    (folder / code).mkdir(exist_ok=True), write_tree(folder / code, files)
    before = snapshot(folder)
    ready.run("install", folder, "--launcher")
    started = start(ready, folder)
    assert started["python"].lower() == ready.path(ready.python_of(env)).lower()
    assert started["arguments"] == [started["python"] if flag == "PYTHON" else flag for flag in flags]
    assert ready.folder.name.encode() not in (folder / NAME).read_bytes()
    ready.run("rollback", folder)
    assert snapshot(folder) == before


def test_any_app_that_starts_through_uv_run_is_warned_and_gets_one(ready):
    Index(ready, ["2.7.1"])
    folder = put(ready.env("voice/.venv", "uv", torch=False), *family("2.7.1+cu128"), *fit_companions()).parent
    write_tree(folder, {"go.bat": "@call uv run talk.py %*\r\n", "talk.py": SCRIPT})
    write_tree(folder, {"uv.cmd": "@.venv\\Scripts\\python.exe %2 %3\r\n"})
    said = ready.run("install", folder, "--auto").err
    assert said.count("through uv run") == 1 and said.index("through uv run") < said.index("Downloaded")
    assert b"go.bat" in (folder / NAME).read_bytes()
    if ready.is_windows:
        started = start(ready, folder, "--loud")
        assert (started["arguments"], started["variables"]["UV_NO_SYNC"]) == (["--loud"], "1")


@pytest.mark.on("linux")
def test_a_plain_install_renews_the_launcher_of_an_earlier_release(pc):
    with tarfile.open(ROOT / "tests/fixtures/format-2/trees.tar.gz") as trees:
        trees.extractall(pc.folder / "stored")
    app = pc.folder / "stored/installed"
    before = snapshot(app)
    pc.run("install", app, "--offline")
    assert b"--disable-cuda-malloc" in before[NAME] and b"--disable" not in (app / NAME).read_bytes()
    assert b"--disable-cuda-malloc" in (app / "python_embeded" / SITE / "_zludapack/catalogue.json").read_bytes()
    pc.run("rollback", app)
    # The state stays in the newest format.
    assert {name for name, _ in snapshot(app).items() ^ before.items() if "/.zludapack/" not in name} == set()


@pytest.mark.on("linux")
def test_it_stays_and_is_repaired(ready):
    folder, _ = portable_comfyui(ready)
    ready.run("install", folder, "--launcher")
    first = (folder / NAME).read_bytes()
    ready.run("install", folder, "--mode", "preload")
    (folder / NAME).unlink()
    assert ready.findings("status", folder) == [("file-missing", "error")]
    ready.run("repair", folder)
    assert (folder / NAME).read_bytes() == first


@pytest.mark.on("linux")
def test_a_file_of_the_users_is_never_replaced(ready):
    folder, _ = portable_comfyui(ready)
    mine = write_tree(folder, {"Start-With-ZLUDA.cmd": "mine"}) / "Start-With-ZLUDA.cmd"
    assert ready.refuses(5, folder, "install", "--launcher", "--json").json["error"]["code"] == "launcher-taken"
    problems = ready.run("install", folder, "--auto", "--json").json["problems"]
    assert "launcher-taken" in [problem["code"] for problem in problems] and mine.read_text() == "mine"

    mine.unlink()
    ready.run("install", folder, "--launcher")
    edited = (folder / NAME).read_bytes().replace(b"%*", b"--lowvram %*")
    (folder / NAME).write_bytes(edited)
    assert ready.findings("status", folder) == []
    for command in (["repair"], ["install", "--auto"], ["install", "--mode", "preload"]):
        ready.run(command[0], folder, *command[1:])
        assert (folder / NAME).read_bytes() == edited
    assert NAME in ready.refuses(5, folder, "uninstall").error


@pytest.mark.on("linux")
def test_apps_that_get_none(ready):
    unknown = ready.env("unknown/venv").parent
    assert ready.refuses(5, unknown, "install", "--launcher", "--json").json["error"]["code"] == "app-unknown"
    assert ready.run("install", unknown, "--auto", "--json").json["installed"]["launcher"] is False

    sdnext = write_tree(ready.env("sdnext/venv").parent, dict.fromkeys(["launch.py", "installer.py", "webui.py"], ""))
    for flag in ("--launcher", "--auto"):
        assert "--use-zluda" in ready.refuses(5, sdnext, "install", flag).hint

    fresh = write_tree(ready.folder / "fresh", apps.automatic1111())
    assert "webui-user.bat" in ready.refuses(5, fresh, "install", "--auto").hint
