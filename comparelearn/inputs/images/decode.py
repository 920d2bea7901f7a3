"""Decode an image file to the picture that an image viewer shows."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from PIL import Image, UnidentifiedImageError

from comparelearn.errors import UnreadableImageError
from comparelearn.inputs.images.colour import ColourSpace
from comparelearn.inputs.images.display import displayed
from comparelearn.inputs.images.frames import first_that_shows_something
from comparelearn.inputs.images.opened import Opened
from comparelearn.inputs.images.suffixes import RAW_SUFFIXES
from comparelearn.inputs.images.with_libraw import TIFF_STARTS, looks_like_raw, open_raw
from comparelearn.inputs.images.with_libvips import VipsFile, needs_libvips
from comparelearn.inputs.images.with_pillow import PillowFile
from comparelearn.inputs.images.with_tifffile import open_if_64_bit

MAX_PIXELS = 250_000_000
MAX_SIDE = 1_000_000
LOSSLESS_SIDE = 1024
"""Well above any backbone's input, so that shrinking to it first does not show in the features."""

_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"
PIXELS_AT_ONCE = 100_000_000
_COMMON_SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png", "WEBP": ".webp"}

# Pillow's own guard is process-wide, and lies below the 200 megapixels of phone cameras.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class _PixelBudget:
    """Lets threads decode many small pictures side by side, but a huge one only alone."""

    def __init__(self, pixels: int) -> None:
        self._all = self._free = pixels
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def hold(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, self._all)
        with self._changed:
            self._changed.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        try:
            yield
        finally:
            with self._changed:
                self._free += pixels
                self._changed.notify_all()


_BUDGET = _PixelBudget(PIXELS_AT_ONCE)


def check_header(source: Path) -> None:
    """Raise UnreadableImageError if the format or the size, read from the header, is unusable."""
    with _opened(source):
        pass


def date_taken(source: Path | str) -> str | None:
    """Return the date in the file's header as "YYYY-MM-DDTHH:MM:SS", or None if there is none."""
    with contextlib.suppress(UnreadableImageError), _opened(Path(source)) as file:
        return file.date()
    return None


def pixel_count(source: Path | BinaryIO) -> int:
    with _opened(source) as file:
        return file.size[0] * file.size[1]


def upright_size(source: Path) -> tuple[int, int]:
    """The width and height of the picture that `decode` gives."""
    with _opened(source) as file:
        short, long = sorted(file.size)
    shown = decode(source, shrink=True, least_side=256)
    return (long, short) if shown.width > shown.height else (short, long)


def decode(
    source: Path | BinaryIO, *, shrink: bool = False, least_side: int = LOSSLESS_SIDE
) -> Image.Image:
    """Return the upright, opaque, 8-bit sRGB picture, or raise UnreadableImageError.

    With `shrink`, a large picture comes back smaller, with sides of about `least_side` or more, and
    memory stays bounded on any number of threads.
    """
    return decode_with_date(source, shrink=shrink, least_side=least_side)[0]


def decode_with_date(
    source: Path | BinaryIO, *, shrink: bool = False, least_side: int = LOSSLESS_SIDE
) -> tuple[Image.Image, str | None]:
    """Return what `decode` and `date_taken` do, opening the file once."""
    side = least_side if shrink else None

    def frame(number: int) -> Image.Image:
        if number:
            file.go_to_frame(number)
            _check_size(file)
        with (
            _BUDGET.hold(file.pixels_to_load(side)),
            contextlib.closing(file.load(side)) as image,  # Freed before the next thread may start.
        ):
            return displayed(image, side)

    with _opened(source) as file:
        picture, taken = frame(0), file.date()
        if file.has_more_frames:
            picture = first_that_shows_something(picture, frame)
        return picture, taken


def common_suffix(source: BinaryIO) -> str | None:
    """The suffix of a plain JPEG, PNG or WebP, which any program shows as `decode` does."""
    with _opened(source) as file:
        kind = file.image.format if isinstance(file, PillowFile) else None
    return _COMMON_SUFFIXES.get(kind or "") if is_plain(source) else None


def is_plain(source: Path | BinaryIO) -> bool:
    """Whether the header shows one frame, whose channels and colours need no other tag."""
    with _opened(source) as file:
        if file.has_more_frames or not isinstance(file, PillowFile):
            return False
        return not ColourSpace.of(file.image).needs_code_points


def as_displayed(image: Image.Image) -> Image.Image:
    """Return what `decode` does with `shrink`, for a picture that is already open."""
    return displayed(image, LOSSLESS_SIDE)


@contextlib.contextmanager
def _opened(source: Path | BinaryIO) -> Iterator[Opened]:
    # Pillow warns of a picture that is about to be refused here.
    warnings.filterwarnings("ignore", f".* limit of {MAX_PIXELS} ", Image.DecompressionBombWarning)
    try:
        with contextlib.ExitStack() as stack:
            file = _open(source, stack)
            _check_size(file)
            yield file
    except UnreadableImageError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableImageError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImageError("not an image in a supported format") from None
    except MemoryError as error:
        raise UnreadableImageError("there is not enough memory to decode it") from error
    except Exception as error:  # Decoders raise all kinds on damaged files.
        raise UnreadableImageError(f"cannot be decoded: {_reason(error)}") from error


def _check_size(file: Opened) -> None:
    if file.size[0] * file.size[1] > MAX_PIXELS:
        raise Image.DecompressionBombError
    if max(file.size) > MAX_SIDE:
        raise UnreadableImageError(f"longer than the limit of {MAX_SIDE:,} pixels a side")


def _open(source: Path | BinaryIO, stack: contextlib.ExitStack) -> Opened:
    """Choose the library for a file."""
    stream = stack.enter_context(source.open("rb")) if isinstance(source, Path) else source
    is_named_raw = isinstance(source, Path) and source.suffix.lower() in RAW_SUFFIXES
    if (is_named_raw or looks_like_raw(stream)) and (raw := open_raw(stream, stack)):
        return raw
    try:
        file = PillowFile(stream)
    except UnidentifiedImageError:
        stream.seek(0)
        if not stream.read(4).startswith(TIFF_STARTS):
            raise
        return open_if_64_bit(stream, stack) or VipsFile(stream)
    return VipsFile(stream, file) if needs_libvips(file) else file


def _reason(error: Exception) -> str:
    """On one line. LibRaw's is bytes, and libvips adds lines of detail."""
    is_bytes = error.args and isinstance(error.args[0], bytes)
    return " ".join((error.args[0].decode("latin-1") if is_bytes else str(error)).split())
