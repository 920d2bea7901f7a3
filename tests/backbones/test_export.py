"""Exports that fail, are interrupted or are damaged, and the workspaces that meet them."""

import errno
import functools
import importlib.metadata
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from comparelearn import BackboneError, Workspace, backbones
from comparelearn.backbones.onnx import cache, export, plain_towers
from comparelearn.backbones.onnx.text_encoder import OnnxTextEncoder
from comparelearn.utils.cache import digest, models_folder
from tests.backbones.test_precision import recorded_precision
from tests.drawings import draw
from tests.engine.index.test_indexing import exported


@pytest.fixture
def own_exports(tiny_backbone, tmp_path, monkeypatch):
    """A copy of the tiny backbone's exports, to be damaged."""
    backbones.load(str(tiny_backbone), "cpu", "int8")
    shared = cache.folder_of(backbones.resolve(str(tiny_backbone)), "image").parent
    monkeypatch.setenv("COMPARELEARN_MODELS", str(tmp_path / "models"))
    return shutil.copytree(shared, tmp_path / "models" / shared.parent.name / shared.name)


def export_here(backbone, folder):
    """Export the tower that `folder` is named for in this process, where mocks apply."""
    loaded = backbones.load(str(backbone), "cpu")
    cache.write(folder, functools.partial(export.export, loaded, folder.name))


def trace_with(patch, error):
    """Let the towers count as unusual ones, which are traced, and let the tracer fail."""
    patch.setattr(plain_towers, "_are_plain", lambda blocks: False)
    patch.setattr(torch.onnx, "export", Mock(side_effect=error))


def fail_both_exports(backbone, folder):
    with pytest.MonkeyPatch.context() as patch:
        trace_with(patch, torch.onnx.OnnxExporterError("odd"))
        export_here(backbone, folder / "image")
        export_here(backbone, folder / "text")


@pytest.mark.slow
def test_an_export_that_is_cut_short_is_made_again(tiny_backbone, own_exports):
    pixels = np.asarray(draw("red", "bar", 0))[None]
    before = backbones.load(str(tiny_backbone), "cpu", "int8").encode_images(pixels)
    (own_exports / "image/weights").unlink()
    (own_exports / "image/weights").write_bytes(b"cut")
    (outdated := own_exports.with_name("of-earlier-weights")).mkdir()
    (released := models_folder() / digest(4, backbones.resolve(str(tiny_backbone)))).mkdir()
    after = backbones.load(str(tiny_backbone), "cpu", "int8").encode_images(pixels)
    np.testing.assert_equal(after, before)
    assert not outdated.exists()
    assert not released.exists()


@pytest.mark.slow
def test_a_text_export_that_is_deleted_under_a_server_is_made_again(tiny_backbone, own_exports):
    encoder = backbones.load_text_encoder(str(tiny_backbone))
    shutil.rmtree(own_exports / "text")
    expected = backbones.load(str(tiny_backbone), "cpu").encode_texts(["a dog"])
    np.testing.assert_allclose(encoder.encode_texts(["a dog"]), expected, atol=1e-4)


def test_a_backbone_that_cannot_be_traced_stays_on_torch(tiny_backbone, own_exports):
    fail_both_exports(tiny_backbone, own_exports)
    assert backbones.load(str(tiny_backbone), "cpu", None).precision == "fp32"
    assert backbones.load_text_encoder(str(tiny_backbone)).encode_texts(["a"]).shape == (1, 48)
    with pytest.raises(BackboneError, match=r"(?s)odd.*Delete .*precision='fp32'"):
        backbones.load(str(tiny_backbone), "cpu", "int8")


@pytest.mark.slow
def test_a_failed_export_is_tried_again_with_other_libraries(
    tiny_backbone, own_exports, monkeypatch
):
    version = importlib.metadata.version
    with monkeypatch.context() as patch:
        patch.setattr(
            importlib.metadata, "version", lambda n: "0.1" if n == "onnxscript" else version(n)
        )
        fail_both_exports(tiny_backbone, own_exports)
        assert backbones.load(str(tiny_backbone), "cpu", None).precision == "fp32"
    assert backbones.load(str(tiny_backbone), "cpu", None).precision == "int8"
    assert isinstance(backbones.load_text_encoder(str(tiny_backbone)), OnnxTextEncoder)


