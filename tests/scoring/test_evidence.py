"""How the default learner adds up a concept's name, its examples and the collection."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from comparelearn.arrays import best_region_scores, take, unit_rows
from comparelearn.data.labels import Examples, Labels
from comparelearn.learners import LEARNERS, Model
from comparelearn.logic import NO, YES, Concept, Vocabulary
from comparelearn.scoring.discriminant.attribute import Fitted, Stack
from comparelearn.scoring.discriminant.case_control import Belief, Sample
from comparelearn.scoring.discriminant.detectors import fit_detectors
from comparelearn.scoring.discriminant.directions import image_directions
from comparelearn.scoring.discriminant.linear import StandardLayer
from comparelearn.scoring.folds import training_sets
from comparelearn.scoring.text.names import name_log_odds
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file

WIDTH, REGIONS = 96, 6
THINGS = unit_rows(np.random.default_rng(0).normal(size=(40, WIDTH)))
WORD = Concept("thing", "thing")
VAGUE = Belief(np.ones(1), 1e3), Belief(0.0, 1e3)


def scenes(count, seed):
    """Each shows six of 40 things, a region each. The whole image is their blurred mean."""
    rng = np.random.default_rng(seed)
    shown = rng.random((count, len(THINGS))).argsort(axis=1)[:, :REGIONS]
    regions = unit_rows(0.4 * THINGS[shown] + 0.1 * rng.normal(size=(count, REGIONS, WIDTH)))
    whole = THINGS[shown].mean(axis=1) + 0.08 * rng.normal(size=(count, WIDTH))
    features = {"final": np.float32(whole), "regions": np.rint(127 * regions).astype(np.int8)}
    return features, (shown[..., None] == np.arange(len(THINGS))).any(axis=1)


(POOL, IN_POOL), (INDEX, IN_INDEX) = scenes(900, seed=1), scenes(600, seed=2)


def examples(likes, unlikes, name=None, thing=0):
    rows = [np.flatnonzero(IN_POOL[:, thing] == side)[:n] for side, n in ((1, likes), (0, unlikes))]
    labels = Labels(Vocabulary([WORD]), np.repeat([YES, NO], [*map(len, rows)])[:, None])
    names = None if name is None else {WORD: name}
    return Examples(take(POOL, np.concatenate(rows)), labels, INDEX, names=names)


def chances(given):
    return Model.fit(LEARNERS["discriminant"](), given).outcomes(INDEX)["thing"][:, 0]


def mean_precision(likes, unlikes, name_of):
    return np.mean(
        [
            average_precision_score(
                IN_INDEX[:, n], chances(examples(likes, unlikes, name_of(n), n))
            )
            for n in range(4)
        ]
    )


def rough_name(thing):
    return unit_rows(THINGS[thing] + 0.08 * np.random.default_rng(thing).normal(size=WIDTH))


def test_the_best_region_is_that_of_a_plain_loop():
    regions, directions = INDEX["regions"], THINGS[:3].T
    expected = [[max(r @ d / 127 for r in image) for d in directions.T] for image in regions]
    np.testing.assert_allclose(best_region_scores(regions, directions), expected, atol=1e-5)


def test_without_the_correction_the_fit_is_a_logistic_regression():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(800, 1))
    holds = rng.random(800) < expit(2 * scores[:, 0] - 1)
    line, reference = Sample(scores, holds, scores).fit(*VAGUE, 0), LogisticRegression(C=1e9)
    reference.fit(scores, holds)
    expected = [reference.coef_[0, 0], reference.intercept_[0]]
    assert [line.weights[0], line.bias] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("unlikes", [0, 1000, 8000])
def test_the_correction_recovers_the_true_line_whatever_the_proportions(unlikes):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(60_000, 1))
    holds = rng.random(len(scores)) < expit(4 * scores[:, 0] - 5)
    rows = np.concatenate([np.flatnonzero(holds)[:4000], np.flatnonzero(~holds)[:unlikes]])
    line = Sample(scores[rows], holds[rows], scores).fit(*VAGUE, correction=1)
    assert [line.weights[0], line.bias] == pytest.approx([4, -5], rel=0.08)


@pytest.mark.parametrize("count", [12, 400])
def test_a_direction_ignores_the_examples_that_its_fit_may_not_use(count):
    rng = np.random.default_rng(0)
    inputs, reference = (rng.normal(size=(n, 300)).astype("f") for n in (count, 50))
    truth = np.where(np.arange(count) % 3 == 0, YES, NO)[:, None]
    training = training_sets(truth[:, 0])
    used = training[2]
    part, whole = (
        StandardLayer({"final": e}, {"final": reference}, "final") for e in (inputs[used], inputs)
    )
    alone = image_directions(part, truth[used], np.ones((1, used.sum()), bool))
    np.testing.assert_allclose(image_directions(whole, truth, training)[2], alone[0], atol=1e-5)


def test_every_example_is_held_out_once_unless_it_is_alone_in_its_class():
    classes = np.array([0] * 7 + [1] + [2] * 2 + [-1] * 3)
    training = training_sets(classes)
    assert (~training).sum(axis=0).tolist() == (classes != 1).tolist()
    assert all(set(classes[used]) == set(classes) for used in training)


def test_the_stored_detector_gives_the_log_odds_that_were_fitted():
    fit = fit_detectors(examples(8, 8, rough_name(0)), ["final"])
    scores = Stack([Fitted(None, fit.detectors)]).scores(INDEX)
    np.testing.assert_allclose(scores, fit.collection, atol=2e-3)


def test_examples_improve_on_the_name_step_by_step():
    alone = [name_log_odds(INDEX, rough_name(n)[None])[:, 0] for n in range(4)]
    curve = [np.mean([*map(average_precision_score, IN_INDEX.T, alone)])]
    curve += [mean_precision(*size, rough_name) for size in ((1, 0), (5, 0), (20, 20), (99, 99))]
    assert np.diff(curve).min() > -0.005
    assert curve[-1] > curve[0] + 0.05


@pytest.mark.parametrize("name_of", [lambda n: THINGS[n + 1], lambda n: -THINGS[n]])
def test_a_misleading_name_costs_almost_nothing(name_of):
    assert mean_precision(10, 10, name_of) > mean_precision(10, 10, lambda n: None) - 0.02


def test_regions_find_what_the_whole_image_blurs():
    given = examples(40, 40)
    whole = Examples({"final": given.features["final"]}, given.labels, {"final": INDEX["final"]})
    found = [average_precision_score(IN_INDEX[:, 0], chances(each)) for each in (whole, given)]
    assert found[1] > found[0] + 0.1


@pytest.mark.parametrize("size", [(30, 0), (30, 30), (30, 600), (120, 10)])
def test_as_many_images_pass_as_are_true_whatever_the_examples_proportions(size):
    passing = (chances(examples(*size, rough_name(0))) > 0.5).sum()
    assert passing == pytest.approx(IN_INDEX[:, 0].sum(), rel=0.25)


def test_a_table_of_some_values_leaves_room_for_the_collections_others(tmp_path):
    words = ["a", "b", "c"]
    only_one = IN_POOL[:, :3].sum(axis=1) == 1
    rows = np.concatenate([np.flatnonzero(IN_POOL[:, n] & only_one)[:30] for n in range(3)])
    labels = Labels.from_columns({"thing": np.repeat(words, 30).tolist()})
    names = {Concept("thing", word): rough_name(n) for n, word in enumerate(words)}
    model = Model.fit(
        LEARNERS["discriminant"](), Examples(take(POOL, rows), labels, INDEX, names=names)
    )
    has_value = model.outcomes(INDEX)["thing"][:, -1] < 0.5
    assert (has_value == IN_INDEX[:, :3].any(axis=1)).mean() > 0.85
    write_tensor_file(path := tmp_path / "model", "concepts", model.to_tree())
    restored = Model.from_tree(read_tensor_file(path, "concepts"))
    np.testing.assert_allclose(restored.outcomes(INDEX)["thing"], model.outcomes(INDEX)["thing"])


@pytest.mark.parametrize("size", [5, 10, 19])
def test_likes_against_a_tiny_collection_do_not_pass_most_images(size):
    given = examples(5, 0, rough_name(0))
    passing = chances(replace(given, collection=take(INDEX, slice(size)))) > 0.5
    assert passing[~IN_INDEX[:, 0]].mean() < 1 / 3
