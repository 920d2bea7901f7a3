"""Append new images to the store: their features, and their probability of every concept."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import MIDDLE, Features, View, take
from comparelearn.engine.concepts.probabilities import Scorer, use_final_layer_model
from comparelearn.engine.context import Context
from comparelearn.errors import StoreError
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

    def append(
        self,
        snapshot: Snapshot,
        digests: Sequence[bytes],
        features: Mapping[View, Features],
        taken: Sequence[str | None] | None = None,
        imported: bool = False,
        pictures: Sequence[bytes | None] | None = None,
    ) -> Appended:
        """Give a row to each digest that has none.

        `features`, `taken` (the dates) and `pictures` have one entry for each digest.
        `imported` says that the features were read from a file of embeddings.
        """
        own = snapshot.images.view()
        if not features.keys() >= {*snapshot.views()}:
            raise StoreError(
                f"Another command changed how {self._context.store.folder} embeds images while "
                "this one ran. Run it again."
            )
        self._check_middle_width(snapshot, features[own])
        rows = snapshot.images.rows_with(digests)
        new = {digest: position for position, digest in enumerate(digests) if digest not in rows}
        if new:
            first, positions = len(snapshot.images), np.array([*new.values()])
            dates = taken and [taken[position] for position in new.values()]
            shown = pictures and [pictures[position] for position in new.values()]
            snapshot.images.append([*new], take(features[own], positions), dates, imported, shown)
            for view in {*snapshot.views(), *self._context.extra_views} - {own}:
                if snapshot.images.rows_in(view) == first:
                    snapshot.images.append_in(view, take(features[view], positions))
            rows.update(zip(new, itertools.count(first)))
            self._refit_without_missing_layers(snapshot, features)
            self._scorer.score(snapshot, snapshot.concepts.attributes(), first)
        return Appended(rows, len(new))

    def _check_middle_width(self, snapshot: Snapshot, features: Features) -> None:
        """An import cannot check this width against the backbone, which it does not load."""
        stored = snapshot.images.matrices().get(MIDDLE)
        if stored and MIDDLE in features and features[MIDDLE].shape[1] != stored.width:
            raise StoreError(
                f"The middle layer has {stored.width} numbers in {self._context.store.folder}, and "
                f"{features[MIDDLE].shape[1]} in the new images. Import embeddings without their "
                "`middle` array, unless it is the backbone's own."
            )

    def _refit_without_missing_layers(
        self, snapshot: Snapshot, features: Mapping[View, Features]
    ) -> None:
        """Refit the models that read a layer which the new images lack, as imported ones do."""
        stale = []
        for attribute in snapshot.concepts.attributes().values():
            layers = features[attribute.view or snapshot.images.view()].keys()
            model = self._scorer.model(snapshot, attribute.model_file)
            if not (layers >= {*model.layers} or use_final_layer_model(snapshot, attribute)):
                stale.append(attribute)
        if stale:
            from comparelearn.engine.concepts.fit import refit  # Slow to import, and rarely needed.

            refit(self._context, snapshot, stale)
