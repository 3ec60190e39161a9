"""What Windows does to a program that does not expect it."""

import re

import pytest

from support.pc import SITE, snapshot

pytestmark = pytest.mark.on("exe")

MARK_FOLDERS = """import ctypes, os, sys
for folder in sys.argv[1:]:
    for parent, _, _ in os.walk(folder):
        assert ctypes.windll.kernel32.SetFileAttributesW(parent, 1)
try:
    os.rmdir(sys.argv[-1])
except PermissionError:
    print("refused")
"""


@pytest.mark.on("windows")
def test_folders_that_onedrive_has_marked_read_only(ready):
    """Wine marks no folder, so tests/unit/windows_test.cpp injects the error there."""
    env = ready.env()
    before = snapshot(env)
    ready.run("install", env)
    (ready.folder / "empty").mkdir()
    folders = [env / "zluda", env / ".zludapack", env / SITE / "_zludapack", ready.folder / "empty"]
    assert "refused" in ready.execute(ready.host.base / "python.exe", "-c", MARK_FOLDERS, *folders).out
    ready.run("uninstall", env)
    assert snapshot(env) == before


@pytest.mark.on("wine")
def test_the_pc_stays_awake_while_work_runs(ready):
    traced = ready.run("install", ready.env(), variables={"WINEDEBUG": "-all,warn+ntdll"}).err
    assert re.findall(r"SetThreadExecutionState \((\w+),", traced) == ["0x80000001", "0x80000000"]
