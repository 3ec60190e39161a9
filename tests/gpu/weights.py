"""Runs `fast` on the CPU on the attention of real models, in float16. It downloads them, and needs transformers."""

import importlib
import sys

import torch
import torch.nn.functional as F
import transformers
from source import FOLDER, load_hook

load_hook()
quick = importlib.import_module("_zludapack.quick_attention")
quick.FEWEST_SCORES = quick.FEWEST_HALF_SCORES = 0
TEXT = (FOLDER.parents[1] / "README.md").read_text(encoding="utf-8")


def on_text(name, kind):
    tokens = transformers.AutoTokenizer.from_pretrained(name)(
        TEXT, truncation=True, max_length=512, return_tensors="pt"
    )
    kind.from_pretrained(name, attn_implementation="sdpa")(tokens.input_ids)


def on_sound(name):
    seconds = torch.arange(480_000) / 16_000
    sound = torch.sin(900 * seconds * (2 + torch.sin(seconds))) * torch.sin(7 * seconds) + torch.randn(480_000) / 20
    features = transformers.WhisperFeatureExtractor()(sound.numpy(), sampling_rate=16_000, return_tensors="pt")
    transformers.WhisperModel.from_pretrained(name, attn_implementation="sdpa").encoder(features.input_features)


MODELS = {
    "openai-community/gpt2": lambda name: on_text(name, transformers.GPT2Model),
    "google-t5/t5-small": lambda name: on_text(name, transformers.T5EncoderModel),
    "openai/whisper-small": on_sound,
}


def as_type(kind, *tensors):
    return [each if each is None or each.dtype == torch.bool else each.to(kind) for each in tensors]


def calls_of(name):
    """For each call, whether it stayed in float16, and how far it is from float32 on the same numbers."""
    calls, plain, slice_of = [], F.scaled_dot_product_attention, quick.attend_slice

    def attend(query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, **more):
        halves = as_type(torch.half, query, key, value, attn_mask)
        exact = plain(*as_type(torch.float, *halves), 0.0, is_causal, **more)
        kinds = []
        quick.attend_slice = lambda kind, *rest: kinds.append(kind) or slice_of(kind, *rest)
        result = quick.attend(*halves, 0.0, is_causal, **more)
        calls.append((kinds[-1] == torch.half, float(torch.dist(result.float(), exact) / exact.norm())))
        return exact

    F.scaled_dot_product_attention = attend
    with torch.no_grad():
        MODELS[name](name)
    F.scaled_dot_product_attention, quick.attend_slice = plain, slice_of
    return calls


def main():
    torch.manual_seed(0)
    errors = []
    for name in MODELS:
        in_half, own = zip(*calls_of(name))
        print(f"{name}: {sum(in_half)} of {len(own)} calls in float16, off by at most {max(own):.1e}")
        errors += own
    return not all(error < 0.01 for error in errors)


if __name__ == "__main__":
    sys.exit(main())
