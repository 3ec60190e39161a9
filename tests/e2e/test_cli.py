"""What scripts and people rely on: streams, JSON keys, help, and the exe itself."""

import json
import os
import re

import pytest

from support.hosts import ROOT, finish
from support.pc import IGPU, RX_6800, asset
from support.server import Handler


def keys_of(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix + "[]")}
    if not isinstance(value, dict):
        return set()
    return {key for name, item in value.items() for key in {f"{prefix}.{name}"} | keys_of(item, f"{prefix}.{name}")}


def keys_by_command(pc):
    pc.sdk(gpus=[IGPU, RX_6800])
    env, bundle = pc.env(), "dist/win32-x64-rocm6.tar.br"
    commands = [
        ["install", env, "--release", "3.8.4", "--ignore-compatibility"],
        *([name, env] for name in ("status", "doctor", "repair", "uninstall", "rollback")),
        *([name] for name in ("detect", "env", "list", "fetch", "cache", "matrix", "pack")),
        ["verify", bundle],
        ["unpack", bundle, "out"],
        ["pin", pc.server.url + asset()],
        ["pin", "--check"],
    ]
    found = {}
    for command in commands:
        result = pc.run(*command, "--json", code=None)
        assert (result.json["format"], result.json["ok"]) == (1, result.code == 0)
        found[command[0]] = " ".join(sorted(keys_of(result.json) | set(found.get(command[0], "").split())))
    return found


@pytest.mark.on("wine")
def test_json_keys_match_the_snapshot_and_the_docs(pc):
    found = keys_by_command(pc)
    assert found == json.loads((ROOT / "tests/fixtures/json-keys.json").read_text())
    documented = set(re.findall(r"\w+", (ROOT / "docs/json.md").read_text()))
    assert set(re.findall(r"\w+", " ".join(found.values()))) <= documented


@pytest.mark.on("linux")
def test_every_flag_is_documented(pc):
    def flags_in(text):
        return set(re.findall(r"--[a-z0-9-]+", text))

    manual = (ROOT / "docs/commands.md").read_text()
    commands = re.findall(r"^  ([a-z]+) ", pc.run("--help").out, re.M)
    assert len(commands) == 16
    for command in commands:
        assert f"`{command}" in manual
        assert flags_in(pc.run(command, "--help").out) - flags_in(manual) == set()


@pytest.mark.parametrize(
    "arguments",
    [
        ["nonsense"],
        ["--json", "list"],
        ["install", "--nope"],
        ["install", "--rocm", "6.2"],
        ["install", ""],
        ["unpack", "x"],
        ["pin"],
    ],
    ids=" ".join,
)
def test_bad_usage_is_one_error_and_one_hint(pc, arguments):
    result = pc.run(*arguments, "--json", code=2)
    assert len(result.err.splitlines()) == 2
    assert result.json["ok"] is False and (result.json["error"]["message"], result.json["error"]["hint"]) == (
        result.error,
        result.hint,
    )


def test_what_an_install_prints(ready):
    env = ready.env()
    result = ready.run("install", env)
    assert result.out.replace("\\", "/").splitlines() == [
        "Replaced 5 DLLs in Lib/site-packages/torch/lib",
        " ~ cublas64_11.dll",
        " ~ cufft64_10.dll",
        " ~ cufftw64_10.dll",
        " ~ cusparse64_11.dll",
        " ~ nvrtc64_112_0.dll (NVIDIA's kept as nvrtc_cuda.dll)",
        "Added 16 files in zluda",
        "Added 7 files of the start-up hook",
        "Installed ZLUDA 3.9.5 for ROCm 6.",
        "Start your app as usual. Its first run compiles GPU kernels and can take 30 minutes.",
        "To undo: zludapack rollback " + ready.path(env).replace("\\", "/"),
    ]
    assert "Downloaded and verified ZLUDA 3.9.5 for ROCm 6" in result.err
    assert ready.run("install", env, "-q").err == ""


def on_terminal(pc, command, environment, until=None):
    """Runs a command on a pseudo-terminal, and presses a key once it has printed `until`."""
    import pty
    import select
    import subprocess

    ours, theirs = pty.openpty()
    process = subprocess.Popen(command, env=environment, stdin=theirs, stdout=theirs, stderr=theirs, cwd=pc.folder)
    pc.cleanup.callback(lambda: (process.kill(), process.wait(30), os.close(ours), os.close(theirs)))
    output = b""
    for _ in range(600):
        # Asked first, since it can print and end between the two questions.
        has_ended = process.poll() is not None
        if select.select([ours], [], [], 0.1)[0]:
            output += os.read(ours, 65536)
        elif has_ended:
            return output
        elif until and until in output:
            os.write(ours, b"\r")
    pytest.fail(f"it never ended: {output!r}")


@pytest.mark.on("linux")
def test_terminal_gets_a_bar_and_colour_unless_no_color(pc):
    pc.server.scripts[asset()] = [Handler.cut_off]
    output = on_terminal(pc, *pc.command(pc.host.program, ["fetch", "--rocm", 6], {}))
    assert b"[####" in output and b"\x1b[1;33mwarning" in output
    plain = on_terminal(pc, *pc.command(pc.host.program, ["nonsense"], {"NO_COLOR": "1"}))
    assert b"error: " in plain and b"\x1b[" not in plain


@pytest.mark.on("wine")
def test_double_click_keeps_the_window_open(pc):
    assert "Press any key" not in pc.run(code=2).out
    # Started from Linux, the exe is alone on its console, as it is after a double click.
    output = on_terminal(pc, *pc.command(pc.host.program, [], {}), until=b"window.")
    assert b"ComfyUI" in output and b"Press" in output.split(b"word.")[1]


@pytest.mark.on("wine")
def test_exe_needs_only_windows_and_has_a_version(pc):
    dump = finish(["x86_64-w64-mingw32-objdump", "-p", pc.host.program]).stdout.decode()
    own = "advapi32 bcrypt crypt32 kernel32 msvcrt rstrtmgr shell32 user32 winhttp ws2_32"
    assert {"kernel32"} < set(re.findall(r"dll name: (\w+)\.dll", dump.lower())) <= set(own.split())
    version = pc.run("--version").out.split()[1]
    assert re.search(
        "ProductVersion\0+".encode("utf-16le").replace(b"+\0", b"+") + re.escape(version.encode("utf-16le")),
        pc.host.program.read_bytes(),
    )
