"""Packages that cannot work on ZLUDA look absent."""

import pytest

from support import samples
from support.samples import write_tree
from support.torch_index import wheel

NAMES = ["xformers", "flash_attn", "sageattention", "torchao", "bitsandbytes"]
SEES = """
import importlib, importlib.util
def sees(name):
    is_found = importlib.util.find_spec(name) is not None
    try:
        return [is_found, bool(importlib.import_module(name))]
    except ModuleNotFoundError:
        return [is_found, False]
"""
# As comfy-kitchen loads its extension.
KITCHEN = """
import importlib.util as util, os
try:
    util.module_from_spec(util.spec_from_file_location(__name__ + "._C", os.path.dirname(__file__) + "/_C.so"))
except ImportError as error:
    problem = type(error).__name__
"""


def seen(hooked, **variables):
    answers, has_none = hooked.evaluate(f"[list(map(sees, {NAMES})), None in sys.modules.values()]", SEES, **variables)
    assert not has_none and all(found == imported for found, imported in answers)
    return [name for name, (found, _) in zip(NAMES, answers) if found]


def test_they_are_hidden_whenever_they_came(hooked):
    assert seen(hooked) == [] and hooked.last.err == ""
    for name in NAMES:
        write_tree(hooked.site, wheel(name, "0.18.0").files)
    assert seen(hooked) == ["bitsandbytes"] and hooked.last.err.count("is hidden") == 4
    assert seen(hooked, ZLUDAPACK_ADAPT="-packages") == seen(hooked, ZLUDAPACK_DISABLE="1") == NAMES


@pytest.mark.parametrize(
    "torchao, torch, is_seen", [("0.9.0", "2.2.1", True), ("0.12.0", "2.4.1", False), ("0.17.0", "2.7.1", True)]
)
def test_torchao_is_hidden_only_from_a_torch_that_is_too_old(hooked, torchao, torch, is_seen):
    write_tree(hooked.site, {**wheel("torchao", torchao).files, **samples.torch(torch + "+cu118")})
    assert seen(hooked) == ["torchao"] * is_seen


def test_an_extension_is_hidden_from_code_that_loads_it_by_its_path(hooked):
    cuda = "comfy_kitchen/backends/cuda"
    write_tree(hooked.site, {"comfy_kitchen/__init__.py": "", f"{cuda}/__init__.py": KITCHEN, f"{cuda}/_C.so": ""})
    question = "cuda.problem", "from comfy_kitchen.backends import cuda"
    assert hooked.evaluate(*question) == "ModuleNotFoundError"
    assert hooked.evaluate(*question, ZLUDAPACK_ADAPT="-packages") == "ImportError"


@pytest.mark.parametrize("torch, is_seen", [("2.3.1", False), ("2.7.1", True)])
def test_comfy_kitchen_is_hidden_wholly_from_a_torch_that_is_too_old(hooked, torch, is_seen):
    write_tree(hooked.site, {**wheel("comfy-kitchen", "0.2.7").files, **samples.torch(torch + "+cu118")})
    assert hooked.evaluate("sees('comfy_kitchen')", SEES) == [is_seen] * 2


def test_one_package_can_be_let_through_with_all_of_its_modules(hooked):
    for name in ("xformers", "flash_attn", "flash_attn_2_cuda"):
        write_tree(hooked.site, {f"{name}.py": ""})
    hooked.configure(unhidden=["flash-attn"])
    answers = hooked.evaluate("[sees(name)[1] for name in ('xformers', 'flash_attn', 'flash_attn_2_cuda')]", SEES)
    assert answers == [False, True, True]


def test_a_module_that_torchvision_has_moved_is_found_under_its_old_name(hooked):
    question = "gray", "from torchvision.transforms.functional_tensor import rgb_to_grayscale as gray"
    folder = write_tree(hooked.site / "torchvision", {"__init__.py": "", "transforms/__init__.py": ""}) / "transforms"
    write_tree(folder, {"_functional_tensor.py": "rgb_to_grayscale = 'moved'"})
    assert hooked.evaluate(*question) == "moved"
    write_tree(folder, {"functional_tensor.py": "rgb_to_grayscale = 'its own'"})
    assert hooked.evaluate(*question) == "its own"
