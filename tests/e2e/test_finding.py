"""Which Python a folder stands for."""

import pytest

from support import samples
from support.pc import SITE
from support.samples import write_tree

pytestmark = pytest.mark.on("linux")

VENV = samples.bare_venv()
EMBEDDED = {"python.exe": "", "python311.dll": "", "python311._pth": "import site\r\n"}
PORTABLE = {"ComfyUI/main.py": "", "python_embeded": EMBEDDED, "update/update.py": ""}
RUN_PORTABLE = {"run.bat": ".\\python_embeded\\python.exe -s ComfyUI\\main.py\r\nrem venv\\Scripts\\python.exe\r\n"}
WEBUI = {"launch.py": "", "webui.bat": 'if not defined VENV_DIR (set "VENV_DIR=%~dp0%venv")\r\nset PYTHON=python\r\n'}
FORGE = {
    "webui": WEBUI,
    "system/python": EMBEDDED,
    "system/git/bin/git.exe": "",
    "environment.bat": "set DIR=%~dp0system\r\nset PATH=%DIR%\\git\\bin;%DIR%\\python;%PATH%\r\nset SKIP_VENV=1\r\n",
    "run.bat": "call environment.bat\r\ncd %~dp0webui\r\ncall webui-user.bat\r\n",
}
FAR_VENV = '\ufeff@REM set VENV_DIR=venv\r\nset HOME=%~dp0..\\my venvs\r\nSET "Venv_Dir=%home%/b"\r\n'.encode()
MANAGER = {
    "Data/Assets/Python310": EMBEDDED,
    "Data/Packages/Forge": {**WEBUI, "venv": VENV},
    "Data/Packages/not set up/main.py": "",
}


def lay_out(folder, tree):
    for name, content in tree.items():
        lay_out(folder / name, content) if isinstance(content, dict) else write_tree(folder, {name: content})
    if "pyvenv.cfg" in tree or "python.exe" in tree:
        write_tree(folder / SITE, samples.torch())
    return folder


@pytest.mark.parametrize(
    "tree, named, python",
    [
        (FORGE, ".", "system/python"),
        (FORGE, "webui", "system/python"),
        ({**FORGE, "webui/venv": VENV}, ".", "system/python"),
        ({**FORGE, "webui/venv": VENV}, "webui", "system/python"),
        (PORTABLE, "ComfyUI", "python_embeded"),
        ({"unpacked": PORTABLE}, ".", "unpacked/python_embeded"),
        ({**PORTABLE, **RUN_PORTABLE, "ComfyUI/venv": VENV}, "ComfyUI", "python_embeded"),
        ({**PORTABLE, **RUN_PORTABLE, "python_embeded_old": EMBEDDED}, ".", "python_embeded"),
        ({**PORTABLE, **RUN_PORTABLE, "ComfyUI_old/main.py": ""}, "ComfyUI", "python_embeded"),
        ({"Comfy/MAIN.PY": "", "Python_Embeded": EMBEDDED}, "Comfy", "Python_Embeded"),
        ({**WEBUI, "venv": VENV, "venv.old": VENV, "python": EMBEDDED}, ".", "venv"),
        ({"main.py": "", "py": EMBEDDED, "env": {**VENV, "pyvenv.cfg": "home = ../py\nversion = 3.11.9"}}, ".", "env"),
        ({"main.py": "", "venv": VENV, "plug-in": {"main.py": "", "venv": VENV}}, ".", "venv"),
        ({**WEBUI, "webui-user.bat": "set VENV_DIR=new\r\n", "venv": VENV, "new": VENV}, ".", "new"),
        ({"a": {**WEBUI, "venv": VENV, "webui-user.bat": FAR_VENV}, "my venvs/b": VENV}, "a", "my venvs/b"),
        (
            {"go.bat": '"%~dp0Tools\\py\\3 11\\python.exe" x.py', "x.py": "", "tools/py/3 11": EMBEDDED},
            ".",
            "tools/py/3 11",
        ),
        ({"code/main.py": "", "py": {**EMBEDDED, "python311._pth": "..\\code\r\n"}}, "code", "py"),
        (MANAGER, "Data/Packages/Forge", "Data/Packages/Forge/venv"),
        ({"app": {"main.py": "", "venv": VENV}, "models/a.ckpt": ""}, ".", "app/venv"),
        ({"app/main.py": "", "env": VENV, "go.cmd": "env\\Scripts\\python app\\main.py"}, "app", "env"),
    ],
)
def test_python_that_the_app_runs_with_is_found(ready, tree, named, python):
    top = lay_out(ready.folder / "top", tree)
    assert ready.run("install", top / named, "--dry-run", "--json").json["environment"] == str(top / python)


@pytest.mark.parametrize(
    "neighbours",
    [
        {"venv": VENV},
        {"Python311": EMBEDDED},
        {"other": {"main.py": "", "venv": VENV}},
        {"other": PORTABLE},
        {"other/python_embeded": EMBEDDED},
        PORTABLE,
        {**PORTABLE, **RUN_PORTABLE},
        FORGE,
    ],
)
def test_neighbours_python_is_never_taken(ready, neighbours):
    top = lay_out(ready.folder / "top", {"mine/main.py": "", **neighbours})
    assert ready.refuses(5, top / "mine", "install", "--json").json["error"]["code"] == "no-environment"


@pytest.mark.parametrize(
    "tree, named, listed",
    [
        ({**PORTABLE, "ComfyUI/venv": VENV}, ".", ["python_embeded", "ComfyUI/venv"]),
        ({**PORTABLE, "ComfyUI/venv": VENV}, "ComfyUI", ["python_embeded", "ComfyUI/venv"]),
        (MANAGER, ".", ["Data/Packages/Forge", "Data/Packages/not set up"]),
        (MANAGER, "Data", ["Data/Packages/Forge"]),
        (MANAGER, "Data/Assets", ["Data/Packages/Forge"]),
        ({"a": {"main.py": "", "venv": VENV}, "b/launch.py": ""}, ".", ["a", "b"]),
    ],
)
def test_what_is_unclear_is_listed(ready, tree, named, listed):
    top = lay_out(ready.folder / "top", tree)
    error = ready.refuses(2, top / named, "install", "--json").json["error"]
    assert error["code"] == "several-environments"
    assert [name for name in listed if str(top / name) not in error["message"]] == []
