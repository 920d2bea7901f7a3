"""Queries with nothing taught. Floors are at least .005 below the figures, beyond int8's effect."""

import numpy as np
import pytest

from tests.accuracy.conftest import assert_reaches

pytestmark = pytest.mark.accuracy


@pytest.mark.parametrize(
    ("scorecard", "name", "title", "floors"),
    [
        ("default", "voc", "typed", {"mAP": 0.925, "F1": 0.85, "worst_recall": 0.4}),
        ("default", "voc", "typed: AND NOT", {"mAP": 0.84, "F1": 0.76}),
        ("default", "voc", "typed: AND", {"mAP": 0.67, "F1": 0.57}),
        ("default", "voc", "without people", {"F1": 0.82}),
        ("default", "voc", "colour and noun", {"mAP": 0.85, "F1": 0.70}),
        ("default", "voc", "material and noun", {"mAP": 0.63, "F1": 0.5}),
        ("default", "voc", "two of a noun", {"mAP": 0.55}),
        ("default", "scenery", "typed", {"mAP": 0.95, "F1": 0.88}),
        ("default", "garments", "typed", {"mAP": 0.41, "F1": 0.33}),
        ("fast", "voc", "typed", {"mAP": 0.87, "F1": 0.78}),
        ("fast", "voc", "typed: AND NOT", {"mAP": 0.73}),
        ("fast", "voc", "typed: AND", {"mAP": 0.51}),
    ],
    indirect=["scorecard"],
)
def test_ranking_and_threshold(scorecard, name, title, floors):
    assert_reaches(scorecard.figures(name, "typed", title), **floors)


def test_broad_words_work_as_narrow_ones_do(default, fast):
    assert default.f1_of_words("voc")["person"] >= 0.90
    assert fast.f1_of_words("voc")["person"] >= 0.82
    assert min(default.f1_of_words("scenery").values()) >= 0.55


@pytest.mark.parametrize("title", ["absent things", "nonsense"])
def test_what_is_not_there_seldom_passes(scorecard, title):
    assert scorecard.figures("voc", "typed", title)["passing"] <= 0.003


@pytest.mark.parametrize("word", ["baby", "small", "blurry", "screenshot"])
def test_a_vague_word_does_not_flood(scorecard, word):
    data = scorecard.card("voc").data
    assert len(data.workspace().search(word, top=0)) <= 0.05 * len(data.test.paths)


@pytest.mark.parametrize(
    ("text", "word"),
    [("Hund", "dog"), ("un cheval", "horse"), ("кошка", "cat"), ("自行车", "bicycle")],
)
def test_other_languages_are_read(default, text, word):
    data = default.card("voc").data
    found = {str(hit.path) for hit in data.workspace().search(text, top=0)}
    true = set(data.test.paths[data.test.truth[word] == 1])
    assert 2 * len(found & true) >= 0.7 * (len(found) + len(true))


def test_a_phrase_finds_a_printed_shape(default):
    data = default.card("set_cards").data
    found = {str(hit.path) for hit in data.workspace().search("a card with diamonds", top=0)}
    is_found, is_true = np.isin(data.test.paths, [*found]), data.test.truth["diamond"] == 1
    assert is_found[is_true].mean() >= 0.5
    assert is_true[is_found].mean() >= 0.8
