"""Make a new catalogue from the plain copy, and from what can still be read of the old one."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import apsw

from comparelearn.arrays import FINAL
from comparelearn.store import database, migrations, plain_copy
from comparelearn.store.database import Database
from comparelearn.store.last_commit import LastCommit
from comparelearn.store.privacy import CATALOGUE, DAMAGED, REBUILT
from comparelearn.store.uris import sqlite_uri
from comparelearn.utils.saving import sync_folder

_WHOLE_OR_NOTHING = [("history", "history_examples", "history_attributes"), ("checksums",)]
_KEYS = {"images": "row", "files": "path", "outdated": "digest"}
_SUFFIXES = "-wal", "-shm", ""


def rebuild(workspace: Path) -> None:
    """Replace the catalogue, and set the old one aside. No data file changes."""
    contents, last = plain_copy.read(workspace), LastCommit.of(workspace)
    last = last._replace(number=max(last.number, contents.commit))
    _remove(workspace / REBUILT)
    (workspace / REBUILT).touch(0o600)
    with database.connect(str(workspace / REBUILT)) as db:
        database.prepare_to_write(db)
        with db:
            migrations.upgrade(db, contents.format)
            for table, row in contents.rows:
                _insert(db, table, [[*row.values()]], [*row])
            migrations.upgrade(db)
            with contextlib.suppress(apsw.Error), _old_catalogue(workspace) as old:
                _salvage(old, db, last.number)
            _fill_gaps(db, last.rows)
            db.execute("UPDATE commits SET count = ?", (last.number + 1,))
        db.execute("PRAGMA journal_mode = WAL").fetchall()
    remove_damaged(workspace)
    for suffix in _SUFFIXES:  # The log goes first, or it would be applied to the new catalogue.
        with contextlib.suppress(FileNotFoundError):
            os.replace(workspace / f"{CATALOGUE}{suffix}", workspace / f"{DAMAGED}{suffix}")
    os.replace(workspace / REBUILT, workspace / CATALOGUE)
    sync_folder(workspace)


def remove_damaged(workspace: Path) -> None:
    """Delete the catalogue that was set aside, which still has the paths of dropped images."""
    _remove(workspace / DAMAGED)


def _remove(catalogue: Path) -> None:
    for suffix in ("-journal", *_SUFFIXES):
        Path(f"{catalogue}{suffix}").unlink(missing_ok=True)


def _old_catalogue(workspace: Path) -> contextlib.closing[Database]:
    return database.connect(f"{sqlite_uri((workspace / CATALOGUE).absolute())}?mode=rw")


def _salvage(old: Database, new: Database, last_commit: int) -> None:
    """Take over the rows of intact pages, which saves embedding their images again."""
    old.execute("PRAGMA writable_schema = ON")  # It then reads a file that is cut short.
    numbering = f"SELECT file FROM layers WHERE name = '{FINAL}' ORDER BY view"
    is_same_format = old.execute("PRAGMA user_version").get == migrations.FORMAT_VERSION
    if not (is_same_format and database.has_checksums(old)):
        return
    if old.execute(numbering).fetchall() != new.execute(numbering).fetchall():
        return
    _insert(new, "images", _readable(old, "images"))
    new.execute("UPDATE images SET listings = 0")  # The triggers count them again.
    _insert(new, "outdated", _readable(old, "outdated"))
    if old.execute("SELECT count FROM commits").get < last_commit:
        return
    _insert(new, "files", _readable(old, "files"))
    new.execute("DELETE FROM files WHERE row NOT IN (SELECT row FROM images)")
    for tables in _WHOLE_OR_NOTHING:
        with contextlib.suppress(apsw.Error), new:
            for table in tables:
                _insert(new, table, old.execute(f"SELECT * FROM {table}"))


def _readable(db: Database, table: str) -> Iterator[Sequence[Any]]:
    """The rows before the first damaged page, and those after the last."""
    for direction in ("ASC", "DESC"):
        with contextlib.suppress(apsw.Error):
            yield from db.execute(f"SELECT * FROM {table} ORDER BY {_KEYS[table]} {direction}")
            return


def _insert(db: Database, table: str, rows: Any, columns: Sequence[str] = ()) -> None:
    rows = iter(rows)
    if first := next(rows, None):
        named, values = f"({', '.join(columns)})" * bool(columns), ", ".join("?" * len(first))
        query = f"INSERT OR IGNORE INTO {table} {named} VALUES ({values})"
        db.executemany(query, itertools.chain([first], rows))


def _fill_gaps(db: Database, rows: int) -> None:
    """A row whose image is unknown gets a digest that no file has. `reclaim` removes it."""
    count = max(rows, db.execute("SELECT coalesce(max(row) + 1, 0) FROM images").get)
    db.executemany(
        "INSERT OR IGNORE INTO images (row, digest, final_only) VALUES (?, randomblob(32), 0)",
        zip(range(count)),
    )
    db.execute("UPDATE layers SET rows = min(rows, ?)", (count,))
