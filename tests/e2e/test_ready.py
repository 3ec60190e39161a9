"""How an app starts, the start check, and the last crash."""

import json
import shutil

import pytest

from support import apps
from support.apps import SCRIPT, portable_comfyui
from support.hosts import ROOT
from support.pc import SITE, snapshot
from support.samples import write_tree
from support.standalone import offer_packages, offer_pythons
from support.terminal import Terminal
from support.torch_index import Index, wheel

LAUNCHER = "start-with-zluda.cmd"
RUNS = "if __name__ == '__main__':\n    pass\n"
PROJECT = '[project]\nname = "tts"\n[project.scripts]\ncli = "tts.cli:main"\n"tts-web" = "tts.infer_gradio:main"\n'


def fresh(pc, files):
    Index(pc)
    offer_pythons(pc)
    offer_packages(pc, wheel("brush", "1"))
    usual = {"requirements.txt": "torch", ".python-version": "3.11", "setup.py": RUNS}
    return write_tree(pc.folder / "tool", {**usual, **files})


def problem_of(result, code):
    (problem,) = [each for each in result.json["problems"] if each["code"] == code]
    return problem


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "files, candidates",
    [
        ({"server.py": "", "download-model.py": RUNS, "one_click.py": RUNS, "helpers.py": ""}, ["server.py"]),
        ({"tags/run_gui.py": RUNS, "tags/ui.py": "", "tests/app.py": RUNS}, ["tags/run_gui.py"]),
        ({"inference_a.py": RUNS, "infer.py": RUNS, "cog_predict.py": RUNS}, ["infer.py", "inference_a.py"]),
        ({"example.py": RUNS, "gradio_tts_app.py": "", "demos/app.py": RUNS}, ["gradio_tts_app.py", "example.py"]),
        ({"demos/a_app.py": "ui.launch()", "demos/b_app.py": RUNS}, ["demos/a_app.py", "demos/b_app.py"]),
        ({"pyproject.toml": "\ufeff" + PROJECT.replace("\n", "\r\n")}, ["tts.infer_gradio:main", "tts.cli:main"]),
        ({}, []),
    ],
)
def test_a_single_candidate_is_taken_and_several_are_listed(ready, files, candidates):
    folder = fresh(ready, files)
    result = ready.run("install", folder, "--python", "auto", "--json")
    assert result.json["start_check"] == "not-run" and result.json["installed"]["launcher"]
    if len(candidates) == 1:
        assert result.json["installed"]["start"] == candidates[0]
    else:
        listing = "any of " + " and ".join(candidates) if candidates else "no script that starts tool"
        assert problem_of(result, "start-unknown")["message"].endswith(listing)
        assert b"/k" in (folder / LAUNCHER).read_bytes()


@pytest.mark.on("linux")
def test_a_start_is_recorded_carried_and_undone(ready):
    folder = write_tree(ready.env("tool/venv").parent, {"Demos/Talk.py": "", "other.py": ""})
    write_tree(ready.folder, {"outside.py": ""})
    before = snapshot(folder)
    for wrong in ("absent.py", "../outside.py", ready.folder / "outside.py", "run.bat", "a:b & c", "a:"):
        ready.refuses(2, folder, "install", "--start", wrong)
    said = ready.run("install", folder, "--start", r".\demos\talk.PY").out
    assert "is ready" not in said and rb"Demos\Talk.py" in (folder / LAUNCHER).read_bytes()
    assert ready.run("install", folder, "--mode", "preload", "--json").json["installed"]["start"] == "Demos/Talk.py"
    ready.run("install", folder, "--start", folder / "other.py")
    assert "start:    other.py" in ready.run("status", folder).out
    assert ready.run("rollback", folder, "--json").json["installed"]["start"] == "Demos/Talk.py"
    ready.run("uninstall", folder)
    assert snapshot(folder) == before


