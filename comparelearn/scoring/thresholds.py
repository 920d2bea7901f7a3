"""Apply a word's saved threshold: its odds are rescaled, so that the threshold becomes 0.5.

Queries, `describe` and packs then all draw the line at the same place, and `not` stays exact.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.logic import Concept

Thresholds: TypeAlias = Mapping[Concept, float]

_KEY = "thresholds"


def rescaled(table: Floats, column: int, threshold: float) -> Floats:
    """What a value loses goes to "none of these", and what it gains comes from there first.

    So the other values stay as they are, as far as they can. `table` is (images, values + 1).
    """
    own, others = table[:, column].astype(np.float64), np.array(table, np.float64)
    others[:, column] = 0
    factor, rivals = (1 - threshold) / threshold, others[:, :-1].sum(axis=1)
    total = factor * own + rivals + others[:, -1]
    left = (rivals + others[:, -1]) / total
    others[:, :-1] *= np.minimum(1, left / (rivals + 1e-300))[:, np.newaxis]
    others[:, -1], others[:, column] = np.maximum(left - rivals, 0), factor * own / total
    return others.astype(table.dtype)


def combined(earlier: float, later: float) -> float:
    """The one threshold that does what `later` does to probabilities that `earlier` rescaled."""
    return earlier * later / (earlier * later + (1 - earlier) * (1 - later))


def to_tree(thresholds: Thresholds) -> dict[str, Any]:
    listed = [[each.attribute, each.word, value] for each, value in thresholds.items()]
    return {_KEY: listed} if listed else {}


def thresholds_in(tree: Mapping[str, Any]) -> dict[Concept, float]:
    return {Concept(attribute, word): value for attribute, word, value in tree.get(_KEY, [])}
