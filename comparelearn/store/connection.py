"""Open a workspace's catalogue, and explain why if it cannot be used."""

import contextlib
import errno
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from comparelearn.errors import StoreError
from comparelearn.store import migrations
from comparelearn.store.checksums import ChecksumTable, FileChecksums
from comparelearn.store.data_files import DataFiles
from comparelearn.store.migrations import FORMAT_VERSION
from comparelearn.store.migrations.format_1 import APPLICATION_ID
from comparelearn.store.privacy import CATALOGUE, make_private
from comparelearn.store.uris import sqlite_uri
from comparelearn.utils.progress import Progress
from comparelearn.utils.saving import sync_folder

_WAITING = "Waiting for another writer"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_CANNOT_WRITE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")


def is_workspace(folder: Path) -> bool:
    return os.path.isfile(folder / CATALOGUE)


class Connector:
    """Makes connections to one workspace's catalogue."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        self.folder = folder
        self._progress = progress

    def committed_checksums(self, path: Path) -> FileChecksums:
        """Read a data file's checksums on a connection of their own, as any thread may."""
        with self._explained(writing=False), self._open(self._address(writing=False)) as db:
            return ChecksumTable(db).of(path) if migrations.has_checksums(db) else FileChecksums()

    def lock(self, db: sqlite3.Connection) -> None:
        """Begin a write transaction, waiting for other writers."""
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

    def is_locked(self) -> bool:
        """Whether another writer is at work just now."""
        with self.connect(create=True) as db:
            db.execute("PRAGMA busy_timeout = 0")
            try:
                db.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if _is_busy(error):
                    return True
                raise
        return False

    @contextlib.contextmanager
    def connect(self, create: bool) -> Iterator[sqlite3.Connection]:
        """A workspace that does not exist yet reads as an empty one, and reading creates none."""
        with self._explained(create):
            if self.folder.exists() and not self.folder.is_dir():
                raise StoreError(f"The workspace {self.folder} is a file, and must be a folder.")
            has_data = bool(DataFiles(self.folder).names())
            address = self._address(create)
            ready = is_workspace(self.folder) and self._has_schema(address)
            if has_data and not ready:
                raise StoreError(f"The workspace {self.folder} is damaged: its catalogue is gone.")
            if create:
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                if not ready:
                    sync_folder(self.folder.parent)
            with self._open(address if ready or create else ":memory:") as db:
                if create:  # SQLite gives the files beside the catalogue the same permissions.
                    make_private(self.folder)
                while not ready:
                    ready = _create_schema(db)
                yield db

    @contextlib.contextmanager
    def _explained(self, writing: bool) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname.startswith(_CANNOT_WRITE):
                raise self._cannot_write(str(error)) from error
            raise StoreError(f"Cannot use the workspace {self.folder}: {error}.") from error
        except sqlite3.DatabaseError as error:
            raise StoreError(f"The workspace {self.folder} is damaged: {error}.") from error
        except OSError as error:
            if writing and error.errno in _NO_ROOM:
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
        address = sqlite_uri((self.folder / CATALOGUE).absolute())
        if writing or not is_workspace(self.folder):
            return address
        try:
            with self._open(address) as db:
                db.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            log = self.folder / f"{CATALOGUE}-wal"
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
            raise StoreError(f"{self.folder / CATALOGUE} is not a comparelearn catalogue.")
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
