"""What a learner is shown at one time."""

from collections.abc import Sequence
from dataclasses import dataclass

from comparelearn.data.labels import Examples
from comparelearn.logic import Concept, Formula, Vocabulary


@dataclass(frozen=True)
class Lesson:
    formulas: Sequence[Formula]
    """The words or formulas to learn. The other labels serve only to pair the images."""
    examples: Examples

    @classmethod
    def of(cls, examples: Examples) -> "Lesson":
        """Every word of the examples."""
        return cls(examples.labels.vocabulary.concepts, examples)

    @property
    def vocabulary(self) -> Vocabulary:
        """The formulas that are single words."""
        return Vocabulary(formula for formula in self.formulas if isinstance(formula, Concept))
