"""Tells `pack` whether what starts an app compiles, and runs none of it: check_run.py FILE FUNCTION PYTHON

It prints one line. That starts with "wrong" for a mistake, and with "unsure" where this Python is too old to judge.
"""

from __future__ import annotations

import ast
import sys


def judge(path: str, function: str, python: tuple[int, ...]) -> str:
    with open(path, "rb") as file:
        source = file.read()
    try:
        tree = ast.parse(source, feature_version=min(python, sys.version_info[:2]))  # type: ignore[arg-type]
        names = compile(tree, path, "exec").co_names
    except (SyntaxError, ValueError) as error:
        verdict = "wrong" if sys.version_info[:2] >= python else "unsure"
        return f"{verdict} does not compile: {getattr(error, 'msg', error)}, in line {getattr(error, 'lineno', 1)}"
    has_unknown_names = "__getattr__" in names or any(getattr(node, "name", "") == "*" for node in ast.walk(tree))
    return "right" if function in ("-", *names) or has_unknown_names else f"wrong has no {function}"


if __name__ == "__main__":
    print(judge(sys.argv[1], sys.argv[2], tuple(map(int, sys.argv[3].split(".")))))
