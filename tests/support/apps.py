"""Stand-ins for apps: the files by which each is known, and a script that prints how it was started."""

import json

from .samples import write_tree

SCRIPT = """import json, os, sys
names = ["COMMANDLINE_ARGS", "MINE", "UV_NO_SYNC"]
start = {"arguments": sys.argv[1:], "folder": os.getcwd(), "python": sys.executable}
start["user_site"] = not sys.flags.no_user_site
print(json.dumps({**start, "variables": {name: os.environ.get(name) for name in names}}))
sys.exit(3 if "--fail" in sys.argv else 0)
"""
WEBUI_BAT = (
    '@echo off\r\nif not defined VENV_DIR set "VENV_DIR=%~dp0venv"\r\n'
    '"%VENV_DIR%\\Scripts\\python.exe" launch.py %*\r\n'
)
COMFY_FLAGS = ["--disable-cuda-malloc", "--auto-launch", "--use-pytorch-cross-attention", "--use-quad-cross-attention"]


def parser_of(flags):
    return "".join(f'parser.add_argument("{flag}", action="store_true")\n' for flag in flags)


def comfyui(version="0.33.0", flags=(*COMFY_FLAGS, "--windows-standalone-build")):
    code = {"main.py": SCRIPT, "comfy/cli_args.py": parser_of(flags)}
    return {**code, "comfyui_version.py": f'__version__ = "{version}"\n'}


def automatic1111(settings="@echo off\r\nset COMMANDLINE_ARGS=\r\ncall webui.bat\r\n"):
    code = {"launch.py": SCRIPT, "modules/cmd_args.py": parser_of(["--autolaunch"])}
    return {**code, "webui.bat": WEBUI_BAT, "webui-user.bat": settings}


def start(pc, script, *arguments, **options):
    """Runs a batch file as a shortcut would, and returns how the app was started."""
    caller = pc.file("elsewhere/call.cmd", f'@"%START%" {" ".join(arguments)}\r\n')
    variables = {"START": pc.path(script), **options.pop("variables", {})}
    pc.started = pc.execute("cmd", "/c", caller, variables=variables, **{"cwd": caller.parent, **options})
    assert pc.started.out.startswith("{"), pc.started.out + pc.started.err
    return json.loads(pc.started.out.splitlines()[0])


def portable_comfyui(pc, name="ComfyUI portable", torch=True, **options):
    """Returns the folder that a user would drop, and its Python."""
    env = pc.env(f"{name}/python_embeded", "embedded", torch)
    write_tree(env.parent / "ComfyUI", comfyui(**options))
    return env.parent, env
