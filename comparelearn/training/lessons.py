"""What a learner is shown at one time."""

from collections.abc import Sequence
from dataclasses import dataclass

from comparelearn.data.labels import Examples
from comparelearn.logic import Formula


@dataclass(frozen=True)
class Lesson:
    formulas: Sequence[Formula]
    """The words or formulas to learn. A network sees the labels only through their batches."""
    examples: Examples
