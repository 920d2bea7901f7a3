"""Coverage-guided fuzzing of queries: each is answered correctly, or refused with a QueryError.

Run it with `make fuzz`, for ten minutes or for FUZZ_SECONDS.
"""

import itertools
import math
import sys

import atheris
import numpy as np

with atheris.instrument_imports(include=["comparelearn.logic", "comparelearn.errors"]):
    from comparelearn.errors import QueryError
    from comparelearn.logic import And, Circuit, Concept, Not, Or, Phrase, Vocabulary, advice
    from comparelearn.logic.formula import without_regions
    from comparelearn.logic.reading import read

VOCABULARY = Vocabulary.of(
    color=["red", "orange", "light blue", "café"],
    fruit=["orange", "and"],
    **{letter: [letter] for letter in "abcdefghijkl"},
)
# A byte from 128 up stands for a whole token, or few mutations would get past the lexer.
TOKENS = [
    *(" and ", " or ", " not ", "color:", "fruit:", "red", "orange", '"light blue"', '"a dog"'),
    *(" without ", " but ", " -", " no ", "something(", ", ", "red a", " the "),
    *("\u201c", "\u201d", "\u2018", "\u2019", "cafe\u0301", "\u0130", "\udce9", "\u2028"),
    *(f"({a}{sign}{b})" for a, b in itertools.pairwise("abcdefghijkl") for sign in ("&", "|!")),
]
MOST_WORLDS = 256


def holds(formula, world):
    match formula:
        case Not(operand):
            return not holds(operand, world)
        case And(operands):
            return all(holds(operand, world) for operand in operands)
        case Or(operands):
            return any(holds(operand, world) for operand in operands)
        case Concept(attribute):
            return world[attribute] == VOCABULARY.attributes[attribute].index(formula)
    return world[formula] == 0


def check_probability(formula, circuit):
    rng = np.random.default_rng(0)
    tables = {
        v: rng.dirichlet(np.ones(2 if isinstance(v, Phrase) else len(VOCABULARY.attributes[v]) + 1))
        for v in circuit.variables
    }
    (log_odds,) = circuit.log_odds({variable: row[None] for variable, row in tables.items()})
    assert not np.isnan(log_odds)
    if math.prod(map(len, tables.values())) <= MOST_WORLDS:
        choices = itertools.product(*(range(len(row)) for row in tables.values()))
        worlds = (dict(zip(tables, choice, strict=True)) for choice in choices)
        expected = sum(
            math.prod(tables[variable][outcome] for variable, outcome in world.items())
            for world in worlds
            if holds(formula, world)
        )
        assert math.isclose(1 / (1 + np.exp(-log_odds)), expected, abs_tol=1e-9)


def check(query):
    try:
        reading = read(query, VOCABULARY, lambda first, second: first < second)
        if Circuit(reading.formula, VOCABULARY, regions=3).is_impossible():
            advice.why_impossible(reading.formula, VOCABULARY, has_regions=True)
        list(advice.other_readings(query, reading, VOCABULARY))
        formula = without_regions(reading.formula)
        circuit = Circuit(formula, VOCABULARY)
    except QueryError as error:
        if error.position is not None and not 0 <= error.position <= len(query):
            raise
    else:
        check_probability(formula, circuit)


def check_bytes(data):
    check(data.decode("utf-8", "surrogateescape"))
    check("".join(chr(byte) if byte < 128 else TOKENS[byte % len(TOKENS)] for byte in data))


if __name__ == "__main__":
    atheris.Setup(sys.argv, check_bytes)
    atheris.Fuzz()
