"""Transactions on a workspace.

A writer first adds rows or files that nothing points at, then commits the catalogue, and then
removes the files that it has replaced. If it dies at any point, the last commit is still readable.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import apsw

from comparelearn.errors import DamagedCatalogueError, DamagedFileError, StoreError
from comparelearn.store import database, migrations, plain_copy, rebuild
from comparelearn.store.checksums import ChecksumTable, FileChecksums, size_on_disk
from comparelearn.store.codes import CodeTable
from comparelearn.store.compaction import Compacted, compact
from comparelearn.store.concepts import Concepts
from comparelearn.store.connection import Connector
from comparelearn.store.data_files import DataFiles
from comparelearn.store.database import Database
from comparelearn.store.examples import ExampleTable
from comparelearn.store.history import History
from comparelearn.store.images import Images
from comparelearn.store.last_commit import LastCommit
from comparelearn.store.machines import only_this_machine
from comparelearn.store.mark_queue import MarkQueue
from comparelearn.store.plain_copy import PlainCopy
from comparelearn.store.privacy import CATALOGUE, MACHINES
from comparelearn.store.relocation import Relocation
from comparelearn.store.snapshot import Snapshot
from comparelearn.store.sources import SourceTable
from comparelearn.utils.progress import Progress, silent
from comparelearn.utils.saving import sync_files, sync_folder

_CACHE_KILOBYTES = 131_072
_Result = TypeVar("_Result")


class _ThreadState(threading.local):
    numberings: set[str] | None = None
    """The row numberings that it has seen inside `Store.same_rows`."""
    transactions = 0
    """How many it is inside."""


class Store:
    """A workspace on disk. Threads and processes may share it: each transaction connects anew.

    A damaged data file raises `DamagedFileError`. Repairing it needs the backbone or the learners,
    so that is left to the caller.

    Attributes:
        marks: The marks that are stored ahead of their fit.
    """

    def __init__(self, folder: Path, progress: Progress = silent) -> None:
        self.folder = folder
        self.marks = MarkQueue(folder)
        self._connector = Connector(folder, progress)
        self._files = DataFiles(folder)
        self._progress = progress
        self._thread = _ThreadState()
        self._has_checked_place = False

    def read(self, reader: Callable[[Snapshot], _Result]) -> _Result:
        """Run `reader` on the last commit, and again if a later commit has replaced a file."""

        def attempt() -> _Result:
            with self._reading() as snapshot:
                return reader(snapshot)

        self._follow_move()
        return self._retrying(attempt)

    def update(self, writer: Callable[[Snapshot], _Result]) -> _Result:
        """Run `writer` in a write transaction, and in a new one if a file was replaced."""

        def attempt() -> _Result:
            with self.write() as snapshot:
                return writer(snapshot)

        return self._retrying(attempt)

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

        compacted = self._retrying(attempt)
        rebuild.remove_damaged(self.folder)
        with self._connector.connect(create=True) as db, _unless_busy_or_full():
            if db.execute("PRAGMA freelist_count").get:
                db.execute("VACUUM")
        return compacted

    def check_catalogue(self) -> None:
        """Read all of it. Raises `DamagedCatalogueError`."""
        with self._connector.connect(create=False) as db:
            database.check_structure(db)

    def rebuild_if_damaged(self) -> bool:
        """Check the whole catalogue, and if need be make it again from the plain copy."""
        try:
            self.check_catalogue()
        except DamagedCatalogueError as damage:
            if not plain_copy.exists(self.folder):
                raise
            try:
                with self._connector.explained(writing=True), only_this_machine(self.folder):
                    rebuild.rebuild(self.folder)
            except DamagedFileError as error:
                raise StoreError(
                    f"The workspace {self.folder} cannot be rebuilt, since its plain copy is "
                    f"damaged as well as its catalogue. Restore it from a backup. {error}"
                ) from damage
            with self.write():  # For the checksums of the data files, if those were lost.
                return True
        return False

    def rewrite_copy_if_damaged(self) -> bool:
        """A workspace of an earlier format has no plain copy until its first write."""
        with self._connector.connect(create=False) as db:
            if not migrations.commits(db):
                return False
        try:
            plain_copy.read(self.folder)
        except DamagedFileError:
            with self._transaction() as (db, _):
                db.execute(
                    "UPDATE home SET path = path"
                )  # Any change to its tables has it written.
            return True
        return False

    def size(self) -> int:
        """The size of the catalogue and the data files, in bytes."""
        paths = [self.folder / CATALOGUE, *map(self._files.__getitem__, self._files.names())]
        return sum(map(size_on_disk, paths))

    def holds(self, path: Path) -> bool:
        """Whether the path is that of a data file of this workspace."""
        return path == self._files[path.name]

    def is_locked(self) -> bool:
        """Whether another writer is at work just now."""
        return self._connector.is_locked()

    def incomplete_files(self) -> list[Path]:
        """The data files that are missing or cut short. It reads none of them."""

        def find(snapshot: Snapshot) -> set[str]:
            paths = map(self._files.__getitem__, snapshot.file_names())
            return {each.name for each in paths if snapshot.checksums.is_missing_or_short(each)}

        if names := self.read(find):
            names &= self.read(Snapshot.file_names)  # A writer may have replaced them just now.
        return [self._files[name] for name in sorted(names)]

    def _retrying(self, job: Callable[[], _Result]) -> _Result:
        """Run `job` again if it missed a file that is no longer in use."""
        replaced: set[Path] = set()
        while True:
            try:
                return job()
            except DamagedFileError as damage:
                path = damage.path
                if self._thread.transactions or not self.holds(path) or path in replaced:
                    raise
                with self._reading() as snapshot:
                    if path.name in snapshot.file_names():
                        raise
                replaced.add(path)

    def _follow_move(self) -> None:
        """At the first use, update the stored paths if the workspace has moved."""
        if self._has_checked_place:
            return
        self._has_checked_place = True
        with self._reading() as snapshot:
            has_moved = snapshot.relocation.is_due()
        if has_moved:
            with contextlib.suppress(StoreError), self.write():  # The disk may be read-only.
                pass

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
    def _transaction(self) -> Iterator[tuple[Database, DataFiles]]:
        self._follow_move()
        files = DataFiles(self.folder, self._connector.committed_checksums)
        with self._connector.connect(create=True) as db, self._counted():
            # The index of digests gets random writes, so it should fit in the cache.
            db.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
            self._connector.lock(db)
            migrations.upgrade(db)
            (copy := PlainCopy(self.folder, db)).watch()
            snapshot = self._snapshot(db, files)
            snapshot.relocation.settle()
            # A killed writer's leftovers may be filling the disk.
            files.remove_all_but(snapshot.file_names())
            views, on_disk = snapshot.views(), set(files.names())
            try:
                yield db, files
                # Only the views that were in use, as `load` fills one before anything uses it.
                snapshot.remove_unused_views(views)
                db.execute("UPDATE commits SET count = count + 1")
                commit = LastCommit(migrations.commits(db), len(snapshot.images))
                copy.prepare(commit.number)
                self._make_durable(snapshot, on_disk)
            except BaseException:
                files.remove_new()
                copy.discard()
                raise
            replaced = self._commit(db, snapshot)
            copy.publish()
            commit.save(self.folder)
            self._finish_upgrade(db)
            self._remove_replaced(db, snapshot, replaced)

    def _finish_upgrade(self, db: Database) -> None:
        """Only after a commit, from which on earlier releases refuse the workspace."""
        with contextlib.suppress(OSError):
            (self.folder / MACHINES).mkdir(0o700, exist_ok=True)
        if not database.has_checksums(db):
            with _unless_busy_or_full():
                database.add_checksums(db)

    def _make_durable(self, snapshot: Snapshot, on_disk: set[str]) -> None:
        """Sync what the commit will point at, so that no power cut can take it."""
        files = snapshot.files
        sizes = {files[name]: size for name, size in snapshot.file_sizes().items()}
        sync_files(snapshot.checksums.update(sizes, self._progress))
        if new := snapshot.file_names() - on_disk:
            sync_folder(files[min(new)].parent)
            sync_folder(self.folder)

    def _commit(self, db: Database, snapshot: Snapshot) -> set[str]:
        """Commit, and return the files that are no longer in use."""
        replaced = set(snapshot.files.names()) - snapshot.file_names()
        db.execute("COMMIT")
        return replaced

    def _remove_replaced(self, db: Database, snapshot: Snapshot, replaced: set[str]) -> None:
        if replaced:
            self._connector.lock(db)  # Or the next writer's new files would look unused.
            snapshot.files.remove_all_but(snapshot.file_names())

    @contextlib.contextmanager
    def _counted(self) -> Iterator[None]:
        self._thread.transactions += 1
        try:
            yield
        finally:
            self._thread.transactions -= 1

    def _snapshot(self, db: Database, files: DataFiles) -> Snapshot:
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
            lambda: migrations.commits(db),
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


def _unless_busy_or_full() -> contextlib.suppress:
    """For rewriting the whole catalogue, which a later command can do as well."""
    return contextlib.suppress(apsw.BusyError, apsw.FullError, apsw.IOError)
