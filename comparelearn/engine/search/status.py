"""Say how many images are indexed, and whether anything that a search depends on has changed."""

import zlib

import numpy as np

from comparelearn.engine.results.searching import Status
from comparelearn.store import Snapshot
from comparelearn.utils.cache import digest


def status(snapshot: Snapshot) -> Status:
    """Every refit writes new files, so the revision is made of their names, the indexed rows, and
    the last change to the examples, which may have needed no fit."""
    indexed = snapshot.images.searchable()
    checksum = zlib.crc32(np.packbits(indexed).tobytes())
    files, change = sorted(snapshot.file_names()), snapshot.history.last_number()
    return Status(int(indexed.sum()), digest(files, len(indexed), checksum, change))
