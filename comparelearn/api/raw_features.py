"""Prepare features whose length matters for learners that read only a row's direction."""

from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import Floats

_TYPICAL_LENGTH = 3.0
_CONSTANT = 9.0
"""Far above a typical row's length, so that scaling to unit length hardly bends the space. A row
is then about as long as a CLIP embedding, which suits the networks that do not standardise."""


@dataclass(frozen=True)
class LengthKeeper:
    """Centres and scales each column, and appends a constant one.

    Rows that differed only in length then differ in direction.
    """

    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, rows: Floats) -> "LengthKeeper":
        # The range, as a column that is rarely set has a tiny deviation, and would be blown up.
        centre, ranges = rows.mean(axis=0), np.ptp(rows, axis=0)
        if not ranges.any():
            return cls(centre, np.ones_like(centre))
        ranges = np.where(ranges > 0, ranges, np.median(ranges[ranges > 0]))
        length = np.sqrt(np.square((rows - centre) / ranges).sum(axis=1).mean())
        return cls(centre, ranges * length / _TYPICAL_LENGTH)

    def __call__(self, rows: Floats) -> Floats:
        """(rows, width) -> (rows, width + 1)"""
        return np.column_stack([(rows - self.centre) / self.scale, np.full(len(rows), _CONSTANT)])
