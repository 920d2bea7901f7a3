"""The measures of compositional zero-shot learning (Purushwalkam et al., ICCV 2019).

A model prefers the pairs that it was trained on. So a bias is added to the scores of the unseen
pairs, and each bias gives one accuracy on the images of seen pairs and one on the others.
"""

import numpy as np

from comparelearn.arrays import Bools, Floats, Ints


def seen_and_unseen(scores: Floats, truth: Ints, is_seen: Bools) -> tuple[Floats, Floats]:
    """The two accuracies at every bias at which an answer changes, from the lowest bias up.

    Args:
        scores: (images, pairs)
        truth: (images,): each one's pair. There must be seen ones and unseen ones.
        is_seen: (pairs,)
    """
    sides = [np.where(side, scores, -np.inf) for side in (is_seen, ~is_seen)]
    turning = sides[0].max(axis=1) - sides[1].max(axis=1)
    biases, places = np.unique(turning, return_inverse=True)
    own = scores[np.arange(len(truth)), truth, np.newaxis]
    right = [((each >= own).sum(axis=1) == 1) & (each.argmax(axis=1) == truth) for each in sides]
    lost, won = (np.append(0, np.bincount(places, each, len(biases)).cumsum()) for each in right)
    return (lost[-1] - lost) / is_seen[truth].sum(), won / (~is_seen[truth]).sum()


def summary(seen: Floats, unseen: Floats) -> dict[str, float]:
    """The best of each accuracy, their best harmonic mean, and the area under their curve."""
    harmonic = 2 * seen * unseen / np.maximum(seen + unseen, np.finfo(float).tiny)
    figures = seen.max(), unseen.max(), harmonic.max(), np.trapezoid(seen, unseen)
    return dict(zip(("seen", "unseen", "harmonic_mean", "auc"), map(float, figures), strict=True))
