"""A shard is a part of a data set whose rows hold images, whichever library it comes from."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from comparelearn.errors import ComparelearnError
from comparelearn.store.copies import Copies, Encoded, Source
from comparelearn.utils.paths import absolute
from comparelearn.utils.progress import Progress

if TYPE_CHECKING:
    from PIL import Image

Columns: TypeAlias = Sequence[tuple[str, Sequence[Any]]]
"""Headings with their cells. None is unknown."""

_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png", "WEBP": ".webp", "TIFF": ".tif", "BMP": ".bmp"}
_SUFFIXES |= {"GIF": ".gif", "AVIF": ".avif", "HEIF": ".heic"}
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")


@dataclass(frozen=True)
class Shard:
    source: Source
    images: Callable[[], Iterable[Any]]
    """Each row's PIL image, encoded bytes, path, or {"bytes", "path"} as `datasets` stores it."""
    columns: Callable[[], Columns] = tuple
    rows: int | None = None
    """None for a stream, whose columns are known only once its images have been read."""
    base: str = "."
    """Where relative paths start."""

    def files(self, copies: Copies, progress: Progress) -> list[str]:
        """Each row's file: its own, or else a copy."""
        return copies.add(self.source, self.contents(progress))

    def contents(self, progress: Progress) -> Iterator[Encoded | str]:
        """Each row's own file, or else its encoded image."""
        task, done = f"Reading {os.path.basename(self.source.name)}", 0
        for done, image in enumerate(self.images(), 1):
            yield self._file_or_content(image, done - 1)
            progress(task, done - 1, self.rows)
        if done:
            progress(task, done, done)

    def _file_or_content(self, image: Any, row: int) -> Encoded | str:
        if isinstance(image, Mapping) and {"bytes", "path"} & image.keys():
            image = image.get("bytes") or image.get("path")
        if isinstance(image, str | os.PathLike):
            return absolute(os.path.join(self.base, os.path.expanduser(image)))
        try:
            content = _encode(image) if is_instance(image, "PIL", "Image") else image
        except (OSError, ValueError) as error:
            raise ComparelearnError(
                f"Row {row} of {self.source.name} is an image that cannot be read: {error}"
            ) from error
        if content is None:  # An empty copy is reported as a broken image, named after its row.
            content = b""
        if not isinstance(content, bytes):
            raise ComparelearnError(
                f"Row {row} of {self.source.name} is a {type(image).__name__}, not an image. "
                "Give paths, PIL images or encoded bytes."
            )
        return Encoded(content, _suffix(content))


def is_instance(value: object, package: str, *names: str) -> bool:
    """`isinstance`, without importing a library that the caller may not even have."""
    return any(
        kind.__name__ in names and kind.__module__.partition(".")[0] == package
        for kind in type(value).__mro__
    )


def holds_image(cell: object) -> bool:
    return is_instance(cell, "PIL", "Image") or (isinstance(cell, Mapping) and "bytes" in cell)


def choose_image_column(names: Iterable[Any]) -> Any:
    """Among several columns of images, choose the one named image or img, or else the first."""
    return min(names, key=lambda name: str(name).lower() not in ("image", "img"), default=None)


def with_class_names(ids: Sequence[Any], names: Sequence[str]) -> list[Any]:
    """Replace a ClassLabel's ids, or lists of them, with names. -1 becomes None, for unknown."""

    def named(n: Any) -> Any:
        if isinstance(n, list):
            return with_class_names(n, names)
        return names[n] if n is not None and 0 <= n < len(names) else None

    return [*map(named, ids)]


def _encode(image: "Image.Image") -> bytes:
    """Encode a PIL image without loss, keeping its orientation and colour profile.

    The file that it was opened from is not used, because it may have been changed in memory.
    """
    from PIL import ExifTags, Image

    image.load()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
    if image.mode not in (*_PNG_MODES, "CMYK", "I", "F"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    file = io.BytesIO()
    image.save(
        file,
        "PNG" if image.mode in _PNG_MODES else "TIFF",
        exif=exif,
        icc_profile=image.info.get("icc_profile"),
        compress_level=1,
    )
    return file.getvalue()


def _suffix(content: bytes) -> str:
    from PIL import Image

    import comparelearn.inputs.images.decode  # noqa: F401  It registers HEIC with Pillow.

    try:
        with Image.open(io.BytesIO(content), formats=list(_SUFFIXES)) as image:
            return _SUFFIXES.get(image.format or "", ".jpg")
    except Exception:  # The copy needs an image suffix. Decoding it later reports the problem.
        return ".jpg"