def test_of_exports_that_name_no_versions_only_a_failed_one_is_redone(tmp_path):
    for manifest, is_kept in [({"problem": "odd"}, False), ({"fingerprint": "f"}, True)]:
        (tmp_path / "about.json").write_text(json.dumps(manifest | {"sizes": {}}))
        assert bool(cache.read_manifest(tmp_path)) == is_kept


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("cause", [OSError(errno.ENOSPC, "No space left"), MemoryError()])
def test_a_failure_of_the_machine_is_not_cached(tiny_backbone, monkeypatch, cause, wrapped):
    error = cause
    if wrapped:
        error = torch.onnx.OnnxExporterError("Failed to export")
        error.__cause__ = cause
    trace_with(monkeypatch, error)
    with pytest.raises(type(error)):
        export_here(tiny_backbone, Path("image"))
    assert not Path("image").exists()


@pytest.mark.parametrize("create", [Path.touch, Path.mkdir])
def test_weights_in_the_working_directory_do_not_disturb_an_export(tiny_backbone, create):
    create(Path("weights"))
    export_here(tiny_backbone, Path("image").absolute())
    assert cache.read_manifest(Path("image"))["cosine"] > 0.97
    assert sorted(os.listdir()) == ["image", "weights"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_exporter_stops_with_its_parent(tiny_backbone, tmp_path, monkeypatch, ending):
    monkeypatch.setenv("COMPARELEARN_MODELS", str(tmp_path / "models"))
    name = backbones.resolve(str(tiny_backbone))
    script = f"from comparelearn import backbones; backbones.load({name!r}, 'cpu', 'int8')"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as parent:
        while not cache.folder_of(name, "image").exists() and parent.poll() is None:
            time.sleep(0.01)
        parent.send_signal(ending)
        parent.stderr.read()  # The exporter shares this pipe, so it ends when both have gone.
    assert parent.returncode == -ending
    assert not cache.folder_of(name, "text").exists(), "the exporter went on to the next tower"
    assert backbones.load(name, "cpu", None).precision == "int8"


@pytest.fixture
def without_export(tiny_backbone, photos, monkeypatch, caplog):
    """A workspace whose red images were indexed while no export could be written."""
    with monkeypatch.context() as patch:
        patch.setenv("COMPARELEARN_MODELS", str(photos / "train.csv/models"))
        workspace = Workspace(backbone=tiny_backbone, device="cpu")
        assert workspace.index(photos / "red").embedded == 20
        assert "Embedding in fp32" in caplog.text
        assert Workspace(device="cpu").index(photos / "green").embedded == 20
    return workspace


def assert_embedded_in(precision, workspace, backbone, folder):
    reference = Workspace(f"in-{precision}", backbone=backbone, device="cpu", precision=precision)
    reference.index(folder)
    vectors = exported(workspace)
    for path, expected in exported(reference).items():
        np.testing.assert_array_equal(vectors[path], expected)


def test_a_workspace_moves_to_int8_once_the_export_works(without_export, tiny_backbone, photos):
    assert_embedded_in("fp32", without_export, tiny_backbone, photos / "red")
    assert Workspace(device="cpu").index(photos).embedded == 20
    assert_embedded_in("int8", without_export, tiny_backbone, photos / "blue")
    assert recorded_precision(without_export) == "int8"


def test_asking_for_fp32_after_a_failed_export_lasts(without_export, tiny_backbone, photos):
    Workspace(device="cpu", precision="fp32").index(photos / "blue/bar-0.png")
    Workspace(device="cpu").index(photos)
    assert recorded_precision(without_export) == "fp32"


def test_a_backbone_that_fails_the_accuracy_check_stays_in_fp32(
    without_export, own_exports, tiny_backbone, photos
):
    manifest = own_exports / "image/about.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"cosine": 0.9}))
    Workspace(device="cpu").index(photos)
    assert_embedded_in("fp32", without_export, tiny_backbone, photos / "blue")
    assert recorded_precision(without_export) == "fp32"


def test_inaccurate_patches_fail_the_accuracy_check(own_exports, tiny_backbone):
    manifest = cache.read_manifest(own_exports / "image")
    assert 0.97 < manifest["patch_cosine"] < 1
    (own_exports / "image/about.json").write_text(json.dumps(manifest | {"patch_cosine": 0.9}))
    assert backbones.load(str(tiny_backbone), "cpu", None).precision == "fp32"


def test_a_pack_made_before_the_export_works_is_in_fp32(without_export, photos):
    without_export.teach(labels=photos / "train.csv")
    without_export.save_pack("pack")
    (only_note,) = without_export.load_pack("pack", replace=True).notes
    assert "removed 72 labels" in only_note
    other = Workspace("other", backbone=without_export._context.name())
    other.load_pack("pack")
    assert recorded_precision(other) == "fp32"
