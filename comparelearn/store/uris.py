"""A database's path, as the URI that SQLite accepts."""

import os
from pathlib import PurePath
from urllib.parse import quote


def sqlite_uri(path: PurePath) -> str:
    """`path` is absolute. The URI's host stays empty, and a network drive's server is in its path.

    `Path.as_uri` makes that server the host, which SQLite refuses.
    """
    text = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{text}" if text.startswith("/") else f"file:///{text}"
