"""cases.py KEY: compares plain torch with the adapted one on the device of that dispatch key, CPU or CUDA.

The last line is JSON: for each case, null or what went wrong.
"""

import contextlib
import functools
import importlib
import io
import itertools
import json
import math
import sys
import traceback
import warnings
from unittest import mock

import torch
import torch.nn.functional as F
from source import load_hook
from torch import linalg, nn

KEY = sys.argv[1]
DEVICE = KEY.lower()
VERSION = tuple(map(int, torch.__version__.split(".")[:2]))
HALF = torch.float16 if KEY == "CUDA" else torch.bfloat16
FLOAT16 = [torch.float16] * (KEY == "CUDA" or VERSION >= (2, 2))  # the CPU had no products in it
CASES = {}
# Those that are run once more, with the groups that the self-test can turn on.
REMEDIED = ("softmaxes", "norms", "narrow_products", "attention", "attention_without_gradients", "multihead_attention")


def case(function):
    CASES[function.__name__] = function
    return function


def rand(*shape, dtype=torch.float64, grad=False):
    return torch.randn(shape, dtype=dtype).to(DEVICE).requires_grad_(grad)


def empty(dtype=torch.float64):
    return torch.empty(0, dtype=dtype, device=DEVICE)


def with_gradients(result, *inputs):
    weights = rand(*result.shape, dtype=result.dtype)
    return [result, *(gradient.contiguous() for gradient in torch.autograd.grad(result, inputs, weights))]


def refusal(call, *args, **kwargs):
    try:
        call(*args, **kwargs)
    except RuntimeError as error:
        return type(error).__name__
    raise AssertionError("it was accepted")


@case
def linear_algebra():
    a, b = rand(2, 5, 5, grad=True), rand(2, 5, 3, grad=True)
    positive = a @ a.mT + torch.eye(5, device=DEVICE)
    u, s, vh = linalg.svd(a)
    yield from with_gradients(u * s[:, None] @ vh, a)
    yield from with_gradients(linalg.solve(a, b), a, b)
    yield from (with_gradients(call(a), a) for call in (linalg.inv, linalg.det, linalg.pinv, torch.Tensor.logdet))
    yield from (linalg.qr(a), linalg.lu(a), linalg.eigvalsh(positive), linalg.cholesky(positive))
    yield from (linalg.lstsq(a, b, driver="gels").solution, linalg.solve_triangular(a.triu(), b, upper=True))
    yield linalg.lstsq(b, a, driver="gels").solution
    yield refusal(linalg.inv, torch.zeros(3, 3, device=DEVICE))


@case
def out_arguments():
    a, q, r = rand(4, 4), empty(), rand(4, 8)[:, ::2]
    address = r.data_ptr()
    returned = linalg.qr(a, out=(q, r))
    assert returned[0] is q and returned[1] is r and r.data_ptr() == address
    yield from (q, r, linalg.inv(a, out=empty()), torch.fft.fft(a, out=empty(torch.complex128)))
    yield torch.topk(a, 2, out=(empty(), empty(torch.int64)))
    yield refusal(linalg.inv, a, out=empty(torch.int64))


@case
def fourier():
    signal, window = rand(2, 256, grad=True), torch.hann_window(32, dtype=torch.float64, device=DEVICE)
    spectrum = torch.stft(signal, 32, window=window, return_complex=True)
    yield from with_gradients(torch.istft(spectrum * 2, 32, window=window), signal)
    yield torch.fft.ifft(rand(3, 8, dtype=torch.complex64).conj())


@case
def sparse_products():
    dense = rand(4, 4)
    coo, csr = dense.relu().to_sparse(), dense.relu().to_sparse_csr()
    yield from (torch.sparse.mm(coo, dense), csr @ dense, torch.sparse.mm(coo, coo).to_dense())
    yield torch.sparse.sampled_addmm(csr, dense, dense).to_dense()
    yield torch.sparse.sampled_addmm(csr, dense, dense, out=csr.clone()).to_dense()


