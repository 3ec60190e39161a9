"""Lists of checksums: as people publish and save them, and as `pack` keeps its own."""

import hashlib

import pytest

from support.samples import sha256

pytestmark = pytest.mark.sanitized
HASH, OTHER = sha256(b"data"), sha256(b"for another PC")
NAME = "a b.zip"
FORMS = {
    "sha256sum": f"{HASH}  {NAME}\n",
    "notepad": f"\ufeff# comment\r\n\r\n{HASH.upper()} *.\\{NAME.upper()}\r\n",
    "utf-16": f"{HASH}  {NAME}\r\n".encode("utf-16"),
    "utf-16, big end first": f"\ufeff{HASH}  {NAME}\r\n".encode("utf-16-be"),
    "bsd": f"SHA256 ({NAME}) = {HASH}",
    "openssl": f"SHA2-256({NAME})= {HASH}\n",
    "several algorithms": f"MD5 ({NAME}) = {'0' * 32}\nSHA3-256 ({NAME}) = {OTHER}\nSHA256 ({NAME}) = {HASH}\n",
    "signed": f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{HASH}  {NAME}\n-----BEGIN PGP SIGNATURE-----\n",
    "publisher's folder": f"{HASH}  ./dist/{NAME}\n",
    "publisher's root": f"{HASH}  /home/runner/{NAME}\n",
    "certutil": f"SHA256 hash of {NAME}:\r\n{HASH}\r\nCertUtil: -hashfile command completed successfully.\r\n",
    "Get-FileHash": f"\r\nAlgorithm Hash Path\r\n--------- ---- ----\r\nSHA256 {HASH.upper()}   C:\\dist\\{NAME}\r\n",
    "Format-List": f"Algorithm : SHA256\r\nHash      : {HASH.upper()}\r\nPath      : C:\\dist\\{NAME}\r\n",
    "Export-Csv": f'"Algorithm","Hash","Path"\r\n"SHA256","{HASH}","C:\\dist\\{NAME}"\r\n',
    "bullets": f"## Checksums\n- `{NAME}` (1.2 GB): `{HASH}`\n",
    "table": f"| For | File | Size | SHA-256 |\n|---|---|---|---|\n| RX 6800 | {NAME} | 1.2 GB | `{HASH}` |\n",
    "sizes": f"{HASH}\t4\t{NAME}\n",
    "web page": f"{HASH}\u00a0\u00a0{NAME}\n",
}


def verified(pc, sums):
    return pc.run("verify", sums).out.splitlines()


@pytest.mark.on("linux")
@pytest.mark.parametrize("form", FORMS)
def test_list_as_people_publish_it(pc, form):
    sums = pc.file("sums.txt", FORMS[form])
    assert f"{NAME} is missing" in pc.run("verify", sums, code=3).error.lower()
    pc.file(NAME, "other")
    assert f"{NAME} does not match" in pc.run("verify", sums, code=3).error
    pc.file(NAME, "data")
    assert verified(pc, sums) == [f"{NAME}: OK"]


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "name, text",
    [
        ("a.zip.sha256", HASH),
        ("a.zip (1).sha256", f"{HASH}  -\n"),
        ("a.zip.sha256.txt", f"SHA256-Hash von a.zip:\r\n{HASH}\r\n"),
        ("copied from GitHub.txt", f"a.zip\nsha256:{HASH}\n1.2 GB\nlast week\n"),
    ],
)
def test_hash_alone_on_its_line(pc, name, text):
    pc.file("a.zip", "data")
    assert verified(pc, pc.file(name, text)) == ["a.zip: OK"]


def test_list_of_two_with_one_at_hand(pc):
    sums = pc.file("SHA256SUMS", f"{OTHER}  rocm5.tar.br\r\n{HASH}  rocm6.tar.br\r\n".encode("utf-16"))
    pc.file("rocm6.tar.br", "data")
    result = pc.run("verify", sums, "--json")
    assert result.json["files"] == 1 and result.line("warning: ").endswith("not checked: rocm5.tar.br")
    pc.file("rocm5.tar.br", "cut off")
    assert "rocm5.tar.br does not match" in pc.run("verify", sums, code=3).error


@pytest.mark.on("linux")
def test_every_part_of_a_split_file_must_be_at_hand(pc):
    pc.file("a.001", "data")
    assert "a.002 is missing" in pc.run("verify", pc.file("sums", f"{HASH}  a.001\n{OTHER}  a.002\n"), code=3).error


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "lists no files"),
        ("<!DOCTYPE html>\n", 'starts with "<!DOCTYPE html>"'),
        (f"{hashlib.sha512(b'data').hexdigest()}  a.zip\n", "no line with a SHA-256"),
        (f"{HASH}  ../outside\n", "no line with a SHA-256 and a file's name"),
        (f"{HASH}  a.zip\n{HASH[:-1]}  b.zip\n", "names b.zip, but gives no SHA-256"),
    ],
)
def test_bad_list_is_refused_with_its_cause(pc, text, cause):
    pc.file("a.zip", "data")
    pc.file("b.zip", "data")
    error = pc.run("verify", pc.file("SHA256SUMS", text), "--json", code=3).json["error"]
    assert error["code"] == "bad-checksums" and cause in error["message"]


def test_pack_keeps_the_other_entries_despite_a_stray_line(pc):
    sums = pc.folder / "dist/SHA256SUMS"
    pc.run("pack", "--rocm", 5)
    (first,) = sums.read_text().splitlines()
    sums.write_text(f"Built on Friday\r\n{first}\r\n{HASH}  gone.zip\r\n", encoding="utf-16")
    pc.run("pack", "--rocm", 6)
    assert sums.read_text().splitlines()[:3] == ["# Built on Friday", f"# {HASH}  gone.zip", first]
    assert verified(pc, sums) == ["win32-x64-rocm5.tar.br: OK", "win32-x64-rocm6.tar.br: OK"]


def test_pack_keeps_the_line_of_a_file_that_only_shares_a_name(pc):
    pc.file("dist/a.zip", "data")
    sums = pc.file("dist/SHA256SUMS", f"{OTHER}  linux/a.zip\n{HASH}  a.zip\n")
    pc.run("pack", "--rocm", 6)
    assert sums.read_text().splitlines()[:2] == [f"# {OTHER}  linux/a.zip", f"{HASH}  a.zip"]
