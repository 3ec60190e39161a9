"""Overlays: pack, verify and unpack, in each format, against the stock tools."""

import io
import json
import tarfile

import pytest

from support.hosts import built, finish
from support.pc import LIB, SITE, asset, release_files, release_zip, snapshot
from support.samples import ALIASES, FROM_DRIVER, FROM_SDK, NVIDIA, manifest_entry, sha256, write_tree, zip_of

NAME = "win32-x64-rocm6.tar.br"
STOCK = {
    "tar.br": "brotli -dc $0 | tar x",
    "tar.zst": "zstd -dc $0 | tar x",
    "tar.gz": "tar xzf $0",
    "zip": "unzip -q $0",
}
with_stock_tools = pytest.mark.on("linux", "wine")


def shell(script, folder, *arguments):
    folder.mkdir(exist_ok=True)
    return finish(["bash", "-eo", "pipefail", "-c", script, *arguments], cwd=folder, check=True).stdout


@with_stock_tools
def test_pack_with_no_arguments(pc):
    pc.run("pack")
    dist = pc.folder / "dist"
    assert sorted(path.name for path in dist.iterdir()) == ["SHA256SUMS", "logs", "win32-x64-rocm5.tar.br", NAME]
    assert shell("sha256sum -c SHA256SUMS", dist).count(b"OK") == 2
    index = json.loads(shell("brotli -dc $0 | tar xO zludapack.json", dist, NAME))
    build = index["build"]
    assert (build["url"], build["sha256"], build["license"]) == (
        pc.server.url + asset(),
        sha256(release_zip("3.9.5", 6)),
        "MIT",
    )
    assert f"zludapack {index['zludapack']}\n" == pc.run("--version").out


@with_stock_tools
@pytest.mark.parametrize("format", STOCK)
def test_overlay_equals_what_unzip_and_cp_give(pc, format):
    copies = "".join(
        f"cp zluda/{old} {LIB}/{new}; cp zluda/{old} zluda/{new}; " for new, old in list(ALIASES.items())[:3]
    )
    shell(f"unzip -q $0; mkdir -p {LIB}; {copies}", pc.folder / "expected", pc.file("z.zip", release_zip("3.8.4", 6)))
    flags = ["pack", "--release", "3.8.4", "--rocm", 6, "--format", format]
    pc.run(*flags, "--jobs", 1)
    pc.run(*flags, "--jobs", 3, "-o", "again", variables={"TZ": "Asia/Tokyo"})
    bundle = pc.folder / f"dist/win32-x64-rocm6.{format}"
    assert bundle.read_bytes() == (pc.folder / "again" / bundle.name).read_bytes()

    shell(STOCK[format], pc.folder / "stock", bundle)
    pc.run("verify", bundle)
    pc.run("unpack", bundle, pc.folder / "new/ours")
    stock = snapshot(pc.folder / "stock")
    assert snapshot(pc.folder / "new/ours") == stock
    assert b"ZLUDA 3.8.4 for ROCm 6" in stock.pop("zluda/THIRD-PARTY-NOTICES.txt")
    assert stock.pop("zludapack.json") and stock == snapshot(pc.folder / "expected")
    pc.run("install", pc.env(), "--from", bundle)


@pytest.mark.on("wine")
def test_both_builds_write_the_same_tar(pc):
    data = zip_of({**release_files("3.9.5", 6), "é 模型/" + "long " * 30 + ".txt": "x"})
    flags = ["pack", "--from", "z.zip", "--sha256", sha256(data), "--repository", "a/b", "--commit", "abc", "-o"]
    pc.file("z.zip", data)
    pc.run(*flags, "windows")
    finish([built("linux/zludapack"), *flags, "linux"], env={"HOME": str(pc.folder)}, cwd=pc.folder, check=True)
    tars = [shell("brotli -dc $0", pc.folder / build, NAME) for build in ("windows", "linux")]
    assert tars[0] == tars[1] and b'"commit": "abc"' in tars[0]
    for format in STOCK:
        pc.run(*flags, format, "--format", format)
        pc.run("unpack", f"{format}/win32-x64-rocm6.{format}", f"{format}/out")
        assert (pc.folder / format / "out/zluda/é 模型").is_dir()


@with_stock_tools
def test_entries_are_plain_and_folders_come_first(pc):
    pc.run("pack", "--rocm", 6, variables={"SOURCE_DATE_EPOCH": "1700000000"})
    node = "process.stdout.write(require('zlib').brotliDecompressSync(require('fs').readFileSync(process.argv[1])))"
    folders = {""}
    for entry in tarfile.open(
        fileobj=io.BytesIO(finish(["node", "-e", node, pc.folder / "dist" / NAME], check=True).stdout)
    ):
        assert (entry.mtime, entry.uid, entry.uname) == (1700000000, 0, "") and entry.name.rpartition("/")[0] in folders
        assert entry.isfile() or entry.isdir()
        folders.add(entry.name)
    assert entry.name == "zludapack.json"


@pytest.mark.parametrize(
    "files, message",
    [
        (lambda: {k: v for k, v in release_files("3.9.5", 6).items() if k != "cufft.dll"}, "has no cufft.dll"),
        (lambda: release_files("3.9.5", 5), "built for ROCm 5, and not ROCm 6"),
    ],
)
def test_zip_that_does_not_fit_its_entry_is_refused(pc, files, message):
    data = zip_of(files())
    pc.add_to_manifest(manifest_entry("9.0", 6, pc.server.add("/z.zip", data), data))
    assert message in pc.run("pack", "--release", "9.0", code=3).error
    assert not (pc.folder / "dist" / NAME).exists()


