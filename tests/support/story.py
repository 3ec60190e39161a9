"""A seeded story of one tree: commands, faults, and what its user does in between. Each step checks the promises."""

import contextlib
import json
import os
import random
import shlex
import shutil
import signal
from pathlib import Path

from .maker import line_of
from .pc import LIB, SITE
from .samples import sha256
from .server import Handler
from .torch_index import put, torch, wheel

MINE = b"made by the user"
SAVED = "saved-by-zludapack"
# Editing one of these would make it another environment, or another torch.
IDENTITY = {"pyvenv.cfg", "version.py", "RECORD", "METADATA", "zludapack.json", "python311._pth", "python311.dll"}
# With the highest number at which each is made to fail.
CALLS = {"/^rename": 45, "fsync": 50, "/^unlink": 25, "/^mkdir": 25, "rmdir": 15, "write": 40, "getdents64": 120}


def files_of(folder, prefix=""):
    """Without pathlib, which would take most of the test's time."""
    files = {}
    for entry in os.scandir(folder):
        if entry.is_dir():
            files.update(files_of(entry.path, f"{prefix}{entry.name}/"))
            continue
        with open(entry.path, "rb", buffering=0) as file:
            files[prefix + entry.name] = file.read()
    return files


def outside_state(files):
    return {name: data for name, data in files.items() if not name.startswith(".zludapack/")}


def rows_of(record):
    return [os.path.normpath(f"{SITE}/{line.split(',')[0]}") for line in record.decode().splitlines()]


