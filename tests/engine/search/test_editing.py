import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparelearn.data.labels import Labels
from comparelearn.experiments.composition import editors, questions
from comparelearn.latent.editing import EditableLatent
from comparelearn.learners import Resources
from comparelearn.learners.neural import NeuralSettings
from tests.drawings import synthetic, text_vectors

TRAIN, TEST = synthetic(8, seed=0), synthetic(3, seed=1)
RESOURCES = Resources(0, lambda texts: text_vectors([text.split()[-1] for text in texts]))


@given(st.integers(0, 50), st.integers(0, 3))
def test_an_edit_moves_one_attributes_axes_and_nothing_else(seed, outcome):
    rng = np.random.default_rng(seed)
    embeddings = rng.normal(size=(20, 6))
    outcomes = {"a": rng.dirichlet([1] * 3, 20), "b": rng.dirichlet([1] * 4, 20)}
    latent = EditableLatent.fit(embeddings, outcomes)
    before = latent.encode(embeddings, outcomes)
    after = latent.assign(before, "b", outcome)
    np.testing.assert_allclose(after[:, 3:7], np.eye(4)[[outcome] * 20], atol=1e-6)
    np.testing.assert_array_equal(*(np.delete(x, slice(3, 7), axis=1) for x in (before, after)))


@pytest.mark.parametrize(
    "create",
    [
        lambda: editors.Orthogonal(TRAIN),
        lambda: editors.OneAttribute(TRAIN),
        lambda: editors.TextArithmetic(TRAIN, RESOURCES),
        lambda: editors.Decoders(TRAIN, RESOURCES, NeuralSettings(rounds=1, steps=20), 200),
    ],
    ids=["orthogonal", "one-attribute", "text-arithmetic", "decoders"],
)
def test_where_words_simply_add_every_editor_finds_the_right_images(create):
    editor, asked = create(), questions.edits(TEST.labels)["color"]
    scores = editor.edit(TEST.features, asked.rows, asked.old, asked.new)
    scores[np.arange(len(scores)), asked.rows] = -np.inf
    assert asked.right[np.arange(len(scores)), scores.argmax(axis=1)].mean() > 0.8
    pairs, _ = questions.compositions(TRAIN.labels, TEST.labels)
    best = editor.generate(pairs, TEST.features).argmax(axis=1)
    assert (np.take_along_axis(TEST.labels.truth[best], pairs, axis=1) > 0).all(axis=1).mean() > 0.8


def test_the_questions_by_hand():
    test = Labels.from_columns({"color": ["blue", "red", "red"], "shape": ["cone", "cone", "cube"]})
    edits = questions.edits(test)
    asked = edits["color"]
    answers = {
        row: (new, *np.flatnonzero(right))
        for row, new, right in zip(asked.rows, asked.new, asked.right, strict=True)
    }
    assert answers == {0: (1, 1), 1: (0, 0)}  # There is no blue cube to find.
    pairs, withheld = questions.compositions(test.take(np.array([0, 2])), test)
    assert (pairs.tolist(), withheld) == ([[1, 2]], True)


def test_like_alone_ranks_by_the_cosine_of_the_embeddings(workspace, photos):
    workspace.index(photos)
    workspace.export("index.npz")
    with np.load("index.npz") as file:
        paths, vectors = file["paths"], file["embeddings"].astype(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = np.argsort(-vectors @ vectors[7])[1:6]
    hits = workspace.search(like=paths[7], top=5)
    assert [str(hit.path) for hit in hits] == paths[nearest].tolist()
    expected = np.sqrt(2 - 2 * vectors[nearest] @ vectors[7])
    assert [hit.distance for hit in hits] == pytest.approx(expected, abs=1e-4)


def test_this_but_blue_and_a_query_on_top(taught, photos, command):
    def found(*arguments):
        hits = command.json("search", "--like", "photos/red/bar-9.png", *arguments)
        return {Path(hit["path"]) for hit in hits}

    assert found("--set", "Color=Blue", "--top", 10) == set(photos.glob("blue/bar-*"))
    both = found("--set", "color=green", "--set", "shape=post", "--top", 10)
    assert both == set(photos.glob("green/post-*"))
    assert found("post and not blue", "--top", 10) == set(photos.glob("red/post-*"))


def test_a_lone_concept_is_set_to_yes_or_no(workspace, photos):
    workspace.index(photos / "red", photos / "blue")
    workspace.teach("warm", like=photos / "red", unlike=photos / "blue")
    hits = workspace.search(like=photos / "red/bar-0.png", changes={"warm": False})
    assert {hit.path.parent.name for hit in hits} == {"blue"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "color=blue"], "give one with --like"),
        (["--like", "photos/red/bar-0.png", "--set", "blue"], "ATTRIBUTE=VALUE"),
        (["--like", "photos/red/bar-0.png", "--set", "size=big"], "(color, shape)"),
        (["--like", "photos/red/bar-0.png", "--set", "color=bleu"], "Did you mean blue"),
        (["--like", "nope.png"], "no such file"),
        ([], "query is empty"),
    ],
)
def test_mistakes_are_named(taught, command, arguments, message):
    assert message in command.refusal("search", *arguments)


def test_the_composition_config_runs(command, photos, tiny_backbone):
    quick = ["seeds=[0]", "heads={rounds: 1, steps: 2}", "decoder_steps=2"]
    command(
        "run", "composition", "data=photos", f"backbone={tiny_backbone}", *quick, "--out", "out"
    )
    runs = {run["method"]: run for run in json.loads(Path("out/results.json").read_text())["runs"]}
    assert len(runs) == 4
    assert runs["orthogonal"]["splits"]["test"]["editing"] == {"color": 1, "shape": 1, "all": 1}
    assert runs["orthogonal"]["splits"]["test"]["generating"]["map"] == 1
    assert "the source" in Path("out/report.html").read_text()


def test_search_leaves_out_the_reference_file_and_a_page_its_duplicates_too(workspace, photos):
    reference, duplicate = photos / "red/bar-0.png", photos / "duplicate.png"
    duplicate.write_bytes(reference.read_bytes())
    workspace.index(photos)
    paths = [hit.path for hit in workspace.search(like=reference, top=0)]
    assert paths[0] == duplicate
    assert sorted(paths) == sorted(set(photos.rglob("*.png")) - {reference})
    assert [hit.path for hit in workspace.search(like=reference, top=2)] == paths[:2]
    page = workspace.page(like=reference)
    assert page.total == 59
    assert [path for hit in page.hits for path in hit.paths] == paths[1:]
