"""A pack's concepts are answered in the view that they were taught in."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from comparelearn import ComparelearnError, StoreError, Workspace
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.index import second_view
from comparelearn.engine.packs import save
from comparelearn.learners import Model
from comparelearn.store import Store
from comparelearn.store.tensor_file import read_tensor_file
from tests import drawings
from tests.engine.index.test_reclaiming import ranking
from tests.fixtures import make
from tests.store import released

pytestmark = pytest.mark.usefixtures("by_model")  # A pack has no labels to answer by.
PACK = released.FIXTURES / "pack-1"


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return make.save_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture
def wide():
    return make.widened(make.save_photos(Path("wide").absolute()))


@pytest.fixture
def new(backbone):
    return Workspace("new", backbone=backbone, precision="fp32")


def views(workspace):
    return Store(workspace.folder).read(lambda now: now.images.layers.views())


def test_a_new_workspace_keeps_the_frame_and_answers_an_old_pack_on_the_crop(new, wide, backbone):
    new.load_pack(PACK)
    new.index(wide)
    released.assert_answers(new, 5e-3)
    assert views(new) == {"crop": 30, "frame": None}
    plain = Workspace("plain", backbone=backbone, precision="fp32")
    plain.index(wide)
    like = wide / "red-bar-0.png"
    assert new.search(like=like) == plain.search(like=like)
    new.save_pack("again")
    plain.load_pack("again")
    released.assert_answers(plain, 5e-3)


def test_loading_resumes_and_takes_in_new_images(new, wide, monkeypatch):
    def interrupt(task, done, total):
        if task == "Embedding for the pack" and done == 16:
            raise KeyboardInterrupt

    def note(task, done, total):
        steps.extend([done] * (task == "Embedding for the pack"))

    steps, files = [], sorted(wide.glob("*.png"))
    monkeypatch.setattr(second_view, "_ROWS_A_COMMIT", 8)
    new.index(files[:20])
    with pytest.raises(KeyboardInterrupt):
        Workspace(new.folder, progress=interrupt).load_pack(PACK)
    assert new.concepts() == []
    new.index(wide)
    Workspace(new.folder, progress=note).load_pack(PACK)
    assert (steps[0], steps[-1]) == (16, 30)
    released.assert_answers(new, 5e-3)


def test_the_second_view_goes_with_its_last_attribute(new, wide):
    new.index(wide)
    files = set(new.folder.glob("data/*"))
    new.load_pack(PACK)
    new.load_pack(PACK, replace=True)
    new.forget("color")
    new.forget("shape")
    assert "crop" in views(new)
    new.forget("warm")
    assert {path.suffix for path in set(new.folder.glob("data/*")) ^ files} == {".safetensors"}
    new.undo()
    assert "crop" in views(new)
    new.forget("warm")
    second_view.embed_second_view(new._context, "crop")  # As a killed `load` leaves it.
    new.reclaim()
    assert set(new.folder.glob("data/*")) == files


def test_reclaim_and_reindex_keep_the_answers(new, wide):
    drawings.draw("red", "bar", 0).save("first.png")
    new.index("first.png")
    new.index(wide)
    new.load_pack(PACK)
    new.drop("first.png")
    assert new.reclaim().removed == 1
    released.assert_answers(new, 5e-3)
    assert new.reindex().embedded == 30
    released.assert_answers(new, 5e-3)
    assert views(new) == {"crop": 30, "frame": None}


def test_an_image_without_its_file_uses_the_features_that_it_has(new):
    photos = make.save_photos(Path("square"))  # So that both views are the same.
    new.index(photos)
    (photos / "red-bar-0.png").unlink()
    shutil.copy(photos / "blue-post-0.png", photos / "red-bar-1.png")
    assert "2 images have no file" in new.load_pack(PACK).notes[0]
    released.assert_answers(new, 5e-3)


def test_a_pack_loads_among_ready_embeddings_without_the_backbone(new, wide):
    new.index(wide)
    new.export("frame.npz")
    ready = Workspace("ready")
    ready.index(embeddings="frame.npz")
    ready.load_pack(PACK, "warm")
    np.savez("more.npz", paths=["/a.png"], embeddings=np.eye(1, 32))
    ready.index(embeddings="more.npz")
    assert len(ready.search("warm", top=0, threshold=0)) == 31


def test_an_index_that_a_load_overtakes_is_refused_rather_than_wrong(new, wide):
    def load(task, done, total):
        if task == "Embedding" and done == 1:
            Workspace(new.folder).load_pack(PACK)

    new.index(wide / "red-bar-0.png")
    (wide / "red-bar-0.png").touch()
    with pytest.raises(StoreError, match="Run it again"):
        Workspace(new.folder, progress=load).index(wide)
    new.index(wide)
    released.assert_answers(new, 5e-3)


def test_a_pack_cannot_move_to_another_backbone(new, wide, tiny_backbone):
    new.index(wide)
    new.load_pack(PACK, "warm")
    with pytest.raises(ComparelearnError, match="warm: came from a pack"):
        new.reindex(backbone=tiny_backbone)
    assert new.reindex(backbone=tiny_backbone, drop_missing=True).dropped_concepts == ["warm"]
    assert views(new) == {"frame": None}


@pytest.fixture
def with_regions(workspace, photos):
    """A pack whose model reads regions, and the answers of the same examples without any."""
    workspace.index(make.widened(photos))
    workspace.export("frame.npz")
    workspace.teach("red", like=sorted(photos.glob("red/*"))[:8])
    workspace.save_pack("pack")
    assert "regions" in json.loads(Path("pack/concepts.json").read_text())["layers"]
    ready = Workspace(shutil.copytree(workspace.folder, "ready"))
    np.savez("one.npz", paths=["/a.png"], embeddings=np.eye(1, 48), view="frame")
    ready.index(embeddings="one.npz")  # This refits it on the final layer.
    ready.drop("/a.png")
    assert ranking(ready, "red") != pytest.approx(ranking(workspace, "red"), abs=1e-3)
    return ranking(ready, "red")


@pytest.mark.parametrize("is_loaded_first", [False, True])
def test_ready_embeddings_get_the_model_of_the_final_layer(
    with_regions, tiny_backbone, is_loaded_first
):
    passed_on, other = (Workspace(name, backbone=tiny_backbone) for name in ("between", "other"))
    passed_on.index("photos/red/bar-0.png")
    passed_on.load_pack("pack")
    passed_on.save_pack("again")
    steps = [lambda: other.index(embeddings="frame.npz"), lambda: other.load_pack("again")]
    _, last = (step() for step in (steps[::-1] if is_loaded_first else steps))
    assert is_loaded_first or "answered from whole images" in last.notes[0]
    assert ranking(other, "red") == pytest.approx(with_regions, abs=1e-5)


def test_a_workspace_of_crops_answers_a_new_pack_on_the_frame(
    with_regions, workspace, photos, tiny_backbone
):
    old = released.crop_workspace("old", tiny_backbone, photos)
    expected = ranking(workspace, "red")
    (photos / "blue/bar-0.png").rename("away.png")
    old.load_pack("pack")
    tree = read_tensor_file(Path("pack/concepts.safetensors"), "pack")["models"][0]

    def crop(now):
        return now.images.features(np.array([now.images.listing(gone).row]), ["final"])

    gone = f"{photos}/blue/bar-0.png"
    second = Model.from_tree(tree["final_layer_models"]["red"])
    expected[Path(gone)] = second.outcomes(Store(old.folder).read(crop))["red"][0, 0]
    assert ranking(old, "red") == pytest.approx(expected, abs=1e-4)


def test_a_second_model_that_reveals_an_example_is_refused(with_regions, workspace, monkeypatch):
    def revealing(context, snapshot, attribute, fit=save.fit_on_final_layer):
        model, row = fit(context, snapshot, attribute), snapshot.examples.of("red")[0].row
        vector = snapshot.images.features(np.array([row]), ["final"])["final"][0]
        model.learner.attributes[0].detectors.weights[:, 0] = vector
        return model

    monkeypatch.setattr(save, "fit_on_final_layer", revealing)
    with pytest.raises(ComparelearnError, match="gives the embedding of an example away"):
        workspace.save_pack("revealing")


def test_a_model_that_reveals_a_region_is_refused(with_regions, workspace):
    with Store(workspace.folder).write() as now:
        red = now.concepts.attributes()["red"]
        tree, row = now.concepts.load_model(red.model_file), now.examples.of("red")[0].row
        region = now.images.features(np.array([row]), ["regions"])["regions"][0, 1]
        tree["state"]["attributes"][0]["regions"][1][:, 0] = region
        now.concepts.put_attribute(red, now.concepts.save_model(tree))
        Scorer().score(now, ["red"])
    with pytest.raises(ComparelearnError, match="gives the embedding of an example away"):
        workspace.save_pack("revealing")
