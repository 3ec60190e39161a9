"""What a host program or a tester does with a shipped app: events, cancelling, staged updates, channels and keys."""

import json
import signal

import pytest

from support.hosts import ROOT
from support.maker import CHANNEL, Maker, line_of, make_keys, noise, visible
from support.pc import snapshot
from support.samples import write_tree
from support.server import Handler
from support.terminal import Terminal

pytestmark = pytest.mark.sanitized
on_linux = pytest.mark.on("linux")


@pytest.fixture
def maker(ready):
    return Maker(ready)


def release(maker, version, *flags):
    maker.files["beside.py"] = f"TEXT = {version!r}"
    maker.publish(version, *flags)


def version_of(tree):
    return json.loads((tree / "zludapack.json").read_text())["app"]["version"]


@on_linux
def test_the_node_host_installs_shows_progress_cancels_and_updates(pc, maker):
    def host(*words):
        return pc.start(ROOT / "examples/host/host.mjs", pc.host.program, *words, program="node")

    maker.files["weights.bin"] = noise(20 << 20)
    maker.add_variant("cpu", "2.9.1+cpu")
    release(maker, "1.0")
    tree, bundle = pc.folder / "app", "/latest/paint-1.0-win32-x64-cpu.tar.br"
    pc.server.scripts[bundle] = [Handler.stall]
    install = ["install", maker.list_url, line_of(maker.public), tree]
    running = host(*install)
    assert any(line.startswith(b"download paint-1.0") and b": 0%" not in line for line in running.stdout)
    running.send_signal(signal.SIGINT)
    assert running.stdout.read().endswith(b"Cancelled.\n") and not tree.exists()
    pc.server.release.set()
    assert host(*install).stdout.read().endswith(b"Installed paint 1.0 for cpu.\n")
    assert pc.server.requests[-1].range, "it went on from where it was"

    release(maker, "1.1")
    assert host("download", tree).stdout.read().endswith(b"Downloaded 1.1.\n") and version_of(tree) == "1.0"
    assert host("update", tree).stdout.read().endswith(b"Updated to 1.1.\n")


@pytest.mark.on("exe")
def test_cancel_reaches_the_exe_through_a_pipe(pc, maker):
    release(maker, "1.0")
    pc.server.scripts["/latest/paint-1.0-win32-x64-rocm6.tar.br"] = [Handler.stall]
    host = (
        "import subprocess as s, sys; child = s.Popen(sys.argv[1:], stdin=s.PIPE, stderr=s.PIPE)\n"
        "next(line for line in child.stderr if b'.tar.br' in line)\n"
        "child.stdin.write(b'cancel\\r\\n'); child.stdin.flush(); child.stderr.read(); sys.exit(child.wait())"
    )
    words = [pc.host.program, "unpack", maker.url, "app", "--key", maker.public, "--progress", "json"]
    pc.execute(pc.host.base / "python.exe", "-c", host, *words, code=130)
    assert not (pc.folder / "app").exists()


@on_linux
def test_every_line_of_stderr_is_an_event(pc, maker):
    packed = maker.pack("1.0", "--progress", "json")
    failed = pc.execute(pc.host.program, "unpack", "absent.json", "app", "--progress=json", code=2)
    events = [json.loads(line) for line in (packed.err + failed.err).splitlines()]
    assert all(list(event) == ["phase", "label", "done", "total"] for event in events)
    assert [event["phase"] for event in events[-2:]] == ["error", "hint"]
    last = [event for event in events if event["phase"] == "pack"][-1]
    assert last["done"] == last["total"] > 0


@on_linux
@pytest.mark.parametrize("fault", ["none", "parts", "restart", "damage"])
def test_a_bundle_is_unpacked_as_it_arrives_and_only_a_verified_one_stays(pc, maker, fault):
    maker.files["weights.bin"] = noise(36 << 20)
    release(maker, "1.0", *["--split", "17M"] * (fault == "parts"))
    bundle = "/latest/paint-1.0-win32-x64-rocm6.tar.br"
    if fault == "restart":
        pc.server.scripts[bundle] = [Handler.cut_off, lambda handler: handler.answer(200, handler.data)]
    if fault == "damage":
        # In the list of chunks, which is the one part that is not read from the download.
        pc.server.files[bundle] = pc.server.files[bundle][:-30] + b"x" * 30
        pc.run("unpack", maker.url, "app", "--key", maker.public, code=3)
        assert not (pc.folder / "app").exists()
    else:
        told = pc.run("unpack", maker.url, "app", "--key", maker.public, "-v").err
        assert fault == "restart" or "Unpacking it again" not in told
        assert (pc.folder / "app/app/weights.bin").read_bytes() == maker.files["weights.bin"]
        assert (
            not list((pc.cache / "v1").glob("*.part"))
            and sum(map(len, filter(None, snapshot(pc.cache).values()))) < 1e6
        )


