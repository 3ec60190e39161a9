"""Damaged and hostile archives: exit 3, and nothing written."""

import gzip
import io
import json
import lzma
import random
import tarfile
import warnings
import zipfile

import pytest

from support.hosts import finish
from support.pc import release_files, snapshot
from support.samples import sha256, zip_of

pytestmark = pytest.mark.sanitized


def entry(name, data=b"x", **fields):
    info = tarfile.TarInfo(name)
    info.size = len(data)
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf(tarfile.PAX_FORMAT) + data + bytes(-len(data) % 512)


def tar_gz(*entries):
    return gzip.compress(b"".join(entries) + bytes(1024), 1)


def assert_refused(pc, data, message="", trusted=True):
    flags = ["--sha256", sha256(data)] if trusted else []
    bundle = pc.file("bundle", data)
    before = snapshot(pc.folder)
    result = pc.run("unpack", bundle, pc.folder / "deep/out", *flags, code=3)
    assert message in result.error and snapshot(pc.folder) == before
    assert not any(ord(c) < 32 and c != "\n" or 0x7F <= ord(c) < 0xA0 for c in result.err)


UNSAFE = [
    "../up",
    "a/../../up",
    "/absolute",
    "C:/drive",
    "a:stream",
    "NUL.txt",
    "a/com1",
    "dot.",
    "space ",
    "a\x1b[2Jb",
    "a//b",
]


def test_unsafe_names(pc):
    for name in UNSAFE:
        assert_refused(pc, tar_gz(entry("fine"), entry(name)), "the path")
        assert_refused(pc, zip_of({"fine": "", name: ""}), "the path")
    assert_refused(pc, zip_of({"..\\up": ""}), "the path")
    assert_refused(pc, tar_gz(entry("..\\up")), "the path")


@pytest.mark.parametrize("names", [("a", "a"), ("a", "A"), ("é", "É"), ("a/x", "A/y"), ("a", "a/b"), ("a/b", "a")])
def test_names_that_collide(pc, names):
    assert_refused(pc, tar_gz(*map(entry, names)), "twice")


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.CHRTYPE])
def test_links_and_devices(pc, kind):
    assert_refused(pc, tar_gz(entry("a"), entry("b", b"", type=kind, linkname="a")), "link or a special file")


def test_bombs_are_refused_by_what_they_claim(pc):
    assert_refused(pc, tar_gz(entry("huge", b"", size=17 << 30)), "limit")
    assert_refused(pc, tar_gz(entry("zludapack.json", b"", size=1 << 30)), "limit")
    assert_refused(pc, tar_gz(entry("zludapack.json", b"[" * 100_000)), "too deep")
    assert_refused(pc, tar_gz(entry("a/" * 600 + "b")), "longer than")
    env = pc.env()
    for data in (tar_gz(entry("huge", b"", size=1 << 30)), tar_gz(*(entry(f"zluda/{i}", b"") for i in range(10_001)))):
        assert "limit" in pc.refuses(3, env, "install", "--from", pc.file("bomb", data), "--sha256", sha256(data)).error


def test_zip_that_lies_or_repeats(pc):
    data = zip_of({"a": "hello" * 99}, method=zipfile.ZIP_STORED)
    assert_refused(pc, data.replace(b"hello", b"jello", 1), "damaged")
    data = zip_of({"a": bytes(0x10203)})
    assert_refused(pc, data.replace(b"\x03\x02\x01\x00", b"\x03\x00\x00\x00"))
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, content in [*release_files("3.9.5", 6).items(), ("cublas.dll", b"second")]:
            archive.writestr(name, content)
    assert_refused(pc, out.getvalue(), "twice")


@pytest.mark.parametrize("format", ["tar.br", "tar.zst", "tar.gz", "zip"])
def test_cut_off_or_flipped(pc, format):
    pc.run("pack", "--rocm", 6, "--format", format)
    data = (pc.folder / f"dist/win32-x64-rocm6.{format}").read_bytes()
    for length in (0, 3, len(data) // 2, len(data) - 30):
        assert_refused(pc, data[:length], trusted=False)
    if format == "tar.br":
        assert_refused(pc, data + b"more", trusted=False)
        for at in [*random.Random(1).sample(range(len(data)), 12), *range(len(data) - 40, len(data), 3)]:
            assert_refused(pc, data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :], trusted=False)


def edit_index(change):
    def edit(files):
        index = json.loads(files["zludapack.json"])
        change(index)
        files["zludapack.json"] = json.dumps(index).encode()

    return edit


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda files: files.update({"zluda/extra.dll": b"x"}), "does not list"),
        (lambda files: files.pop("zluda/nccl.dll"), "is missing"),
        (lambda files: files.update({"zluda/nccl.dll": files["zluda/nccl.dll"][::-1]}), "does not match"),
        (lambda files: files.pop("zludapack.json"), "no zludapack.json"),
        (edit_index(lambda index: index.update(format=3)), "has format 3"),
        (edit_index(lambda index: index["build"]["aliases"][0].update(to="../../x.dll")), "must be a file's name"),
        (edit_index(lambda index: index["build"]["launch"]["env"].update(PYTHONPATH="x")), "may not be set"),
    ],
)
def test_bundle_that_differs_from_its_index(pc, edit, message):
    pc.run("pack", "--rocm", 6, "--format", "tar.gz")
    with tarfile.open(pc.folder / "dist/win32-x64-rocm6.tar.gz") as archive:
        files = {info.name: archive.extractfile(info).read() for info in archive if info.isfile()}
    edit(files)
    data = tar_gz(*(entry(name, content) for name, content in files.items()))
    assert_refused(pc, data, message, trusted=False)
    assert message in pc.run("verify", "bundle", code=3).error
    assert message in pc.refuses(3, pc.env(), "install", "--from", "bundle").error


def test_overlay_cannot_bring_other_files(pc):
    data = tar_gz(entry("Lib/site-packages/torch/lib/cublas64_11.dll"), entry("Lib/site-packages/evil.pth"))
    assert (
        "evil.pth" in pc.refuses(3, pc.env(), "install", "--from", pc.file("o", data), "--sha256", sha256(data)).error
    )


@pytest.mark.parametrize(
    "data, kind, advice",
    [
        (b"Rar!\x1a\x07\x00" + bytes(99), "a RAR archive", "7-Zip"),
        (b"Rar!\x1a\x07\x01\x00" + bytes(99), "a RAR archive", "7-Zip"),
        (lzma.compress(entry("a")), "an xz archive", "7-Zip"),
        (b"\n<!DOCTYPE html><html>Releases</html>", "a web page", "download button"),
    ],
    ids=["rar 4", "rar 5", "xz", "page"],
)
@pytest.mark.on("linux")
def test_kernel_pack_of_another_kind_is_not_called_damaged(ready, data, kind, advice):
    result = ready.refuses(3, ready.env(), "install", "--rocblas", ready.file("pack.rar", data))
    assert kind in result.error and "damaged" not in result.error and advice in result.hint


@pytest.mark.on("linux")
@pytest.mark.parametrize("kind", ["zip", "7z"])
def test_archive_with_a_password_is_not_called_damaged(pc, kind):
    finish(["7z", "a", "-psecret", f"locked.{kind}", pc.file("a.txt", "text" * 99)], cwd=pc.folder, check=True)
    assert_refused(pc, (pc.folder / f"locked.{kind}").read_bytes(), "locked with a password")
