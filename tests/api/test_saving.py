import json
import pickle
import shutil

import numpy as np
import pytest
import safetensors.numpy
import torch
from PIL import ExifTags, Image

from comparelearn import BackboneError, ComparelearnError, StoreError
from comparelearn.api import ConceptModel, Embedder, load_examples
from comparelearn.learners import LEARNERS
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file
from comparelearn.training.lessons import Lesson
from tests import drawings

QUICK = {"rounds": 1, "steps": 5}


def model_of(learner, strategy=None):
    settings = QUICK if "rounds" in LEARNERS[learner].settings_type.model_fields else {}
    return ConceptModel(learner, strategy, settings, encode_texts=drawings.text_vectors)


@pytest.fixture
def saved(tmp_path):
    model = model_of("orthogonal")
    model.learn(drawings.synthetic(3, 0))
    model.save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("resumable", [True, False])
@pytest.mark.parametrize(
    ("learner", "strategy"), [*((name, None) for name in LEARNERS), ("linear", "sequential")]
)
def test_a_loaded_model_answers_as_the_saved_one(learner, strategy, resumable):
    model, test = model_of(learner, strategy), drawings.synthetic(1, 1)
    model.learn(drawings.synthetic(3, 0))
    model.save("model.safetensors", resumable)
    loaded = ConceptModel.load("model.safetensors")
    assert isinstance(loaded, torch.nn.Module)
    assert loaded.concepts == ["blue", "green", "red", "dots", "plain", "cone", "cube"]
    assert torch.equal(loaded(test.features), model(test.features))
    assert loaded.predict(test) == model.predict(test)
    assert len(list(loaded.parameters())) == len(list(model.parameters()))


def test_a_loaded_model_continues_as_if_it_had_never_stopped():
    train, model = drawings.synthetic(3, 0), model_of("orthogonal", "der++")
    first, second = (Lesson(w, train) for w in [*train.labels.vocabulary.attributes.values()][:2])
    model.learn(first)
    model.save("model.safetensors", resumable=True)
    loaded = ConceptModel.load("model.safetensors")
    for each in (model, loaded):
        each.learn(second)
    assert torch.equal(loaded(train), model(train))


@pytest.mark.parametrize("view", ["crop", "frame"])
def test_new_images_are_embedded_as_the_examples_were(photos, tiny_backbone, view):
    wide = photos / "wide.png"
    picture = Image.new("RGB", (60, 32), "blue")
    picture.paste(drawings.draw("red", "bar", 99), (14, 0))
    picture.save(wide)
    embedder, model = Embedder(tiny_backbone, view=view), ConceptModel()
    model.learn(load_examples(photos, "train", embedder=embedder))
    model.save("model.safetensors")
    loaded = ConceptModel.load("model.safetensors")
    expected = model(embedder.cached_features([str(wide)]))
    for inputs in (wide, [str(wide)], picture):
        torch.testing.assert_close(loaded(inputs), expected, atol=0.3, rtol=0.02)
    other = Embedder(tiny_backbone, view="crop" if view == "frame" else "frame")
    with pytest.raises(ComparelearnError, match="embedded otherwise"):
        loaded.evaluate(load_examples(photos, "test", embedder=other))
    assert loaded.predict([photos / "green/post-9.png", drawings.draw("red", "bar", 50)]) == [
        {"color": "green", "shape": "post"},
        {"color": "red", "shape": "bar"},
    ]


def test_an_open_picture_is_seen_as_its_file_is(tiny_backbone):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture = drawings.draw("red", "bar", 0).convert("RGBA")
    picture.putalpha(128)
    picture.save("turned.png", exif=exif)
    with Image.open("turned.png") as opened:
        of_file, of_picture = Embedder(tiny_backbone).features(["turned.png", opened])["final"]
    np.testing.assert_allclose(of_picture, of_file, atol=1e-5)


def test_the_backbone_may_move_but_not_change(photos, tiny_backbone, tmp_path):
    own, model = shutil.copytree(tiny_backbone, tmp_path / "own"), ConceptModel()
    model.learn(load_examples(photos, "train", embedder=Embedder(own)))
    model.save("model.safetensors")
    image = photos / "red/bar-9.png"
    drawings.save_tiny_clip(own, seed=1)
    with pytest.raises(BackboneError, match="other weights"):
        ConceptModel.load("model.safetensors").predict(image)
    moved = ConceptModel.load("model.safetensors", backbone=tiny_backbone)
    assert moved.predict(image) == [{"color": "red", "shape": "bar"}]
    with pytest.raises(ComparelearnError, match=r"absent\.png: cannot be read"):
        moved.predict([image, "absent.png"])
    with pytest.raises(ComparelearnError, match="not an image"):
        moved.predict(photos / "train.csv")


def test_files_of_other_kinds_are_refused_and_kept(saved, tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps({"weights": 1}))
    (tmp_path / "cut").write_bytes(saved.read_bytes()[:-100])
    safetensors.numpy.save_file({"weight": np.ones(3)}, tmp_path / "foreign")
    write_tensor_file(tmp_path / "concepts", "pack", {})
    model = ConceptModel.load(saved)
    for name in ("pickle", "cut", "foreign", "concepts"):
        with pytest.raises(StoreError, match=r"not a file of comparelearn|not a trained model"):
            ConceptModel.load(name)
        with pytest.raises(ComparelearnError, match="exists and is not a trained model"):
            model.save(name)
    for name in ("absent", tmp_path):
        with pytest.raises(StoreError, match="There is no file"):
            ConceptModel.load(name)
    model.save(saved)


def test_a_changed_weight_is_noticed(saved):
    content = bytearray(saved.read_bytes())
    content[-5] ^= 1
    saved.write_bytes(content)
    with pytest.raises(StoreError, match="checksum"):
        ConceptModel.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tree: tree.update(format=3), "format 3, from a newer"),
        (lambda tree: tree.pop("format"), "no format version"),
        (lambda tree: tree.update(backbone={"name": 3}), "'backbone' is wrong"),
        (lambda tree: tree["shapes"].update(final=[5]), "damaged"),
        (lambda tree: tree["learner"]["concepts"].pop(), "damaged"),
        (lambda tree: tree["learner"].update(learner="theirs"), "no learner named 'theirs'"),
    ],
)
def test_a_wrong_entry_is_named(saved, change, message):
    tree = read_tensor_file(saved, "a trained model")
    change(tree)
    write_tensor_file(saved, "a trained model", tree)
    with pytest.raises(ComparelearnError, match=message):
        ConceptModel.load(saved)


def test_the_file_is_safetensors_with_a_json_header(saved):
    with safetensors.safe_open(saved, "numpy") as file:
        assert json.loads(file.metadata()["comparelearn"])["tree"]["format"] == 2


def test_a_saved_model_holds_no_examples_unless_asked_and_says_so_if_continued(caplog):
    train, model = drawings.synthetic(3, 0), model_of("orthogonal", "even-replay")
    model.learn(train)
    model.save("shared")
    model.save("own", resumable=True)
    assert ConceptModel.load("own").learner.buffer_images() == len(train)
    shared = ConceptModel.load("shared")
    assert shared.learner.buffer_bytes() == 0
    shared.learn(train)
    assert "without its replay buffer" in caplog.text


def test_a_plain_state_dict_is_not_called_damaged():
    safetensors.numpy.save_file({"encoder.weight": np.ones(3)}, "multitask")
    with pytest.raises(StoreError, match="plain state dict, such as `run multitask` writes"):
        ConceptModel.load("multitask")
