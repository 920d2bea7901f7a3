"""An attribute's stored probabilities, in a layout that depends on its number of values.

| Values | A row of float32 holds |
|---|---|
| 1 | The smaller of P(yes) and P(no), negated if it is P(no). So both keep their precision near 0 |
| Up to 64 | Each value's probability, and then that of none. Formats 1 to 3 have only this layout |
| More | The likeliest values' numbers, their probabilities, the other values' sum, and none's |
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import Floats, Ints, narrowed
from comparelearn.store.matrix import Matrix

_MOST_IN_FULL = 64
_LIKELIEST = 24


def stored_width(values: int) -> int:
    """The width of a new matrix for an attribute with this many values."""
    return 1 if values == 1 else values + 1 if values <= _MOST_IN_FULL else 2 * _LIKELIEST + 2


@dataclass(frozen=True)
class Scores:
    """A table has a row for each image, and a column for each value and then for none of them."""

    matrix: Matrix
    values: int

    @property
    def is_sparse(self) -> bool:
        """Whether only an image's likeliest values are stored. The others share what is left."""
        return 1 < self.matrix.width <= self.values

    def read(self, rows: Ints | slice, columns: Sequence[int] | None = None) -> Floats:
        """Read a table. With `columns` it has only those values, and the others count as none."""
        stored = self.matrix.read(rows)
        if self.is_sparse:
            return self._from_likeliest(stored, range(self.values) if columns is None else columns)
        if self.matrix.width == 1:
            smaller, is_likely = np.abs(stored[:, 0]), np.signbit(stored[:, 0])
            return np.asarray(np.where([is_likely, ~is_likely], 1 - smaller, smaller).T)
        return stored if columns is None else narrowed(stored, columns)

    def write(self, start: int, table: Floats) -> None:
        self.matrix.write(start, self.encode(table))

    def encode(self, table: Floats) -> Floats:
        """Turn a table into rows of the matrix."""
        if self.matrix.width == 1:
            yes, no = table[:, :1], table[:, 1:]
            return np.where(yes > no, -no, yes).astype(np.float32)
        if not self.is_sparse:
            return table.astype(np.float32)
        others = table[:, :-1].astype(np.float32)
        numbers = np.argpartition(others, -_LIKELIEST, axis=1)[:, : -_LIKELIEST - 1 : -1]
        likeliest = np.take_along_axis(others, numbers, axis=1)
        np.put_along_axis(others, numbers, 0, axis=1)
        parts = numbers, likeliest, others.sum(axis=1)[:, np.newaxis], table[:, -1:]
        return np.hstack(parts, dtype=np.float32)

    @staticmethod
    def numbers_in(stored: Floats) -> Floats:
        """The part of sparse rows that numbers their values. The last is the least likely."""
        return stored[:, :_LIKELIEST]

    def _from_likeliest(self, stored: Floats, columns: Sequence[int]) -> Floats:
        place_of = np.full(self.values, len(columns))
        place_of[[*columns]] = range(len(columns))
        places = place_of[self.numbers_in(stored).astype(np.intp)]
        likeliest, is_other = stored[:, _LIKELIEST:-2], places == len(columns)
        share = stored[:, -2] / (self.values - _LIKELIEST)
        table = np.repeat(share[:, np.newaxis], len(columns) + 1, axis=1)
        images, ranks = np.nonzero(~is_other)
        table[images, places[images, ranks]] = likeliest[images, ranks]
        unlisted = self.values - len(columns) - is_other.sum(axis=1)
        table[:, -1] = stored[:, -1] + np.vecdot(likeliest, is_other) + share * unlisted
        return table