@on_linux
@pytest.mark.parametrize("has_ranges", [True, False])
def test_a_downloaded_update_is_applied_with_no_network_and_no_cache(pc, maker, has_ranges):
    maker.files["weights.bin"] = noise(6 << 20)
    release(maker, "1.0")
    tree = maker.unpack()
    before = visible(tree)
    release(maker, "1.1")
    bundle = "/latest/paint-1.1-win32-x64-rocm6.tar.br"
    if not has_ranges:
        pc.server.scripts[bundle] = [lambda handler: handler.answer(200, handler.data)] * 9
    size = pc.refuses(0, tree, "update", "--check", "--json").json["size"]
    result = pc.run("update", tree, "--download-only", "--json").json
    assert (result["staged"], result["changed"], result["downloaded"]) == (True, False, size) and visible(
        tree
    ) == before
    assert (size < 1 << 20) == has_ranges

    pc.run("cache", "clear")
    pc.server.requests.clear()
    assert pc.run("update", tree, "--json").json["changed"] and pc.server.requests == []
    assert version_of(tree) == "1.1" and not (tree / ".zludapack/staged").exists()


@on_linux
def test_a_staged_update_that_was_changed_or_is_outdated_is_not_applied(pc, maker):
    release(maker, "1.0")
    tree = maker.unpack()
    release(maker, "1.1")
    pc.run("update", tree, "--download-only")
    marker = tree / ".zludapack/staged/ready.json"
    marker.write_text(marker.read_text().replace("1.1", "1.2"))
    assert not pc.run("update", tree, "--downloaded", "--json").json["changed"] and not marker.exists()

    pc.run("update", tree, "--download-only")
    for chunk in marker.parent.glob("v1/*"):
        chunk.write_bytes(b"x" + chunk.read_bytes()[1:])
    pc.refuses(4, tree, "update", "--offline")
    pc.run("update", tree)
    release(maker, "1.2")
    pc.run("update", tree, "--download-only")
    pc.run("rollback", tree)
    assert not pc.run("update", tree, "--downloaded", "--json").json["changed"] and version_of(tree) == "1.0"


@on_linux
def test_the_launcher_names_a_whole_command_for_an_update_that_an_edit_blocks(pc, maker):
    release(maker, "1.0")
    tree = maker.unpack()
    release(maker, "1.1")
    pc.run("update", tree, "--download-only")
    (tree / "app/beside.py").write_text("mine")
    assert pc.refuses(5, tree, "update", "--downloaded").hint.endswith(f"zludapack update '{tree}' --force")
    assert pc.run("update", tree, "--force", "--json").json["to"] == "1.1"


@pytest.mark.on("exe")
def test_an_update_is_downloaded_while_the_app_runs_and_the_launcher_applies_it(pc, maker):
    maker.app["updater"] = True
    maker.files["main.py"] = "import beside, sys\nprint(beside.TEXT, flush=True)\nsys.stdin.read()"
    release(maker, "1.0")
    tree = maker.unpack()
    running = pc.start("/c", pc.file("call.cmd", f'@"{pc.path(tree)}\\paint.cmd"\r\n'), program="cmd")
    assert running.stdout.readline().strip() == b"1.0"
    release(maker, "1.1")
    pc.execute(tree / "zludapack.exe", "update", tree, "--download-only")
    pc.run("update", tree, code=6)
    second = pc.execute("cmd", "/c", "paint.cmd", cwd=tree)
    assert second.out.strip() == "1.0" and "error" not in second.err
    running.stdin.close()
    running.wait(60)
    pc.server.files.clear()
    assert pc.execute("cmd", "/c", "paint.cmd", cwd=tree).out.strip() == "1.1"