@pytest.mark.on("linux")
def test_setup_asks_what_starts_it(ready):
    folder = fresh(ready, {"talk_app.py": "", "train_app.py": ""})
    ready.run("install", folder, "--python", "auto")
    user = Terminal(ready, "setup", folder)
    user.answer("Type 1, 2 or 3", "2")
    user.answer("Go on?", "n")
    assert user.end() == 0 and "What starts tool?" in user.text and "2  train_app.py" in user.text


@pytest.mark.on("exe")
@pytest.mark.parametrize("start", ["demos/talk & sing.py", "tool.cli:Tool.main"])
def test_a_script_in_a_subfolder_and_a_function_start_and_their_crash_is_kept(ready, start):
    crash = "import sys\nif '--crash' in sys.argv:\n    raise ValueError('no voice')\n"
    files = {"tool/__init__.py": "", "tool/run.py": crash + SCRIPT, "demos/talk & sing.py": "import tool.run"}
    files["tool/cli.py"] = "class Tool:\n    def main():\n        import tool.run"
    folder = write_tree(ready.env("my tool/venv").parent, files)
    assert "my tool is ready" in ready.run("install", folder, "--start", start).out
    assert apps.start(ready, folder / LAUNCHER, '"a & b"')["arguments"] == ["a & b"]
    ready.execute("cmd", "/c", ".\\" + LAUNCHER, "--crash", cwd=folder, code=1, input=b"\r\n")
    assert ready.findings("doctor", folder) == [("app-crashed", "error")] and "no voice" in ready.report.out


@pytest.mark.on("exe")
def test_a_failed_check_is_remembered_and_its_fix_lets_one_package_through(ready):
    folder, env = portable_comfyui(ready)
    makes = "import os\nos.makedirs('user/logs')\nlog = open('user/logs/app.log', 'w')\n"
    write_tree(folder / "ComfyUI", {"main.py": makes + "import torch, xformers\nraise SystemExit('it ran')"})
    write_tree(env / SITE, {**wheel("xformers", "0.0.22").files, **wheel("sageattention", "1").files})
    before, code = snapshot(folder), snapshot(folder / "ComfyUI")
    assert "is ready" not in ready.run("install", folder, "--auto", "--no-start-check").out

    failed = ready.run("install", folder, "--auto", code=1)
    assert "ComfyUI is installed, but cannot start" in failed.out and "--unhide xformers" in failed.err
    assert snapshot(folder / "ComfyUI") == code
    problem = problem_of(ready.run("status", folder, "--json"), "app-cannot-start")
    assert "it needs xformers, which is hidden" in problem["message"] and problem["chain"] == "main.py:4"
    assert ready.findings("doctor", folder, "--probe") == [("app-cannot-start", "error")]

    assert "ComfyUI is ready" in ready.run("install", folder, "--unhide", "xformers").out
    again = ready.run("install", folder, "--auto", "--json").json
    assert (again["start_check"], again["installed"]["unhidden"]) == ("passed", ["xformers"])
    said = ready.run("doctor", folder).out
    assert "sageattention 1 is hidden" in said and "xformers" not in said
    ready.run("install", folder, "--unhide", "none", code=1)
    ready.run("uninstall", folder)
    assert snapshot(folder) == before


@pytest.mark.on("exe")
def test_an_import_that_hangs_or_kills_python_leaves_nothing_behind(ready):
    folder, _ = portable_comfyui(ready)
    ready.run("install", folder)
    main = "import ctypes, time\nopen('lock', 'w')\nprint('loading', flush=True)\n{}\nimport json"
    before = snapshot(write_tree(folder / "ComfyUI", {"main.py": main.format("time.sleep(600)")}))
    assert ("start-unchecked", "warning") in ready.findings("doctor", folder, "--probe", "--probe-timeout", 3)
    assert snapshot(folder / "ComfyUI") == before

    dies = "ctypes.WinDLL('kernel32').TerminateProcess(ctypes.c_void_p(-1), 0xC0000005)"
    before = snapshot(write_tree(folder / "ComfyUI", {"main.py": main.format(dies)}))
    problem = problem_of(ready.run("install", folder, "--auto", "--json", code=1), "app-cannot-start")
    assert "0xc0000005; its last words: loading" in problem["message"] and snapshot(folder / "ComfyUI") == before


