"""`install --sdk` and `cache remove-sdk`, on installers that are built here. None of them is AMD's."""

import hashlib
import shutil
import struct

import pytest

from support import amd_installer as amd
from support import samples
from support.cabinets import ZEROS, cabinet, cabinet_set
from support.pc import RX_6800, compiled_stand_in, snapshot
from support.samples import write_tree

pytestmark = pytest.mark.sanitized
AMD_PAGE = "https://www.amd.com/en/developer/resources/rocm-hub/hip-sdk.html"
AMD_TERMS = "https://www.amd.com/en/developer/resources/rocm-hub/eula/licenses.html"
ROOT = "AMD/ROCm/6.2"
RTC_FOLDER = amd.RTC.rpartition("/")[0]
CABINET = f"{RTC_FOLDER}/cab1.cab"
# Calls in x86 code, whose targets LZX rewrites.
CALLS = b"\xe8\x10\x20\x00\x00 and " * 9000


@pytest.fixture(scope="module")
def files():
    # An empty file, and one of many cabinet blocks.
    extra = {"bin/rocfft/empty.db": b"", "share/doc/Long licence name.txt": hashlib.shake_128().digest(1_200_000)}
    return {**amd.sdk_files("6.2", [RX_6800]), **extra}


@pytest.fixture(scope="module")
def payload(files):
    return amd.payload("6.2", files)


@pytest.fixture(scope="module")
def program(payload):
    return amd.unsigned(payload)


@pytest.fixture
def authority(host):
    if not hasattr(host, "authority"):
        host.authority = amd.Authority(host.scratch / "authority")
        host.authority.add_to(host)
    return host.authority


@pytest.fixture
def bare(pc):
    """A PC with a driver, an app and no SDK."""
    pc.app = write_tree(pc.folder / "venv", samples.bare_venv())
    write_tree(pc.app / "Lib/site-packages", samples.torch())
    if pc.system:
        pc.system_file(samples.runtime_name(6), samples.runtime(samples.FROM_DRIVER))
    return pc


def sdk_flags(pc, installer):
    return "--sdk", pc.file("installer.exe", installer), "--accept-amd-terms"


def pin(pc, installer, version="6.2"):
    url, digest = pc.server.add("/sdk.exe", installer), hashlib.sha256(installer).hexdigest()
    pc.add_to_manifest(f'[[sdk]]\nversion = "{version}"\nurl = "{url}"\nsha256 = "{digest}"\n')
    return installer


def files_in(folder):
    return {name: data for name, data in snapshot(folder).items() if data is not None}


def assert_refused(pc, installer, code, cause):
    result = pc.refuses(3, pc.app, "install", *sdk_flags(pc, installer), "--json")
    assert result.json["error"]["code"] == code and cause in result.error and "installer.exe" in result.error
    assert AMD_PAGE in result.hint and "untick the display driver" in result.hint
    assert not pc.sdks.parent.exists()


@pytest.mark.on("wine")
def test_signed_installer_becomes_an_sdk_that_can_be_repaired_and_removed(bare, authority, files, program):
    flags = sdk_flags(bare, authority.sign(program))
    write_tree(bare.sdks, {".work/new/6.2/bin/rocblas.dll": "left by a killed run", ".lock": ""})
    assert "Unpacked HIP SDK 6.2" in bare.run("install", bare.app, *flags).err
    assert files_in(bare.sdks) == amd.inside("6.2", files)
    assert [path.name for path in bare.sdks.iterdir()] == ["6.2"]

    own = {"bin/rocblas/library/mine.dat": b"kernels that the user copied in"}
    write_tree(bare.sdks / "6.2", own)
    assert "Kept the HIP SDK 6.2" in bare.run("install", bare.app, *flags).err
    assert files_in(bare.sdks / "6.2") == {**files, **own}

    (bare.sdks / "6.2/bin/rocsolver.dll").unlink()
    changed = {"bin/hipfft.dll": b"built by the user"}
    write_tree(bare.sdks / "6.2", changed)
    assert "Saved 1 file" in bare.run("install", bare.app, *flags).out
    repaired = {**amd.inside("6.2", {**files, **own}), **amd.inside("saved-by-zludapack/6.2", changed)}
    assert files_in(bare.sdks) == repaired

    (bare.sdks / "6.2/bin/rocsparse.dll").unlink()
    assert "--sdk 6.2 --accept-amd-terms" in bare.run("doctor", bare.app, code=1).out
    bare.run("install", bare.app, "--sdk", "6.2", code=5)
    bare.run("install", bare.app, *flags)
    bare.run("cache", "clear")
    assert files_in(bare.sdks) == repaired
    bare.run("cache", "remove-sdk", "6.2", "--force")
    shutil.rmtree(bare.sdks.parent / "apps")
    assert files_in(bare.sdks.parent) == amd.inside("sdk/saved-by-zludapack/6.2", {**own, **changed})


