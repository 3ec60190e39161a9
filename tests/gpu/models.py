"""One step of seven real architectures, with random weights. It needs diffusers and transformers."""

import diffusers
import torch
import transformers

SDXL = dict(
    sample_size=128,
    block_out_channels=(320, 640, 1280),
    down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
    up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
    transformer_layers_per_block=(1, 2, 10),
    attention_head_dim=(5, 10, 20),
    cross_attention_dim=2048,
    use_linear_projection=True,
)
VAE = dict(
    block_out_channels=(128, 256, 512, 512),
    down_block_types=("DownEncoderBlock2D",) * 4,
    up_block_types=("UpDecoderBlock2D",) * 4,
    layers_per_block=2,
)
WHISPER = dict(d_model=768, encoder_layers=12, encoder_attention_heads=12, encoder_ffn_dim=3072)


def unet(size, width, **config):
    model = diffusers.UNet2DConditionModel(**{"cross_attention_dim": width, **config})
    return model, [(2, 4, size, size), (2, 77, width)], lambda latent, text: model(latent, 500, text)[0]


def decoder(model, shape):
    return model, [shape], lambda latent: model.decode(latent)[0]


def flux():
    model = diffusers.FluxTransformer2DModel(num_layers=2, num_single_layers=4)

    def step(latent, text, pooled):
        ids = [torch.arange(3 * size, device="cuda").view(size, 3) % 64 for size in (4096, 512)]
        return model(latent, text, pooled, latent.new_full([1], 0.5), *ids)[0]

    return model, [(1, 4096, 64), (1, 512, 4096), (1, 768)], step


def wan():
    model = diffusers.WanTransformer3DModel(num_attention_heads=12, ffn_dim=8960, num_layers=2)
    time = torch.tensor([500], device="cuda")
    return model, [(1, 16, 9, 60, 104), (1, 512, 4096)], lambda latent, text: model(latent, time, text)[0]


def whisper():
    config = transformers.WhisperConfig(**WHISPER, decoder_layers=1, decoder_attention_heads=12)
    model = transformers.WhisperModel(config).encoder
    return model, [(4, 80, 3000)], lambda sound: model(sound)[0]


# Each gives the model, the shapes of its inputs, and a function that runs it on them.
MODELS = {
    "SD 1.5 UNet": lambda: unet(64, 768),
    "SDXL UNet": lambda: unet(128, 2048, **SDXL),
    "SD's VAE": lambda: decoder(diffusers.AutoencoderKL(**VAE), (1, 4, 128, 128)),
    "Flux": flux,
    "Wan 1.3B": wan,
    "Wan's VAE": lambda: decoder(diffusers.AutoencoderKLWan(), (1, 16, 3, 60, 104)),
    "Whisper's encoder": whisper,
}
