"""Ready embeddings stream in parts, which must not show in the result."""

import numpy as np
import pytest

from comparelearn import ComparelearnError, Workspace
from comparelearn.engine.index import import_embeddings
from comparelearn.engine.search import scan
from comparelearn.store import Store
from tests.drawings import draw
from tests.engine.index.test_indexing import counts, exported


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(import_embeddings, "_ROWS_AT_ONCE", 7)
    monkeypatch.setattr(import_embeddings, "_PARTS_A_COMMIT", 2)
    monkeypatch.setattr(scan, "_NUMBERS_AT_ONCE", 1)


def made_up(count):
    vectors = np.random.default_rng(0).normal(size=(count, 512)).astype(np.float16)
    return [f"/photos/{number:04}.jpg" for number in range(count)], vectors


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(("order", "dtype"), [("C", "<f4"), ("F", "<f8"), ("C", ">f2")])
def test_every_layout_gives_the_same_index(save, order, dtype):
    paths, vectors = made_up(30)
    save("ready.npz", paths=paths, embeddings=np.array(vectors, dtype, order=order))
    workspace = Workspace(backbone="fast")
    assert counts(workspace.index(embeddings="ready.npz")) == (30, 0, 0, 0)
    np.testing.assert_array_equal(list(exported(workspace).values()), vectors)
    assert counts(workspace.index(embeddings="ready.npz")) == (0, 30, 0, 0)


def test_damage_near_the_end_is_found_before_anything_is_stored(tmp_path):
    paths, vectors = made_up(30)
    np.savez("ready.npz", paths=paths, embeddings=vectors)
    content = (tmp_path / "ready.npz").read_bytes()
    (tmp_path / "ready.npz").write_bytes(content.replace(vectors[-1].tobytes(), bytes(1024)))
    with pytest.raises(ComparelearnError, match="damaged"):
        Workspace(backbone="fast").index(embeddings="ready.npz")
    assert not (tmp_path / ".comparelearn").exists()


@pytest.mark.slow
def test_a_search_over_many_chunks_equals_sorting_what_describe_says(monkeypatch):
    monkeypatch.setattr(import_embeddings, "_ROWS_AT_ONCE", 1000)
    paths, vectors = made_up(2500)
    np.savez("ready.npz", paths=paths, embeddings=vectors)
    workspace = Workspace(backbone="fast")
    workspace.index(embeddings="ready.npz")
    workspace.teach("wanted", like=paths[:5])
    chances = {each.path: each.concepts["wanted"] for each in workspace.describe(paths)}
    everything = workspace.search("wanted", top=0, threshold=0)
    assert [hit.probability for hit in everything] == pytest.approx(
        sorted(chances.values(), reverse=True), abs=1e-5
    )
    assert [hit.probability for hit in everything] == pytest.approx(
        [chances[hit.path] for hit in everything], abs=1e-5
    )
    assert workspace.search("wanted", top=30, threshold=0) == everything[:30]


def test_the_last_row_of_a_repeated_path_wins_every_time():
    paths, vectors = made_up(20)
    np.savez("ready.npz", paths=[paths[1], *paths[1:-1], paths[1]], embeddings=vectors)
    workspace = Workspace(backbone="fast")
    for embedded in (18, 0):
        assert workspace.index(embeddings="ready.npz").embedded == embedded
        np.testing.assert_array_equal(exported(workspace)[paths[1]], vectors[-1])


def layers_of(workspace):
    workspace.export("layers.npz")
    with np.load("layers.npz") as file:
        return {name: file[name] for name in ("embeddings", "middle") if name in file}


def test_an_export_carries_the_middle_layer_to_a_network_in_another_workspace(workspace, photos):
    workspace.index(photos)
    original, other = layers_of(workspace), Workspace("other")
    other.index(embeddings="layers.npz")
    np.testing.assert_array_equal(layers_of(other)["middle"], original["middle"])
    other.teach(labels=photos / "train.csv", learner="orthogonal")
    [attribute, _] = Store(other.folder).read(lambda now: [*now.concepts.attributes().values()])
    tree = Store(other.folder).read(lambda now: now.concepts.load_model(attribute.model_file))
    assert tree["layers"] == ["final", "middle"]

    draw("red", "post", 50).save(photos / "red/later.png")
    other.index(photos / "red")
    other.drop(photos / "blue")
    other.reclaim()
    assert other.search("red", top=1)[0].path.parent.name == "red"
    kept = layers_of(other)["middle"]
    assert len(kept) == 41
    assert (kept[:, None] == original["middle"]).all(axis=2).any(axis=1).sum() == 40

    np.savez("plain.npz", paths=["/a.png"], embeddings=np.eye(1, 48))
    other.index(embeddings="plain.npz")
    assert [*layers_of(other)] == ["embeddings"]
    assert other.search("red", top=1)


def test_a_wrong_middle_layer_is_refused_or_skipped():
    (paths, vectors), middle = made_up(10), np.ones((10, 6))
    np.savez("short.npz", paths=paths, embeddings=vectors, middle=middle[1:])
    with pytest.raises(ComparelearnError, match=r"`middle` is float64 \(9, 6\)"):
        Workspace(backbone="fast").index(embeddings="short.npz")
    middle[3, 0] = np.nan
    np.savez("ready.npz", paths=paths, embeddings=vectors, middle=middle)
    assert counts(Workspace(backbone="fast").index(embeddings="ready.npz")) == (9, 0, 0, 1)
    np.savez("wide.npz", paths=["/a.png"], embeddings=np.eye(1, 512), middle=np.ones((1, 7)))
    with pytest.raises(ComparelearnError, match=r"6 numbers in .*, and 7 in the new"):
        Workspace(backbone="fast").index(embeddings="wide.npz")
