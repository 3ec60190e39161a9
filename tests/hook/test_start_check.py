"""What the start check runs of an app, and what it concludes. tests/e2e/test_ready.py has it behind the exe."""

import json
import socket

import pytest

from support.pc import snapshot
from support.samples import write_tree

RUN = "import sys; sys.path.remove(''); from _zludapack import check; check.main(sys.argv[1])"
RAN = "open(__import__('os').environ['WORK'] + '/ran', 'w')\n"
DOWNLOAD = """import os, time, urllib.request
def download():
    while True:
        try:
            return urllib.request.urlopen("http://127.0.0.1:" + os.environ["PORT"])
        except Exception:
            time.sleep(1)
"""
SERVE = "import socket\nserver = socket.create_server(('127.0.0.1', 0))\nserver.accept()\n"
MAIN = "if __name__ == '__main__':\n"
PARSES = "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument({})\nargs = parser.parse_args()\n"


@pytest.fixture
def check(hooked):
    work, hooked.folder = hooked.folder / "work", hooked.folder / "my app"

    def run(files, start="app.py", modules=(), installs_packages=False, **variables):
        plan = {"start": start, "modules": modules, "installs_packages": installs_packages}
        write_tree(work, {"plan.json": json.dumps(plan)})
        write_tree(hooked.folder, files)
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.setblocking(False)
            hooked.python("-B", "-c", RUN, work, WORK=str(work), PORT=str(server.getsockname()[1]), **variables)
            pytest.raises(BlockingIOError, server.accept)
        assert not (work / "ran").exists()
        return json.loads((work / "result.json").read_text())

    return run


# Each leads to `import lib`, which the app cannot do without.
NEEDS = {
    "at the top, after a BOM": {"app.py": "\ufeffimport lib\r\n" + RAN},
    "in its own module": {"app.py": "import ui\n" + RAN, "ui.py": "from lib import thing"},
    "under the main guard": {"app.py": MAIN + "    import lib\n    " + RAN},
    "in main()": {"app.py": "def main():\n    import lib\n    " + RAN + MAIN + "    raise SystemExit(main())"},
    "under a condition that holds": {"app.py": "import sys\nif sys.platform != 'os2':\n    import lib"},
    "in a try that gives up": {"app.py": "import sys\ntry:\n    import lib\nexcept ImportError:\n    sys.exit(1)"},
    "in a try around the app": {"app.py": "try:\n    import lib\n    " + RAN + "except Exception:\n    input()"},
    "as the fallback": {"app.py": "try:\n    import absent\nexcept ImportError:\n    import lib"},
    "after it has refused its arguments": {
        "app.py": PARSES.format("'--video'") + "assert args.video\nif not args.video:\n    exit('No video')\nimport lib"
    },
    "on a path that the script sets": {
        "app.py": "import os, sys\nhere = os.path.dirname(__file__)\nsys.path.append(here + '/in')\nimport ui",
        "in/ui.py": "import lib",
    },
    "on a path that a function sets": {
        "app.py": "import sys\ndef prepare():\n    sys.path.append('in')\n    " + RAN + "prepare()\nimport ui",
        "in/ui.py": "import lib",
    },
    "after a download": {
        "app.py": "import net\nnet.download()\nfrom ui import model",
        "net.py": DOWNLOAD,
        "ui.py": "import net\nmodel = net.download()\nmodel.load()\nopen('model.bin')\nimport lib",
    },
    "after a server": {"app.py": "import ui", "ui.py": SERVE + "while True:\n    pass\nimport lib"},
    "after a program": {"app.py": f"import subprocess as s, sys\ns.run([sys.executable, '-c', {RAN!r}])\nimport lib"},
    "after arguments that it lacks": {"app.py": "from cli import args\nimport lib", "cli.py": PARSES.format("'file'")},
    "after settings that it makes": {
        "app.py": "import shutil\nshutil.copy('template', 'settings')\nimport ui",
        "template": "lib",
        "ui.py": '"""Text."""\nfrom __future__ import annotations\nname: Absent = open("settings").read()\n'
        "'More.'\nassert __doc__ == 'Text.'\n__import__(name)",
    },
}


@pytest.mark.parametrize("files", NEEDS.values(), ids=NEEDS)
def test_it_finds_an_import_that_the_app_needs(hooked, check, files):
    result = check(files)
    assert (result["verdict"], result["error"]) == ("failed", "ModuleNotFoundError: No module named 'lib'")
    write_tree(hooked.site, {"lib.py": "thing = 1"})
    assert check(files) == {"verdict": "passed"}


