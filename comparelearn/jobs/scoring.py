"""Keep every image's stored probabilities in step with the concepts."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from comparelearn.arrays import Features, Floats, Ints
from comparelearn.store import Snapshot

if TYPE_CHECKING:
    from comparelearn.learners import Model

_ROWS_AT_ONCE = 8192


class Scorer:
    """Runs a workspace's models, loading each once."""

    def __init__(self) -> None:
        self._models: dict[str, Model] = {}

    def model(self, snapshot: Snapshot, model_file: str) -> "Model":
        from comparelearn.learners import Model  # Slow to import, and a refusal needs none.

        if model_file not in self._models:
            self._models[model_file] = Model.from_tree(snapshot.concepts.load_model(model_file))
        return self._models[model_file]

    def outcomes(
        self,
        snapshot: Snapshot,
        rows: Ints | slice,
        attributes: Collection[str],
        if_familiar: bool = False,
    ) -> dict[str, Floats]:
        """Attribute -> (rows, values + 1) probabilities."""
        taught = snapshot.concepts.attributes()
        outcomes: dict[str, Floats] = {}
        for model_file in dict.fromkeys(taught[name].model_file for name in attributes):
            model = self.model(snapshot, model_file)
            features = snapshot.images.features(rows, model.layers)
            tables = (model.outcomes_if_familiar if if_familiar else model.outcomes)(features)
            outcomes |= {n: tables[n] for n in attributes if taught[n].model_file == model_file}
        return outcomes

    def score(self, snapshot: Snapshot, attributes: Collection[str], start: int = 0) -> None:
        """Write the attributes' probabilities for the rows from `start` on."""
        taught, end = snapshot.concepts.attributes(), len(snapshot.images)
        for first in range(start, end, _ROWS_AT_ONCE):
            rows = slice(first, min(end, first + _ROWS_AT_ONCE))
            for name, table in self.outcomes(snapshot, rows, attributes).items():
                taught[name].scores.write(first, table)

    def append(self, snapshot: Snapshot, digests: Sequence[bytes], features: Features) -> None:
        """Add images to the store, with their probabilities."""
        start = len(snapshot.images)
        snapshot.images.append(digests, features)
        self.score(snapshot, snapshot.concepts.attributes(), start)
