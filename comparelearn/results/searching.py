"""What searching and browsing return."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Status:
    """The result of `status`.

    Attributes:
        images: The number of indexed images. Identical files count once.
        revision: A string that changes whenever the indexed images or a concept do.
    """

    images: int
    revision: str


@dataclass(frozen=True)
class Origin:
    """The row that an image without a file of its own was copied from.

    Attributes:
        source: The path of a Parquet file or a saved data set. Otherwise the data set's name,
            "table" for a DataFrame, or "images" for single in-memory images.
        split: The data set's split, if it has one.
        row: The row in that file or split, counted from 0.
    """

    source: str
    split: str | None
    row: int


@dataclass(frozen=True)
class Hit:
    """A file that `search` found.

    Attributes:
        path: Its absolute path. Identical files are separate hits.
        probability: The probability that it matches the query.
        terms: The probability of each term of the query. Free text keeps its quotation marks.
        untaught: The terms that are free text, and so are read by CLIP.
        distance: With `like`, its distance from that image, which then decides the order.
        origin: For a copy of a data set's image, the row that it came from.
    """

    path: Path
    probability: float
    terms: dict[str, float]
    untaught: list[str]
    distance: float | None = None
    origin: Origin | None = None


@dataclass(frozen=True)
class RankedImage:
    """An image in a `Page`. Identical files are one image.

    Attributes:
        id: The SHA-256 of its content, in hexadecimal.
        paths: Its indexed files.
        probability: The probability that it matches the query.
        terms: The probability of each term of the query.
        distance: With `like`, its distance from that image.
    """

    id: str
    paths: list[Path]
    probability: float
    terms: dict[str, float]
    distance: float | None


@dataclass(frozen=True)
class Page:
    """The result of `page`.

    Attributes:
        total: The number of hits on all pages.
        untaught: The terms that are free text, and so are read by CLIP.
        hits: This page's images, best first.
    """

    total: int
    untaught: list[str]
    hits: list[RankedImage]


@dataclass(frozen=True)
class ImageInfo:
    """The result of `image`.

    Attributes:
        id: The SHA-256 of the image's content, in hexadecimal.
        paths: Its indexed files. Empty for an example that is not indexed.
        concepts: Its probability of every taught concept.
    """

    id: str
    paths: list[Path]
    concepts: dict[str, float]
