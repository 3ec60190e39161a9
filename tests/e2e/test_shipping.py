"""Packing an app: its files and launcher, what is warned of, --slim, --sign and --reuse."""

import json
import zipfile

import pytest

from support import samples
from support.bare_pc import plug_in
from support.hosts import built, finish
from support.maker import CHANNEL, MAIN, Maker, make_keys, noise
from support.pc import LIB, SITE, snapshot
from support.pe import dll
from support.samples import record_of, write_tree, zip_of

BUNDLE = "paint-1.0-win32-x64-rocm6.tar.br"


def start(pc, launcher, *arguments, **options):
    caller = pc.file("elsewhere/call.cmd", f'@"%LAUNCHER%" {" ".join(arguments)}\r\n')
    return pc.execute("cmd", "/c", caller, variables={"LAUNCHER": pc.path(launcher)}, cwd=caller.parent, **options)


@pytest.mark.on("exe")
def test_the_launcher_keeps_names_and_arguments_as_text(ready):
    maker = Maker(ready, name="Zoë's paint (2)")
    maker.app["args"] = ['a "b" & echo oops', "100%PATH%", "é^"]
    maker.pack("1.0")
    ready.run("unpack", next(maker.dist.glob("*.tar.br")), "unpacked")
    tree = (ready.folder / "unpacked").rename(ready.folder / "moved é (1)")
    write_tree(ready.home / "AppData/Roaming/Python/Python311/site-packages", {"usercustomize.py": "print('users')"})

    seen = start(ready, tree / "Zoë's paint (2).cmd", '"x y"', "--fail", code=3).json
    assert seen == {"arguments": [*maker.app["args"], "x y", "--fail"], "beside": "first", "user_site": False}
    assert ready.execute(tree / "python.exe", "-s", tree / "app/main.py").json["beside"] == "first"


@pytest.mark.on("exe")
def test_a_function_is_run_and_a_pc_with_no_card_or_sdk_is_told_so(pc):
    maker = Maker(pc)
    maker.files["tool/cli.py"] = "def main():\n    print('ran')\n    return 4\n"
    maker.app.update(run="tool.cli:main", updater=pc.path(built("windows/zludapack.exe")))
    maker.publish("1.0")
    tree = maker.unpack()
    result = start(pc, tree / "paint.cmd", code=5)
    assert "no AMD card" in result.error and "--variant auto" in result.hint and result.out == ""
    plug_in(pc, "AMD Radeon RX 6800", "1002:73bf")
    result = start(pc, tree / "paint.cmd", code=5)
    assert "needs AMD's HIP SDK 6" in result.error and "--auto" in result.hint and "Traceback" not in result.err
    pc.sdk()
    assert start(pc, tree / "paint.cmd", code=4).err == ""

    for name in ("start-app.py", "python311.dll", "python.exe"):
        (tree / name).unlink()
        assert f"has lost {name}" in start(pc, tree / "paint.cmd", code=None).error
        pc.run("repair", tree, "--download")
    (tree / "app/tool/cli.py").unlink()
    assert "lost files: app\\tool\\cli.py is missing" in start(pc, tree / "paint.cmd", code=1).err
    (tree / "app/tool/cli.py").write_text(maker.files["tool/cli.py"].replace("print('ran')", "import absent") * 2)
    assert "lost files" not in start(pc, tree / "paint.cmd", code=1).err


STARTS_OTHERS = """import subprocess, sys, os
subprocess.run([sys.executable, os.path.join(os.path.dirname(__file__), "tools/child.py")], check=True)
sys.exit(subprocess.run(["greet", "a b"], shell=sys.argv[1] == "shell").returncode)
"""


@pytest.mark.on("exe")
@pytest.mark.parametrize("has_pip", [True, False])
def test_the_app_starts_scripts_and_programs_as_on_any_python(ready, has_pip):
    maker = Maker(ready)
    maker.files = {"main.py": STARTS_OTHERS, "tools/child.py": "import helper", "tools/helper.py": "print('beside')"}
    entry = {"greeter-1.dist-info/entry_points.txt": "[console_scripts]\r\ngreet = greeter:Cli.main [extra]\r\n"}
    code = "import sys\nclass Cli:\n    def main():\n        print(sys.argv[1:])\n        return 4"
    maker.add_wheel("greeter", "1", {"greeter.py": code, **entry})
    if has_pip:
        maker.wheels["pip"] = ready.host.pip_wheel
    maker.publish("1")
    tree = maker.unpack().rename(ready.folder / "moved é")
    result = start(ready, tree / "paint.cmd", "direct" if has_pip else "shell", code=4)
    assert result.out.splitlines() == ["beside", "['a b']"]


