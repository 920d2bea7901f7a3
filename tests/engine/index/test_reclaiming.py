import shutil

import numpy as np
import pytest

from comparelearn import ComparelearnError, StoreError, Workspace
from comparelearn.store import Store
from tests.drawings import draw
from tests.engine.index.test_indexing import counts, exported


def ranking(workspace, query):
    return {hit.path: hit.probability for hit in workspace.search(query, top=0, threshold=0)}


def example_features(workspace):
    def read(snapshot):
        layers = snapshot.images.common_layers()
        return {
            (each.concept, each.path, layer): values.tolist()
            for name in snapshot.concepts.attributes()
            for each in snapshot.examples.of(name)
            for layer, values in snapshot.images.features(np.array([each.row]), layers).items()
        }

    return Store(workspace.folder).read(read)


def test_a_dropped_folder_leaves_the_results_and_returns_for_nothing(command, taught, photos):
    assert command.json("drop", "photos/red/", "photos/blue/bar-0.png") == {"dropped": 21}
    assert len(ranking(taught, "red")) == 39
    assert len(list(photos.rglob("*.png"))) == 60
    assert counts(taught.index(photos)) == (0, 39, 0, 0)
    assert counts(taught.index(photos, photos / "red", photos / "blue/bar-0.png")) == (0, 60, 0, 0)


def test_a_folder_can_be_dropped_when_it_is_gone_or_is_a_link(workspace, photos):
    (photos / "red/linked").symlink_to(photos / "blue")
    workspace.index(photos / "red", photos / "green")
    shutil.rmtree(photos / "green")
    assert workspace.drop("photos/green/", "photos/red/linked") == 40
    assert set(exported(workspace)) == {str(path) for path in photos.glob("red/*.png")}


def test_one_mistyped_folder_drops_nothing(taught, photos):
    with pytest.raises(ComparelearnError, match=r"Nothing is indexed under .*/re\."):
        taught.drop(photos / "blue", photos / "re")
    assert len(exported(taught)) == 60


def test_reclaiming_keeps_every_answer_and_every_example(command, taught, photos):
    taught.drop(photos / "blue")
    shutil.rmtree(photos / "blue")
    before = ranking(taught, "red or bar"), example_features(taught), taught.concepts()
    report = command.json("reclaim")
    # Of the 20 blue images, 12 are examples. Each has 48 + 128 features and 4 + 3 probabilities.
    assert report.pop("bytes_freed") >= 8 * (176 * 2 + 7 * 4)
    assert report == {"removed": 8, "kept": 52, "missing": 0, "expired_changes": 0}
    assert (ranking(taught, "red or bar"), example_features(taught), taught.concepts()) == before
    draw("blue", "bar", 50).save(photos / "new.png")
    assert counts(taught.index(photos)) == (1, 40, 0, 0)
    taught.teach("blue", like=photos / "new.png")
    assert [hit.path.name for hit in taught.search("blue")] == ["new.png"]


def test_an_unplugged_drive_is_reclaimed_only_on_request(workspace, photos, tmp_path):
    workspace.index(photos)
    photos.rename(tmp_path / "away")
    workspace.index(photos)
    report = workspace.reclaim()
    assert (report.removed, report.missing) == (0, 60)
    assert workspace.reclaim(missing=True).removed == 60
    (tmp_path / "away").rename(photos)
    assert counts(workspace.index(photos)) == (60, 0, 0, 0)


def test_reclaiming_among_ready_embeddings(workspace, photos):
    workspace.index(photos / "red")
    np.savez("ready.npz", paths=["/a/1.png", "/b/2.png"], embeddings=np.eye(2, 48))
    workspace.index(embeddings="ready.npz")
    workspace.drop("/a", photos / "red/bar-0.png")
    before = exported(workspace)
    assert workspace.reclaim().removed == 2
    np.testing.assert_equal(exported(workspace), before)
    workspace.index(photos / "blue")
    workspace.drop("/b")
    workspace.reclaim()
    layers = Store(workspace.folder).read(lambda snapshot: snapshot.images.common_layers())
    assert layers == ["final", "middle", "regions"]


def test_teaching_is_refused_rather_than_given_renumbered_rows(taught, photos, monkeypatch):
    from comparelearn.engine.teach import add_examples

    def rows_then_reclaim(context, paths, rows_of=add_examples.rows_of):
        rows = rows_of(context, paths)
        Workspace(taught.folder).reclaim()
        return rows

    taught.drop(photos / "blue")
    before = example_features(taught)
    monkeypatch.setattr(add_examples, "rows_of", rows_then_reclaim)
    with pytest.raises(StoreError, match="Run it again"):
        taught.teach("green", like=photos / "green")
    assert example_features(taught) == before
    assert taught.teach("green", like=photos / "green").concepts[0].examples == 20


def test_reclaiming_creates_no_workspace(command, tmp_path):
    assert "no workspace" in command.refusal("reclaim")
    assert not (tmp_path / ".comparelearn").exists()
