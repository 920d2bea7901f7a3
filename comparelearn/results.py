"""What the methods of `Workspace` return. `--json` prints these fields."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


@dataclass(frozen=True)
class IndexReport:
    embedded: int
    unchanged: int
    """Files whose content was embedded already, under this name or another."""
    missing: int
    """Files that have gone since the last scan, and so leave the results."""
    skipped: list[Skipped]


@dataclass(frozen=True)
class ReclaimReport:
    removed: int
    kept: int
    missing: int
    """Of those kept, the images whose only files were missing at the last scan."""
    bytes_freed: int


@dataclass(frozen=True)
class Origin:
    """The row that an image without a file of its own was copied from."""

    source: str
    """The path of a Parquet file or a saved data set. Else the data set's name, "table" for a
    DataFrame, or "images" for loose ones."""
    split: str | None
    row: int
    """Counted from 0, in that file or split."""


@dataclass(frozen=True)
class Hit:
    path: Path
    probability: float
    terms: dict[str, float]
    """The probability of each term. Free text keeps its quotation marks."""
    untaught: list[str]
    """The terms that are free text."""
    distance: float | None = None
    """From the image that the search was to be like, which then decides the order."""
    origin: Origin | None = None


@dataclass(frozen=True)
class Description:
    path: Path
    concepts: dict[str, float]


@dataclass(frozen=True)
class ConceptInfo:
    name: str
    attribute: str
    examples: int
    """Images that were given as showing the concept."""
    counter_examples: int
    """Images that were given as not showing it, or as showing another value."""
    learner: str
    loaded: bool = False
    """Whether it came from a pack, and so has no examples here."""


@dataclass(frozen=True)
class TeachReport:
    concepts: list[ConceptInfo]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PackReport:
    pack: str
    """A folder's absolute path, or hf-hub:OWNER/REPOSITORY."""
    concepts: list[ConceptInfo]
    notes: list[str]


@dataclass(frozen=True)
class Evaluation:
    images: int
    left_out: int
    """Rows with an unknown cell, or a value that was never taught."""
    seen: int
    """Images that were also examples, and so flatter the figures."""
    mar: dict[str, float]
    lpr: dict[str, float | None]
    retrieval: dict[str, float | None]
    calibration_error: float
    notes: list[str]


@dataclass(frozen=True)
class Relation:
    """Between two concepts. In an implication, the first implies the second."""

    first: str
    second: str
    both: int
    """The images of which both hold."""
    expected: float
    """What `both` would be if the concepts were independent."""


@dataclass(frozen=True)
class Combination:
    concepts: list[str]
    images: int
    """Those of which these concepts hold, and none of the others."""


@dataclass(frozen=True)
class Relations:
    """Every list has its strongest or commonest entry first."""

    images: int
    """Indexed images. Identical files count once."""
    threshold: float
    concepts: dict[str, int]
    """The number of images of which each holds."""
    attributes: dict[str, list[str]]
    """Values that exclude each other by definition. No pair of them is listed below."""
    implications: list[Relation]
    exclusions: list[Relation]
    entailed_exclusions: list[Relation]
    """Those that merely follow, as one concept implies another value of the other's attribute."""
    overlaps: list[Relation]
    left_out: int
    """The weaker relations that did not fit into the lists."""
    combinations: list[Combination]
