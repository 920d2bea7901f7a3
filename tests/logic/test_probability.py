import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from comparelearn import QueryError
from comparelearn.data.labels import Labels
from comparelearn.logic import NO, UNKNOWN, YES, And, Circuit, Not, Or, Phrase, Vocabulary, parse

VOCABULARY = Vocabulary.of(color=["red", "green", "blue"], shape=["cone", "cube"], rusty=["rusty"])
DOG = Phrase("a dog")
CHOICES = {
    **{name: [*values, None] for name, values in VOCABULARY.attributes.items()},
    DOG: [DOG, None],
}
RNG = np.random.default_rng(0)
OUTCOMES = {name: RNG.dirichlet([0.5] * len(values), size=6) for name, values in CHOICES.items()}

FORMULAS = st.recursive(
    st.sampled_from([*VOCABULARY, DOG]),
    lambda inner: (
        st.builds(Not, inner)
        | st.builds(And, st.tuples(inner, inner))
        | st.builds(Or, st.tuples(inner, inner, inner))
    ),
    max_leaves=14,
)


def holds(formula, world):
    if isinstance(formula, Not):
        return not holds(formula.operand, world)
    if isinstance(formula, And | Or):
        combine = all if isinstance(formula, And) else any
        return combine(holds(operand, world) for operand in formula.operands)
    return formula in world


def log_odds(formula, outcomes=OUTCOMES):
    formula = parse(formula, VOCABULARY) if isinstance(formula, str) else formula
    return Circuit(formula, VOCABULARY).log_odds(outcomes)


@given(FORMULAS)
def test_probability_equals_the_sum_over_all_worlds(formula):
    total = np.zeros(6)
    for world in itertools.product(*CHOICES.values()):
        if holds(formula, world):
            picks = zip(CHOICES.items(), world, strict=True)
            total += math.prod(OUTCOMES[name][:, values.index(v)] for (name, values), v in picks)
    np.testing.assert_allclose(expit(log_odds(formula)), total, atol=1e-12)


@given(FORMULAS, FORMULAS, FORMULAS)
def test_equivalent_formulas_score_alike(a, b, c):
    for left, right in [
        (Not(Not(a)), a),
        (Not(And((a, b))), Or((Not(b), Not(a)))),
        (And((a, Or((b, c)))), Or((And((a, b)), And((c, a))))),
        (Or((a, And((a, b)))), a),
        (Or((And((a, b)), And((a, Not(b))))), a),
    ]:
        np.testing.assert_allclose(log_odds(left), log_odds(right), atol=1e-9)


@given(FORMULAS)
def test_a_printed_formula_reads_back(formula):
    assert parse(str(formula), VOCABULARY) == formula


@pytest.mark.parametrize("query", ["red and not red", "red and green", '"a dog" and not "a dog"'])
def test_contradictions_are_exactly_zero(query):
    assert (log_odds(query) == -np.inf).all()
    assert (log_odds(f"not ({query})") == np.inf).all()


def test_a_worked_case():
    outcomes = {"color": np.array([[0.5, 0.2, 0.2, 0.1]]), "shape": np.array([[0.6, 0.3, 0.1]])}
    chance = expit(log_odds("(red or green) and not cone", outcomes))
    assert chance == pytest.approx([0.7 * 0.4])


def test_images_whose_probability_rounds_to_one_still_rank_apart():
    outcomes = {"color": np.array([[1, 1e-20, 0, 0], [1, 1e-30, 0, 0]], np.float32)}
    assert log_odds("red", outcomes) == pytest.approx([20 * math.log(10), 30 * math.log(10)])


def test_long_queries_are_cheap_and_tangled_ones_are_refused():
    names = [f"w{number}" for number in range(300)]
    vocabulary = Vocabulary.of(**{name: [name] for name in names})
    coins = {name: np.array([[0.01, 0.99]]) for name in names}
    wide = Circuit(parse(" or ".join(names), vocabulary), vocabulary)
    assert expit(wide.log_odds(coins)) == pytest.approx([1 - 0.99**300])
    rng = np.random.default_rng(0)
    clauses = ["({}|{}|!{})".format(*rng.choice(names[:60], 3)) for _ in range(200)]
    with pytest.raises(QueryError, match="more than the limit"):
        Circuit(parse("&".join(clauses), vocabulary), vocabulary)


def test_truth_on_labels_is_unknown_only_where_it_matters():
    labels = Labels.from_columns(
        {"color": ["red", "red", "green", None], "shape": ["cone", None, None, "cube"]}
    )
    assert labels.of(parse("red and cone", VOCABULARY)).tolist() == [YES, UNKNOWN, NO, NO]
    assert labels.of(parse("red or not cone", VOCABULARY)).tolist() == [YES, YES, UNKNOWN, YES]