@pytest.mark.on("exe")
def test_the_last_crash_is_shown_kept_private_and_cleared(ready):
    folder, env = portable_comfyui(ready)
    crashes = """import os, subprocess, sys
if "--ffmpeg" in sys.argv:
    subprocess.run(["ffmpeg", "-i", "x"])
if "--secret" in sys.argv:
    sys.excepthook = lambda *error: None
    raise OSError(f"https://me:SECRET@host/SECRET/model hf_{'SECRET' * 5} in 'input/Private.png' and {os.getcwd()}")
"""
    write_tree(folder / "ComfyUI", {"main.py": crashes + SCRIPT, "other.py": "raise ValueError"})
    before = snapshot(folder)
    ready.run("install", folder, "--launcher")

    def python(*arguments, code=1):
        ready.execute(env / "python.exe", *arguments, cwd=folder / "ComfyUI", code=code)

    python("other.py")
    assert ready.findings("doctor", folder) == []
    python("main.py", "--ffmpeg")
    problem = problem_of(ready.run("doctor", folder, "--json", code=1), "app-crashed")
    assert "needs the program FFmpeg" in problem["message"] and problem["fix"].startswith("get FFmpeg from https")
    python("main.py", "--secret")
    report = ready.run("doctor", folder, "--report", code=1).out
    assert "app-crashed" in report and "main.py:6" in report
    assert not any(word in report for word in ("SECRET", "Private", "portable"))
    python("main.py", code=0)
    assert ready.findings("doctor", folder) == []

    apps.start(ready, folder / LAUNCHER, "--fail", code=3, input=b"\r\n")
    assert ready.findings("doctor", folder) == [("app-crashed", "warning")] and "with code 3" in ready.report.out
    python("main.py", "--ffmpeg")
    ready.run("uninstall", folder)
    assert snapshot(folder) == before


@pytest.mark.on("linux")
def test_stored_notes_on_a_start_open_and_unreadable_ones_count_as_absent(ready):
    env = ready.installed()
    notes = shutil.copytree(ROOT / "tests/fixtures/start-1", env / ".zludapack", dirs_exist_ok=True)
    problem = problem_of(ready.run("doctor", env, "--json", code=1), "app-crashed")
    assert "your card's memory was full" in problem["message"] and problem["chain"] == "app.py:12 > model.py:40"
    for unreadable in ('{"format": 1, "by": "ap', '{"format": 2, "by": "app"}', '{"format": 1, "by": 1, "error": 2}'):
        write_tree(notes, {"last-start.json": unreadable})
        assert "0xc0000005" in problem_of(ready.run("doctor", env, "--json", code=1), "app-crashed")["message"]
    write_tree(notes, {"exit-code.json": '{"format": 1, "code": -1073741510}'})  # Ctrl-C
    assert ready.findings("doctor", env) == []


@pytest.mark.on("linux")
def test_each_known_error_gives_its_cause_and_a_fix(ready):
    env = ready.installed()
    for known in json.loads((ROOT / "installer/errors.json").read_text()):
        note = {"format": 1, "by": "check", "error": known["texts"][-1]}
        write_tree(env, {".zludapack/last-start.json": json.dumps(note)})
        problem = problem_of(ready.run("doctor", env, "--json", code=1), "app-cannot-start")
        assert known["cause"] in problem["message"] and problem["fix"] and known.get("package", "") in problem["fix"]


@pytest.mark.on("linux")
def test_the_menu_offers_a_newer_zluda(pc):
    pc.sdk("5.7")
    env = pc.installed("--release", "3.8.4")
    user = Terminal(pc, "setup", env)
    user.answer("to leave:", "n")
    user.answer("Prepare and test", "n")
    assert user.end() == 0 and "Change to ZLUDA 3.9.5" in user.text
    assert pc.run("status", env, "--json").json["installed"]["release"] == "3.9.5"