def test_unpack_takes_an_empty_folder_and_no_other(pc):
    pc.run("pack", "--rocm", 6)
    folder = write_tree(pc.folder / "out", {"mine.txt": "mine"})
    pc.run("unpack", f"dist/{NAME}", folder, code=2)
    assert snapshot(folder) == {"mine.txt": b"mine"}
    (folder / "mine.txt").unlink()
    pc.run("unpack", f"dist/{NAME}", folder)
    assert sorted(path.name for path in folder.iterdir()) == ["Lib", "zluda", "zludapack.json"]


def test_split_parts_join_and_stale_ones_go(pc):
    def names():
        return sorted(path.name for path in dist.rglob(NAME + "*"))

    dist = pc.folder / "dist"
    pc.run("pack", "--rocm", 6)
    whole = (dist / NAME).read_bytes()
    for size in (1024, 2048):
        pc.run("pack", "--rocm", 6, "--split", f"{size // 1024}K")
        assert names() == [f"{NAME}.{i + 1:03}" for i in range(-(-len(whole) // size))]
        assert b"".join((dist / name).read_bytes() for name in names()) == whole
        assert [line.split()[1] for line in (dist / "SHA256SUMS").read_text().splitlines()] == names()
    pc.run("verify", dist / f"{NAME}.001", "--sha256", sha256(whole))
    pc.run("install", pc.env(), "--from", dist / f"{NAME}.001")
    assert f"{NAME}.001" in pc.run("verify", dist / f"{NAME}.002", code=2).hint
    (dist / f"{NAME}.002").unlink()
    pc.run("unpack", dist / f"{NAME}.001", "out", code=3)
    pc.run("pack", "--rocm", 6)
    assert names() == [NAME]
    pc.run("pack", "--split", "2G", code=2)


def test_pack_touches_no_file_that_only_looks_like_a_part(pc):
    dist = write_tree(pc.folder / "dist", {f"{NAME}.395": "backup", f"{NAME}.001": "first backup"})
    pc.file("dist/SHA256SUMS", f"{sha256(b'backup')}  {NAME}.395\n")
    pc.run("pack", "--rocm", 6)
    assert f"{NAME}.001" in pc.run("pack", "--rocm", 6, "--split", "1M", code=5).error
    (dist / f"{NAME}.001").rename(dist / f"{NAME}.002")
    assert f"{NAME}.002" in pc.run("pack", "--rocm", 6, "--split", "1M", code=5).error
    assert (dist / f"{NAME}.002").read_text() == "first backup"
    (dist / f"{NAME}.002").unlink()
    (dist / NAME).write_text("replaced by hand")
    pc.run("pack", "--rocm", 6, "--split", "1M")
    pc.run("verify", dist / f"{NAME}.001")
    assert [(dist / name).read_text() for name in (f"{NAME}.395", NAME)] == ["backup", "replaced by hand"]


def extract_overlay(pc, env):
    pc.run("pack", "--rocm", 6)
    shell(STOCK["tar.br"], env, pc.folder / "dist" / NAME)
    return env


@with_stock_tools
@pytest.mark.parametrize("layout", ["venv", "plain"])
def test_extracted_overlay_works_and_survives_an_install(ready, layout):
    def works():
        answers = {"cublas": 395, "rocblas": FROM_SDK, "nvrtc": 1000 + NVIDIA, "runtime": FROM_DRIVER}
        return not ready.is_windows or ready.who_answers(env, variables={"PYTHONDONTWRITEBYTECODE": "1"}) == answers

    env = ready.env(layout=layout)
    nvidias = (env / LIB / "nvrtc64_112_0.dll").read_bytes()
    assert (extract_overlay(ready, env) / LIB / "nvrtc64_112_0.dll").read_bytes() == nvidias and works()
    before = snapshot(env)
    assert ready.findings("doctor", env) == []
    ready.run("install", env, "--from", f"dist/{NAME}")
    assert ready.findings("doctor", env) == [] and works()
    ready.run("uninstall", env)
    assert snapshot(env) == before


@with_stock_tools
def test_overlay_in_a_python_that_runs_no_hook_loses_nothing_and_doctor_has_the_fix(ready):
    env = write_tree(ready.env(layout="embedded"), {"python311._pth": f"python311.zip\n.\n{SITE}\n"})
    before = snapshot(extract_overlay(ready, env))
    assert ready.findings("doctor", env) == [("hook-disabled", "error")]
    assert "zludapack install" in ready.report.json["findings"][0]["fix"]
    ready.run("install", env)
    assert ready.findings("doctor", env) == []
    ready.run("uninstall", env)
    assert snapshot(env) == before


def test_pinned_zip_and_commented_list_verify(pc):
    data = release_zip("3.9.5", 6)
    assert pc.run("verify", pc.file("z.zip", data), "--json").json["kind"] == "archive"
    assert pc.run("verify", pc.file("sums.txt", f"# ours\n{sha256(data)}  z.zip\n"), "--json").json["files"] == 1


def test_fault_in_a_split_bundle_is_not_laid_on_its_first_part(pc):
    pc.run("pack", "--rocm", 6, "--split", "1K")
    first, *_, last = sorted(pc.folder.glob(f"dist/{NAME}.*"))
    assert "parts joined" in pc.run("verify", first, "--sha256", sha256(first.read_bytes()), code=3).hint
    last.unlink()
    assert "verify SHA256SUMS" in pc.run("verify", first, code=3).hint
