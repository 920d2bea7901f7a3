"""What the app remembers of marking beyond the workspace: its own marks, and waiting unlikes."""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass, field, replace

from comparelearn.errors import CannotUndoError, ComparelearnError, UnknownImageError
from comparelearn.results.history import Change
from comparelearn.results.teaching import Marks
from comparelearn.workspace import Workspace

MOST_UNDOS = 100


@dataclass
class _ConceptHistory:
    waiting: frozenset[str] = frozenset()
    """The ids of unlikes made before the first like. Until then no concept exists to store them."""
    steps: deque[tuple[frozenset[str], Change | None]] = field(
        default_factory=lambda: deque(maxlen=MOST_UNDOS)
    )
    """For each mark, what was waiting before it, and its entry in the workspace's history."""


class MarkHistory:
    """Kept in the server's memory, so that it outlives a reload and every tab sees the same.

    Each method takes the concept as `Workspace.marks` returned it.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._concepts: dict[tuple[str, str], _ConceptHistory] = defaultdict(_ConceptHistory)
        self._writing = threading.Lock()

    def waiting(self, concept: Marks) -> frozenset[str]:
        return self._concepts.get(_key(concept), _ConceptHistory()).waiting

    def with_waiting(self, concept: Marks) -> Marks:
        """The stored marks, with the waiting unlikes added."""
        waiting = sorted(self.waiting(concept).difference(concept.likes))
        return replace(concept, unlikes=[*dict.fromkeys([*waiting, *concept.unlikes])])

    def can_undo(self, concept: Marks) -> bool:
        return bool(self._concepts.get(_key(concept), _ConceptHistory()).steps)

    def mark(self, concept: Marks, image: str, holds: bool | None) -> None:
        with self._writing:
            # Read again, since another request may have come first.
            concept = self._workspace.marks(concept.word, attribute=concept.attribute)
            before, change = self.waiting(concept), None
            if holds or concept.taught:
                change, after = self._store(concept, image, holds), frozenset[str]()
            elif holds is None:
                after = before - {image}
            elif self._is_indexed(image):
                after = before | {image}
            else:
                raise ComparelearnError("That image is not in the index.")
            history = self._concepts[_key(concept)]
            history.steps.append((before, change))
            history.waiting = after

    def undo(self, concept: Marks) -> None:
        with self._writing:
            if not self.can_undo(concept):
                raise ComparelearnError("There is nothing to undo.")
            history = self._concepts[_key(concept)]
            waiting, change = history.steps[-1]
            try:
                if change:
                    self._workspace.undo(change)
            except CannotUndoError:
                history.steps.clear()  # The earlier steps can only be reached through this one.
                raise
            history.steps.pop()
            history.waiting = waiting

    def forget(self, concept: Marks) -> None:
        with self._writing:
            self._workspace.forget(concept.word, attribute=concept.attribute)
            self._concepts.pop(_key(concept), None)

    def _store(self, concept: Marks, image: str, holds: bool | None) -> Change | None:
        """Store one mark, together with the unlikes that were waiting for it."""
        waiting = self.waiting(concept).difference(concept.likes, concept.unlikes, [image])
        images: dict[bool | None, list[str]] = {True: [], False: [], None: []}
        images[False] += filter(self._is_indexed, waiting)
        images[holds].append(image)
        return self._workspace.mark(
            concept.word,
            like=images[True],
            unlike=images[False],
            clear=images[None],
            attribute=concept.attribute,
        ).change

    def _is_indexed(self, image: str) -> bool:
        try:
            return bool(self._workspace.image(image).paths)
        except UnknownImageError:
            return False


def _key(concept: Marks) -> tuple[str, str]:
    return concept.attribute, concept.word
