"""Mark indexed images as like or unlike a concept, and undo that.

Images are named by their digests, which stay right when `reclaim` renumbers the rows.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context
from comparelearn.errors import CannotUndoError, ComparelearnError
from comparelearn.learners import LEARNERS
from comparelearn.logic import Concept, Vocabulary
from comparelearn.paths import Paths, listed
from comparelearn.results.teaching import MarkReport, Marks
from comparelearn.search.image_ids import digest_of
from comparelearn.search.status import status
from comparelearn.store import Attribute, Example, Snapshot, TaughtAttribute
from comparelearn.teach.edit_examples import attributes_to_edit, check_editable, edit_examples
from comparelearn.teach.names import concept_named, query_for

_Marks = Mapping[bytes, bool | None]
"""Digest -> True for a like, False for an unlike, and None to clear the image's mark."""


class _Label(NamedTuple):
    """An example that names its image by digest instead of by row."""

    digest: bytes
    concept: Concept
    holds: bool
    path: str


@dataclass(frozen=True)
class _Undo:
    """What `undo` needs to reverse one call of `mark`."""

    concept: Concept
    digests: frozenset[bytes]
    labels_before: frozenset[_Label]
    labels_after: frozenset[_Label]
    attribute_before: Attribute
    model_before: dict[str, Any] | None
    checksum_after: int


def marks_of(snapshot: Snapshot, concept: Concept) -> dict[bytes, bool]:
    """Digest -> True for a like, and False for an unlike or a like of another value."""
    if concept.attribute not in snapshot.concepts.attributes():
        return {}
    return {
        snapshot.images.digest_of(each.row): each.holds and each.concept == concept
        for each in snapshot.examples.of(concept.attribute)
        if each.holds or each.concept == concept
    }


def list_marks(snapshot: Snapshot, name: str, attribute: str | None, start: str | None) -> Marks:
    taught = snapshot.concepts.vocabulary()
    concept, refusal = concept_named(name, attribute, taught), None
    try:
        _check_markable(snapshot, concept)
    except ComparelearnError as error:
        refusal = str(error)
    marks = marks_of(snapshot, concept)
    return Marks(
        attribute=concept.attribute,
        word=concept.word,
        taught=concept in taught,
        query=query_for(concept, start, taught),
        likes=[digest.hex() for digest, holds in marks.items() if holds],
        unlikes=[digest.hex() for digest, holds in marks.items() if not holds],
        refusal=refusal,
        revision=status(snapshot).revision,
    )


def mark(
    context: Context, name: str, attribute: str | None, images: Mapping[bool | None, Paths]
) -> MarkReport:
    """Mark the images under True as likes and those under False as unlikes; clear the rest."""
    given = [(image, holds) for holds, each in images.items() for image in listed(each)]
    if not given:
        raise ComparelearnError("Give at least one image to mark.")

    def resolve(snapshot: Snapshot) -> tuple[Concept, _Marks]:
        marks: dict[bytes, bool | None] = {}
        for image, holds in given:
            if marks.setdefault(digest_of(snapshot, image), holds) != holds:
                raise ComparelearnError(f"{image} is given two different marks.")
        return concept_named(name, attribute, snapshot.concepts.vocabulary()), marks

    return _mark(context, *context.store.read(resolve))


def _mark(context: Context, concept: Concept, marks: _Marks) -> MarkReport:
    """Store the marks as examples and refit the concept, as `teach` does with files."""
    name = concept.attribute
    with context.store.write() as snapshot:
        _check_markable(snapshot, concept)
        (attribute,) = attributes_to_edit(snapshot, [name])
        model = _own_model(snapshot, attribute)
        before = _labels(snapshot, name, marks)
        replaced = [label for label in before if label.concept == concept]
        new = _new_labels(snapshot, before, concept, marks)
        remove, add = _examples(snapshot, replaced), _examples(snapshot, new)
        change = edit_examples(context, snapshot, [attribute], remove=remove, add=add)
        after, checksum = _labels(snapshot, name, marks), _checksum(snapshot, name)
    earlier = _Undo(concept, frozenset(marks), before, after, attribute, model, checksum)
    return MarkReport(len(change.added), len(change.removed), earlier)


def undo(context: Context, report: MarkReport) -> None:
    """Restore the earlier labels, and also the earlier model unless more was taught since."""
    change: _Undo = report.undo_data
    name, model = change.concept.attribute, change.model_before
    with context.store.write() as snapshot:
        gone = any(snapshot.images.row_of(each.digest) is None for each in change.labels_before)
        is_untouched = _checksum(snapshot, name) == change.checksum_after
        is_relabelled = _labels(snapshot, name, change.digests) != change.labels_after
        if gone or is_relabelled or not (is_untouched or snapshot.examples.exist_for(name)):
            raise CannotUndoError("That mark has been changed elsewhere, so it was not undone.")
        if not (
            is_untouched and model and {*model["layers"]} <= {*snapshot.images.common_layers()}
        ):
            model = None
        edit_examples(
            context,
            snapshot,
            [snapshot.concepts.attributes().get(name, change.attribute_before)],
            remove=_examples(snapshot, change.labels_after),
            add=_examples(snapshot, change.labels_before),
            fit=model is None,
        )
        if model is not None:
            model_file = snapshot.concepts.save_model(model)
            snapshot.concepts.put_attribute(change.attribute_before, model_file)
            Scorer().score(snapshot, [name])


def _check_markable(snapshot: Snapshot, concept: Concept) -> None:
    check_editable(snapshot, Vocabulary([concept]), [concept.attribute])


def _indexed_path(snapshot: Snapshot, digest: bytes) -> str | None:
    row = snapshot.images.row_of(digest)
    return None if row is None else next(iter(snapshot.images.paths_of(row)), None)


def _own_model(snapshot: Snapshot, attribute: Attribute) -> dict[str, Any] | None:
    """The attribute's model, unless it is a shared network, which undo cannot restore alone."""
    if not isinstance(attribute, TaughtAttribute) or LEARNERS[attribute.learner].shares_weights:
        return None
    return snapshot.concepts.load_model(attribute.model_file)


def _labels(snapshot: Snapshot, attribute: str, digests: Collection[bytes]) -> frozenset[_Label]:
    digests_by_row = {snapshot.images.row_of(digest): digest for digest in digests}
    return frozenset(
        _Label(digests_by_row[row], concept, holds, path)
        for concept, row, holds, path in snapshot.examples.of(attribute)
        if row in digests_by_row
    )


def _new_labels(
    snapshot: Snapshot, earlier: Collection[_Label], concept: Concept, marks: _Marks
) -> list[_Label]:
    """The labels that the marks add. An image that is an example already need not be indexed."""
    paths, labels = {label.digest: label.path for label in earlier}, []
    for digest, holds in marks.items():
        if (path := paths.get(digest) or _indexed_path(snapshot, digest)) is None:
            raise ComparelearnError("That image is not in the index.")
        if holds is not None:
            labels.append(_Label(digest, concept, holds, path))
    return labels


def _examples(snapshot: Snapshot, labels: Collection[_Label]) -> list[Example]:
    rows = snapshot.images.rows_with([label.digest for label in labels])
    return [Example(concept, rows[digest], holds, path) for digest, concept, holds, path in labels]


def _checksum(snapshot: Snapshot, name: str) -> int:
    """Hash an attribute's examples and settings. The result is valid within one process only."""
    taught = snapshot.concepts.attributes().get(name)
    labels = [(each.concept, each.holds, each.path) for each in snapshot.examples.of(name)]
    return hash((taught and (taught.learner, taught.sketch), frozenset(labels)))
