"""Keep a workspace from the other accounts of the machine."""

import contextlib
import os
from pathlib import Path

from comparelearn.utils.permissions import restrict_to_owner

CATALOGUE = "catalogue.sqlite"
MARKS = "marks.sqlite"

_OWN = {
    *(name + suffix for name in (CATALOGUE, MARKS) for suffix in ("", "-wal", "-shm", "-journal")),
    *("data", "copies", "reindex"),
}


def make_private(workspace: Path) -> None:
    """Close the workspace's own files and folders to others.

    The folder itself is closed too, unless it also holds something else, as a project's folder may.
    """
    with contextlib.suppress(FileNotFoundError):
        names = set(os.listdir(workspace))
        for name in names & _OWN:
            restrict_to_owner(workspace / name)
        if all(name in _OWN or name == ".DS_Store" for name in names):
            restrict_to_owner(workspace)
