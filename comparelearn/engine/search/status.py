"""Say how many images are indexed, and whether anything that a search depends on has changed."""

import zlib
from pathlib import Path

import numpy as np

from comparelearn.engine.results.searching import Status
from comparelearn.store import Snapshot
from comparelearn.utils.cache import digest

_MOST_SOURCES = 20


def status(snapshot: Snapshot, queued_marks: int) -> Status:
    sources, unfinished = (
        [*map(Path, snapshot.sources.some_indexed(_MOST_SOURCES, only))] for only in (False, True)
    )
    images, skipped = int(snapshot.images.searchable().sum()), snapshot.images.count_skipped()
    return Status(images, revision(snapshot), queued_marks, skipped, sources, unfinished)


def revision(snapshot: Snapshot) -> str:
    """Every refit writes new files, so the revision is made of their names, the indexed rows, and
    the last change to the examples, which may have needed no fit."""
    indexed = snapshot.images.searchable()
    checksum = zlib.crc32(np.packbits(indexed).tobytes())
    files, change = sorted(snapshot.file_names()), snapshot.history.last_number()
    return digest(files, len(indexed), checksum, change)
