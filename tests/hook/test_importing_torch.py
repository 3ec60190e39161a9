"""The variables, the DLLs and the switches that the hook sets up around the import of the stand-in torch."""

import pytest

from support import samples
from support.pc import IGPU, RX_6800, RX_7900
from support.samples import write_tree

HIP, ROCR, CUDA = (f"{runtime}_VISIBLE_DEVICES" for runtime in ("HIP", "ROCR", "CUDA"))
CHOICE = f"[torch.environment_at_import.get(name) for name in {HIP, ROCR, CUDA}]"
AS_MANAGERS_DO = dict.fromkeys((HIP, ROCR, CUDA), "0")
UNFLAGGED_IGPU = (*IGPU[:3], False)
NVRTC = "nvrtc64_112_0.dll"


def bind(hooked, gpus, index, **settings):
    name, gfx, bus, _ = gpus[index]
    hooked.set_gpus(*gpus)
    hooked.configure(gpu={"index": index, "name": name, "gfx": gfx.split(":")[0], "pci_bus": bus}, **settings)


def test_the_users_values_win_and_signs_of_rocm_go(hooked):
    tools = write_tree(hooked.folder / "tools", {"hipcc.bat": ""})
    given = {"ZLUDA_COMGR_LOG_LEVEL": "3", "ROCM_HOME": "x", "ROCM_PATH": "x", "PATH": f"{tools}:/rocm-notes"}
    seen = hooked.evaluate("torch.environment_at_import", **given)
    assert (seen["DISABLE_ADDMM_CUDA_LT"], seen["ZLUDA_COMGR_LOG_LEVEL"], seen["PATH"]) == ("1", "3", "/rocm-notes")
    assert not {"ROCM_HOME", "ROCM_PATH", HIP} & set(seen) and hooked.last.err == ""


@pytest.mark.parametrize(
    "given, kept",
    [("a:1,backend:cudaMallocAsync", "a:1"), ("backend: cudaMallocAsync", None), ("backend:native", "backend:native")],
)
def test_dropping_the_async_allocator_is_said_in_one_line(hooked, given, kept):
    names = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF")
    assert hooked.evaluate(f"list(map(os.getenv, {names}))", **dict.fromkeys(names, given)) == [kept, kept]
    assert ["cudaMallocAsync" in line for line in hooked.last.err.splitlines()] == [True] * (kept != given)


@pytest.mark.parametrize("is_recorded", [True, False], ids=["recorded", "from an older exe"])
@pytest.mark.parametrize(
    "gpus, bound, integrated_first, expected",
    [
        ([IGPU, RX_6800], 1, True, ["1", None, "0"]),
        ([UNFLAGGED_IGPU, RX_6800], 1, True, ["1", None, "0"]),
        ([IGPU, RX_6800, RX_7900], 2, True, ["2", None, "0"]),
        ([RX_6800, RX_7900], 1, False, ["0", "0", "0"]),
    ],
)
def test_zero_means_the_bound_card_if_the_first_is_integrated(
    hooked, gpus, bound, integrated_first, expected, is_recorded
):
    bind(hooked, gpus, bound, **({"integrated_first": integrated_first} if is_recorded else {}))
    assert hooked.evaluate(CHOICE, **AS_MANAGERS_DO) == expected


def test_zero_means_an_integrated_gpu_that_is_bound(hooked):
    bind(hooked, [IGPU, RX_6800], 0)
    assert hooked.evaluate(CHOICE, **AS_MANAGERS_DO)[0] == "0"


@pytest.mark.parametrize(
    "given, expected",
    [
        ({}, ["1", None, None]),
        ({HIP: '"0"'}, ["1", None, None]),
        ({CUDA: "0", ROCR: "0"}, ["1", None, "0"]),
        ({CUDA: "2"}, [None, None, "2"]),
        ({HIP: "0,1"}, ["0,1", None, None]),
        (dict.fromkeys((HIP, ROCR, CUDA), "2"), ["2", "2", "2"]),
        ({**AS_MANAGERS_DO, "ZLUDAPACK_DISABLE": "1"}, ["0", "0", "0"]),
    ],
    ids=str,
)
def test_any_other_choice_of_a_gpu_is_the_users(hooked, given, expected):
    bind(hooked, [IGPU, RX_6800, RX_7900], 1, integrated_first=True)
    assert hooked.evaluate(CHOICE, **given) == expected


