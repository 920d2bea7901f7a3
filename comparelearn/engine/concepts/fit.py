"""Fit attributes to their stored examples, inside a transaction."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from comparelearn.arrays import FINAL
from comparelearn.data.labels import Examples
from comparelearn.engine.concepts import revision
from comparelearn.engine.concepts.adjustment import adjusted
from comparelearn.engine.concepts.learner_choice import new_learner
from comparelearn.engine.concepts.options import thresholds_of, with_thresholds
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.concepts.training_data import TrainingData, example_checksums
from comparelearn.engine.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.learners import LEARNERS, Learner, Model, Resources
from comparelearn.learners.privacy import FEWEST_IMAGES
from comparelearn.store import Attribute, Snapshot, TaughtAttribute
from comparelearn.utils.arguments import argument
from comparelearn.utils.parallel import map_ahead, numerical_threads, one_blas_thread

_FITTING = "Fitting"
_MOST_FITS_AT_ONCE = 3
"""One with regions holds up to 200 MB."""


def refit(
    context: Context,
    snapshot: Snapshot,
    attributes: Sequence[Attribute],
    afresh: bool = False,
    after_edit: bool = False,
) -> None:
    """Replace the attributes' models and probabilities. Another attribute is touched only if it
    shares a network with one of them, which is continued unless `afresh`.

    Args:
        after_edit: Whether only examples have changed, so that the stored models may save work.
    """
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
        earlier = {
            each.name: each
            for each in _taught_with(snapshot, kind)
            if after_edit and (each.name, each.options) in {(a.name, a.options) for a in own}
        }
        rescored += _fit_apart(snapshot, kind, resources, data, own, earlier)
    Scorer().score(snapshot, rescored, progress=context.progress)


def _fit_apart(
    snapshot: Snapshot,
    kind: type[Learner],
    resources: Resources,
    data: TrainingData,
    attributes: Sequence[Attribute],
    earlier: Mapping[str, TaughtAttribute],
) -> list[str]:
    """Return the attributes that still need every image scored.

    Args:
        earlier: Those whose stored names and probabilities may save work.
    """

    def with_examples(group: list[Attribute]) -> tuple[list[Attribute], Examples]:
        return group, data.examples(group)

    def fit(task: tuple[list[Attribute], Examples]) -> tuple[Model, Examples]:
        group, examples = task
        model = Model.fit(new_learner(group[0], resources), examples)
        return replace(model, thresholds=thresholds_of(*group)), examples

    trees = {name: snapshot.concepts.load_model(each.model_file) for name, each in earlier.items()}
    for tree in trees.values():
        data.names.take_from(tree)
    edits = {
        each.name: revision.compare(snapshot, each, trees.get(each.name, {}))
        for each in attributes
        if kind.has_quick_preferences
    }
    for each in [*attributes]:
        changed, record = edits.get(each.name, ([], {}))
        if changed and (model := adjusted(snapshot, data, each, trees[each.name], changed)):
            _save(snapshot, model, [each], **trees[each.name] | model.to_tree() | record)
            revision.rescore(snapshot, earlier[each.name], model, changed, resources.progress)
            attributes = [other for other in attributes if other is not each]
    groups, unscored = _fitted_together(attributes), []
    resources.progress(_FITTING, 0, len(groups))
    with contextlib.ExitStack() as stack:
        fits: Iterator[tuple[Model, Examples]] = map(fit, map(with_examples, groups))
        if kind.fits_on_threads and len(groups) > 1:
            stack.enter_context(one_blas_thread())
            threads = min(numerical_threads(), _MOST_FITS_AT_ONCE)
            fits = map_ahead(fit, map(with_examples, groups), threads)
            stack.callback(fits.close)
        for done, (group, (model, examples)) in enumerate(zip(groups, fits, strict=True), 1):
            first, more = group[0], data.names.to_tree(examples)
            changed, record = edits.get(first.name, ([], {})) if len(group) == 1 else ([], {})
            _save(snapshot, model, group, **more, **record)
            resources.progress(_FITTING, done, len(groups))
            if changed:
                revision.rescore(snapshot, earlier[first.name], model, changed, resources.progress)
            else:
                unscored += [each.name for each in group]
    return unscored


def fit_on_final_layer(context: Context, snapshot: Snapshot, attribute: Attribute) -> Model:
    """Fit a model that reads the final layer alone, without storing it."""
    kind = LEARNERS[attribute.learner]
    examples = TrainingData(context, snapshot, kind, [FINAL]).examples([attribute])
    learner = new_learner(attribute, Resources(encode_texts=context.encode_texts))
    return replace(Model.fit(learner, examples), thresholds=thresholds_of(attribute))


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

    There is one network, so the options that an attribute is given become those of all.
    """
    thresholds = thresholds_of(*changed, *others)
    options = next(filter(None, (with_thresholds(a, {}).options for a in [*changed, *others])), "")
    everything = [replace(each, options=options) for each in [*others, *changed]]
    learner = new_learner(everything[0], resources)
    checksums = example_checksums(e for a in everything for e in snapshot.examples.of(a.name))
    too_few = any(why_too_few(snapshot, each.name) for each in everything)
    file = next((each.model_file for each in _taught_with(snapshot, kind)), None)
    tree = snapshot.concepts.load_model(file) if file and not afresh else None
    if (
        tree
        and tree.get("options", "") == options
        and getattr(learner.settings, "strategy", None) != "joint"
        and np.isin(tree["taught"], checksums).all()
        and (too_few or not tree.get("too_few"))
        and set(tree["layers"]) <= set(snapshot.images.common_layers())
    ):
        model = Model.from_tree(tree, resources)
    else:
        model, changed = Model(learner), everything
    for group in _fitted_together(changed):
        model.teach(data.examples(group))
    model = replace(model, thresholds=thresholds)
    everything = [with_thresholds(each, thresholds) for each in everything]
    return _save(snapshot, model, everything, taught=checksums, too_few=too_few, options=options)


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


def _fitted_together(attributes: Sequence[Attribute]) -> list[list[Attribute]]:
    """Group the attributes, so that one pass trains all the words of a group. One that is compared
    with the index goes alone, and so do those with other options."""
    together: dict[str, list[Attribute]] = {}
    for attribute in (each for each in attributes if each.sketch is None):
        together.setdefault(attribute.options, []).append(attribute)
    return [*together.values(), *([each] for each in attributes if each.sketch is not None)]


def _save(
    snapshot: Snapshot, model: Model, attributes: Sequence[Attribute], **more: Any
) -> list[str]:
    model_file = snapshot.concepts.save_model(model.to_tree() | more)
    for attribute in attributes:
        words = [concept.word for concept in model.vocabulary.attributes[attribute.name]]
        snapshot.concepts.put_attribute(replace(attribute, words=words), model_file)
    return [attribute.name for attribute in attributes]
