"""A phrase of a value and a noun uses whichever of them is taught."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from comparelearn.engine.search.taught_parts import log_odds_on_noun
from comparelearn.scoring.locators import Located


def separation(workspace, query, is_true):
    hits = workspace.search(query, top=0, threshold=0)
    return roc_auc_score([is_true(hit.path) for hit in hits], -np.arange(len(hits)))


@pytest.mark.parametrize(
    ("query", "untaught"),
    [
        ("red kettle", ['"kettle"']),
        ("a wooden bar", ['"wooden"']),
        ("two red posts", ['"two"']),
        ('"red kettle"', ['"red kettle"']),
        ("pink kettle", ['"pink kettle"']),
    ],
)
def test_only_the_rest_is_untaught(taught, query, untaught):
    assert taught.interpret(query).untaught == untaught


def test_a_taught_value_counts_where_the_backbone_knows_no_text(taught):
    def is_red(path):
        return path.parent.name == "red"

    typed, used = (separation(taught, each, is_red) for each in ('"red kettle"', "red kettle"))
    assert used > max(0.9, typed)


def test_so_does_a_taught_noun(taught):
    assert separation(taught, "wooden bar", lambda path: "bar" in path.name) > 0.95


def test_the_value_is_read_on_the_regions_of_the_noun():
    in_region = np.array([[[0.8, 0.1, 0.1, 0], [0.1, 0.6, 0.3, 0]]] * 2)
    located = Located(np.array([[0, 0, 0, 0, 1]] * 2), in_region, in_region[..., :-1])
    found = log_odds_on_noun(located, 0, noun_cosines=np.array([[0.9, 0], [0, 0.9]]))
    assert found == pytest.approx(np.log([0.8 / 0.1, 0.1 / 0.45]), abs=1e-6)


def test_a_poorly_taught_value_is_read_as_a_phrase_with_its_taught_noun(workspace, photos):
    workspace.index(photos)
    workspace.teach(labels=photos / "train.csv", attributes=["shape"])
    for word, numbers in {"red": "[0-2]", "blue": "[3-5]"}.items():  # Whatever their colour.
        workspace.teach(word, attribute="color", like=photos.glob(f"*/*-{numbers}.png"))
    for query in ("red bar", "something(bar and red)"):
        read = workspace.interpret(query)
        assert (read.reading, read.untaught) == ('"red bar"', [])
