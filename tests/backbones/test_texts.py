"""Text towers that stop at the end of a text, against open_clip on the whole context."""

import subprocess
import sys

import numpy as np
import open_clip
import pytest
import torch

from comparelearn import backbones
from comparelearn.backbones.onnx.text_encoder import OnnxTextEncoder
from comparelearn.backbones.text_batches import encode_trimmed
from tests.backbones.test_patches import save_variant

TEXTS = [
    "",
    "a <end_of_text> dog",
    "wow ! !",
    *("word " * (n * 7 % 20) + str(n) for n in range(70)),
]


@torch.no_grad()
def by_open_clip(name, texts):
    model = open_clip.create_model(name).eval()
    return model.encode_text(open_clip.get_tokenizer(name)(texts)).numpy()


@pytest.mark.parametrize(
    "text",
    [
        {},
        {"pool_type": "eos", "eos_id": 49407, "proj_bias": True},
        {"pool_type": "last"},
        {"no_causal_mask": True},
    ],
)
def test_texts_on_torch_equal_open_clips(tmp_path, text):
    backbone = backbones.load(save_variant(tmp_path, text=text), "cpu")
    expected = by_open_clip(backbone.name, TEXTS)
    np.testing.assert_allclose(backbone.encode_texts(TEXTS), expected, atol=1e-4)


def test_exported_texts_equal_open_clips(tiny_backbone):
    encoder = backbones.load_text_encoder(str(tiny_backbone))
    assert isinstance(encoder, OnnxTextEncoder)
    expected = by_open_clip(encoder.name, TEXTS)
    np.testing.assert_allclose(encoder.encode_texts(TEXTS), expected, atol=1e-4)
    np.testing.assert_allclose(encoder.encode_texts([""]), expected[:1], atol=1e-4)
    assert not encoder.is_multilingual
    assert not backbones.load(str(tiny_backbone), "cpu").is_multilingual


@pytest.mark.parametrize(
    ("end_token", "shapes"),
    [("highest", [(2, 3), (1, 5)]), (9, [(2, 3), (1, 5)]), (None, [(2, 6), (1, 6)])],
)
def test_a_batch_is_cut_after_its_longest_text(end_token, shapes):
    ids, seen = np.array([[1, 4, 4, 4, 9, 0], [2, 9, 9, 9, 9, 9], [3, 4, 9, 0, 0, 0]]), []

    def tower(batch):
        seen.append(batch.shape)
        return batch[:, :1]

    assert encode_trimmed(tower, ids, end_token, 2).tolist() == [[1], [2], [3]]
    assert seen == shapes


def test_a_large_vocabulary_is_taken_for_many_languages(tmp_path):
    folder = save_variant(tmp_path, text={"vocab_size": 100_001})
    backbone = backbones.load(folder, "cpu")
    assert backbone.is_multilingual


def test_asking_for_a_text_encoder_imports_no_torch(tiny_backbone):
    script = f"""
import sys
from comparelearn import backbones
for name in (backbones.DEFAULT_BACKBONE, "hf-hub:a/b", "transformers:a/b"):
    backbones.has_text_encoder(name)
print(backbones.has_text_encoder({f"local-dir:{tiny_backbone}"!r}), "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True False\n"
