"""Teaching does not make the name's answers worse, and taught values carry over to other nouns."""

import pytest

from benchmarks.scorecard.lines import GAIN, HARMED
from tests.accuracy.conftest import assert_reaches

pytestmark = pytest.mark.accuracy


@pytest.mark.parametrize("part", ["1 like", "5 likes", "96 and 5", "bursts"])
def test_examples_do_not_lower_the_names_f1(default, part):
    figures = default.figures("voc", part)
    assert figures[GAIN] >= -0.02
    assert figures[HARMED] <= 0.05


def test_the_whole_table_misses_no_word(default):
    assert_reaches(default.figures("voc", "whole table"), mAP=0.95, F1=0.90, worst_recall=0.6)


@pytest.mark.parametrize("nouns", ["", ": taught nouns"])
@pytest.mark.parametrize(("rows", "gain"), [("8 a value", -0.01), ("all rows", 0.015)])
def test_taught_colours_refine_the_phrase(default, rows, gain, nouns):
    untaught = default.figures("voc", "adapters", f"color from {rows}: untaught")
    taught = default.figures("voc", "adapters", f"color from {rows}{nouns}")
    assert_reaches(taught, mAP=untaught["mAP"] + gain, F1=untaught["F1"] - 0.01)
