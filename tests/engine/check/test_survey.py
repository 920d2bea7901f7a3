"""The sample and its intervals, on made-up rankings whose truth is known."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from comparelearn.engine.check.survey import Survey

CURVES = {
    "calibrated": lambda scores: expit(scores),
    "overconfident": lambda scores: expit(scores / 3),
    "threshold too high": lambda scores: expit(scores + 3),
    "threshold too low": lambda scores: expit(scores - 3),
    "a floor of misses": lambda scores: 0.03 + 0.9 * expit(scores),
    "useless": lambda scores: np.full(len(scores), 0.2),
    "perfect": lambda scores: scores >= 0,
}


def surveyed(curve, seed, images=3000, count=100, target=None):
    rng = np.random.default_rng(seed)
    scores = np.sort(rng.normal(-4, 3, images))[::-1]
    truth, nothing = rng.random(images) < CURVES[curve](scores), np.zeros(images, int)
    survey = Survey(scores, 0.5, rng.standard_exponential(images), nothing)
    asked = survey.sample(count, nothing != 0)
    return scores, truth, asked, *survey.figures(asked, truth[asked], seed, target)


def test_the_intervals_hold_however_wrong_the_probabilities_are():
    held = []
    for curve in CURVES:
        for seed in range(10):
            scores, truth, _, found, _ = surveyed(curve, seed)
            truths = truth.sum(), truth[scores >= 0].mean(), (scores[truth] >= 0).mean()
            intervals = found.matches, found.precision, found.recall
            held.append([i.low <= t <= i.high for i, t in zip(intervals, truths, strict=True)])
        assert np.mean(held[-10:]) >= 0.8, curve
    assert np.mean(held, axis=0).min() >= 0.9


@pytest.mark.parametrize("curve", CURVES)
def test_answers_about_every_image_give_the_exact_figures(curve):
    scores, truth, _, found, _ = surveyed(curve, 0, images=300, count=300)
    missed = truth[scores < 0].sum()
    assert (found.matches.low, found.matches.high) == (truth.sum(), truth.sum())
    assert (found.missed.low, found.missed.high) == (missed, missed)
    assert found.precision.low == found.precision.high == truth[scores >= 0].mean()


def test_without_answers_anything_is_possible():
    *_, found, proposal = surveyed("calibrated", 0, count=0, target=0.5)
    assert (found.matches.low, found.matches.high, proposal) == (0, 3000, None)
    assert (found.precision.low, found.precision.high) == (found.recall.low, found.recall.high)
    assert (found.recall.low, found.recall.high) == (0, 1)


def test_with_equal_scores_the_interval_is_that_of_a_plain_sample():
    images = 100_000
    survey = Survey(np.ones(images), 0.5, np.arange(images) % 1000.0, np.zeros(images, int))
    asked = np.arange(0, images, 250)
    found, _ = survey.figures(asked, np.arange(len(asked)) % 4 > 0, 0)
    exact = stats.binomtest(300, 400).proportion_ci()
    assert (found.precision.low, found.precision.high) == pytest.approx(exact, abs=0.025)


def test_a_larger_sample_begins_with_the_smaller_and_reaches_both_sides():
    scores, _, small, *_ = surveyed("calibrated", 1, count=50)
    large = surveyed("calibrated", 1, count=400)[2]
    assert [*large[:50]] == [*small]
    assert len({*large}) == 400
    assert 0.25 < np.mean(scores[large] >= 0) < 0.5
    assert large.max() > 2500


def test_a_proposed_threshold_reaches_its_precision():
    reached = []
    for curve in ("calibrated", "threshold too high", "a floor of misses"):
        for seed in range(6):
            scores, truth, _, _, (threshold, there) = surveyed(curve, seed, count=200, target=0.7)
            assert there.hits == (expit(scores) >= threshold).sum()
            reached.append(truth[: there.hits].mean())
    assert np.mean(np.array(reached) >= 0.7) >= 0.85
    assert np.mean(reached) < 0.85  # It gives up no more recall than it must.
    assert surveyed("useless", 0, target=0.7)[-1] is None


def test_examples_do_not_pay_for_a_thresholds_errors():
    rng = np.random.default_rng(0)
    scores = np.append(np.full(2000, 14.0), np.sort(rng.normal(-2, 3, 3000))[::-1])
    truth, labels = rng.random(5000) < expit(scores), (scores == 14).astype(int)
    survey = Survey(scores, 0.5, rng.standard_exponential(5000), labels)
    asked = survey.sample(300, np.zeros(5000, bool))
    _, (_, there) = survey.figures(asked, truth[asked], 0, 0.9)
    assert truth[2000 : there.hits].mean() >= 0.9
