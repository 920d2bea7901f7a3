"""Make examples of the queued marks, with one commit and one fit for all that are waiting.

Each mark still gets its own entry in the history, so that it can be undone alone.
"""

import logging
from collections.abc import Sequence

from comparelearn.engine.concepts.fit import refit
from comparelearn.engine.context import Context
from comparelearn.engine.teach.apply_marks import Mark, apply_marks
from comparelearn.engine.teach.labelling import not_yet_fitted
from comparelearn.engine.teach.undo import undo_in
from comparelearn.errors import BackboneError, ComparelearnError, StoreError
from comparelearn.store import Snapshot
from comparelearn.store.mark_queue import Entry

_LOG = logging.getLogger(__name__)


class _RefusedError(Exception):
    """Some of these entries cannot be carried out, however often that is tried."""

    def __init__(self, entries: Sequence[Entry], cause: ComparelearnError) -> None:
        super().__init__(str(cause))
        self.entries = entries


def fit_marks(context: Context) -> int:
    """Returns the number of marks that left the queue. Any other error leaves them in it."""
    done, most = 0, None
    while True:
        try:
            count = _fit_first(context, most)
        except _RefusedError as refusal:
            # Halving finds the mark at fault with few fits, and doubling gets past it.
            count, most = _drop_if_alone(context, refusal), max(1, len(refusal.entries) // 2)
        else:
            if most is None or count < most:
                return done + count
            most *= 2
        done += count


def _drop_if_alone(context: Context, refusal: _RefusedError) -> int:
    if len(refusal.entries) > 1:
        return 0
    (entry,) = refusal.entries
    _LOG.warning("A mark of %s for %s was dropped. %s", entry.path, entry.concept, refusal)
    with context.store.marks.write() as entries:
        entries.settle([entry], problem=str(refusal))
    return 1


def _fit_first(context: Context, most: int | None) -> int:
    store = context.store

    def write(snapshot: Snapshot) -> list[Entry]:
        queued = store.marks.queued(most)  # Read with the lock held, as more came while it waited.
        due = not_yet_fitted(snapshot, queued)
        try:
            _carry_out(context, snapshot, due)
        except (StoreError, BackboneError):
            raise
        except ComparelearnError as error:
            raise _RefusedError(due, error) from error
        return queued

    done = store.update(write)
    with store.marks.write() as entries:
        entries.settle(done)
    return len(done)


def _carry_out(context: Context, snapshot: Snapshot, entries: Sequence[Entry]) -> None:
    unfitted: set[str] = set()
    for entry in entries:
        if entry.undoes is None:
            assert entry.path is not None
            returns_to = None if entry.holds else entry.other_value
            mark = Mark(entry.digest, entry.path, entry.holds, returns_to, entry.boxes)
            apply_marks(context, snapshot, entry.concept, [mark], entry.key, unfitted)
        elif number := snapshot.history.changes_by([entry.undoes]).get(entry.undoes):
            undo_in(context, snapshot, number, entry.key, unfitted)
    taught = snapshot.concepts.attributes()
    if attributes := [each for name, each in taught.items() if name in unfitted]:
        refit(context, snapshot, attributes, after_edit=True)