class Story:
    """A subclass says which commands there are, what pip does, and what a whole tree is."""

    has_pip = True

    def __init__(self, pc, template, seed):
        self.pc, self.random, self.told = pc, random.Random(seed), [f"seed {seed}"]
        self.home = pc.folder / f"story-{seed}"
        self.root = shutil.copytree(template, self.home / "tree")
        self.edits, self.models, self.count = set(), set(), 0
        # What nothing can make whole again: the user deleted the kept files, or ran pip, in the middle of a change.
        self.is_torn = False

    def tell(self, steps):
        try:
            for _ in range(steps):
                while self.random.random() < 0.55:
                    self.user_acts()
                self.command_runs()
                self.check_status(follows_advice=self.random.random() < 0.4)
            self.check_status(follows_advice=True)
            self.run(self.random.choice(["prune", "uninstall", "rollback"]))
            self.check_status(follows_advice=False)
        except AssertionError as error:
            raise AssertionError("\n".join([*self.told, str(error)])) from error
        shutil.rmtree(self.home)

    @property
    def is_interrupted(self):
        names = ("journal.json", "committed.json", "work", "work.gone", "lock")
        return any((self.root / ".zludapack" / name).exists() for name in names)

    def new_bytes(self, into):
        self.count += 1
        data = MINE + f" {self.count} ".encode() + b"." * self.random.choice([0, 5000])
        into.add(data)
        return data

    def write(self, name, into):
        self.told.append(f"user writes {name}")
        path = self.root / name
        if path.is_file():
            self.edits.discard(path.read_bytes())
            self.models.discard(path.read_bytes())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.new_bytes(into))

    def saves_a_model(self):
        # People browse the kept torch too. What a cut-off run was about to delete is no place to save in.
        names = [name for name in files_of(self.root) if "/aside/" in name or not name.startswith(".zludapack/")]
        folders = set(map(os.path.dirname, names))
        if not self.is_interrupted:
            folders.add(f"{SITE}/torchvision/models")
        folder = self.random.choice(sorted(folders))
        inner = self.random.choice(["", "", "__pycache__", "my models"])
        self.write(os.path.join(folder, inner, f"model {self.count}.ckpt"), self.models)

    def edits_a_file(self):
        names = [name for name in outside_state(files_of(self.root)) if os.path.basename(name) not in IDENTITY]
        # Half of the time one that the commands care most about.
        likely = [name for name in names if name.startswith(("app/", f"{SITE}/torch"))]
        name = self.random.choice(sorted(likely if likely and self.random.random() < 0.5 else names))
        self.write(name, self.models if name.endswith(".ckpt") else self.edits)

    def copies_the_folder(self):
        self.told.append("user copies the folder")
        copy = shutil.copytree(self.root, self.root.with_name(self.root.name + "+"), copy_function=shutil.copy)
        shutil.rmtree(self.root)
        self.root = copy

    def deletes_what_was_kept(self):
        kept = sorted(name for name in files_of(self.root) if name.startswith(".zludapack/aside/"))
        if not kept:
            return
        name = self.random.choice([self.random.choice(kept), ".zludapack/aside"])
        self.told.append(f"user deletes {name}")
        self.is_torn |= self.is_interrupted
        shutil.rmtree(self.root / name) if name == ".zludapack/aside" else (self.root / name).unlink()
        self.forget_what_is_gone()

    def pip_installs(self, new):
        self.told.append(f"pip installs {new.name}")
        self.is_torn |= self.is_interrupted
        for record in (self.root / SITE).glob(f"{new.package}-*.dist-info/RECORD"):
            for name in rows_of(record.read_bytes()):
                (self.root / name).unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    os.removedirs((self.root / name).parent)
        put(self.root, new)
        self.forget_what_is_gone()

    def forget_what_is_gone(self):
        there = set(files_of(self.root).values())
        self.edits &= there
        self.models &= there

    def user_acts(self):
        deeds = [self.saves_a_model, self.edits_a_file, self.runs_pip, self.copies_the_folder]
        self.random.choices([*deeds, self.deletes_what_was_kept], [5, 3, 1.5, 1, 1.5])[0]()

    def run(self, command, *flags, fault=None):
        """Whatever happens to it, no byte of the user's goes."""
        words = [command, self.root, *flags, "--json"]
        if fault:
            tracer = ["strace", "-o", os.devnull, "-e", f"trace={fault.split(':')[0]}", "-e", f"inject={fault}"]
            variables = {"ASAN_OPTIONS": "detect_leaks=0"}
            result = self.pc.execute(*tracer, self.pc.host.program, *words, code=None, variables=variables)
        else:
            result = self.pc.run(*words, code=None)
        self.told.append(f"{command} {' '.join(flags)} [{fault or ''}] -> {result.code} {result.err[-400:]!r}")
        may_fail = fault or "changed while it was being read" in result.err
        assert result.code in ((0, 1, 2, 3, 5, 7, -signal.SIGKILL) if may_fail else (0, 1, 2, 3, 5))
        assert "has a bug" not in result.err
        self.files = files_of(self.root)
        there = set(self.files.values())
        assert self.edits | self.models <= there, f"lost: {[data[:22] for data in (self.edits | self.models) - there]}"
        return result

    def command_runs(self):
        command = self.random.choice(self.commands()) + ["--force"] * (self.random.random() < 0.25)
        chance = self.random.random()
        if chance < 0.35:
            self.runs_into_a_fault(command)
        elif chance < 0.5 and command[0] == "update":
            self.runs_while_the_user_works(command)
        else:
            self.runs_as_predicted(command)

    def runs_as_predicted(self, command):
        before, was_interrupted, dry = files_of(self.root), self.is_interrupted, None
        if command[0] != "update" and "--download" not in command and not was_interrupted:
            dry = self.run(*command, "--dry-run")
            assert self.files == before, "the dry run wrote"
        real = self.run(*command)
        if real.code > 1 and not was_interrupted:
            assert self.files == before, "a refusal changed the tree"
        if was_interrupted and real.code > 1:
            return
        new = sorted(name for name in self.files if name.startswith(SAVED) and name not in before)
        assert sorted(real.json.get("saved", [])) == new
        if not was_interrupted and not self.is_torn:
            junk = [name for name in new if not self.files[name].startswith(MINE) and not self.may_save_others()]
            assert not junk, f"not the user's: {junk}"
        if dry:
            assert dry.code == real.code
            # Only the download tells what a swap will change.
            for key in ("changed", "changes", "packages", "saved") if "changes" in dry.json else ():
                assert dry.json.get(key) == real.json.get(key), f"{key}: {dry.json.get(key)} {real.json.get(key)}"

    def may_save_others(self):
        """Without its listing or its RECORD, a kept file cannot be told from one of the user's."""
        return any(line.startswith("user deletes .zludapack/aside/") for line in self.told)

    def runs_while_the_user_works(self, command):
        def serve_late(handler):
            self.edits_a_file()
            Handler.serve(handler)

        for path in self.pc.server.files:
            if path.endswith(".tar.br"):
                self.pc.server.scripts[path] = [Handler.serve, serve_late][self.random.randrange(2) :]
        self.run(*command, "--cache-dir", str(self.home / f"cache-{len(self.told)}"))
        self.pc.server.scripts.clear()

    def runs_into_a_fault(self, command):
        call = self.random.choice([*CALLS, "/^rename", "/^rename"])
        mishap = self.random.choice(["signal=KILL", "signal=KILL", "error=ENOSPC", "error=EIO"])
        fault = f"{call}:{mishap}:when={self.random.randint(1, CALLS[call])}"
        if mishap != "signal=KILL" and call != "write" and self.random.random() < 0.3:
            fault += "+"
        if self.is_interrupted or self.random.random() < 0.6:
            self.run(*command, fault=fault)
            return
        old, twin = files_of(self.root), shutil.copytree(self.root, self.home / "twin")
        self.pc.run(command[0], twin, *command[1:], code=None)
        new = files_of(twin)
        shutil.rmtree(twin)
        self.run(*command, fault=fault)
        # This settles the interrupted run, and then stops for want of a channel.
        refusal = self.run("update", "--from", "no-channel").json["error"]["code"]
        assert refusal in ("usage", "not-an-app", "state-damaged") and not self.is_interrupted
        assert outside_state(self.files) in (outside_state(old), outside_state(new)), "neither old nor new"

    def errors(self):
        status = self.pc.run("status", self.root, "--json", code=None)
        assert status.code in (0, 1), status.err
        errors = [finding for finding in status.json["findings"] if finding["severity"] == "error"]
        assert status.code == bool(errors)
        self.installed = status.json["installed"]
        return errors

    def check_status(self, follows_advice):
        errors = self.errors()
        for _ in range(7 if follows_advice else 0):
            if not errors or self.is_torn:
                break
            self.follow(errors[0])
            errors = self.errors()
        assert not (follows_advice and errors and not self.is_torn), f"no advice ends {errors}"
        if self.is_torn or any(error["code"] == "interrupted" for error in errors):
            return
        files = files_of(self.root)
        self.check_whole(files)
        if not errors and self.installed and self.installed["backend"] == "rocm":
            assert "zluda/nvcuda.dll" not in files and f"{SITE}/torch/.kpack/torch_gfx1030.kpack" in files
        elif not errors and self.installed and self.installed["backend"] == "none":
            assert "zluda/nvcuda.dll" not in files and f"{SITE}/zludapack.pth" not in files
        elif not errors and self.installed:
            assert b"stand-in for zluda" in files["zluda/nvcuda.dll"]
            assert self.installed["mode"] == "preload" or b"stand-in for zluda" in files[f"{LIB}/cublas64_11.dll"]
        if not errors and self.installed:
            assert self.pc.run("rollback", self.root, "--dry-run", code=None).code != 3, "status missed a damaged copy"

    def follow(self, finding):
        self.told.append(f"advice for {finding['code']}: {finding['fix']}")
        for step in finding["fix"].split("; or ")[0].split(", then "):
            if "zludapack " in step and " pip " not in step:
                _, command, _, *flags = shlex.split(step[step.index("zludapack ") :])
                refusal = self.run(command, *flags, *self.flags_for(command, flags)).json.get("error", {})
                if "--force" in refusal.get("hint", ""):
                    self.run(command, *flags, *self.flags_for(command, flags), "--force")
                elif " pip " in refusal.get("hint", ""):
                    assert self.has_pip
                    self.pip_installs(torch("2.7.1+cu118"))
                elif "--torch auto" in refusal.get("hint", ""):
                    self.run("install", "--torch", "auto", "--force")
            elif "ensurepip" not in step and "get-pip.py" not in step:
                assert " pip " in step and self.has_pip, "advice that cannot be run"
                self.pip_installs(torch("2.7.1+cu118"))

    def flags_for(self, command, flags):
        return []

    def check_whole(self, files):
        records = [name for name in files if name.startswith(SITE) and name.endswith(".dist-info/RECORD")]
        packages = [name.split("/")[2].split("-")[0] for name in records]
        assert len(set(packages)) == len(packages) and "torch" in packages, packages
        # A lost backup of a DLL may be given up by force, and pip is then the advice.
        missing = [row for name in records for row in rows_of(files[name]) if row not in files]
        assert not [row for row in missing if not row.startswith(LIB)], missing
        (version,) = [name.split("/")[2][6:-10] for name in records if name.startswith(f"{SITE}/torch-")]
        assert repr(version).encode() in files[f"{SITE}/torch/version.py"]


