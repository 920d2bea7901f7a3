"""Transactions on a workspace.

A writer first adds rows or files that nothing points at, then commits the catalogue, and then
removes the files that it has replaced. If it dies at any point, the last commit is still readable.
"""

import contextlib
import errno
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from comparelearn.errors import StoreError
from comparelearn.progress import Progress, silent
from comparelearn.store import migrations
from comparelearn.store.checksums import update_checksums
from comparelearn.store.compaction import Compacted, compact
from comparelearn.store.concepts import Concepts
from comparelearn.store.data_files import DataFiles
from comparelearn.store.examples import ExampleTable
from comparelearn.store.images import Images
from comparelearn.store.migrations import FORMAT_VERSION
from comparelearn.store.migrations.format_1 import APPLICATION_ID
from comparelearn.store.snapshot import Snapshot
from comparelearn.store.sources import SourceTable

_CATALOGUE = "catalogue.sqlite"
_CACHE_KILOBYTES = 131_072
_WAITING = "Waiting for another writer"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_CANNOT_WRITE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
_Result = TypeVar("_Result")


def is_workspace(folder: Path) -> bool:
    return os.path.isfile(folder / _CATALOGUE)


class _SeenNumberings(threading.local):
    """The row numberings that a thread has seen inside `Store.same_rows`."""

    numberings: set[str] | None = None


class Store:
    """A workspace on disk. Threads and processes may share it: each transaction connects anew."""

    def __init__(self, folder: Path, progress: Progress = silent) -> None:
        self.folder = folder
        self._files = DataFiles(folder)
        self._progress = progress
        self._seen = _SeenNumberings()

    def read(self, reader: Callable[[Snapshot], _Result]) -> _Result:
        """Run `reader` on the last commit, and again if a writer replaces a file meanwhile."""
        missing: set[str] = set()
        while True:
            with self._connect(create=False) as db:
                db.execute("PRAGMA temp_store = MEMORY")  # The overlay must not need a disk.
                db.execute("BEGIN")
                migrations.overlay(db)
                snapshot = self._snapshot(db, self._files)
                if missing:
                    self._refuse_if_damaged(missing & snapshot.file_names())
                try:
                    return reader(snapshot)
                except FileNotFoundError:
                    missing = snapshot.file_names().difference(self._files.names())
                    if not missing:
                        raise

    @contextlib.contextmanager
    def write(self) -> Iterator[Snapshot]:
        """Open an atomic write transaction. It waits for other writers, and blocks no reader."""
        with self._transaction() as (db, files):
            yield self._snapshot(db, files)

    @contextlib.contextmanager
    def same_rows(self) -> Iterator[None]:
        """Keep row numbers valid from one transaction of this thread to the next.

        A transaction inside the block is refused if another command has renumbered them meanwhile.
        """
        outer = self._seen.numberings
        self._seen.numberings = set() if outer is None else outer
        try:
            yield
        finally:
            self._seen.numberings = outer

    def reclaim(self, forget_missing: bool) -> Compacted:
        """Remove the images that are neither indexed nor examples."""
        with self._transaction() as (db, files):
            snapshot = self._snapshot(db, files)
            snapshot.remove_unused_views(snapshot.images.layers.views())
            compacted = compact(db, files, forget_missing, self._progress)
        # VACUUM only shrinks the catalogue, so it may fail on a busy workspace or a full disk.
        with self._connect(create=True) as db, contextlib.suppress(sqlite3.OperationalError):
            if db.execute("PRAGMA freelist_count").fetchone()[0]:
                db.execute("VACUUM")
        return compacted

    def size(self) -> int:
        """The size of the catalogue and the data files, in bytes."""
        total = 0
        for path in [self.folder / _CATALOGUE, *map(self._files.__getitem__, self._files.names())]:
            with contextlib.suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[tuple[sqlite3.Connection, DataFiles]]:
        files = DataFiles(self.folder)
        with self._connect(create=True) as db:
            # The index of digests gets random writes, so it should fit in the cache.
            db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
            self._lock(db)
            migrations.upgrade(db)
            snapshot = self._snapshot(db, files)
            used = snapshot.file_names
            self._refuse_if_damaged(used().difference(files.names()))
            files.remove_all_but(used())  # A killed writer's leftovers may be filling the disk.
            views = snapshot.views()
            try:
                yield db, files
                # Only the views that were in use, as `load` fills one before anything uses it.
                snapshot.remove_unused_views(views)
                update_checksums(db, files, snapshot.file_sizes(), self._progress)
            except BaseException:
                files.remove_new()
                raise
            unused = set(files.names()) - used()
            db.execute("COMMIT")
            if unused:
                self._lock(db)
                files.remove_all_but(used())

    def _snapshot(self, db: sqlite3.Connection, files: DataFiles) -> Snapshot:
        snapshot = Snapshot(
            Images(db, files), Concepts(db, files), ExampleTable(db), SourceTable(db)
        )
        seen = self._seen.numberings
        if seen is not None and (numbering := snapshot.images.numbering()):
            seen.add(numbering)
            if len(seen) > 1:
                raise StoreError(
                    f"{self.folder} was reindexed, or space was reclaimed in it, while this "
                    "command ran. Run it again."
                )
        return snapshot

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
            address = self._address(create)
            ready = is_workspace(self.folder) and self._has_schema(address)
            if has_data and not ready:
                raise StoreError(f"The workspace {self.folder} is damaged: its catalogue is gone.")
            if create:
                self.folder.mkdir(parents=True, exist_ok=True)
            with self._open(address if ready or create else ":memory:") as db:
                while not ready:
                    ready = _create_schema(db)
                yield db
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith(_CANNOT_WRITE):
                raise self._cannot_write(str(error)) from error
            raise StoreError(f"Cannot use the workspace {self.folder}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"The workspace {self.folder} is damaged: {error}.") from error
        except OSError as error:
            if create and error.errno in _NO_ROOM:
                raise self._cannot_write(str(error.strerror)) from error
            raise

    def _cannot_write(self, cause: str) -> StoreError:
        return StoreError(
            f"Cannot write to the workspace {self.folder}: {cause}. Its disk may be full or "
            "read-only. What was finished is saved; fix that and run the command again."
        )

    def _address(self, writing: bool) -> str:
        """The URI with which to open the catalogue.

        SQLite creates two files beside it even to read it. Where it cannot, as on a full or
        read-only disk, the catalogue is opened as immutable, provided that it holds every commit.
        """
        address = (self.folder / _CATALOGUE).absolute().as_uri()
        if writing or not is_workspace(self.folder):
            return address
        try:
            with self._open(address) as db:
                db.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            log = self.folder / f"{_CATALOGUE}-wal"
            is_whole = not (log.exists() and log.stat().st_size)
            if is_whole and error.sqlite_errorname.startswith(_CANNOT_WRITE):
                return f"{address}?immutable=1"
        return address

    def _has_schema(self, address: str) -> bool:
        with self._open(address) as db:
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
    def _open(address: str) -> contextlib.closing[sqlite3.Connection]:
        db = sqlite3.connect(address, timeout=2, isolation_level=None, uri=True)
        return contextlib.closing(db)


def _is_busy(error: sqlite3.OperationalError) -> bool:
    return error.sqlite_errorname.startswith("SQLITE_BUSY")


def _create_schema(db: sqlite3.Connection) -> bool:
    """Create the tables. Returns False while another process is creating the same workspace."""
    try:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("BEGIN IMMEDIATE")
        migrations.upgrade(db)
        db.execute("COMMIT")
    except sqlite3.OperationalError as error:
        if _is_busy(error):
            db.rollback()
            return False
        raise
    return True
