"""The real binaries, killed, starved and raced. tests/unit/crash_test.cpp sweeps every fault point."""

import signal
import time

import pytest

from support import samples
from support.hosts import wait_until_gone
from support.pc import LIB, asset, pip_install, release_files, snapshot
from support.server import Handler


def many_files(pc):
    """Flags for a release whose moves last long enough to be hit."""
    data = samples.zip_of({**release_files("3.9.5", 6), **{f"pad/{i}.txt": "" for i in range(400)}})
    return ["--from", pc.file("many.zip", data), "--sha256", samples.sha256(data)]


def signal_once(pc, trigger, send, *arguments):
    """Returns the exit code, once the signal was sent while `trigger` existed."""
    process = pc.start(*arguments)
    deadline = time.monotonic() + 60
    while not trigger.exists() and process.poll() is None and time.monotonic() < deadline:
        pass
    send(process)
    return process.wait(60)


def kill_in_the_middle(pc, env, command, flags, start_over):
    moved = env / ("zluda/pad/100.txt" if command == "install" else ".zludapack/work/20")
    for _ in range(50):
        signal_once(pc, moved, lambda process: process.kill(), command, env, *flags)
        # Wine's server closes a dead program's files a moment later, and the lock goes with them.
        if pc.is_windows:
            wait_until_gone(env / ".zludapack/lock")
        if (env / ".zludapack/journal.json").exists():
            return
        start_over()
    pytest.fail("the kill always came too late")


def test_killed_install_and_uninstall_are_undone(ready):
    env, flags = ready.env(), many_files(ready)
    before = snapshot(env)
    kill_in_the_middle(ready, env, "install", flags, lambda: ready.run("uninstall", env))
    killed = snapshot(env)
    assert ready.findings("status", env) == ready.findings("doctor", env) == [("interrupted", "error")]
    ready.run("install", env, "--dry-run", code=5)
    assert snapshot(env) == killed
    assert "Undid an interrupted install" in ready.run("uninstall", env).err
    assert snapshot(env) == before

    ready.run("install", env, *flags)
    installed = snapshot(env)
    kill_in_the_middle(ready, env, "uninstall", [], lambda: ready.run("install", env, *flags))
    assert "Nothing else needed repair" in ready.run("repair", env).out
    assert snapshot(env) == installed


def test_pip_between_the_kill_and_the_recovery(ready):
    env, torch = ready.env(), samples.torch("2.8.0+cu118", edition="b")
    kill_in_the_middle(ready, env, "install", many_files(ready), lambda: ready.run("uninstall", env))
    pip_install(env, torch)
    ready.run("uninstall", env)
    assert snapshot(env) == snapshot(ready.env("fresh", torch=torch))


@pytest.mark.on("linux", "wine")
def test_ctrl_c_leaves_the_environment_as_it_was(ready):
    env, flags = ready.env(), many_files(ready)
    before = snapshot(env)
    for _ in range(20):
        if code := signal_once(
            ready, env / ".zludapack/work/9", lambda p: p.send_signal(signal.SIGINT), "install", env, *flags
        ):
            break
        ready.run("uninstall", env)
    assert code == 130 and snapshot(env) == before


def test_second_run_gets_exit_6(ready):
    env = ready.env()
    ready.server.scripts[asset()] = [Handler.stall]
    first = ready.start("install", env)
    assert ready.server.stalling.wait(60)
    for command in ("install", "uninstall"):
        assert "another zludapack" in ready.run(command, env, code=6).error
    ready.server.release.set()
    assert first.wait(60) == 0
    ready.run("status", env)


@pytest.mark.on("linux")
def test_full_disk(ready):
    import resource

    env = ready.env()
    ready.run("fetch")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))}
    assert "free some space" in ready.refuses(7, env, "install", **limit).hint
    ready.run("pack", code=7, **limit)
    assert [path.name for path in (ready.folder / "dist").iterdir()] == ["logs"]


def hold(pc, env, statement):
    process = pc.start("-c", f"import ctypes; {statement}; print(flush=True); input()", program=pc.python_of(env))
    process.stdout.readline()
    return process


@pytest.mark.on("exe")
def test_loaded_dll_is_refused_before_any_change(ready):
    env = ready.env()
    app = hold(ready, env, f"ctypes.CDLL({ready.path(env / LIB / 'cufftw64_10.dll')!r})")
    error = ready.refuses(6, env, "install").error
    assert "cufftw64_10.dll is in use" in error
    assert ready.host.name == "wine" or "Python (process" in error, "Wine's Restart Manager names no one"
    app.communicate(b"\n", timeout=60)
    ready.run("install", env)


@pytest.mark.on("wine")
def test_scanners_brief_lock_is_waited_out(ready):
    env = ready.env()
    scanner = hold(ready, env, f"file = open({ready.path(env / LIB / 'cufftw64_10.dll')!r})")
    install = ready.start("install", env)
    while b"Found torch" not in install.stderr.readline():
        assert install.poll() is None
    time.sleep(1)
    assert install.poll() is None
    scanner.communicate(b"\n", timeout=60)
    assert install.wait(60) == 0