class VenvStory(Story):
    def commands(self):
        swaps = [["install", "--torch", version] for version in ("auto", "auto", "2.3.1", "2.7.0")]
        installs = [["install"], ["install", "--release", "3.8.4"], ["install", "--mode", "preload"]]
        return [*swaps, *swaps, *installs, *[["rollback"]] * 4, ["uninstall"], ["prune"], ["prune"], ["repair"]]

    def runs_pip(self):
        others = [wheel("numpy", "2.0.1"), wheel("xformers", "0.0.33+cu130", requires=["torch==2.9.1"])]
        self.pip_installs(self.random.choice([torch("2.8.0+cu128"), torch("2.7.1+cu118"), *others]))


class TwoBackendStory(VenvStory):
    def commands(self):
        to_rocm = ["install", "--backend", "rocm", "--torch", "auto", "--gfx", "gfx1030", "--allow-unpinned"]
        return [*super().commands(), *[to_rocm] * 9, *[["install", "--backend", "zluda", "--torch", "auto"]] * 3]

    def flags_for(self, command, flags):
        return ["--allow-unpinned", "--gfx", "gfx1030"] if command == "install" else []


class CloneStory(VenvStory):
    """It begins with an app that has no Python, and with faults while it gets one."""

    def __init__(self, pc, template, seed):
        super().__init__(pc, template, seed)
        while self.random.random() < 0.7:
            self.write(self.random.choice(["models/a.ckpt", f"output/{self.count}.png"]), self.models)
            call = self.random.choice(["/^rename", "/^mkdir", "write"])
            mishap = self.random.choice(["signal=KILL", "error=ENOSPC", "error=EIO"])
            self.run("install", "--python", "auto", fault=f"{call}:{mishap}:when={self.random.randint(1, 25)}")
        assert self.run("install", "--python", "auto").code == 0, self.told
        self.root, self.models = self.root / "venv", set()
        # As once a Windows PC has installed its packages.
        (self.root / "zludapack-unfinished.txt").unlink()

    def commands(self):
        return [["install", "--python", "auto"], *super().commands()]

    def check_whole(self, files):
        """Undoing the first install leaves it without torch."""
        assert "Scripts/python.exe" in files and f"{SITE}/pip/__init__.py" in files
        if any(name.startswith(f"{SITE}/torch-") for name in files):
            super().check_whole(files)


