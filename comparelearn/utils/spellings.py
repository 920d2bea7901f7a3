"""Give a path the one spelling that its folders list.

The file systems of macOS and Windows, and most USB drives and network shares, find a file under any
letter case, and some under any Unicode form. The index compares paths as text.
"""

import functools
import os
import unicodedata
from pathlib import PurePath


def real_path(path: str | os.PathLike[str]) -> str:
    """The absolute path with every link resolved, as it is spelled on disk."""
    return as_on_disk(os.path.realpath(path))


def as_on_disk(path: str) -> str:
    """Respell an absolute path as far as it exists. Links keep their names."""
    if not os.path.isabs(path):  # It was stored on another kind of system.
        return path
    spelled, *names = PurePath(path).parts
    for name in names:
        spelled = os.path.join(spelled, name_on_disk(spelled, name))
    return spelled


def name_on_disk(folder: str, name: str) -> str:
    """The name under which a folder lists the entry that `name` finds in it."""
    # Asking for other spellings spares a file system that tells them apart from being listed.
    if not any(os.path.lexists(os.path.join(folder, other)) for other in _other_spellings(name)):
        return name
    try:
        os.lstat(os.path.join(folder, name))
        status = os.stat(folder)
        alike = _names_in(folder, status.st_ino, status.st_mtime_ns).get(_folded(name), [])
    except OSError:
        return name
    return alike[0] if len(alike) == 1 else name


def _other_spellings(name: str) -> set[str]:
    if name.isascii():
        return {name.swapcase()} - {name}
    # File systems disagree on the capitals of letters such as ß, but never on those of ASCII.
    ascii_swapped = "".join(char.swapcase() if char.isascii() else char for char in name)
    forms = unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)
    return {ascii_swapped, name.swapcase(), *forms} - {name}


@functools.lru_cache(maxsize=256)
def _names_in(folder: str, *version: int) -> dict[str, list[str]]:
    """Folded name -> the entries that have it. `version` changes whenever the entries do."""
    names: dict[str, list[str]] = {}
    for name in os.listdir(folder):
        names.setdefault(_folded(name), []).append(name)
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())
