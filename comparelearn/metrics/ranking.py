"""How well scores rank the true words, formulas or images first."""

from collections.abc import Sequence

import numpy as np

from comparelearn.arrays import Bools, Floats, Ints


def multi_attribute_recognition(
    scores: Floats, truth: Bools, attributes: Sequence[str]
) -> dict[str, float]:
    """MAR: how often the true word is among the top words, taking one for each attribute.

    `scores` and `truth` are (images, words), and `attributes` names each word's attribute. The
    top words are taken from the whole vocabulary. "all" needs every attribute right.
    """
    names = list(dict.fromkeys(attributes))
    hits = {}
    for name in names:
        own = truth & (np.asarray(attributes) == name)
        if not (own.sum(axis=1) == 1).all():
            raise ValueError(f"Each image must have exactly one true word of {name!r}")
        rank = (~(scores < scores[own][:, None])).sum(axis=1)
        hits[name] = rank <= len(names)
    hits["all"] = np.all(list(hits.values()), axis=0)
    return {name: float(hit.mean()) for name, hit in hits.items()}


def logical_pattern_recognition(
    scores: Floats, truth: Bools, operators: Sequence[str], k: int
) -> dict[str, float | None]:
    """LPR: the share that is true among each image's top k formulas, in total and by operator.

    `scores` and `truth` are (images, formulas), and `operators` names each formula's operator.
    An operator with no formula in any top k has None.
    """
    curves = logical_pattern_curves(scores, truth, operators)
    return {name: curve[min(k, len(curve)) - 1] for name, curve in curves.items()}


def logical_pattern_curves(
    scores: Floats, truth: Bools, operators: Sequence[str]
) -> dict[str, list[float | None]]:
    """LPR at k = 1, 2, 3..."""
    order = _best_first(scores, truth)
    correct = np.take_along_axis(truth, order, axis=1)
    curves: dict[str, list[float | None]] = {}
    for name in dict.fromkeys(["total", *operators]):
        counted = ((np.asarray(operators) == name) | (name == "total"))[order]
        hits, kept = (each.sum(axis=0).cumsum().tolist() for each in (correct & counted, counted))
        curves[name] = [
            hit / count if count else None for hit, count in zip(hits, kept, strict=True)
        ]
    return curves


def precision_at_own_k(scores: Floats, truth: Bools) -> float | None:
    """LPR where each image's k is the number of formulas that are true of it."""
    correct = np.take_along_axis(truth, _best_first(scores, truth), axis=1)
    kept = np.arange(truth.shape[1]) < truth.sum(axis=1, keepdims=True)
    return float(correct[kept].mean()) if kept.any() else None


def average_precision(scores: Floats, relevant: Bools) -> float:
    """The mean, over the relevant images, of the precision at their rank. Both are (images,)."""
    ranks = np.flatnonzero(relevant[_best_first(scores, relevant)]) + 1
    if not len(ranks):
        raise ValueError("Average precision needs a relevant image")
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def mean_average_precision(scores: Floats, relevant: Bools) -> float | None:
    """The mean over queries that have a relevant image, or None. Both are (images, queries)."""
    answerable = np.flatnonzero(relevant.any(axis=0))
    precisions = [average_precision(scores[:, query], relevant[:, query]) for query in answerable]
    return float(np.mean(precisions)) if precisions else None


def calibration_error(probabilities: Floats, truth: Bools, bins: int = 10) -> float:
    """Expected calibration error: the gap between probability and frequency, in equal bins."""
    bin_of = np.minimum((probabilities.ravel() * bins).astype(int), bins - 1)
    gaps = np.bincount(bin_of, weights=probabilities.ravel() - truth.ravel())
    return float(np.abs(gaps).sum() / truth.size)


def _best_first(scores: Floats, truth: Bools) -> Ints:
    return np.lexsort((truth, -scores), axis=-1)
