"""List a concept's marks, and mark indexed images with a fit at once.

Images are named by their digests, which stay right when `reclaim` renumbers the rows.
"""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from comparelearn.engine.context import Context
from comparelearn.engine.results.marking import MarkedImage, MarkReport, Marks
from comparelearn.engine.search.image_ids import digest_of
from comparelearn.engine.search.status import revision
from comparelearn.engine.teach.apply_marks import (
    Mark,
    apply_marks,
    check_markable,
    path_to_mark,
)
from comparelearn.engine.teach.examples_file import present_paths
from comparelearn.engine.teach.labelling import Labelling
from comparelearn.engine.teach.names import marked_concept, query_for
from comparelearn.engine.teach.queue_marks import described
from comparelearn.engine.teach.rename import after_renames
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept
from comparelearn.store import Snapshot, Store

_SCARCE = 30


def list_marks(
    store: Store,
    name: str,
    attribute: str | None,
    start: str | None,
    author: str,
    since: int | None,
) -> Marks:
    def named(snapshot: Snapshot) -> Concept:
        concept = marked_concept(name, attribute, snapshot.concepts.vocabulary())
        return concept if since is None else after_renames(snapshot, concept, since)

    concept = store.read(named)
    with store.marks.read() as entries:
        queued, dropped = entries.queued(), entries.dropped(concept, author)
        can_undo = entries.last_to_undo(concept, author) is not None

    def read(snapshot: Snapshot) -> Marks:
        taught, labelling = snapshot.concepts.vocabulary(), Labelling(snapshot, concept, queued)
        marks, likes = labelling.marks(), Counter(labelling.values.values())
        return Marks(
            attribute=concept.attribute,
            word=concept.word,
            taught=concept in taught,
            query=query_for(concept, start, taught),
            likes=[digest.hex() for digest, holds in marks.items() if holds],
            unlikes=[digest.hex() for digest, holds in marks.items() if not holds],
            refusal=_refusal(snapshot, concept),
            revision=revision(snapshot),
            queued=labelling.queued,
            dropped=[*map(described, dropped)],
            can_undo=can_undo,
            change=snapshot.history.last_number(),
            scarce_likes={
                digest.hex(): word
                for digest, word in labelling.values.items()
                if likes[word] <= _SCARCE and word != concept.word
            },
        )

    return store.read(read)


def marked_images(store: Store, name: str, attribute: str | None) -> list[MarkedImage]:
    queued = store.marks.queued()

    def read(snapshot: Snapshot) -> list[MarkedImage]:
        concept = marked_concept(name, attribute, snapshot.concepts.vocabulary())
        labelling = Labelling(snapshot, concept, queued)
        rows = [each.row for each in labelling.examples]
        digests = map(snapshot.images.digests_of(rows).__getitem__, rows)
        present = zip(digests, present_paths(snapshot, labelling.examples), strict=True)
        paths, values = labelling.paths | dict(present), labelling.values
        return [
            MarkedImage(each.hex(), Path(paths[each]), True, None, labelling.boxes.get(each, ()))
            if holds
            else MarkedImage(each.hex(), Path(paths[each]), False, values.get(each))
            for each, holds in labelling.marks().items()
        ]

    return sorted(store.read(read), key=lambda each: each.path)


def mark(
    context: Context, name: str, attribute: str | None, images: Mapping[bool | None, list[str]]
) -> MarkReport:
    """Mark the images under True as likes and those under False as unlikes; clear the rest."""
    given = [(image, holds) for holds, each in images.items() for image in each]
    if not given:
        raise ComparelearnError("Give at least one image to mark.")

    def resolve(snapshot: Snapshot) -> tuple[Concept, list[Mark]]:
        wanted: dict[bytes, bool | None] = {}
        for image, holds in given:
            if wanted.setdefault(digest_of(snapshot, image), holds) != holds:
                raise ComparelearnError(f"{image} is given two different marks.")
        concept = marked_concept(name, attribute, snapshot.concepts.vocabulary())
        check_markable(snapshot, concept)
        labelling = Labelling(snapshot, concept, (), [*wanted])
        return concept, [
            Mark(digest, path_to_mark(snapshot, labelling, digest), holds)
            for digest, holds in wanted.items()
        ]

    concept, marks = context.store.read(resolve)
    return context.store.update(lambda snapshot: apply_marks(context, snapshot, concept, marks))


def _refusal(snapshot: Snapshot, concept: Concept) -> str | None:
    try:
        check_markable(snapshot, concept)
    except ComparelearnError as error:
        return str(error)
    return None
