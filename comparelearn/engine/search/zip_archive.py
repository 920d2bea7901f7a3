"""Stream the original files of a search's hits as a zip archive."""

import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from comparelearn.engine.search.indexed_files import open_indexed
from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images.decode import check_header
from comparelearn.store import Listing
from comparelearn.utils.printable import printable

_BYTES_AT_ONCE = 1 << 20
_MOST_NAME_BYTES, _MOST_SUFFIX_BYTES = 200, 16
"""File systems allow 255 bytes, of which the rank takes some."""
_ILLEGAL_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|]')


def zipped(images: Sequence[tuple[bytes, Sequence[Listing]]]) -> Iterator[bytes]:
    """Yield a zip in chunks, from each image's digest and files.

    Names begin with the rank, and left-out.txt lists the images whose files are all missing.
    """
    pipe, left_out = _Pipe(), []
    with zipfile.ZipFile(pipe, "w") as archive:
        for rank, (digest, files) in enumerate(images, 1):
            path = printable(files[0].path)
            try:
                with open_indexed(files, digest) as file:
                    # Imported embeddings can name any file, so send only images.
                    check_header(Path(file.name))
                    name = f"{rank:0{len(str(len(images)))}}-{_portable_name(path)}"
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


def _portable_name(path: str) -> str:
    """The file's name, without what some system refuses, and cut short before its suffix."""
    stem, suffix = os.path.splitext(_ILLEGAL_IN_FILE_NAMES.sub("_", os.path.basename(path)))
    suffix = _cut(suffix, _MOST_SUFFIX_BYTES)
    return _cut(stem, _MOST_NAME_BYTES - len(suffix.encode())) + suffix


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")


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
