"""Draw how many images of each stratum truly match, given the answers about some of them.

A stratum has too few answers to stand alone. So the true log-odds are modelled as a random walk
down the ranking. Its slope is unknown, may be flat or even rise, and may change on the way. On a
grid, that is a hidden Markov model, which forward filtering and backward sampling solve exactly.
"""

import numpy as np

from comparelearn.arrays import Floats, Ints, sigmoid
from comparelearn.engine.check.sampling import Strata

DRAWS = 4000
TAIL = 0.025
"""The share of the draws that an interval leaves out at each end."""

_LEVELS = np.arange(-15, 9.1, 0.4)
_SLOPES = np.array([-0.3, 0, 0.5, 1, 2, 4])
_SLOPE_PRIOR = np.array([0.03, 0.12, 0.2, 0.3, 0.22, 0.13])
_SLOPE_LASTS = 20.0
"""The mean distance on the strata's scale between two changes of the slope."""
_VARIANCE, _LEAST_VARIANCE = 0.25, 0.03
"""Of the walk, for a distance of 1; and for none, so that it can move on the grid."""
_TRUST_SCALE, _TRUST_FREEDOM = 2.5, 4
"""Student's t for how far the true log-odds lie from the score's, where that is nearest to 0."""
_PURE = int(1.2 * TAIL * DRAWS)


def true_counts(strata: Strata, asked: Ints, true: Ints, rng: np.random.Generator) -> Ints:
    """-> (DRAWS, strata), from each stratum's numbers of answers and of true ones."""
    if not len(strata.sizes):
        return np.zeros((DRAWS, 0), np.intp)
    chances = sigmoid(_LEVELS)[_walks(strata, _likelihoods(strata, asked, true), rng)]
    counts = true + rng.binomial(strata.sizes - asked, chances)
    # No sample can rule out that a side is pure, unless it has shown an exception there.
    for side in (slice(strata.passing), slice(strata.passing, None)):
        if not true[side].any():
            counts[:_PURE, side] = 0
        if (true[side] == asked[side]).all():
            counts[-_PURE:, side] = strata.sizes[side]
    return np.asarray(counts)


def _likelihoods(strata: Strata, asked: Ints, true: Ints) -> Floats:
    """-> (strata, levels)"""
    logs = np.outer(true, _LEVELS) - np.outer(asked, np.logaddexp(0, _LEVELS))
    middle = np.abs(strata.log_odds).argmin()
    squares = ((_LEVELS - strata.log_odds[middle]) / _TRUST_SCALE) ** 2
    logs[middle] -= (_TRUST_FREEDOM + 1) / 2 * np.log1p(squares / _TRUST_FREEDOM)
    return np.asarray(np.exp(logs - logs.max(axis=1, keepdims=True)))


def _walks(strata: Strata, likelihoods: Floats, rng: np.random.Generator) -> Ints:
    """-> (DRAWS, strata) levels. A state's probabilities are (slopes, levels)."""
    distances = -np.diff(strata.places)
    states, steps = [_SLOPE_PRIOR[:, None] * likelihoods[0]], []
    for distance, likelihood in zip(distances, likelihoods[1:], strict=True):
        lasts = np.exp(-distance / _SLOPE_LASTS)
        turns = lasts * np.eye(len(_SLOPES)) + (1 - lasts) * _SLOPE_PRIOR
        moves = (turns.T @ states[-1])[..., None] * _moves(distance)
        state = moves.sum(axis=1) * likelihood
        states.append(state / state.sum())
        steps.append((turns, moves))
    last = states.pop()
    slopes, levels = np.divmod(
        rng.choice(last.size, DRAWS, p=last.ravel() / last.sum()), len(last.T)
    )
    walks = [levels]
    for state, (turns, moves) in zip(states[::-1], steps[::-1], strict=True):
        levels = _drawn(moves.cumsum(axis=1)[slopes, :, levels], rng)
        slopes = _drawn((state[:, levels] * turns[:, slopes]).cumsum(axis=0).T, rng)
        walks.append(levels)
    return np.column_stack(walks[::-1])


def _moves(distance: float) -> Floats:
    """-> (slopes, from, to). None is impossible, so that enough answers overrule the model."""
    means = (_LEVELS - distance * _SLOPES[:, None]).clip(_LEVELS[0], _LEVELS[-1])
    variance = _VARIANCE * distance + _LEAST_VARIANCE
    densities = np.exp(-((_LEVELS - means[..., None]) ** 2) / (2 * variance)) + 1e-6
    return np.asarray(densities / densities.sum(axis=-1, keepdims=True))


def _drawn(cumulative: Floats, rng: np.random.Generator) -> Ints:
    """A column for each row of cumulative weights."""
    points = rng.random((len(cumulative), 1)) * cumulative[:, -1:]
    return np.asarray((cumulative < points).sum(axis=1))
