"""int8 and half precision, against the same backbone in full precision."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import onnx
import open_clip
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from comparelearn import Workspace, backbones
from comparelearn.arrays import unit_rows
from comparelearn.backbones import tokens
from comparelearn.backbones.onnx import runtime
from comparelearn.backbones.onnx.quantise import quantise
from comparelearn.backbones.onnx.text_encoder import OnnxTextEncoder
from comparelearn.store import Store
from tests.drawings import COLOURS, draw
from tests.engine.index.test_indexing import exported


def recorded_precision(workspace):
    return Store(workspace.folder).read(lambda snapshot: snapshot.images.backbone().precision)


@pytest.fixture(scope="module")
def pixels():
    return np.stack([np.asarray(draw(colour, "bar", n)) for colour in COLOURS for n in range(4)])


def assert_alike(actual, expected, least):
    for layer, values in expected.items():
        assert np.vecdot(unit_rows(actual[layer]), unit_rows(values)).min() > least


def test_int8_gives_both_layers_and_the_originals_fingerprint(tiny_backbone, pixels):
    fast, exact = (backbones.load(str(tiny_backbone), "cpu", each) for each in ("int8", "fp32"))
    assert (fast.fingerprint, fast.widths) == (exact.fingerprint, exact.widths)
    assert_alike(fast.encode_images(pixels), exact.encode_images(pixels), 0.999)


def test_a_vector_does_not_depend_on_its_batch(tiny_backbone, photos):
    together, alone = (Workspace(name, backbone=tiny_backbone) for name in ("together", "alone"))
    together.index(photos)
    for path in sorted(photos.glob("*/*-0.png")):
        alone.index(path)
    vectors = exported(together)
    for path, vector in exported(alone).items():
        np.testing.assert_array_equal(vector, vectors[path])


def test_half_precision_gives_the_features_of_full(tiny_backbone, pixels):
    half, exact = (backbones.load(str(tiny_backbone), None, each) for each in ("fp16", "fp32"))
    half.is_half = True  # Where there is no GPU, the CPU emulates it.
    actual, expected = half.encode_images(pixels), exact.encode_images(pixels)
    assert not np.array_equal(actual["final"], expected["final"])
    assert_alike(actual, expected, 0.9999)


@pytest.mark.parametrize("precision", backbones.PRECISIONS)
def test_a_workspace_keeps_its_precision_and_works_on_a_cpu(tiny_backbone, photos, precision):
    first = Workspace(backbone=tiny_backbone, precision=precision, device="cpu")
    first.index(photos / "red")
    later = Workspace(device="cpu")
    later.index(photos)
    fresh = Workspace("fresh", backbone=tiny_backbone, precision=precision, device="cpu")
    fresh.index(photos)
    assert recorded_precision(later) == precision
    vectors = exported(fresh)
    for path, vector in exported(later).items():
        np.testing.assert_allclose(vector, vectors[path], atol=2e-3)


def test_an_export_carries_its_precision(taught):
    taught.export("all.npz")
    (other := Workspace("other")).index(embeddings="all.npz")
    assert recorded_precision(other) == recorded_precision(taught)


def test_the_default_on_a_cpu_is_int8_and_another_precision_may_join_it(tiny_backbone, photos):
    workspace = Workspace(backbone=tiny_backbone, device="cpu")
    workspace.teach(labels=photos / "train.csv")
    assert Workspace(precision="fp32").evaluate(photos / "test.csv").mar["color"] == 1
    assert recorded_precision(workspace) == "int8"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--precision", "int4"], "int8, fp16, fp32"),
        (["--precision", "int8", "--device", "cuda"], "CPU"),
    ],
)
def test_an_impossible_precision_is_refused(command, photos, options, message):
    assert message in command.refusal("index", photos, *options)
    assert not Path(".comparelearn").exists()


def test_once_exported_neither_indexing_nor_a_phrase_imports_torch(tiny_backbone, photos, tmp_path):
    (taught := Workspace(backbone=tiny_backbone, device="cpu")).index(photos)
    taught.teach(labels=photos / "train.csv")
    draw("red", "bar", 77).save(photos / "new.png")
    script = f"""
