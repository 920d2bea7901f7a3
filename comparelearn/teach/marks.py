"""Mark indexed images as like or unlike a concept.

Images are named by their digests, which stay right when `reclaim` renumbers the rows.
"""

from collections.abc import Mapping

from comparelearn.concepts.recording import Recorder
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Vocabulary
from comparelearn.paths import Paths, listed
from comparelearn.results.teaching import MarkReport, Marks
from comparelearn.search.image_ids import digest_of
from comparelearn.search.status import status
from comparelearn.store import Example, Snapshot
from comparelearn.teach.edit_examples import attributes_to_edit, check_editable, edit_examples
from comparelearn.teach.names import concept_named, query_for

_Marks = Mapping[bytes, bool | None]
"""Digest -> True for a like, False for an unlike, and None to clear the image's mark."""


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

    concept, marks = context.store.read(resolve)
    return context.store.update(lambda snapshot: _mark(context, snapshot, concept, marks))


def _mark(context: Context, snapshot: Snapshot, concept: Concept, marks: _Marks) -> MarkReport:
    """Store the marks as examples and refit the concept, as `teach` does with files."""
    _check_markable(snapshot, concept)
    recorder, stored = Recorder(snapshot), snapshot.examples.of(concept.attribute)
    rows = snapshot.images.rows_with([*marks])
    marked = set(rows.values())
    paths = {row: files[0] for row, files in snapshot.images.paths_with([*marked]).items()}
    # An image that is an example already keeps its path, and need not be indexed.
    paths |= {each.row: each.path for each in stored if each.row in marked}
    if len(paths) < len(marks):
        raise ComparelearnError("That image is not in the index.")
    edit = edit_examples(
        context,
        snapshot,
        attributes_to_edit(snapshot, [concept.attribute]),
        remove=[each for each in stored if each.row in marked and each.concept == concept],
        add=[
            Example(concept, rows[digest], holds, paths[rows[digest]])
            for digest, holds in marks.items()
            if holds is not None
        ],
    )
    change = recorder.record("mark", f"Marked {concept.word}", edit)
    return MarkReport(len(edit.added), len(edit.removed), change)


def _check_markable(snapshot: Snapshot, concept: Concept) -> None:
    check_editable(snapshot, Vocabulary([concept]), [concept.attribute])
