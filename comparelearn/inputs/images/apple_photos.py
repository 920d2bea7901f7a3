"""Find the pictures that an Apple Photos library has hidden, or holds as recently deleted."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path

import apsw

from comparelearn.store import database
from comparelearn.store.uris import sqlite_uri

_ORIGINALS = re.compile(r"(?is)(.*\.photoslibrary)[/\\](?:originals|masters)(?:[/\\].*)?")
_ASSETS = "SELECT ZFILENAME FROM {} WHERE ZHIDDEN OR ZTRASHEDSTATE"
_QUERIES = {
    "Photos.sqlite": (_ASSETS.format("ZASSET"), _ASSETS.format("ZGENERICASSET")),
    # Up to macOS 10.14.
    "photos.db": (
        """SELECT imagePath FROM RKMaster WHERE isInTrash
           OR uuid IN (SELECT masterUuid FROM RKVersion WHERE isHidden OR isInTrash)""",
    ),
}


def library_of(folder: str) -> str | None:
    """The library whose originals this folder holds, if any."""
    return found[1] if (found := _ORIGINALS.fullmatch(folder)) else None


def hidden_in(library: str) -> Callable[[str], bool]:
    """A test of a file's path. If the library's database cannot be read, any may be hidden."""
    for name, queries in _QUERIES.items():
        if os.path.lexists(file := Path(library, "database", name)):
            if (names := _query(file, queries)) is None:
                return lambda _: True
            keys = {*map(_key, names)}
            return lambda path: _key(path) in keys
    return lambda _: False


def _query(file: Path, queries: tuple[str, ...]) -> list[str] | None:
    """The latest changes are in the log. Without one, nothing is created in the library."""
    option = "mode=ro" if os.path.exists(f"{file}-wal") else "immutable=1"
    for query in queries:
        with (
            contextlib.suppress(apsw.Error),
            database.connect(f"{sqlite_uri(file.absolute())}?{option}") as db,
        ):
            return [str(name) for (name,) in db.execute(query)]
    return None


def _key(path: str) -> str:
    """The files of one picture, such as UUID.heic and UUID_4.dng, share it."""
    stem = os.path.splitext(os.path.basename(path))[0].lower()
    return re.sub(r"^([0-9a-f-]{36})_.*", r"\1", stem)
