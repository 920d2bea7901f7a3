"""Find the examples whose labels are most likely wrong."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.engine.concepts.listing import chosen_concepts
from comparelearn.engine.concepts.training_data import TrainingData
from comparelearn.engine.context import Context
from comparelearn.engine.results.predictions import Suspect
from comparelearn.engine.teach.examples_file import present_paths
from comparelearn.engine.teach.names import outcome_names
from comparelearn.errors import ComparelearnError, DamagedFileError
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS
from comparelearn.logic import NO, Concept, Vocabulary
from comparelearn.scoring.discriminant.fitting import Fit
from comparelearn.scoring.discriminant.settings import DiscriminantSettings
from comparelearn.store import Attribute, Snapshot
from comparelearn.utils.arguments import method
from comparelearn.utils.parallel import one_blas_thread

_ERROR_RATE = 0.05
"""The share of wrong labels that is assumed before looking at the images."""
_EXAMPLES_AT_ONCE = 4096
"""More would hardly change the verdicts, and each takes about 50 kB in a fit."""
_FEWEST_OF_A_VALUE = 3
"""With fewer, holding one out leaves too little of its value to judge it by."""


def audit(context: Context, snapshot: Snapshot, names: Sequence[str]) -> list[Suspect]:
    """The examples that the others contradict, the likeliest mistakes first."""
    chosen = chosen_concepts(snapshot.concepts.vocabulary(), names)
    taught = snapshot.concepts.attributes()
    attributes = [taught[name] for name in chosen.attributes if snapshot.examples.exist_for(name)]
    if not attributes:
        raise ComparelearnError(
            "Concepts from a pack have no examples to audit."
            if chosen
            else f"Nothing is taught in {context.store.folder}. Run `{method('teach')}` first."
        )
    data, suspects = TrainingData(context, snapshot, LEARNERS[DEFAULT_LEARNER]), list[Suspect]()
    for done, attribute in enumerate(attributes):
        context.progress("Auditing", done, len(attributes))
        with contextlib.suppress(DamagedFileError):  # Its stored names only spare the text encoder.
            tree = snapshot.concepts.load_model(attribute.model_file)
            data.names.take_from(tree, of_any_index=True)
        suspects += _suspects(snapshot, data, attribute, chosen)
    context.progress("Auditing", len(attributes), len(attributes))
    return sorted(suspects, key=lambda each: (-each.probability, each.path))


def _suspects(
    snapshot: Snapshot, data: TrainingData, attribute: Attribute, chosen: Vocabulary
) -> Iterator[Suspect]:
    """Those whose given or suggested value is among the `chosen` concepts."""
    (rows, labels), stored = data.labelled([attribute]), snapshot.examples.of(attribute.name)
    paths = dict(zip((each.row for each in stored), present_paths(snapshot, stored), strict=True))
    values = labels.values(attribute.name)
    chances = np.empty((len(rows), len(attribute.words) + 1), np.float32)
    for part in _parts(values):
        with one_blas_thread():
            examples = data.examples([attribute], part)
            chances[part] = Fit(examples, DiscriminantSettings()).among_examples()[1]
    names = outcome_names(snapshot.concepts.vocabulary(), attribute.name)
    is_chosen = [*(Concept(attribute.name, word) in chosen for word in attribute.words), False]

    # An image with only unlikes of some values may have any of the other outcomes.
    allowed = np.pad(labels.truth != NO, ((0, 0), (0, 1)), constant_values=True)
    allowed[values >= 0] = values[values >= 0, np.newaxis] == np.arange(len(names))
    rivals = max(1, len(np.unique(values[values >= 0])) - 1)
    sizes = np.bincount(values[values >= 0], minlength=len(names))
    for n, (value, best) in enumerate(zip(values, chances.argmax(axis=1), strict=True)):
        if allowed[n, best] or (value >= 0 and sizes[value] < _FEWEST_OF_A_VALUE):
            continue
        if is_chosen[best] or is_chosen[value]:
            given = names[value] if value >= 0 else f"not {names[best]}"
            odds = chances[n] * np.where(allowed[n], 1 - _ERROR_RATE, _ERROR_RATE / rivals)
            yield Suspect(Path(paths[rows[n]]), given, names[best], float(odds[best] / odds.sum()))


def _parts(values: Ints) -> list[Ints]:
    """Deal each value's examples out to the parts. A rare value is in every part, whole."""
    count = -(-len(values) // _EXAMPLES_AT_ONCE)
    _, members, sizes = np.unique(values, return_inverse=True, return_counts=True)
    turns = np.argsort(np.argsort(members, kind="stable")) % count
    is_rare = sizes[members] < _FEWEST_OF_A_VALUE * count
    return [np.flatnonzero(is_rare | (turns == part)) for part in range(count)]
