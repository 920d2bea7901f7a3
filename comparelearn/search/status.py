"""Say how many images are indexed, and whether anything that a search depends on has changed."""

import zlib

import numpy as np

from comparelearn.cache import digest
from comparelearn.results.searching import Status
from comparelearn.store import Snapshot


def status(snapshot: Snapshot) -> Status:
    """Every refit writes new files, so their names and the indexed rows make up the revision."""
    indexed = snapshot.images.searchable()
    checksum = zlib.crc32(np.packbits(indexed).tobytes())
    return Status(int(indexed.sum()), digest(sorted(snapshot.file_names()), len(indexed), checksum))
