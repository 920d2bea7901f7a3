"""What the app knows of a lesson beyond the workspace: its history, and marks that must wait."""

import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field

from comparelearn.concepts.listing import named_concepts
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept
from comparelearn.store import Snapshot
from comparelearn.teach.forget import forget
from comparelearn.teach.marks import (
    NOT_INDEXED,
    CannotUndoError,
    Change,
    indexed_path,
    mark,
    marks_of,
    undo,
)

MOST_UNDOS = 100


@dataclass
class _Lesson:
    waiting: frozenset[bytes] = frozenset()
    """Unlikes from before the first like, without which there is no concept to store them in."""
    history: deque[tuple[frozenset[bytes], Change | None]] = field(
        default_factory=lambda: deque(maxlen=MOST_UNDOS)
    )
    """For each mark, what was waiting before it, and what it changed in the workspace."""


class Lessons:
    """Kept in the server's memory, so they outlive a reload, and every tab sees the same."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lessons: dict[Concept, _Lesson] = {}
        self._writing = threading.Lock()

    def marks(self, snapshot: Snapshot, concept: Concept) -> Mapping[bytes, bool]:
        waiting = self._lessons.get(concept, _Lesson()).waiting
        return dict.fromkeys(sorted(waiting), False) | marks_of(snapshot, concept)

    def can_undo(self, concept: Concept) -> bool:
        return bool(self._lessons.get(concept, _Lesson()).history)

    def mark(self, concept: Concept, digest: bytes, holds: bool | None) -> None:
        def prepare(snapshot: Snapshot) -> dict[bytes, bool | None] | None:
            """The marks to store, or None while they must wait."""
            if holds or concept in snapshot.concepts.vocabulary():
                stored = marks_of(snapshot, concept)
                due = (d for d in waiting if d not in stored and indexed_path(snapshot, d))
                return {**dict.fromkeys(due, False), digest: holds}
            if holds is False and not indexed_path(snapshot, digest):
                raise ComparelearnError(NOT_INDEXED)
            return None

        with self._writing:
            waiting = self._lessons.get(concept, _Lesson()).waiting
            marks = self._context.store.read(prepare)
            change = mark(self._context, concept, marks) if marks else None
            lesson = self._lessons.setdefault(concept, _Lesson())
            lesson.history.append((waiting, change))
            if change:
                lesson.waiting = frozenset()
            else:
                lesson.waiting = waiting - {digest} if holds is None else waiting | {digest}

    def undo(self, concept: Concept) -> None:
        with self._writing:
            if not self.can_undo(concept):
                raise ComparelearnError("There is nothing to undo.")
            lesson = self._lessons[concept]
            waiting, change = lesson.history[-1]
            try:
                if change:
                    undo(self._context, change)
            except CannotUndoError:
                lesson.history.clear()  # The earlier steps lead back from this one.
                raise
            lesson.history.pop()
            lesson.waiting = waiting

    def forget(self, concept: Concept) -> None:
        name = f"{concept.attribute}:{concept.word}"
        with self._writing:
            taught = self._context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
            if named_concepts(taught, name) != [concept]:
                raise ComparelearnError(f"{name!r} is the name of another concept too.")
            forget(self._context, name, [])
            self._lessons.pop(concept, None)
