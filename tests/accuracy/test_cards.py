"""Photographs of SET cards, whose test rows come from another camera than the examples."""

import numpy as np
import pytest

from tests.accuracy.conftest import assert_reaches

pytestmark = pytest.mark.accuracy


@pytest.fixture
def cards(scorecard):
    return scorecard.card("set_cards").data


def test_all_training_rows(scorecard, cards):
    assert_reaches(scorecard.figures("set_cards", "whole table"), F1=0.98, worst_recall=0.97)
    found = cards.taught_table(cards.train).evaluate(cards.source / "test.csv")
    assert (found.images, found.lpr["k"]) == (972, 44)
    assert min(found.mar["all"], found.lpr["total"]) >= 0.98
    assert found.retrieval["map"] >= 0.99


def test_sixty_rows(scorecard):
    assert_reaches(scorecard.figures("set_cards", "60 rows"), F1=0.96, worst_recall=0.8)
    assert scorecard.figures("set_cards", "60 rows", "60 rows: evaluate")["two-word mAP"] >= 0.97


@pytest.mark.parametrize("table", ["whole table", "60 rows"])
def test_indexed_digits_get_no_value(scorecard, table):
    title = f"{table}: indexed strangers, digits"
    assert scorecard.figures("set_cards", "indexed strangers", title)["passing"] <= 0.02


@pytest.mark.parametrize(
    ("scorecard", "f1"), [("default", 0.96), ("fast", 0.88)], indirect=["scorecard"]
)
def test_ten_likes_and_ten_unlikes(scorecard, f1):
    assert_reaches(scorecard.figures("set_cards", "10 + 10"), mAP=0.95, F1=f1)


@pytest.mark.parametrize("scorecard", ["default", "fast"], indirect=True)
def test_a_rare_concept_from_five_likes(scorecard):
    assert_reaches(scorecard.figures("set_cards", "rare kinds"), mAP=0.8, F1=0.73)


def test_a_colour_that_was_not_taught_is_none_of_those_that_were(cards, tmp_path):
    taught = zip(cards.train.paths, cards.train.columns["color"], strict=True)
    rows = [f"{path},{colour}" for path, colour in taught if colour != "purple"]
    (tmp_path / "two.csv").write_text("\n".join(["file,color", *rows]))
    workspace = cards.workspace()
    workspace.teach(labels=tmp_path / "two.csv")
    found = {str(hit.path) for hit in workspace.search("red or green", top=0)}
    passes = np.array([path in found for path in cards.test.paths])
    is_purple = np.array(cards.test.columns["color"]) == "purple"
    assert passes[is_purple].mean() <= 0.1
    assert passes[~is_purple].mean() >= 0.95
