"""A small edit of an attribute with hundreds of values redoes only what has changed."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from comparelearn import Workspace
from comparelearn.engine.concepts import revision
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.learners import Model
from comparelearn.learners.discriminant import Discriminant

VALUES, EACH, TAUGHT = 260, 6, 4


def path(value, number):
    return f"/made-up/{value}-{number}.jpg"


def teach_kinds(folder, tiny_backbone, likeness):
    """One more kind is indexed than is taught. It lacks the `likeness` that all others share."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(VALUES + 1, 1, 48)) + 0.5 * rng.normal(size=(VALUES + 1, EACH, 48))
    vectors[:VALUES] += likeness * rng.normal(size=48)
    paths = [path(value, number) for value in range(VALUES + 1) for number in range(EACH)]
    np.savez(folder / "ready.npz", paths=paths, embeddings=vectors.reshape(-1, 48))
    rows = [f"{path(v, n)},kind{v}\n" for v in range(VALUES) for n in range(TAUGHT)]
    (folder / "labels.csv").write_text("".join(["file,kind\n", *rows]))
    workspace = Workspace(folder / "workspace", backbone=tiny_backbone)
    workspace.index(embeddings=folder / "ready.npz")
    workspace.teach(labels=folder / "labels.csv", attributes=["kind"])
    return workspace


@pytest.fixture(scope="module")
def original(tmp_path_factory, tiny_backbone):
    return teach_kinds(tmp_path_factory.mktemp("many-values"), tiny_backbone, 0).folder


def stored(workspace):
    def read(now):
        kind = now.concepts.attributes()["kind"]
        model = Model.from_tree(now.concepts.load_model(kind.model_file))
        rows = slice(0, len(now.images))
        computed = model.outcomes(now.images.features(rows, model.layers))["kind"]
        return kind.words, kind.scores.read(rows), computed

    return workspace._store.read(read)


EDITS = {
    "a like": lambda ws: ws.teach("kind7", like=path(7, 5)),
    "an unlike": lambda ws: ws.teach("kind7", unlike=path(VALUES, 0)),
    "a relabelled image": lambda ws: ws.teach("kind7", like=path(8, 0)),
    "a new value": lambda ws: ws.teach(
        "another", attribute="kind", like=[path(VALUES, n) for n in range(TAUGHT)]
    ),
    "a forgotten value": lambda ws: ws.forget("kind7"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_gives_nearly_the_answers_of_a_whole_fit(original, edit, monkeypatch):
    quick, whole = (Workspace(shutil.copytree(original, name)) for name in ("quick", "whole"))
    EDITS[edit](quick)
    monkeypatch.setattr(revision, "_MOST_CHANGE", -1)
    EDITS[edit](whole)
    (words, found, computed), (expected_words, expected, _) = stored(quick), stored(whole)
    assert words == expected_words
    np.testing.assert_allclose(found, computed, atol=0.01)
    assert np.mean(found.argmax(axis=1) == expected.argmax(axis=1)) > 0.99


def test_a_like_fits_few_values_and_moves_its_own_as_a_whole_fit_does(original, monkeypatch):
    quick, whole = (Workspace(shutil.copytree(original, name)) for name in ("quick", "whole"))
    (words, _, before), fitted, learn = stored(quick), [], Discriminant.fit
    monkeypatch.setattr(Discriminant, "fit", lambda *a: fitted.append(len(a[1])) or learn(*a))
    quick.teach("kind7", like=path(VALUES, 0))
    assert 0 < max(fitted) < VALUES
    monkeypatch.setattr(revision, "_MOST_CHANGE", -1)
    whole.teach("kind7", like=path(VALUES, 0))
    own = words.index("kind7")
    moves = [np.log(stored(each)[2][:, own] / before[:, own]) for each in (quick, whole)]
    assert np.corrcoef(moves)[0, 1] > 0.7
    assert np.linalg.norm(moves[0] - moves[1]) < np.linalg.norm(moves[1])  # Better than no change.
    quick.undo()
    assert stored(quick)[2] == pytest.approx(before, abs=1e-6)


def test_only_a_large_change_scores_every_image_again(original, monkeypatch):
    workspace, scored, score = Workspace(shutil.copytree(original, "copy")), [], Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda *a, **k: scored.extend(a[2]) or score(*a, **k))
    workspace.teach("kind7", like=path(7, 5))
    assert not scored
    Path("more.csv").write_text(
        "file,kind\n" + "".join(f"{path(v, 4)},kind{v}\n" for v in range(40))
    )
    workspace.teach(labels="more.csv")
    assert len(scored) == 1


def test_an_edit_of_every_value_is_a_whole_fit_however_few_its_examples(original, monkeypatch):
    monkeypatch.setattr(revision, "_MOST_CHANGE", 1)
    workspace, rows = Workspace(shutil.copytree(original, "copy")), range(VALUES)
    Path("more.csv").write_text("file,kind\n" + "".join(f"{path(v, 4)},kind{v}\n" for v in rows))
    workspace.teach(labels="more.csv")
    assert Path(path(7, 5)) in [hit.path for hit in workspace.search("kind7")]


def test_a_new_value_that_looks_like_no_other_is_found(tiny_backbone):
    workspace = teach_kinds(Path.cwd(), tiny_backbone, likeness=3)
    paths = [path(VALUES, number) for number in range(EACH)]
    workspace.teach("another", attribute="kind", like=paths)
    assert sorted(str(hit.path) for hit in workspace.search("another")) == paths


def test_a_large_table_reports_its_progress(original):
    tasks = set()
    workspace = Workspace(shutil.copytree(original, "copy"), progress=lambda t, *_: tasks.add(t))
    workspace.forget("kind")
    workspace.teach(labels=original.with_name("labels.csv"), attributes=["kind"])
    assert {"Reading the names", "Fitting", "Scoring the index"} <= tasks
