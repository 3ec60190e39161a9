"""The demo, the release script, and each way that the program reaches a machine."""

import json
import os
import re
import shutil

import pytest

from support.hosts import ROOT, built, finish, wait_until_gone
from support.maker import CHANNEL, Maker, make_keys
from support.pc import asset
from support.samples import sha256

pytestmark = pytest.mark.once
# What the scripts and the program read, and a developer's shell may happen to have.
INPUTS = (
    r"VERSION|CONFIG|EXCLUDE|CELL|SPLIT|OUTPUT|REUSE|PUBLISH|"
    r"PREVIOUS|APP_VERSION|CHANNEL|ACTION_.*|SECRET_KEY|GITHUB_.*"
    r"|ZLUDAPACK(?!_DEV_CACHE|_WERROR|_WINDOWS_LIBRARIES).*"
)


def script(pc, *command, code=0, **variables):
    """Runs on Linux, whichever host the test is for. Returns what it printed, with its errors if it is to fail."""
    ours = {"ZLUDAPACK_MANIFEST": str(pc.manifest), "ZLUDAPACK_CACHE_DIR": str(pc.cache), "https_proxy": pc.server.url}
    inherited = {name: value for name, value in os.environ.items() if not re.fullmatch(INPUTS, name)}
    result = finish(
        command, env={**inherited, **ours, "no_proxy": "127.0.0.1", **variables}, cwd=pc.folder, timeout=1800
    )
    assert result.returncode == code, result.stdout.decode() + result.stderr.decode()
    return result.stdout.decode() + (result.stderr.decode() if code else "")


def with_github(pc):
    """The variables that let the scripts publish into the folder `github`."""
    pc.file("bin/gh", (ROOT / "tests/support/gh.py").read_bytes()).chmod(0o755)
    return {"PATH": f"{pc.folder}/bin:{os.environ['PATH']}", "GITHUB_REPOSITORY": "a/b", "GITHUB_SHA": "c"}


def packs_and_installs(pc, program):
    env = pc.env(f"venv-{len(list(pc.folder.iterdir()))}")
    pc.execute(program, "pack", "--rocm", 6, "-o", "bundles")
    pc.execute(program, "install", env, "--from", "bundles/win32-x64-rocm6.tar.br")
    assert "files match" in pc.execute(program, "status", env).out


@pytest.mark.on("linux")
@pytest.mark.parametrize("online", [False, True])
def test_demo(pc, online):
    output = script(pc, ROOT / "scripts/demo", *["--online"] * online)
    assert "SAMPLE" in output and "Rolled back" in output and "byte for byte" in output
    assert bool(pc.server.requests) == online


def uses_released_programs(pc, version):
    """As examples/workflows/app.yml calls the action, from a copy that has no sources to build."""
    action = shutil.copytree(ROOT / "scripts", pc.folder / "action/scripts") / "action"
    shutil.copy(ROOT / "CMakeLists.txt", pc.folder / "action")
    maker = Maker(pc)
    maker.dist = pc.folder / "first"
    maker.app["updater"] = True
    maker.publish("1.0", "-o", maker.dist, variables={"ZLUDAPACK_UPDATER": str(pc.folder / "dist/zludapack.exe")})
    pc.file("app.toml", (pc.folder / "app.toml").read_text() + '[runtime]\nbase = "base"\n')
    inputs = {"CONFIG": "rocm:6", "SECRET_KEY": maker.secret.read_text(), "ZLUDAPACK_MANIFEST": "app.toml"}
    inputs.update(with_github(pc), ACTION_REPOSITORY="a/b", RUNNER_TEMP=str(pc.folder), OUTPUT="app")
    inputs.update(PREVIOUS=maker.app["updates"], APP_VERSION="v7.1")
    script(pc, action, ACTION_REF=f"v{version}", PUBLISH="v7.1", **inputs)
    assets = pc.folder / "github/v7.1/assets"
    pc.run("unpack", assets / "paint-win32-x64.json", "unpacked", "--key", maker.public, "--variant", "rocm6")
    assert (pc.folder / "unpacked/zludapack.exe").read_bytes() == (pc.folder / "dist/zludapack.exe").read_bytes()
    assert "libarchive" in (pc.folder / "unpacked/THIRD-PARTY-NOTICES.txt").read_text()
    assert (assets / "paint-setup.exe").exists() and (assets / "paint-7.1-win32-x64-rocm6.tar.br").exists()

    pc.file("github/unattested", "")
    assert "no valid attestation" in script(pc, action, code=1, ACTION_REF="a" * 40, **inputs)
    pc.file(f"github/v{version}/assets/zludapack.exe", "another")
    assert "does not match" in script(pc, action, code=1, ACTION_REF=f"v{version}", **inputs)


