"""Store a mark, or its undo, at once. `fit_marks` makes examples of them afterwards."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from comparelearn.engine.results.marking import QueuedMark
from comparelearn.engine.search.image_ids import digest_of
from comparelearn.engine.teach.apply_marks import (
    check_markable,
    not_indexed,
    path_if_markable,
    path_to_mark,
)
from comparelearn.engine.teach.labelling import Labelling
from comparelearn.engine.teach.names import marked_concept
from comparelearn.errors import CannotUndoError
from comparelearn.logic import Concept
from comparelearn.store import Snapshot, Store
from comparelearn.store.mark_queue import Entries, Entry
from comparelearn.utils.boxes import Box
from comparelearn.utils.paths import PathLike


class Asked(NamedTuple):
    """A mark as its author gives it."""

    image: PathLike
    holds: bool | None
    author: str
    boxes: tuple[Box, ...] = ()
    key: str | None = None
    give_back: bool = True


def queue_mark(store: Store, name: str, attribute: str | None, asked: Asked) -> QueuedMark:
    image, holds, author, boxes, key, give_back = asked

    def resolve(snapshot: Snapshot) -> tuple[Concept, bytes]:
        concept = marked_concept(name, attribute, snapshot.concepts.vocabulary())
        check_markable(snapshot, concept)
        if snapshot.images.row_of(digest := digest_of(snapshot, image)) is None:
            raise not_indexed()
        return concept, digest

    def new_entry(snapshot: Snapshot, entries: Entries) -> Entry:
        labelling = Labelling(snapshot, concept, entries.queued_of(digest), [digest])
        path = path_to_mark(snapshot, labelling, digest)
        held, other_value = labelling.own_mark(digest), None
        if holds and not held:
            other_value = labelling.values.get(digest)
        elif held and not holds and give_back:
            other_value = _former_value(snapshot, entries.last_like(concept, digest))
        entry = Entry(author, concept, digest, path, holds, held, other_value, boxes=boxes)
        return replace(entry, key=key or entry.key)

    concept, digest = store.read(resolve)  # Refuse first, since a write would create the queue.
    with store.marks.write() as entries:
        stored = entries.with_key(key) if key else None
        return described(stored or entries.add(store.read(lambda now: new_entry(now, entries))))


def queue_undo(
    store: Store, name: str, attribute: str | None, author: str, key: str | None
) -> QueuedMark:
    """Undo the mark with this key, or else the author's last."""
    concept = store.read(lambda now: marked_concept(name, attribute, now.concepts.vocabulary()))

    def last_mark(entries: Entries) -> Entry:
        last = entries.with_key(key) if key else entries.last_to_undo(concept, author)
        if last is None or last.problem or last.undoes:
            raise CannotUndoError("There is nothing to undo.")
        return last

    def reverse(snapshot: Snapshot, entries: Entries, last: Entry) -> Entry | None:
        queued = entries.queued_of(last.digest)
        labelling = Labelling(snapshot, last.concept, queued, [last.digest])
        path = path_if_markable(snapshot, labelling, last.digest)
        if not path or labelling.own_mark(last.digest) != last.holds:
            return None
        marks = last.held, last.holds
        return Entry(author, last.concept, last.digest, path, *marks, last.other_value, last.key)

    with store.marks.read() as entries:
        last_mark(entries)  # Refuse first, as above.
    with store.marks.write() as entries:
        last = last_mark(entries)
        if undone := entries.undo_of(last.key):
            return described(undone)
        if undo := store.read(lambda now: reverse(now, entries, last)):
            return described(entries.add(undo))
        entries.disown(last)
    raise CannotUndoError(
        "That mark was not undone, as its image has been changed elsewhere since. The next undo "
        "takes back the mark before it."
    )


def described(entry: Entry) -> QueuedMark:
    return QueuedMark(
        number=entry.number,
        attribute=entry.concept.attribute,
        word=entry.concept.word,
        id=entry.digest.hex(),
        path=Path(entry.path) if entry.path else None,
        holds=entry.holds,
        before=entry.held,
        other_value=entry.other_value,
        problem=entry.problem,
    )


def _former_value(snapshot: Snapshot, like: Entry | None) -> str | None:
    """The value that a like took its image from, unless that was forgotten or renamed since."""
    if like is None or like.other_value is None:
        return None
    former = Concept(like.concept.attribute, like.other_value)
    is_taught = former in snapshot.concepts.vocabulary()
    # Otherwise it may have gone with that very like.
    if is_taught or snapshot.history.last_action_on(former) in (None, "mark"):
        return like.other_value
    return None
