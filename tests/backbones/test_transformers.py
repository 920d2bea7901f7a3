"""Backbones from transformers, against what transformers itself gives."""

import shutil
import string
import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from benchmarks.samples import sample_photographs
from comparelearn import BackboneError, ComparelearnError, Workspace, backbones
from comparelearn.arrays import unit_rows
from comparelearn.backbones.onnx.text_encoder import OnnxTextEncoder
from comparelearn.inputs.images.decode import decode
from tests.backbones.test_backbones import smooth_picture
from tests.backbones.test_patches import key_attention
from tests.backbones.test_precision import assert_alike

SIGLIP = "google/siglip-base-patch16-224"


@pytest.fixture(scope="module", params=["CLIP", "Siglip"])
def folder(request, tmp_path_factory):
    import transformers

    kind, folder = request.param, tmp_path_factory.mktemp("transformers")
    pieces = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    pieces += ["<|startoftext|>", "<|endoftext|>"]
    transformers.CLIPTokenizer({p: n for n, p in enumerate(pieces)}, []).save_pretrained(folder)
    tower = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    text = {"vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53, "max_position_embeddings": 16}
    config = getattr(transformers, f"{kind}Config")(
        text_config=tower | text | {"num_hidden_layers": 1},
        vision_config=tower | {"image_size": 32, "patch_size": 8, "num_hidden_layers": 4},
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    square = {"height": 32, "width": 32}
    sizes = (
        {"size": {"shortest_edge": 32}, "crop_size": square} if kind == "CLIP" else {"size": square}
    )
    getattr(transformers, f"{kind}ImageProcessor")(**sizes).save_pretrained(folder)
    return folder


def assert_equals_transformers(source, image, tokens, text, least):
    import transformers

    model = transformers.AutoModel.from_pretrained(source)
    pixels = transformers.AutoImageProcessor.from_pretrained(source)(image, return_tensors="pt")
    with torch.no_grad():
        expected = model(input_ids=torch.tensor([tokens]), **pixels)
    backbone = backbones.load(str(source), "cpu")
    final = backbone.encode_images(np.stack([backbone.preprocess(image)]))["final"]
    assert np.vecdot(unit_rows(final), expected.image_embeds.numpy()) > least
    assert (
        np.vecdot(unit_rows(backbone.encode_texts([text])), expected.text_embeds.numpy()) > 0.9999
    )
    assert backbones.embedding_width(backbone.name) == final.shape[1]


def test_features_equal_those_of_transformers(folder):
    tokens = [52, 26, 3, 14, 32, *11 * [53]]  # a</w> d o g</w>
    assert_equals_transformers(folder, smooth_picture((96, 64)), tokens, "A  Dog", 0.999)


@torch.no_grad()
def test_the_middle_layer_and_clips_patches_equal_the_formulas(folder):
    import transformers

    model, picture = transformers.AutoModel.from_pretrained(folder), smooth_picture((32, 32))
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(picture, return_tensors="pt")
    states = model.vision_model(**pixels, output_hidden_states=True).hidden_states
    backbone = backbones.load(str(folder), "cpu")
    actual = backbone.encode_images(np.stack([picture]), patches=True)
    if model.config.model_type == "siglip":
        assert set(actual) == {"final", "middle"}
        np.testing.assert_allclose(actual["middle"], states[2].mean(dim=1), atol=1e-4)
        return
    middle = torch.cat([states[2][:, 0], states[2][:, 1:].mean(dim=1)], dim=1)
    np.testing.assert_allclose(actual["middle"], middle, atol=1e-4)
    block = model.vision_model.encoder.layers[-1]
    attention, normed = block.self_attn, block.layer_norm1(states[-2][0])
    attended = key_attention(attention.k_proj(normed), attention.v_proj(normed), heads=2)
    patches = model.visual_projection(
        model.vision_model.post_layernorm(attention.out_proj(attended))
    )
    np.testing.assert_allclose(
        actual["patches"][0], unit_rows(patches.view(4, 4, -1).numpy()), atol=1e-5
    )


@pytest.mark.slow
def test_both_towers_are_exported(folder):
    fast, exact = (backbones.load(str(folder), "cpu", each) for each in ("int8", "fp32"))
    pixels = np.stack([smooth_picture((32, 32))])
    assert_alike(fast.encode_images(pixels, True), exact.encode_images(pixels, True), 0.99)
    encoder, texts = backbones.load_text_encoder(str(folder)), ["a long text " * 9, "", "a dog"]
    assert isinstance(encoder, OnnxTextEncoder)
    expected = exact.model.get_text_features(exact.tokenize(texts)).pooler_output
    np.testing.assert_allclose(encoder.encode_texts(texts), expected, atol=1e-4)


def test_it_teaches_and_searches(folder, photos):
    workspace = Workspace(backbone=folder, precision="fp32")
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv")
    assert {hit.path.parent.name for hit in Workspace().search("green")} == {"green"}


def test_missing_weights_are_refused_rather_than_filled_at_random(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    weights = safetensors.torch.load_file(copy / "model.safetensors")
    del weights["vision_model.post_layernorm.weight"]
    safetensors.torch.save_file(weights, copy / "model.safetensors")
    with pytest.raises(BackboneError, match=r"lack vision_model\.post_layernorm"):
        backbones.load(str(copy))


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(BackboneError, match="bert model, and neither CLIP nor SigLIP"):
        backbones.load(str(tmp_path))


@pytest.mark.parametrize("typed", [SIGLIP, f"transformers:{SIGLIP}"])
def test_a_repository_needs_the_extra(typed, monkeypatch):
    assert backbones.resolve(typed) == f"transformers:{SIGLIP}"
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ComparelearnError, match=r"pip install '.\[transformers\]'"):
        backbones.load(typed)


@pytest.mark.accuracy
@pytest.mark.usefixtures("lasting_cache")
def test_real_siglip_equals_transformers_and_finds_photographs():
    photographs = [p for p in sample_photographs() if p.stem in ("chelsea", "coffee", "rocket")]
    workspace = Workspace(backbone=SIGLIP)
    workspace.index(photographs)
    for phrase, name in [("a kitten", "chelsea"), ("an espresso", "coffee")]:
        assert [hit.path.stem for hit in workspace.search(phrase)] == [name]
    tokens = [262, 266, 1304, 267, 262, 266, 1571, *57 * [1]]
    assert_equals_transformers(SIGLIP, decode(photographs[0]), tokens, "A photo of a dog.", 0.999)


def test_no_outside_service_is_asked_to_convert_old_weights(folder, monkeypatch):
    import transformers
    from transformers.modeling_utils import is_env_variable_true

    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    load, disabled = transformers.AutoModel.from_pretrained, []

    def noting(*arguments, **options):
        disabled.append(is_env_variable_true("DISABLE_SAFETENSORS_CONVERSION"))
        return load(*arguments, **options)

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", noting)
    backbones.load(str(folder))
    assert disabled == [True]


def test_loading_shows_no_bar_and_leaves_the_programs_own_bars_on(folder, capsys):
    import transformers

    transformers.logging.enable_progress_bar()
    capsys.readouterr()
    backbones.load(str(folder))
    assert "Loading weights" not in capsys.readouterr().err
    transformers.AutoModel.from_pretrained(folder)
    assert "Loading weights" in capsys.readouterr().err
