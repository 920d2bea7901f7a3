"""Work that attributes share is done once, and changes no answer."""

import gc
import weakref

import numpy as np
import pytest

from comparelearn.arrays import region_scores
from comparelearn.learners import LEARNERS, Model
from comparelearn.scoring.reuse import frozen, reused
from tests.drawings import synthetic


def test_a_result_is_kept_only_while_its_frozen_array_lives():
    doubled, array = reused(lambda values: 2 * values), frozen(np.arange(3))
    assert doubled(array) is doubled(array)
    result = weakref.ref(doubled(array))
    del array
    gc.collect()
    assert result() is None


def test_an_array_that_can_change_is_never_taken_for_the_same():
    total, array = reused(lambda values: values.sum()), np.arange(3)
    (view := array[:]).flags.writeable = False
    assert (total(array), total(view)) == (3, 3)
    array += 1
    assert (total(array), total(view)) == (6, 6)


def test_joined_models_answer_as_each_alone():
    train, test = synthetic(3, seed=0), synthetic(1, seed=1, noise=2)
    words = train.labels.vocabulary
    models = {
        name: Model.fit(LEARNERS["discriminant"](), train.only(words.only([name])))
        for name in words.attributes
    }
    together = Model.joined(models).outcomes(test.features)
    for name, model in models.items():
        np.testing.assert_allclose(together[name], model.outcomes(test.features)[name], atol=1e-4)


@pytest.mark.parametrize("directions", [1, 8, 9])
def test_region_scores_are_the_products_of_floats(directions):
    rng = np.random.default_rng(directions)
    regions = rng.integers(-127, 128, (50, 3, 100), np.int8)
    columns = rng.normal(size=(100, directions)) * 10.0 ** rng.integers(-6, 6, directions)
    lengths = np.linalg.norm(columns, axis=0)
    expected = regions / 127 @ columns
    np.testing.assert_allclose(
        region_scores(regions, columns) / lengths, expected / lengths, atol=1e-5
    )
