"""Measure one concept's ranking, and find the threshold that reaches a wanted precision."""

from dataclasses import replace

import numpy as np

from comparelearn.arrays import Bools, Floats, sigmoid
from comparelearn.engine.results.predictions import ConceptFigures
from comparelearn.metrics.ranking import average_precision

_MOST_DIGITS = 17


def concept_figures(log_odds: Floats, shows: Bools, target: float | None) -> ConceptFigures:
    """Both arrays are (images,). `target` is the wanted precision."""
    is_hit, support = log_odds >= 0, int(shows.sum())
    hits, found = int(is_hit.sum()), int((is_hit & shows).sum())
    if not support:
        return ConceptFigures(0.0, None, None, None, 0)
    figures = ConceptFigures(
        precision=found / max(1, hits),
        recall=found / support,
        f1=2 * found / (hits + support),
        average_precision=average_precision(log_odds, shows),
        support=support,
    )
    chances = sigmoid(log_odds.astype(np.float64))
    if target is None or (threshold := threshold_for(chances, shows, target)) is None:
        return figures
    passing = shows[chances >= threshold]
    return replace(
        figures,
        threshold=threshold,
        precision_at_threshold=float(passing.mean()),
        recall_at_threshold=int(passing.sum()) / support,
    )


def threshold_for(chances: Floats, shows: Bools, target: float) -> float | None:
    """The threshold with the most true hits among those that reach the precision, if any does.

    It lets in no false hit after the last true one, and lies midway to the next image.
    """
    levels, level_of, counts = np.unique(-chances, return_inverse=True, return_counts=True)
    found = np.bincount(level_of, weights=shows).cumsum()
    reaches = found / counts.cumsum() >= target
    if not reaches.any():
        return None
    last = int(np.where(reaches, found, -1).argmax())
    return threshold_between(-float(np.append(levels, 0)[last + 1]), -float(levels[last]))


def threshold_between(next_image: float, lowest_hit: float) -> float:
    """A number with few digits that separates two probabilities."""
    middle = (lowest_hit + next_image) / 2
    shortest = (round(middle, digits) for digits in range(1, _MOST_DIGITS))
    return next((each for each in shortest if next_image < each < lowest_hit), lowest_hit)