@on_linux
def test_the_menu_goes_back_to_the_last_version(pc, maker):
    maker.add_variant("cpu", "2.9.1+cpu")
    maker.url = maker.list_url
    release(maker, "1.0")
    tree = maker.unpack()
    release(maker, "1.1")
    pc.run("update", tree)
    user = Terminal(pc, "setup", tree)
    user.answer("to leave:", "b")
    assert user.end() == 0 and "Go back to 1.0" in user.text and version_of(tree) == "1.0"


@on_linux
def test_a_channel_is_remembered_and_keeps_testers_apart(pc, maker):
    release(maker, "1.0")
    user, tester = maker.unpack("user"), maker.unpack("tester")
    release(maker, "1.1b1", "--channel", "beta")
    pc.refuses(4, tester, "update", "--channel", "betta")
    pc.run("update", tester, "--channel", "beta")
    release(maker, "1.1b2", "--channel", "beta")
    assert [pc.run("update", tree, "--json").json["to"] for tree in (user, tester)] == ["1.0", "1.1b2"]
    assert json.loads(pc.server.files["/latest/paint-win32-x64-rocm6.beta.json"])["format"] == 2
    assert "--allow-downgrade" in pc.refuses(5, tester, "update", "--channel", "stable").hint

    del pc.server.files["/latest/paint-win32-x64-rocm6.beta.json"]
    assert not pc.run("update", tester, "--json").json["available"]
    release(maker, "1.1")
    result = pc.run("update", tester, "--json").json
    assert (result["to"], result["channel"]) == ("1.1", "beta")


@on_linux
def test_a_trusted_key_hands_over_to_another_and_stays_retired(pc, maker):
    first, (secret, public) = maker.secret, make_keys(pc, "next")
    release(maker, "1")
    tree, late = maker.unpack(), maker.unpack("late")
    maker.app["keys"] = [line_of(public)]
    release(maker, "2")
    pc.run("update", tree)
    maker.secret = secret
    release(maker, "3")
    pc.run("update", tree)
    assert pc.refuses(3, late, "update", "--json").json["error"]["code"] == "bad-signature"
    assert pc.run("update", late, "--trust-key", public, "--json").json["to"] == "3"

    maker.secret = first
    release(maker, "4")
    for each in (tree, late):
        pc.refuses(3, each, "update")
        pc.run("rollback", each)
        pc.refuses(3, each, "update")


@on_linux
@pytest.mark.parametrize("is_local", [False, True])
def test_previous_reuses_the_last_release_and_gives_the_same_bytes(pc, maker, is_local):
    maker.add_wheel("numbers", "1", {"numbers/data.bin": noise(5 << 20)})
    assert "counts as the first" in maker.pack("1.0", "--previous", maker.app["updates"]).err
    maker.upload()
    previous = maker.dist.rename(pc.folder / "last") if is_local else maker.app["updates"]
    maker.files["beside.py"] = "TEXT = 2"
    maker.pack("1.1")
    alone = (maker.dist / CHANNEL).read_bytes()
    assert float(maker.pack("1.1", "--previous", previous).line("Reused ").split()[0]) > 5
    assert (maker.dist / CHANNEL).read_bytes() == alone


@on_linux
def test_previous_refuses_what_the_last_releases_users_could_not_take(pc, maker):
    def refusal(version, code):
        result = maker.pack(version, "--previous", maker.app["updates"], "--json", code=code)
        assert not list(maker.dist.glob("*.tar.br"))
        return result.json["error"]["code"]

    first, (secret, public) = maker.secret, make_keys(pc, "next")
    release(maker, "2")
    maker.pack("2", "--previous", maker.app["updates"])
    write_tree(maker.base, {"more.txt": ""})
    assert (refusal("2", 5), refusal("1", 5)) == ("same-version", "older-version")
    for maker.secret in (secret, None):
        assert refusal("3", 2) == "bad-key"
    maker.secret, maker.app["keys"] = first, [line_of(public)]
    release(maker, "3", "--previous", maker.app["updates"])
    maker.secret = secret
    maker.pack("4", "--previous", maker.app["updates"])