@case
def complex_products():
    a, b = (rand(3, 3, dtype=torch.complex128, grad=True) for _ in range(2))
    yield from with_gradients(a.mH @ b, a, b)
    yield from (a[0].vdot(b[0]), a @ b[0], a.detach().clone().addmm_(a, b, beta=2j), a[None] @ b[None])
    yield from with_gradients(a.real @ b.real, a, b)
    yield torch.mm(torch.ones(2, 3, device="meta"), torch.ones(3, 4, device="meta")).shape
    with torch.inference_mode():
        yield rand(3, 3) @ rand(3, 3)


@case
def attention():
    attend = F.scaled_dot_product_attention
    for rows, keys in ((3, 4), (40, 23), (23, 40)):
        q, k, v = rand(2, 3, rows, 8, grad=True), rand(2, 3, keys, 8, grad=True), rand(2, 3, keys, 5, grad=True)
        masks = [rand(rows, keys) > -1.5, rand(2, 1, 1, keys), rand(3, rows, keys), rand(2, 3, rows, 1)]
        for options in [{}, {"is_causal": True}, *({"attn_mask": mask} for mask in masks)]:
            yield from with_gradients(attend(q, k, v, **options), q, k, v)
        bias = rand(rows, keys, grad=True)
        yield from with_gradients(attend(q, k[:1], v[:1], bias), k, bias)
        yield from (attend(q[0, 0], k[0, 0], v[0, 0]), attend(q[0], k, v))
        with torch.inference_mode():
            yield attend(q, k, v, is_causal=True)
        if VERSION >= (2, 5):
            many = rand(2, 6, rows, 8, grad=True)
            yield from with_gradients(attend(many, k, v, scale=0.3, is_causal=True, enable_gqa=True), many, k, v)
        yield from (refusal(attend, q, k, v, rand(rows + 1, keys)), refusal(attend, q[:, :2], k, v))


@case
def attention_with_dropout():
    """With the identity for values, the result shows what was dropped, and the gradient must have dropped the same."""
    q, k, v = rand(2, 40, 8), rand(2, 40, 8), torch.eye(40, dtype=torch.float64, device=DEVICE).requires_grad_()
    weights = F.scaled_dot_product_attention(q, k, v, dropout_p=0.5)
    torch.testing.assert_close(torch.autograd.grad(weights.sum(), v)[0][:, 0], weights.sum((0, 1)))
    yield 0.4 < float((weights == 0).double().mean()) < 0.6


@case
def multihead_attention():
    module = nn.MultiheadAttention(16, 2, batch_first=True).to(DEVICE).eval()
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).to(DEVICE).eval()
    gelu_layer = nn.TransformerEncoderLayer(16, 2, 32, 0, "gelu", 0.1, True, norm_first=True).to(DEVICE).eval()
    for weight in (*layer.parameters(), *gelu_layer.parameters()):
        nn.init.normal_(weight, std=0.3)  # or the two norms would be alike
    x, padding = rand(3, 30, 16, dtype=torch.float32), torch.arange(90, device=DEVICE).view(3, 30) % 7 == 3
    causal = torch.ones(30, 30, dtype=torch.bool, device=DEVICE).triu(1)
    for mask, pad, mode in itertools.product((None, causal), (None, padding), (torch.no_grad, torch.enable_grad)):
        with mode():
            for options in ({}, {"need_weights": False}, {"average_attn_weights": False}):
                yield module(x, x, x, key_padding_mask=pad, attn_mask=mask, **options)
            yield from (layer(x, mask, pad), gelu_layer(x, mask, pad))
    yield from with_gradients(module(x, x, x)[0], module.in_proj_weight)
    yield from (module(x[0], x[1], x[1]), torch.jit.script(module)(x, x, x), torch.jit.script(layer)(x))


