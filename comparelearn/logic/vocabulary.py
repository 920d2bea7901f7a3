"""Concepts, and the attributes that group them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

MAX_CONCEPTS = 2000
"""The most concepts that a workspace may hold."""


def normalise(name: str) -> str:
    """One spelling for names that differ in letter case, spacing, width or Unicode form."""
    # Normalising can produce capitals, and lowering can undo the normal form, hence twice.
    lowered = unicodedata.normalize("NFKC", name).lower()
    return " ".join(unicodedata.normalize("NFKC", lowered).split())


@dataclass(frozen=True, order=True)
class Concept:
    """One value of an attribute. A concept that stands alone is its own attribute."""

    attribute: str
    word: str

    def __str__(self) -> str:
        return self.word


class Vocabulary:
    """Concepts in a fixed order, those of one attribute side by side.

    An array of shape (images, concepts) has its columns in this order.
    """

    def __init__(self, concepts: Iterable[Concept] = ()) -> None:
        self.attributes: dict[str, list[Concept]] = {}
        for concept in dict.fromkeys(concepts):
            self.attributes.setdefault(concept.attribute, []).append(concept)
        self.concepts = [concept for values in self.attributes.values() for concept in values]
        self._columns = {concept: column for column, concept in enumerate(self.concepts)}
        self._uses = Counter(concept.word for concept in self.concepts)

    @classmethod
    def of(cls, **attributes: Iterable[str]) -> "Vocabulary":
        """`Vocabulary.of(color=["red", "green"], shape=["oval"])`"""
        return cls(Concept(name, word) for name, words in attributes.items() for word in words)

    def __iter__(self) -> Iterator[Concept]:
        return iter(self.concepts)

    def __len__(self) -> int:
        return len(self.concepts)

    def __contains__(self, concept: object) -> bool:
        return concept in self._columns

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.concepts == other.concepts

    def __repr__(self) -> str:
        return f"Vocabulary({self.concepts})"

    def column(self, concept: Concept) -> int:
        return self._columns[concept]

    def columns(self, attribute: str) -> slice:
        values = self.attributes[attribute]
        start = self._columns[values[0]]
        return slice(start, start + len(values))

    def only(self, attributes: Iterable[str]) -> "Vocabulary":
        return Vocabulary(concept for name in attributes for concept in self.attributes[name])

    def name(self, concept: Concept) -> str:
        """The bare word, or `attribute:word` where two attributes share it."""
        if self._uses[concept.word] > 1:
            return f"{concept.attribute}:{concept.word}"
        return concept.word

    def find(self, word: str, attribute: str | None = None) -> list[Concept]:
        """The concepts that a normalised name may mean: none, one, or several if ambiguous."""
        if attribute is not None:
            return [concept for concept in [Concept(attribute, word)] if concept in self]
        return [*self._by_name.get(word, [])]

    @cached_property
    def most_words(self) -> int:
        """The number of words in the longest name."""
        return max((len(name.split()) for name in self._by_name), default=0)

    @cached_property
    def _by_name(self) -> dict[str, list[Concept]]:
        by_word: dict[str, list[Concept]] = {}
        qualified: dict[str, list[Concept]] = {}
        for concept in self:
            by_word.setdefault(concept.word, []).append(concept)
            qualified.setdefault(f"{concept.attribute}:{concept.word}", []).append(concept)
        return qualified | by_word
