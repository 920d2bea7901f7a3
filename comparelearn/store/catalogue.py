"""Transactions on a workspace.

A writer first adds rows or files that nothing points at, then commits the catalogue, and then
removes the files that it has replaced. If it dies at any point, the last commit is still readable.
"""

import contextlib
import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from comparelearn.errors import ComparelearnError, DamagedFileError, StoreError
from comparelearn.store import migrations
from comparelearn.store.checksums import ChecksumTable, FileChecksums, size_on_disk
from comparelearn.store.codes import CodeTable
from comparelearn.store.compaction import Compacted, compact
from comparelearn.store.concepts import Concepts
from comparelearn.store.connection import Connector
from comparelearn.store.data_files import DataFiles
from comparelearn.store.examples import ExampleTable
from comparelearn.store.history import History
from comparelearn.store.images import Images
from comparelearn.store.mark_queue import MarkQueue
from comparelearn.store.privacy import CATALOGUE
from comparelearn.store.relocation import Relocation
from comparelearn.store.snapshot import Snapshot
from comparelearn.store.sources import SourceTable
from comparelearn.utils.arguments import method
from comparelearn.utils.progress import Progress, silent
from comparelearn.utils.saving import sync_files, sync_folder

_LOG = logging.getLogger(__name__)
_CACHE_KILOBYTES = 131_072
_Result = TypeVar("_Result")


class _ThreadState(threading.local):
    numberings: set[str] | None = None
    """The row numberings that it has seen inside `Store.same_rows`."""
    transactions = 0
    """How many it is inside."""
    repairs: frozenset[Path] = frozenset()
    """The files that it is repairing."""


