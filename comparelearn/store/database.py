"""Open an SQLite database whose pages carry checksums.

It uses APSW and not the standard library, whose SQLite is the system's. That cannot check pages,
and before 3.51.3 a write that races a checkpoint can corrupt its file (sqlite.org/wal.html).
"""

import contextlib
import functools
from typing import TypeAlias

import apsw
import apsw.sqlite_extra

Database: TypeAlias = apsw.Connection

_CHECKSUM_BYTES = 8
_FLAGS = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE | apsw.SQLITE_OPEN_URI
_CANNOT_WRITE = apsw.FullError, apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError


def connect(address: str, wait_seconds: float = 2) -> contextlib.closing[Database]:
    """Reading a page that fails its checksum raises an error for which `is_damage` holds."""
    _register_checksums()
    db = apsw.Connection(address, _FLAGS, "cksmvfs")
    db.set_busy_timeout(round(1000 * wait_seconds))
    return contextlib.closing(db)


def prepare_to_write(db: Database) -> None:
    """A new database gets checksums, a commit reaches the drive on macOS too, and what is deleted
    is overwritten."""
    db.execute("PRAGMA fullfsync = ON; PRAGMA secure_delete = ON").fetchall()
    if not db.execute("PRAGMA page_count").get:
        db.reserve_bytes("main", _CHECKSUM_BYTES)


def has_checksums(db: Database) -> bool:
    return db.execute("PRAGMA checksum_verification").get in (1, "1")


def add_checksums(db: Database) -> None:
    """Write every page again, outside a transaction."""
    db.reserve_bytes("main", _CHECKSUM_BYTES)
    db.execute("VACUUM")


def check_structure(db: Database) -> None:
    """Read every page in use, and raise if any is damaged."""
    if db.execute("PRAGMA quick_check(1)").get != "ok":
        raise apsw.CorruptError("its tables are malformed")


def is_damage(error: apsw.Error) -> bool:
    is_mismatch = getattr(error, "extendedresult", 0) == apsw.SQLITE_IOERR_DATA
    return is_mismatch or isinstance(error, apsw.CorruptError | apsw.NotADBError)


def cannot_write(error: apsw.Error) -> bool:
    return isinstance(error, _CANNOT_WRITE) and not is_damage(error)


@functools.cache
def _register_checksums() -> None:
    """See sqlite.org/cksumvfs.html. It stays loaded after the connection has closed."""
    with contextlib.closing(apsw.Connection(":memory:")) as db:
        apsw.sqlite_extra.load(db, "cksumvfs")
