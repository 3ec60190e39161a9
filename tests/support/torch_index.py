"""Stand-in wheels of torch and its companions for Python 3.11, and a loopback index that is shaped like PyTorch's."""

import functools
import re
import urllib.parse
from collections import namedtuple

from . import samples
from .hosts import ROOT
from .pc import SITE
from .samples import record_of, sha256, write_tree, zip_of

NATIVE = "cp311-cp311-win_amd64"
PREFIX = "/whl/cu118"
CATALOGUE = (ROOT / "manifests/torch.toml").read_text()


class Wheel(namedtuple("Wheel", "name files")):
    @property
    def data(self):
        return zip_of(self.files)

    @property
    def package(self):
        return self.name.split("-")[0].replace("_", "-")


def wheel(package, version, files=None, requires=(), tag="py3-none-any"):
    """Unless `files` are given, it holds one module that knows its version."""
    name = package.replace("-", "_")
    info = f"{name}-{version}.dist-info"
    files = {f"{name}/__init__.py": f"__version__ = {version!r}\n"} if files is None else files
    headers = ["Metadata-Version: 2.1", f"Name: {package}", f"Version: {version}"]
    files = {
        **files,
        f"{info}/METADATA": "\n".join([*headers, *(f"Requires-Dist: {line}" for line in requires)]) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    return Wheel(f"{name}-{version}-{tag}.whl", {**files, f"{info}/RECORD": record_of(files, info)})


@functools.cache
def torch(version):
    """The label says what it is built for: +cu118, +cu121, +cpu or +rocm6.4."""
    label = version.partition("+")[2]
    cuda = f"{label[2:-1]}.{label[-1]}" if label.startswith("cu") else None
    own = samples.torch(version, cuda, hip=label[4:] if label.startswith("rocm") else None)
    files = {name: data for name, data in own.items() if name.startswith("torch/")}
    files.update({f"{name}/__init__.py": f"# of torch {version}\n" for name in ("torchgen", "functorch")})
    return wheel("torch", version, files, ["typing-extensions", "sympy"], NATIVE)


def family(version):
    """torch, and the torchvision and torchaudio that go with it, from 2.1 on."""
    minor, rest = version.split(".", 2)[1:]
    others = {"torchvision": f"0.{int(minor) + 15}.{rest}", "torchaudio": version}
    return [torch(version), *(wheel(*other, requires=[f"torch=={version}"], tag=NATIVE) for other in others.items())]


def companions():
    """One under each name that the catalogue pins for Python 3.11."""

    def stand_in(name, version, tag):
        in_library = {f"{name}-{version}.data/data/Library/bin/{name}_core.1.dll": f"{name} {version}"}
        files = in_library if name in ("mkl", "intel_openmp", "tbb") else None
        return wheel(name, version, {f"{name}.py": version} if name == "typing_extensions" else files, tag=tag)

    pinned = re.findall(r'^name = "(?!torch)(\w+)-([\d.]+)-(cp311.*|py.*)\.whl"', CATALOGUE, re.M)
    return [stand_in(*parts) for parts in pinned]


def fit_companions():
    """What an app with torch 2.7 has besides it, so that a swap to 2.7 adds nothing."""
    pins = "typing-extensions==4.15.0 sympy==1.14.0 mpmath==1.3.0 numpy==2.2.6 pillow==11.3.0"
    return [wheel(*pin.split("==")) for pin in pins.split()]


def put(env, *wheels):
    """Installs them as pip would, without removing anything."""
    for each in wheels:
        (record,) = [name for name in each.files if name.endswith(".dist-info/RECORD")]
        info = record.partition("/")[0]
        files = {re.sub(r"^[^/]*\.data/data/", "../../", name): data for name, data in each.files.items()}
        del files[record]
        files[f"{info}/INSTALLER"] = "pip\n"
        (env / SITE).mkdir(parents=True, exist_ok=True)
        write_tree(env / SITE, {**files, record: record_of(files, info)})
    return env


def versions_in(env):
    names = (path.name.removesuffix(".dist-info") for path in (env / SITE).glob("*.dist-info"))
    found = [tuple(name.split("-")) for name in names]
    assert len(dict(found)) == len(found), f"a package is installed twice: {found}"
    return dict(found)


class Index:
    """Becomes the PC's index of torch. It starts with the companions and the cu118 builds of these versions."""

    def __init__(self, pc, versions=("2.2.1", "2.3.1", "2.4.1", "2.7.0", "2.7.1")):
        self.pc, self.url, self.links = pc, pc.server.url + PREFIX, {}
        pc.variables["ZLUDAPACK_TORCH_INDEX"] = self.url
        for each in [*companions(), *(each for version in versions for each in family(f"{version}+cu118"))]:
            self.add(each)
            # The catalogue's pin is the real file's hash, and outranks the index.
            if f'"{each.name}"' in CATALOGUE:
                self.pin(each)

    def add(self, each, has_hash=True, data=None):
        """The link's hash is always the wheel's, even if other `data` is served."""
        path = f"{PREFIX}/{each.name}"
        self.pc.server.add(path, data or each.data)
        href = urllib.parse.quote(path) + (f"#sha256={sha256(each.data)}" if has_hash else "")
        files = getattr(each, "files", {})
        headers = "".join(text for name, text in files.items() if name.endswith(".dist-info/METADATA")).encode()
        self.pc.server.add(f"{path}.metadata", headers)
        metadata = f"sha256={sha256(headers)}"
        links = self.links.setdefault(each.package, {})
        links[each.name] = f'<a href="{href}" data-core-metadata="{metadata}">{each.name}</a><br/>\n'
        body = f"<h1>Links for {each.package}</h1>\n{''.join(links.values())}"
        page = f"<!DOCTYPE html>\n<html><body>{body}</body></html>"
        self.pc.server.add(f"{PREFIX}/{each.package}/", page.encode())

    def pin(self, each):
        self.pc.add_to_manifest(f'\n[[wheel]]\nname = "{each.name}"\nsha256 = "{sha256(each.data)}"\n')

    def downloads(self):
        """The names of the wheels that were asked for, in order."""
        paths = (urllib.parse.unquote(request.target) for request in self.pc.server.requests)
        return [path.rpartition("/")[2] for path in paths if path.endswith(".whl")]
