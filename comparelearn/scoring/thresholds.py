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
    """What a value loses goes to "none of these", so that no other value gains from it.

    What it gains is taken from all the others. `table` is (images, values + 1).
    """
    own, others = table[:, column].astype(np.float64), np.array(table, np.float64)
    others[:, column] = 0
    factor, rest = (1 - threshold) / threshold, others.sum(axis=1)
    total = factor * own + rest
    if factor < 1:
        others[:, -1] += rest / total - rest / (own + rest)
    else:
        others /= total[:, np.newaxis]
    others[:, column] = factor * own / total
    return others.astype(table.dtype)


def combined(earlier: float, later: float) -> float:
    """The one threshold that does what `later` does to probabilities that `earlier` rescaled."""
    return earlier * later / (earlier * later + (1 - earlier) * (1 - later))


def to_tree(thresholds: Thresholds) -> dict[str, Any]:
    listed = [[each.attribute, each.word, value] for each, value in thresholds.items()]
    return {_KEY: listed} if listed else {}


def thresholds_in(tree: Mapping[str, Any]) -> dict[Concept, float]:
    return {Concept(attribute, word): value for attribute, word, value in tree.get(_KEY, [])}
