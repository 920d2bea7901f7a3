"""The intervals of `check`, with a simulated user on the six sets of photographs."""

import pytest

from benchmarks import checks

pytestmark = pytest.mark.accuracy

SETS = "voc", "scenery", "garments", "grocery", "trashnet", "set_cards"


def test_the_intervals_hold_the_truth_and_are_narrow(default):
    trials = [
        trial
        for name in SETS
        for _, trial in checks.trials(default.card(name).data, seeds=1, enlarge=False)
    ]
    for is_rare in (True, False):
        figures = checks.summary([each for each in trials if each.is_rare == is_rare])
        assert min(figures[f"holds {name}"] for name in ("count", "precision", "recall")) >= 0.92
    figures = checks.summary(trials)
    assert figures["precision's width"] <= 0.2
    assert figures["count's width"] <= 0.6
