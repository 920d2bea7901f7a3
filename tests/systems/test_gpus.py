"""GPUs that are too old, full, or lack an operator. One is emulated, and computes on the CPU."""

import json
import os

import numpy as np
import pytest
import torch
from PIL import Image

from comparelearn import BackboneError, Workspace, backbones
from comparelearn.backbones import devices
from comparelearn.backbones.clip import OpenClipBackbone
from comparelearn.backbones.views import ViewInputs, features_of
from comparelearn.engine.index import file_features
from comparelearn.engine.index.file_features import encode_files, identify
from comparelearn.experiments.multitask.experiment import MultiTaskExperiment
from comparelearn.utils import processes
from tests.backbones.test_precision import assert_alike, recorded_precision
from tests.drawings import draw
from tests.experiments.multitask import samples
from tests.experiments.multitask.test_run import COMMA, SMALL

TOO_OLD = RuntimeError(
    "CUDA error: no kernel image is available for execution on the device\nFor debugging consider"
)
FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
APPLE_FULL = RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB). Tried to allocate")
NO_OPERATOR = NotImplementedError(
    "The operator 'aten::_cdist_backward' is not currently implemented for the MPS device."
)
FAILURES = [
    ("start", TOO_OLD, "no kernel image"),
    ("move", FULL, "out of memory"),
    ("images", APPLE_FULL, "out of memory"),
    ("images", NO_OPERATOR, "newer torch"),
]


class Gpu:
    """Raises `errors[stage]` at that stage. Batches of up to `room` images pass all the same."""

    def __init__(self):
        self.errors, self.room, self.has_model, self.batches = {}, 0, False, []

    def check(self, stage):
        if stage in self.errors:
            raise self.errors[stage]


@pytest.fixture
def gpu(monkeypatch):
    gpu, device = Gpu(), torch.device("mps")
    ones, tensor_to, module_to = torch.ones, torch.Tensor.to, torch.nn.Module.to
    image_tower, text_tower = OpenClipBackbone.image_tower, OpenClipBackbone.text_tower

    def make(*size, **options):
        if options.get("device") == device:
            gpu.check("start")
            options["device"] = "cpu"
        return ones(*size, **options)

    def move_tensor(tensor, *where, **options):
        is_there = where and isinstance(where[0], torch.device) and where[0] == device
        return tensor if is_there else tensor_to(tensor, *where, **options)

    def move_model(model, *where, **options):
        if gpu.has_model and where == (torch.device("cpu"),):
            gpu.check("return")
        gpu.has_model = where == (device,)
        if gpu.has_model:
            gpu.check("move")
            return model
        return module_to(model, *where, **options)

    def embed_images(backbone, batch):
        if gpu.has_model:
            if len(batch) > gpu.room:
                gpu.check("images")
            gpu.batches.append(len(batch))
        return image_tower(backbone, batch)

    def embed_texts(backbone, tokens):
        if gpu.has_model:
            gpu.check("texts")
        return text_tower(backbone, tokens)

    monkeypatch.setattr(devices, "_may_have_gpu", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: device)
    monkeypatch.setattr(torch, "ones", make)
    monkeypatch.setattr(torch.Tensor, "to", move_tensor)
    monkeypatch.setattr(torch.nn.Module, "to", move_model)
    monkeypatch.setattr(OpenClipBackbone, "image_tower", embed_images)
    monkeypatch.setattr(OpenClipBackbone, "text_tower", embed_texts)
    return gpu


@pytest.fixture(scope="module")
def pixels():
    return np.stack([np.asarray(draw("red", "bar", n)) for n in range(12)])


@pytest.fixture(scope="module")
def on_cpu(tiny_backbone):
    return backbones.load(str(tiny_backbone), "cpu")


def test_a_gpu_that_works_is_used_in_half_precision(gpu, workspace, photos, caplog):
    workspace.index(photos / "red")
    assert (recorded_precision(workspace), sum(gpu.batches)) == ("fp16", 1 + 20)
    assert "CPU" not in caplog.text


def test_helper_processes_decode_as_threads_do(gpu, tiny_backbone, photos, monkeypatch):
    """With a broken file, a picture too large for a helper, and one whose features are known."""
    (photos / "broken.png").write_bytes(b"not a picture")
    draw("red", "bar", 0).resize((90, 40)).save(photos / "large.png")
    backbone, paths = backbones.load(str(tiny_backbone)), sorted(map(str, photos.rglob("*.png")))
    stored = {}

    def encoded(threads):
        files = [*map(identify, paths)]
        assert len([*encode_files(backbone, files, ["frame"], threads, stored.get)]) == len(paths)
        return [vars(each) for each in files]

    last = encoded(threads=1)[-1]
    stored[last["picture"]] = last["features"]
    expected = encoded(threads=1)
    monkeypatch.setattr(file_features, "_FILES_ON_THREADS", 0)
    monkeypatch.setattr(file_features, "PIXELS_AT_ONCE", 3 * 32 * 32)
    here, decode = [], file_features.decode_with_date
    monkeypatch.setattr(
        file_features, "decode_with_date", lambda file, **o: here.append(file) or decode(file, **o)
    )
    np.testing.assert_equal(encoded(threads=3), expected)
    assert sorted(file.name for file in here) == ["broken.png", "large.png"]
    assert expected[-1]["is_reused"]
    monkeypatch.setattr(processes, "_start", os._exit)  # Every helper dies as it starts.
    np.testing.assert_equal(encoded(threads=3), expected)