@pytest.mark.on("linux")
@pytest.mark.cross
def test_release(pc):
    release, dist, version = ROOT / "scripts/release", pc.folder / "dist", pc.run("--version").out.split()[1]
    inputs = {
        "VERSION": f"v{version}",
        "CONFIG": "format:tar.br,whl",
        "EXCLUDE": "rocm:5,format:whl",
        "GITHUB_REPOSITORY": "a/b",
    }
    assert f"is v99.0.0, and CMakeLists.txt says {version}" in script(pc, release, code=1, VERSION="v99.0.0")
    script(pc, release, **inputs)
    deb, setup = f"zludapack_{version}_amd64.deb", f"zludapack-{version}-setup.exe"
    bundles = ["win32-x64-rocm5.tar.br", "win32-x64-rocm6.tar.br", "zluda_runtime-3.9.5+rocm6-py3-none-win_amd64.whl"]
    published = sorted([*bundles, deb, setup, "zludapack.exe", "zludapack.json", "THIRD-PARTY-NOTICES.txt"])
    assert sorted(finish(["sha256sum", "-c", "SHA256SUMS"], cwd=dist).stdout.decode().splitlines()) == sorted(
        f"{n}: OK" for n in published
    )
    assert all(
        name in (dist / "THIRD-PARTY-NOTICES.txt").read_text()
        for name in ("libarchive", "curl", "brotli", "openssl", "cli11")
    )
    # Scoop names the app after this file.
    assert json.loads((dist / "zludapack.json").read_text())["architecture"]["64bit"] == {
        "url": f"https://github.com/a/b/releases/download/v{version}/zludapack.exe",
        "hash": sha256((dist / "zludapack.exe").read_bytes()),
    }

    script(pc, release, "publish", **{**inputs, **with_github(pc)})
    assert sorted(os.listdir(pc.folder / f"github/v{version}/assets")) == sorted([*published, "SHA256SUMS"])

    uses_released_programs(pc, version)

    assert "libarchive" in script(pc, "dpkg-deb", "--field", dist / deb, "Depends")
    script(pc, "dpkg-deb", "--extract", dist / deb, "deb")
    packs_and_installs(pc, pc.folder / "deb/usr/bin/zludapack")
    del pc.server.files[asset("3.9.6", 7)]
    assert "unreachable" in script(pc, release, "check", code=4, **inputs)


def test_release_attests_only_where_github_can():
    steps = re.split(r"\n +- ", (ROOT / ".github/workflows/release.yml").read_text())
    (attest,) = [step for step in steps if "uses: actions/attest" in step]
    assert attest.startswith("if: ${{ !github.event.repository.private || vars.ZLUDAPACK_ATTEST == 'true' }}\n")


@pytest.mark.on("linux")
def test_action_takes_its_inputs_as_text(pc):
    inputs = {
        "CONFIG": "rocm:6;format:zip",
        "OUTPUT": "out $(touch oops)",
        "GITHUB_REPOSITORY": "a/b",
        "GITHUB_SHA": "abc",
    }
    script(pc, ROOT / "scripts/action", **inputs)
    assert (pc.folder / inputs["OUTPUT"] / "win32-x64-rocm6.zip").exists() and not (pc.folder / "oops").exists()


@pytest.mark.on("linux")
@pytest.mark.parametrize("way", ["action", "release"])
def test_a_channel_is_signed_and_published(pc, way):
    maker = Maker(pc)
    maker.pack("1.0")
    maker.dist.rename(pc.folder / "last")
    pc.file("app.toml", (pc.folder / "app.toml").read_text().replace('"1.0"', '"1.1"') + '[runtime]\nbase = "base"\n')
    inputs = {"CONFIG": "rocm:6", "SECRET_KEY": maker.secret.read_text(), "ZLUDAPACK_MANIFEST": "app.toml"}
    inputs.update(with_github(pc))
    if way == "action":
        script(pc, ROOT / "scripts/action", REUSE="last/*.tar.br*", PUBLISH="v1.1", **inputs)
        assert "Reused" in next(maker.dist.glob("logs/*")).read_text()
    else:
        pc.file("dist/zludapack.exe", "made by an earlier step")
        script(pc, ROOT / "scripts/release", "pack", "finish", "publish", **inputs)
    (assets,) = pc.folder.glob("github/*/assets")
    for name in (CHANNEL, "SHA256SUMS", "paint-1.1-win32-x64-rocm6.tar.br"):
        pc.run("verify", assets / name, "--key", maker.public)


@pytest.mark.on("linux")
def test_only_the_newest_stable_version_becomes_the_latest_release(pc):
    def latest_after(tag, **inputs):
        script(pc, ROOT / "scripts/action", CONFIG="rocm:6", PUBLISH=tag, OUTPUT=tag, **with_github(pc), **inputs)
        assert not (pc.folder / "github" / tag / "draft").exists()
        return (pc.folder / "github/latest").read_text()

    assert [latest_after(tag) for tag in ("v1.9", "v1.10rc1", "v2.0.0-beta.2", "v1.8.1")] == ["v1.9"] * 4
    assert latest_after("v1.10") == "v1.10"
    maker = Maker(pc)
    maker.pack("3.0b1")
    pc.file("app.toml", (pc.folder / "app.toml").read_text() + '[runtime]\nbase = "base"\n')
    assert latest_after("v3.0", ZLUDAPACK_MANIFEST="app.toml", SECRET_KEY=maker.secret.read_text()) == "v1.10"


