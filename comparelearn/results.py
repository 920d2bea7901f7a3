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
class Hit:
    path: Path
    probability: float
    terms: dict[str, float]
    """The probability of each term. Free text keeps its quotation marks."""
    untaught: list[str]
    """The terms that are free text."""
    distance: float | None = None
    """From the image that the search was to be like, which then decides the order."""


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


@dataclass(frozen=True)
class TeachReport:
    concepts: list[ConceptInfo]
    notes: list[str] = field(default_factory=list)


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
