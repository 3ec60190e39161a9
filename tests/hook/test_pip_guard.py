"""The hook's guard against pip, with real pip."""

import shutil

import pytest

from support.hosts import DEV_CACHE
from support.samples import write_tree
from support.torch_index import wheel

HELD = {"torch": "2.7.1+cu118", "torchvision": "0.22.1+cu118"}
OFFERED = [
    wheel("torch", "2.9.1"),
    wheel("torchvision", "0.24.1"),
    wheel("greedy", "1.0", requires=["torch>=2.8"]),
    *(wheel("plugin", version, requires=["torch"]) for version in "12"),
    wheel("plugin", "3", requires=["torch>=2.8"]),
    wheel("trainer", "1", requires=["torchvision==0.22.1+cu128"]),
    *(wheel("numpy", version) for version in ("1.26.4", "2.2.6")),
]
# What Scripts/pip.exe runs.
SCRIPT = "import sys\nfrom pip._internal.cli.main import main\nsys.exit(main())\n"


class Venv:
    def __init__(self, hooked, pip_folder):
        self.hooked, self.folder, self.root, self.site = hooked, hooked.folder, hooked.root, hooked.site
        hooked.configure(torch=HELD)
        hooked.add_to_catalogue(torch_needs={HELD["torch"]: {"numpy": "<2"}})
        for name, version in HELD.items():
            write_tree(self.site, wheel(name, version).files)
        write_tree(self.folder / "wheels", {each.name: each.data for each in OFFERED})
        hooked.variables.update(PIP_NO_INDEX="1", PIP_FIND_LINKS="wheels", PIP_CONFIG_FILE="/dev/null")
        hooked.variables.update(PIP_NO_CACHE_DIR="1", PIP_DISABLE_PIP_VERSION_CHECK="1", PIP_ROOT_USER_ACTION="ignore")
        hooked.variables.update(PYTHONPATH=str(pip_folder))

    def python(self, *arguments, **options):
        result = self.hooked.python(*arguments, **options)
        return result.out + result.err

    def install(self, *arguments, **options):
        return self.python("-m", "pip", "install", *arguments, **options)

    def versions(self):
        return dict(path.stem.split("-") for path in self.site.glob("*.dist-info"))


@pytest.fixture(scope="module")
def pip_folder(tmp_path_factory):
    """One copy, so that pip's modules are compiled once."""
    found = [*DEV_CACHE.glob("wheels/pip-*.whl")] or [*DEV_CACHE.glob("linux-torch/lib/*/ensurepip/*/pip-*.whl")]
    if not found:
        pytest.skip("no wheel of pip is at hand; scripts/test gets one")
    folder = tmp_path_factory.mktemp("pip")
    shutil.unpack_archive(found[-1], folder, "zip")
    return folder


@pytest.fixture
def venv(without_torch, pip_folder):
    return Venv(without_torch, pip_folder)


@pytest.mark.parametrize("switch", ["ZLUDAPACK_UNLOCK_TORCH", "ZLUDAPACK_DISABLE"])
def test_pip_refuses_to_replace_torch_and_says_why(venv, switch):
    said = venv.install("greedy", code=1)
    assert "greedy 1.0 depends on torch>=2.8" in said and "(constraint) torch==2.7.1+cu118" in said
    assert "zludapack: pip may not replace torch 2.7.1+cu118" in said
    script = write_tree(venv.root / "bin", {"pip": SCRIPT}) / "pip"
    said = venv.python(script, "--isolated", "install", "--no-index", "--no-deps", f"wheels/{OFFERED[1].name}", code=1)
    assert "pip may not replace torchvision 0.22.1+cu118" in said
    assert "zludapack:" not in venv.install("no-such-package", code=1)
    assert venv.versions() == HELD

    venv.install("greedy", **{switch: "1"})
    assert venv.versions()["torch"] == "2.9.1"
    venv.install("plugin")
    assert venv.versions()["plugin"] == "3", "a torch that is gone is not held"


def test_a_pin_with_another_label_is_met_by_ours(venv):
    write_tree(venv.folder, {"requirements.txt": "Torch==2.7.1+cu128\ntrainer\n"})
    venv.install("-r", "requirements.txt")
    assert venv.versions() == {**HELD, "trainer": "1"}
    venv.install("torch==2.7.0+cu128", code=1)


def test_what_this_torch_needs_is_held_too(venv):
    venv.install("numpy")
    assert "this torch needs numpy<2" in venv.install("numpy>=2", code=1)
    assert venv.versions()["numpy"] == "1.26.4"


def test_the_users_own_constraints_hold_beside_it(venv):
    write_tree(venv.folder, {"mine.txt": "plugin!=2"})
    venv.install("--upgrade", "plugin", "torch", PIP_CONSTRAINT="mine.txt")
    assert venv.versions() == {**HELD, "plugin": "1"}


def test_nothing_but_an_install_into_the_environment_is_held(venv):
    app = "import os, sys\nassert '_zludapack' not in sys.modules\n"
    app += "from pip._internal.cli.main import main\nassert main(['install', '--target', 'elsewhere', 'greedy']) == 0\n"
    app += "assert main(['install', 'greedy']) == 1\nassert not [k for k in os.environ if 'CONSTRAINT' in k]"
    venv.python("-c", app)
    assert (venv.folder / "elsewhere/torch-2.9.1.dist-info").is_dir()
    assert venv.versions() == HELD


@pytest.mark.parametrize("damaged", ["config.json", "pip_guard.py"])
def test_a_damaged_hook_leaves_pip_working(venv, damaged):
    (venv.site / "_zludapack" / damaged).write_text("{" if damaged == "config.json" else "")
    assert venv.install("greedy").count("zludapack:") == 1
    assert venv.versions()["greedy"] == "1.0"
