"""Formulas as trees, and their truth on labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from comparelearn.arrays import Ints
from comparelearn.logic.vocabulary import Concept

# With these values, NOT is negation, AND the minimum and OR the maximum (Kleene's logic).
YES, UNKNOWN, NO = 1, 0, -1


@dataclass(frozen=True)
class Phrase:
    """Free text that was never taught, which the backbone's text encoder embeds."""

    text: str

    def __str__(self) -> str:
        return f'"{self.text}"'


@dataclass(frozen=True)
class Not:
    operand: "Formula"

    def __str__(self) -> str:
        return f"not {_grouped(self.operand)}"


@dataclass(frozen=True)
class And:
    operands: tuple["Formula", ...]

    def __str__(self) -> str:
        return " and ".join(map(_grouped, self.operands))


@dataclass(frozen=True)
class Or:
    operands: tuple["Formula", ...]

    def __str__(self) -> str:
        return " or ".join(map(_grouped, self.operands))


@dataclass(frozen=True)
class Something:
    """One and the same region of the image satisfies the operand."""

    operand: "Formula"

    def __str__(self) -> str:
        return f"something({self.operand})"


Term: TypeAlias = Concept | Phrase
Formula: TypeAlias = Term | Not | And | Or | Something


def _grouped(formula: Formula) -> str:
    return f"({formula})" if isinstance(formula, And | Or) else str(formula)


def terms(formula: Formula) -> list[Term]:
    """The distinct concepts and phrases, from left to right."""
    match formula:
        case Not(operand) | Something(operand):
            return terms(operand)
        case And(operands) | Or(operands):
            return list(dict.fromkeys(term for operand in operands for term in terms(operand)))
        case _:
            return [formula]


def parts(formula: Formula, wanted: bool = True) -> list[tuple[Term | Something, bool]]:
    """What the outermost operators join, each with whether it counts for a match or against."""
    match formula:
        case Not(operand):
            return parts(operand, not wanted)
        case And(operands) | Or(operands):
            return list(dict.fromkeys(part for each in operands for part in parts(each, wanted)))
        case _:
            return [(formula, wanted)]


def rewritten(formula: Formula, change: Callable[[Formula], Formula]) -> Formula:
    """Apply `change` to every node of the formula, from the terms upwards."""
    match formula:
        case Not(operand) | Something(operand):
            return change(type(formula)(rewritten(operand, change)))
        case And(operands) | Or(operands):
            return change(type(formula)(tuple(rewritten(each, change) for each in operands)))
        case _:
            return change(formula)


def without_regions(formula: Formula) -> Formula:
    """The formula for an image that is one region: each `something` gives way to its operand."""
    return rewritten(formula, lambda node: node.operand if isinstance(node, Something) else node)


def truth(formula: Formula, truth_of: Callable[[Concept], Ints]) -> Ints:
    """YES, NO or UNKNOWN for each image, given the same for each concept.

    Labels describe a whole image, so it counts as one region.
    """
    match formula:
        case Something(operand):
            return truth(operand, truth_of)
        case Concept():
            return truth_of(formula)
        case Not(operand):
            return -truth(operand, truth_of)
        case And(operands):
            return np.asarray(np.min([truth(operand, truth_of) for operand in operands], axis=0))
        case Or(operands):
            return np.asarray(np.max([truth(operand, truth_of) for operand in operands], axis=0))
        case Phrase():
            raise ValueError(f"{formula} is free text, so it has no labels")


def to_json(formula: Formula) -> list[Any]:
    match formula:
        case Concept(attribute, word):
            return ["concept", attribute, word]
        case Phrase(text):
            return ["phrase", text]
        case Not(operand):
            return ["not", to_json(operand)]
        case Something(operand):
            return ["something", to_json(operand)]
        case And(operands) | Or(operands):
            return ["and" if isinstance(formula, And) else "or", *map(to_json, operands)]


def from_json(node: list[Any]) -> Formula:
    match node:
        case ["concept", attribute, word]:
            return Concept(attribute, word)
        case ["phrase", text]:
            return Phrase(text)
        case ["not", operand]:
            return Not(from_json(operand))
        case ["something", operand]:
            return Something(from_json(operand))
        case ["and" | "or" as operator, *operands]:
            return (And if operator == "and" else Or)(tuple(map(from_json, operands)))
    raise ValueError(f"Not a formula: {node}")
