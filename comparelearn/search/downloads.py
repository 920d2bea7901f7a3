"""Hand out indexed images by their digests: as JPEG for a browser, or as they are in a zip."""

import contextlib
import functools
import hashlib
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from comparelearn.errors import UnreadableImageError
from comparelearn.images import folders
from comparelearn.images.decode import check_header, decode
from comparelearn.printable import printable
from comparelearn.store import Listing, Snapshot, Store

_BYTES_AT_ONCE = 1 << 20
_UNFIT_FOR_A_NAME = re.compile(r'[\\/:*?"<>|]')


def as_jpeg(source: Path | BinaryIO, side: int) -> bytes:
    """Only the pixels are kept, so no metadata and nothing that a browser would run."""
    picture = decode(source, shrink=True, least_side=side)
    picture.thumbnail((side, side))
    picture.info.clear()
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def indexed_files(snapshot: Snapshot, digest: bytes) -> list[Listing]:
    row = snapshot.images.row_of(digest)
    paths = [] if row is None else snapshot.images.paths_of(row)
    return [listing for path in paths if (listing := snapshot.images.listing(path))]


def open_indexed(files: Sequence[Listing], digest: bytes) -> BinaryIO:
    """The first of the files that still has the content that was indexed."""
    for listing in files:
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            if not os.path.isfile(listing.path):  # Opening a pipe would wait for ever.
                continue
            file = stack.enter_context(open(listing.path, "rb"))
            # The stamp is taken after opening, so that a swap at any moment shows.
            is_untouched = folders.stamp(listing.path) == listing.stamp
            if is_untouched or hashlib.file_digest(file, "sha256").digest() == digest:
                file.seek(0)
                stack.pop_all()
                return file
    raise UnreadableImageError(
        "the file is gone, or has changed since it was indexed" if files else "it is not indexed"
    )


def zipped(store: Store, digests: Sequence[bytes]) -> Iterator[bytes]:
    """A zip, piece by piece. Names begin with the rank, and left-out.txt lists what is missing."""
    pipe, left_out = _Pipe(), []
    with zipfile.ZipFile(pipe, "w") as archive:
        for rank, digest in enumerate(digests, 1):
            files = store.read(functools.partial(indexed_files, digest=digest))
            path = printable(files[0].path if files else f"Hit {rank}")
            try:
                with open_indexed(files, digest) as file:
                    # Ready embeddings may name any file at all.
                    check_header(Path(file.name))
                    name = _UNFIT_FOR_A_NAME.sub("_", os.path.basename(path))[-200:]
                    name = f"{rank:0{len(str(len(digests)))}}-{name}"
                    member = zipfile.ZipInfo.from_file(file.name, name, strict_timestamps=False)
                    with archive.open(member, "w") as target:
                        while block := file.read(_BYTES_AT_ONCE):
                            target.write(block)
                            yield pipe.drain()
            except UnreadableImageError as error:
                left_out.append(f"{path}: {error}\n")
        if left_out:
            archive.writestr("left-out.txt", "".join(left_out))
    yield pipe.drain()


class _Pipe(io.RawIOBase):
    """Keeps what is written until it is drained. It cannot seek, so zipfile never looks back."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)
