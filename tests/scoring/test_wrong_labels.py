"""The default learner on examples of which many have a wrong value."""

from dataclasses import replace

import numpy as np
import pytest

from comparelearn.data.labels import Examples, Labels
from comparelearn.learners import LEARNERS, Model
from comparelearn.logic import NO, UNKNOWN
from comparelearn.scoring.discriminant.fitting import Fit
from comparelearn.scoring.discriminant.settings import DiscriminantSettings
from tests.drawings import synthetic


def colors(count, wrong, seed, noise=1.0, values=4):
    """-> Gaussian classes, and which are mislabelled."""
    rng = np.random.default_rng(seed)
    centres, true = np.random.default_rng(0).normal(size=(values, 24)), np.arange(count) % values
    given = (true + rng.integers(1, values, count) * (rng.random(count) < wrong)) % values
    final = (centres[true] + noise * rng.normal(size=(count, 24))).astype(np.float32)
    labels = Labels.from_columns({"color": [f"c{value}" for value in given]})
    return Examples({"final": final}, labels), given != true


def relabelled(examples):
    return Fit(examples, DiscriminantSettings()).relabelled()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("values", "wrong"), [(2, 0.2), (4, 0.1), (4, 0.3), (8, 0.2)])
def test_the_relabelled_examples_are_the_mislabelled_ones(values, wrong, seed):
    examples, mislabelled = colors(600, wrong, seed, values=values)
    assert (relabelled(examples) != mislabelled).mean() < 0.02


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", [0.1, 1, 3, 6, 100])
def test_true_labels_all_stay_however_hard_the_values_are_to_tell_apart(noise, seed):
    assert not relabelled(colors(400, 0, seed, noise)[0]).any()


def test_a_few_examples_are_all_believed():
    assert not relabelled(colors(24, 0.2, seed=0)[0]).any()


def test_rare_values_and_examples_without_a_value_stay():
    examples, mislabelled = colors(400, 0.2, seed=0)
    words = [f"c{value}" for value in examples.labels.values("color")]
    labels = Labels.from_columns({"color": ["a rare one"] * 5 + words[5:]})
    labels.truth[5:25] = NO
    labels.truth[25:30, 1:] = UNKNOWN
    labels.truth[25:30, 0] = NO
    gone = relabelled(replace(examples, labels=labels))
    assert not gone[:30].any()
    assert (gone != mislabelled)[30:].mean() < 0.02


@pytest.mark.parametrize("with_collection", [False, True])
def test_probabilities_stay_sure_and_the_user_is_told(with_collection, caplog):
    train, test = synthetic(30, seed=0), synthetic(8, seed=1)
    vocabulary, truth = train.labels.vocabulary, train.labels.truth.copy()
    wrong = np.random.default_rng(0).random(len(train)) < 0.2
    columns = vocabulary.columns("color")
    truth[np.ix_(wrong, np.arange(len(vocabulary))[columns])] = np.roll(
        truth[wrong][:, columns], 1, axis=1
    )
    collection = test.features if with_collection else None
    noisy = Examples(train.features, Labels(vocabulary, truth), collection)

    def chance_of_the_truth(**settings):
        kind = LEARNERS["discriminant"]
        table = Model.fit(kind(kind.settings_type(**settings)), noisy).outcomes(test.features)
        return table["color"][np.arange(len(test)), test.labels.values("color")].mean()

    believing = chance_of_the_truth(drop_wrong_labels=False)
    assert not caplog.messages
    assert chance_of_the_truth() > max(0.95, believing - 0.01)
    (message,) = caplog.messages
    assert message.startswith(f"{wrong.sum()} of the {len(train)} examples of 'color'")
