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


@pytest.mark.parametrize("version", ["2.0.1", "2.7.1"])
def test_adapted_torch_gives_what_plain_torch_gives(pc, real, version):
    env = env_with_oldest_torch(real) if version == "2.0.1" else real.env()
    result = pc.execute(pc.python_of(env), "-B", ROOT / "tests/gpu/cases.py", "CPU", timeout=TIMEOUT)
    report = json.loads(result.out.splitlines()[-1])
    assert {"attention", "convolution", "linear_algebra", "said_once", "memory_of_attention"} <= set(report)
    assert not any(report.values()), "\n".join(f"{name}: {text}" for name, text in report.items() if text)


# The CPU poses as a card whose topk takes the smallest values. Products in float16 would take it minutes.
CPU_AS_A_CARD = """
import types, torch
to, matmul, topk = torch.Tensor.to, torch.matmul, torch.topk

def move(tensor, where):
    moved = tensor.clone() if where == "cuda" else to(tensor, where)
    moved.on_card = where == "cuda"
    return moved

torch.Tensor.to = move
torch.matmul = lambda a, b: matmul(a.float(), b.float()).half() if a.dtype == torch.float16 else matmul(a, b)
torch.topk = lambda x, k: topk(x, k, largest=not x.on_card)
torch.cuda.is_available, torch.cuda.synchronize = lambda: True, lambda: None
torch.cuda.get_device_properties = lambda index: types.SimpleNamespace(name="the CPU", total_memory=1 << 30)
"""


def test_self_test_computes_with_real_torch_through_the_installed_hook(ready, real):
    env = real.env()
    real.run("install", env, "--mode", "preload")
    write_tree(env / SITE, {"sitecustomize.py": CPU_AS_A_CARD})
    assert real.findings("doctor", env, "--probe") == [("probe-wrong-result", "error")]
    probe = ready.report.json["probe"]
    assert probe["groups"] == ["linalg", "fft", "sparse", "attention", "conv", "bfloat16", "compile", "app", "packages"]
    verdicts = {check["name"]: check["result"] for check in probe["checks"]}
    assert verdicts == {**dict.fromkeys([*verdicts, "attention", "solve"], "right"), "topk": "wrong"}
