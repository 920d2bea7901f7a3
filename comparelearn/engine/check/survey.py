"""Choose the images of a ranking to ask about, and turn the answers into figures."""

from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Bools, Floats, Ints, sigmoid
from comparelearn.engine.check.posterior import TAIL, true_counts
from comparelearn.engine.check.sampling import Strata
from comparelearn.engine.results.checking import Interval
from comparelearn.engine.search.scan import best_first
from comparelearn.engine.teach.concept_figures import threshold_between
from comparelearn.logic import UNKNOWN, YES

SURE = 0.9
"""The probability with which a proposed threshold must reach its precision."""
_FEWEST_ANSWERS = 10
"""Above a proposed threshold, so that it never rests on the scores alone."""
_NEARLY_ALL = 0.99


class Figures(NamedTuple):
    hits: int
    matches: Interval
    missed: Interval
    precision: Interval
    recall: Interval


class Survey:
    """Images are named by their place in `log_odds`, which are in falling order.

    Args:
        waits: An exponential random number for each image.
        labels: YES or NO for the images whose truth is known without a question, else UNKNOWN.
            They are counted, but are neither drawn nor taken to say anything of the others.
    """

    def __init__(self, log_odds: Floats, threshold: float, waits: Floats, labels: Ints) -> None:
        self._chances, self._labels = sigmoid(log_odds), labels
        with np.errstate(divide="ignore"):
            self._hits = int((log_odds >= np.log(threshold) - np.log1p(-threshold)).sum())
        self._open = np.flatnonzero(labels == UNKNOWN)
        self._strata = Strata.of(log_odds[self._open], int((self._open < self._hits).sum()))
        self._earliness = np.full(len(log_odds), -np.inf)
        self._earliness[self._open] = -self._strata.turns(waits[self._open])

    def sample(self, count: int, skipped: Bools) -> Ints:
        """The first images to ask about, in order, other than the `skipped`."""
        return best_first(self._earliness, self._open[~skipped[self._open]], count)

    def passed_over(self, sample: Ints, skipped: Bools) -> int:
        """How many skipped images had their turn before the sample's last."""
        return int((skipped & (self._earliness > self._earliness[sample[-1]])).sum())

    def figures(
        self, asked: Ints, true: Bools, seed: int, target: float | None = None
    ) -> tuple[Figures, tuple[float, Figures] | None]:
        """The figures of the hits, and the lowest threshold that reaches the `target` precision."""
        strata = self._strata
        own = strata.of_images()[self._open.searchsorted(asked)]
        answers, yes = (np.bincount(e, minlength=len(strata.sizes)) for e in (own, own[true]))
        counts = true_counts(strata, answers, yes, np.random.default_rng(seed))
        in_strata = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
        in_labels = np.pad((self._labels == YES).cumsum(), (1, 0))
        total = in_strata[:, -1] + in_labels[-1]
        at_threshold = _figures(
            self._hits, in_strata[:, strata.passing] + in_labels[self._hits], total
        )
        if target is None:
            return at_threshold, None
        ends = self._open[strata.sizes.cumsum() - 1] + 1
        found, following = in_strata[:, 1:] + in_labels[ends], np.append(self._chances, 0)[ends]
        # Examples are left out here: they would pay for errors on the images that are predicted.
        reaches = (in_strata[:, 1:] >= target * strata.sizes.cumsum()).mean(axis=0) >= SURE
        reaches &= answers.cumsum() >= np.minimum(strata.sizes.cumsum(), _FEWEST_ANSWERS)
        if not len(cuts := np.flatnonzero(reaches & (following < self._chances[ends - 1]))):
            return at_threshold, None
        # It lets in no stratum that would hardly add a true image.
        gained = found[:, cuts].mean(axis=0)
        cut = cuts[np.argmax(gained >= _NEARLY_ALL * gained[-1])]
        threshold = threshold_between(float(following[cut]), float(self._chances[ends[cut] - 1]))
        return at_threshold, (threshold, _figures(int(ends[cut]), found[:, cut], total))


def _figures(hits: int, found: Ints, total: Ints) -> Figures:
    return Figures(
        hits,
        _interval(total, total),
        _interval(total - found, total - found),
        _share(found, np.full(len(found), hits)),
        _share(found, total),
    )


def _share(part: Ints, whole: Ints) -> Interval:
    """A share of nothing may be anything."""
    shares = part / np.maximum(whole, 1)
    return _interval(shares, np.where(whole, shares, 1))


def _interval(least: Floats | Ints, most: Floats | Ints) -> Interval:
    low, middle = np.quantile(least, [TAIL, 0.5], method="lower").tolist()
    return Interval(low, middle, np.quantile(most, 1 - TAIL, method="higher").item())
