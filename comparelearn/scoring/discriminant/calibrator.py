"""Weigh the kinds of evidence, and place the threshold, by what the held-out scores look like.

Held-out examples alone cannot do that: there are few, they are often the best hits or the hardest
ones, and they may come from another camera. So a small network reads a summary of the scores. It
was fitted on such tasks by `benchmarks/calibrator.py`, and ships as data.
"""

import functools
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from comparelearn.arrays import Floats, sigmoid

FILE = Path(__file__).with_name("calibrator.json")
RANK_BANDS = 0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.5, 0.7, 0.85, 1
"""Their edges, as shares of the reference from its top. They show where a rare word's hits end."""

_INDEX_AS_UNLIKES, _FISHER_RIDGE = 10.0, 0.05
_MOST_WEIGHT = 12.0
"""In log-odds, for a standard deviation of the reference images."""


class Scores(NamedTuple):
    """Both are (kinds, images, words)."""

    examples: Floats
    reference: Floats


class Labelling(NamedTuple):
    likes: Floats
    """(examples, words): each one's weight as a like."""
    unlikes: Floats
    shares: Floats
    """(reference images,), which add up to 1."""
    index_size: int
    values: int
    """How many the attribute has."""


class Summary(NamedTuple):
    statistics: Any
    """(words, inputs), none of which grows quickly or depends on a backbone's scale."""
    landmarks: Any
    """(words, landmarks, kinds): the mean evidence of the likes, the unlikes and other groups."""
    spreads: Any
    """(words, kinds)"""
    fisher: Any
    """(words, kinds): the weights of Fisher's discriminant among the standardised kinds."""


class Stage(NamedTuple):
    """A network with one hidden layer. `xp` is numpy, or torch while it is fitted."""

    hidden: Any
    output: Any
    """The last row of each is its bias."""

    def __call__(self, summary: Summary, xp: Any = np) -> tuple[Any, Any]:
        """-> the weights (words, kinds), which are positive, and the biases (words,).

        The result is the first kind as it stands, plus each kind's excess over a threshold, which
        is a weighted mean of the landmarks.
        """
        kinds = summary.spreads.shape[1]
        hidden = xp.tanh(summary.statistics @ self.hidden[:-1] + self.hidden[-1])
        outputs = hidden @ self.output[:-1] + self.output[-1]
        bias, kept = outputs[:, 0], 1 + xp.tanh(outputs[:, 1])
        shares = 1 / (1 + xp.exp(3 - outputs[:, 2 : 3 + kinds]))
        weights = _MOST_WEIGHT * (shares[:, :1] * summary.fisher + shares[:, 1:]) / summary.spreads
        gates = xp.exp(outputs[:, 3 + kinds :])
        thresholds = xp.einsum("wl,wlk->wk", gates, summary.landmarks) / gates.sum(1)[:, None]
        bias = bias - (weights * thresholds).sum(1)
        return weights + kept[:, None] * xp.eye(kinds)[0], bias


@functools.cache
def shipped() -> list[Stage]:
    return [Stage(*map(np.array, each)) for each in json.loads(FILE.read_bytes())]