class AppStory(Story):
    """The server has each of `versions` in a folder of its name."""

    versions = ("1", "2", "3")
    has_pip = False

    def source(self, version):
        return ["--from", f"{self.pc.server.url}/{version}/paint-win32-x64-rocm6.json"]

    def index(self):
        return json.loads((self.root / "zludapack.json").read_bytes())

    def commands(self):
        updates = [["update", *self.source(version), "--allow-downgrade"] for version in self.versions]
        others = [["prune"], ["repair"], ["uninstall"], ["install", "--adapt=+topk"]]
        mend = ["repair", *self.flags_for("repair", ["--download"]), "--download"]
        return [*updates, *updates, *updates[1:], *[["rollback"]] * 4, *others, mend]

    def flags_for(self, command, flags):
        if command != "update" and "--download" not in flags:
            return []
        has_index = (self.root / "zludapack.json").exists()
        return self.source(self.index()["app"]["version"] if has_index and command == "repair" else "3")

    def runs_pip(self):
        others = [wheel("numbers", "9", {"numbers/__init__.py": "nine", "numbers/nine.py": "9"}), wheel("brush", "5")]
        self.pip_installs(self.random.choice([torch("2.7.1+cu118"), *others, *others]))

    def check_whole(self, files):
        super().check_whole(files)
        listed = {each["path"]: each["sha256"] for each in self.index()["files"] if each["path"].startswith("app/")}
        own = {name: data for name, data in files.items() if name.startswith("app/") and not data.startswith(MINE)}
        assert listed.keys() <= files.keys(), f"the app lacks {listed.keys() - files.keys()}"
        assert all(listed.get(name) == sha256(data) for name, data in own.items()), f"of another version: {own.keys()}"


