"""What scripts and people rely on: streams, JSON keys, help, and the exe itself."""

import json
import re

import pytest

from support.hosts import ROOT, finish
from support.maker import Maker
from support.pc import IGPU, RX_6800, SITE, asset
from support.server import Handler
from support.terminal import Terminal

ONE_OF_TWO = "give one of the two"


def keys_of(value, prefix=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, prefix + "[]")}
    if not isinstance(value, dict):
        return set()
    return {key for name, item in value.items() for key in {f"{prefix}.{name}"} | keys_of(item, f"{prefix}.{name}")}


def keys_by_command(pc):
    pc.sdk(gpus=[IGPU, RX_6800])
    env, bundle = pc.env(), "plain/win32-x64-rocm6.tar.br"
    maker = Maker(pc)
    maker.publish("1.0")
    app = maker.unpack()
    commands = [
        ["install", env, "--release", "3.8.4", "--ignore-compatibility"],
        *([name, env] for name in ("status", "doctor", "repair", "prune", "uninstall", "rollback")),
        *([name] for name in ("detect", "env", "list", "fetch", "cache", "matrix")),
        ["pack", "-o", "plain"],
        ["verify", bundle],
        ["unpack", bundle, "out"],
        ["pin", pc.server.url + asset()],
        ["pin", "--check"],
        *([name, app] for name in ("update", "verify")),
        ["repair", app, "--download"],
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


def commands_of(pc):
    commands = re.findall(r"^  ([a-z]+) ", pc.run("--help").out, re.M)
    assert set(commands) >= set(json.loads((ROOT / "tests/fixtures/json-keys.json").read_text()))
    return commands


@pytest.mark.on("linux")
def test_every_flag_is_documented(pc):
    def flags_in(text):
        return set(re.findall(r"--[a-z0-9-]+", text))

    manual = (ROOT / "docs/commands.md").read_text()
    for command in commands_of(pc):
        assert f"`{command}" in manual
        assert flags_in(pc.run(command, "--help").out) - flags_in(manual) == set()


@pytest.mark.on("linux")
def test_every_help_has_an_example_that_parses(pc):
    for command in [[], *([name] for name in commands_of(pc))]:
        examples = re.findall(r"^    zludapack (.+)", pc.run(*command, "--help").out, re.M)
        assert examples, command
        for example in examples:
            words = example.split()
            assert words[: len(command)] == command
            # An unknown flag is the last thing to be refused, so all the rest has passed, and nothing runs.
            assert pc.run(*words, "--stop", code=2).error == "The following argument was not expected: --stop"


def test_help_and_slash_question_mark(pc):
    overview, install = pc.run("--help").out, pc.run("install", "--help").out
    for_owners, for_makers = overview.split("To run an app on your AMD card:")[1].split("To make and ship bundles:")
    assert "Usage: zludapack install" in install and "  doctor " in for_owners and "  pack " in for_makers
    assert pc.run("help").out == pc.run("/?").out == overview
    assert pc.run("help", "install").out == pc.run("install", "/?").out == install
    assert pc.run("help", "instal", code=2).error == '"instal" is not a command'


@pytest.mark.on("linux")
def test_help_is_given_whatever_else_is_wrong(pc):
    install = pc.run("install", "--help").out
    for flag in ("--help", "-h", "/?"):
        assert pc.run("install", "app", "--gpu", "x", "--json", flag).out == install
    assert pc.run("help", "install", variables={"ZLUDAPACK_RETRIES": "x", "ZLUDAPACK_JSON": "1"}).out == install
    assert "Usage: zludapack unpack" in pc.run("help", "unpack").out


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "arguments, error, hint",
    [
        ("install --gpu 64", '--gpu cannot be "64"', "give a whole number from 0 to 63"),
        ("install --gpu 0x1", '--gpu cannot be "0x1"', "give a whole number from 0 to 63"),
        ("install --gpu 077", '--gpu cannot be "077"', "give a whole number from 0 to 63"),
        ("install --gpu 4294967296", '--gpu cannot be "4294967296"', "give a whole number from 0 to 63"),
        ("install --mode both", '--mode cannot be "both"', "give one of replace, preload"),
        ("install --rocm 5,6", "this takes one --rocm", "give one"),
        ("install --sha256 abc", '--sha256 cannot be "abc"', "give a SHA-256 of 64 hex digits"),
        ("install --no-hook --hook", "--hook and --no-hook cannot be used together", ONE_OF_TWO),
        ("install --rocblas a --no-rocblas", "--rocblas and --no-rocblas cannot be used together", ONE_OF_TWO),
        ("pack --python 3.12.10 --base a", "--base and --python cannot be used together", ONE_OF_TWO),
        ("pack --split 2G", '--split cannot be "2G"', "give a size under GitHub's limit of 2 GiB, such as 1900M"),
        ("pin a.zip --check", "SOURCE and --check cannot be used together", ONE_OF_TWO),
        ("install --gfx rx580", '--gfx cannot be "rx580"', "give a target such as gfx1030"),
        ("cache wipe", 'the action cannot be "wipe"', "give one of show, clear, remove-sdk, remove-python"),
        ("status ", 'the environment cannot be ""', "give a path"),
    ],
)
def test_a_refused_value_is_named_with_what_is_wanted(pc, arguments, error, hint):
    result = pc.run(*arguments.split(" "), "--json", code=2)
    assert result.json["error"] == {"code": "usage", "message": error, "hint": hint}


