"""Append new images to the store: their features, and their probability of every concept."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from comparelearn.arrays import Features
from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context
from comparelearn.store import Snapshot


class Appended(NamedTuple):
    rows: dict[bytes, int]
    """Digest -> row, for every digest that was given."""
    new: int
    """How many of those rows were added."""


class RowAppender:
    """Adds rows to the store. Keep one for a whole job, so that each model is loaded once."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._scorer = Scorer()

    def append(self, snapshot: Snapshot, digests: Sequence[bytes], features: Features) -> Appended:
        """Give a row to each digest that has none. `features` has one row for each digest."""
        rows = snapshot.images.rows_with(digests)
        new = {digest: position for position, digest in enumerate(digests) if digest not in rows}
        if new:
            first, positions = len(snapshot.images), list(new.values())
            snapshot.images.append(list(new), {k: each[positions] for k, each in features.items()})
            rows.update(zip(new, itertools.count(first)))
            self._refit_without_missing_layers(snapshot, set(features))
            self._scorer.score(snapshot, snapshot.concepts.attributes(), first)
        return Appended(rows, len(new))

    def _refit_without_missing_layers(self, snapshot: Snapshot, layers: set[str]) -> None:
        """Refit the models that read a layer which the new images lack, as imported ones do."""
        stale = [
            attribute
            for attribute in snapshot.concepts.attributes().values()
            if not layers.issuperset(self._scorer.model(snapshot, attribute.model_file).layers)
        ]
        if stale:
            from comparelearn.concepts.fit import refit  # Slow to import, and rarely needed.

            refit(self._context, snapshot, stale)
