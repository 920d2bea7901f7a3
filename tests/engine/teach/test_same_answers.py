"""The same examples on the same index give the same answers, however they came."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from comparelearn import Workspace


def chances(workspace, word="mine"):
    hits = workspace.search(word, top=0, threshold=0)
    return np.array([hit.probability for hit in sorted(hits, key=lambda hit: hit.path)])


@pytest.fixture
def labelled(photos):
    likes, unlikes = sorted(photos.glob("red/*-[0-3].png")), sorted(photos.glob("*e*n/*-[01].png"))
    return [*((path, True) for path in likes), *((path, False) for path in unlikes)]


def by_likes(workspace, rows):
    likes, unlikes = ([path for path, holds in rows if holds is side] for side in (True, False))
    workspace.teach("mine", like=likes, unlike=unlikes)


def by_table(workspace, rows):
    lines = [f"{path},{'yes' if holds else 'no'},{path.parent.name}" for path, holds in rows]
    Path("labels.csv").write_text("\n".join(["file,mine,other", *lines]))
    workspace.teach(labels="labels.csv")


def by_clicks(workspace, rows):
    for path, holds in rows:
        workspace.mark("mine", **{"like" if holds else "unlike": path})


@pytest.mark.parametrize("seed", range(3))
def test_the_route_and_the_order_do_not_matter(workspace, photos, labelled, tiny_backbone, seed):
    workspace.index(photos)
    by_likes(workspace, labelled)
    rng, other = np.random.default_rng(seed), Workspace("other", backbone=tiny_backbone)
    for folder in rng.permutation(sorted(photos.glob("*/"))):
        other.index(folder)
    rows = [labelled[0], *(labelled[n] for n in 1 + rng.permutation(len(labelled) - 1))]
    for number, route in enumerate(rng.permutation([by_likes, by_table, by_clicks])):
        route(other, [labelled[0], labelled[-1], *rows[number::3]])
    np.testing.assert_allclose(chances(other), chances(workspace), atol=1e-5)


def test_index_teaches_again_once_it_has_changed(workspace, photos, labelled, tiny_backbone):
    workspace.index(photos)
    by_likes(workspace, labelled)
    early = Workspace("early", backbone=tiny_backbone)
    early.index(photos / "green")
    by_likes(early, labelled)
    assert early.index(photos).taught_again == ["mine"]
    np.testing.assert_allclose(chances(early), chances(workspace), atol=1e-5)
    assert early.index(photos).taught_again == []


def test_drop_teaches_again_too(workspace, photos, labelled, tiny_backbone):
    workspace.index(photos)
    by_likes(workspace, labelled)
    workspace.drop(photos / "blue")
    fewer = Workspace("fewer", backbone=tiny_backbone)
    fewer.index(photos / "red", photos / "green")
    by_likes(fewer, labelled)
    np.testing.assert_allclose(chances(workspace), chances(fewer), atol=1e-5)


def test_a_small_change_waits_until_a_concept_is_taught_by_its_name(workspace, photos, labelled):
    held_back = shutil.move(photos / "blue/bar-9.png", "bar-9.png")
    workspace.index(photos)
    by_likes(workspace, labelled)
    shutil.move(held_back, photos / "blue")
    assert workspace.index(photos).taught_again == []
    before = chances(workspace)
    workspace.teach("mine")
    after = chances(workspace)
    workspace.forget("mine")
    by_likes(workspace, labelled)
    np.testing.assert_allclose(after, chances(workspace), atol=1e-5)
    assert np.abs(after - before).max() > 1e-5


def test_likes_keep_their_model_when_nothing_else_is_left_to_compare_with(workspace, photos):
    workspace.index(photos)
    workspace.teach("mine", like=photos / "red")
    workspace.drop(photos / "green", photos / "blue")
    assert len(workspace.search("mine", top=0)) == 20


def test_ready_embeddings_are_taught_with_no_backbone_at_hand(
    workspace, photos, labelled, monkeypatch, caplog
):
    workspace.index(photos)
    workspace.export("index.npz")
    with np.load("index.npz") as file:
        paths, embeddings = file["paths"], np.pad(file["embeddings"], ((0, 0), (0, 512 - 48)))
    np.savez("ready.npz", paths=paths, embeddings=embeddings)
    monkeypatch.setattr("comparelearn.backbones.has_text_encoder", lambda name: False)
    for loader in ("load", "load_text_encoder"):
        monkeypatch.delattr(f"comparelearn.backbones.{loader}")
    ready = Workspace("ready", backbone="fast")
    ready.index(embeddings="ready.npz")
    by_likes(ready, labelled)
    assert {hit.path for hit in ready.search("mine", top=0)} == set(photos.glob("red/*"))
    assert "without their names" in caplog.text
