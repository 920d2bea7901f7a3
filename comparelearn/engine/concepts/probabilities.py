"""Keep every image's stored probabilities up to date with the concepts' models."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from comparelearn.arrays import REGIONS, Features, Floats, Ints, View, take
from comparelearn.store import Snapshot, TaughtAttribute
from comparelearn.store.concepts import FINAL_LAYER_MODELS
from comparelearn.store.matrix import Matrix
from comparelearn.utils.parallel import batched, map_rows
from comparelearn.utils.progress import Progress, silent

if TYPE_CHECKING:
    from comparelearn.learners import Model

SCORING = "Scoring the index"

_BYTES_AT_ONCE, _BYTES_A_CONCEPT, _MOST_ROWS = 48_000_000, 48, 4096
_NUMBERS_A_WRITE, _CHUNKS_A_WRITE = 4_000_000, 8
_FEWEST_JOINED = 8
"""Attributes that share a product are quicker to score, but differ in the last bit from alone."""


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
        tables = self._scoring(snapshot, attributes, if_familiar)(rows)
        return {name: tables[name] for name in attributes}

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

    def score(
        self,
        snapshot: Snapshot,
        attributes: Collection[str],
        start: int = 0,
        progress: Progress = silent,
    ) -> None:
        """Write the attributes' probabilities for the rows from `start` on, in one pass."""
        if not attributes:
            return
        taught, end = snapshot.concepts.attributes(), len(snapshot.images)
        scoring = self._scoring(snapshot, attributes)
        scores = {name: taught[name].scores for name in attributes}

        def encoded(rows: slice) -> dict[str, Floats]:
            return {name: scores[name].encode(table) for name, table in scoring(rows).items()}

        chunks = map_rows(encoded, start, end, scoring.rows_at_once, scoring.on_threads)
        # Each write opens a file, so it covers several chunks.
        numbers = scoring.rows_at_once * sum(each.matrix.width for each in scores.values())
        for group in batched(chunks, min(1 + _NUMBERS_A_WRITE // numbers, _CHUNKS_A_WRITE)):
            for name, each in scores.items():
                each.matrix.write(start, np.concatenate([chunk[name] for chunk in group]))
            start = min(end, start + len(group) * scoring.rows_at_once)
            progress(SCORING, start, end)

    def _scoring(
        self, snapshot: Snapshot, attributes: Collection[str], if_familiar: bool = False
    ) -> "_Scoring":
        taught, own = snapshot.concepts.attributes(), snapshot.images.view()
        # Attributes with one learner and view are scored together, or else those of one file.
        alike: dict[tuple[View, str, str], dict[str, Model]] = {}
        for each in map(taught.__getitem__, attributes):
            model, view = self.model(snapshot, each.model_file), each.view or own
            apart = each.model_file if view != own else ""
            alike.setdefault((view, each.learner, apart), {})[each.name] = model
        jobs = []
        for (view, _, apart), models in alike.items():
            second, first = self._final_layer_models.get(apart, []), next(iter(models.values()))
            if len(models) >= _FEWEST_JOINED and not second and (joined := first.joined(models)):
                jobs.append(_Job(view, [*models], joined, []))
                continue
            for model in {id(each): each for each in models.values()}.values():
                jobs.append(_Job(view, [n for n in models if models[n] is model], model, second))
        return _Scoring(snapshot, jobs, if_familiar)


class _Job(NamedTuple):
    view: View
    attributes: list[str]
    model: "Model"
    on_final_layer: list["Model"]


class _Scoring:
    """Scores rows with some models. It uses no connection, so any thread may call it."""

    def __init__(self, snapshot: Snapshot, jobs: list[_Job], if_familiar: bool) -> None:
        self._jobs, self._if_familiar = jobs, if_familiar
        self._matrices: dict[View, dict[str, Matrix]] = {}
        for job in jobs:
            stored, layers = snapshot.images.matrices(job.view), job.model.layers
            self._matrices.setdefault(job.view, {}).update(
                {layer: matrix for layer, matrix in stored.items() if layer in layers}
            )
        read = [matrix for layers in self._matrices.values() for matrix in layers.values()]
        self.rows_at_once = rows_at_once(read, sum(len(job.model.vocabulary) for job in jobs))
        self.on_threads = all(job.model.learner.scores_on_threads for job in jobs)

    def __call__(self, rows: Ints | slice) -> dict[str, Floats]:
        features = {
            view: {layer: matrix.read(rows) for layer, matrix in layers.items()}
            for view, layers in self._matrices.items()
        }
        tables: dict[str, Floats] = {}
        for view, attributes, model, second in self._jobs:
            own = _outcomes(model, second, features[view], self._if_familiar)
            tables |= {name: own[name] for name in attributes}
        return tables


def rows_at_once(matrices: Iterable[Matrix], concepts: int) -> int:
    """How many rows one thread scores at a time, from these features."""
    row_bytes = sum(2 * each.row_bytes for each in matrices) + _BYTES_A_CONCEPT * concepts
    return max(1, min(_BYTES_AT_ONCE // max(1, row_bytes), _MOST_ROWS))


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
