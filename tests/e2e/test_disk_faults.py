"""`pack`, `unpack` and `fetch` when they are killed, or the system refuses. On Linux, strace plays the system."""

import itertools
import random
import re
import signal
import struct

import pytest

from support.pc import release_files, release_zip, snapshot
from support.samples import sha256, write_tree, zip_of

BUNDLE = "dist/win32-x64-rocm6.tar.br"
RENAME = "/^rename"
with_strace = pytest.mark.on("linux")


def traced(pc, options, *arguments, **more):
    # The leak checker needs ptrace for itself.
    variables = {"ASAN_OPTIONS": "detect_leaks=0"}
    return pc.execute("strace", "-o", "trace", *options, pc.host.program, *arguments, variables=variables, **more)


def killed_at(pc, call, number, *arguments):
    """Whether the program got as far as that call, which then did not take place."""
    code = traced(pc, ["-e", f"inject={call}:signal=KILL:when={number}"], *arguments, code=None).code
    assert code in (0, -signal.SIGKILL)
    return code != 0


def with_room(size):
    """Options by which every drive has that many bytes free."""
    answer = struct.pack("<10Q", 0, 1, 10**12, size, size, 0, 0, 0, 255, 1)
    return ["-e", f"inject=statfs:poke_exit=@arg2={answer.hex()}"]


def large_release(pc, size):
    data = zip_of({**release_files("3.9.5", 6), "pad": random.Random(1).randbytes(1 << 16) * (size >> 16)})
    return ["--from", pc.file("large.zip", data), "--sha256", sha256(data)]


def unpacked_after_each_kill(pc, call, prepare=lambda name: None):
    """Yields the tree that a second run has left, and what `prepare` returned before the first."""
    pc.run("pack", "--rocm", 6)
    pc.run("unpack", BUNDLE, "expected")
    for number in itertools.count(1):
        prepared = prepare(f"out{number}")
        if not killed_at(pc, call, number, "unpack", BUNDLE, f"out{number}"):
            break
        pc.run("unpack", BUNDLE, f"out{number}")
        yield snapshot(pc.folder / f"out{number}"), prepared
    assert number > 1


@with_strace
@pytest.mark.parametrize("call", [RENAME, "rmdir", "unlink"])
def test_unpack_goes_on_after_a_kill_at_any_step(pc, call):
    for tree, _ in unpacked_after_each_kill(pc, call):
        assert tree == snapshot(pc.folder / "expected")


def test_half_moved_tree_is_finished_by_its_own_bundle_alone(pc):
    pc.run("pack")
    pc.run("unpack", BUNDLE, "out")
    out, whole = pc.folder / "out", snapshot(pc.folder / "out")
    (out / ".zludapack-unpack").mkdir()
    (out / "zluda").rename(out / ".zludapack-unpack/zluda")
    assert "not an empty folder" in pc.run("unpack", BUNDLE.replace("rocm6", "rocm5"), "out", code=2).error
    assert not (out / "zluda").exists()
    pc.run("unpack", BUNDLE, "out")
    assert snapshot(out) == whole


def left_by_a_kill(pc, name):
    """With what the user has done there since. Returns the tree that unpacking is to end with."""
    whole = snapshot(pc.folder / "expected")
    left = {"zluda/nvcuda.dll": whole["zluda/nvcuda.dll"][:100], "zluda/cublas.dll": whole["zluda/cublas.dll"]}
    users = {"zluda/my model.pth": b"mine", "zludapack.json": whole["zludapack.json"] + b"edited"}
    write_tree(pc.folder / name / ".zludapack-unpack", {**left, **users})
    write_tree(pc.folder / name, {"notes.txt": "beside it"})
    return {**whole, "notes.txt": b"beside it", **{f"saved-by-zludapack/{path}": data for path, data in users.items()}}


def files_of(tree):
    return {path: data for path, data in tree.items() if isinstance(data, bytes)}


def test_what_the_user_puts_among_a_killed_runs_files_is_saved(pc):
    pc.run("pack", "--rocm", 6)
    pc.run("unpack", BUNDLE, "expected")
    expected = left_by_a_kill(pc, "out")
    pc.run("unpack", pc.file("cut.tar.br", (pc.folder / BUNDLE).read_bytes()[:-200]), "out", code=3)
    write_tree(pc.folder / "out", {".zludapack-unpack.old/late.txt": "late"})
    expected["saved-by-zludapack/.zludapack-unpack.old/late.txt"] = b"late"
    assert len(pc.run("unpack", BUNDLE, "out", "--json").json["saved"]) == 3
    assert files_of(snapshot(pc.folder / "out")) == files_of(expected)