class ReleaseStory(AppStory):
    """The app has a variant too. Version 2 trusts a second key, and version 3 has only that one."""

    def __init__(self, pc, template, seed):
        super().__init__(pc, template, seed)
        self.has_retired_first_key = False

    def source(self, version):
        return ["--from", f"{self.pc.server.url}/{version}/paint-win32-x64.json"]

    def commands(self):
        ways = (
            [],
            ["--download-only"],
            ["--variant", "cpu"],
            ["--variant", "rocm6"],
            ["--download-only", "--variant", "cpu"],
        )
        updates = [["update", *self.source(version), "--allow-downgrade", *way] for version in "1223" for way in ways]
        return [*updates, *[["update", "--downloaded"], ["rollback"]] * 6, ["prune"], ["repair"]]

    def run(self, command, *flags, fault=None):
        before = self.version()
        result = super().run(command, *flags, fault=fault)
        if command == "update" and result.code == 0 and result.json["changed"]:
            assert result.json["to"] == "3" or not self.has_retired_first_key, "a retired key was trusted"
            self.has_retired_first_key |= result.json["to"] == "3" and not fault
        elif command == "update" and result.code == 0 and before:
            assert self.version() == before
        # The channel of an older version can then no longer bring a lost file back.
        self.is_torn |= command == "repair" and "bad-signature" in result.out
        return result

    def version(self):
        return not self.is_interrupted and self.index()["app"]["version"]


def publish_versions(maker, next_keys=None):
    """Between them, files change their bytes, their letter case and their kind, and packages come and go."""
    apps = [
        {"Utils.py": "1", "Tools/a.py": "a", "config": "a file", "data/a.txt": "a", "gone/old.py": "old"},
        {"utils.py": "2", "tools/a.py": "a", "config/main.ini": "2", "data": "a file", "added/new.py": "new"},
        {"utils.py": "3", "tools/a.py": "b", "Tools.txt": "", "config/main.ini": "2", "gone/old.py": "back"},
    ]
    usual = maker.files
    for version, files in zip(AppStory.versions, apps):
        maker.files = {**usual, **files, "beside.py": f"TEXT = {version}\n" * 3}
        maker.add_wheel("numbers", version, {"numbers/__init__.py": version, f"numbers/v{version}.py": "own"})
        if version == "3":
            maker.add_wheel("brush", "1", {"brush/__init__.py": "one"})
        if next_keys and version == "2":
            maker.app["keys"] = [line_of(next_keys[1])]
        if next_keys and version == "3":
            maker.secret = next_keys[0]
        maker.pack(version, "--release", "3.8.4" if version == "2" else "3.9.5")
        for path in filter(Path.is_file, maker.dist.iterdir()):
            maker.pc.server.add(f"/{version}/{path.name}", path.read_bytes())
        if version == "1":
            maker.pc.run("unpack", maker.dist / "paint-win32-x64-rocm6.json", "template")
    return maker.pc.folder / "template"
