"""Remember the folders and files that were indexed or dropped, so that they can be rescanned."""

import os
import sqlite3
from collections.abc import Iterable


def path_range(folder: str) -> tuple[bytes, bytes]:
    """The bounds of the paths under a folder, in the catalogue's order. The second is excluded."""
    prefix = os.fsencode(os.path.join(folder, ""))
    return prefix, prefix[:-1] + bytes([prefix[-1] + 1])


class SourceTable:
    """The catalogue's `sources` table."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def remember(self, paths: Iterable[str], *, dropped: bool) -> None:
        """Record that these were indexed or dropped, which overrides the opposite under them."""
        for path in paths:
            self._db.execute(
                "DELETE FROM sources WHERE path >= ? AND path < ? AND dropped != ?",
                (*path_range(path), dropped),
            )
            self._db.execute(
                "INSERT OR REPLACE INTO sources VALUES (?, ?)", (os.fsencode(path), dropped)
            )

    def paths(self, *, dropped: bool) -> list[str]:
        query = "SELECT path FROM sources WHERE dropped = ? ORDER BY path"
        return [os.fsdecode(path) for (path,) in self._db.execute(query, (dropped,))]