@with_strace
@pytest.mark.parametrize("call", [RENAME, "rmdir", "unlink"])
def test_it_is_saved_once_whenever_the_next_run_is_killed_too(pc, call):
    for tree, expected in unpacked_after_each_kill(pc, call, lambda name: left_by_a_kill(pc, name)):
        assert files_of(tree) == files_of(expected)


@with_strace
def test_unpack_syncs_the_tree_before_it_moves_it_in(pc):
    pc.run("pack", "--rocm", 6)
    traced(pc, ["-e", f"trace=syncfs,fsync,{RENAME}"], "unpack", BUNDLE, "out")
    calls = re.findall(r"^(syncfs|fsync|rename)", (pc.folder / "trace").read_text(), re.M)
    assert [call for call, _ in itertools.groupby(calls)] == ["syncfs", "rename", "fsync"]
    assert "free some space" in traced(pc, ["-e", "inject=syncfs:error=ENOSPC"], "unpack", BUNDLE, "no", code=7).hint
    assert not (pc.folder / "no").exists()


@with_strace
@pytest.mark.parametrize("format", ["tar.br", "tar.zst"])
def test_unpack_checks_for_disk_space(pc, format):
    pc.run("pack", *large_release(pc, 20 << 20), "--format", format, "--quality", 1)
    result = traced(pc, with_room(15 * 10**6), "unpack", f"dist/win32-x64-rocm6.{format}", "new/out", code=7)
    assert re.search(r"needs 21\.\d MB of disk .* has 15.0 MB", result.error) and "free at least 6." in result.hint
    assert not (pc.folder / "new").exists()


@with_strace
def test_download_checks_for_room(pc):
    assert "downloading ZLUDA 3.9.5" in traced(pc, with_room(100), "fetch", "--rocm", 6, code=7).error


@with_strace
@pytest.mark.parametrize("command", ["pack", "fetch"])
def test_next_run_clears_what_a_kill_left(pc, command):
    def flags(place):
        source = ["--from", pc.file("z.zip", release_zip("3.9.5", 6))]
        return [command, *source, "-o", f"{place}/out", "--cache-dir", f"{place}/cache"]

    pc.run(*flags("expected"))
    for number in itertools.count(1):
        if not killed_at(pc, RENAME, number, *flags(number)):
            break
        pc.run(*flags(number))
        assert snapshot(pc.folder / str(number)).keys() == snapshot(pc.folder / "expected").keys()
    assert number > 3


@pytest.mark.once  # The sanitizers reserve terabytes of addresses.
@pytest.mark.on("linux")
def test_pack_without_enough_memory_says_so_and_leaves_nothing(pc):
    import resource

    flags = ["pack", *large_release(pc, 16 << 20), "--quality", 9, "--jobs", 1, "--json"]
    for limit in range(220_000, 100_000, -15_000):
        limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (limit << 10, limit << 10))}
        result = pc.run(*flags, "-o", limit, code=None, **limited)
        if result.code != 0:
            break
    assert result.code == 7 and result.json["error"]["code"] == "out-of-memory"
    assert snapshot(pc.folder / str(limit)) == {"logs": None}


@with_strace
def test_one_unreadable_entry_does_not_end_a_listing(pc):
    pc.run("pack", "--rocm", 6, "--split", "1K")
    denied = ["-P", pc.file("dist/private.txt", ""), "-e", "inject=%%stat:error=EACCES"]
    assert "Verified" in traced(pc, denied, "verify", pc.folder / f"{BUNDLE}.001").out
    assert ".001: OK" in traced(pc, denied, "verify", pc.folder / "dist/SHA256SUMS").out
    denied[1] = pc.file("cache/v1/private.txt", "")
    assert "1 file" in traced(pc, denied, "cache").out
    assert "INJECTED" in (pc.folder / "trace").read_text()


@pytest.mark.on("wine")
def test_controlled_folder_access_is_not_taken_for_another_run(ready):
    # That protection answers a new file with "file not found", as Wine does for a link that leads nowhere.
    env = ready.env()
    (env / ".zludapack").mkdir()
    (env / ".zludapack/lock").symlink_to(ready.folder / "nowhere/lock")
    result = ready.run("install", env, code=7)
    assert "Controlled Folder Access" in result.error and "Ransomware protection" in result.hint


@pytest.mark.on("wine")
def test_ctrl_c_ends_the_wait_for_a_denied_file(pc):
    # Windows denies a move onto a folder, and will never stop doing so.
    digest = sha256(release_zip("3.9.5", 6))
    write_tree(pc.cache, {f"v1/{digest}/in the way": ""})
    process = pc.start("fetch", "--rocm", 6)
    assert b"Downloaded and verified" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
