"""An app that is started in its own way on Windows. tests/hook has the rules for flags and hidden packages."""

import pytest

from support import apps
from support.apps import portable_comfyui
from support.samples import write_tree
from support.torch_index import put, wheel

on_exe = pytest.mark.on("exe")


@on_exe
def test_portable_comfyui_gets_its_flags_however_its_script_is_spelled(ready):
    folder, env = portable_comfyui(ready)
    ready.run("install", folder)
    started = ready.execute(env / "python.exe", "-s", "comfyui\\MAIN.py", "--cuda-malloc", cwd=folder)
    assert started.json["arguments"] == ["--disable-cuda-malloc", "--use-pytorch-cross-attention"]
    assert "first run" in started.err


SETTINGS = {
    "if": 'set A=--lowvram\r\nif exist nowhere set A=--share\r\n'
    'if "%A%"=="--lowvram" (\r\nset COMMANDLINE_ARGS=%A% --xformers\r\n)',
    "goto": "goto mine\r\nset COMMANDLINE_ARGS=--share\r\n:mine\r\n"
    "set COMMANDLINE_ARGS=%COMMANDLINE_ARGS% --xformers --lowvram",
    "exit /b": "set COMMANDLINE_ARGS=--xformers --lowvram\r\ncall webui.bat\r\nexit /b\r\n"
    "set COMMANDLINE_ARGS=--share --listen",
    "a redirection": "set COMMANDLINE_ARGS=--lowvram --xformers\r\ncall webui.bat 2>errors.txt\r\nexit /b",
    "a second file": 'call "%~dp0more.bat"',
    "Shift-JIS": "rem 設定ファイル ソ表\r\nset MINE=画像\r\nset COMMANDLINE_ARGS=--lowvram --xformers",
}


@on_exe
@pytest.mark.parametrize("case", SETTINGS)
def test_the_app_gets_what_cmd_gives_it_less_the_harmful_flags(ready, case):
    def started(script="webui-user.bat", **options):
        return apps.start(ready, folder / script, cwd=folder, **options)

    folder = ready.env("webui/venv").parent
    files = {"webui-user.bat": f"@echo off\r\n{SETTINGS[case]}\r\ncall webui.bat\r\n".encode("shift-jis")}
    files["more.bat"] = b"set COMMANDLINE_ARGS=--xformers --lowvram\r\n"
    write_tree(folder, {**apps.automatic1111(), **files})
    by_cmd = started()["variables"]
    assert sorted(by_cmd["COMMANDLINE_ARGS"].split()) == ["--lowvram", "--xformers"]

    ready.run("install", folder, "--launcher")
    own = started()
    assert (own["arguments"], own["variables"]) == ([], {**by_cmd, "COMMANDLINE_ARGS": "--lowvram"})
    write_tree(folder, {name: data.replace(b"--lowvram", b"--medvram") for name, data in files.items()})
    ours = started("start-with-zluda.cmd")
    assert ours["arguments"] == ["--autolaunch"]
    assert ours["variables"] == {**by_cmd, "COMMANDLINE_ARGS": "--medvram", "UV_NO_SYNC": "1"}


@on_exe
def test_doctor_lists_the_packages_that_the_hook_hides(ready):
    env, names = ready.installed(), ["xformers", "flash_attn", "sageattention", "torchao", "bitsandbytes"]
    put(env, *(wheel(name, "0.9.0") for name in names))
    put(env, wheel("comfy-kitchen", "0.2.44", {"comfy_kitchen/backends/cuda/_C.pyd": ""}))
    setup = "from importlib.util import find_spec"
    assert ready.evaluate(env, f"list(filter(find_spec, {names}))", setup) == ["torchao", "bitsandbytes"]

    assert ready.findings("doctor", env) == []
    told = [
        (each["code"], each["message"].split()[0])
        for each in ready.report.json["findings"]
        if "package" in each["code"]
    ]
    hidden = ["comfy_kitchen.backends.cuda._C", "flash-attn", "sageattention", "xformers"]
    assert told == [("package-off-card", "bitsandbytes"), *(("package-hidden", name) for name in hidden)]
