"""Turn image files into features. Nothing here uses the store, so it can run on any machine."""

import contextlib
import functools
import hashlib
import io
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from comparelearn.arrays import Features, View, take
from comparelearn.backbones import Backbone
from comparelearn.backbones.views import ViewInputs
from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images import folders
from comparelearn.inputs.images.decode import LOSSLESS_SIDE, check_header, decode_with_date
from comparelearn.store import Stamp
from comparelearn.utils.parallel import batched, cores, map_ahead

_MOST_DECODERS = 32
_QUEUED_FOR_EACH_THREAD = 16
"""Enough to keep the threads busy while the caller commits."""
_FINISHED_AT_ONCE = 16
"""Finding regions takes twice as long right after a forward pass, which empties the CPU's cache."""
_LARGEST = float(np.finfo(np.float16).max)
_SIDE_BYTES, _PICTURE_BYTES = 2, 14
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
    features: Mapping[View, Features] | None = None
    """View -> layer -> this image's array."""
    taken: str | None = None
    """The date taken, as "YYYY-MM-DDTHH:MM:SS". It is read when the file is decoded."""
    picture: bytes | None = None
    """A digest of the decoded pixels, which a change of metadata leaves as it is."""
    is_reused: bool = False
    """Whether its features are those of a stored file with the same picture."""
    content: bytes | None = None
    """For an image in memory, its bytes. `path` is then only what messages call it."""


KnownPictures = Callable[[bytes], Mapping[View, Features] | None]
"""A picture's digest -> its features, if they are stored already."""

_Decoded = tuple[ImageFile, ViewInputs | None]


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


def shows_picture(file: ImageFile, picture: bytes | None) -> bool:
    """Decode an identified file as it was decoded for this picture's digest, and compare."""
    if picture is None or file.problem:
        return False
    side = int.from_bytes(picture[:_SIDE_BYTES])
    with contextlib.suppress(UnreadableImageError, OSError):
        decoded, _ = decode_with_date(Path(file.path), shrink=True, least_side=side)
        return _picture_digest(decoded, side) == picture
    return False


def encode_files(
    backbone: Backbone,
    files: Iterable[ImageFile],
    views: Sequence[View],
    threads: int | None = None,
    known: KnownPictures | None = None,
) -> Generator[ImageFile, None, None]:
    """Yield each file in order, with its features in each view or its problem.

    A file is decoded once for all views. Decoding, inference and finding regions overlap.
    """
    threads = threads or cores()
    queued = _QUEUED_FOR_EACH_THREAD * threads
    read = functools.partial(_decode, backbone, views, known)
    encode = functools.partial(_encode, backbone, views)
    if backbone.uses_one_core:
        singles = map_ahead(lambda file: encode([read(file)]), files, threads, queued)
        with contextlib.closing(singles):
            for several in batched(singles, _FINISHED_AT_ONCE):
                yield from [file for single in several for file in _finish(backbone, single)]
        return
    decoded = map_ahead(read, files, min(threads, _MOST_DECODERS), queued)
    encoded = map_ahead(encode, _batches(decoded, backbone.batch_size), threads=1)
    with contextlib.closing(decoded), contextlib.closing(encoded):
        for batch in encoded:
            yield from _finish(backbone, batch)


def _decode(
    backbone: Backbone, views: Sequence[View], known: KnownPictures | None, file: ImageFile
) -> _Decoded:
    """Decode and preprocess a file. It has no inputs if that fails, or its picture is known."""
    fit = backbone.preprocess
    # This bounds the shorter side, so it is enough for each tile of a long picture too.
    side = round(_MARGIN * max(fit.height, fit.width))
    if backbone.precision == "fp32":
        side = max(side, LOSSLESS_SIDE)
    with _recording_problems(file):
        source = Path(file.path) if file.content is None else io.BytesIO(file.content)
        picture, taken = decode_with_date(source, shrink=True, least_side=side)
        if file.content is None and folders.stamp(file.path) != file.stamp:
            file.problem = "changed while it was being read"
            return file, None
        file.taken, file.picture = taken, _picture_digest(picture, side)
        file.features = known(file.picture) if known else None
        file.is_reused = file.features is not None
        return file, None if file.is_reused else ViewInputs(picture, fit, views)
    return file, None


def _picture_digest(picture: Image.Image, side: int) -> bytes:
    """It starts with the `side` that the picture was decoded for, on which the pixels depend."""
    digest = hashlib.sha256(picture.width.to_bytes(4))
    digest.update(picture.tobytes())
    return side.to_bytes(_SIDE_BYTES) + digest.digest()[:_PICTURE_BYTES]


def _batches(decoded: Iterable[_Decoded], size: int) -> Iterator[list[_Decoded]]:
    """Group files into batches of about `size` inputs. A long picture has several."""
    batch: list[_Decoded] = []
    count = 0
    for file, inputs in decoded:
        batch.append((file, inputs))
        count += len(inputs.pixels) if inputs else 1
        if count >= size:
            yield batch
            batch, count = [], 0
    if batch:
        yield batch


def _encode(
    backbone: Backbone, views: Sequence[View], batch: list[_Decoded]
) -> tuple[list[_Decoded], Features]:
    """Return the batch, and the backbone's outputs for all of its inputs."""
    pixels = [each for _, inputs in batch if inputs for each in inputs.pixels]
    return batch, backbone.encode_images(np.stack(pixels), "frame" in views) if pixels else {}


def _finish(backbone: Backbone, encoded: tuple[list[_Decoded], Features]) -> list[ImageFile]:
    """Give each file of a batch its features."""
    batch, outputs = encoded
    start = 0
    for file, inputs in batch:
        if inputs is None:
            continue
        own = take(outputs, slice(start, start := start + len(inputs.pixels)))
        if all(np.abs(values).max() <= _LARGEST for values in own.values()):
            file.features = inputs.features(own, backbone.region_head)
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
