"""Keep a second copy of what cannot be computed again: the examples, and the rules of the scans.

It is JSON Lines: a header, and then one line for each of these rows of the catalogue. A transaction
that changes any writes the whole copy before its commit, and renames it into place afterwards.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import apsw
from zlib_ng.zlib_ng import crc32

from comparelearn.errors import DamagedFileError, StoreError
from comparelearn.store import migrations
from comparelearn.store.database import Database
from comparelearn.store.privacy import PLAIN_COPY
from comparelearn.utils.saving import sync_file

FORMAT_VERSION = 1

_WHOLE_TABLES = "backbone", "layers", "home", "sources", "exclusions", "attributes", "examples"
_OF_EXAMPLES = "WHERE row IN (SELECT row FROM examples)"
_PATHS, _BYTES = ("path", "source", "pattern"), ("digest", "picture", "sketch")
_WRITES = apsw.SQLITE_INSERT, apsw.SQLITE_UPDATE, apsw.SQLITE_DELETE


class Contents(NamedTuple):
    format: int
    """That of the catalogue whose rows these are."""
    commit: int
    rows: list[tuple[str, dict[str, Any]]]
    """Each row's table, and its columns."""


class PlainCopy:
    """The copy, as one write transaction keeps it current."""

    def __init__(self, workspace: Path, db: Database) -> None:
        self._path, self._db = workspace / PLAIN_COPY, db
        self._draft: Path | None = None
        self._is_due = False

    def watch(self) -> None:
        """Finish or discard what a killed writer left, and notice this transaction's changes."""
        copied = self._db.execute("SELECT copied FROM commits").get
        for draft in self._path.parent.glob(f"{PLAIN_COPY}.[0-9]*"):
            with contextlib.suppress(FileNotFoundError):  # Its writer may be renaming it.
                draft.replace(self._path) if draft.suffix == f".{copied}" else draft.unlink()
        self._is_due = _header(self._path).get("commit") != copied
        self._db.authorizer = self._notice

    def prepare(self, commit: int) -> None:
        """Write the new copy beside the old one, if anything in it has changed."""
        self._db.authorizer = None
        if not self._is_due:
            return
        body = b"".join(_lines(self._db))
        header = {"version": FORMAT_VERSION, "format": migrations.FORMAT_VERSION}
        header |= {"commit": commit, "crc": crc32(body)}
        self._draft = self._path.with_name(f"{PLAIN_COPY}.{commit}")
        self._draft.touch(0o600)
        with self._draft.open("wb") as file:
            file.writelines([json.dumps(header).encode(), b"\n", body])
            sync_file(file)
        self._db.execute("UPDATE commits SET copied = ?", (commit,))

    def publish(self) -> None:
        if self._draft:
            with contextlib.suppress(FileNotFoundError):  # The next writer has done so.
                self._draft.replace(self._path)

    def discard(self) -> None:
        if self._draft:
            self._draft.unlink(missing_ok=True)

    def _notice(self, action: int, table: str | None, *_: object) -> int:
        self._is_due |= action in _WRITES and table in _WHOLE_TABLES
        return apsw.SQLITE_OK


def exists(workspace: Path) -> bool:
    return os.path.isfile(workspace / PLAIN_COPY)


def read(workspace: Path) -> Contents:
    """Raises `DamagedFileError`."""
    path = workspace / PLAIN_COPY
    if not exists(workspace):
        raise DamagedFileError(path, "is missing")
    header, body = _header(path), path.read_bytes().partition(b"\n")[2]
    if header.get("version", 0) > FORMAT_VERSION or (
        header.get("format", 0) > migrations.FORMAT_VERSION
    ):
        raise StoreError(f"{path} is from a newer comparelearn. Upgrade to open it.")
    if header.get("crc") != crc32(body):
        raise DamagedFileError(path, "does not match its checksum")
    records = (json.loads(os.fsdecode(line)) for line in body.splitlines())
    rows = [(record.pop("table"), _as_stored(record)) for record in records]
    return Contents(header["format"], header["commit"], rows)


def _header(path: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged."""
    try:
        with path.open("rb") as file:
            return {**json.loads(file.readline(1000))}
    except (OSError, ValueError, TypeError):
        return {}


def _lines(db: Database) -> Iterator[bytes]:
    """SQLite writes them, five times as fast as Python. It keeps a path's bytes as they are."""
    for table in (*_WHOLE_TABLES, "images"):
        names = [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", (table,))]
        pairs = ", ".join(f"'{name}', {_as_text(name)}" for name in names if name != "listings")
        line = f"CAST(json_object('table', '{table}', {pairs}) || char(10) AS BLOB)"
        which = {"images": _OF_EXAMPLES, "attributes": "ORDER BY rowid"}.get(table, "")
        yield from (each for (each,) in db.execute(f"SELECT {line} FROM {table} {which}"))


def _as_text(column: str) -> str:
    if column in _BYTES:
        return f"iif({column} IS NULL, NULL, hex({column}))"
    return f"CAST({column} AS TEXT)" if column in _PATHS else column


def _as_stored(record: dict[str, Any]) -> dict[str, Any]:
    for name, value in record.items():
        if value is not None and name in (*_PATHS, *_BYTES):
            record[name] = os.fsencode(value) if name in _PATHS else bytes.fromhex(value)
    return record
