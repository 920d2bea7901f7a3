"""Remember what was indexed, dropped and excluded, so that later scans keep to it."""

import os
from collections.abc import Iterable, Iterator, Mapping

from comparelearn.store.database import Database


def path_range(folder: str) -> tuple[bytes, bytes]:
    """The bounds of the paths under a folder, in the catalogue's order. The second is excluded."""
    prefix = os.fsencode(os.path.join(folder, ""))
    return prefix, prefix[:-1] + bytes([prefix[-1] + 1])


class SourceTable:
    """The catalogue's `sources` and `exclusions` tables."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def remember(self, paths: Iterable[str], *, dropped: bool) -> None:
        """Record that these were indexed or dropped.

        Dropping covers all that was indexed under a path. Indexing does not undo a drop under it.
        """
        for path in paths:
            if dropped:
                query = "DELETE FROM sources WHERE path >= ? AND path < ? AND NOT dropped"
                self._db.execute(query, path_range(path))
            self._db.execute(
                "INSERT OR REPLACE INTO sources (path, dropped) VALUES (?, ?)",
                (os.fsencode(path), dropped),
            )

    def forget(self, paths: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM sources WHERE path = ?", zip(map(os.fsencode, paths)))

    def paths(self, *, dropped: bool) -> list[str]:
        query = "SELECT path FROM sources WHERE dropped = ? ORDER BY path"
        return [os.fsdecode(path) for (path,) in self._db.execute(query, (dropped,))]

    def some_indexed(self, most: int, only_unfinished: bool = False) -> list[str]:
        query = "SELECT path FROM sources WHERE NOT dropped AND unfinished >= ? ORDER BY 1 LIMIT ?"
        return [os.fsdecode(path) for (path,) in self._db.execute(query, (only_unfinished, most))]

    def set_unfinished(self, paths: Iterable[str], unfinished: bool) -> None:
        query = "UPDATE sources SET unfinished = ?1 WHERE path = ?2 AND unfinished != ?1"
        self._db.executemany(query, ((unfinished, os.fsencode(path)) for path in paths))

    def has_rules(self) -> bool:
        query = "SELECT 1 FROM sources WHERE dropped UNION ALL SELECT 1 FROM exclusions LIMIT 1"
        return bool(self._db.execute(query).get)

    def identities(self) -> dict[str, str | None]:
        """Dropped path -> how the file system last identified it."""
        found = self._db.execute("SELECT path, identity FROM sources WHERE dropped")
        return {os.fsdecode(path): identity for path, identity in found}

    def identify(self, identities: Mapping[str, str]) -> None:
        for path, identity in identities.items():
            query = "UPDATE sources SET identity = ? WHERE path = ?"
            self._db.execute(query, (identity, os.fsencode(path)))

    def files_under(self, source: str) -> Iterator[str]:
        """The listed paths that are this one or under it. Reading only these halves the cost."""
        query = "SELECT path FROM files WHERE path = ? OR (path >= ? AND path < ?)"
        found = self._db.execute(query, (os.fsencode(source), *path_range(source)))
        return (os.fsdecode(path) for (path,) in found)

    def exclusions(self) -> list[tuple[str, str]]:
        """Each folder with a pattern that scans pass over under it."""
        found = self._db.execute("SELECT source, pattern FROM exclusions ORDER BY source, pattern")
        return [(os.fsdecode(folder), os.fsdecode(pattern)) for folder, pattern in found]

    def add_exclusions(self, exclusions: Iterable[tuple[str, str]]) -> None:
        query = "INSERT OR IGNORE INTO exclusions VALUES (?, ?)"
        self._db.executemany(query, ([*map(os.fsencode, each)] for each in exclusions))

    def remove_exclusions(self, exclusions: Iterable[tuple[str, str]]) -> None:
        query = "DELETE FROM exclusions WHERE source = ? AND pattern = ?"
        self._db.executemany(query, ([*map(os.fsencode, each)] for each in exclusions))
