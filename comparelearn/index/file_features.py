"""Turn image files into features. Nothing here uses the store, so it can run on any machine."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import Features
from comparelearn.backbones import Backbone
from comparelearn.errors import UnreadableImageError
from comparelearn.images import folders
from comparelearn.images.decode import LOSSLESS_SIDE, check_header, decode
from comparelearn.parallel import batched, cores, map_ahead
from comparelearn.store import Stamp

_MOST_DECODERS = 32
_QUEUED_FOR_EACH_THREAD = 16
"""Enough to keep the threads busy while the caller commits."""
_LARGEST = float(np.finfo(np.float16).max)
_MARGIN = 1.5
"""Below full precision, a picture is decoded at no less than this many times the input's size."""


@dataclass
class ImageFile:
    """A file on its way into the index. It gains a digest, and then features or a problem."""

    path: str
    stamp: Stamp | None = None
    """None if the problem may be temporary, so that the next scan tries the file again."""
    digest: bytes = b""
    problem: str | None = None
    features: Features | None = None
    """Layer -> (width,)"""


_Decoded = tuple[ImageFile, NDArray[np.uint8] | None]


def identify(path: str) -> ImageFile:
    """Stamp and hash a file."""
    try:
        stamp = folders.stamp(path)
        if not os.path.isfile(path):  # Opening a pipe would wait for ever.
            return ImageFile(path, stamp, problem="not a regular file")
        with open(path, "rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
            return ImageFile(path, stamp, digest, None if stream.tell() else "the file is empty")
    except OSError as error:
        return ImageFile(path, problem=f"cannot be read: {error.strerror}")


def identify_all(paths: list[str]) -> list[ImageFile]:
    return [*map(identify, paths)]


def check_file(file: ImageFile) -> None:
    """Record any problem that shows in the file's header, without decoding it."""
    with _recording_problems(file):
        check_header(Path(file.path))


def encode_files(
    backbone: Backbone, files: Iterable[ImageFile], threads: int | None = None
) -> Generator[ImageFile, None, None]:
    """Yield each file in order, with its features or its problem. Decoding overlaps inference."""
    threads = threads or cores()
    queued = _QUEUED_FOR_EACH_THREAD * threads
    read, encode = functools.partial(_decode, backbone), functools.partial(_encode, backbone)
    if backbone.uses_one_core:
        yield from map_ahead(lambda file: encode([read(file)])[0], files, threads, queued)
        return
    decoded = map_ahead(read, files, min(threads, _MOST_DECODERS), queued)
    batches = map_ahead(encode, batched(decoded, backbone.batch_size), threads=1)
    with contextlib.closing(decoded), contextlib.closing(batches):
        for batch in batches:
            yield from batch


def _decode(backbone: Backbone, file: ImageFile) -> _Decoded:
    """Decode and preprocess a file. If that fails, it gets a problem and no pixels."""
    fit = backbone.preprocess
    side = round(_MARGIN * max(fit.height, fit.width))
    if backbone.precision == "fp32":
        side = max(side, LOSSLESS_SIDE)
    with _recording_problems(file):
        pixels = fit(decode(Path(file.path), shrink=True, least_side=side))
        if folders.stamp(file.path) == file.stamp:
            return file, pixels
        file.problem = "changed while it was being read"
    return file, None


def _encode(backbone: Backbone, batch: list[_Decoded]) -> list[ImageFile]:
    if usable := [(file, pixels) for file, pixels in batch if pixels is not None]:
        layers = backbone.encode_images(np.stack([pixels for _, pixels in usable]))
        for row, (file, _) in enumerate(usable):
            features = {name: values[row] for name, values in layers.items()}
            if all(np.abs(values).max() <= _LARGEST for values in features.values()):
                file.features = features
            else:
                file.stamp, file.problem = None, "its embedding is not finite in half precision"
    return [file for file, _ in batch]


@contextlib.contextmanager
def _recording_problems(file: ImageFile) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError as error:
        file.stamp, file.problem = None if error.may_be_temporary else file.stamp, str(error)
    except OSError as error:
        file.stamp, file.problem = None, f"cannot be read: {error.strerror}"
