"""The maker of an app, who packs versions of it with a stand-in torch and publishes them on the test's server."""

import json
import random
import shutil

from .hosts import finish
from .pc import snapshot
from .samples import package, write_tree, zip_of
from .torch_index import torch

CHANNEL = "paint-win32-x64-rocm6.json"
LIST = "paint-win32-x64.json"
MAIN = """import json, os, sys
import beside
print(json.dumps({"arguments": sys.argv[1:], "beside": beside.TEXT, "user_site": not sys.flags.no_user_site}))
sys.exit(3 if "--fail" in sys.argv else 0)
"""


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def make_keys(pc, name="maker", password=None):
    """By the real minisign. Returns the files of the secret and the public key."""
    secret, public = pc.folder / f"{name}.key", pc.folder / f"{name}.pub"
    typed = f"{password}\n{password}\n".encode()
    finish(["minisign", "-G", "-s", secret, "-p", public, *([] if password else ["-W"])], input=typed, check=True)
    return secret, public


def line_of(public_key):
    return public_key.read_text().splitlines()[1]


def visible(tree):
    """Without the bookkeeping, and the bytecode that Python may have written."""
    return {n: data for n, data in snapshot(tree).items() if not n.startswith(".zludapack") and "__pycache__" not in n}


class Maker:
    def __init__(self, pc, signs=True, name="paint"):
        self.pc, self.base, self.dist = pc, pc.env("base", "embedded"), pc.folder / "dist"
        self.secret, self.public = make_keys(pc) if signs else (None, None)
        self.app = {"name": name, "files": "src", "run": "main.py", "updates": pc.server.url + "/latest"}
        self.files = {"main.py": MAIN, "beside.py": "TEXT = 'first'\n", "settings.ini": "size = 1\n"}
        self.wheels, self.variants = {}, ""
        self.list_url = f"{pc.server.url}/latest/{LIST}"
        self.url = f"{pc.server.url}/latest/{CHANNEL}"

    def add_wheel(self, name, version, files):
        data = zip_of(package(name, version, files))
        self.wheels[name] = self.pc.file(f"wheels/{name}-{version}-py3-none-any.whl", data)

    def add_variant(self, name, torch_version, *cards):
        made = torch(torch_version)
        self.pc.file(f"wheels/{made.name}", made.data)
        self.variants += f'[[variant]]\nname = "{name}"\nwheels = ["wheels/{made.name}"]\ncards = {json.dumps(cards)}\n'

    def pack(self, version, *flags, **options):
        for folder in (self.pc.folder / "src", self.dist):
            shutil.rmtree(folder, ignore_errors=True)
        write_tree(self.pc.folder / "src", self.files)
        keys = {**({} if self.secret else {"signed": False}), **self.app, "version": version}
        table = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
        manifest = self.pc.file("app.toml", f"{self.pc.manifest.read_text()}\n[app]\n{table}{self.variants}".encode())
        flags += ("--sign", self.secret) * bool(self.secret) + ("--rocm", 6) * ("--rocm" not in flags)
        flags += ("--wheel", *self.wheels.values()) * bool(self.wheels)
        return self.pc.run("pack", "--manifest", manifest, "--base", self.base, "--quality", 1, *flags, **options)

    def publish(self, version, *flags, **options):
        self.pack(version, *flags, **options)
        self.upload()

    def upload(self):
        for path in filter(lambda path: path.is_file(), sorted(self.dist.iterdir())):
            self.pc.server.files.pop(f"/latest/{path.name}.minisig", None)
            self.pc.server.add(f"/latest/{path.name}", path.read_bytes())
        self.pc.server.requests.clear()

    def unpack(self, name="my app"):
        """The latest version, as a user gets it."""
        self.pc.run("unpack", *((self.url, "--key", self.public) if self.public else [self.dist / CHANNEL]), name)
        self.pc.server.requests.clear()
        return self.pc.folder / name

    def ranges_sent(self):
        """Of bundles, as (first, last), and None for a whole file."""
        asked = [request.range for request in self.pc.server.requests if ".tar.br" in request.target]
        return [text and tuple(map(int, text.removeprefix("bytes=").split("-"))) for text in asked]
