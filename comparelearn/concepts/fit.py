"""Fit attributes to their stored examples, inside a transaction."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from comparelearn.arguments import argument
from comparelearn.arrays import FINAL, Ints
from comparelearn.concepts.probabilities import Scorer
from comparelearn.concepts.training_data import TrainingData
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.learners import LEARNERS, Learner, Model, Resources
from comparelearn.learners.privacy import FEWEST_IMAGES
from comparelearn.store import Attribute, Snapshot, TaughtAttribute


def refit(
    context: Context, snapshot: Snapshot, attributes: Sequence[Attribute], afresh: bool = False
) -> None:
    """Replace the attributes' models and probabilities. Another attribute is touched only if it
    shares a network with one of them, which is continued unless `afresh`."""
    if loaded := [each.name for each in attributes if not snapshot.examples.exist_for(each.name)]:
        raise ComparelearnError(
            f"{', '.join(loaded)} would have to be taught again, as imported embeddings have no "
            "middle layer, but came from a pack. Forget that, or use another workspace with "
            f"{argument('folder')}."
        )
    resources = Resources(encode_texts=context.encode_texts, progress=context.progress)
    rescored = []
    for name in dict.fromkeys(attribute.learner for attribute in attributes):
        kind, data = LEARNERS[name], TrainingData(context, snapshot, LEARNERS[name])
        own = [
            replace(each, sketch=snapshot.images.sketch() if data.needs_index(each) else None)
            for each in attributes
            if each.learner == name
        ]
        if kind.shares_weights:
            given = {attribute.name for attribute in attributes}
            others = [each for each in _taught_with(snapshot, kind) if each.name not in given]
            rescored += _teach_shared(snapshot, kind, resources, data, own, others, afresh)
            continue
        for done, group in enumerate(groups := _fitted_together(own)):
            context.progress("Fitting", done, len(groups))
            model = Model.fit(kind(resources=resources), data.examples(group))
            rescored += _save(snapshot, model, group)
        context.progress("Fitting", len(groups), len(groups))
    context.progress("Scoring the index", 0, None)
    Scorer().score(snapshot, rescored)
    context.progress("Scoring the index", 1, 1)


def fit_on_final_layer(context: Context, snapshot: Snapshot, attribute: Attribute) -> Model:
    """Fit a model that reads the final layer alone, without storing it."""
    kind = LEARNERS[attribute.learner]
    examples = TrainingData(context, snapshot, kind, [FINAL]).examples([attribute])
    return Model.fit(kind(resources=Resources(encode_texts=context.encode_texts)), examples)


def _teach_shared(
    snapshot: Snapshot,
    kind: type[Learner],
    resources: Resources,
    data: TrainingData,
    changed: list[Attribute],
    others: Sequence[Attribute],
    afresh: bool,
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
    tree = snapshot.concepts.load_model(file) if file and not afresh else None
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
        model.teach(data.examples(group))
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
    """Group the attributes, so that one pass trains all the words of a group. One that is compared
    with the index goes alone."""
    together = [attribute for attribute in attributes if attribute.sketch is None]
    alone = [[attribute] for attribute in attributes if attribute.sketch is not None]
    return [together, *alone] if together else alone


def _save(
    snapshot: Snapshot, model: Model, attributes: Sequence[Attribute], **more: Ints | bool
) -> list[str]:
    model_file = snapshot.concepts.save_model(model.to_tree() | more)
    for attribute in attributes:
        words = [concept.word for concept in model.vocabulary.attributes[attribute.name]]
        snapshot.concepts.put_attribute(replace(attribute, words=words), model_file)
    return [attribute.name for attribute in attributes]
