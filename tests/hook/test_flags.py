"""The flags that the hook gives an app as its script starts."""

import pytest

from support import apps, samples
from support.apps import COMFY_FLAGS
from support.samples import write_tree

USUAL = ["--disable-cuda-malloc", "--use-pytorch-cross-attention"]


@pytest.fixture
def comfy(hooked):
    """Starts ComfyUI, and returns the arguments that it got."""
    write_tree(hooked.folder / "ComfyUI", apps.comfyui())
    return lambda *arguments, **variables: hooked.python("ComfyUI/main.py", *arguments, **variables).json["arguments"]


def test_harmful_flags_go_and_the_users_choices_stay(hooked, comfy):
    assert comfy("zh_CN") == [*USUAL, "zh_CN"]
    given = ["--async-offload", "2", "--use-sage-attention", "--cpu", "--cuda-malloc", "--port=1"]
    assert comfy(*given) == [*USUAL, "--cpu", "--port=1"]
    assert hooked.last.err.splitlines() == [
        "zludapack: For ZLUDA, ComfyUI starts with --disable-cuda-malloc --use-pytorch-cross-attention, and without "
        "--async-offload 2 --use-sage-attention --cuda-malloc. Your --cpu keeps it off the card."
    ]
    assert comfy("--use-quad-cross-attention") == ["--disable-cuda-malloc", "--use-quad-cross-attention"]
    assert comfy(*USUAL) == USUAL and hooked.last.err == ""


def test_only_flags_that_this_copy_of_the_app_knows_are_added(hooked, comfy):
    write_tree(hooked.folder / "ComfyUI", apps.comfyui(flags=[*COMFY_FLAGS, "--disable-dynamic-vram"]))
    assert "--disable-dynamic-vram" in comfy()
    parser = "# '--disable-cuda-malloc'\nadd('--use-pytorch-cross-attention')"
    write_tree(hooked.folder / "ComfyUI", {"comfy/cli_args.py": parser})
    assert comfy() == ["--use-pytorch-cross-attention"]
    assert comfy("--disable-dynamic-vram") == ["--use-pytorch-cross-attention", "--disable-dynamic-vram"]


def test_an_app_that_does_not_run_on_zluda_is_left_alone(hooked, comfy):
    for variables in ({"ZLUDAPACK_ADAPT": "-app"}, {"ZLUDAPACK_DISABLE": "1"}):
        assert comfy("--cuda-malloc", **variables) == ["--cuda-malloc"]
    other = write_tree(hooked.folder / "other", {"main.py": apps.SCRIPT})
    assert hooked.python(other / "main.py").json["arguments"] == []
    write_tree(hooked.site, samples.torch("2.8.0+rocm6.4", None, "6.4"))
    assert comfy("--cuda-malloc") == ["--cuda-malloc"]


@pytest.mark.parametrize("damaged", ["app.py", "catalogue.json", "config.json", "__init__.py"])
def test_a_fault_costs_one_line_and_the_app_starts(hooked, comfy, damaged):
    write_tree(hooked.site / "_zludapack", {damaged: "(\n"})
    assert comfy("--listen") == ["--listen"]
    assert [line[:10] for line in hooked.last.err.splitlines()] == ["zludapack:"]


def test_quoted_words_of_the_variable_stay_as_they_were_typed(hooked):
    typed = """--dir "D:\\my --xformers models" '--xformers' --name='a  b'"""
    folder = write_tree(hooked.folder / "webui", apps.automatic1111())
    seen = hooked.python(folder / "launch.py", COMMANDLINE_ARGS=typed).json
    assert seen["variables"]["COMMANDLINE_ARGS"] == typed.replace(" '--xformers'", "")
