"""Find the folders that a filter names. A browser's user has no working directory."""

import os
import sys
from pathlib import Path

from comparelearn import Workspace
from comparelearn.errors import ComparelearnError
from comparelearn.utils.printable import printable

_MOST_NAMED = 5


def folders_named(workspace: Workspace, names: list[str]) -> list[str] | None:
    """A name that is no full path is the end of an indexed folder's, in any letter case."""
    return [_path_of(workspace, name) for name in names] or None


def _path_of(workspace: Workspace, name: str) -> str:
    if os.path.isabs(os.path.expanduser(name)) or not (end := Path(name.casefold()).parts):
        return name
    indexed = workspace.folders(most=sys.maxsize)
    folders = [*(indexed[0].parents if indexed else ()), *indexed]
    found = [each for each in folders if Path(str(each).casefold()).parts[-len(end) :] == end]
    if len(found) > 1:
        listed = ", ".join(map(printable, found[:_MOST_NAMED]))
        raise ComparelearnError(f"{len(found):,} folders are called {name}. Choose one: {listed}.")
    return str(found[0]) if found else name
