"""Fit attributes to their stored examples, inside a transaction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comparelearn.arrays import Features, Ints
from comparelearn.data.labels import Examples, Labels
from comparelearn.errors import ComparelearnError
from comparelearn.jobs.binding import Binding
from comparelearn.jobs.scoring import Scorer
from comparelearn.learners import LEARNERS, Model, Resources
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary
from comparelearn.store import Attribute, Snapshot

_COLLECTION_SAMPLE = 4096
_SMALLEST_USEFUL_COLLECTION = 20


def refit(binding: Binding, snapshot: Snapshot, attributes: Sequence[Attribute]) -> None:
    """Replace the attributes' models and probabilities. No other attribute is touched."""
    # Attributes from tables are fitted together, so that one pass trains all their networks.
    groups: dict[tuple[str, str | None], list[Attribute]] = {}
    for attribute in attributes:
        alone = attribute.name if attribute.against_index else None
        groups.setdefault((attribute.learner, alone), []).append(attribute)
    resources = Resources(encode_texts=binding.encode_texts, progress=binding.progress)
    for (learner, _), group in groups.items():
        model = Model.fit(LEARNERS[learner](resources=resources), stored_examples(snapshot, group))
        model_file = snapshot.concepts.save_model(model.to_tree())
        for attribute in group:
            snapshot.concepts.put_attribute(attribute, model_file)
    binding.progress("Scoring the index", 0, None)
    Scorer().score(snapshot, [attribute.name for attribute in attributes])
    binding.progress("Scoring the index", 1, 1)


def stored_examples(snapshot: Snapshot, attributes: Sequence[Attribute]) -> Examples:
    vocabulary = Vocabulary(Concept(each.name, word) for each in attributes for word in each.words)
    rows, labels = _stored_labels(snapshot, vocabulary)
    examples = Examples(snapshot.images.features(rows, snapshot.images.common_layers()), labels)
    uncontrasted = [concept for concept in vocabulary if not (labels.of(concept) == NO).any()]
    if uncontrasted or any(attribute.against_index for attribute in attributes):
        least = 1 if uncontrasted else _SMALLEST_USEFUL_COLLECTION
        examples = replace(examples, collection=_sample_of_index(snapshot, rows, least))
    if uncontrasted and examples.collection is None:
        raise ComparelearnError(
            f"There is nothing to compare {uncontrasted[0].word!r} with. Give some images that do "
            "not show it with --unlike, or index a folder first."
        )
    return examples


def _stored_labels(snapshot: Snapshot, vocabulary: Vocabulary) -> tuple[Ints, Labels]:
    examples = [each for name in vocabulary.attributes for each in snapshot.concepts.examples(name)]
    rows, positions = np.unique([each.row for each in examples], return_inverse=True)
    truth = np.full((len(rows), len(vocabulary)), UNKNOWN, np.int8)
    for position, (concept, _, holds, _) in zip(positions, examples, strict=True):
        if holds:
            truth[position, vocabulary.columns(concept.attribute)] = NO
        truth[position, vocabulary.column(concept)] = YES if holds else NO
    return rows, Labels(vocabulary, truth)


def _sample_of_index(snapshot: Snapshot, examples: Ints, least: int) -> Features | None:
    """In random order, so that any first part of it is a sample too."""
    others = snapshot.images.searchable()
    others[examples] = False
    if others.sum() < least:
        return None
    rows = np.random.default_rng(0).permutation(np.flatnonzero(others))[:_COLLECTION_SAMPLE]
    return snapshot.images.features(rows, snapshot.images.common_layers())
