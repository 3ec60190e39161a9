"""What the hook does to torch 2.7.1 for Linux. One start checks many things, since each takes seconds."""

import json

from support.hosts import ROOT, finish
from support.samples import write_tree


def test_adapted_torch_gives_what_plain_torch_gives(torch_python):
    """The CPU takes the place of the card."""
    result = finish([torch_python, "-B", ROOT / "tests/gpu/cases.py", "CPU"], timeout=600)
    assert result.returncode == 0, result.stderr.decode()
    report = json.loads(result.stdout.splitlines()[-1])
    assert {"attention", "convolution", "linear_algebra", "many_faint_keys", "memory_of_attention"} <= set(report)
    assert not any(report.values()), "\n".join(f"{name}: {text}" for name, text in report.items() if text)


# This torch is a CPU build, which the hook would step aside for.
IMPORT = """
import _zludapack.settings
_zludapack.settings.objection_to = lambda torch, config: None
import torch, torch.utils.cpp_extension
from torch.nn.attention import SDPBackend, sdpa_kernel
cuda, seen = torch.backends.cuda, {}
"""
BACKENDS = """
def kernel():
    with torch.autograd.profiler.profile() as profile:
        torch.nn.functional.scaled_dot_product_attention(*torch.ones(3, 1, 2, 16, 8))
    return "flash" if any("flash" in event.name for event in profile.function_events) else "math"

seen["at first"] = kernel()
with sdpa_kernel(SDPBackend.MATH):
    seen["asked for math"] = kernel()
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION), torch.inference_mode():
        seen["then for flash"] = kernel()
    with torch.inference_mode():
        seen["back in math"] = kernel()
seen["afterwards"] = kernel()
cuda.enable_flash_sdp(False)
seen["turned off"] = kernel()

torch.backends.cudnn.enabled = True
cuda.enable_flash_sdp(True), cuda.enable_mem_efficient_sdp(True), cuda.enable_cudnn_sdp(True)
with sdpa_kernel(SDPBackend.FLASH_ATTENTION), torch.backends.cudnn.flags(enabled=True):
    # Outside a call on the CPU, torch chooses by the switches that the card gets.
    choice = SDPBackend(torch._fused_sdp_choice(*torch.ones(3, 1, 2, 16, 8))).name
    seen["held"] = [choice, torch.backends.cudnn.enabled, cuda.mem_efficient_sdp_enabled(), cuda.cudnn_sdp_enabled()]
"""


def test_the_cpu_attends_as_the_app_asks_while_the_cards_switches_hold(with_cpu_torch):
    assert with_cpu_torch.evaluate("seen", IMPORT + BACKENDS) == {
        **dict.fromkeys(("at first", "then for flash", "afterwards"), "flash"),
        **dict.fromkeys(("asked for math", "back in math", "turned off"), "math"),
        "held": ["MATH", False, False, False],
    }


COMPILE = """
model, graphs = torch.nn.Linear(1, 1, bias=False), []
compiled = torch.compile(model)
compiled.load_state_dict({"_orig_mod.weight": torch.tensor([[3.0]])}, strict=False)
model.compile()
results = [float(each(torch.ones(1))) for each in (compiled, model)]
sys.modules['triton'] = None
torch.compile(lambda x: x + 1, backend=lambda graph, inputs: graphs.append(graph) or graph)(torch.ones(1))
"""


def test_compile_is_bypassed_with_triton_installed_but_not_for_another_backend(with_cpu_torch):
    write_tree(with_cpu_torch.site, {"triton/__init__.py": ""})
    seen = "[results, len(graphs), 'torch._inductor.compile_fx' in sys.modules]"
    assert with_cpu_torch.evaluate(seen, IMPORT + COMPILE) == [[3, 3], 1, False]
    assert with_cpu_torch.last.err.count("the model runs uncompiled") == 1
