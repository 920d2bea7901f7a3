"""A search's hits as they were at one moment, so that all its pages and downloads agree."""

import uuid
from collections.abc import Iterator

from comparelearn.engine.search.indexed_files import staleness
from comparelearn.engine.search.matches import Match, Matches, Search
from comparelearn.store import Snapshot

_MOST_REMEMBERED = 20_000


class KeptList:
    """Teaching and new images leave it as it is. A hit keeps the name that a page gave it."""

    def __init__(self, snapshot: Snapshot, search: Search, matches: Matches) -> None:
        self.id, self.search, self.matches = uuid.uuid4().hex, search, matches
        self._numbering, self._indexed = snapshot.images.numbering(), snapshot.images.searchable()
        self._shown: dict[int, Match] = {}
        matches.hold_files()

    def is_readable(self, snapshot: Snapshot) -> bool:
        """False once an image has left the index, as that must not be handed out any more."""
        images, then = snapshot.images, self._indexed
        is_same = images.numbering() == self._numbering
        return is_same and bool(images.searchable()[: len(then)][then].all())

    def page(self, snapshot: Snapshot, offset: int, limit: int) -> list[Match]:
        found = dict(self._entries(snapshot, offset, limit))
        if len(self._shown) < _MOST_REMEMBERED:
            self._shown |= found
        return [*found.values()]

    def first(self, snapshot: Snapshot, top: int | None) -> Iterator[Match]:
        return (match for _, match in self._entries(snapshot, 0, top))

    def _entries(
        self, snapshot: Snapshot, offset: int, limit: int | None
    ) -> Iterator[tuple[int, Match]]:
        rows, shown = self.matches.rows(snapshot, offset, limit).tolist(), self._shown.copy()
        new = self.matches.of_rows(snapshot, (row for row in rows if row not in shown))
        for row in rows:
            match = shown.get(row) or _without_lost_copies(snapshot, next(new))
            if match.files:  # Its file may have moved out of the filter's folder.
                yield row, match


def _without_lost_copies(snapshot: Snapshot, match: Match) -> Match:
    if len(match.files) < 2:
        return match
    present = [each for each in match.files if not staleness(snapshot, each)]
    return match._replace(files=present or match.files)
