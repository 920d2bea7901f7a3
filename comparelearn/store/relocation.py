"""Change the catalogue's paths, as when copies have moved with their workspace."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from comparelearn.store.copies import Copies
from comparelearn.store.database import Database

_PATH_COLUMNS = (
    ("files", "path"),
    ("examples", "path"),
    ("history_examples", "path"),
    ("sources", "path"),
    ("exclusions", "source"),
)


class Relocation:
    """The catalogue's `home` table, and every column that holds a path."""

    def __init__(self, db: Database, workspace: Path) -> None:
        self._db = db
        self._copies = Copies(workspace)
        self._here = os.fsencode(self._copies.folder.parent)

    def is_due(self) -> bool:
        """Whether some paths name copies in a place that the workspace has left."""
        return bool(self._moved_folders())

    def settle(self) -> None:
        """Point the paths of copies at the workspace's present place, and record that place."""
        self._move_trees(self._moved_folders())
        if self._home() != self._here:
            self._db.execute("DELETE FROM home")
            self._db.execute("INSERT INTO home VALUES (?)", (self._here,))

    def move(self, paths: Mapping[str, str]) -> None:
        """Replace each old path with its new one, wherever the catalogue has it."""
        self._move(_encoded(paths).get)

    def move_trees(self, paths: Mapping[str, str]) -> None:
        """As `move`, with all that is under them. The nearest of the old paths decides."""
        self._move_trees(_encoded(paths))

    def _move_trees(self, tops: Mapping[bytes, bytes]) -> None:
        def moved(path: bytes | None) -> bytes | None:
            top, separator = path, os.fsencode(os.sep)
            while top and top not in tops:
                top = top.rpartition(separator)[0]
            return tops[top] + path[len(top) :] if path and top else None

        if tops:
            self._move(moved)

    def _move(self, moved: Callable[..., bytes | None]) -> None:
        """One pass over each table, since not every column has an index. A taken path stays."""
        self._db.create_scalar_function("moved", moved, 1)
        for table, column in _PATH_COLUMNS:
            has_moved = f"WHERE moved({column}) IS NOT NULL"
            self._db.execute(f"UPDATE OR IGNORE {table} SET {column} = moved({column}) {has_moved}")
            self._db.execute(f"DELETE FROM {table} {has_moved}")

    def _home(self) -> bytes | None:
        home: bytes | None = self._db.execute("SELECT max(path) FROM home").get
        return home

    def _moved_folders(self) -> dict[bytes, bytes]:
        """Old path -> present path, for the folders of copies.

        They are known by their names, since earlier formats did not record the workspace's place.
        """
        if self._home() == self._here or not (folders := self._copies.folders()):
            return {}
        present = {os.fsencode(os.path.join(*each.parts[-2:])): each for each in folders}
        moved = {}
        for table in ("files", "examples", "history_examples"):
            query = f"SELECT path FROM {table} WHERE instr(path, ?)"
            paths = self._db.execute(query, (os.fsencode(self._copies.folder.name),))
            for old in {os.path.dirname(path) for (path,) in paths}:
                parent, name = os.path.split(old)
                new = present.get(os.path.join(os.path.basename(parent), name))
                if new is not None and os.fsencode(new) != old:
                    moved[old] = os.fsencode(new)
        return moved


def _encoded(paths: Mapping[str, str]) -> dict[bytes, bytes]:
    return {os.fsencode(old): os.fsencode(new) for old, new in paths.items()}
