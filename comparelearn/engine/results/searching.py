"""What searching and browsing return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from comparelearn.logic.notes import QueryNote
from comparelearn.utils.boxes import Box, as_box


@dataclass(frozen=True)
class Status:
    """The result of `status`.

    Attributes:
        images: The number of indexed images. Identical files count once.
        revision: A string that changes whenever the indexed images or a concept do.
        queued_marks: The number of marks that are stored, but not fitted yet.
        skipped: The number of files that `index` could not use. `skipped` lists them.
        sources: The first 20 of the folders and files that were given to `index`.
        unfinished: The first 20 of those whose indexing is under way, or was interrupted.
    """

    images: int
    revision: str
    queued_marks: int = 0
    skipped: int = 0
    sources: list[Path] = field(default_factory=list)
    unfinished: list[Path] = field(default_factory=list)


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
class Interpretation:
    """The result of `interpret`: how a query is read.

    Attributes:
        reading: The query, written out with every operator and with free text in quotation marks.
        untaught: The terms that are read as free text.
        notes: Other readings, taught names that are near, and why it may find nothing.
    """

    reading: str
    untaught: list[str]
    notes: list[QueryNote]


@dataclass(frozen=True)
class Hit:
    """A file that `search` found.

    Attributes:
        path: Its absolute path. Identical files are separate hits.
        probability: The probability that it matches the query.
        terms: The probability of each term of the query. Free text keeps its quotation marks.
            For a term that is only inside `something`, it is that of any region showing it.
        untaught: The terms that are read as free text.
        distance: With `like`, its distance from that image, which then decides the order.
        origin: For a copy of a data set's image, the row that it came from.
        box: Where the match is. None without regions, or if the query only excludes things.
        stale: "missing" or "changed" if the file is no longer what was indexed.
        copies: With `distinct`, the other files that show its picture, which it stands for.
    """

    path: Path
    probability: float
    terms: dict[str, float]
    untaught: list[str]
    distance: float | None = None
    origin: Origin | None = None
    box: Box | None = field(default=None, kw_only=True)
    stale: Literal["missing", "changed"] | None = field(default=None, kw_only=True)
    copies: list[Path] = field(default_factory=list, kw_only=True)


@dataclass(frozen=True)
class RankedImage:
    """An image in a `Page`. Identical files are one image.

    Attributes:
        id: The SHA-256 of its content, in hexadecimal.
        paths: Its indexed files that pass the filters. A copy that is gone is left out.
        probability: The probability that it matches the query.
        terms: The probability of each term of the query.
        distance: With `like`, its distance from that image.
        box: Where the match is, as for a `Hit`.
    """

    id: str
    paths: list[Path]
    probability: float
    terms: dict[str, float]
    distance: float | None
    box: Box | None


@dataclass(frozen=True)
class Page:
    """The result of `page`.

    Attributes:
        total: The number of hits on all pages.
        interpretation: How the query was read.
        hits: This page's images, best first.
        list_id: Names this list of hits, for its further pages and for `stream_hits`.
        is_total_exact: False if `total` is an estimate, which later pages may correct.
    """

    total: int
    interpretation: Interpretation
    hits: list[RankedImage]
    list_id: str = field(default="", compare=False)
    is_total_exact: bool = True


@dataclass(frozen=True)
class ImageInfo:
    """The result of `image`.

    Attributes:
        id: The SHA-256 of the image's content, in hexadecimal.
        paths: Its indexed files. Empty for an example that is not indexed.
        concepts: Its probability of every taught concept.
        taught_from: The files that it was given as an example under.
        taken: When it was taken, as ISO text and as `since` and `until` count it, if that is known.
    """

    id: str
    paths: list[Path]
    concepts: dict[str, float]
    taught_from: list[Path]
    taken: str | None = None


@dataclass(frozen=True)
class Region:
    """A part of an image, for the `like` of `teach` and `search`.

    Attributes:
        image: A file, or an image in memory.
        box: Left, top, right and bottom, as fractions of the upright image, as in a hit's `box`.

    Example:
        >>> Region("plate.jpg", box=(0.1, 0.2, 0.4, 0.5)).box
        (0.1, 0.2, 0.4, 0.5)
    """

    image: Any
    box: Box

    def __post_init__(self) -> None:
        object.__setattr__(self, "box", as_box(self.box))
