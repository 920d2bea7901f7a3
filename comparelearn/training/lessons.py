"""One step of a continual-learning stream."""

from collections.abc import Sequence
from dataclasses import dataclass

from comparelearn.data.labels import Examples
from comparelearn.logic import Concept, Formula, Vocabulary


@dataclass(frozen=True)
class Lesson:
    """Some concepts or formulas, and the examples to learn them from."""

    formulas: Sequence[Formula]
    """The words or formulas to learn. The other labels serve only to pair the images."""
    examples: Examples

    @classmethod
    def of(cls, examples: Examples) -> "Lesson":
        """The lesson that teaches every concept of the examples."""
        return cls(examples.labels.vocabulary.concepts, examples)

    @property
    def vocabulary(self) -> Vocabulary:
        """The formulas that are single words."""
        return Vocabulary(formula for formula in self.formulas if isinstance(formula, Concept))