def test_the_cpu_clusters_the_patches_when_the_gpu_is_full(on_cpu, pixels):
    class Full(torch.Tensor):
        def __getitem__(self, _):
            raise FULL

    pictures = [ViewInputs(Image.fromarray(each), on_cpu.preprocess, ["frame"]) for each in pixels]
    outputs = on_cpu.encode_images(pixels, patches=True)
    on_gpu = outputs | {"patches": torch.from_numpy(outputs["patches"]).as_subclass(Full)}
    np.testing.assert_equal(*(features_of(pictures, each, None) for each in (on_gpu, outputs)))


@pytest.mark.parametrize(("stage", "error", "cause"), FAILURES)
def test_a_new_workspace_takes_the_cpu_and_its_precision(
    gpu, command, tiny_backbone, photos, stage, error, cause
):
    gpu.errors[stage] = error
    told = command("index", photos / "red", "--backbone", tiny_backbone, "--json")
    assert json.loads(told.out)["embedded"] == 20
    (note,) = (line for line in told.err.splitlines() if "Using the CPU" in line)
    assert cause in note
    assert recorded_precision(Workspace()) == "int8"


@pytest.mark.parametrize(("stage", "error", "cause"), FAILURES)
def test_a_named_device_is_never_replaced(gpu, command, tiny_backbone, photos, stage, error, cause):
    gpu.errors[stage] = error
    refusal = command.refusal("index", photos, "--backbone", tiny_backbone, "--device", "mps")
    assert cause in refusal
    assert "cpu" in refusal


@pytest.mark.parametrize(
    "error", [FULL, APPLE_FULL, RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling")]
)
def test_batches_are_halved_until_they_fit(on_cpu, gpu, tiny_backbone, pixels, error):
    expected = on_cpu.encode_images(pixels)
    gpu.errors["images"], gpu.room = error, 5
    assert_alike(backbones.load(str(tiny_backbone)).encode_images(pixels), expected, 0.99999)
    assert gpu.batches == [1, 3, 3, 3, 3]


@pytest.mark.parametrize("stage", ["images", "texts"])
def test_the_cpu_finishes_when_the_gpu_fills_up_later(
    on_cpu, gpu, tiny_backbone, pixels, caplog, stage
):
    images, texts = on_cpu.encode_images(pixels), on_cpu.encode_texts(["a dog"])
    backbone = backbones.load(str(tiny_backbone))
    gpu.errors[stage] = FULL
    assert_alike(backbone.encode_images(pixels), images, 0.99999)
    np.testing.assert_allclose(backbone.encode_texts(["a dog"]), texts, atol=1e-6)
    assert not gpu.has_model
    assert caplog.text.count("Using the CPU") == 1


def test_a_gpu_that_crashes_with_the_weights_gives_advice(gpu, tiny_backbone):
    crash = RuntimeError("CUDA error: an illegal memory access was encountered")
    gpu.errors = {"images": crash, "return": crash}
    with pytest.raises(BackboneError, match=r"cpu.*\n.*illegal memory access"):
        backbones.load(str(tiny_backbone))


def test_training_that_lacks_an_operator_gives_the_cpus_results(
    gpu, command, monkeypatch, tmp_path
):
    needles, train = samples.write_needles(tmp_path), MultiTaskExperiment._train_on

    def fragile(experiment, tasks, trial, context, device):
        if device.type != "cpu":
            raise NO_OPERATOR
        return train(experiment, tasks, trial, context, device)

    def run(out, *device, status=0):
        settings = COMMA, *SMALL, "methods=[baseline]", "training.epochs=1", *device
        return command(
            "run", "multitask", f"data={needles}", *settings, "--out", out, status=status
        )

    def scores(out):
        return json.loads((tmp_path / out / "results.json").read_text())["runs"][0]["splits"]

    monkeypatch.setattr(MultiTaskExperiment, "_train_on", fragile)
    assert "_cdist_backward" in run("named", "device=mps", status=2).err
    assert "Using the CPU" in run("automatic").err
    run("cpu", "device=cpu")
    assert scores("automatic") == scores("cpu")