def summarise(
    scores: Scores, names: Scores, labelling: Labelling, least: Floats, bands: Sequence[float] = ()
) -> Summary:
    """Describe each kind of evidence. The first kind, and the one of `names`, are log-odds.

    Args:
        least: The least standard deviation that each kind is taken to have.
        bands: Each kind's mean in each band of its own ranking becomes a landmark.
    """
    likes, unlikes, shares, index_size, values = labelling
    centres = shares @ scores.reference
    spreads = np.hypot(np.sqrt(shares @ (scores.reference - centres[:, None]) ** 2), least[:, None])
    examples, reference = ((each - centres[:, None]) / spreads[:, None] for each in scores)
    shares = shares[:, np.newaxis]

    of_likes, of_unlikes = _mean(examples, likes), _mean(examples, unlikes, 1)
    tops = _top_mean(reference, shares), _top_mean(examples, unlikes)
    among_likes = np.sqrt(_mean((examples - of_likes[:, None]) ** 2, likes))
    lowest = of_likes - 2 * among_likes
    landmarks = [of_likes, lowest, of_unlikes, *tops, *_band_means(reference, shares, bands)]
    overall = []
    for guess in (names, scores):
        yes, no = sigmoid(guess.reference[0]), sigmoid(-guess.reference[0])
        landmarks += [_mean(reference, shares * each) for each in (yes, no, yes * no)]
        overall += [_log_odds(_mean(yes, shares)), _mean(4 * yes * no, shares * yes)]
        passing = sigmoid(guess.examples[0])
        overall += [_mean(passing, likes), _mean(passing, unlikes, 1)]
        overall += [_mean(guess.examples[0], likes) / 4, _mean(guess.reference[0], shares) / 4]
    counts = likes.sum(axis=0), unlikes.sum(axis=0)
    fisher = _fisher(
        reference, shares, of_likes - _mean(examples, unlikes, _INDEX_AS_UNLIKES), counts[0]
    )
    of_kinds = [
        fisher,
        *landmarks,
        among_likes,
        among_likes / (np.abs(of_likes) + among_likes + 0.1) * 4,
        np.sqrt(_mean((examples - of_unlikes[:, None]) ** 2, unlikes, 1)),
        *(
            _log_odds(_mean(sigmoid(6 * (reference - each[:, None])), shares))
            for each in (of_likes, lowest)
        ),
        _mean(reference**2 * reference, shares),
    ]
    overall += [count / (count + half) for count in counts for half in (1, 10, 100)]
    sizes = [index_size / (index_size + half) for half in (10, 100)]
    overall += [np.full(likes.shape[1], each) for each in (*sizes, 1 - 1 / values)]
    statistics = np.arcsinh(np.vstack([*overall, *of_kinds], dtype=np.float64))
    in_units = np.array([0 * centres, *landmarks]) * spreads + centres
    return Summary(statistics.T, in_units.transpose(2, 0, 1), spreads.T, fisher.T)


def stacked(kinds: Sequence[Sequence[Floats]]) -> Scores:
    """From each kind's scores of the examples and of the reference images."""
    return Scores(*(np.array(side, np.float32) for side in zip(*kinds, strict=True)))


def _fisher(reference: Floats, shares: Floats, gaps: Floats, likes: Floats) -> Floats:
    """(kinds, words): weights that are not negative, and give a variance of about 1."""
    by_word = (reference * np.sqrt(shares)).transpose(2, 0, 1)
    covariances, ridges = by_word @ by_word.mT, _FISHER_RIDGE + 1 / (likes + 1e-9)
    ridged = covariances + ridges[:, None, None] * np.eye(len(gaps))
    weights = np.linalg.solve(ridged, gaps.T[..., None]).clip(0)
    return np.asarray((weights / np.sqrt(weights.mT @ covariances @ weights + 0.1))[..., 0].T)


def _band_means(values: Floats, shares: Floats, edges: Sequence[float]) -> Iterator[Floats]:
    if edges:
        order = np.argsort(-values, axis=1)
        ranked, ends = np.take_along_axis(values, order, 1), shares[order, 0].cumsum(axis=1)
        for low, high in itertools.pairwise(edges):
            yield _mean(ranked, np.diff(ends.clip(low, high), axis=1, prepend=low))


def _top_mean(values: Floats, weights: Floats) -> Floats:
    """A mean in which the highest values count most. They are in standard deviations."""
    highest = np.where(weights > 0, values, -np.inf).max(axis=1, keepdims=True)
    return _mean(values, weights * np.exp(2 * np.minimum(values - highest, 0)))


def _mean(values: Floats, weights: Floats, prior: float = 1e-20) -> Floats:
    """Over the images. `prior` is the weight of one more, whose value is 0."""
    sums = np.einsum("...iw,...iw->...w", values, weights)
    return np.asarray(sums / (weights.sum(axis=-2) + prior))


def _log_odds(share: Floats) -> Floats:
    return np.asarray(np.log((share + 1e-3) / (1.001 - share)) / 3)
