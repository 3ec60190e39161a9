"""What released versions stored must open in this one. Never rewrite a fixture: add a folder for a new format."""

import shutil
import tarfile

import pytest

from support.hosts import ROOT
from support.pc import LIB, snapshot


@pytest.fixture(params=sorted(path.name for path in ROOT.glob("tests/fixtures/format-*")))
def stored(request, pc):
    folder = shutil.copytree(ROOT / "tests/fixtures" / request.param, pc.folder / "stored")
    with tarfile.open(folder / "trees.tar.gz") as trees:
        trees.extractall(folder)
    return folder


def test_environment_with_two_installs(pc, stored):
    env = stored / "installed"
    assert pc.findings("status", env) == []
    (env / LIB / "cublas64_11.dll").unlink()
    pc.run("repair", env)
    assert pc.run("rollback", env, "--json").json["installed"]["release"] == "3.8.4"
    pc.run("rollback", env)
    assert snapshot(env) == snapshot(stored / "pristine")


def test_interrupted_install(pc, stored):
    assert pc.findings("status", stored / "interrupted") == [("interrupted", "error")]
    pc.run("uninstall", stored / "interrupted")
    assert snapshot(stored / "interrupted") == snapshot(stored / "pristine")


def test_manifest_and_cache(pc, stored):
    pc.run(
        "install",
        stored / "pristine",
        "--rocm",
        6,
        "--offline",
        "--manifest",
        stored / "manifest.toml",
        "--cache-dir",
        stored / "cache",
    )
    assert pc.findings("status", stored / "pristine") == []


def test_bundles(pc, stored):
    assert pc.run("verify", stored / "SHA256SUMS", "--json").json["files"] == 2
    pc.run("install", stored / "pristine", "--from", stored / "win32-x64-rocm6.tar.br")
    pc.run("unpack", stored / "win32-x64-rocm6-py3.11.tar.br", stored / "runtime")
    assert pc.findings("status", stored / "runtime") == pc.findings("status", stored / "pristine") == []
