"""Towers that are written straight from their weights, against open_clip on torch."""

import json
from pathlib import Path

import numpy as np
import open_clip
import pytest
import safetensors.torch
import torch

from comparelearn import backbones
from comparelearn.backbones.onnx import plain_towers
from comparelearn.backbones.onnx.runtime import open_session


def random_clip(quick_gelu=False, **vision):
    """Its norms and biases are random too, since a new model's would hide a mix-up."""
    config = {
        "embed_dim": 24,
        "quick_gelu": quick_gelu,
        "vision_cfg": {"image_size": 32, "patch_size": 8, "layers": 3, "width": 128} | vision,
        "text_cfg": {"context_length": 12, "vocab_size": 50, "width": 32, "heads": 2, "layers": 2},
    }
    torch.manual_seed(0)
    weights = open_clip.CLIP(**config).state_dict()
    weights = {name: each + 0.1 * torch.randn_like(each) for name, each in weights.items()}
    (folder := Path("clip").absolute()).mkdir()
    safetensors.torch.save_file(weights, folder / "open_clip_model.safetensors")
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    return backbones.load(str(folder), "cpu", "fp32")


def run(graph, inputs, outputs):
    graph.save(Path("model.onnx"))
    return open_session(Path("model.onnx")).run(outputs, {"input": inputs})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"quick_gelu": True},
        {"image_size": [16, 40]},
        {"act_kwargs": {"approximate": "tanh"}},
        {"norm_kwargs": {"bias": False}},
        {"norm_kwargs": {"elementwise_affine": False}},
    ],
)
def test_the_image_graph_gives_every_layer_of_the_original(options):
    backbone = random_clip(**options)
    shape = 1, backbone.preprocess.height, backbone.preprocess.width, 3
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    expected = backbone.encode_images(pixels, patches=True)
    found = run(plain_towers.image_graph(backbone), pixels, [*expected])
    for actual, wanted in zip(found, expected.values(), strict=True):
        np.testing.assert_allclose(actual, wanted, atol=2e-3 * np.abs(wanted).max(), strict=True)


def test_the_text_graph_shares_only_what_texts_start_with():
    backbone = random_clip()
    ids = np.random.default_rng(0).integers(1, 49, (3, 12))
    ids[1, :2], ids[2, :3], ids[2, 3] = ids[0, :2], ids[1, :3], ids[0, 3]  # They start alike.
    ids[range(3), [2, 7, 4]] = 49
    expected = backbone.model.encode_text(torch.from_numpy(ids), normalize=False)
    (actual,) = run(plain_towers.text_graph(backbone), ids[:, :8], None)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [{"ls_init_value": 0.1}, {"pool_type": "avg"}, {"no_ln_pre": True}, {"image_size": 36}],
)
def test_an_unusual_tower_is_left_to_the_tracer(options):
    assert plain_towers.image_graph(random_clip(**options)) is None
