"""Transactions on a workspace.

A writer first adds rows or files that nothing points at, then commits the catalogue, and then
removes the files that it has replaced. Whenever it dies, the last commit still answers.
"""

import contextlib
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from comparelearn.errors import StoreError
from comparelearn.progress import Progress, silent
from comparelearn.store.concepts import Concepts
from comparelearn.store.data_files import DataFiles
from comparelearn.store.images import Images
from comparelearn.store.schema import APPLICATION_ID, FORMAT_VERSION, SCHEMA
from comparelearn.store.snapshot import Snapshot

_CATALOGUE = "catalogue.sqlite"
_WAITING = "Waiting for another writer"
_Result = TypeVar("_Result")


def is_workspace(folder: Path) -> bool:
    return (folder / _CATALOGUE).is_file()


class Store:
    """Each transaction has a connection of its own, so threads and processes may share a store."""

    def __init__(self, folder: Path, progress: Progress = silent) -> None:
        self.folder = folder
        self._files = DataFiles(folder)
        self._progress = progress

    def read(self, reader: Callable[[Snapshot], _Result]) -> _Result:
        """Run `reader` on the last commit, again if a writer replaces a file from under it."""
        missing: set[str] = set()
        while True:
            with self._connect(create=False) as db:
                db.execute("BEGIN")
                snapshot = self._snapshot(db)
                self._refuse_if_damaged(missing & snapshot.file_names())
                try:
                    return reader(snapshot)
                except FileNotFoundError:
                    missing = snapshot.file_names().difference(self._files.names())
                    if not missing:
                        raise

    @contextlib.contextmanager
    def write(self) -> Iterator[Snapshot]:
        """All or nothing. Waits for its turn, and never holds up a reader."""
        with self._connect(create=True) as db:
            self._lock(db)
            snapshot = self._snapshot(db)
            self._refuse_if_damaged(snapshot.file_names().difference(self._files.names()))
            yield snapshot
            unused = set(self._files.names()) - snapshot.file_names()
            db.execute("COMMIT")
            if unused:
                self._lock(db)
                self._files.remove_all_but(snapshot.file_names())

    def _snapshot(self, db: sqlite3.Connection) -> Snapshot:
        return Snapshot(Images(db, self._files), Concepts(db, self._files))

    def _refuse_if_damaged(self, missing: set[str]) -> None:
        if missing:
            raise StoreError(f"The workspace is damaged: {self._files[min(missing)]} is missing.")

    def _lock(self, db: sqlite3.Connection) -> None:
        waited = False
        while True:
            try:
                db.execute("BEGIN IMMEDIATE")
                break
            except sqlite3.OperationalError as error:
                if not _is_busy(error):
                    raise
                waited = True
                self._progress(_WAITING, 0, None)
        if waited:
            self._progress(_WAITING, 1, 1)

    @contextlib.contextmanager
    def _connect(self, create: bool) -> Iterator[sqlite3.Connection]:
        """A workspace that does not exist yet reads as an empty one, and reading creates none."""
        try:
            if self.folder.exists() and not self.folder.is_dir():
                raise StoreError(f"The workspace {self.folder} is a file, and must be a folder.")
            has_data = bool(self._files.names())
            ready = is_workspace(self.folder) and self._has_schema()
            if has_data and not ready:
                raise StoreError(f"The workspace {self.folder} is damaged: its catalogue is gone.")
            if create:
                self.folder.mkdir(parents=True, exist_ok=True)
            with self._open(self.folder / _CATALOGUE if ready or create else ":memory:") as db:
                while not ready:
                    ready = _create_schema(db)
                yield db
        except sqlite3.OperationalError as error:
            raise StoreError(f"Cannot use the workspace {self.folder}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"The workspace {self.folder} is damaged: {error}.") from error

    def _has_schema(self) -> bool:
        with self._open(self.folder / _CATALOGUE) as db:
            application, version, tables = db.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        if tables and application != APPLICATION_ID:
            raise StoreError(f"{self.folder / _CATALOGUE} is not a comparelearn catalogue.")
        if version > FORMAT_VERSION:
            raise StoreError(
                f"The workspace {self.folder} has format {version}, from a newer comparelearn; "
                f"this one reads up to format {FORMAT_VERSION}. Upgrade to open it."
            )
        return bool(tables)

    @staticmethod
    def _open(path: Path | str) -> contextlib.closing[sqlite3.Connection]:
        return contextlib.closing(sqlite3.connect(path, timeout=2, isolation_level=None))


def _is_busy(error: sqlite3.OperationalError) -> bool:
    return error.sqlite_errorname.startswith("SQLITE_BUSY")


def _create_schema(db: sqlite3.Connection) -> bool:
    """False while another process is creating the same workspace."""
    try:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(SCHEMA)
    except sqlite3.OperationalError as error:
        if _is_busy(error):
            return False
        raise
    return True
