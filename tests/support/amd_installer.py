"""Builds stand-ins for AMD's HIP SDK installer: a stub, then a solid 7z of MSIs, signed under a test authority."""

import hashlib
import ssl
import struct
import tempfile
import uuid
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from . import samples
from .cabinets import cabinet
from .hosts import finish
from .pc import compiled_stand_in
from .pe import dll
from .samples import write_tree

AMD = "Advanced Micro Devices"
PACKAGES = "Packages/Apps/ROCmSDKPackages"
LIBRARIES = f"{PACKAGES}/LibrariesRuntime/ROCm_Libs_RT.msi"
RTC = f"{PACKAGES}/RTCRuntime/ROCm_RTC_RT.msi"
CORE = f"{PACKAGES}/SDKCore/ROCm_SDK_Core.msi"
MAGIC = b"7z\xbc\xaf\x27\x1c"
# A stub that looks for its archive holds the archive's first bytes too.
STUB = dll(exports={"start": 0}, trailer=MAGIC.ljust(512, b"\0"))


def tool(folder, *command):
    result = finish(command, cwd=folder)
    assert result.returncode == 0, result.stdout + result.stderr


def sdk_files(version, gpus, **options):
    """The files of `PC.sdk`, which are what unpacking must give."""
    files = {**samples.sdk(version, **options), **samples.hip_info(gpus)}
    files["bin/hipInfo.exe"] = compiled_stand_in("hipinfo.exe") or dll()
    return {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}


def msi(path, files, external=False, changes=()):
    """{path: the MSI}, and with `external` its cabinet too. A name may be "short|long", and a folder ".".

    The files have the keys fil0, fil1 and so on. `changes` are SQL for its tables.
    """
    wix = Element("Wix", xmlns="http://schemas.microsoft.com/wix/2006/wi")
    product = SubElement(wix, "Product", Id="*", Name="SDK", Language="1033", Version="1.0.0", Manufacturer="Test")
    product.set("UpgradeCode", str(uuid.UUID(int=1)))
    SubElement(product, "Package", InstallerVersion="200", Compressed="yes")
    SubElement(product, "Media", Id="1", Cabinet="cab1.cab", EmbedCab="no" if external else "yes")
    folders = {(): SubElement(product, "Directory", Id="TARGETDIR", Name="SourceDir")}
    feature = SubElement(product, "Feature", Id="All", Level="1")

    def folder(parts):
        if parts not in folders:
            parent = folder(parts[:-1])
            folders[parts] = SubElement(parent, "Directory", Id=f"dir{len(folders)}", Name=parts[-1])
        return folders[parts]

    by_key = {}
    for number, (name, data) in enumerate(files.items()):
        *parts, leaf = name.split("/")
        component = SubElement(folder(tuple(parts)), "Component", Id=f"cmp{number}", Guid=str(uuid.UUID(int=number)))
        SubElement(component, "File", Id=f"fil{number}", Name=leaf, Source=f"fil{number}")
        SubElement(feature, "ComponentRef", Id=f"cmp{number}")
        by_key[f"fil{number}"] = data
    with tempfile.TemporaryDirectory() as work:
        write_tree(work, {**by_key, "sdk.wxs": tostring(wix)})
        tool(work, "wixl", "-a", "x64", "-o", "sdk.msi", "sdk.wxs")
        for change in changes:
            tool(work, "msibuild", "sdk.msi", "-q", change)
        made = {path: Path(work, "sdk.msi").read_bytes()}
    return {**made, path.rpartition("/")[0] + "/cab1.cab": cabinet(by_key)} if external else made


def inside(folder, files):
    return {f"{folder}/{name}": data for name, data in files.items()}


def payload(version, files, external=False):
    """What the 7z holds: `files` spread over the three MSIs, among things that must not be kept."""
    core = {name: data for name, data in files.items() if name.startswith(("include/", "bin/hipInfo", "bin/amd"))}
    rtc = {name: data for name, data in files.items() if name.startswith("bin/hiprtc")}
    libraries = {name: data for name, data in files.items() if name not in {**core, **rtc}}
    root = f"AMD/ROCm/{version}"
    return {
        "Setup.exe": STUB,
        "Packages/Drivers/Display/driver.cab": b"a display driver",
        **msi(LIBRARIES, inside(f"PFiles64|Program Files 64/{root}", libraries), external),
        **msi(RTC, inside(f"./{root}", rtc), external),
        **msi(CORE, inside(f"PFiles/{root}", {"bin/clang.exe": bytes(70_000), **core}), external),
    }


def seven_zip(files, *options):
    with tempfile.TemporaryDirectory() as work:
        write_tree(Path(work, "in"), files)
        tool(Path(work, "in"), "7z", "a", "-ms=on", "-mx=1", *options, "../out.7z", ".")
        return Path(work, "out.7z").read_bytes()


def unsigned(files, *options):
    return STUB + seven_zip(files, *options)


def with_bytes_in_signature(signed, extra):
    """Grows the certificate table, which the signature does not cover."""
    entry = struct.unpack_from("<I", signed, 60)[0] + 24 + 112 + 4 * 8
    offset, size = struct.unpack_from("<II", signed, entry)
    grown = bytearray(signed + extra + bytes(-len(extra) % 8))
    struct.pack_into("<I", grown, entry + 4, len(grown) - offset)
    struct.pack_into("<I", grown, offset, len(grown) - offset)
    return bytes(grown)


class Authority:
    """Its certificates name no URL, so checking them reaches no network."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        for name in ("root", "leaf"):
            tool(self.folder, "openssl", "genrsa", "-out", f"{name}.key", "2048")
        self.issue("root", f"/CN=Test root {uuid.uuid4()}")

    def issue(self, name, subject, *options):
        files = ["-key", f"{name}.key", "-out", f"{name}.pem"]
        tool(self.folder, "openssl", "req", "-x509", *files, "-subj", subject, *options)

    def sign(self, program, organisation=AMD):
        purpose = ["-addext", "basicConstraints=CA:FALSE", "-addext", "extendedKeyUsage=codeSigning"]
        self.issue("leaf", f"/O={organisation}/CN={AMD}", "-CA", "root.pem", "-CAkey", "root.key", *purpose)
        write_tree(self.folder, {"in.exe": program})
        (self.folder / "out.exe").unlink(missing_ok=True)
        tool(self.folder, *"osslsigncode sign -certs leaf.pem -key leaf.key -h sha256 -in in.exe -out out.exe".split())
        return (self.folder / "out.exe").read_bytes()

    def add_to(self, wine):
        """Makes it a root of that Wine prefix, and of nothing else."""
        assert wine.name == "wine"
        der = ssl.PEM_cert_to_DER_cert((self.folder / "root.pem").read_text())
        key = "HKLM\\Software\\Microsoft\\SystemCertificates\\Root\\Certificates\\" + hashlib.sha1(der).hexdigest()
        blob = struct.pack("<III", 32, 1, len(der)) + der
        wine.run("reg", "add", key.upper(), "/v", "Blob", "/t", "REG_BINARY", "/d", blob.hex(), "/f")
