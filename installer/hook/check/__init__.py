"""The start check: imports what an app's start script imports, and does not run the app. docs/apps.md has the rules.

It is not installed with the hook. src/observe/start_check.cpp runs a copy, and describes the files in `work`.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import shlex
import sys
from typing import Any

from .. import crash
from .guard import Guard
from .runner import Runner
from .script import Script


def start_as_python_would(script: str) -> None:
    """With the flags that the hook gives this app."""
    sys.argv[:] = [script, *shlex.split(os.environ.get("ZLUDAPACK_START_CHECK_ARGS", ""))]
    for finder in list(sys.meta_path):
        if type(finder).__name__ == "ZludaFinder":
            getattr(finder, "tell")("__main__")  # noqa: B009


def check(plan: dict[str, Any], runner: Runner) -> None:
    module, is_function, function = plan["start"].partition(":")
    start_as_python_would(plan["start"])
    if is_function:
        sys.path.insert(0, os.getcwd())
        spec = importlib.util.find_spec(module)
        if not (spec and spec.origin):
            raise ModuleNotFoundError(f"No module named {module!r}", name=module)
        Script(runner, spec.origin, importlib.util.module_from_spec(spec)).check(function.split(".")[0])
    else:
        path = os.path.abspath(plan["start"])
        # An embedded Python, or one with -I, leaves the script's folder out.
        if not sys.flags.isolated:
            sys.path.insert(0, os.path.dirname(path))
        Script(runner, path, sys.modules["__main__"]).check()
    for name in plan["modules"]:
        with runner.deciding():
            importlib.import_module(name)


def main(work: str) -> None:
    with open(os.path.join(work, "plan.json"), encoding="utf-8") as file:
        plan = json.load(file)
    guard = Guard(work)
    runner = Runner(guard, plan["installs_packages"])
    try:
        check(plan, runner)
        result = {"verdict": "unsure", **crash.describe(runner.doubts[0])} if runner.doubts else {"verdict": "passed"}
    except BaseException as error:
        result = {"verdict": "failed", **crash.describe(error)}
    with open(os.path.join(work, "result.json"), "w", encoding="ascii") as file:
        json.dump(result, file)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    # The app's threads and its exit handlers are part of running it.
    os._exit(0)
