"""Tell a workspace from another folder that happens to have a file named like its catalogue."""

from collections.abc import Container
from pathlib import Path

import apsw

from comparelearn.store import database
from comparelearn.store.migrations.format_1 import APPLICATION_ID
from comparelearn.store.privacy import CATALOGUE
from comparelearn.store.uris import sqlite_uri


def holds_workspace(folder: str, files: Container[str]) -> bool:
    """Whether a folder with files of these names is a workspace."""
    if CATALOGUE not in files or not (path := Path(folder, CATALOGUE)).is_file():
        return False
    # SQLite must do the reading: closing the file ourselves would release this process's locks on
    # it. As immutable, another program's database gets no lock and no file beside it.
    address = f"{sqlite_uri(path.absolute())}?mode=ro&immutable=1"
    try:
        with database.connect(address) as db:
            db.execute("PRAGMA checksum_verification = OFF").fetchall()  # A damaged one is one too.
            return bool(db.execute("PRAGMA application_id").get == APPLICATION_ID)
    except apsw.Error:
        return False
