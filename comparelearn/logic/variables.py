"""The random variables that a formula's probability is computed from. All are independent.

Each has a table with a row for each image, and a column for the probability of each outcome.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from comparelearn.arrays import Floats
from comparelearn.logic.formula import Phrase, Term
from comparelearn.logic.vocabulary import Concept, Vocabulary

Subject: TypeAlias = str | Phrase
"""An attribute, by name, or a phrase. Its outcomes are its values and then "none of these"."""


@dataclass(frozen=True)
class Throughout:
    """The value that a subject has in every region of an image, if they all have the same.

    Its outcomes are those of the subject, and then "it varies".
    """

    subject: Subject


@dataclass(frozen=True)
class InRegion:
    """A subject's value in each region, given that it varies.

    Its table is (images, regions, outcomes).
    """

    subject: Subject


Variable: TypeAlias = Subject | Throughout | InRegion
Outcomes: TypeAlias = Mapping[Any, Floats]
"""Variable -> its table."""


def subject_of(term: Term) -> Subject:
    return term.attribute if isinstance(term, Concept) else term


def values_of(subject: Subject, vocabulary: Vocabulary) -> list[Term]:
    return [subject] if isinstance(subject, Phrase) else [*vocabulary.attributes[subject]]