@pytest.mark.on("linux")
def test_a_module_that_windows_would_cut_off_is_warned_of(ready):
    maker = Maker(ready)
    module = "app/" + "deep/" * 10 + "module.py"
    maker.files.update({module[4:]: "", "long/" * 25 + "notes.txt": ""})
    maker.publish("1")
    fits = ready.folder / ("a" * (259 - len(f"{ready.folder}//{module}")))
    assert "cannot import" not in ready.run("unpack", maker.dist / CHANNEL, fits).err
    warning = ready.run("unpack", maker.dist / CHANNEL, f"{fits}bc").line("warning: Python cannot import ")
    assert warning.startswith(module) and "2 characters shorter" in warning
    assert ("path-too-long", "warning") in ready.findings("doctor", f"{fits}bc")


@pytest.mark.on("linux")
def test_the_hint_for_a_file_that_cannot_be_packed_leads_somewhere(pc):
    maker = Maker(pc)
    write_tree(maker.base, {"app/main.py": "the base's"})
    assert "move that file out" in maker.pack("1.0", code=2).hint
    (maker.base / "app/main.py").unlink()
    maker.files["what?.txt"] = ""
    refusal = maker.pack("1.0", code=3)
    assert '"what?.txt"' in refusal.error and "rename" in refusal.hint


@pytest.mark.on("linux")
def test_what_stays_out_of_an_app(pc):
    maker = Maker(pc)
    maker.files.update({".git/HEAD": "", "a/__pycache__/b.pyc": "", "a/b.py": "", "tests/data/big": "", "x.log": ""})
    maker.pack("v1.0-RC1", "--exclude-files", "tests/data", "*.log")
    pc.run("unpack", "dist/paint-1.0rc1-win32-x64-rocm6.tar.br", "tree")
    assert sorted(snapshot(pc.folder / "tree/app")) == ["a", "a/b.py", "beside.py", "main.py", "settings.ini"]

    assert "writes neither" in maker.pack("1.0", "--format", "zip").err


def packed_files(maker):
    result = maker.pack("1.0", "--format", "zip")
    with zipfile.ZipFile(next(maker.dist.glob("*.zip"))) as bundle:
        return set(bundle.namelist()), result.err


def test_secrets_and_by_products_stay_out_unless_the_manifest_names_them(pc):
    maker = Maker(pc)
    private = [".env", "a/.env.local", ".venv/x", "any name/pyvenv.cfg", "models/.cache/huggingface/token", ".ssh/id"]
    private += [".cache/models/small.bin", ".cache/other.bin"]
    maker.files.update({name: "x" for name in [*private, ".env.example", "venv/tools.py"]})
    write_tree(maker.base, {".env": "x", f"{SITE}/package/.env": "its own"})
    names, said = packed_files(maker)
    assert not names & {".env", *(f"app/{name}" for name in private)}
    assert {"app/.env.example", "app/venv/tools.py", f"{SITE}/package/.env"} <= names
    assert all(name in said for name in (".env.local", ".venv", "any name", ".cache", "[leave_out]"))

    pc.add_to_manifest('[leave_out]\nfiles = ["*.ini"]\nexcept = ["/app/.env", ".cache/models"]\n')
    again = {name for name in packed_files(maker)[0] ^ names if not name.endswith("/")}
    assert again == {"app/.env", "app/.cache/models/small.bin", "app/settings.ini"}


