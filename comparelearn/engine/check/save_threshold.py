"""Save a taught word's threshold, without fitting its model again."""

from comparelearn.engine.concepts.options import with_thresholds
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.concepts.recording import Recorder
from comparelearn.engine.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept
from comparelearn.scoring import thresholds
from comparelearn.store import ExampleChange, Snapshot
from comparelearn.store.concepts import FINAL_LAYER_MODELS
from comparelearn.store.history import Change

_MARGIN = 1e-12


def save_threshold(context: Context, concept: Concept, threshold: float) -> Change | None:
    """`threshold` is one of the word's present probabilities, which becomes 0.5."""
    return context.store.update(lambda now: _save(context, now, concept, threshold))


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
