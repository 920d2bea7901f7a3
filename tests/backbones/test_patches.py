"""Patch embeddings, against the formula written out head by head."""

import json

import numpy as np
import open_clip
import pytest
import safetensors.torch
import torch

from comparelearn import backbones
from tests.backbones.test_precision import assert_alike
from tests.drawings import COLOURS, draw

PIXELS = np.stack([np.asarray(draw(colour, "bar", n)) for colour in COLOURS for n in range(2)])


def key_attention(keys, values, heads):
    """(tokens, width) of one image -> (patches, width)"""
    parts = [
        (k @ k.T / k.shape[1] ** 0.5).softmax(dim=1) @ v
        for k, v in zip(keys.chunk(heads, dim=1), values.chunk(heads, dim=1), strict=True)
    ]
    return torch.cat(parts, dim=1)[1:]


def save_variant(folder, vision=None, text=None, **options):
    """A tiny open_clip model whose biases, norms and layer scales are all random."""
    config = {
        "embed_dim": 24,
        "vision_cfg": {"image_size": 32, "patch_size": 8, "layers": 3, "width": 32, "head_width": 8}
        | (vision or {}),
        "text_cfg": {"context_length": 16, "width": 16, "heads": 2, "layers": 2} | (text or {}),
        **options,
    }
    torch.manual_seed(0)
    weights = open_clip.CLIP(**config).state_dict()
    weights = {name: each + 0.1 * torch.randn_like(each) for name, each in weights.items()}
    safetensors.torch.save_file(weights, folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    return str(folder)


@pytest.mark.parametrize("vision", [{}, {"ls_init_value": 0.5}, {"image_size": [24, 40]}])
@torch.no_grad()
def test_patches_equal_the_formula_and_leave_the_final_layer_alone(tmp_path, vision):
    backbone = backbones.load(save_variant(tmp_path, vision), "cpu")
    model, _, transform = open_clip.create_model_and_transforms(backbone.name)
    tower, seen = model.eval().visual, []
    block = tower.transformer.resblocks[-1]
    block.ln_1.register_forward_hook(lambda *io: seen.append(io[2][0]))
    picture = draw("red", "bar", 0).resize(tower.image_size[::-1])
    final = model.encode_image(transform(picture)[None])
    _, keys, values = (seen[0] @ block.attn.in_proj_weight.T + block.attn.in_proj_bias).chunk(3, 1)
    attended = block.ls_1(block.attn.out_proj(key_attention(keys, values, heads=4)))
    expected = tower.ln_post(attended) @ tower.proj
    expected = (expected / expected.norm(dim=1, keepdim=True)).view(picture.height // 8, -1, 24)
    actual = backbone.encode_images(np.stack([picture]), patches=True)
    np.testing.assert_allclose(actual["patches"][0], expected, atol=1e-5)
    np.testing.assert_allclose(actual["final"], final, atol=1e-4)


@pytest.mark.parametrize(("precision", "least"), [("int8", 0.995), ("fp16", 0.9999)])
def test_lower_precisions_give_the_patches_of_fp32(tiny_backbone, precision, least):
    fast, exact = (backbones.load(str(tiny_backbone), "cpu", each) for each in (precision, "fp32"))
    fast.is_half = precision == "fp16"  # The CPU emulates it.
    actual = fast.encode_images(PIXELS, patches=True)
    assert actual["patches"].shape == (6, 4, 4, 48)
    assert_alike(actual, exact.encode_images(PIXELS, patches=True), least)
    del actual["patches"]
    np.testing.assert_equal(fast.encode_images(PIXELS), actual)
