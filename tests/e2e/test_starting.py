"""What the hook decides as an app starts: its flags, and the packages that it sees. No launcher of ours is used."""

import pytest

from support import apps, samples
from support.apps import COMFY_FLAGS, portable_comfyui
from support.pc import SITE, pip_install
from support.pe import dll
from support.samples import write_tree
from support.torch_index import put, wheel

pytestmark = pytest.mark.on("exe")
USUAL = ["--disable-cuda-malloc", "--use-pytorch-cross-attention"]


@pytest.fixture
def comfy(ready):
    """Starts ComfyUI as its own script does, and returns the arguments that it got."""

    def start(*arguments, **options):
        start.result = ready.execute(
            start.env / "python.exe", "-s", "comfyui\\MAIN.py", *arguments, cwd=folder, **options
        )
        return start.result.json["arguments"]

    folder, start.env = portable_comfyui(ready)
    start.code = folder / "ComfyUI"
    ready.run("install", folder)
    ready.has_compiled_kernels()
    return start


def test_the_flags_follow_the_copy_of_the_app_and_the_users_choice(comfy):
    assert comfy("zh_CN") == [*USUAL, "zh_CN"] and "first run" in comfy.result.err
    given = ["--async-offload", "2", "--use-sage-attention", "--cpu", "--cuda-malloc", "--port=1"]
    assert comfy(*given) == [*USUAL, "--cpu", "--port=1"]
    assert comfy.result.err.splitlines() == [
        "zludapack: For ZLUDA, ComfyUI starts with --disable-cuda-malloc --use-pytorch-cross-attention, and without "
        "--async-offload 2 --use-sage-attention --cuda-malloc. Your --cpu keeps it off the card."
    ]
    assert comfy("--use-quad-cross-attention") == ["--disable-cuda-malloc", "--use-quad-cross-attention"]
    assert comfy(*USUAL) == USUAL and comfy.result.err == ""

    write_tree(comfy.code, apps.comfyui(flags=[*COMFY_FLAGS, "--disable-dynamic-vram"]))
    assert "--disable-dynamic-vram" in comfy()
    write_tree(comfy.code, {"comfy/cli_args.py": "# '--disable-cuda-malloc'\nadd('--use-pytorch-cross-attention')"})
    assert comfy("--disable-dynamic-vram") == ["--use-pytorch-cross-attention"]


def test_an_app_that_does_not_run_on_zluda_is_left_alone(ready, comfy):
    for variables in ({"ZLUDAPACK_ADAPT": "-app"}, {"ZLUDAPACK_DISABLE": "1"}):
        assert comfy("--cuda-malloc", variables=variables) == ["--cuda-malloc"]
    other = write_tree(ready.folder / "other", {"main.py": apps.SCRIPT})
    assert ready.execute(comfy.env / "python.exe", other / "main.py").json["arguments"] == []
    pip_install(comfy.env, samples.torch("2.8.0+rocm6.4", None, "6.4"))
    assert comfy("--cuda-malloc") == ["--cuda-malloc"]


@pytest.mark.parametrize("damaged", ["app.py", "catalogue.json", "config.json", "__init__.py"])
def test_a_fault_costs_one_line_and_the_app_starts(comfy, damaged):
    write_tree(comfy.env / SITE / "_zludapack", {damaged: "(\n"})
    assert comfy("--listen") == ["--listen"]
    assert [line[:10] for line in comfy.result.err.splitlines()] == ["zludapack:"]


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


def test_quoted_words_of_the_variable_stay_as_they_were_typed(ready):
    typed = """--dir "D:\\my --xformers models" '--xformers' --name='a  b'"""
    folder = write_tree(ready.env("webui/venv").parent, apps.automatic1111())
    ready.run("install", folder)
    python = ready.python_of(folder / "venv")
    seen = ready.execute(python, folder / "launch.py", variables={"COMMANDLINE_ARGS": typed}).json
    assert seen["variables"]["COMMANDLINE_ARGS"] == typed.replace(" '--xformers'", "")


SEES = """
import importlib, importlib.util
def sees(name):
    is_found = importlib.util.find_spec(name) is not None
    try:
        return [is_found, bool(importlib.import_module(name))]
    except ModuleNotFoundError:
        return [is_found, False]
"""
# As comfy-kitchen loads its extension.
KITCHEN = """
import importlib.util as util, os
try:
    util.module_from_spec(util.spec_from_file_location(__name__ + "._C", os.path.dirname(__file__) + "/_C.pyd"))
except ImportError as error:
    problem = type(error).__name__
"""


def test_packages_that_cannot_work_look_absent_whenever_they_came(ready):
    def seen(**options):
        answers = ready.evaluate(env, f"[list(map(sees, {names})), None in sys.modules.values()]", SEES, **options)
        assert not answers[1] and all(found == imported for found, imported in answers[0])
        return [name for name, (found, _) in zip(names, answers[0]) if found]

    env, names = ready.installed(), ["xformers", "flash_attn", "sageattention", "torchao", "bitsandbytes"]
    assert seen() == [] and ready.last.err == ""
    put(env, *(wheel(name, "0.18.0") for name in names))
    assert seen() == ["bitsandbytes"] and ready.last.err.count("is hidden") == 4
    assert seen(variables={"ZLUDAPACK_ADAPT": "-packages"}) == seen(variables={"ZLUDAPACK_DISABLE": "1"}) == names
    write_tree(env / SITE, {"torchao-0.18.0.dist-info/METADATA": "Name: torchao\nVersion: 0.9.0\n"})
    assert seen() == ["torchao", "bitsandbytes"]

    cuda = "comfy_kitchen/backends/cuda"
    put(
        env,
        wheel(
            "comfy-kitchen",
            "0.2.44",
            {"comfy_kitchen/__init__.py": "", f"{cuda}/__init__.py": KITCHEN, f"{cuda}/_C.pyd": dll()},
        ),
    )
    assert ready.evaluate(env, "cuda.problem", "from comfy_kitchen.backends import cuda") == "ModuleNotFoundError"

    assert ready.findings("doctor", env) == []
    told = [
        (each["code"], each["message"].split()[0])
        for each in ready.report.json["findings"]
        if "package" in each["code"]
    ]
    hidden = ["comfy_kitchen.backends.cuda._C", "flash-attn", "sageattention", "xformers"]
    assert told == [("package-off-card", "bitsandbytes"), *(("package-hidden", name) for name in hidden)]
