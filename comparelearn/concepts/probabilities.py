"""Keep every image's stored probabilities up to date with the concepts' models."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

import numpy as np

from comparelearn.arrays import REGIONS, Features, Floats, Ints, View, take
from comparelearn.parallel import batched, map_rows
from comparelearn.store import Snapshot, TaughtAttribute
from comparelearn.store.concepts import FINAL_LAYER_MODELS

if TYPE_CHECKING:
    from comparelearn.learners import Model

_ROWS_AT_ONCE = 2048
_NUMBERS_A_WRITE = 2_000_000


class Scorer:
    """Runs a workspace's models, loading each once."""

    def __init__(self) -> None:
        self._models: dict[str, Model] = {}
        self._final_layer_models: dict[str, list[Model]] = {}

    def model(self, snapshot: Snapshot, model_file: str) -> "Model":
        from comparelearn.learners import Model  # Slow to import, so only when needed.

        if model_file not in self._models:
            tree = snapshot.concepts.load_model(model_file)
            second = tree.get(FINAL_LAYER_MODELS, {}).values()
            self._final_layer_models[model_file] = [*map(Model.from_tree, second)]
            self._models[model_file] = Model.from_tree(tree)
        return self._models[model_file]

    def outcomes(
        self,
        snapshot: Snapshot,
        rows: Ints | slice,
        attributes: Collection[str],
        if_familiar: bool = False,
    ) -> dict[str, Floats]:
        """Attribute -> (rows, values + 1) probabilities."""
        return self._scoring(snapshot, attributes, if_familiar)(rows)

    def outcomes_of(
        self, snapshot: Snapshot, features: Mapping[View, Features]
    ) -> dict[str, Floats]:
        """Every attribute's probabilities, for freshly embedded images that are not stored."""
        taught, own = snapshot.concepts.attributes().values(), snapshot.images.view()
        views = {each.model_file: each.view or own for each in taught}
        tables = {
            file: self.model(snapshot, file).outcomes(features[view])
            for file, view in views.items()
        }
        return {each.name: tables[each.model_file][each.name] for each in taught}

    def score(self, snapshot: Snapshot, attributes: Collection[str], start: int = 0) -> None:
        """Write the attributes' probabilities for the rows from `start` on."""
        if not attributes:
            return
        taught, end = snapshot.concepts.attributes(), len(snapshot.images)
        learners = [self.model(snapshot, taught[name].model_file).learner for name in attributes]
        on_threads = all(learner.scores_on_threads for learner in learners)
        scoring = self._scoring(snapshot, attributes)
        chunks = map_rows(scoring, start, end, _ROWS_AT_ONCE, on_threads)
        # Each write waits for the disk, so it covers many chunks.
        columns = sum(taught[name].scores.width for name in attributes)
        for group in batched(chunks, 1 + _NUMBERS_A_WRITE // (_ROWS_AT_ONCE * columns)):
            for name in attributes:
                taught[name].scores.write(start, np.concatenate([chunk[name] for chunk in group]))
            start += len(group) * _ROWS_AT_ONCE

    def _scoring(
        self, snapshot: Snapshot, attributes: Collection[str], if_familiar: bool = False
    ) -> Callable[[Ints | slice], dict[str, Floats]]:
        """Return a function that scores rows. It uses no connection, so any thread may call it."""
        taught, own = snapshot.concepts.attributes(), snapshot.images.view()
        files = {name: taught[name].model_file for name in attributes}
        views = {taught[name].model_file: taught[name].view or own for name in attributes}
        models = {file: self.model(snapshot, file) for file in views}
        matrices = {
            view: {
                layer: matrix
                for layer, matrix in snapshot.images.matrices(view).items()
                if any(layer in models[file].layers for file in views if views[file] == view)
            }
            for view in set(views.values())
        }

        def outcomes(rows: Ints | slice) -> dict[str, Floats]:
            features = {
                view: {layer: matrix.read(rows) for layer, matrix in layers.items()}
                for view, layers in matrices.items()
            }
            tables = {}
            for file, model in models.items():
                second = self._final_layer_models[file] if views[file] != own else []
                tables[file] = _outcomes(model, second, features[views[file]], if_familiar)
            return {name: tables[file][name] for name, file in files.items()}

        return outcomes


def _outcomes(
    model: "Model", on_final_layer: list["Model"], features: Features, if_familiar: bool
) -> dict[str, Floats]:
    """Score images. In a second view, one whose file was gone has zeros in place of regions."""
    tables = model.outcomes_if_familiar(features) if if_familiar else model.outcomes(features)
    if on_final_layer and len(lacking := np.flatnonzero(~features[REGIONS][:, 0].any(axis=1))):
        for each in on_final_layer:
            for name, table in _outcomes(each, [], take(features, lacking), if_familiar).items():
                tables[name][lacking] = table
    return tables


def use_final_layer_model(snapshot: Snapshot, attribute: TaughtAttribute) -> bool:
    """Switch a pack's attribute to its model for images without regions. False if it has none."""
    trees = snapshot.concepts.load_model(attribute.model_file).get(FINAL_LAYER_MODELS, {})
    if attribute.name not in trees:
        return False
    snapshot.concepts.put_attribute(attribute, snapshot.concepts.save_model(trees[attribute.name]))
    Scorer().score(snapshot, [attribute.name])
    return True
