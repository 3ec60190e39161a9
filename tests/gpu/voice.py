"""Times a vocoder and an upscaler, with random weights. The last line is JSON, by model, type and way."""

import json

import torch
import torch.nn.functional as F
from steps import measure
from torch import nn

WAYS = {"cuDNN": (0, None, True), "switches": (0,), "fast": (2,)}


class Residual(nn.Module):
    def __init__(self, width, taps):
        super().__init__()
        dilations = (1, 1, 3, 1, 5, 1)
        self.layers = nn.ModuleList(nn.Conv1d(width, width, taps, 1, each * (taps // 2), each) for each in dilations)

    def forward(self, sound):
        for first, second in zip(self.layers[::2], self.layers[1::2]):
            sound = sound + second(F.leaky_relu(first(F.leaky_relu(sound, 0.1)), 0.1))
        return sound


class Stage(nn.Module):
    def __init__(self, width, rate):
        super().__init__()
        self.up = nn.ConvTranspose1d(2 * width, width, 2 * rate, rate, rate // 2)
        self.blocks = nn.ModuleList(Residual(width, taps) for taps in (3, 7, 11))

    def forward(self, sound):
        sound = self.up(F.leaky_relu(sound, 0.1))
        return sum(block(sound) for block in self.blocks) / 3


def vocoder():
    """HiFi-GAN V1, on ten seconds of speech."""
    stages = (Stage(width, rate) for width, rate in ((256, 8), (128, 8), (64, 2), (32, 2)))
    model = nn.Sequential(nn.Conv1d(80, 512, 7, 1, 3), *stages, nn.LeakyReLU(), nn.Conv1d(32, 1, 7, 1, 3), nn.Tanh())
    return model, [(1, 80, 860)], model


class Dense(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(64 + 32 * at, 32 if at < 4 else 64, 3, 1, 1) for at in range(5))

    def forward(self, picture):
        parts = [picture]
        for layer in self.layers[:4]:
            parts.append(F.leaky_relu(layer(torch.cat(parts, 1)), 0.2))
        return picture + 0.2 * self.layers[4](torch.cat(parts, 1))


def upscaler():
    """Six dense blocks of ESRGAN, at 720p."""
    model = nn.Sequential(*(Dense() for _ in range(6)))
    return model, [(1, 64, 720, 1280)], model


if __name__ == "__main__":
    torch.backends.cudnn.allow_tf32 = False  # which a Radeon lacks
    kinds = {"float16": torch.float16, "float32": torch.float32}
    with torch.no_grad():
        figures = {
            model.__name__: {name: measure(model, WAYS, kind) for name, kind in kinds.items()}
            for model in (vocoder, upscaler)
        }
    print(json.dumps(figures))
