"""Turn image files into features. Nothing here uses the store, so it can run on any machine."""

import contextlib
import functools
import hashlib
import io
import itertools
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from comparelearn.arrays import Features, View, arrays_in
from comparelearn.backbones import Backbone
from comparelearn.backbones.preprocess import Preprocess
from comparelearn.backbones.views import ViewInputs, features_of
from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images import folders
from comparelearn.inputs.images.decode import (
    LOSSLESS_SIDE,
    PIXELS_AT_ONCE,
    check_header,
    decode_with_date,
    pixel_count,
)
from comparelearn.store import Stamp
from comparelearn.utils.parallel import batched, cores, map_ahead, one_blas_thread
from comparelearn.utils.processes import helper_processes, may_have_helpers

_MOST_DECODERS, _THREADS_THAT_GAIN = 32, 2
_FILES_A_TASK, _FILES_ON_THREADS = 16, 256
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
    queued, fit = _QUEUED_FOR_EACH_THREAD * threads, backbone.preprocess
    # This bounds the shorter side, so it is enough for each tile of a long picture too.
    side = round(_MARGIN * max(fit.height, fit.width))
    side = max(side, LOSSLESS_SIDE) if backbone.precision == "fp32" else side
    decoder = _Decoder(fit, side, views)
    read = functools.partial(decoder.read, known=known)
    encode = functools.partial(_encode, backbone, views)
    if backbone.uses_one_core:
        singles = map_ahead(lambda file: encode([read(file)]), files, threads, queued)
        with contextlib.closing(singles):
            for several in batched(singles, _FINISHED_AT_ONCE):
                yield from _finish(backbone, several)
        return
    threads = min(threads, _MOST_DECODERS)
    if backbone.is_on_gpu and threads > _THREADS_THAT_GAIN and may_have_helpers():
        decoded = decoder.in_processes(files, known, threads)
    else:
        decoded = map_ahead(read, files, threads, queued)
    encoded = map_ahead(encode, _batches(decoded, backbone.batch_size), threads=1)
    finished = map_ahead(lambda batch: _finish(backbone, [batch]), encoded, threads=1)
    with contextlib.closing(decoded), contextlib.closing(encoded), contextlib.closing(finished):
        yield from itertools.chain.from_iterable(finished)


@dataclass(frozen=True)
class _Decoder:
    """Decodes files at no less than `side` pixels, and preprocesses them."""

    fit: Preprocess
    side: int
    views: Sequence[View]

    def read(self, file: ImageFile, known: KnownPictures | None = None) -> _Decoded:
        """It has no inputs if that fails, or its picture is known."""
        with _recording_problems(file):
            picture, taken = decode_with_date(_source(file), shrink=True, least_side=self.side)
            if file.content is None and folders.stamp(file.path) != file.stamp:
                file.problem = "changed while it was being read"
                return file, None
            file.taken, file.picture = taken, _picture_digest(picture, self.side)
            return file, None if _reuse(file, known) else ViewInputs(picture, self.fit, self.views)
        return file, None

    def in_processes(
        self, files: Iterable[ImageFile], known: KnownPictures | None, count: int
    ) -> Generator[_Decoded, None, None]:
        """Threads would not keep up with a GPU. But they take the first files, which may be all,
        and the large pictures, so that one bound on memory holds for those."""

        def read_task(numbered: tuple[int, list[ImageFile]]) -> list[_Decoded]:
            number, task = numbered
            copies: list[_Decoded | None] = [None] * len(task)
            if number >= _FILES_ON_THREADS:
                with contextlib.suppress(BrokenExecutor):  # The system has killed a helper.
                    copies = pool.submit(self._read_small, task, PIXELS_AT_ONCE // count).result()
            return [*map(taken_over, task, copies)]

        def taken_over(file: ImageFile, decoded: _Decoded | None) -> _Decoded:
            if decoded is None:
                return self.read(file, known)
            copy, inputs = decoded
            vars(file).update(vars(copy))
            return file, None if _reuse(file, known) else inputs

        rest = iter(files)
        singles = batched(itertools.islice(rest, _FILES_ON_THREADS), 1)
        numbered = enumerate(itertools.chain(singles, batched(rest, _FILES_A_TASK)))
        with helper_processes(count) as pool:
            tasks = map_ahead(read_task, numbered, count, 2 * count)
            with contextlib.closing(tasks):
                yield from itertools.chain.from_iterable(tasks)

    def _read_small(self, files: list[ImageFile], most_pixels: int) -> list[_Decoded | None]:
        def is_small(file: ImageFile) -> bool:
            with contextlib.suppress(UnreadableImageError, OSError):
                return pixel_count(_source(file)) <= most_pixels
            return False

        return [self.read(file) if is_small(file) else None for file in files]


def _source(file: ImageFile) -> Path | io.BytesIO:
    return Path(file.path) if file.content is None else io.BytesIO(file.content)


def _reuse(file: ImageFile, known: KnownPictures | None) -> bool:
    """Give a decoded file the stored features of its picture, if there are any."""
    file.features = known(file.picture) if known and file.picture else None
    file.is_reused = file.features is not None
    return file.is_reused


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


def _finish(backbone: Backbone, batches: list[tuple[list[_Decoded], Features]]) -> list[ImageFile]:
    """Give each file of these batches its features."""
    # BLAS's threads would spin on the cores that are embedding other images.
    with one_blas_thread(), np.errstate(all="ignore"):
        for batch, outputs in batches:
            embedded = [(file, inputs) for file, inputs in batch if inputs]
            found = features_of([inputs for _, inputs in embedded], outputs, backbone.region_head)
            for (file, _), features in zip(embedded, found, strict=True):
                if all(np.abs(each).max() <= _LARGEST for each in arrays_in(features)):
                    file.features = features
                else:
                    file.stamp, file.problem = None, "its embedding is not finite in half precision"
    return [file for batch, _ in batches for file, _ in batch]


@contextlib.contextmanager
def _recording_problems(file: ImageFile) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError as error:
        file.stamp, file.problem = None if error.may_be_temporary else file.stamp, str(error)
    except OSError as error:
        file.stamp, file.problem = None, f"cannot be read: {error.strerror}"
