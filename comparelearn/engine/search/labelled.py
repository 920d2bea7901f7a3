"""Answer an image that the user has labelled by its label, whatever the model makes of it."""

from collections.abc import Sequence

import numpy as np

from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.store import Snapshot, TaughtAttribute

_DOUBT = 1e-6
"""The share that is left to the model, so that labelled images still rank among themselves."""


class LabelledScores:
    """An attribute's stored probabilities of some values. The others count as none."""

    def __init__(
        self, snapshot: Snapshot, attribute: TaughtAttribute, columns: Sequence[int]
    ) -> None:
        self.stored, self._columns = attribute.scores, columns
        rows, words, holds = snapshot.examples.labels_of(attribute.name, attribute.words)
        outcome_of = np.full(len(attribute.words), len(columns))
        outcome_of[[*columns]] = range(len(columns))
        self._rows, images = np.unique(rows, return_inverse=True)
        outcomes = outcome_of[words]
        self._allowed = np.ones((len(self._rows), len(columns) + 1), bool)
        self._allowed[images, outcomes] = outcomes == len(columns)
        self._allowed[images[holds]] = outcomes[holds, np.newaxis] == np.arange(len(columns) + 1)

    def are_settled(self, rows: Ints) -> Bools:
        """Whether labels leave each of these images only one outcome."""
        return np.isin(rows, self._rows[self._allowed.sum(axis=1) == 1])

    def read(self, rows: Ints | slice) -> Floats:
        """-> (rows, columns + 1)"""
        table = self.stored.read(rows, self._columns)
        if isinstance(rows, slice):
            labelled = np.arange(*self._rows.searchsorted([rows.start, rows.stop]))
            places = self._rows[labelled] - rows.start
        else:
            places = np.flatnonzero(np.isin(rows, self._rows))
            labelled = self._rows.searchsorted(rows[places])
        if not len(places):
            return table
        table = np.array(table)
        allowed = (table[places] + 1e-30) * self._allowed[labelled]
        by_label = allowed / allowed.sum(axis=1, keepdims=True)
        table[places] = (1 - _DOUBT) * by_label + _DOUBT * table[places]
        return table
