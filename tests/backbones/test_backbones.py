import shutil

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image

from comparelearn import BackboneError, Workspace, backbones
from comparelearn.backbones.preprocess import Preprocess
from tests.backbones.test_precision import recorded_precision
from tests.drawings import draw, save_tiny_clip


def smooth_picture(size):
    coarse = np.random.default_rng(0).integers(0, 256, (9, 9, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


@pytest.mark.parametrize("mode", ["shortest", "squash", "longest"])
@pytest.mark.parametrize("size", [(171, 267), (640, 480), (224, 224), (50, 31), (1001, 333)])
def test_preprocessing_equals_open_clips(mode, size):
    plain = {"mean": (0, 0, 0), "std": (1, 1, 1), "resize_mode": mode}
    expected = open_clip.image_transform(224, is_train=False, **plain)(smooth_picture(size))
    actual = Preprocess(224, 224, **plain)(smooth_picture(size))
    np.testing.assert_allclose(actual, expected.permute(1, 2, 0) * 255, atol=2.01)


def test_features_equal_open_clips_and_the_weights_are_frozen(tiny_backbone):
    model, _, transform = open_clip.create_model_and_transforms(f"local-dir:{tiny_backbone}")
    tokens = []
    model.visual.transformer.resblocks[1].register_forward_hook(lambda *io: tokens.append(io[2]))
    image = draw("red", "bar", 0)
    with torch.no_grad():
        final = model.eval().encode_image(transform(image)[None])
    middle = torch.cat([tokens[0][:, 0], tokens[0][:, 1:].mean(dim=1)], dim=1)
    backbone = backbones.load(str(tiny_backbone))
    features = backbone.encode_images(np.stack([backbone.preprocess(image)]))
    np.testing.assert_allclose(features["final"], final, atol=1e-4)
    np.testing.assert_allclose(features["middle"], middle, atol=1e-4)
    assert not any(parameter.requires_grad for parameter in backbone.model.parameters())


@pytest.mark.slow
def test_a_backbone_without_a_middle_layer_teaches_too(tmp_path, photos):
    workspace = Workspace("resnet", backbone=save_tiny_clip(tmp_path / "rn", 0, resnet=True))
    workspace.teach(labels=photos / "train.csv")
    assert workspace.evaluate(photos / "test.csv").mar["color"] > 0.9
    # Its outputs differ so little from image to image that int8 would drown them.
    assert recorded_precision(workspace) == "fp32"


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("ViT-B-32/openai", "ViT-B-32-quickgelu/openai"),
        ("ViT-B-32-quickgelu", "ViT-B-32-quickgelu/openai"),
        ("vit-b-32:laion2b_s34b_b79k", "ViT-B-32/laion2b_s34b_b79k"),
    ],
)
def test_names_resolve_to_the_architecture_that_the_weights_need(typed, name):
    assert backbones.resolve(typed) == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [("ViT-B32", "Did you mean ViT-B-32"), ("ViT-B-32/nope", "It has: openai"), (".", "must hold")],
)
def test_unknown_names_are_refused(typed, message):
    with pytest.raises(BackboneError, match=message):
        backbones.resolve(typed)


def test_a_folder_without_weights_is_refused_rather_than_filled_at_random(tiny_backbone, tmp_path):
    shutil.copy(tiny_backbone / "open_clip_config.json", tmp_path)
    with pytest.raises(BackboneError, match="matching weights"):
        backbones.load(str(tmp_path))


def test_an_absent_device_is_refused(tiny_backbone):
    with pytest.raises(BackboneError, match="'cuda:99' is not available"):
        backbones.load(str(tiny_backbone), "cuda:99")


@pytest.mark.skipif(not torch.accelerator.is_available(), reason="needs CUDA or MPS")
def test_an_accelerator_gives_the_cpus_features(tiny_backbone):
    pixels = np.stack([np.asarray(draw("red", "bar", seed)) for seed in range(4)])
    fast, plain = (backbones.load(str(tiny_backbone), device) for device in (None, "cpu"))
    assert fast.fingerprint == plain.fingerprint
    for layer, values in plain.encode_images(pixels).items():
        np.testing.assert_allclose(fast.encode_images(pixels)[layer], values, atol=2e-2)


@pytest.mark.slow
def test_a_workspace_knows_its_backbone_by_the_weights(taught, tiny_backbone, tmp_path, photos):
    other = save_tiny_clip(tmp_path / "other", seed=1)
    for name in (other, "ViT-B-32-quickgelu/openai"):
        with pytest.raises(BackboneError) as caught:
            Workspace(taught.folder, backbone=name)
        assert str(tiny_backbone) in str(caught.value)
        assert str(name) in str(caught.value)
    copy = shutil.copytree(tiny_backbone, tmp_path / "copy")
    assert Workspace(taught.folder, backbone=copy).index(photos).embedded == 0
    save_tiny_clip(copy, seed=2)
    draw("red", "bar", 99).save(photos / "new.png")
    with pytest.raises(BackboneError, match="other weights"):
        Workspace(taught.folder).index(photos)
