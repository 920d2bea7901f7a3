"""Copy the files of a search's hits into a folder."""

import filecmp
import itertools
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from comparelearn.engine.results.searching import Hit
from comparelearn.errors import ComparelearnError
from comparelearn.utils.printable import list_problems
from comparelearn.utils.progress import Progress


def copy_hits(hits: Sequence[Hit], folder: Path, progress: Progress) -> list[Path]:
    """Copy each hit and return the copies' paths. Failures are raised after the rest is copied."""
    if folder.exists() and not folder.is_dir():
        raise ComparelearnError(f"Cannot copy into {folder}: it is not a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    copies, problems = [], {}
    for done, hit in enumerate(hits, 1):
        try:
            copies.append(_copy(hit.path, folder))
        except OSError as error:
            problems[str(hit.path)] = error.strerror or str(error)
        progress("Copying", done, len(hits))
    if problems:
        heading = f"Copied {len(copies):,} of {len(hits):,} hits to {folder}. These failed:"
        raise ComparelearnError(list_problems(heading, problems))
    return copies


def _copy(source: Path, folder: Path) -> Path:
    """Copy to the first free name of a.jpg, a-2.jpg and so on, or return an identical copy."""
    for number in itertools.count(1):
        target = folder / (f"{source.stem}-{number}{source.suffix}" if number > 1 else source.name)
        if not os.path.lexists(target):
            break
        if target.is_file() and filecmp.cmp(source, target, shallow=False):
            return target
    status = source.stat()
    # A private picture stays private.
    mode = stat.S_IMODE(status.st_mode) & 0o666 | 0o600
    target.touch(mode, exist_ok=False)  # Claims the name, or fails if another program just has.
    try:
        shutil.copyfile(source, target)
    except BaseException:
        target.unlink()
        raise
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    return target
