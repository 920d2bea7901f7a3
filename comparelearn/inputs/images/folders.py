"""Find image files on disk."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.walk import Rules, Walk
from comparelearn.store import Stamp
from comparelearn.utils.change_times import change_time
from comparelearn.utils.paths import Paths, absolute_paths


def expand(paths: Paths) -> list[str]:
    """The files among `paths`, and the images under the folders."""
    return [
        file
        for path in absolute_paths(paths)
        for file in (images_under(path) if os.path.isdir(path) else [path])
    ]


def images_under(folder: str) -> list[str]:
    """List the images under a folder. An unreadable or empty folder is an error."""

    def refuse(error: OSError) -> None:
        raise ComparelearnError(f"Cannot read {error.filename}: {error.strerror}.")

    if images := list(find_images(folder, refuse)):
        return images
    raise ComparelearnError(f"There is no image under {folder}.")


def subfolders(folder: Path) -> list[Path]:
    """The folders in a folder that a scan would enter, in order."""
    with os.scandir(folder) as entries:
        paths = [e.path for e in entries if e.is_dir() and Rules().for_folder(e.path) is None]
    return sorted(map(Path, paths))


def stamp(path: str) -> Stamp:
    """A file's size and times. The change time reveals a replacement of the same size and date."""
    status = os.stat(path)
    return Stamp(f"{status.st_size} {status.st_mtime_ns} {change_time(path, status)}")


def find_images(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """The image files under a folder, in order, as a scan finds them."""
    return Walk(on_error).images([folder])


def stamp_if_reachable(path: str) -> Stamp | None:
    with contextlib.suppress(OSError):
        return stamp(path)
    return None


def identity(path: str) -> str | None:
    """What a file or a folder keeps when it is renamed, or moved on its disk, and no other has."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return f"{status.st_ino} {status.st_mtime_ns}" if status.st_ino else None
    return None