@pytest.mark.parametrize(
    "script",
    [
        "try:\n    import absent\nexcept ImportError:\n    absent = None\nimport json",
        "import json\ntry:\n    import absent\nexcept Exception:\n    pass",
        "import sys\nif sys.platform == 'os2':\n    import absent",
        "import json\nchoice = None\nchoice = json.loads('1')\nif choice is None:\n    import absent",
        "import tempfile\ntry:\n    tempfile.NamedTemporaryFile(dir='.')\nexcept OSError:\n    import no\nimport os",
        "def on_click():\n    import absent",
        "import asyncio, platform\nasyncio.new_event_loop()\nplatform.platform()\nimport json",
    ],
)
def test_it_passes_over_an_import_that_the_app_does_without(check, script):
    assert check({"app.py": script}) == {"verdict": "passed"}


@pytest.mark.parametrize(
    "code, error",
    [
        ("import json\njson.later", "AttributeError: module 'json' has no attribute 'later'"),
        ("raise RuntimeError('No CUDA GPUs')", "RuntimeError: No CUDA GPUs"),
        ("import subprocess\nsubprocess.run(['lame', '-h'])", "FileNotFoundError: the program lame was not found"),
        ("import sys\nsys.exit('too old')", "SystemExit: too old"),
        ("raise OSError('hf_' + 'a' * 30) from KeyError('x')", "OSError: <token>, caused by KeyError: 'x'"),
    ],
)
def test_the_apps_own_modules_are_really_imported(check, code, error):
    result = check({"app.py": "\nimport parts.ui", "parts/ui.py": code})
    assert (result["verdict"], result["error"], result["places"][0]) == ("failed", error, "app.py:2")
    assert result["places"][1].startswith("parts/ui.py:")


def test_it_is_unsure_of_an_error_that_may_be_its_own_doing(check):
    late = "import net\nmodel = None\nmodel = net.download()\nlen(model)"
    assert check({"app.py": "import ui", "ui.py": late, "net.py": DOWNLOAD})["verdict"] == "unsure"
    assert check({"app.py": "import ui\nimport absent"})["verdict"] == "failed"
    installs = "import os\nos.system('pip install absent')\nimport absent"
    assert check({"app.py": installs})["verdict"] == "unsure"
    assert check({"app.py": ""}, modules=["absent"], installs_packages=True)["verdict"] == "unsure"
    assert check({"app.py": ""}, modules=["absent"])["verdict"] == "failed"


def test_the_users_files_stay_as_they_are(hooked, check):
    code = "import os, pathlib, shutil\npathlib.Path('settings').write_text('new')\nopen('log', 'a').write('more')\n"
    code += "shutil.rmtree('output')\nos.remove('log')\nos.rename('log', 'old')\nshutil.copy('log', 'settings')\n"
    files = {"app.py": "import ui", "ui.py": code, "settings": "mine", "log": "old", "output/cat.png": "cat"}
    before = snapshot(write_tree(hooked.folder, files))
    assert check(files) == {"verdict": "passed"} and snapshot(hooked.folder) == before


def test_a_library_that_downloads_as_it_loads_is_not_blamed(hooked, check):
    code = "import os, urllib.request\nurllib.request.urlopen('http://127.0.0.1:' + os.environ['PORT'])"
    write_tree(hooked.site, {"lib.py": code})
    assert check({"app.py": "import lib"})["verdict"] == "unsure"


def test_a_library_may_run_a_program_as_it_loads(hooked, check):
    write_tree(hooked.site, {"lib.py": "import subprocess, sys\nsubprocess.run([sys.executable, '-V'], check=True)"})
    assert check({"app.py": "import lib"}) == {"verdict": "passed"} and "Python 3" in hooked.last.out


def test_a_known_app_gets_its_flags_and_those_of_the_variable(check):
    main = "import comfy.cli_args, sys\nassert sys.argv[1:] == ['--disable-xformers', '--cpu'], sys.argv\nimport json"
    files = {"main.py": main, "comfy/cli_args.py": "'--disable-xformers'"}
    assert check(files, "main.py", ZLUDAPACK_START_CHECK_ARGS="--cpu") == {"verdict": "passed"}
    assert check(files, "main.py")["verdict"] == "failed"


def test_a_function_is_followed_and_not_called(hooked, check):
    package = {"__init__.py": "", "ui.py": "", "cli.py": "from . import ui\n" + RAN + "def main():\n    import lib"}
    write_tree(hooked.site / "tool", package)
    assert "'lib'" in check({"README": ""}, "tool.cli:main")["error"]
    assert check({"lib.py": ""}, "tool.cli:main") == {"verdict": "passed"}
    assert "cannot import name 'absent'" in check({}, "tool.cli:absent")["error"]
