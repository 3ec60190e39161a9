"""The ways in which apps that were made for ZLUDA compute attention. Each stands in for torch's function."""

import ast
import functools
import math
import sys
import types

import torch

PIECE_BYTES = 4 << 30


def whole(query, key, value, attn_mask=None, scale=None, **_):
    """Two products and a softmax in the inputs' precision, in pieces of up to 4 GiB."""
    assert attn_mask is None
    q, k, v = (each.reshape(-1, *each.shape[-2:]) for each in (query * (scale or query.size(-1) ** -0.5), key, value))
    heads = max(PIECE_BYTES // (2 * q.size(1) * k.size(1) * q.element_size()), 1)
    pieces = [(a @ b.mT).softmax(-1) @ c for a, b, c in zip(q.split(heads), k.split(heads), v.split(heads))]
    return (torch.cat(pieces) if pieces[1:] else pieces[0]).view(*query.shape[:-1], -1)


def free_memory(device, torch_free_too=False):
    cached = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    free = torch.cuda.mem_get_info()[0] + cached
    return (free, cached) if torch_free_too else free


def of_comfyui(folder):
    """Its split and quad attention, taken from a copy of ComfyUI without starting the rest of it."""
    import einops

    management = types.SimpleNamespace(get_free_memory=free_memory)
    sys.modules["comfy"] = types.SimpleNamespace(model_management=management)
    names = {"torch": torch, "math": math, "einsum": torch.einsum, "rearrange": einops.rearrange}
    exec((folder / "comfy/ldm/modules/sub_quadratic_attention.py").read_text(), names)
    names["get_attn_precision"] = lambda *_: None
    for node in ast.parse((folder / "comfy/ldm/modules/attention.py").read_text()).body:
        if getattr(node, "name", "") in ("attention_split", "attention_sub_quad"):
            node.decorator_list = []
            exec(compile(ast.Module([node], []), "ComfyUI", "exec"), names)

    def attend(function, query, key, value, attn_mask=None, scale=None, **_):
        query = query if scale is None else query * (scale * query.size(-1) ** 0.5)
        return function(query, key, value, query.size(1), attn_mask, skip_reshape=True, skip_output_reshape=True)

    return {name: functools.partial(attend, names["attention_" + own]) for name, own in COMFYUI_WAYS.items()}


COMFYUI_WAYS = {"ComfyUI's split": "split", "ComfyUI's quad": "sub_quad"}
