"""Work that attributes share is done once, and changes no answer."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from comparelearn.arrays import region_scores
from comparelearn.data.labels import Examples
from comparelearn.learners import LEARNERS, Model
from comparelearn.logic import Vocabulary
from comparelearn.scoring.shared_work import SharedFeatures, SharedWork
from tests.drawings import synthetic


@pytest.mark.parametrize("copies", [2, 30], ids=["few examples", "shared folds"])
def test_shared_features_give_the_answers_of_plain_ones(copies):
    examples, collection = synthetic(copies, seed=0), synthetic(8, seed=1).features
    shared = SharedFeatures(examples.features), SharedFeatures(collection)

    def answers(concept, features, collection):
        own = examples.labels.only(Vocabulary([concept]))
        model = Model.fit(LEARNERS["discriminant"](), Examples(features, own, collection))
        return model.outcomes(collection)[concept.attribute]

    for concept in examples.labels.vocabulary:
        plain = answers(concept, dict(examples.features), dict(collection))
        np.testing.assert_array_equal(answers(concept, *shared), plain)


def test_threads_compute_shared_work_once():
    work, calls = SharedWork(), []

    def compute():
        calls.append(None)
        time.sleep(0.01)
        return len(calls)

    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(lambda _: work.once("count", compute), range(8))] == [1] * 8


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
