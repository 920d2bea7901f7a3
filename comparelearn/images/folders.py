"""Find image files on disk."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from comparelearn.errors import ComparelearnError
from comparelearn.store import Stamp, is_workspace

PathLike: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = PathLike | Iterable[PathLike]

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"),
    *(".bmp", ".gif", ".avif", ".heic", ".heif", ".hif"),
)


def absolute(path: PathLike) -> str:
    """One spelling for every way to reach a folder. A link to a file keeps its own name."""
    linked = as_linked(path)
    return os.path.realpath(linked) if os.path.isdir(linked) else linked


def as_linked(path: PathLike) -> str:
    """Absolute, with every link resolved but the last part."""
    if not (text := os.fspath(path)):  # Such as an unset variable, which must not mean ".".
        raise ComparelearnError("A path is empty.")
    check_spelling(text)
    whole = Path(os.path.expanduser(text))
    return os.path.normpath(os.path.join(os.path.realpath(whole.parent), whole.name))


def check_spelling(path: str) -> None:
    with contextlib.suppress(UnicodeEncodeError):
        if b"\0" not in os.fsencode(path):
            return
    raise ComparelearnError(
        f"The path {path!r} has a character that no file name can have here, where names are "
        f"{sys.getfilesystemencoding()}."
    )


def listed(paths: Paths) -> list[str]:
    return [os.fspath(p) for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def absolute_paths(paths: Paths) -> list[str]:
    return [absolute(path) for path in listed(paths)]


def expand(paths: Paths) -> list[str]:
    """The files among `paths`, and the images under the folders."""
    return [
        file
        for path in absolute_paths(paths)
        for file in (images_under(path) if os.path.isdir(path) else [path])
    ]


def images_under(folder: str) -> list[str]:
    """For examples, none of which may be lost: an unreadable or empty folder is an error."""

    def refuse(error: OSError) -> None:
        raise ComparelearnError(f"Cannot read {error.filename}: {error.strerror}.")

    if images := list(find_images(folder, refuse)):
        return images
    raise ComparelearnError(f"There is no image under {folder}.")


def stamp(path: str) -> Stamp:
    """The change time gives away a file that was swapped for one of the same size and date."""
    status = os.stat(path)
    return Stamp(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def find_images(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """The image files under a folder, in order, without hidden ones and without workspaces.

    Links to folders are followed last, and no folder is visited twice.
    """
    roots, seen = [folder], set()
    while roots:
        for parent, folders, files in os.walk(roots.pop(0), onerror=on_error):
            real = Path(parent).resolve()
            # A link to a folder above would pull in files that nobody asked for.
            foreign = parent != folder and (Path(folder).is_relative_to(real) or is_workspace(real))
            if foreign or real in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            roots += filter(os.path.islink, (os.path.join(parent, name) for name in folders))
            for name in sorted(files):
                if not name.startswith(".") and name.lower().endswith(IMAGE_SUFFIXES):
                    yield os.path.join(parent, name)
