"""Since 3.11, Python on Linux obeys a ._pth file too. tests/e2e/test_hook.py has what `install` and `pack` write."""

import sys
import sysconfig
from pathlib import Path

import pytest

from support.hosts import ROOT, finish
from support.samples import write_tree

SEEN = "import importlib.util, sys; print(bool(importlib.util.find_spec('mine')), sys.getprofile(), sys.path[0])"


@pytest.mark.parametrize(
    "lines, said, has_user_site",
    [
        (["import site"], "pth usercustomize", True),
        (["shut-out", "import site"], "", False),
        (["shut-out"], "", False),
    ],
)
def test_the_first_folder_keeps_the_user_site_shut_out(tmp_path, lines, said, has_user_site):
    library = sysconfig.get_path("stdlib")
    files = {
        "python": Path(sys.executable).read_bytes(),
        "python._pth": "\n".join([*lines, library, sysconfig.get_config_var("DESTSHARED")]),
        "shut-out/encodings.py": (ROOT / "installer/app/no_user_site.py").read_text(),
    }
    python = write_tree(tmp_path / "é", files) / "python"
    python.chmod(0o755)
    users = {"mine.py": "", "mine.pth": "import os; os.write(2, b'pth ')"}
    users["usercustomize.py"] = "import os; os.write(2, b'usercustomize')"
    write_tree(tmp_path / ".local/lib/python{}.{}/site-packages".format(*sys.version_info), users)
    result = finish([python, "-c", SEEN], env={"HOME": str(tmp_path)})
    assert (result.stdout.decode(), result.stderr.decode()) == (f"{has_user_site} None {library}\n", said)
