"""Chooses which statements of the start script to run.

Up to its last import, a script prepares its imports, and all of that is run but for calls of its own functions. The
rest is the app: of that, only the imports are run, and what sets up their search path.
"""

from __future__ import annotations

import ast
import contextlib
import re
import sys
from types import ModuleType
from typing import Iterator

from .runner import Runner, Source, never_returns

IMPORTS = (ast.Import, ast.ImportFrom)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
HARMLESS_CALL = re.compile(
    r"(os\.path|osp|sys\.path|os\.environ|platform|sys\.platform)\.\w+|os\.(getcwd|getenv|chdir|add_dll_directory)"
    r"|(.*\.)?(Path|resolve|absolute|joinpath|dirname|abspath|realpath|find_spec|addsitedir)|str"
)


def dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def calls_in(node: ast.AST) -> Iterator[str]:
    return (dotted(each.func) for each in ast.walk(node) if isinstance(each, ast.Call))


def is_harmless(node: ast.AST) -> bool:
    return isinstance(node, (ast.expr, ast.Expr, ast.Assign)) and all(map(HARMLESS_CALL.fullmatch, calls_in(node)))


def is_main_guard(test: ast.expr) -> bool:
    return any(isinstance(each, ast.Constant) and each.value == "__main__" for each in ast.walk(test))


def ends_the_app(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Raise) or re.search(r"exit$", dotted(each)) for each in ast.walk(node))


def gets_by_without(node: ast.Try) -> bool:
    """Whether the app goes on if an import in it fails. A `try` around all of the app only reports its end."""
    inside = [each for handler in node.handlers for each in ast.walk(handler)]
    if not inside or any(map(ends_the_app, node.handlers)):
        return False
    expects_it = any(dotted(each) in ("ImportError", "ModuleNotFoundError") for each in inside)
    return expects_it or not any(isinstance(each, ast.Expr) and not is_harmless(each) for each in node.body)


class Script:
    def __init__(self, runner: Runner, path: str, module: ModuleType) -> None:
        sys.modules[module.__name__] = module
        self.runner, self.source = runner, Source(path, module)
        self.functions = {node.name: node for node in self.source.body if isinstance(node, FUNCTIONS)}
        self.followed: set[str] = set()
        runner.installs_packages |= bool(re.search(rb"""["']pip["']|-m pip install -r""", self.source.text))

    def check(self, function: str = "") -> None:
        body = self.source.body
        last_import = max((at for at, node in enumerate(body) if isinstance(node, IMPORTS)), default=-1)
        for at, node in enumerate(body):
            with self.runner.deciding():
                self.visit(node, at < last_import)
        if not function:
            return
        if not re.search(rb"\b%s\b|import \*" % function.encode(), self.source.text):
            raise ImportError(f"cannot import name {function!r} from {self.source.name!r}")
        with self.runner.deciding():
            self.follow(function)

    def visit_all(self, body: list[ast.stmt], prepares: bool = False) -> None:
        for node in body:
            if isinstance(node, ast.Return):
                break
            self.visit(node, prepares)

    def visit(self, node: ast.stmt, prepares: bool) -> None:
        if isinstance(node, ast.If):
            is_main = is_main_guard(node.test)
            answers: list[object] = [True] if is_main else self.value_of(node.test, prepares)
            gives_up = self.source.reads_arguments(node.test) and ends_the_app(node)
            for answer in answers:
                self.visit_all(node.body if answer else node.orelse, prepares and not is_main and not gives_up)
        elif isinstance(node, IMPORTS) or (prepares and isinstance(node, (*FUNCTIONS, ast.ClassDef))):
            self.runner.run(self.source, node)
        elif never_returns(node) or self.value_of(node, prepares):
            return
        elif isinstance(node, ast.Try):
            self.visit_try(node)
        elif isinstance(node, ast.With):
            self.visit_all(node.body)
        elif isinstance(node, (ast.Expr, ast.Assign, ast.Raise)):
            for name in calls_in(node):
                self.follow(name)

    def value_of(self, node: ast.AST, prepares: bool) -> list[object]:
        """Empty if it is not to be run. A name that it would have set then has no value for a condition to go by."""
        if prepares and self.functions.keys().isdisjoint(calls_in(node)):
            return self.runner.run(self.source, node) or ([None] if isinstance(node, ast.stmt) else [])
        if is_harmless(node):
            with contextlib.suppress(Exception):
                return [self.source.evaluate(node)]
        self.runner.has_skipped = True
        for target in node.targets if isinstance(node, ast.Assign) else []:
            self.source.names.pop(dotted(target), None)
        return []

    def visit_try(self, node: ast.Try) -> None:
        try:
            self.visit_all(node.body)
        except Exception:
            if not gets_by_without(node):
                raise
            self.visit_all(node.handlers[0].body)
        else:
            self.visit_all(node.orelse)

    def follow(self, name: str) -> None:
        if name in self.functions and name not in self.followed:
            self.followed.add(name)
            self.visit_all(self.functions[name].body)