@pytest.mark.on("linux")
def test_a_secret_key_is_known_by_its_content(pc):
    maker = Maker(pc, signs=False)
    del maker.app["updates"]
    key = make_keys(pc)[0].read_text()
    line = key.splitlines()[1]
    copies = [key.replace("\n", "\r\n").encode(code) for code in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")]
    for copy in [*copies, f"{'notes ' * 999}KEY: {line[:70]}\n  {line[70:]}\n"]:
        maker.files["notes.txt"] = copy
        assert "notes.txt holds a secret key" in maker.pack("1.0", code=2).error
    maker.files["notes.txt"] = (pc.folder / "maker.pub").read_text() + line[:100]
    maker.pack("1.0")

    maker.files["tls"] = finish(["openssl", "genpkey", "-algorithm", "ed25519"], check=True).stdout
    assert "tls holds a private key" in maker.pack("1.0", code=2).error
    pc.add_to_manifest('[leave_out]\nexcept = ["tls"]\n')
    maker.pack("1.0")
    write_tree(maker.base, {f"{SITE}/package/data": key})
    assert "data holds a secret key" in maker.pack("1.0", code=2).error


@pytest.mark.on("linux")
def test_a_signature_is_never_dropped_unasked(pc):
    maker = Maker(pc)
    maker.pack("1.0")
    before = snapshot(maker.dist)
    app = ["pack", "--manifest", "app.toml", "--base", maker.base, "--rocm", 6]
    for command in (app, ["pack", "--rocm", 6], [*app, "--sign", make_keys(pc, "other")[0]]):
        assert "is signed with the key" in pc.run(*command, code=2).error
    assert snapshot(maker.dist) == before
    assert "signed = false" in pc.run(*app, "-o", "new", code=2).hint
    pc.file("app.toml", (pc.folder / "app.toml").read_text() + "signed = false\n")
    pc.run(*app, "-o", "new")


@pytest.mark.on("linux")
@pytest.mark.parametrize(
    "change, words",
    [
        ({"name": "a/b"}, "must be a name"),
        ({"name": "Update"}, "update.cmd"),
        ({"run": "absent.py"}, "have no absent.py"),
        ({"run": "absent:main"}, "have the module absent"),
        ({"run": "beside:main"}, "beside.py has no main"),
        ({"run": "settings.ini"}, "settings.ini does not compile"),
        ({"icon": "app.toml"}, "no .ico file"),
        ({"keys": ["RW"]}, "public keys"),
        ({"run": "../main.py"}, "must be a script"),
        ({"run": "a b:main"}, "must be a script"),
        ({"files": "absent"}, "is not a folder"),
        ({"updates": "example.org"}, "URL of the folder"),
        ({"updater": "app.toml"}, "not a program for Windows"),
    ],
)
def test_a_wrong_app_table_is_named(pc, change, words):
    maker = Maker(pc, signs=False)
    maker.app.update(change)
    maker.files["settings.ini"] = "[my settings]\n"
    assert words in maker.pack("1.0", code=2).error and not list(maker.dist.glob("*.tar.br"))


@pytest.mark.on("linux")
def test_an_app_has_one_version_python_and_release(pc):
    maker = Maker(pc, signs=False)
    assert "PEP 440" in maker.pack("latest", code=2).error
    assert "one Python and one release" in maker.pack("1.0", "--release", "3.9.5,3.8.4", code=2).error
    assert "needs a Python" in pc.run("pack", "--manifest", "app.toml", code=2).error
    maker.pack("1.0", "--rocm", "5,6", "--format", "tar.br,zip")
    names = [f"paint-1.0-win32-x64-rocm{rocm}.{kind}" for rocm in (5, 6) for kind in ("tar.br", "zip")]
    names += [f"paint-win32-x64-rocm{rocm}.json" for rocm in (5, 6)] + ["paint-win32-x64.json"]
    assert pc.run("verify", "dist/SHA256SUMS").out.splitlines() == [f"{name}: OK" for name in names]


def wheel_with(pc, name, version, *headers):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": "",
        f"{info}/METADATA": "\r\n".join([f"Name: {name}", f"Version: {version}", *headers, "", "Requires-Dist: no"]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\n",
    }
    data = zip_of({**files, f"{info}/RECORD": record_of(files, info)})
    return pc.file(f"wheels/{name}-{version}-py3-none-any.whl", data)


@pytest.mark.on("linux")
def test_unmet_requirements_are_warned_of_and_licences_are_listed(pc):
    needs = [
        'colorama; platform_system == "Windows"',
        'uvloop; sys_platform == "linux"',
        'pytest; extra == "test"',
        "Old_One (>=2,<3)",
        "new[Fast_Path]==1.0rc1",
        "torch==2.7.1",
    ]
    wheels = [
        wheel_with(pc, "bar", "4.0", "License-Expression: MPL-2.0", *(f"Requires-Dist: {line}" for line in needs)),
        wheel_with(pc, "old_one", "1.9", "License: UNKNOWN", "Classifier: License :: OSI Approved :: BSD License"),
        wheel_with(pc, "new", "1.0rc1", 'Requires-Dist: speedups; extra == "fast_path"'),
    ]
    result = pc.run("pack", "--base", pc.env("base", "embedded"), "--rocm", 6, "--wheel", *wheels, "--json")
    assert [warning.partition(";")[0] for warning in result.json["warnings"]] == [
        "bar needs colorama on Windows, and the runtime has none",
        "bar needs old-one>=2,<3 on Windows, and the runtime has 1.9",
        "new needs speedups on Windows, and the runtime has none",
    ]
    assert pc.run("verify", "dist/win32-x64-rocm6-py3.11.tar.br", "-v").out.splitlines()[2:] == [
        "  bar-4.0-py3-none-any.whl: MPL-2.0",
        "  new-1.0rc1-py3-none-any.whl: no licence is given",
        "  old_one-1.9-py3-none-any.whl: BSD License",
    ]


@pytest.mark.on("linux")
def test_a_locks_extras_and_groups_are_chosen(pc):
    text = 'lock-version = "1.0"\nextras = ["Web_UI"]\ndependency-groups = ["dev"]\ndefault-groups = ["default"]\n'
    for name, marker in dict(
        a="'default' in dependency_groups", b="'web-ui' in extras", c="'dev' in dependency_groups"
    ).items():
        path = wheel_with(pc, name, "1")
        entry = f'path = "wheels/{path.name}", hashes = {{ sha256 = "{samples.sha256(path.read_bytes())}" }}'
        text += f'[[packages]]\nname = "{name}"\nmarker = "{marker}"\nwheels = [{{ {entry} }}]\n'
    pack = ["pack", "--base", pc.env("base", "embedded"), "--rocm", 6, "--lock", pc.file("pylock.toml", text)]
    for flags, expected in (([], "a"), (["--extra", "web.ui"], "ab"), (["--group", "DEV"], "ac")):
        pc.run(*pack, *flags)
        inputs = pc.run("verify", "dist/win32-x64-rocm6-py3.11.tar.br", "--json").json["inputs"]
        assert "".join(each["name"][0] for each in inputs[1:]) == expected
    assert pc.run(*pack, "--extra", "gui", code=2).hint == "choose among Web_UI"


@pytest.mark.on("linux")
def test_slim_drops_no_dll_that_a_kept_one_imports(pc):
    extra = {
        "cudnn64_9.dll": dll(),
        "cudnn_graph64_9.dll": dll(),
        "cudnn_adv64_9.dll": dll(),
        "cusolverMg64_11.dll": dll(),
        "dnnl.lib": b"lib",
        "plugin.dll": dll({"CUDNN_CNN64_9.dll": ["f"]}),
        "cudnn_cnn64_9.dll": dll({"cudnn_ops64_9.dll": ["g"]}),
        "cudnn_ops64_9.dll": dll(),
    }
    base = pc.env("base", "embedded", torch=samples.torch(extra=extra))

    def dropped(folder):
        result = pc.run("pack", "--base", base, "--rocm", 6, "--slim")
        pc.run("unpack", "dist/win32-x64-rocm6-py3.11.tar.br", folder)
        record = next((pc.folder / folder).glob(f"{SITE}/torch-*/RECORD")).read_text()
        gone = [name for name in extra if not (pc.folder / folder / LIB / name).exists()]
        assert gone == [name for name in extra if name not in record]
        return gone, result.err

    gone, said = dropped("slim")
    assert gone == ["cudnn_adv64_9.dll", "cusolverMg64_11.dll", "dnnl.lib"]
    assert "Left out 3 files" in said and "building C++ extensions" in said and "since plugin.dll imports it" in said
    pc.add_to_manifest("[launch.torch]\ncudnn = true\n")
    assert dropped("with cuDNN")[0] == ["cusolverMg64_11.dll", "dnnl.lib"]


def minisign(pc, *arguments, **options):
    return finish(["minisign", *arguments], cwd=pc.folder, **options).returncode


def test_minisign_takes_our_signatures_and_we_take_its(pc):
    maker = Maker(pc)
    maker.pack("1.0")
    for name in (CHANNEL, "SHA256SUMS"):
        assert minisign(pc, "-V", "-p", maker.public, "-m", maker.dist / name) == 0
    key = maker.public.read_text().splitlines()[1]
    as_notepad_saves_it = pc.file("key.txt", b"\xef\xbb\xbf" + maker.public.read_bytes().replace(b"\n", b"\r\n\r\n"))
    for name, given in ((BUNDLE, key), ("SHA256SUMS", as_notepad_saves_it), (CHANNEL, maker.public)):
        pc.run("verify", maker.dist / name, "--key", given)

    other_secret, other_public = make_keys(pc, "other")
    for legacy in ([], ["-l"]):
        assert minisign(pc, "-S", *legacy, "-s", other_secret, "-m", maker.dist / CHANNEL) == 0
        pc.run("verify", maker.dist / CHANNEL, "--key", other_public)
    assert "is signed with the key" in pc.run("verify", maker.dist / CHANNEL, "--key", key, code=3).error
    signature = maker.dist / f"{CHANNEL}.minisig"
    signature.write_text(signature.read_text().replace("\ntrusted comment: ", "\ntrusted comment: x"))
    assert "does not match" in pc.run("verify", maker.dist / CHANNEL, "--key", other_public, code=3).error

    assert "is a public key" in pc.run("pack", "--sign", maker.public, code=2).error
    assert "neither" in pc.run("verify", maker.dist / CHANNEL, "--key", maker.secret, code=2).error


@pytest.mark.once
def test_a_key_with_a_password(pc):
    secret, public = make_keys(pc, password="pass wörd")
    pack = ("pack", "--rocm", 6, "--sign", secret)
    assert "ZLUDAPACK_KEY_PASSWORD" in pc.run(*pack, code=2).hint
    assert "does not open" in pc.run(*pack, code=2, variables={"ZLUDAPACK_KEY_PASSWORD": "wrong"}).error
    pc.run(*pack, variables={"ZLUDAPACK_KEY_PASSWORD": "pass wörd"})
    assert minisign(pc, "-V", "-p", public, "-m", "dist/SHA256SUMS") == 0


@pytest.mark.on("linux")
def test_reuse_copies_chunks_and_never_changes_the_bytes(pc):
    maker = Maker(pc)
    # Chunks are alike wherever they stand once they start past the window, as they do behind a real Python.
    write_tree(maker.base, {"python311.zip": noise(1000) * 18_000})
    maker.add_wheel("large", "1", {"large/data.bin": noise(1000, 1) * 20_000})
    maker.add_wheel("a_small", "1", {"a_small.py": "one"})
    maker.pack("1.0")
    earlier = (maker.dist / BUNDLE).read_bytes()
    maker.add_wheel("a_small", "2", {"a_small.py": "a longer one" * 100})
    maker.files["main.py"] = MAIN + "# changed\n"
    maker.pack("1.1")
    expected = {path.name: path.read_bytes() for path in maker.dist.glob("*.*")}

    def megabytes_reused(bundle):
        said = maker.pack("1.1", "--reuse", pc.file("earlier.tar.br", bundle)).err
        assert {path.name: path.read_bytes() for path in maker.dist.glob("*.*")} == expected
        (line,) = [line.split() for line in said.splitlines() if line.startswith("Reused")] or [[0, 0, "B"]]
        return int(float(line[1])) if line[2] == "MB" else 0

    assert megabytes_reused(earlier) == 38
    chunks = json.loads(expected[CHANNEL])["chunks"]
    first_full = [plain for _, plain, _ in chunks].index(16 << 20)
    at = sum(packed for packed, _, _ in chunks[:first_full]) + 100
    assert megabytes_reused(earlier[:at] + bytes([earlier[at] ^ 1]) + earlier[at + 1 :]) == 21
    assert megabytes_reused(earlier[:-5]) == 0
    pc.run("pack", "--base", maker.base, "--rocm", 6, "--quality", 0, "-o", "other")
    assert megabytes_reused(next(pc.folder.glob("other/*.tar.br")).read_bytes()) == 0
