"""Small changes to the examples make small changes to the answers, at every number of examples."""

from dataclasses import replace

import numpy as np
import pytest

from comparelearn.arrays import take
from tests.scoring.test_evidence import INDEX, chances, examples, rough_name

SIZES = [(1, 0), (2, 0), (5, 0), (1, 1), (10, 10), (15, 14), (50, 49), (100, 155), (5, 300)]
"""Some end just below a round number."""


@pytest.fixture(params=SIZES, ids=str)
def size(request):
    return request.param


@pytest.fixture(params=[0, 1], ids=["named", "no name"])
def given(request, size):
    return examples(*size, None if request.param else rough_name(0))


def moved(first, second):
    """The mean change among the images that either finds at all likely."""
    before, after = chances(first), chances(second)
    return np.abs(after - before)[np.maximum(before, after) > 0.1].mean()


@pytest.mark.parametrize("copies", [1, 10])
def test_copies_of_an_example_count_once(given, copies):
    rows = np.append(np.arange(len(given)), [0] * copies)
    assert moved(given, given.take(rows)) < 0.005


def test_slight_noise_in_the_features_barely_matters(given):
    rng, final = np.random.default_rng(0), given.features["final"]
    noisy = np.float32(final + 0.01 * final.std() * rng.normal(size=final.shape))
    assert moved(given, replace(given, features={**given.features, "final": noisy})) < 0.02


def test_one_more_example_matters_less_the_more_there_are(size):
    likes, unlikes = size
    given = examples(likes, unlikes, rough_name(0))
    assert moved(given, examples(likes, unlikes + 1, rough_name(0))) < 0.02 + 0.1 / likes**0.5
    assert moved(given, examples(likes + 1, unlikes, rough_name(0))) < 0.02 + 0.15 / likes**0.5


@pytest.mark.parametrize("images", [19, 31, 255])
def test_one_more_indexed_image_barely_matters(images):
    given = examples(10, 10, rough_name(0))
    indexes = (replace(given, collection=take(INDEX, slice(n))) for n in (images, images + 1))
    assert moved(*indexes) < 0.05