import sys
from comparelearn import Workspace
workspace = Workspace(device="cpu")
assert workspace.index({str(photos)!r}).embedded == 1
assert workspace.search('red and "a dog"', threshold=0)
print("torch" in sys.modules)
"""
    (home := tmp_path / "home").mkdir()
    unset = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME")
    environment = {k: v for k, v in os.environ.items() if k not in unset} | {"HOME": str(home)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"False\n"
    assert not list(home.rglob("*onnxruntime*")), "onnxruntime has started its telemetry"


def test_exported_texts_equal_the_originals(tiny_backbone):
    texts = ["a dog", "naïve “café” &lt;3", "word " * 100]
    fast, exact = (
        backbones.load_text_encoder(str(tiny_backbone)),
        backbones.load(str(tiny_backbone)),
    )
    assert isinstance(fast, OnnxTextEncoder)
    np.testing.assert_allclose(fast.encode_texts(texts), exact.encode_texts(texts), atol=1e-4)


@pytest.fixture(scope="module")
def tokenizers():
    original = open_clip.SimpleTokenizer()
    return original, tokens.from_open_clip(original)


@given(st.text(st.characters(max_codepoint=0x36F) | st.sampled_from("' sд犬🐕\u2019"), max_size=40))
@example("ΟΔΟΣ ΣΟΦΟΣ.")
@example("<start_of_text>a <END_OF_TEXT> dog")
def test_the_portable_tokenizer_equals_open_clips(tokenizers, text):
    original, portable = tokenizers
    np.testing.assert_array_equal(tokens.token_ids(portable, [text]), original([text]))


def test_quantising_is_accurate_despite_an_outlier_channel_and_token(tmp_path):
    rng, helper = np.random.default_rng(0), onnx.helper
    weights, bias = rng.normal(size=(256, 64)).astype("f"), rng.normal(size=64).astype("f")
    weights[0] /= 100
    inputs = np.abs(rng.normal(size=(5, 20, 256))).astype("f")
    inputs[:, :, 0] *= 100
    inputs[-1, 0] *= 1000  # The calibration never sees this.
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "w", "b"], ["y"], transB=1)],
        "layer",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [20, 256])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [20, 64])],
        [onnx.numpy_helper.from_array(*each) for each in ((weights.T, "w"), (bias, "b"))],
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), tmp_path / "in.onnx")
    quantise(tmp_path / "in.onnx", [{"x": each} for each in inputs[:-1]], tmp_path / "out.onnx")
    (actual,) = runtime.open_session(tmp_path / "out.onnx").run(None, {"x": inputs[-1]})
    assert_alike({"y": actual}, {"y": inputs[-1] @ weights + bias}, 0.999)


def test_a_batch_that_overflows_or_is_too_large_for_the_gpu_is_redone(tiny_backbone, pixels):
    backbone = backbones.load(str(tiny_backbone), "cpu", "fp16")
    expected, tower = backbone.encode_images(pixels), backbone.image_tower

    def fragile(batch):
        if len(batch) > 5:
            raise torch.OutOfMemoryError
        factor = np.inf if torch.is_autocast_enabled("cpu") else 1
        return {layer: values * factor for layer, values in tower(batch).items()}

    backbone.is_half, backbone.image_tower = True, fragile
    assert_alike(backbone.encode_images(pixels), expected, 0.99999)


def test_an_embedding_that_is_not_finite_is_never_stored(workspace, photos, monkeypatch):
    with monkeypatch.context() as patch:
        broken = Mock(return_value={"final": np.full((1, 48), np.nan)})
        patch.setattr(runtime.Int8Backbone, "encode_images", broken)
        report = Workspace(backbone=workspace._context.name(), precision="int8").index(
            photos / "red"
        )
    assert (report.embedded, len(report.skipped)) == (0, 20)
    assert workspace.index(photos / "red").embedded == 20


def test_a_large_jpeg_decoded_small_gives_the_same_vector(tiny_backbone, tmp_path):
    draw("red", "bar", 0).resize((3000, 2000), Image.Resampling.BICUBIC).save("large.jpg")
    vectors = []
    for precision in ("int8", "fp32"):
        workspace = Workspace(precision, backbone=tiny_backbone, precision=precision)
        workspace.index("large.jpg")
        vectors += exported(workspace).values()
    assert np.vecdot(*unit_rows(np.stack(vectors))) > 0.999
