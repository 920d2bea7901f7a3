"""The probability of formulas with `something`, against enumeration and the laws of logic."""

import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from comparelearn import QueryError
from comparelearn.logic import And, Circuit, Not, Or, Phrase, Something, Vocabulary, parse
from comparelearn.logic.formula import without_regions
from comparelearn.logic.grammar import spell
from comparelearn.logic.variables import InRegion, Throughout

VOCABULARY = Vocabulary.of(color=["red", "blue"], cube=["cube"])
DOG, REGIONS, IMAGES = Phrase("a dog"), 3, 4
VALUES = {**VOCABULARY.attributes, DOG: [DOG]}
RNG = np.random.default_rng(0)
OUTCOMES = {}
for subject, values in VALUES.items():
    size = len(values) + 1
    OUTCOMES[subject] = RNG.dirichlet([0.5] * size, IMAGES)
    OUTCOMES[Throughout(subject)] = RNG.dirichlet([0.5] * size + [2], IMAGES)
    OUTCOMES[InRegion(subject)] = RNG.dirichlet([0.5] * size, (IMAGES, REGIONS))


def formulas(leaves, most):
    def joined(inner):
        pairs = st.tuples(inner, inner)
        return st.builds(Not, inner) | st.builds(And, pairs) | st.builds(Or, pairs)

    return st.recursive(leaves, joined, max_leaves=most)


TERMS = st.sampled_from([*VOCABULARY, DOG])
INSIDE = formulas(TERMS, 4)
QUERIES = formulas(st.builds(Something, INSIDE) | TERMS, 4)


def worlds_of(subject):
    """Each way for the whole image and every region to be, with each image's chance of it."""
    size = len(VALUES[subject]) + 1
    throughout, in_region = OUTCOMES[Throughout(subject)], OUTCOMES[InRegion(subject)]
    for whole, *regions in itertools.product(range(size), repeat=1 + REGIONS):
        chance = throughout[:, -1] * in_region[:, range(REGIONS), regions].prod(axis=1)
        chance += throughout[:, regions[0]] * (len(set(regions)) == 1)
        yield [whole, *regions], OUTCOMES[subject][:, whole] * chance


WORLDS = [*itertools.product(*(list(worlds_of(subject)) for subject in VALUES))]
STATES = np.array([[state for state, _ in world] for world in WORLDS])
CHANCES = np.array([np.prod([chance for _, chance in world], axis=0) for world in WORLDS])


def holds(formula, place=0):
    """For each world. Place 0 is the whole image."""
    if isinstance(formula, Something):
        return np.any([holds(formula.operand, 1 + region) for region in range(REGIONS)], axis=0)
    if isinstance(formula, Not):
        return ~holds(formula.operand, place)
    if isinstance(formula, And | Or):
        combine = np.logical_and if isinstance(formula, And) else np.logical_or
        return functools.reduce(combine, (holds(each, place) for each in formula.operands))
    ((number, values),) = [(n, each) for n, each in enumerate(VALUES.values()) if formula in each]
    return STATES[:, number, place] == values.index(formula)


def log_odds(formula):
    return Circuit(formula, VOCABULARY, REGIONS).log_odds(OUTCOMES)


@given(QUERIES)
def test_probability_equals_the_sum_over_all_worlds(formula):
    true = holds(formula)
    np.testing.assert_allclose(expit(log_odds(formula)), true @ CHANCES, atol=1e-12)
    assert Circuit(formula, VOCABULARY, REGIONS).is_impossible() == (not true.any())


@given(INSIDE, INSIDE, INSIDE, QUERIES)
def test_equivalent_formulas_score_alike_inside_and_outside(a, b, c, outer):
    some_a, some_b = Something(a), Something(b)
    for left, right in [
        (Something(Not(And((a, b)))), Something(Or((Not(b), Not(a))))),
        (Something(And((a, Or((b, c))))), Something(Or((And((a, b)), And((c, a)))))),
        (Something(Or((a, b))), Or((some_a, some_b))),
        (Or((Something(And((a, b))), Something(And((a, Not(b)))))), some_a),
        (And((Something(And((a, b))), some_a)), Something(And((b, a)))),
        (Not(And((some_a, outer))), Or((Not(outer), Not(some_a)))),
        (Or((And((outer, some_b)), And((outer, Not(some_b))))), outer),
    ]:
        np.testing.assert_allclose(log_odds(left), log_odds(right), atol=1e-9)


@given(QUERIES)
def test_without_regions_it_is_the_whole_image(formula):
    np.testing.assert_allclose(
        Circuit(formula, VOCABULARY, regions=0).log_odds(OUTCOMES),
        log_odds(without_regions(formula)),
        atol=1e-9,
    )


@given(QUERIES)
def test_a_spelled_formula_reads_back(formula):
    assert parse(spell(formula, VOCABULARY), VOCABULARY) == formula


def test_a_worked_case():
    """One region is likely red and the other likely a cube, so neither is likely both."""
    outcomes = {
        Throughout("color"): np.array([[0, 0, 0, 1.0]]),
        Throughout("cube"): np.array([[0, 0, 1.0]]),
        InRegion("color"): np.array([[[0.9, 0.1, 0], [0.2, 0.8, 0]]]),
        InRegion("cube"): np.array([[[0.1, 0.9], [0.7, 0.3]]]),
    }
    chance = expit(Circuit(parse("red cube", VOCABULARY), VOCABULARY, 2).log_odds(outcomes))
    assert chance == pytest.approx([1 - (1 - 0.9 * 0.1) * (1 - 0.2 * 0.7)])


def test_the_cost_is_in_proportion_to_the_regions_and_tangled_queries_are_refused():
    many = Vocabulary.of(color=[f"c{n}" for n in range(20)], shape=[f"s{n}" for n in range(20)])
    things = [f"c{n} s{n}" for n in range(20)]
    three = parse(" and ".join(things[:3]), many)
    assert len(Circuit(three, many, 22)) < 2.3 * len(Circuit(three, many, 11))
    assert not Circuit(parse(" or ".join(things[:12]), many), many, 11).is_impossible()
    with pytest.raises(QueryError, match="more than the limit"):
        Circuit(parse(" and ".join(things), many), many, 11)