@pytest.mark.parametrize(
    "for_child, expected",
    [
        ({}, ["1", None, "0"]),
        (AS_MANAGERS_DO, ["1", None, "0"]),
        ({HIP: "2"}, ["2", "0", "0"]),
        ({"ZLUDAPACK_DISABLE": "1"}, ["0", "0", "0"]),
    ],
    ids=str,
)
def test_a_child_starts_from_what_the_user_set(hooked, for_child, expected):
    bind(hooked, [IGPU, RX_6800, RX_7900], 1, integrated_first=True)
    child = f"json.loads(subprocess.check_output([sys.executable, '-c', {hooked.program(CHOICE)!r}]))"
    setup = f"import subprocess, torch; os.environ.update({for_child})"
    assert hooked.evaluate(child, setup, **AS_MANAGERS_DO) == expected


def test_the_bound_card_is_found_in_a_new_order(hooked):
    bind(hooked, [IGPU, RX_6800], 1, integrated_first=True)
    hooked.set_gpus(IGPU, RX_7900, None, RX_6800)
    assert hooked.evaluate(CHOICE)[0] == hooked.evaluate(CHOICE, **AS_MANAGERS_DO)[0] == "3"


def test_an_overlay_has_only_its_nvrtc_loaded_first(hooked):
    def loaded():
        paths, named = hooked.evaluate("[dlls, os.getenv('ZLUDA_NVRTC_LIB')]")
        assert named == str(lib / NVRTC)
        return {alias for alias in samples.ALIASES if str(hooked.root / "zluda" / alias) in paths}

    lib, zluda = hooked.site / "torch/lib", samples.zluda("3.9.5", 6)
    write_tree(lib, {alias: zluda[name] for alias, name in samples.ALIASES.items() if alias != NVRTC})
    hooked.configure(mode="replace", hip_path="", preloaded_aliases=[NVRTC])
    assert loaded() == {NVRTC} and hooked.last.err == ""
    write_tree(hooked.site, samples.torch())
    assert loaded() == set(samples.ALIASES) and "extract ZLUDA's overlay again" in hooked.last.err


@pytest.mark.parametrize(
    "build", [("2.8.0+cpu", None), ("2.8.0+cu128", "12.8"), ("2.8.0+rocm6.4", None, "6.4")], ids=str
)
def test_it_steps_aside_for_another_torch(hooked, build):
    write_tree(hooked.site, samples.torch(*build))
    assert hooked.evaluate("[torch.switches['cudnn'], os.getenv('DISABLE_ADDMM_CUDA_LT'), dlls]") == [True, None, []]
    assert len(hooked.last.err.splitlines()) == 1 and "ZLUDA stays off" in hooked.last.err


def test_a_group_that_fails_to_load_costs_one_line(hooked):
    applied = "sys.modules['_zludapack.adapt'].applied"
    usual = hooked.evaluate(applied)
    write_tree(hooked.site, {"_zludapack/conv.py": "raise ValueError('two\\nlines')"})
    assert hooked.evaluate(applied, ZLUDAPACK_ADAPT="-fast") == [name for name in usual if name not in ("conv", "fast")]
    assert hooked.last.err.splitlines() == [
        "zludapack: the group conv did not load, and torch goes on without it (ValueError: two lines)"
    ]


def test_bfloat16_goes_by_the_card_in_use(hooked):
    able = ("gfx90a", "gfx942", "gfx1201")
    targets = {gfx: gfx in able for gfx in ("gfx803", "gfx90c:xnack-", "gfx1036", *able)}
    hooked.set_gpus(RX_6800, RX_7900, *(("a card", gfx, 9, False) for gfx in targets))
    setup = "import torch; torch.cuda.is_initialized = lambda: True\n"
    setup += "def ask(index): torch.cuda.current_device = lambda: index; return torch.cuda.is_bf16_supported()"
    assert hooked.evaluate("list(map(ask, range(8)))", setup) == [False, True, *targets.values()]
    assert hooked.evaluate("torch.cuda.is_bf16_supported()", **{HIP: "1"}) is True


@pytest.mark.parametrize("is_in_use", [True, False])
def test_only_a_card_in_use_is_waited_for_at_exit(hooked, is_in_use):
    setup = "import torch; torch.cuda.synchronize = lambda: sys.stderr.write('synchronised')\n"
    hooked.evaluate("0", setup + f"torch.cuda.is_initialized = lambda: {is_in_use}")
    assert hooked.last.err == "synchronised" * is_in_use
