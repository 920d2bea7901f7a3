"""A pack's concepts are answered in the view that they were taught in."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from comparelearn import ComparelearnError, StoreError, Workspace
from comparelearn.index import second_view
from comparelearn.store import Store
from tests import drawings
from tests.fixtures import make
from tests.store import released

PACK = released.FIXTURES / "pack-1"


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return make.save_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture
def wide():
    return released.widened(make.save_photos(Path("wide").absolute()))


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
    assert set(new.folder.glob("data/*")) == files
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