class Store:
    """A workspace on disk. Threads and processes may share it: each transaction connects anew.

    Attributes:
        repairer: Makes a damaged data file again, or raises. The store cannot do that itself, since
            it knows neither the backbone nor the learners. Without one, damage is an error.
        marks: The marks that are stored ahead of their fit.
        fitter: Fits those. It is called at the first use, for any that a stopped program has left.
    """

    def __init__(self, folder: Path, progress: Progress = silent) -> None:
        self.folder = folder
        self.repairer: Callable[[Path], object] | None = None
        self.marks = MarkQueue(folder)
        self.fitter: Callable[[], object] | None = None
        self._connector = Connector(folder, progress)
        self._files = DataFiles(folder)
        self._progress = progress
        self._thread = _ThreadState()
        self._is_inspected = False

    def read(self, reader: Callable[[Snapshot], _Result]) -> _Result:
        """Run `reader` on the last commit, and again after a file is replaced or repaired."""

        def attempt() -> _Result:
            with self._reading() as snapshot:
                return reader(snapshot)

        self._inspect()
        return self.repairing(attempt)

    def update(self, writer: Callable[[Snapshot], _Result]) -> _Result:
        """Run `writer` in a write transaction, and in a new one if a file had to be repaired."""

        def attempt() -> _Result:
            with self.write() as snapshot:
                return writer(snapshot)

        return self.repairing(attempt)

    @contextlib.contextmanager
    def write(self) -> Iterator[Snapshot]:
        """Open an atomic write transaction. It waits for other writers, and blocks no reader.

        A block cannot be run again after a repair, so one that reads data files needs `update`.
        """
        with self._transaction() as (db, files):
            yield self._snapshot(db, files)

    def repairing(self, job: Callable[[], _Result]) -> _Result:
        """Run `job` until it meets no damaged file. In a transaction, the outer job restarts."""
        repaired = set(self._thread.repairs)
        while True:
            try:
                return job()
            except DamagedFileError as damage:
                if self._thread.transactions or damage.path != self._files[damage.path.name]:
                    raise
                with self._reading() as snapshot:
                    is_in_use = damage.path.name in snapshot.file_names()
                if damage.path in repaired or (is_in_use and self.repairer is None):
                    raise
                repaired.add(damage.path)
                if is_in_use:
                    self._repair(damage)

    @contextlib.contextmanager
    def same_rows(self) -> Iterator[None]:
        """Keep row numbers valid from one transaction of this thread to the next.

        A transaction inside the block is refused if another command has renumbered them meanwhile.
        """
        outer = self._thread.numberings
        self._thread.numberings = set() if outer is None else outer
        try:
            yield
        finally:
            self._thread.numberings = outer

    def reclaim(self, forget_missing: bool) -> Compacted:
        """Remove the images that are neither indexed nor examples, and forgotten packs' models."""

        def attempt() -> Compacted:
            with self._transaction() as (db, files):
                snapshot = self._snapshot(db, files)
                snapshot.remove_unused_views(snapshot.images.layers.views())
                return compact(db, files, forget_missing, self._progress)

        compacted = self.repairing(attempt)
        # VACUUM only shrinks the catalogue, so it may fail on a busy workspace or a full disk.
        with (
            self._connector.connect(create=True) as db,
            contextlib.suppress(sqlite3.OperationalError),
        ):
            if db.execute("PRAGMA freelist_count").fetchone()[0]:
                db.execute("VACUUM")
        return compacted

    def size(self) -> int:
        """The size of the catalogue and the data files, in bytes."""
        paths = [self.folder / CATALOGUE, *map(self._files.__getitem__, self._files.names())]
        return sum(map(size_on_disk, paths))

    def _repair(self, damage: DamagedFileError) -> None:
        assert self.repairer is not None
        outer = self._thread.repairs
        self._thread.repairs = outer | {damage.path}
        try:
            self.repairer(damage.path)
        except ComparelearnError as error:
            raise StoreError(f"{damage} It could not be repaired. {error}") from error
        finally:
            self._thread.repairs = outer

    def _inspect(self) -> None:
        """At the first use, follow a move, name the files that are lacking, and fit left marks."""
        if self._is_inspected:
            return
        self._is_inspected = True
        with self._reading() as snapshot:
            has_moved = snapshot.relocation.is_due()
            paths = map(self._files.__getitem__, snapshot.file_names())
            lacking = {each.name for each in paths if snapshot.checksums.is_missing_or_short(each)}
        if has_moved:
            with contextlib.suppress(StoreError), self.write():  # The disk may be read-only.
                pass
        if lacking:
            with self._reading() as snapshot:  # A writer may have replaced them just now.
                lacking &= snapshot.file_names()
        if lacking and self.repairer:
            _LOG.warning(
                "Missing or cut short: %s. A damaged file is made again when it is needed, or at "
                "once by `%s`.",
                ", ".join(str(self._files[name]) for name in sorted(lacking)),
                method("repair"),
            )
        try:  # A reader never waits for another writer, which fits them itself.
            if self.fitter and self.marks.queued() and not self._connector.is_locked():
                self.fitter()
        except ComparelearnError as error:
            _LOG.warning("The latest marks are not part of the concepts yet. %s", error)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[Snapshot]:
        with self._connector.connect(create=False) as db, self._counted():
            db.execute("PRAGMA temp_store = MEMORY")  # The overlay must not need a disk.
            db.execute("BEGIN")
            migrations.overlay(db)
            load = self._connector.committed_checksums
            if migrations.has_checksums(db):
                load = self._required_checksums
            yield self._snapshot(db, DataFiles(self.folder, load))

    def _required_checksums(self, path: Path) -> FileChecksums:
        """A reader's files all have checksums, until a later commit drops them with the file."""
        if (checksums := self._connector.committed_checksums(path)).crcs:
            return checksums
        raise DamagedFileError(path, "has no checksums")

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[tuple[sqlite3.Connection, DataFiles]]:
        self._inspect()
        files = DataFiles(self.folder, self._connector.committed_checksums)
        with self._connector.connect(create=True) as db, self._counted():
            # The index of digests gets random writes, so it should fit in the cache.
            db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
            self._connector.lock(db)
            migrations.upgrade(db)
            snapshot = self._snapshot(db, files)
            snapshot.relocation.settle()
            used = snapshot.file_names
            files.remove_all_but(used())  # A killed writer's leftovers may be filling the disk.
            views, on_disk = snapshot.views(), set(files.names())
            try:
                yield db, files
                # Only the views that were in use, as `load` fills one before anything uses it.
                snapshot.remove_unused_views(views)
                sizes = {files[name]: size for name, size in snapshot.file_sizes().items()}
                # No power cut may take what the commit points at.
                sync_files(snapshot.checksums.update(sizes, self._progress))
                if new := used() - on_disk:
                    sync_folder(files[min(new)].parent)
                    sync_folder(self.folder)
            except BaseException:
                files.remove_new()
                raise
            unused = set(files.names()) - used()
            db.execute("COMMIT")
            if unused:
                self._connector.lock(db)
                files.remove_all_but(used())

    @contextlib.contextmanager
    def _counted(self) -> Iterator[None]:
        self._thread.transactions += 1
        try:
            yield
        finally:
            self._thread.transactions -= 1

    def _snapshot(self, db: sqlite3.Connection, files: DataFiles) -> Snapshot:
        snapshot = Snapshot(
            Images(db, files),
            CodeTable(db, files),
            Concepts(db, files),
            ExampleTable(db),
            SourceTable(db),
            History(db),
            ChecksumTable(db),
            Relocation(db, self.folder),
            files,
        )
        seen = self._thread.numberings
        if seen is not None and (numbering := snapshot.images.numbering()):
            seen.add(numbering)
            if len(seen) > 1:
                raise StoreError(
                    f"{self.folder} was reindexed, or space was reclaimed in it, while this "
                    "command ran. Run it again."
                )
        return snapshot
