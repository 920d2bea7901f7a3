"""Run the examples in the docstrings of the classes that researchers extend."""

import doctest
import importlib

import pytest


@pytest.mark.parametrize(
    "module",
    [
        "api.classifier",
        "api.examples",
        "api.lessons",
        "api.model",
        "experiments.config",
        "latent.algebra",
        "latent.pooling",
        "learners.neural",
        "settings",
        "training.callbacks",
        "training.network",
        "training.strategies",
        pytest.param("training.avalanche", marks=pytest.mark.slow),
    ],
)
def test_the_examples_run(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"comparelearn.{module}"))
    assert attempted
    assert not failed
