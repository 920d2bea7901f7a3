"""What describing and evaluating images return."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Description:
    """What `describe` says of one file.

    Attributes:
        path: Its absolute path.
        concepts: Its probability of every taught concept.
    """

    path: Path
    concepts: dict[str, float]


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    Attributes:
        images: The number of rows that were scored.
        left_out: The number of rows with an unknown cell, or a value that was never taught.
        seen: The number of images that were also examples, which makes the figures optimistic.
        mar: Multi-attribute recognition. For each attribute, the share of images whose true value
            is among their most probable words; under "all", the share for which all are.
        lpr: Logical pattern recognition. The share of each image's "k" most probable formulas
            that are true: in "total", and for "not", "and" and "or".
        retrieval: Under "map", the mean average precision of all two-word queries.
        calibration_error: The mean gap between probability and observed frequency.
        notes: What was skipped, and why.
    """

    images: int
    left_out: int
    seen: int
    mar: dict[str, float]
    lpr: dict[str, float | None]
    retrieval: dict[str, float | None]
    calibration_error: float
    notes: list[str]
