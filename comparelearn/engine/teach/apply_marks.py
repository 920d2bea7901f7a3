"""Turn marks into examples. `mark` does that at once, and `fit_marks` for those in the queue."""

from collections.abc import Sequence
from typing import NamedTuple

from comparelearn.engine.concepts.recording import Recorder
from comparelearn.engine.context import Context
from comparelearn.engine.results.marking import MarkReport
from comparelearn.engine.teach.edit_examples import (
    attributes_to_edit,
    check_editable,
    edit_examples,
)
from comparelearn.engine.teach.labelling import Labelling
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Vocabulary
from comparelearn.store import Example, Snapshot
from comparelearn.utils.boxes import Box


class Mark(NamedTuple):
    digest: bytes
    path: str
    holds: bool | None
    """True for a like, False for an unlike, and None to clear the image's mark."""
    returns_to: str | None = None
    """The attribute's value that the image is a like of again, now that its like here has ended."""
    boxes: tuple[Box, ...] = ()


def check_markable(snapshot: Snapshot, concept: Concept) -> None:
    check_editable(snapshot, Vocabulary([concept]), [concept.attribute])


def path_if_markable(snapshot: Snapshot, labelling: Labelling, digest: bytes) -> str | None:
    """An image that is or was an example keeps its path, and need not be indexed."""
    if (row := snapshot.images.row_of(digest)) is None:
        return None
    known = labelling.paths.get(digest)
    return known or next(
        iter(snapshot.images.paths_of(row) or snapshot.history.paths_of(digest)), None
    )


def path_to_mark(snapshot: Snapshot, labelling: Labelling, digest: bytes) -> str:
    if not (path := path_if_markable(snapshot, labelling, digest)):
        raise not_indexed()
    return path


def not_indexed() -> ComparelearnError:
    return ComparelearnError("That image is not in the index.")


def apply_marks(
    context: Context,
    snapshot: Snapshot,
    concept: Concept,
    marks: Sequence[Mark],
    key: str | None = None,
    unfitted: set[str] | None = None,
) -> MarkReport:
    """Replace the images' labels for a concept, as one change in the history.

    Args:
        key: For a queued mark, its entry's key. Its unlikes may then wait for a like.
        unfitted: As for `edit_examples`.
    """
    rows = snapshot.images.rows_with([mark.digest for mark in marks])
    if len(rows) < len(marks):
        raise ComparelearnError("The image has been removed from the workspace.")
    check_markable(snapshot, concept)
    added = []
    for digest, path, holds, returns_to, boxes in marks:
        if holds is not None:
            added.append(Example(concept, rows[digest], holds, path, boxes))
        if returns_to:
            added.append(Example(Concept(concept.attribute, returns_to), rows[digest], True, path))
    recorder, marked = Recorder(snapshot), set(rows.values())
    stored = snapshot.examples.on_rows(concept.attribute, marked)
    edit = edit_examples(
        context,
        snapshot,
        attributes_to_edit(snapshot, [concept.attribute]),
        remove=[each for each in stored if each.concept == concept],
        add=added,
        may_wait=key is not None,
        unfitted=unfitted,
    )
    change = recorder.record("mark", f"Marked {concept.word}", edit, author=key)
    return MarkReport(len(edit.added), len(edit.removed), change)
