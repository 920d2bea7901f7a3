"""Mark indexed images as like or unlike a concept, and take that back.

Images are named by their digests, which stay right when `reclaim` renumbers the rows.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from comparelearn.concepts.fit import refit
from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.learners import DEFAULT_LEARNER, LEARNERS
from comparelearn.logic import Concept, Vocabulary
from comparelearn.store import Attribute, Example, Snapshot, TaughtAttribute
from comparelearn.teach.examples import check_lesson, refuse_if_loaded

NOT_INDEXED = "That image is not in the index."

Marks = Mapping[bytes, bool | None]
"""Digest -> whether the concept holds of that image. None takes its mark away."""


class CannotUndoError(ComparelearnError):
    """Something else has since built on the change, so it stands for good."""


class _Label(NamedTuple):
    """An example without its row."""

    digest: bytes
    concept: Concept
    holds: bool
    path: str


@dataclass(frozen=True)
class Change:
    """All that is needed to take some marks back."""

    concept: Concept
    digests: frozenset[bytes]
    labels_before: frozenset[_Label]
    labels_after: frozenset[_Label]
    attribute_before: Attribute
    model_before: dict[str, Any] | None
    checksum_after: int


def marks_of(snapshot: Snapshot, concept: Concept) -> dict[bytes, bool]:
    """An image with another value of the attribute counts as unlike."""
    return {
        snapshot.images.digest_of(each.row): each.holds and each.concept == concept
        for each in snapshot.concepts.examples(concept.attribute)
        if each.holds or each.concept == concept
    }


def check_markable(snapshot: Snapshot, concept: Concept) -> None:
    check_lesson(Vocabulary([concept]), snapshot.concepts.vocabulary())
    refuse_if_loaded(snapshot, [concept.attribute])


def indexed_path(snapshot: Snapshot, digest: bytes) -> str | None:
    row = snapshot.images.row_of(digest)
    return None if row is None else next(iter(snapshot.images.paths_of(row)), None)


def mark(context: Context, concept: Concept, marks: Marks) -> Change:
    """One lesson, as `teach` gives with these images as --like and --unlike."""
    name = concept.attribute
    with context.store.write() as snapshot:
        check_markable(snapshot, concept)
        taught = snapshot.concepts.attributes().get(name)
        attribute = taught or Attribute(name, [], DEFAULT_LEARNER, against_index=True)
        model = _own_model(snapshot, taught)
        before = _labels(snapshot, name, marks)
        after = _marked(snapshot, before, concept, marks)
        _relabel(snapshot, before, after)
        _relearn(context, snapshot, attribute, concept)
        checksum = _checksum(snapshot, name)
    return Change(concept, frozenset(marks), before, after, attribute, model, checksum)


def undo(context: Context, change: Change) -> None:
    """Put the earlier labels back, and the very model, unless more has been taught since."""
    name, model = change.concept.attribute, change.model_before
    with context.store.write() as snapshot:
        gone = any(snapshot.images.row_of(each.digest) is None for each in change.labels_before)
        taught = snapshot.concepts.attributes().get(name)
        is_untouched = _checksum(snapshot, name) == change.checksum_after
        is_relabelled = _labels(snapshot, name, change.digests) != change.labels_after
        if gone or is_relabelled or not (is_untouched or snapshot.concepts.has_examples(name)):
            raise CannotUndoError("That mark has been changed elsewhere, so it was not undone.")
        _relabel(snapshot, change.labels_after, change.labels_before)
        if is_untouched and model and set(model["layers"]) <= {*snapshot.images.common_layers()}:
            model_file = snapshot.concepts.save_model(model)
            snapshot.concepts.put_attribute(change.attribute_before, model_file)
            Scorer().score(snapshot, [name])
        else:
            _relearn(context, snapshot, taught or change.attribute_before, change.concept)


def _own_model(snapshot: Snapshot, attribute: TaughtAttribute | None) -> dict[str, Any] | None:
    """A network that other attributes share cannot be put back for this one alone."""
    if attribute is None or LEARNERS[attribute.learner].shares_weights:
        return None
    return snapshot.concepts.load_model(attribute.model_file)


def _labels(snapshot: Snapshot, attribute: str, digests: Collection[bytes]) -> frozenset[_Label]:
    digest_of = {snapshot.images.row_of(digest): digest for digest in digests}
    return frozenset(
        _Label(digest_of[row], concept, holds, path)
        for concept, row, holds, path in snapshot.concepts.examples(attribute)
        if row in digest_of
    )


def _marked(
    snapshot: Snapshot, labels: Collection[_Label], concept: Concept, marks: Marks
) -> frozenset[_Label]:
    """A mark replaces the image's earlier one, and a like also its other value."""
    paths = {label.digest: label.path for label in labels}
    marked = {
        label
        for label in labels
        if label.concept != concept and not (label.holds and marks[label.digest])
    }
    for digest, holds in marks.items():
        if (path := paths.get(digest) or indexed_path(snapshot, digest)) is None:
            raise ComparelearnError(NOT_INDEXED)
        if holds is not None:
            marked.add(_Label(digest, concept, holds, path))
    return frozenset(marked)


def _relabel(snapshot: Snapshot, old: Collection[_Label], new: Collection[_Label]) -> None:
    def examples(labels: Collection[_Label]) -> list[Example]:
        return [
            Example(concept, row, holds, path)
            for digest, concept, holds, path in labels
            if (row := snapshot.images.row_of(digest)) is not None
        ]

    snapshot.concepts.remove_examples(examples(old))
    snapshot.concepts.put_examples(examples(new))


def _relearn(context: Context, snapshot: Snapshot, attribute: Attribute, concept: Concept) -> None:
    """The concept goes with its last mark. No other word does, and no other mark."""
    examples = snapshot.concepts.examples(attribute.name)
    words = sorted({each.concept.word for each in examples if each.holds})
    needed = {each.concept.word for each in examples} | (set(attribute.words) - {concept.word})
    if lost := needed.difference(words):
        raise ComparelearnError(
            f"That would leave no image that shows {min(lost)!r}. Mark another as like it first."
        )
    if words:
        refit(context, snapshot, [replace(attribute, words=words)])
    else:
        snapshot.concepts.remove_attribute(attribute.name)


def _checksum(snapshot: Snapshot, name: str) -> int:
    """Of all that an attribute's model is learned from. It holds within one process."""
    taught = snapshot.concepts.attributes().get(name)
    labels = [(each.concept, each.holds, each.path) for each in snapshot.concepts.examples(name)]
    return hash((taught and (taught.learner, taught.against_index), frozenset(labels)))
