"""The hook's changes to torch and the self-test, on real Windows torch. The CPU takes the place of the card."""

import json
import zipfile

import pytest

from support.hosts import ROOT
from support.pc import SITE
from support.real import TIMEOUT, TORCH_NEEDS
from support.samples import write_tree
from support.wheels import wheel

pytestmark = [pytest.mark.on("exe"), pytest.mark.real, pytest.mark.xdist_group("real torch")]


def env_with_oldest_torch(real):
    env = real.env(wheels=list(map(wheel, TORCH_NEEDS)))
    with zipfile.ZipFile(wheel("torch", "2.0.1")) as torch:
        needed = [name for name in torch.namelist() if not name.endswith(".lib") and "/include/" not in name]
        torch.extractall(env / SITE, needed)
    return env


def test_the_oldest_torch_gives_adapted_what_it_gives_plain(pc, real):
    """tests/hook runs the same cases on the newest."""
    env = env_with_oldest_torch(real)
    result = pc.execute(pc.python_of(env), "-B", ROOT / "tests/gpu/cases.py", "CPU", timeout=TIMEOUT)
    report = json.loads(result.out.splitlines()[-1])
    assert {"attention", "convolution", "linear_algebra", "said_once", "memory_of_attention"} <= set(report)
    assert not any(report.values()), "\n".join(f"{name}: {text}" for name, text in report.items() if text)


# The CPU poses as a card whose topk takes the smallest values. Products in float16 would take it minutes.
CPU_AS_A_CARD = """
import types, torch
F = torch.nn.functional
NARROW = (torch.float16, torch.bfloat16)
to, topk = torch.Tensor.to, torch.topk

def move(tensor, where, *more, **options):
    moved = tensor.clone() if where == "cuda" else to(tensor, where, *more, **options)
    moved.on_card = where == "cuda"
    return moved

def on_cpu(make):
    return lambda *arguments, device=None, **options: make(*arguments, **options)

def widened(compute):
    def call(*tensors, **options):
        wide = (each.float() if getattr(each, "dtype", None) in NARROW else each for each in tensors)
        return to(compute(*wide, **options), tensors[0].dtype)
    return call

torch.Tensor.to = move
for name in ("arange", "eye", "rand", "randint", "randn"):
    setattr(torch, name, on_cpu(getattr(torch, name)))
for name in ("conv1d", "conv2d", "linear", "group_norm", "scaled_dot_product_attention"):
    setattr(F, name, widened(getattr(F, name)))
torch.matmul = widened(torch.matmul)
torch.topk = lambda x, k: topk(x, k, largest=not getattr(x, "on_card", False))
torch.cuda.is_available, torch.cuda.synchronize = lambda: True, lambda: None
torch.cuda.get_device_properties = lambda index: types.SimpleNamespace(name="the CPU", total_memory=1 << 30)
"""


@pytest.mark.parametrize("version", ["2.0.1", "2.7.1"])
def test_warm_computes_with_real_torch_through_the_installed_hook(ready, real, version):
    env = real.env() if version == "2.7.1" else env_with_oldest_torch(real)
    version_file = env / SITE / "torch/version.py"
    if version == "2.0.1":
        text = version_file.read_text()
        version_file.write_text(text.replace("+cpu", "+cu118").replace("cuda = None", "cuda = '11.8'"))
    real.run("install", env, "--mode", "preload")
    write_tree(env / SITE, {"sitecustomize.py": CPU_AS_A_CARD})
    assert real.findings("warm", env, "--jobs", 1) == [("probe-wrong-result", "error")], ready.report.out
    probe = ready.report.json["probe"]
    assert {"attention", "conv", "fast", "quantized"} <= set(probe["groups"])
    assert set(probe["gains"]) == {"attention", "convolution", "vocoder"}
    verdicts = {check["name"]: check["result"] for check in probe["checks"]}
    assert verdicts == {**dict.fromkeys([*verdicts, "attention", "solve"], "right"), "topk": "wrong"}
