"""Whole runs of small apps with random weights, as owners start them. Size does not change which modules they load."""

import diffusers
import torch
import transformers

SMALL = dict(hidden_size=32, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2)
TWO_LEVELS = dict(block_out_channels=(32, 64), layers_per_block=1)
VAE = dict(**TWO_LEVELS, down_block_types=("DownEncoderBlock2D",) * 2, up_block_types=("UpDecoderBlock2D",) * 2)


def on_card(model):
    return model.eval().half().cuda()


def tokens():
    return torch.randint(3, 99, (1, 16)).cuda()


def clip():
    return on_card(transformers.CLIPTextModel(transformers.CLIPTextConfig(**SMALL)))(tokens())


def t5():
    config = transformers.T5Config(d_model=32, d_ff=64, num_layers=1, feed_forward_proj="gated-gelu")
    return on_card(transformers.T5EncoderModel(config))(tokens())[0]


def without(*parts):
    return dict.fromkeys(parts)


def stable_diffusion():
    blocks = dict(down_block_types=("CrossAttnDownBlock2D",) * 2, up_block_types=("CrossAttnUpBlock2D",) * 2)
    pipeline = diffusers.StableDiffusionPipeline(
        vae=on_card(diffusers.AutoencoderKL(**VAE)),
        unet=on_card(diffusers.UNet2DConditionModel(**TWO_LEVELS, **blocks, cross_attention_dim=32)),
        scheduler=diffusers.EulerDiscreteScheduler(steps_offset=1),
        **without("text_encoder", "tokenizer", "safety_checker", "feature_extractor"),
        requires_safety_checker=False,
    )
    text = clip()[0]
    pipeline(prompt_embeds=text, negative_prompt_embeds=text, height=256, width=256, num_inference_steps=2)


def flux():
    sizes = dict(num_attention_heads=2, joint_attention_dim=32, pooled_projection_dim=32, guidance_embeds=True)
    pipeline = diffusers.FluxPipeline(
        vae=on_card(diffusers.AutoencoderKL(**VAE, latent_channels=16, shift_factor=0.1)),
        transformer=on_card(diffusers.FluxTransformer2DModel(num_layers=1, num_single_layers=1, **sizes)),
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        **without("text_encoder", "tokenizer", "text_encoder_2", "tokenizer_2"),
    )
    pipeline(prompt_embeds=t5(), pooled_prompt_embeds=clip()[1], height=256, width=256, num_inference_steps=2)


def chat():
    model = on_card(transformers.LlamaForCausalLM(transformers.LlamaConfig(**SMALL, num_key_value_heads=1)))
    model.generate(tokens(), max_new_tokens=4, do_sample=True, top_k=50, top_p=0.9, repetition_penalty=1.1)


def transcription():
    config = transformers.WhisperConfig(encoder_layers=1, decoder_layers=1)
    model = on_card(transformers.WhisperForConditionalGeneration(config))
    model.generate(torch.randn(1, 80, 3000).half().cuda(), max_new_tokens=4)


def video():
    sizes = dict(num_attention_heads=2, text_dim=32, ffn_dim=64, num_layers=1)
    pipeline = diffusers.WanPipeline(
        vae=on_card(diffusers.AutoencoderKLWan(base_dim=16)),
        transformer=on_card(diffusers.WanTransformer3DModel(**sizes)),
        scheduler=diffusers.UniPCMultistepScheduler(prediction_type="flow_prediction", use_flow_sigmas=True),
        **without("text_encoder", "tokenizer"),
    )
    text = t5()
    pipeline(
        prompt_embeds=text, negative_prompt_embeds=text, height=128, width=128, num_frames=5, num_inference_steps=4
    )


def depth_map():
    model = on_card(transformers.DepthAnythingForDepthEstimation(transformers.DepthAnythingConfig()))
    depth = model(torch.randn(1, 3, 280, 420).half().cuda()).predicted_depth
    ((depth - depth.min()) / (depth.max() - depth.min()) * 255).to(torch.uint8).cpu()


# Each with the value of `warm --for` that is meant for it. The checks were not chosen for those that have none.
APPS = {stable_diffusion: "image", flux: "image", chat: "text", transcription: "speech", video: None, depth_map: None}
