import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparelearn import ComparelearnError
from comparelearn.data.batches import ComparisonBatches
from comparelearn.data.labels import Labels
from comparelearn.logic import NO, YES, parse

# Colour, shape, fill and view.
GRID = list(
    itertools.product(["red", "green", "blue"], ["cone", "cube"], ["dots", "plain"], [0, 1])
)


def pairs_of(query, objects, count=132, seed=0):
    *words, views = zip(*objects, strict=True)
    columns = dict(zip(["color", "shape", "fill"], words, strict=True))
    labels = Labels.from_columns(columns, context=np.array(views)[:, None])
    formula = parse(query, labels.vocabulary)
    similar, dissimilar = ComparisonBatches(formula, labels).draw(
        count, np.random.default_rng(seed)
    )
    assert (labels.of(formula)[similar] == YES).all()
    assert (labels.of(formula)[dissimilar] == NO).all()
    return [(objects[a], objects[b]) for a, b in zip(similar, dissimilar, strict=True)]


@pytest.mark.parametrize(
    ("query", "mentioned"),
    [("red", 1), ("not red", 1), ("red or cone", 2), ("(red or blue) and not (cube or dots)", 3)],
)
def test_a_pair_agrees_in_all_that_is_not_mentioned(query, mentioned):
    assert all(a[mentioned:] == b[mentioned:] for a, b in pairs_of(query, GRID))


def test_the_cases_are_taken_in_turn():
    def cases(images):
        return Counter((colour == "red", shape == "cone") for colour, shape, _, _ in images)

    _, dissimilar = zip(*pairs_of("red and cone", GRID), strict=True)
    assert cases(dissimilar) == {(True, False): 44, (False, True): 44, (False, False): 44}
    similar, _ = zip(*pairs_of("red or cone", GRID), strict=True)
    assert cases(similar) == {(True, True): 44, (True, False): 44, (False, True): 44}


@given(st.sets(st.sampled_from(GRID), max_size=8), st.integers(0, 9))
def test_without_an_exact_partner_the_nearest_is_taken(some, seed):
    objects = sorted({*some, GRID[0], GRID[-1]})

    def distance(a, b):
        return sum(x != y for x, y in zip(a[1:], b[1:], strict=True))

    for a, b in pairs_of("red", objects, count=12, seed=seed):
        assert distance(a, b) == min(distance(a, other) for other in objects if other[0] != "red")


def test_a_formula_with_no_true_example_is_refused():
    with pytest.raises(ComparelearnError, match="'red and green' is true"):
        pairs_of("red and green", GRID)
