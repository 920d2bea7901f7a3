"""The default answers on the other sets. Each floor is about .02 of mAP, .03 of F1 and a few images
of recall below the measured figure, which is several times what int8's rounding moves it."""

import pytest

from benchmarks import audit
from benchmarks.labelled import mean_figures
from tests.accuracy.conftest import assert_reaches

pytestmark = pytest.mark.accuracy


@pytest.mark.parametrize(
    ("name", "part", "floors"),
    [
        ("scenery", "typed", {"mAP": 0.91, "F1": 0.66}),
        ("scenery", "10 + 10", {"mAP": 0.95, "F1": 0.88, "worst_recall": 0.4}),
        ("garments", "typed", {"mAP": 0.30, "F1": 0.17}),
        ("garments", "whole table", {"mAP": 0.35, "F1": 0.25}),
        ("grocery", "10 + 10", {"mAP": 0.89, "F1": 0.78, "worst_recall": 0.5}),
        ("grocery", "whole table", {"mAP": 0.95, "F1": 0.84, "worst_recall": 0.12}),
        ("trashnet", "10 + 10", {"mAP": 0.82, "F1": 0.72, "worst_recall": 0.43}),
        ("trashnet", "whole table", {"mAP": 0.94, "F1": 0.82, "worst_recall": 0.4}),
        ("renders", "whole table", {"mAP": 0.98, "F1": 0.95, "worst_recall": 0.78}),
    ],
)
def test_ranking_and_threshold(scorecard, name, part, floors):
    assert_reaches(scorecard.figures(name, part), **floors)


def test_on_photographs_of_waste_flips_are_found_and_thresholds_hold(scorecard):
    data = scorecard.card("trashnet").data
    column, seeds = audit.Column(data.source / "train.csv", "material"), range(5)
    found = [audit.flips_found(data.workspace(), column, n, with_peer=False) for n in seeds]
    held = mean_figures([audit.threshold_held(data, column, seed) for seed in seeds])
    assert mean_figures(found)["audit"] >= 0.75
    assert (held["precision"] >= 0.85, held["concepts"]) == (True, 6)
