"""A tiny SigLIP with random weights: its layers, regions, graphs and tokenizer."""

import json
import sys

import numpy as np
import open_clip
import pytest
import safetensors.torch
import scipy.ndimage
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

from comparelearn import backbones
from comparelearn.backbones import siglip
from comparelearn.backbones.onnx import plain_towers, siglip_towers
from comparelearn.backbones.regions import region_count
from tests.api.test_lora import assert_that_the_frozen_blocks_and_the_tail_make_the_tower
from tests.backbones.test_backbones import smooth_picture
from tests.backbones.test_plain_towers import run
from tests.backbones.test_regions import WHOLE, encoded, regions_of_one

WORDS = ["<pad>", "<unk>", "a", "dog", "cat"]
CONFIG = {
    "embed_dim": 32,
    "custom_text": True,
    "vision_cfg": {"image_size": 32, "timm_model_name": "tiny_siglip"}
    | {"timm_pool": "map", "timm_proj": "none"},
    "text_cfg": {
        "context_length": 6,
        "vocab_size": len(WORDS),
        "width": 32,
        "heads": 2,
        "layers": 2,
    }
    | {"hf_tokenizer_name": "timm/tiny", "tokenizer_kwargs": {"clean": "canonicalize"}}
    | {"layers": 2, "no_causal_mask": True, "proj_bias": True, "pool_type": "last"}
    | {"norm_kwargs": {"eps": 1e-6}, "act_kwargs": {"approximate": "tanh"}},
}


@timm.models.register_model
def tiny_siglip(**_):
    sizes = {"img_size": 32, "patch_size": 8, "embed_dim": 32, "depth": 3, "num_heads": 2}
    return timm.models.VisionTransformer(
        **sizes, class_token=False, global_pool="map", act_layer="gelu_tanh", num_classes=0
    )


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("siglip")
    torch.manual_seed(0)
    towers = {name: each for name, each in CONFIG.items() if name != "custom_text"}
    weights = open_clip.CustomTextCLIP(**towers).state_dict()
    weights = {name: each + 0.1 * torch.randn_like(each) for name, each in weights.items()}
    safetensors.torch.save_file(weights, folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": CONFIG}))
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"pad_token": "<pad>"}')
    return backbones.load(str(folder), "cpu", "fp32")


def test_the_final_layer_is_open_clips(backbone):
    batch = torch.randn(2, 3, 32, 32)
    found = siglip.layers(siglip.trunk_of(backbone.model), batch)["final"]
    torch.testing.assert_close(found, backbone.model.encode_image(batch, normalize=False))


def test_the_region_head_is_the_pooling_head_with_equal_attention(backbone):
    """Attention cannot prefer any of several equal tokens."""
    trunk, means = siglip.trunk_of(backbone.model), torch.randn(4, 32)
    expected = trunk.attn_pool(means[:, None].expand(-1, 5, -1)).detach()
    np.testing.assert_allclose(backbone.region_head(means.numpy()), expected, atol=1e-4)
    (exported,) = run(siglip_towers.region_head_graph(trunk), means.numpy(), None)
    np.testing.assert_allclose(exported, expected, atol=1e-4)


def test_the_graphs_give_what_torch_gives(backbone):
    pixels = np.random.default_rng(0).integers(0, 256, (1, 32, 32, 3), np.uint8)
    expected = backbone.encode_images(pixels, patches=True)
    found = run(plain_towers.image_graph(backbone), pixels, [*expected])
    for actual, wanted in zip(found, expected.values(), strict=True):
        np.testing.assert_allclose(actual, wanted, atol=2e-3 * np.abs(wanted).max(), strict=True)
    (text,) = run(plain_towers.text_graph(backbone), np.array([[2, 3, 0, 0, 0, 0]]), None)
    np.testing.assert_allclose(text, backbone.encode_texts(["a dog"]), atol=1e-4)


def test_its_text_is_read_without_transformers(backbone, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    tokenize = backbones.load(backbone.name, "cpu", "fp32").tokenize
    assert tokenize(["A  Cat!", "dog " * 9]).tolist() == [[2, 4, 0, 0, 0, 0], [3] * 6]


def test_an_image_gets_a_middle_layer_and_regions(backbone):
    (features,) = encoded(backbone, [smooth_picture((60, 45))], ["frame"])
    shapes = {layer: values.shape for layer, values in features["frame"].items()}
    assert shapes == {"final": (32,), "middle": (32,), "regions": (11, 32), "boxes": (11, 4)}


def test_the_default_backbone_stores_under_16_kb_an_image():
    count = region_count({"final": 768, "middle": 768}, has_head=True)
    assert (count, 2 * 2 * 768 + count * (768 + 4)) == (11, 11_564)


@given(st.integers(0, 2**32 - 1))
def test_a_box_bounds_the_largest_connected_part_of_its_cluster(seed):
    is_object = np.zeros((8, 8), bool)
    rng = np.random.default_rng(seed)
    top, left = rng.integers(0, 3, 2)
    is_object[top : top + 3, left : left + 3], is_object[7, rng.integers(8)] = True, True
    patches = np.where(is_object[..., None], [1.0, 0], [0, 1.0]).astype(np.float32)[None]
    found = regions_of_one(patches, np.ones((1, 2)), WHOLE, 2, head=lambda means: means)
    rows, columns = scipy.ndimage.find_objects(scipy.ndimage.label(is_object)[0])[0]
    expected = np.array([columns.start, rows.start, columns.stop, rows.stop]) / 8 * 255
    np.testing.assert_allclose(found["boxes"][found["regions"][:, 0].argmax()], expected, atol=1)


def test_fast_names_the_papers_clip():
    assert backbones.resolve(" Fast") == "ViT-B-32-quickgelu/openai"


def test_the_frozen_blocks_and_the_tail_of_a_lora_make_the_tower(backbone):
    assert_that_the_frozen_blocks_and_the_tail_make_the_tower(backbone)
