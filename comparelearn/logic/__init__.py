"""Formulas over concepts: their grammar, their truth on labels and their exact probability."""

from comparelearn.logic.formula import (
    NO,
    UNKNOWN,
    YES,
    And,
    Formula,
    Not,
    Or,
    Phrase,
    Something,
    terms,
    truth,
)
from comparelearn.logic.probability import Circuit
from comparelearn.logic.reading import parse, parse_concepts
from comparelearn.logic.vocabulary import Concept, Vocabulary, normalise

__all__ = [
    "NO",
    "UNKNOWN",
    "YES",
    "And",
    "Circuit",
    "Concept",
    "Formula",
    "Not",
    "Or",
    "Phrase",
    "Something",
    "Vocabulary",
    "normalise",
    "parse",
    "parse_concepts",
    "terms",
    "truth",
]
