"""Ready embeddings stream in parts, which must not show in the result."""

import numpy as np
import pytest

from comparelearn import ComparelearnError, Workspace
from comparelearn.index import import_embeddings
from comparelearn.search import ranking
from tests.index.test_indexing import counts, exported


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(import_embeddings, "_ROWS_AT_ONCE", 7)
    monkeypatch.setattr(import_embeddings, "_PARTS_A_COMMIT", 2)
    monkeypatch.setattr(ranking, "_NUMBERS_AT_ONCE", 1)


def made_up(count):
    vectors = np.random.default_rng(0).normal(size=(count, 512)).astype(np.float16)
    return [f"/photos/{number:04}.jpg" for number in range(count)], vectors


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(("order", "dtype"), [("C", "<f4"), ("F", "<f8"), ("C", ">f2")])
def test_every_layout_gives_the_same_index(save, order, dtype):
    paths, vectors = made_up(30)
    save("ready.npz", paths=paths, embeddings=np.array(vectors, dtype, order=order))
    workspace = Workspace()
    assert counts(workspace.index(embeddings="ready.npz")) == (30, 0, 0, 0)
    np.testing.assert_array_equal(list(exported(workspace).values()), vectors)
    assert counts(workspace.index(embeddings="ready.npz")) == (0, 30, 0, 0)


def test_damage_near_the_end_is_found_before_anything_is_stored(tmp_path):
    paths, vectors = made_up(30)
    np.savez("ready.npz", paths=paths, embeddings=vectors)
    content = (tmp_path / "ready.npz").read_bytes()
    (tmp_path / "ready.npz").write_bytes(content.replace(vectors[-1].tobytes(), bytes(1024)))
    with pytest.raises(ComparelearnError, match="damaged"):
        Workspace().index(embeddings="ready.npz")
    assert not (tmp_path / ".comparelearn").exists()


def test_a_search_over_many_chunks_equals_sorting_what_describe_says(monkeypatch):
    monkeypatch.setattr(import_embeddings, "_ROWS_AT_ONCE", 1000)
    paths, vectors = made_up(2500)
    np.savez("ready.npz", paths=paths, embeddings=vectors)
    workspace = Workspace()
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
    workspace = Workspace()
    for embedded in (18, 0):
        assert workspace.index(embeddings="ready.npz").embedded == embedded
        np.testing.assert_array_equal(exported(workspace)[paths[1]], vectors[-1])
