"""Find and open an indexed image's file, given the digest of its content."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from typing import BinaryIO, Literal

from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images import folders
from comparelearn.store import Listing, Snapshot


def indexed_files(snapshot: Snapshot, digest: bytes) -> list[Listing]:
    """The files that had this content when they were indexed."""
    row = snapshot.images.row_of(digest)
    paths = [] if row is None else snapshot.images.paths_of(row)
    return [listing for path in paths if (listing := snapshot.images.listing(path))]


def staleness(snapshot: Snapshot, file: Listing) -> Literal["missing", "changed"] | None:
    """How a file differs from what was indexed. A ready embedding may never have had one."""
    if file.stamp is None or file.row is None:
        return None
    if (stamp := folders.stamp_if_reachable(file.path)) is None or stamp == file.stamp:
        return None if stamp else "missing"
    if snapshot.images.imported_among([file.row]):  # The digest of its file is not known.
        return None if stamp.split()[:2] == file.stamp.split()[:2] else "changed"
    try:
        open_indexed([file], snapshot.images.digest_of(file.row)).close()
    except UnreadableImageError:
        return "changed"
    return None


def open_indexed(files: Sequence[Listing], digest: bytes) -> BinaryIO:
    """Open the first of the files that still has the content that was indexed."""
    for listing in files:
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            if not os.path.isfile(listing.path):  # Opening a pipe would wait for ever.
                continue
            file = stack.enter_context(open(listing.path, "rb"))
            # The stamp is taken after opening, so that a file replaced at any moment is noticed.
            is_untouched = folders.stamp(listing.path) == listing.stamp
            if is_untouched or hashlib.file_digest(file, "sha256").digest() == digest:
                file.seek(0)
                stack.pop_all()
                return file
    raise UnreadableImageError(
        "the file is gone, or has changed since it was indexed" if files else "it is not indexed"
    )
