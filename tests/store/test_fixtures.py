"""Files that earlier releases wrote must keep opening, and keep their answers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from comparelearn import Workspace
from comparelearn.api import ConceptModel
from comparelearn.engine.concepts import refresh
from comparelearn.experiments.trial import Checkpoint
from tests.by_model import labels_ignored
from tests.fixtures import make
from tests.store.released import FIXTURES, assert_answers, copy


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return make.save_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(params=[1, 2, 3, 4])
def version(request):
    return request.param


@pytest.fixture
def released(version):
    return copy("released", version)


@pytest.fixture
def photos(version):
    square = make.save_photos(Path("photos"))
    return square if version == 1 else make.widened(square)


def test_the_workspace_answers_without_its_backbone_or_images(released, version):
    workspace = Workspace(released)
    assert_answers(workspace, 2e-6, version)
    assert {info.name: (info.examples, info.learner) for info in workspace.concepts()} == {
        **dict.fromkeys(make.COLOURS, (6, "discriminant")),
        **dict.fromkeys(make.BOXES, (9, "orthogonal")),
        "warm": (5, "discriminant"),
    }


def test_the_workspace_goes_on_indexing_and_learning(
    released, version, backbone, photos, monkeypatch
):
    # Another Pillow may save other bytes, which would count as another index.
    monkeypatch.setattr(refresh, "_MOST_CHANGE", 1)
    workspace = Workspace(released, backbone=backbone)
    workspace.drop(make.HOME / "photos")
    assert workspace.reclaim().removed > 0
    assert workspace.index(photos).embedded > 0
    assert_answers(workspace, 5e-3, version)
    workspace.teach("bar", like=photos / "red-bar-4.png")
    hits = workspace.search("bar", top=15, threshold=0)
    assert all("bar" in hit.path.name for hit in hits)


def test_the_next_index_fits_the_default_model_again(released, backbone, photos):
    workspace = Workspace(released, backbone=backbone)
    workspace.drop(make.HOME / "photos")
    assert {"color", "warm"} <= {*workspace.index(photos).taught_again}
    with labels_ignored():
        assert {hit.path.name[:3] for hit in workspace.search("red", top=0)} == {"red"}
    assert workspace.index(photos).taught_again == []


def test_the_history_can_be_undone_without_the_backbone_or_images():
    workspace = Workspace(copy("released", 3))
    assert [each.action for each in workspace.history()] == [*["teach"] * 4, "forget"]
    assert workspace.undo().added == 11
    assert [each.holds for each in workspace.examples("cold")] == [*[True] * 10, False]


@pytest.mark.parametrize("version", [1, 2, 4])
def test_the_pack_gives_its_workspaces_answers(version, backbone, photos):
    workspace = Workspace("new", backbone=backbone)
    workspace.load_pack(FIXTURES / f"pack-{version}")
    workspace.index(photos)
    assert_answers(workspace, 5e-3, version)


def test_queued_marks_are_fitted():
    shutil.copy(FIXTURES / "marks-1.sqlite", (folder := copy("released", 4)) / "marks.sqlite")
    workspace = Workspace(folder)
    assert "red-bar-1.png" in [each.path.name for each in workspace.examples("warm")]
    assert [each.holds for each in workspace.marked_images("dull")] == [False]
    assert workspace.status().queued_marks == 0


@pytest.mark.parametrize("learner", ["discriminant", "orthogonal"])
def test_the_saved_model_keeps_its_answers(learner):
    model = ConceptModel.load(FIXTURES / f"model-1-{learner}.safetensors")
    expected = json.loads((FIXTURES / "model-1.json").read_text())[learner]
    np.testing.assert_allclose(model.predict_proba(make.examples()), expected, atol=1e-4)


def test_the_checkpoint_answers_and_resumes():
    file = shutil.copy(FIXTURES / "checkpoint-1.safetensors", "part.safetensors")
    training, examples = make.training_run(Checkpoint(Path(file))), make.examples()
    expected = np.array(json.loads((FIXTURES / "checkpoint-1.json").read_text()))
    assert len(training.accuracy_matrix) == 2
    assert training.learner.scores(examples.features) == pytest.approx(expected, abs=1e-4)
    training.run(examples)
    assert training.learner.trainer.lessons_done == 3
    assert np.mean(training.accuracy_matrix[2]) > 0.7
