"""Check the paths that a user gives, and make them absolute."""

import contextlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from comparelearn.errors import ComparelearnError
from comparelearn.utils.spellings import as_on_disk, real_path

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]


def absolute(path: PathLike) -> str:
    """The absolute path with links resolved, except that a link to a file keeps its own name."""
    linked = as_linked(path)
    return real_path(linked) if os.path.isdir(linked) else linked


def as_linked(path: PathLike) -> str:
    """The absolute path as spelled on disk, with links resolved in all but its last part."""
    if not (text := os.fspath(path)):  # Such as an unset variable, which must not mean ".".
        raise ComparelearnError("A path is empty.")
    check_spelling(text)
    whole = Path(os.path.expanduser(text))
    linked = os.path.normpath(os.path.join(os.path.realpath(whole.parent), whole.name))
    return as_on_disk(linked)


def check_spelling(path: str) -> None:
    """Refuse a path with a character that the file system cannot store."""
    with contextlib.suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(path):
            return
    raise ComparelearnError(
        f"The path {path!r} has a character that no file name can have here, where names are "
        f"{sys.getfilesystemencoding()}."
    )


def listed(paths: Paths) -> list[str]:
    """One path or several, as a list of strings."""
    return [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def absolute_paths(paths: Paths) -> list[str]:
    return [absolute(path) for path in listed(paths)]