@pytest.mark.on("linux")
@pytest.mark.parametrize("at_once", [False, True])
def test_jobs_of_a_matrix_publish_one_list(pc, at_once):
    (secret, public), action, release = make_keys(pc), ROOT / "scripts/action", pc.folder / "github/v1"
    inputs = {"PUBLISH": "v1", "SECRET_KEY": secret.read_text(), **with_github(pc)}
    five, six = (f"win32-x64-rocm{rocm}.tar.br" for rocm in (5, 6))
    if at_once:
        pc.file("other-job", f"CELL={six} OUTPUT=six '{action}'")
    script(pc, action, CELL=five, OUTPUT="five", **inputs)
    if not at_once:
        assert (release / "draft").exists()
        pc.file("github/v1/assets/SHA256SUMS-unsigned", f"{sha256(b'')}  planted.exe\n")
        script(pc, action, CELL=six, OUTPUT="six", **inputs)
    assert not (release / "draft").exists()
    result = pc.run("verify", release / "assets/SHA256SUMS", "--key", public)
    assert result.out.count(": OK") == 2 and "planted" not in result.err
    assert "is signed" in script(pc, action, code=1, **{**inputs, "SECRET_KEY": ""})


@pytest.mark.on("linux")
def test_publishing_keeps_the_lines_of_a_list_that_the_release_has(pc):
    pc.file("github/v1/assets/manual.pdf", "mine")
    sums = pc.file("github/v1/assets/SHA256SUMS", f"{sha256(b'mine')}  manual.pdf")
    script(pc, ROOT / "scripts/action", CONFIG="rocm:6", PUBLISH="v1", **with_github(pc))
    assert pc.run("verify", sums).out.splitlines() == ["manual.pdf: OK", "win32-x64-rocm6.tar.br: OK"]


@pytest.mark.on("linux")
@pytest.mark.slow
def test_built_from_a_clone(pc):
    script(pc, "git", "clone", "-q", ROOT.as_uri(), "clone")
    script(pc, "clone/scripts/build")
    script(pc, "cmake", "--install", "clone/build/linux", "--prefix", "prefix")
    shutil.rmtree(pc.folder / "clone")
    packs_and_installs(pc, pc.folder / "prefix/bin/zludapack")


@pytest.mark.on("wine")
@pytest.mark.parametrize(
    "old_path", [None, ";".join(f"%SystemRoot%\\tool é {i}" for i in range(300)) + ";"], ids=["none", "long"]
)
def test_setup(pc, old_path):
    def registry(code):
        return pc.evaluate(
            python, "result", f"import winreg as r\nkey = r.CreateKey(r.HKEY_CURRENT_USER, 'Environment')\n{code}"
        )

    def user_path():
        return registry("try: result = r.QueryValueEx(key, 'Path')\nexcept OSError: result = None")

    python, folder = pc.env("python", torch=False), pc.home / "AppData/Local/Programs/zludapack"
    uninstall_key = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\zludapack"
    if old_path:
        registry(f"result = r.SetValueEx(key, 'Path', 0, r.REG_EXPAND_SZ, {old_path!r})")
        pc.cleanup.callback(registry, "result = r.DeleteValue(key, 'Path')")
    before = user_path()
    script(pc, ROOT / "scripts/release", "setup")
    setup = next(pc.folder.glob("dist/*-setup.exe"))
    pc.execute(setup, "/S", "/D=" + pc.path(pc.folder / "earlier"))
    for flags in (["/D=" + pc.path(folder)], []):
        pc.execute(setup, "/S", *flags)
        assert not (pc.folder / "earlier").exists()
        assert user_path() == [";".join(filter(None, [old_path, pc.path(folder)])), 2]
    assert (folder / "zludapack.exe").read_bytes() == built("windows/zludapack.exe").read_bytes()
    pc.execute("reg", "query", uninstall_key)
    shortcut = pc.home / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/zludapack.lnk"
    assert pc.path(folder / "zludapack.exe").encode() in shortcut.read_bytes()
    assert "setup".encode("utf-16le") in shortcut.read_bytes()
    packs_and_installs(pc, folder / "zludapack.exe")

    pc.execute(folder / "uninstall.exe", "/S")
    # The uninstaller hands over to a copy of itself, and returns at once.
    wait_until_gone(folder)
    assert not folder.exists() and not shortcut.exists() and user_path() == before
    pc.execute("reg", "query", uninstall_key, code=1)
