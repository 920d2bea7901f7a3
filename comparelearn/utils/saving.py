"""Write files atomically, and protect unrelated files from being overwritten."""

import contextlib
import errno
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from comparelearn.errors import ComparelearnError
from comparelearn.utils.parallel import map_ahead

_SYNCS_AT_ONCE = 16
_SYNC_FAILURES = (errno.EIO, errno.ENOSPC, errno.EDQUOT)


@contextlib.contextmanager
def replacing(
    target: Path, partial: Path | None = None, *, syncs_folder: bool = True
) -> Iterator[BinaryIO]:
    """Yield a temporary file, which replaces `target` once it is complete and synced to disk.

    Whoever writes many files turns `syncs_folder` off, and calls `sync_folder` after the last.
    """
    partial = partial or target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("w+b") as file:
            yield file
            sync_file(file)
        partial.replace(target)
        if syncs_folder:
            sync_folder(target.parent)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(target)
        raise
    finally:
        partial.unlink(missing_ok=True)


def sync_file(file: BinaryIO) -> None:
    """Make what was written to an open file survive a power cut."""
    file.flush()
    _sync(file.fileno())


def sync_files(paths: Iterable[Path]) -> None:
    """Make the files' contents survive a power cut. A disk serves many such requests at once."""

    def sync(path: Path) -> None:
        with path.open("r+b") as file:  # Windows syncs only a file that is open for writing.
            sync_file(file)

    for _ in map_ahead(sync, paths, _SYNCS_AT_ONCE):
        pass


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut. Syncing a new file saves only its content.

    Windows cannot open a folder, and network and user-space file systems refuse to sync one with
    many different errors. So only those of a failing or full disk are raised.
    """
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno in _SYNC_FAILURES:
            raise


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There, fsync leaves the data in the drive's own cache.
        import fcntl

        with contextlib.suppress(OSError):  # Network drives do not have it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def check_target(target: Path, kind: str, is_of_kind: bool) -> None:
    """Refuse to overwrite `target`, unless it is empty or an earlier result of the same kind."""
    if not target.parent.is_dir():
        raise ComparelearnError(f"Cannot write {target}: its folder does not exist.")
    if target.exists() and not (target.is_file() and (is_of_kind or not target.stat().st_size)):
        raise ComparelearnError(f"{target} exists and is not {kind}. Choose another name.")
