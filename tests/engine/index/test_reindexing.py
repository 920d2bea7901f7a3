"""`reindex` gives what indexing and teaching afresh would, and loses nothing unasked."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pytest

from comparelearn import ComparelearnError, DroppedExample, Workspace
from comparelearn.engine.index import committer
from comparelearn.learners import LEARNERS
from comparelearn.store import Store
from tests import drawings
from tests.engine.index.test_indexing import counts, exported
from tests.engine.index.test_reclaiming import ranking
from tests.fixtures import make
from tests.store import released


@pytest.fixture
def old(tiny_backbone, photos):
    """Taught on centre crops, where the command line looks by default."""
    workspace = released.crop_workspace(
        ".comparelearn", tiny_backbone, make.widened(photos), "fp32"
    )
    workspace.teach(labels=photos / "train.csv")
    return workspace


def afresh(backbone, photos, **options):
    workspace = Workspace("fresh", backbone=backbone, precision="fp32")
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv", **options)
    return workspace


def assert_alike(actual, expected):
    assert actual.concepts() == expected.concepts()
    vectors, wanted = exported(actual), exported(expected)
    assert vectors.keys() == wanted.keys()
    for path, vector in vectors.items():
        assert vector == pytest.approx(wanted[path], abs=5e-3)
    for query in ("red", "bar", '"a thing"'):
        assert ranking(actual, query) == pytest.approx(ranking(expected, query), abs=5e-3)


def examples(workspace):
    def read(now):
        taught = now.concepts.attributes()
        return {(e.concept, e.path, e.holds) for name in taught for e in now.examples.of(name)}

    return Store(workspace.folder).read(read)


def an_example(workspace):
    return Path(min(path for concept, path, _ in examples(workspace) if concept.word == "red"))


def test_an_old_workspace_becomes_a_new_one(old, photos, tiny_backbone, command):
    before = examples(old)
    assert command.json("reindex") == {
        **{"embedded": 60, "unchanged": 0, "missing": 0, "skipped": []},
        **{"dropped_examples": [], "dropped_embeddings": [], "dropped_concepts": []},
        **{"passed_over": {}, "removed": 0, "taught_again": ["color", "shape"]},
    }
    assert examples(old) == before
    assert_alike(old, afresh(tiny_backbone, photos))
    record = Store(old.folder).read(lambda now: now.images.backbone())
    assert (record.view, record.precision) == ("frame", "fp32")
    assert counts(old.index(photos)) == (0, 60, 0, 0)
    assert not (old.folder / "reindex").exists()


def test_it_moves_to_another_backbone_under_an_open_workspace(old, photos, tiny_backbone, tmp_path):
    other = drawings.save_tiny_clip(tmp_path / "other", seed=1)
    ranking(old, '"a thing"')  # Loads the old text encoder.
    mover = Workspace(old.folder, backbone=tiny_backbone)
    mover.reindex(backbone=other, precision="fp32")
    fresh = afresh(other, photos)
    assert_alike(old, fresh)
    assert_alike(mover, fresh)


def test_a_shared_network_starts_afresh(tiny_backbone, photos, monkeypatch):
    kind = LEARNERS["orthogonal"]
    monkeypatch.setattr(kind, "settings_type", functools.partial(kind.settings_type, steps=5))
    old = released.crop_workspace("old", tiny_backbone, make.widened(photos), "fp32")
    old.teach(labels=photos / "train.csv", learner="orthogonal")
    old.reindex()
    assert_alike(old, afresh(tiny_backbone, photos, learner="orthogonal"))


def test_it_resumes_and_the_old_state_answers_meanwhile(old, photos, tiny_backbone, monkeypatch):
    def interrupt(task, done, total):
        if task == "Embedding" and done == 10:
            raise KeyboardInterrupt

    before = ranking(old, "red")
    monkeypatch.setattr(committer, "_COMMIT_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        Workspace(progress=interrupt).reindex()
    assert ranking(old, "red") == before
    assert counts(old.reindex()) == (50, 10, 0, 0)
    assert_alike(old, afresh(tiny_backbone, photos))


def test_it_takes_in_what_others_write_meanwhile(old, photos, tiny_backbone):
    def change(workspace):
        workspace.index("new.png")
        workspace.drop(photos / "blue")
        workspace.teach("red", like="outside.png")
        workspace.reclaim()

    def write(task, done, total):
        if task == "Embedding" and done == total:
            passes.append(total)
            if len(passes) == 2:  # The examples are embedded first, and then the rest.
                change(old)

    passes = []
    drawings.draw("red", "bar", 50).save("new.png")
    drawings.draw("red", "post", 51).save("outside.png")
    Workspace(progress=write).reindex()
    fresh = afresh(tiny_backbone, photos)
    change(fresh)
    fresh.reindex()
    assert str(Path("new.png").absolute()) in exported(old)
    assert_alike(old, fresh)


@pytest.mark.parametrize("harm", [Path.unlink, drawings.draw("blue", "bar", 99).save])
def test_an_example_without_its_file_is_dropped_only_on_request(old, command, harm):
    path, before, answers = an_example(old), examples(old), ranking(old, "red")
    harm(path)
    refusal = command.refusal("reindex")
    assert str(path) in refusal
    assert "--drop-missing" in refusal
    assert (examples(old), ranking(old, "red")) == (before, answers)
    report = old.reindex(drop_missing=True)
    assert DroppedExample(path, "red", True) in report.dropped_examples
    assert (len(report.dropped_examples), report.missing) == (2, not path.exists())
    assert examples(old) == {each for each in before if each[1] != str(path)}


def test_an_example_is_found_under_any_listed_path(old, photos):
    path, before = an_example(old), examples(old)
    unlabelled = {*map(str, photos.rglob("*.png"))} - {each[1] for each in before}
    path.replace(min(unlabelled))
    report = old.reindex()
    assert (report.dropped_examples, report.missing, examples(old)) == ([], 1, before)


def test_a_concept_goes_with_its_last_like(old, photos):
    shutil.move(photos / "blue", "away")
    report = old.reindex(drop_missing=True)
    assert (report.dropped_concepts, report.missing) == (["blue"], 20)
    assert [each.name for each in old.concepts()] == ["green", "red", "bar", "post"]
    shutil.move("away", photos / "blue")
    assert counts(old.index(photos)) == (20, 40, 0, 0)


def test_ready_embeddings_are_replaced_by_their_files(old, photos, tiny_backbone):
    old.export("all.npz")
    ready = Workspace("ready")
    ready.index(embeddings="all.npz")
    ready.teach(labels=photos / "train.csv")
    np.savez("more.npz", paths=["/elsewhere/a.png"], embeddings=np.eye(1, 48))
    ready.index(embeddings="more.npz")
    with pytest.raises(ComparelearnError, match=r"1 of .*\n  /elsewhere/a.png: an imported"):
        ready.reindex()
    assert ready.reindex(drop_missing=True).dropped_embeddings == [Path("/elsewhere/a.png")]
    assert_alike(ready, afresh(tiny_backbone, photos))


def test_a_ready_example_does_not_pass_to_a_changed_file(old, photos):
    old.export("all.npz")
    ready = Workspace("ready")
    ready.index(embeddings="all.npz")
    ready.teach(labels=photos / "train.csv")
    drawings.draw("blue", "bar", 99).save(path := an_example(ready))
    for _ in range(2):
        with pytest.raises(ComparelearnError, match=f"{path}: an example"):
            ready.reindex()
        ready.index(photos)


def test_it_creates_no_workspace(command):
    assert "Nothing is stored" in command.refusal("reindex")
    assert not Path(".comparelearn").exists()