@pytest.mark.on("wine")
def test_external_cabinets_and_another_spelling_of_the_signer(bare, authority, files):
    program = amd.unsigned(amd.payload("6.2", files, external=True), "-m0=BCJ", "-m1=LZMA")
    bare.run("install", bare.app, *sdk_flags(bare, authority.sign(program, "ADVANCED MICRO DEVICES, INC.")))
    assert files_in(bare.sdks) == amd.inside("6.2", files)


@pytest.mark.on("wine")
def test_pinned_installer_needs_no_signature_and_its_folder_can_give_the_version(bare, files):
    files = {name: data for name, data in files.items() if not name.startswith("include/")}
    rtc = {"BIN/HIPRTC~1.DLL|hiprtc0602.dll": files["bin/hiprtc0602.dll"], "BIN/hipfft.dll": b"a second copy"}
    rtc_package = amd.msi(amd.RTC, {**amd.inside("ROCm/6.2:source/.", rtc), "System64/elsewhere.dll": b"x"})
    installer = pin(bare, amd.unsigned({**amd.payload("6.2", files), **rtc_package}))
    bare.run("install", bare.app, *sdk_flags(bare, installer))
    assert files_in(bare.sdks) == amd.inside("6.2", files)


@pytest.mark.on("wine")
def test_untrusted_installers_are_refused(bare, authority, program):
    signed = authority.sign(program)
    changed = bytearray(signed)
    changed[len(program) // 2] ^= 1
    (bare.folder / "stranger").mkdir()
    hidden = amd.with_bytes_in_signature(authority.sign(amd.STUB), program[len(amd.STUB) :])
    for installer, code, cause in [
        (authority.sign(program, f"{amd.AMD} Fans Inc."), "wrong-signer", f'"{amd.AMD} Fans Inc.", not by "{amd.AMD}"'),
        (amd.Authority(bare.folder / "stranger").sign(program), "bad-signature", "that Windows does not trust"),
        (program, "bad-signature", "has no signature"),
        (bytes(changed), "bad-signature", "was changed after it was signed"),
        (signed[: len(signed) // 2], "bad-archive", "is cut off"),
        (b"<html>Accept the terms first</html>", "bad-archive", "is not a Windows installer"),
        (hidden, "sdk-layout", "no 7z archive within the bytes that a signature covers"),
    ]:
        assert_refused(bare, installer, code, cause)


@pytest.mark.on("wine")
def test_unknown_layouts_are_refused(bare, authority, files, payload):
    def rtc(names, **options):
        return amd.msi(amd.RTC, amd.inside(ROOT, dict.fromkeys(names, b"x")), **options)

    external = rtc(["bin/hiprtc0602.dll", "bin/more.dll"], external=True)
    whole = cabinet({"fil0": b"x", "fil1": b"x"})
    for change, code, cause in [
        ({amd.CORE: None}, "sdk-layout", "it has no SDKCore/ROCm_SDK_Core.msi"),
        ({amd.CORE: b"not an MSI"}, "bad-archive", "ROCm_SDK_Core.msi cannot be read"),
        (rtc(["lib/hiprtc0602.dll"]), "sdk-layout", "ROCm_RTC_RT.msi has no bin/hiprtc*.dll"),
        (rtc(["bin/hiprtc0602.dll", "../../../out.dll"]), "unsafe-path", "leads out of its folder"),
        ({**external, CABINET: None}, "sdk-layout", "lacks its cabinet cab1.cab"),
        ({**external, CABINET: cabinet({"fil0": b"x"})}, "sdk-layout", "holds bin/more.dll"),
        ({**external, CABINET: whole[:20]}, "bad-archive", "a cabinet in it cannot be read"),
        # Wine's FDI reports no error for this one.
        ({**external, CABINET: whole[:-9]}, "bad-archive", "does not have the size"),
        ({**external, CABINET: cabinet({"fil0": b"xx", "fil1": b"x"})}, "bad-archive", "does not have the size"),
        ({**external, CABINET: cabinet({"fil0": b"x", "fil1": b""})}, "bad-archive", "does not have the size"),
        ({**external, CABINET: cabinet({"fil0": b"x", "fil1": b"y"})}, "bad-archive", "does not have the hash"),
    ]:
        changed = {name: data for name, data in {**payload, **change}.items() if data is not None}
        assert_refused(bare, authority.sign(amd.unsigned(changed)), code, cause)


def unpack_with(pc, payload, rtc):
    pc.run("install", pc.app, *sdk_flags(pc, pin(pc, amd.unsigned({**payload, **rtc}))))
    return pc.sdks / "6.2"


@pytest.mark.on("wine")
@pytest.mark.parametrize("shape", ["lzx", "set", "lzx set"])
def test_cabinets_with_lzx_equal_files_or_a_second_part_are_read(bare, payload, tmp_path, shape):
    rtc = {"bin/hiprtc0602.dll": CALLS + ZEROS * 3 + CALLS, "a.txt": b"twice", "b.txt": b"twice", "c.txt": b"the last"}
    rtc["d.txt"] = b"and another"
    by_key = {f"fil{number}": data for number, data in enumerate(rtc.values())}
    cabinets = cabinet_set(by_key, "lzx" in shape) if "set" in shape else {"cab1.cab": cabinet(by_key, True)}
    amd.tool(write_tree(tmp_path, cabinets), "7z", "x", "-oout", "cab1.cab")
    assert files_in(tmp_path / "out") == by_key, "7-Zip reads these cabinets otherwise"
    package = amd.msi(amd.RTC, amd.inside(ROOT, rtc), external=True)
    unpacked = files_in(unpack_with(bare, payload, {**package, **amd.inside(RTC_FOLDER, cabinets)}))
    assert {name: unpacked[name] for name in rtc} == rtc


@pytest.mark.on("wine")
def test_a_file_past_one_gib_of_lzx_is_read_right(bare, payload):
    pieces, md5 = [CALLS, *[ZEROS] * 32768, CALLS], hashlib.md5()
    for piece in pieces:
        md5.update(piece)
    parts = ", ".join(f"HashPart{number} = {part}" for number, part in enumerate(struct.unpack("<4i", md5.digest()), 1))
    changes = [f"UPDATE File SET FileSize = {sum(map(len, pieces))}", f"UPDATE MsiFileHash SET {parts}"]
    package = amd.msi(amd.RTC, {f"{ROOT}/bin/hiprtc0602.dll": b"x"}, True, changes)
    sdk = unpack_with(bare, payload, {**package, CABINET: cabinet({"fil0": pieces}, True)})
    with open(sdk / "bin/hiprtc0602.dll", "rb") as file:
        assert hashlib.file_digest(file, "md5").digest() == md5.digest()


@pytest.mark.on("wine")
def test_msiexec_is_tried_where_a_cabinet_cannot_be_read_and_its_files_are_checked_too(bare, files):
    bare.system_file("msiexec.exe", compiled_stand_in("msiexec.exe"))
    bare.variables["WINEDLLOVERRIDES"] = "msiexec.exe=n;" + bare.host.variables["WINEDLLOVERRIDES"]
    payload = {**amd.payload("6.2", files, external=True), CABINET: b"a kind of cabinet that nobody knows"}

    def laid_out(files):
        folders = (package.rpartition("/")[0] for package in (amd.LIBRARIES, amd.RTC, amd.CORE))
        return {f"{folder}/laid-out/PFiles/{ROOT}/{name}": files[name] for folder in folders for name in files}

    damaged = amd.unsigned({**payload, **laid_out({**files, "bin/hipfft.dll": b"cut"})})
    manifest = bare.manifest.read_text()
    assert_refused(bare, pin(bare, damaged), "bad-archive", "a cabinet in it cannot be read")
    bare.manifest.write_text(manifest)
    assert files_in(unpack_with(bare, payload, laid_out(files))) == files


@pytest.mark.on("wine")
def test_a_real_signature_is_accepted_and_names_its_signer(bare):
    bare.need_python()
    # Asking whether the certificate was revoked goes to the test's own server.
    bare.variables["http_proxy"] = bare.server.url
    signed = (bare.host.base / "msvcp140.dll").read_bytes()
    assert_refused(bare, signed, "wrong-signer", 'is signed by "Microsoft Corporation"')
    assert_refused(bare, signed[:5000] + bytes([signed[5000] ^ 1]) + signed[5001:], "bad-signature", "was changed")
    bare.add_to_manifest(
        f'[[sdk]]\nversion = "6.2"\nurl = "{bare.server.url}/a.exe"\nsigner = "Microsoft Corporation"\n'
    )
    assert_refused(bare, signed, "sdk-layout", "no 7z archive")


@pytest.mark.on("wine")
def test_installer_must_hold_the_version_that_pins_it(bare, program):
    assert_refused(bare, pin(bare, program, "6.4"), "sdk-layout", "it holds version 6.2, not 6.4")


@pytest.mark.on("wine")
def test_terms_must_be_accepted(bare, program):
    result = bare.refuses(5, bare.app, "install", "--sdk", bare.file("installer.exe", pin(bare, program)))
    assert AMD_TERMS in result.hint and "--accept-amd-terms" in result.hint
    assert not bare.sdks.exists()


@pytest.mark.on("wine")
def test_sdk_in_use_is_not_removed(bare, files):
    write_tree(bare.sdks / "6.2", files)
    code = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(flush=True); input()"
    bare.need_python()
    app = bare.start("-c", code, bare.sdks / "6.2/bin/rocsparse.dll", program=bare.host.base / "python.exe")
    assert app.stdout.readline()
    assert "rocsparse.dll is in use" in bare.run("cache", "remove-sdk", "6.2", "--force", code=6).error
    assert files_in(bare.sdks) == amd.inside("6.2", files)


@pytest.mark.on("linux")
def test_linux_build_says_that_it_cannot_unpack(bare):
    result = bare.refuses(5, bare.app, "install", *sdk_flags(bare, amd.STUB), "--json")
    assert result.json["error"]["code"] == "needs-windows" and "zludapack.exe" in result.hint


@pytest.mark.on("linux")
def test_remove_sdk_takes_only_that_version_and_follows_no_link(bare):
    assert "there is no HIP SDK 6.2" in bare.run("cache", "remove-sdk", "6.2", code=5).error
    assert not bare.sdks.parent.exists()
    elsewhere = write_tree(bare.folder / "elsewhere", samples.sdk("6.4"))
    write_tree(bare.sdks, {**amd.inside("5.7", samples.sdk("5.7")), **amd.inside("6.2", samples.sdk("6.2"))})
    (bare.sdks / "6.4").symlink_to(elsewhere)
    kept = snapshot(elsewhere), snapshot(bare.sdks / "5.7")
    assert "not an SDK's version" in bare.run("cache", "remove-sdk", "..", code=2).error
    assert "5.7, 6.2, 6.4" in bare.run("cache", "remove-sdk", "7.1", code=5).hint
    for version in ("6.2", "6.4"):
        bare.run("cache", "remove-sdk", version, "--force")
    assert sorted(path.name for path in bare.sdks.iterdir()) == ["5.7", "saved-by-zludapack"]
    assert (snapshot(elsewhere), snapshot(bare.sdks / "5.7")) == kept


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "lines, problem",
    [
        ('version = "6.4"', "must have either sha256 or signer"),
        (f'version = "6.4"\nsigner = "A"\nsha256 = "{"0" * 64}"', "must have either sha256 or signer"),
        ('version = "6.4"\nsha256 = "abc"', "64 hex digits"),
        ('version = "6"\nsigner = "A"', 'a version such as "6.4"'),
        ('version = "6.4"\nsigner = "A"\nterms = "amd.com"', "must start with https://"),
    ],
)
def test_bad_sdk_entry_is_named(bare, lines, problem):
    bare.add_to_manifest(f'[[sdk]]\nurl = "{bare.server.url}/sdk.exe"\n{lines}\n')
    error = bare.refuses(2, bare.app, "install", *sdk_flags(bare, amd.STUB)).error
    assert problem in error and "manifest.toml" in error
