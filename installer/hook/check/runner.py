"""Runs the app's own modules one statement at a time, so that they go on past what the guard refuses."""

from __future__ import annotations

import __future__

import ast
import contextlib
import os
import re
import traceback
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any, Iterator

from .guard import Guard, Offline, follows_refusal, is_inside

# Calls that show the app, and return only when it is closed.
MAIN_LOOPS = {"launch", "mainloop", "exec", "exec_", "run_forever", "serve_forever", "block_thread"}


class Source:
    def __init__(self, path: str, module: ModuleType) -> None:
        with open(path, "rb") as file:
            self.text = file.read()
        self.path, self.name, self.names = path, module.__name__, vars(module)
        tree = ast.parse(self.text, path)
        self.names.update(__file__=path, __doc__=ast.get_docstring(tree, clean=False))
        # On its own, any text would pass for the docstring.
        self.body = [node for node in tree.body if not is_bare_constant(node)]
        futures = (node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__")
        self.flags = sum({getattr(__future__, alias.name).compiler_flag for node in futures for alias in node.names})

    def evaluate(self, node: ast.AST) -> Any:
        """The guard knows the app's own code by this function."""
        if isinstance(node, ast.expr):
            return eval(compile(ast.Expression(node), self.path, "eval", self.flags, True), self.names)
        return exec(compile(ast.Module([node], []), self.path, "exec", self.flags, True), self.names)

    def reads_arguments(self, node: ast.AST) -> bool:
        """A tool that is given none may refuse them, and has started all the same."""
        values = (self.names.get(each.id) for each in ast.walk(node) if isinstance(each, ast.Name))
        return any(type(value).__module__ == "argparse" and type(value).__name__ == "Namespace" for value in values)


def is_bare_constant(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def never_returns(node: ast.stmt) -> bool:
    if isinstance(node, ast.While):
        return isinstance(node.test, ast.Constant)
    calls = (each.func for each in ast.walk(node) if isinstance(each, ast.Call)) if isinstance(node, ast.Expr) else ()
    return any(isinstance(function, ast.Attribute) and function.attr in MAIN_LOOPS for function in calls)


def is_about_code(error: BaseException) -> bool:
    """Whether a package is absent, or not the one that the app was written for. No skipped statement explains that."""
    if isinstance(error, (ImportError, SyntaxError)) or re.match(r"module '.*' has no attribute", str(error)):
        return True
    modules = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_name == "<module>"]
    return bool(modules) and "site-packages" in modules[-1].f_code.co_filename


class Runner:
    def __init__(self, guard: Guard, installs_packages: bool) -> None:
        self.guard, self.installs_packages = guard, installs_packages
        # The modules in which a statement has failed through the check's own doing.
        self.incomplete: set[str] = set()
        self.has_skipped = False
        # Errors that the app may not meet, since it runs what the check has left out.
        self.doubts: list[BaseException] = []
        load_as_usual = SourceFileLoader.exec_module

        def load(loader: SourceFileLoader, module: ModuleType) -> None:
            path = os.path.abspath(loader.path)
            is_library = "site-packages" in path.lower() or is_inside(path, os.path.dirname(os.__file__))
            if is_library or not is_inside(path, guard.app):
                return load_as_usual(loader, module)
            source = Source(loader.path, module)
            self.run_all(source, source.body)

        setattr(SourceFileLoader, "exec_module", load)  # noqa: B010

    def run_all(self, source: Source, body: list[ast.stmt]) -> None:
        for node in body:
            if isinstance(node, ast.If):
                for answer in self.run(source, node.test):
                    self.run_all(source, node.body if answer else node.orelse)
            elif not never_returns(node):
                self.run(source, node)

    def run(self, source: Source, node: ast.AST) -> list[Any]:
        """Its value, or none if it has failed only because this is a check."""
        self.guard.statement.was_refused = False
        try:
            return [source.evaluate(node)]
        except BaseException as error:
            lacks_arguments = isinstance(error, (AssertionError, TypeError)) and source.reads_arguments(node)
            if not (lacks_arguments or self.is_our_doing(error)):
                raise
            self.incomplete.add(source.name)
            return []
        finally:
            self.guard.statement.was_refused = False

    def is_our_doing(self, error: BaseException) -> bool:
        if isinstance(error, Offline):
            return True
        if isinstance(error, SystemExit):
            # A tool that wants arguments has started all the same.
            frames = traceback.walk_tb(error.__traceback__)
            wants_arguments = any(frame.f_globals.get("__name__") == "argparse" for frame, _ in frames)
            return wants_arguments or not error.code or self.guard.statement.was_refused
        if isinstance(error, NameError):
            return bool(self.incomplete) or self.has_skipped
        lacking = re.match(r"(?:cannot import name '\w+' from |(?=.* has no attribute)).*?'([\w.]+)'", str(error))
        if lacking and lacking[1] in self.incomplete:
            return True
        if is_about_code(error):
            # A library that downloads as it loads cannot be made to go on.
            if follows_refusal(error):
                self.doubts.append(error)
            return follows_refusal(error)
        return self.guard.statement.was_refused or (isinstance(error, FileNotFoundError) and bool(self.incomplete))

    @contextlib.contextmanager
    def deciding(self) -> Iterator[None]:
        """Passes on an error that the app will meet too, and notes any other."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, ModuleNotFoundError):
                is_doubtful = self.installs_packages or self.guard.has_refused_install
            else:
                may_follow = self.incomplete or self.doubts or (self.has_skipped and isinstance(error, OSError))
                is_doubtful = bool(may_follow) and not is_about_code(error)
            if not is_doubtful:
                raise
            self.doubts.append(error)
            self.has_skipped = True
