"""What `relations` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Relation:
    """A relation between two concepts.

    Attributes:
        first: A concept's name. In an implication, it implies the second.
        second: The other concept's name.
        both: The number of images that show both.
        expected: What `both` would be if the concepts were independent.
    """

    first: str
    second: str
    both: int
    expected: float


@dataclass(frozen=True)
class Combination:
    """A set of concepts that occur together.

    Attributes:
        concepts: Their names.
        images: The number of images that show these concepts and none of the others.
    """

    concepts: list[str]
    images: int


@dataclass(frozen=True)
class Relations:
    """The result of `relations`. Every list has its strongest or commonest entry first.

    Attributes:
        images: The number of indexed images. Identical files count once.
        threshold: The probability from which an image counts as showing a concept.
        concepts: The number of images that show each concept.
        attributes: The values that exclude each other by definition. No such pair is listed below.
        implications: The pairs in which hardly any image shows the first without the second.
        exclusions: The pairs that hardly any image shows together.
        entailed_exclusions: The exclusions that follow from an implication: one concept implies
            another value of the other's attribute.
        overlaps: The other pairs that at least two images show together.
        left_out: The number of weaker relations that did not fit into the lists.
        combinations: The sets of concepts that occur together.
    """

    images: int
    threshold: float
    concepts: dict[str, int]
    attributes: dict[str, list[str]]
    implications: list[Relation]
    exclusions: list[Relation]
    entailed_exclusions: list[Relation]
    overlaps: list[Relation]
    left_out: int
    combinations: list[Combination]
