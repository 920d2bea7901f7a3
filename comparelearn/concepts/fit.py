"""Fit attributes to their stored examples, inside a transaction."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comparelearn.arguments import argument
from comparelearn.arrays import Features, Ints
from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context
from comparelearn.data.labels import Examples, Labels
from comparelearn.errors import ComparelearnError
from comparelearn.learners import LEARNERS, Learner, Model, Resources
from comparelearn.learners.privacy import FEWEST_IMAGES
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary
from comparelearn.store import Attribute, Snapshot, TaughtAttribute

_COLLECTION_SAMPLE = 4096
_SMALLEST_USEFUL_COLLECTION = 20


def refit(context: Context, snapshot: Snapshot, attributes: Sequence[Attribute]) -> None:
    """Replace the attributes' models and probabilities. Another attribute is touched only if it
    shares a network with one of them."""
    if loaded := [each.name for each in attributes if not snapshot.examples.exist_for(each.name)]:
        raise ComparelearnError(
            f"{', '.join(loaded)} would have to be taught again, as imported embeddings have no "
            "middle layer, but came from a pack. Forget that, or use another workspace with "
            f"{argument('folder')}."
        )
    resources = Resources(encode_texts=context.encode_texts, progress=context.progress)
    rescored = []
    for name in dict.fromkeys(attribute.learner for attribute in attributes):
        kind, own = LEARNERS[name], [each for each in attributes if each.learner == name]
        if kind.shares_weights:
            given = {attribute.name for attribute in attributes}
            others = [each for each in _taught_with(snapshot, kind) if each.name not in given]
            rescored += _teach_shared(snapshot, kind, resources, own, others)
            continue
        for group in _fitted_together(own):
            model = Model.fit(kind(resources=resources), stored_examples(snapshot, group))
            rescored += _save(snapshot, model, group)
    context.progress("Scoring the index", 0, None)
    Scorer().score(snapshot, rescored)
    context.progress("Scoring the index", 1, 1)


def _teach_shared(
    snapshot: Snapshot,
    kind: type[Learner],
    resources: Resources,
    changed: list[Attribute],
    others: Sequence[Attribute],
) -> list[str]:
    """Continue the shared network. Its replay buffer stands in for other attributes' examples.

    Weights and a buffer cannot unlearn, so it starts afresh if anything that it was taught has
    been forgotten or relabelled since. It also starts afresh once there are enough examples, if it
    began with so few that its input scaling would reveal them in a pack.
    """
    everything = [*others, *changed]
    checksums = _checksums(snapshot, everything)
    too_few = any(why_too_few(snapshot, each.name) for each in everything)
    file = next((each.model_file for each in _taught_with(snapshot, kind)), None)
    tree = snapshot.concepts.load_model(file) if file else None
    if (
        tree
        and np.isin(tree["taught"], checksums).all()
        and (too_few or not tree.get("too_few"))
        and set(tree["layers"]) <= set(snapshot.images.common_layers())
    ):
        model = Model.from_tree(tree, resources)
    else:
        model, changed = Model(kind(resources=resources)), everything
    for group in _fitted_together(changed):
        model.teach(stored_examples(snapshot, group))
    return _save(snapshot, model, everything, taught=checksums, too_few=too_few)


def _taught_with(snapshot: Snapshot, kind: type[Learner]) -> list[TaughtAttribute]:
    """The attributes taught here with this learner. Those from a pack have their own network."""
    taught = snapshot.concepts.attributes().values()
    return [
        each
        for each in taught
        if each.learner == kind.name and snapshot.examples.exist_for(each.name)
    ]


def why_too_few(snapshot: Snapshot, attribute: str) -> str | None:
    """Name the groups of examples that are so small that the model would reveal their images."""
    examples = snapshot.examples.of(attribute)
    values = {each.row: f"examples of {each.concept}" for each in examples if each.holds}
    rows = {each.row for each in examples}
    counts = Counter(values.get(row, "counter-examples") for row in rows)
    return ", ".join(f"{group}: {n}" for group, n in counts.items() if n < FEWEST_IMAGES) or None


def _checksums(snapshot: Snapshot, attributes: Sequence[Attribute]) -> Ints:
    """A checksum for each example."""
    facts = (
        f"{concept.attribute}\0{concept.word}\0{row}\0{holds}"
        for attribute in attributes
        for concept, row, holds, _ in snapshot.examples.of(attribute.name)
    )
    digests = b"".join(hashlib.blake2b(fact.encode(), digest_size=8).digest() for fact in facts)
    return np.frombuffer(digests, "<i8")


def _fitted_together(attributes: Sequence[Attribute]) -> list[list[Attribute]]:
    """Group the attributes for fitting. Those from tables go together, so that one pass trains all
    their words. One that uses the indexed images as negative examples goes alone."""
    together = [attribute for attribute in attributes if not attribute.against_index]
    alone = [[attribute] for attribute in attributes if attribute.against_index]
    return [together, *alone] if together else alone


def _save(
    snapshot: Snapshot, model: Model, attributes: Sequence[Attribute], **more: Ints | bool
) -> list[str]:
    model_file = snapshot.concepts.save_model(model.to_tree() | more)
    for attribute in attributes:
        words = [concept.word for concept in model.vocabulary.attributes[attribute.name]]
        snapshot.concepts.put_attribute(replace(attribute, words=words), model_file)
    return [attribute.name for attribute in attributes]


def stored_examples(snapshot: Snapshot, attributes: Sequence[Attribute]) -> Examples:
    vocabulary = Vocabulary(Concept(each.name, word) for each in attributes for word in each.words)
    rows, labels = _stored_labels(snapshot, vocabulary)
    examples = Examples(snapshot.images.features(rows, snapshot.images.common_layers()), labels)
    without_unlikes = [concept for concept in vocabulary if not (labels.of(concept) == NO).any()]
    if without_unlikes or any(attribute.against_index for attribute in attributes):
        least = 1 if without_unlikes else _SMALLEST_USEFUL_COLLECTION
        examples = replace(examples, collection=_sample_of_index(snapshot, rows, least))
    if without_unlikes and examples.collection is None:
        raise ComparelearnError(
            f"There is nothing to compare {without_unlikes[0].word!r} with. Give some images that "
            f"do not show it with {argument('unlike')}, or index a folder first."
        )
    return examples


def _stored_labels(snapshot: Snapshot, vocabulary: Vocabulary) -> tuple[Ints, Labels]:
    examples = [each for name in vocabulary.attributes for each in snapshot.examples.of(name)]
    rows, positions = np.unique([each.row for each in examples], return_inverse=True)
    truth = np.full((len(rows), len(vocabulary)), UNKNOWN, np.int8)
    for position, (concept, _, holds, _) in zip(positions, examples, strict=True):
        if holds:
            truth[position, vocabulary.columns(concept.attribute)] = NO
        truth[position, vocabulary.column(concept)] = YES if holds else NO
    return rows, Labels(vocabulary, truth)


def _sample_of_index(snapshot: Snapshot, examples: Ints, least: int) -> Features | None:
    """Sample the indexed images that are not examples, shuffled so that any prefix is a sample."""
    others = snapshot.images.searchable()
    others[examples] = False
    if others.sum() < least:
        return None
    rows = np.random.default_rng(0).permutation(np.flatnonzero(others))[:_COLLECTION_SAMPLE]
    return snapshot.images.features(rows, snapshot.images.common_layers())
