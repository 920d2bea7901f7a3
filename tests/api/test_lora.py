"""A LoRA in the backbone: trained from cached states, and read back by peft and by a workspace."""

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image

from comparelearn import BackboneError, ComparelearnError, Workspace, backbones
from comparelearn.api import ConceptModel, Embedder, load_examples, make_lessons
from comparelearn.backbones.tail import Tail, frozen_states
from tests import drawings
from tests.api.test_one_model import searched

SETTINGS = {"adapter": "lora", "lora": {"speed": 10}, "rounds": 1, "steps": 8, "pairs": 4}


def trained(photos, backbone, learner="skills", strategy="der++"):
    model = ConceptModel(learner, strategy, SETTINGS)
    train = load_examples(photos, "train", embedder=Embedder(backbone))
    for lesson in make_lessons(train, "attribute-by-attribute"):
        model.learn(lesson)
    return model


def assert_that_the_frozen_blocks_and_the_tail_make_the_tower(backbone):
    pixels = np.stack([backbone.preprocess(drawings.draw("red", "bar", n)) for n in range(3)])
    with pytest.raises(BackboneError, match=r"may adapt the (\d+) MLPs") as refusal:
        Tail(backbone, 99)
    for count in range(1, int(str(refusal.value).split()[5]) + 1):
        final = Tail(backbone, count)(torch.from_numpy(frozen_states(backbone, pixels, count)))
        np.testing.assert_allclose(final, backbone.encode_images(pixels)["final"], atol=1e-4)


def test_the_frozen_blocks_and_the_tail_make_clips_tower(tiny_backbone):
    assert_that_the_frozen_blocks_and_the_tail_make_the_tower(backbones.load(str(tiny_backbone)))


@pytest.mark.parametrize(
    ("learner", "strategy"),
    [("hypernet", "lwf"), ("orthogonal", "even-replay"), ("skills", "der++")],
)
def test_it_trains_only_its_own_weights_and_is_saved(photos, tiny_backbone, learner, strategy):
    model, paths = trained(photos, tiny_backbone, learner, strategy), [*photos.glob("*/*-9*")]
    assert all(each.abs().max() > 1e-4 for each in model.network.front.parameters())
    assert len([*model.network.front.parameters()]) == 4
    model.save("model.safetensors")
    torch.testing.assert_close(ConceptModel.load("model.safetensors")(paths), model(paths))


def test_peft_alone_and_a_workspace_load_it(photos, tiny_backbone):
    import peft

    model, paths = trained(photos, tiny_backbone), [*photos.glob("*/*-9*")]
    model.save_pretrained("lora")
    clip, _, preprocess = open_clip.create_model_and_transforms(f"local-dir:{tiny_backbone}")
    pixels = torch.stack([preprocess(Image.open(path)) for path in paths])
    frozen = clip.eval().encode_image(pixels).detach()
    final = peft.PeftModel.from_pretrained(clip, "lora").encode_image(pixels).detach()
    states = torch.from_numpy(model.embedder.frozen_states(paths, 1, cached=False))
    assert (final - frozen).abs().max() > 0.01
    torch.testing.assert_close(model.network.front._frozen[0](states), final, atol=1e-3, rtol=0)

    workspace = Workspace("new")
    workspace.load_pack("lora")
    workspace.index(photos)
    expected = ConceptModel.load("lora").predict_proba(paths, "red")[:, 0]
    np.testing.assert_allclose(searched(workspace, "red", paths), expected, atol=0.02)
    (plain := Workspace("plain", backbone=tiny_backbone, precision="fp32")).index(paths)
    with pytest.raises(BackboneError, match="reindex"):
        plain.load_pack("lora")


def test_it_needs_images():
    with pytest.raises(ComparelearnError, match="needs images"):
        ConceptModel("orthogonal", settings=SETTINGS).learn(drawings.synthetic(2, 0))
