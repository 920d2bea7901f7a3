"""Open a workspace's catalogue, and explain why if it cannot be used."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

import apsw

from comparelearn.errors import DamagedCatalogueError, StoreError
from comparelearn.store import database, migrations, plain_copy
from comparelearn.store.checksums import ChecksumTable, FileChecksums, size_on_disk
from comparelearn.store.data_files import DataFiles
from comparelearn.store.database import Database
from comparelearn.store.last_commit import LastCommit
from comparelearn.store.machines import only_this_machine
from comparelearn.store.migrations import FORMAT_VERSION
from comparelearn.store.migrations.format_1 import APPLICATION_ID
from comparelearn.store.privacy import CATALOGUE, make_private
from comparelearn.store.uris import sqlite_uri
from comparelearn.utils.arguments import method
from comparelearn.utils.progress import Progress
from comparelearn.utils.saving import sync_folder

_WAITING = "Waiting for another writer"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MOST_PAGES_TO_CHECK = 512
"""A reader checks the whole of a catalogue without checksums, if that takes only milliseconds."""


def is_workspace(folder: Path) -> bool:
    return os.path.isfile(folder / CATALOGUE)


class Connector:
    """Makes connections to one workspace's catalogue."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        self.folder = folder
        self._progress = progress
        self._is_checked = False

    def committed_checksums(self, path: Path) -> FileChecksums:
        """Read a data file's checksums on a connection of their own, as any thread may."""
        with self.explained(writing=False), self._open(writing=False) as db:
            return ChecksumTable(db).of(path) if migrations.has_checksums(db) else FileChecksums()

    def lock(self, db: Database) -> None:
        """Begin a write transaction, waiting for other writers."""
        waited = False
        while not _has_begun(db):
            waited = True
            self._progress(_WAITING, 0, None)
        if waited:
            self._progress(_WAITING, 1, 1)

    def is_locked(self) -> bool:
        """Whether another writer is at work just now."""
        with self.connect(create=True) as db:
            db.set_busy_timeout(0)
            return not _has_begun(db)

    @contextlib.contextmanager
    def connect(self, create: bool) -> Iterator[Database]:
        """A workspace that does not exist yet reads as an empty one, and reading creates none."""
        with self.explained(create), contextlib.ExitStack() as stack:
            if self.folder.exists() and not self.folder.is_dir():
                raise StoreError(f"The workspace {self.folder} is a file, and must be a folder.")
            # Both are read before the catalogue, so that another writer cannot put them ahead.
            last = LastCommit.of(self.folder)
            has_work = plain_copy.exists(self.folder) or bool(DataFiles(self.folder).names())
            stack.enter_context(only_this_machine(self.folder))
            db = stack.enter_context(self._open(create)) if is_workspace(self.folder) else None
            if db is not None and self._has_schema(db):
                self._check(db, last, create)
            elif has_work:
                raise self.damaged("its catalogue is gone")
            else:
                db = stack.enter_context(self._new(on_disk=create))
            if create:  # SQLite gives the files beside the catalogue the same permissions.
                database.prepare_to_write(db)
                make_private(self.folder)
            yield db

    def damaged(self, problem: str) -> DamagedCatalogueError:
        advice = "Restore it from a backup."
        if plain_copy.exists(self.folder):
            advice = f"`{method('repair')}` rebuilds it, with every example."
        return DamagedCatalogueError(f"The workspace {self.folder} is damaged: {problem}. {advice}")

    def _check(self, db: Database, last: LastCommit, writing: bool) -> None:
        """Find the damage that no page's checksum would show."""
        if migrations.commits(db) < last.number or (not last.number and self._is_superseded(db)):
            raise self.damaged("its catalogue is older than its other files")
        size, page = size_on_disk(self.folder / CATALOGUE), db.execute("PRAGMA page_size").get
        if size % page and self._holds_every_commit():
            raise self.damaged("its catalogue is cut short")
        if not (self._is_checked or database.has_checksums(db)) and (
            writing or size <= _MOST_PAGES_TO_CHECK * page
        ):
            database.check_structure(db)
            self._is_checked = True

    def _is_superseded(self, db: Database) -> bool:
        """For a format without a count of commits: whether other features have replaced its own."""
        if migrations.commits(db):
            return False
        db.execute("BEGIN")
        listed = {name for (name,) in db.execute("SELECT file FROM layers WHERE name = 'final'")}
        used = {name for (name,) in db.execute("SELECT file FROM layers")}
        db.execute("COMMIT")
        names = {name for name in DataFiles(self.folder).names() if name.endswith(".f16")}
        return bool(listed and not listed & names and names - used and not migrations.commits(db))

    @contextlib.contextmanager
    def explained(self, writing: bool) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            if database.is_damage(error):
                self._refuse_if_newer()
                raise self.damaged("a part of its catalogue cannot be read") from error
            if database.cannot_write(error):
                raise self._cannot_write(str(error)) from error
            raise StoreError(f"Cannot use the workspace {self.folder}: {error}.") from error
        except OSError as error:
            if writing and error.errno in _NO_ROOM:
                raise self._cannot_write(str(error.strerror)) from error
            raise

    def _cannot_write(self, cause: str) -> StoreError:
        return StoreError(
            f"Cannot write to the workspace {self.folder}: {cause}. Its disk may be full or "
            "read-only. What was finished is saved; fix that and run the command again."
        )

    @contextlib.contextmanager
    def _open(self, writing: bool) -> Iterator[Database]:
        """SQLite creates two files beside the catalogue even to read it. Where it cannot, as on a
        full or read-only disk, the catalogue is opened as immutable, if it holds every commit."""
        with contextlib.ExitStack() as stack:
            try:
                db = stack.enter_context(database.connect(self._address))
                db.execute("PRAGMA schema_version").fetchall()
            except apsw.Error as error:
                if writing or not (database.cannot_write(error) and self._holds_every_commit()):
                    raise
                stack.close()
                db = stack.enter_context(database.connect(f"{self._address}?immutable=1"))
            yield db

    @contextlib.contextmanager
    def _new(self, on_disk: bool) -> Iterator[Database]:
        if on_disk:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            sync_folder(self.folder.parent)
        with database.connect(self._address if on_disk else ":memory:") as db:
            while not _has_created_schema(db):
                pass
            yield db

    @property
    def _address(self) -> str:
        return sqlite_uri((self.folder / CATALOGUE).absolute())

    def _holds_every_commit(self) -> bool:
        return not size_on_disk(self.folder / f"{CATALOGUE}-wal")

    def _has_schema(self, db: Database) -> bool:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).get
        if tables and application != APPLICATION_ID:
            raise StoreError(f"{self.folder / CATALOGUE} is not a comparelearn catalogue.")
        if version > FORMAT_VERSION:
            raise StoreError(
                f"The workspace {self.folder} has format {version}, from a newer comparelearn; "
                f"this one reads up to format {FORMAT_VERSION}. Upgrade to open it."
            )
        return bool(tables)

    def _refuse_if_newer(self) -> None:
        """A newer format may have other checksums, and must not be taken for a damaged one."""
        with (
            contextlib.suppress(apsw.Error),
            database.connect(f"{self._address}?mode=rw") as db,
        ):
            db.execute("PRAGMA checksum_verification = OFF").fetchall()
            if db.execute("PRAGMA application_id").get == APPLICATION_ID:
                self._has_schema(db)


def _has_begun(db: Database) -> bool:
    try:
        db.execute("BEGIN IMMEDIATE")
    except apsw.BusyError:
        return False
    return True


def _has_created_schema(db: Database) -> bool:
    """False while another process is creating the same workspace."""
    try:
        database.prepare_to_write(db)
        db.execute("PRAGMA journal_mode = WAL").fetchall()
        db.execute("BEGIN IMMEDIATE")
        migrations.upgrade(db)
        db.execute("COMMIT")
    except apsw.BusyError:
        if db.in_transaction:
            db.execute("ROLLBACK")
        return False
    return True
