"""Find image files on disk."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from comparelearn.errors import ComparelearnError
from comparelearn.paths import Paths, absolute_paths
from comparelearn.store import Stamp, is_workspace

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"),
    *(".bmp", ".gif", ".avif", ".heic", ".heif", ".hif"),
)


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


def stamp(path: str) -> Stamp:
    """A file's size and times. The change time reveals a replacement of the same size and date."""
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
            # A link to a parent folder would add files that were not asked for.
            is_excluded = parent != folder and (
                Path(folder).is_relative_to(real) or is_workspace(real)
            )
            if is_excluded or real in seen:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            roots += filter(os.path.islink, (os.path.join(parent, name) for name in folders))
            for name in sorted(files):
                if not name.startswith(".") and name.lower().endswith(IMAGE_SUFFIXES):
                    yield os.path.join(parent, name)


def stamp_if_reachable(path: str) -> Stamp | None:
    with contextlib.suppress(OSError):
        return stamp(path)
    return None
