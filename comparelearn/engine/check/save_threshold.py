"""Save a taught word's threshold, without fitting its model again."""

from collections.abc import Sequence

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.engine.check.own_labels import own_labels
from comparelearn.engine.concepts.options import thresholds_of, with_thresholds
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.concepts.recording import Recorder
from comparelearn.engine.context import Context
from comparelearn.engine.search.image_ids import row_of
from comparelearn.engine.teach.concept_figures import threshold_between
from comparelearn.errors import ComparelearnError
from comparelearn.logic import UNKNOWN, Concept
from comparelearn.scoring import thresholds
from comparelearn.store import ExampleChange, Snapshot
from comparelearn.store.concepts import FINAL_LAYER_MODELS
from comparelearn.store.history import Change

_MARGIN = 1e-12


def save_threshold(context: Context, concept: Concept, threshold: float) -> Change | None:
    """`threshold` is one of the word's present probabilities, which becomes 0.5."""
    return context.store.update(lambda now: _save(context, now, concept, threshold))


def count_passing(
    snapshot: Snapshot, concept: Concept, threshold: float | None, leaving_out: Sequence[str]
) -> int | None:
    """How many unlabelled images reach this threshold, or else a saved one. None without either."""
    if threshold is None and concept not in thresholds_of(*snapshot.concepts.attributes().values()):
        return None
    rows = [row_of(snapshot, each) for each in leaving_out]
    return int((_of_unlabelled(snapshot, concept, rows) >= (threshold or 0.5)).sum())


def threshold_passing(snapshot: Snapshot, concept: Concept, count: int) -> float | None:
    """The threshold that this many unlabelled images reach. None if there are none."""
    if not len(chances := np.sort(_of_unlabelled(snapshot, concept, []))[::-1]):
        return None
    lowest_hit, next_image = np.pad(chances, 1, constant_values=(1, 0))[count : count + 2].tolist()
    return threshold_between(next_image, lowest_hit)


def _of_unlabelled(snapshot: Snapshot, concept: Concept, leaving_out: list[int]) -> Floats:
    is_open = snapshot.images.searchable() & (own_labels(snapshot, concept) == UNKNOWN)
    is_open[leaving_out] = False
    attribute = snapshot.concepts.attributes()[concept.attribute]
    column = [attribute.words.index(concept.word)]
    return np.asarray(attribute.scores.read(slice(0, len(is_open)), column)[is_open, 0], np.float64)


def _save(
    context: Context, snapshot: Snapshot, concept: Concept, threshold: float
) -> Change | None:
    if concept not in snapshot.concepts.vocabulary():
        raise ComparelearnError(f"{concept.word!r} was forgotten or renamed meanwhile.")
    recorder, taught = Recorder(snapshot), snapshot.concepts.attributes()
    earlier_file = taught[concept.attribute].model_file
    tree = snapshot.concepts.load_model(earlier_file)
    saved = thresholds.thresholds_in(tree)
    combined = thresholds.combined(saved.get(concept, 0.5), threshold)
    saved[concept] = min(max(combined, _MARGIN), 1 - _MARGIN)
    for each in (tree, *tree.get(FINAL_LAYER_MODELS, {}).values()):
        each.update(thresholds.to_tree(saved))
    file = snapshot.concepts.save_model(tree)
    sharing = [each for each in taught.values() if each.model_file == earlier_file]
    for attribute in sharing:
        snapshot.concepts.put_attribute(with_thresholds(attribute, saved), file)
    Scorer().score(snapshot, [each.name for each in sharing], progress=context.progress)
    what = f"Saved the threshold {saved[concept]:.3g} for {concept.word}"
    return recorder.record("check", what, ExampleChange())