@pytest.mark.on("linux")
def test_values_are_taken_as_people_type_them(pc):
    assert pc.run("cache", "CLEAR", "--retries", "08", "--timeout", " 5 ", "--json").json["cleared"] is True


@pytest.mark.on("linux")
def test_a_variable_is_checked_only_where_it_is_used(pc):
    bad = {"ZLUDAPACK_RETRIES": "many", "ZLUDAPACK_JSON": "1"}
    assert pc.run("cache", variables=bad, code=2).json["error"]["message"] == 'ZLUDAPACK_RETRIES cannot be "many"'
    assert pc.run("cache", "--retries", 1, variables=bad).json["entries"] == []
    assert pc.run("uninstall", pc.env(), variables=bad).json["changed"] is False
    assert pc.run("cache", variables={"ZLUDAPACK_JSON": "off"}).out.startswith("0 files")


@pytest.mark.on("linux")
def test_every_command_accepts_the_common_options(pc):
    common = "--manifest m --cache-dir c --offline --mirror m --proxy p --cacert c --retries 1 --timeout 1 --json -q -v"
    for command in commands_of(pc):
        files = {"unpack": ["a", "b"], "verify": ["a"], "update": ["a"]}.get(command, [])
        result = pc.run(command, *files, *common.split(), "--stop", code=2)
        assert result.error == "The following argument was not expected: --stop"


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
        f"Added {len([*(env / SITE / '_zludapack').iterdir(), '.pth'])} files of the start-up hook",
        "Installed ZLUDA 3.9.5 for ROCm 6.",
        "Start your app as usual. Its first run compiles GPU kernels and can take 30 minutes.",
        "To undo: zludapack rollback " + ready.path(env).replace("\\", "/"),
    ]
    assert "Downloaded and verified ZLUDA 3.9.5 for ROCm 6" in result.err
    assert ready.run("install", env, "-q").err == ""


@pytest.mark.on("linux")
def test_terminal_gets_progress_and_colour_unless_no_color(pc):
    pc.server.scripts[asset()] = [Handler.cut_off]
    coloured = Terminal(pc, "fetch", "--rocm", 6)
    assert coloured.end() == 0 and b"\x1b[1;33mwarning" in coloured.output
    assert re.search(rb"\rDownloading ZLUDA 3.9.5 for ROCm 6: [\d.]+ k?B of ", coloured.output)
    plain = Terminal(pc, "nonsense", variables={"NO_COLOR": "1"})
    assert plain.end() == 2 and b"error: " in plain.output and b"\x1b[" not in plain.output


@pytest.mark.on("wine")
def test_exe_needs_only_windows_and_has_a_version(pc):
    dump = finish(["x86_64-w64-mingw32-objdump", "-p", pc.host.program]).stdout.decode()
    own = "advapi32 bcrypt crypt32 kernel32 msvcrt ole32 rstrtmgr setupapi shell32 user32 winhttp wintrust ws2_32"
    assert {"kernel32"} < set(re.findall(r"dll name: (\w+)\.dll", dump.lower())) <= set(own.split())
    version = pc.run("--version").out.split()[1]
    assert re.search(
        "ProductVersion\0+".encode("utf-16le").replace(b"+\0", b"+") + re.escape(version.encode("utf-16le")),
        pc.host.program.read_bytes(),
    )


@pytest.mark.on("linux")
@pytest.mark.parametrize("command", ["status", "install"])
def test_a_flag_without_its_value_is_named(pc, command):
    assert pc.run(command, "--proxy", code=2).error == "--proxy needs a value"


def test_the_program_prints_its_version_and_the_notices_of_its_libraries(pc):
    version = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1]
    assert pc.run("--version").out.split() == ["zludapack", version]
    notices = pc.run("licenses").out
    libraries = ["cli11", "utfcpp", "fmt", *(["curl", "openssl", "libarchive"] if pc.is_windows else [])]
    assert (ROOT / "LICENSE").read_text() in notices
    assert [name for name in libraries if not re.search(f"^======== .*{name}", notices, re.M)] == []
