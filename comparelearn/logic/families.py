"""The sets of formulas that evaluations score."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from comparelearn.logic.formula import And, Formula, Not, Or

Words: TypeAlias = Sequence[Sequence[Formula]]
"""For each attribute, its values."""


def pairs(words: Words) -> Iterator[tuple[Formula, Formula]]:
    """Every pair of words from different attributes."""
    for first, second in itertools.combinations(words, 2):
        yield from itertools.product(first, second)


def patterns(words: Words) -> list[Formula]:
    """LPR's formulas: NOT of each word, and AND and OR of each pair. SOLA has 351."""
    negations = [Not(word) for values in words for word in values]
    return [*negations, *map(And, pairs(words)), *map(Or, pairs(words))]


def two_word_queries(words: Words) -> list[Formula]:
    """AND, OR and both ways of AND NOT for each pair; with one attribute, its words alone."""
    if len(words) == 1:
        return list(words[0])
    return [
        query
        for a, b in pairs(words)
        for query in (And((a, b)), Or((a, b)), And((a, Not(b))), And((b, Not(a))))
    ]


def nested(words: Words, size: int, count: int) -> list[Formula]:
    """Up to `count` random formulas of `size` different words, the same ones at every call."""
    rng = random.Random(size)
    pool = [word for values in words for word in values]

    def join(parts: list[Formula]) -> Formula:
        if len(parts) == 1:
            return Not(parts[0]) if rng.random() < 0.3 else parts[0]
        cut = rng.randrange(1, len(parts))
        gate = rng.choice([And, Or])
        operands = join(parts[:cut]), join(parts[cut:])
        return And(operands) if gate is And else Or(operands)

    return list(dict.fromkeys(join(rng.sample(pool, size)) for _ in range(count)))


def operator(formula: Formula) -> str:
    """The outermost operator: "not", "and" or "or", or "concept" for a single concept."""
    return type(formula).__name__.lower()