@case
def convolution():
    for shape, stride, padding, dilation, groups in itertools.product(
        ((41,), (9, 20), (20, 9), (5, 12, 6)), (1, 2, 4), (0, 1, 7), (1, 2), (1, 2)
    ):
        x, bias = rand(2, 4, *shape, grad=True), rand(4, grad=True)
        weight = rand(4, 4 // groups, *[3, 2, 3][: len(shape)], grad=True)
        yield getattr(F, f"conv{len(shape)}d")(x, weight, bias, stride, padding, dilation, groups)
        if padding < 7 or len(shape) == 1:
            transposed = getattr(F, f"conv_transpose{len(shape)}d")
            yield transposed(x, weight, bias, stride, padding, stride - 1, groups, dilation)
    x, weight = rand(2, 4, 20, 9, grad=True), rand(6, 4, 4, 3, grad=True)
    yield from with_gradients(F.conv2d(x, weight, padding="same"), x, weight)
    yield from with_gradients(F.conv_transpose2d(x, weight.transpose(0, 1), stride=(2, 1)), x, weight)
    yield from (F.conv2d(x[0], weight), F.conv2d(x.contiguous(memory_format=torch.channels_last), weight, padding=1))
    yield nn.Conv2d(4, 4, 3, padding=2, padding_mode="reflect").to(DEVICE, torch.float64)(x)
    yield from (refusal(F.conv2d, x, weight, padding=-1), refusal(F.conv2d, x[:, :3], weight))


@case
def patches_of_video():
    """Also with a rest that fills no patch, and with a batch of single patches, as vision models have it."""
    for shape, kernel in (((2, 3, 4, 7, 9), (1, 2, 2)), ((5, 3, 2, 3, 3), (2, 3, 3)), ((1, 3, 2, 4, 5), (1, 1, 1))):
        x, weight, bias = rand(*shape, dtype=torch.float32), rand(6, 3, *kernel, dtype=torch.float32), rand(6).float()
        yield from (F.conv3d(x, weight, each, kernel) for each in (bias, None))
        yield from with_gradients(F.conv3d(x.requires_grad_(), weight, bias, kernel), x)
    yield from (refusal(F.conv3d, x, rand(6, 3, 3, 1, 1).float(), None, (3, 1, 1)), F.conv3d(x[:0], weight).shape)


@case
def attention_without_gradients():
    attend = F.scaled_dot_product_attention
    for (rows, keys), kind in itertools.product(((3, 4), (40, 23), (23, 40)), (torch.float32, HALF)):
        q, k, v = (rand(2, size, 3, 8, dtype=kind).transpose(1, 2) for size in (rows, keys, keys))
        lowest = (rand(2, 1, 1, keys) > 1).to(kind) * torch.finfo(kind).min
        masks = [rand(rows, keys) > -1.5, lowest, rand(3, rows, keys, dtype=kind), rand(2, 3, rows, 1, dtype=kind)]
        for options in [{}, {"is_causal": True}, *({"attn_mask": mask} for mask in masks)]:
            yield attend(q, k, v, **options).contiguous()
        if VERSION >= (2, 5):
            yield attend(rand(2, 6, rows, 8, dtype=kind), k, v, scale=0.3, enable_gqa=True).contiguous()
            yield from (attend(q, k, v, empty).contiguous() for empty in (masks[0] & False, masks[2] - float("inf")))
        yield from (
            attend(q, k[:1], v[:1]),
            refusal(attend, q, k, v, masks[2][..., 1:]),
            refusal(attend, q, k[..., 1:], v),
        )


@case
def rows_that_are_wholly_masked():
    """With a finite number, which leaves torch a row of equal weights, or of rounded scores."""
    for kind, lowest in itertools.product((torch.float32, torch.bfloat16, *FLOAT16), (None, -1e9, -1e30, -2e8)):
        q, k, v = (rand(2, 2, 24, 8, dtype=kind) for _ in range(3))
        mask = torch.zeros(2, 1, 24, 24, dtype=kind, device=DEVICE)
        mask[0, :, :5] = mask[..., 20:] = max(lowest or -math.inf, torch.finfo(kind).min)
        yield F.scaled_dot_product_attention(q, k, v, mask).contiguous()
        if hasattr(torch.backends.cuda, "allow_fp16_bf16_reduction_math_sdp"):
            # As ComfyUI sets it, and as torch always did before 2.5: the mask is added in the inputs' type.
            torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
            yield F.scaled_dot_product_attention(q, k, v, mask).contiguous()
            torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(False)
        # Whole scores, some of which outlast a sum with -1e9, and none of which is halfway between two sums.
        k[..., 0], k[..., 1:], q[..., 0] = torch.arange(24) % 3 * 25 - 7, 0, 1
        if VERSION >= (2, 5):
            yield F.scaled_dot_product_attention(q * (torch.arange(8, device=DEVICE) == 0), k, v, mask, scale=1.0)


@case
def sounds():
    """Without gradients, in one dimension or dilated, and from tensors that are not contiguous."""
    for kind, taps, stride, dilation in itertools.product((torch.float32, HALF), (1, 4, 7), (1, 3), (1, 5)):
        x, weight, bias = rand(2, 3, 40, dtype=kind), rand(2, 3, taps, dtype=kind) / 4, rand(2, dtype=kind)
        for sound, padding in ((x, 0), (x[:1], 9), (x[:1, :, 1:], 0), (x.mT.contiguous().mT, 2)):
            yield F.conv1d(sound, weight, bias if padding else None, stride, padding, dilation).contiguous()
    x, weight, bias = (rand(*shape, dtype=torch.float32) for shape in ((1, 3, 9, 9), (2, 3, 3, 3), (2,)))
    yield from (F.conv2d(x, weight, bias, 1, 2, 2), F.conv3d(x[None], weight[:, None], bias, 1, 2, (1, 2, 2)))
    yield from (refusal(F.conv1d, x[0], weight[0, :, None], dilation=9), refusal(F.conv1d, x[0], weight[0]))


@case
def softmaxes():
    for kind, shape, dim in itertools.product((torch.float64, HALF), ((3, 1500), (4, 5, 6), (7,), ()), (0, -1)):
        x = rand(*shape, dtype=kind, grad=True)
        yield from with_gradients(x.softmax(dim), x)
        # The sum of many rounded terms depends on their order.
        yield from with_gradients(x.log_softmax(dim), x)[: 2 if kind == torch.float64 else 1]
    x = rand(6, 9, dtype=torch.float32)
    x[0], x[1, :4] = -math.inf, -math.inf
    yield from (x.softmax(1), x.T.softmax(0).contiguous(), x[:0].softmax(1), x.to(HALF).softmax(1, torch.float32))
    yield torch.softmax(x, 1, out=x)


@case
def norms():
    for kind, is_affine in itertools.product((torch.float64, torch.float32, HALF), (True, False)):
        x = rand(3, 6, 4, 5, dtype=kind, grad=True)
        for call, shape in ((lambda *given: F.layer_norm(x, [4, 5], *given), (4, 5)), (None, (6,))):  # noqa: B023
            weights = [rand(*shape, dtype=kind, grad=True) for _ in range(2 * is_affine)]
            result = call(*weights) if call else F.group_norm(x, 3, *weights)
            # In half precision, torch rounds a group's mean and deviation before the backward pass.
            yield from (each / 8 for each in with_gradients(result, x, *weights))
    x = rand(2, 4, 3, 3, dtype=torch.float32)
    yield from (F.layer_norm(x.mT, [3]), F.layer_norm(x[:0], [3]), F.group_norm(x[:1] + 100, 4) / 100)
    yield from (
        F.group_norm(x.contiguous(memory_format=torch.channels_last), 2).contiguous(),
        refusal(F.layer_norm, x, [4]),
    )


@case
def narrow_products():
    for kind in (torch.float32, torch.bfloat16, *FLOAT16):
        a, b, c = (rand(3, *shape, dtype=kind).div(3).requires_grad_() for shape in ((9, 12), (12, 7), (9, 7)))
        yield from with_gradients(a @ b, a, b)
        yield from with_gradients(torch.baddbmm(c[0, 0], a, b, beta=0.5, alpha=2), a, b)
        yield from with_gradients(F.linear(a, b[0].T, c[0, 0]), a, b)
        yield from with_gradients(a[:, :2, :3] @ b[:, :3, :2], a, b)
        yield from with_gradients(F.conv1d(a, b[:, :9, :3] / 2, c[0, 0, :3], padding=1) / 4, a, b)
        with torch.no_grad():
            yield from (
                c.clone().baddbmm_(a, b),
                torch.bmm(a, b, out=empty(kind)),
                a[0] @ b[0, :, 0],
                a[0, 0] @ a[0, 1],
            )
            yield from (refusal(torch.bmm, a, a), refusal(torch.bmm, a, b.double()))


@case
def recurrent_layers():
    for kind in (nn.LSTM, nn.GRU):
        yield kind(8, 16, 2, bidirectional=True).to(DEVICE)(rand(5, 3, 8, dtype=torch.float32))[0]


@case
def autocast():
    """In whole numbers, since the CPU of torch 2.0 rounds each partial sum, and so depends on their order."""
    x, weight = (rand(2, 4, 30, size, dtype=torch.float32).round().requires_grad_() for size in (8, 3))
    with torch.autocast(DEVICE, HALF):
        results = [F.scaled_dot_product_attention(x, x, x), F.conv2d(x, weight[:, :, :3], padding=1)]
    yield from (with_gradients(result, x)[0] for result in results)


def compare(adapted, plain, place):
    if isinstance(plain, (list, tuple)):
        assert len(adapted) == len(plain), place
        for index, pair in enumerate(zip(adapted, plain)):
            compare(*pair, f"{place}[{index}]")
    elif isinstance(plain, torch.Tensor):
        loose = {"atol": 0.02, "rtol": 0.02} if plain.dtype in (torch.float16, torch.bfloat16) else {}
        torch.testing.assert_close(adapted, plain, equal_nan=True, msg=lambda text: f"{place}: {text}", **loose)
        steps = [[step for step, size in zip(each.stride(), each.shape) if size > 1] for each in (adapted, plain)]
        assert steps[0] == steps[1], f"{place}: strides {steps}"
        assert adapted.requires_grad == plain.requires_grad, place
    else:
        assert adapted == plain, f"{place}: {adapted} is not {plain}"


def largest_allocation(call):
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        call()
    field = "self_cpu_memory_usage" if KEY == "CPU" else "self_device_memory_usage"
    return max(getattr(event, field) for event in profile.function_events)


def kept_for_backward(call):
    """The bytes of the tensors that autograd keeps, with views of one tensor counted once."""
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(kept.append, lambda _: None):
        call()
    return sum({each.untyped_storage().data_ptr(): each.untyped_storage().nbytes() for each in kept}.values())


def memory_needs():
    x, image = rand(1, 512, 16, dtype=torch.float32), rand(1, 8, 128, 64, dtype=torch.float32)
    weight, trained = rand(8, 8, 5, 5, dtype=torch.float32), x.clone().requires_grad_()
    module = nn.MultiheadAttention(16, 8, batch_first=True).to(DEVICE).eval()
    layer = nn.TransformerEncoderLayer(16, 8, 16, batch_first=True).to(DEVICE).eval()
    calls = {
        "attention": lambda: F.scaled_dot_product_attention(x, x, x),
        "multihead": lambda: module(x, x + 1, x),
        "multihead_fast_path": lambda: module(x, x, x),
        "encoder_layer": lambda: layer(x),
        "convolution": lambda: F.conv2d(image, weight),
        "transposed_convolution": lambda: F.conv_transpose2d(image, weight),
    }
    with torch.no_grad():
        needs = {name: largest_allocation(call) for name, call in calls.items()}
    return {**needs, "backward": kept_for_backward(lambda: F.scaled_dot_product_attention(*[trained] * 3))}


def half_precision():
    """The CPU has no kernels of its own for these."""
    x = rand(4, 16, dtype=torch.float16)
    spectrum = torch.ops.aten._fft_r2c(x, [1], 0, True)
    assert (spectrum.dtype, spectrum.device) == (torch.complex32, x.device)
    torch.testing.assert_close(torch.ops.aten._fft_c2r(spectrum, [1], 2, 16), x, atol=0.01, rtol=0.01)
    torch.testing.assert_close(x.topk(3).values, x.float().sort(descending=True).values[:, :3].half())


def large_scores():
    """Also where all keys share a large part, as in real models, and where values are past the range of float16."""
    kinds = [torch.bfloat16, *FLOAT16]
    for kind, factor, common in itertools.product(kinds, (1, 1.5, 2, 3, 4, 16, 100, 1000), (0, 8)):
        q, k, v = (rand(1, 2, 96, 64, dtype=torch.float32) for _ in range(3))
        size = 1e6 if common and kind == torch.bfloat16 else 1
        q, k, v = (q * factor).to(kind), ((k + common) * factor).to(kind), (v * size).to(kind)
        exact = (q.double() @ k.double().mT / 8).softmax(-1) @ v.double()
        importlib.import_module("_zludapack.quick_attention").outgrown.clear()
        # The first call starts in float16 before it knows the bound, and the second has learnt from that.
        first, second = (F.scaled_dot_product_attention(q, k, v) for _ in range(2))
        assert torch.equal(first, second), f"{kind}, times {factor}"
        error = first.double() - exact
        assert error.norm() < 0.005 * exact.norm(), f"{kind}, times {factor}: {error.norm() / exact.norm()}"
        assert common or kind == torch.bfloat16 or error.abs().max() < 0.01, f"times {factor}: {error.abs().max()}"


def alike_scores():
    """Queries and keys that all point one way give scores that are all close to their bound."""
    for offset in (1.5, 2, 2.5, 2.7) if FLOAT16 else ():
        q, k, v = (rand(1, 2, 256, 64, dtype=torch.float32) for _ in range(3))
        q, k, v = (q / 10 + offset).half(), (k / 10 + offset).half(), v.half()
        exact = (q.double() @ k.double().mT / 8).softmax(-1) @ v.double()
        error = (F.scaled_dot_product_attention(q, k, v).double() - exact).norm() / exact.norm()
        assert error < 0.005, f"offset {offset}: {error}"


def many_faint_keys():
    """In some rows one key scores far above 32,759 others, and its value is nothing. Theirs are all of the result."""
    count = 32760
    padding = torch.arange(count, device=DEVICE).view(1, -1) < count - 9
    for kind, lead in itertools.product([torch.bfloat16] * len(FLOAT16) + FLOAT16, (18, 15, 12, 3)):
        q, k = (torch.zeros(1, 2, rows, 8, dtype=kind, device=DEVICE) for rows in (4, count))
        v = (rand(1, 2, count, 8) + 2).to(kind)
        q[0, 1, 1::2, 0], k[..., 77, 0], v[..., 77, :] = 8**0.5, lead, 0
        for mask in (None, padding):
            exact = (q.double() @ k.double().mT / 8**0.5).masked_fill(~padding & (mask is not None), -math.inf)
            exact = exact.softmax(-1) @ v.double()
            result = F.scaled_dot_product_attention(q, k, v, mask).double()
            torch.testing.assert_close(result, exact, atol=0, rtol=0.015)


def rows_done_again():
    """The cases above, with every row taken for a faint one."""
    dispatch, quick = (importlib.import_module("_zludapack." + name) for name in ("dispatch", "quick_attention"))
    for function in (attention_without_gradients, rows_that_are_wholly_masked):
        with dispatch.paused("fast"):
            plain = results_of(function)
        with mock.patch.multiple(quick, MOST_UNCHECKED_KEYS=0, LOST_WEIGHT=1e9):
            compare(results_of(function), plain, function.__name__)


def compiled_checkpoints():
    """A compiled model saves and loads its weights under `_orig_mod.`, and other code finds it by its class."""
    model, x = nn.Linear(2, 2).to(DEVICE), rand(1, 2, dtype=torch.float32)
    for compiled in (torch.compile(model), torch.compile(mode="max-autotune")(model)):
        saved = {"_orig_mod." + name: torch.randn_like(each) for name, each in model.state_dict().items()}
        compiled.load_state_dict(saved, strict=False)
        assert list(compiled.state_dict()) == list(saved) and compiled._orig_mod is model
        assert isinstance(compiled, torch._dynamo.eval_frame.OptimizedModule)
        torch.testing.assert_close(compiled(x), F.linear(x, *saved.values()))
    assert torch.compile(model, disable=True) is model and torch.compile(rand) is rand


def quantized_products():
    if hasattr(torch, "_int_mm") and VERSION >= (2, 1):
        a, b = (torch.randint(100, 128, shape, dtype=torch.int8) for shape in ((5, 3001), (3001, 7)))
        assert torch.equal(torch._int_mm(a.to(DEVICE), b.to(DEVICE)).cpu(), (a.long() @ b.long()).int())
    if VERSION >= (2, 5):
        a, b = (rand(16, 16).to(torch.float8_e4m3fn) for _ in range(2))
        scale, bias = rand(16, 1, dtype=torch.float32), rand(16, dtype=torch.float16)
        result = torch._scaled_mm(a, b.T, scale, scale.T, bias, out_dtype=torch.float16)
        torch.testing.assert_close(result, (a.float() @ b.float().T * scale * scale.T + bias).half())


def remedies_avoid_kernels():
    """Each shows in a profile by an operator that torch's own kernel does not call."""
    x = rand(2, 16, 16, dtype=torch.float32)
    calls = [(lambda: x.softmax(1), "exp_"), (lambda: F.layer_norm(x, [16]), "rsqrt_")]
    calls += [(lambda: F.group_norm(x, 2), "rsqrt_"), (lambda: x[:, :2, :2] @ x[:, :2, :2], "sum")]
    for kind in (torch.bfloat16, torch.float16):
        narrow = x.to(kind)
        calls += [(functools.partial(torch.bmm, narrow, narrow), "_to_copy")]
    for call, inside in calls:
        with torch.autograd.profiler.profile() as profile:
            call()
        assert "aten::" + inside in {event.name for event in profile.function_events}, inside


def no_pivoting():
    try:
        linalg.lu_factor(rand(3, 3), pivot=False)
    except RuntimeError as error:
        assert "Pass pivot=True" in str(error), error
    else:
        raise AssertionError("it was accepted")


def said_once(lines):
    assert len(lines) == len(set(lines)) and all(" runs on the CPU (group " in line for line in lines), lines
    wanted = ["linalg_svd", "linalg_qr", "fft_r2c", "sparse_sampled_addmm", "mm", "vdot", "topk"]
    assert set(wanted) <= {line.split()[1] for line in lines}, lines


def smaller(name, adapted, plain):
    assert 4 * adapted[name] < plain[name], f"{adapted[name]} against {plain[name]}"


def make_every_call_quick():
    attention, conv = (importlib.import_module("_zludapack.quick_" + name) for name in ("attention", "conv"))
    attention.FEWEST_SCORES = attention.FEWEST_HALF_SCORES = 0
    conv.NARROWEST = conv.FEWEST_VALUES = conv.FEWEST_STARTS = 0
    if KEY == "CPU" and VERSION < (2, 2):
        attention.HALF = torch.float32  # the CPU had no products in float16
        torch.Tensor.new_empty = torch.Tensor.new_zeros  # and its tiny ones kept a NaN that they should overwrite


def results_of(function):
    torch.manual_seed(0)
    return list(function())


def failure_of(check):
    try:
        return check()
    except Exception:
        return traceback.format_exc(limit=-4)


def main():
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.backends.mkldnn.enabled = False  # so that the CPU convolves as a card without cuDNN does
    hook = load_hook()
    assert hook.adapt_torch("none", KEY) == []
    plain, plain_needs = {name: results_of(function) for name, function in CASES.items()}, memory_needs()
    budget, report = importlib.import_module("_zludapack.budget"), {}
    with contextlib.redirect_stderr(io.StringIO()) as said:
        hook.adapt_torch("all,-norms,-scores,-products", KEY)
        budget.SLICE_BYTES = 2000
        make_every_call_quick()
        dispatch = importlib.import_module("_zludapack.dispatch")
        for left_out, (name, function) in itertools.product((["fast"], []), CASES.items()):
            with dispatch.paused(*left_out):
                failure = failure_of(lambda: compare(results_of(function), plain[name], name))  # noqa: B023
            report[name + "_fast" * (not left_out)] = failure
        report.update(
            {check.__name__: failure_of(check) for check in (half_precision, no_pivoting, quantized_products)}
        )
        budget.SLICE_BYTES = 1 << 20
        checks = (large_scores, alike_scores, many_faint_keys, rows_done_again)
        report.update({check.__name__: failure_of(check) for check in checks})
    report["compiled_checkpoints"] = failure_of(compiled_checkpoints)
    report["said_once"] = failure_of(lambda: said_once(said.getvalue().splitlines()))
    budget.SLICE_BYTES = 300_000
    needs = memory_needs()
    for name in needs:
        report[f"memory_of_{name}"] = failure_of(functools.partial(smaller, name, needs, plain_needs))
    assert {"norms", "scores", "products"} <= set(hook.adapt_torch("all", KEY))
    budget.SLICE_BYTES = 2000
    for name in REMEDIED:
        failure = failure_of(lambda: compare(results_of(CASES[name]), plain[name], name))  # noqa: B023
        report[name + "_remedied"] = failure
    report["remedies_avoid_kernels"] = failure_of(remedies_avoid_kernels)
    print(json.dumps(report))


if __name__ == "__main__":
    main()
