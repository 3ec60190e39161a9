"""sweep.py FOLDER SHARE SHARES [PATTERN]: one worker's share of torch's operator samples, forward and backward.

Each pair of operator and type runs with the switches alone, with the default groups and with all. One line of JSON for
each goes to FOLDER/SHARE.jsonl.
"""

import importlib
import json
import re
import sys
import warnings
from pathlib import Path

from lacking import Counter
from source import load_hook

FOLDER = Path(sys.argv[1])
counter = Counter(FOLDER)

import torch  # noqa: E402
from check import ILL_CONDITIONED  # noqa: E402
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402
from torch.utils._pytree import tree_leaves, tree_map_only  # noqa: E402

TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64)
# torch's own, from its test that compares CUDA with the CPU, and from its tests of FFT in half precision.
TOLERANCE, HALF_TOLERANCE = 1e-3, 1e-2


def from_svd(u, s, vh):
    return s, u[..., : s.size(-1)] * s.unsqueeze(-2) @ vh[..., : s.size(-1), :]


def from_eigenvalues(values):
    return values.sum(-1), (values * values).sum(-1), values.detach().abs().sort().values


def from_eigenvectors(values, vectors):
    return *from_eigenvalues(values), vectors * values.unsqueeze(-2) @ torch.linalg.inv(vectors)


def from_lu(factors, pivots, *info):
    p, lower, upper = torch.lu_unpack(factors, pivots)
    return p @ lower @ upper, *info


# Where several answers are right, what they have in common. It is computed on the CPU.
IN_COMMON = {
    "linalg.svd": from_svd,
    **dict.fromkeys(("svd", "svd_lowrank", "pca_lowrank"), lambda u, s, v: from_svd(u, s, v.mH)),
    "linalg.eig": from_eigenvectors,
    "linalg.eigh": lambda values, vectors: (values, vectors * values.unsqueeze(-2) @ vectors.mH),
    "linalg.eigvals": from_eigenvalues,
    **dict.fromkeys(("lu", "linalg.lu_factor", "linalg.lu_factor_ex"), from_lu),
    "linalg.lu": lambda p, lower, upper: p @ lower @ upper if p.numel() else lower @ upper,
    "topk": lambda values, indices: values.sort(indices.dim() - 1).values.flatten().sort().values,
}


def name_of(op):
    return ".".join(filter(None, (op.name, op.variant_test_name)))


def is_tensor(value):
    return isinstance(value, torch.Tensor)


def dense(tensor):
    return (tensor if tensor.layout == torch.strided else tensor.to_dense()).cpu()


def describe(tensor):
    is_strided = tensor.layout == torch.strided and tensor.numel()
    strides = [step for step, size in zip(tensor.stride(), tensor.shape) if size > 1] if is_strided else []
    return (str(tensor.device), str(tensor.dtype), tuple(tensor.shape)), strides


def evaluate(op, sample):
    """What the results are like, and their values and gradients."""
    torch.manual_seed(0)
    results = list(filter(is_tensor, tree_leaves(op(sample.input, *sample.args, **sample.kwargs))))
    values = [dense(result) for result in results]
    values = tree_leaves(IN_COMMON[op.name](*values)) if op.name in IN_COMMON else values
    inputs = [each for each in tree_leaves((sample.input, sample.args, sample.kwargs)) if is_tensor(each)]
    inputs, outputs = ([each for each in tensors if each.requires_grad] for tensors in (inputs, values))
    kept = tree_map_only(torch.Tensor, lambda value: value.detach().clone(), values)
    if inputs and outputs:
        torch.manual_seed(0)
        weights = [torch.rand(output.shape).to(output.dtype) for output in outputs]
        try:
            gradients = torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
        except RuntimeError:  # no derivative; the comparison notices if only one side has none
            gradients = []
        gradients = [dense(gradient) for gradient in gradients if gradient is not None]
        kept += [each.flatten().sort().values for each in gradients] if op.name == "topk" else gradients
    return [describe(result) for result in results], kept


class Kernels:
    """Counts the calls of the hook's kernels. A sample that meets none is plain torch, with its own noise."""

    calls = 0

    def __init__(self):
        dispatch = importlib.import_module("_zludapack.dispatch")
        replace = dispatch.replace
        dispatch.replace = lambda operator, key, kernel: replace(operator, key, self.counted(kernel))

    def counted(self, kernel):
        def call(*args, **kwargs):
            self.calls += 1
            return kernel(*args, **kwargs)

        return call


def difference(adapted, plain, dtype):
    """The kind of difference and its details, or None."""
    if isinstance(adapted, str):
        return "raises", adapted
    (kinds, values), (plain_kinds, plain_values) = adapted, plain
    if [kind for kind, _ in kinds] != [kind for kind, _ in plain_kinds] or len(values) != len(plain_values):
        return "differs", f"{len(values)} values of {kinds}, and not {len(plain_values)} of {plain_kinds}"
    tolerance = HALF_TOLERANCE if dtype.itemsize == 2 else TOLERANCE
    for index, (value, wanted) in enumerate(zip(values, plain_values)):
        value, wanted = value.to(torch.complex128), wanted.to(torch.complex128)
        if not torch.allclose(value, wanted, tolerance, tolerance, equal_nan=True):
            error = float((value - wanted).abs().max() / wanted.abs().max())
            return "rounding" if error < tolerance else "differs", f"value {index} is off by {error:.1e} of its largest"
    return None if kinds == plain_kinds else ("strides", f"{kinds} is not {plain_kinds}")


class Pair:
    def __init__(self, op, dtype):
        self.op, self.dtype, self.kept_samples, self.references = op, dtype, None, None

    def samples(self):
        """Those that are made by a decomposition are kept, since the CPU's may be another one."""
        torch.manual_seed(0)
        gradients = self.op.supports_autograd and self.dtype in self.op.supported_backward_dtypes("cuda")
        samples = self.kept_samples or list(self.op.sample_inputs("cuda", self.dtype, requires_grad=gradients))
        if counter.take():
            self.kept_samples = samples
        return samples

    def run(self, kernels):
        outcomes, differences = [], []
        for index, sample in enumerate(self.samples()):
            kernels.calls = 0
            try:
                outcomes.append(evaluate(self.op, sample))
            except Exception as error:
                outcomes.append(str(error).strip().split("\n")[0][:200])
            if kernels.calls and not isinstance(self.references[index], str):
                differences.append(difference(outcomes[index], self.references[index], self.dtype))
        self.references = self.references or outcomes
        row = {"op": name_of(self.op), "type": str(self.dtype)[6:], "lacking": counter.take()}
        return {**row, "samples": len(outcomes), "compared": len(differences), **dict(filter(None, differences))}


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    share, shares, pattern = int(sys.argv[2]), int(sys.argv[3]), "".join(sys.argv[4:])
    ops = [op for op in op_db if re.search(pattern, name_of(op))]
    pairs = [Pair(op, dtype) for op in ops for dtype in TYPES if dtype in op.supported_dtypes("cuda")]
    pairs += [Pair(op, torch.complex128) for op in ops if op.name in ILL_CONDITIONED]
    hook, kernels = load_hook(), Kernels()
    with open(FOLDER / f"{share}.jsonl", "w", buffering=1) as log:
        for groups in ("none", "default", "default,+complex,+topk"):
            hook.adapt_torch(groups)
            for pair in pairs[share::shares]:
                print(json.dumps({"groups": groups, **pair.run(kernels)}), file=log)


if __name__ == "__main__":
    main()
