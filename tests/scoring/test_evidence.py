"""How the default learner adds up a concept's name, its examples and the collection."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import Ridge as PlainRidge
from sklearn.metrics import average_precision_score, roc_auc_score

from comparelearn.arrays import best_region_scores, take, unit_rows
from comparelearn.data.labels import Examples, Labels, Name
from comparelearn.learners import LEARNERS, Model
from comparelearn.logic import NO, YES, Concept, Vocabulary
from comparelearn.scoring.discriminant.fitting import Fit
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.discriminant.ridge import Ridge
from comparelearn.scoring.discriminant.settings import DiscriminantSettings
from comparelearn.scoring.whitening import Whitening
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file

WIDTH, REGIONS = 96, 6
THINGS = unit_rows(np.random.default_rng(0).normal(size=(40, WIDTH)))
WORD = Concept("thing", "thing")


def scenes(count, seed):
    """Each shows six of 40 things, a region each. The whole image is their blurred mean."""
    rng = np.random.default_rng(seed)
    shown = rng.random((count, len(THINGS))).argsort(axis=1)[:, :REGIONS]
    regions = unit_rows(0.4 * THINGS[shown] + 0.1 * rng.normal(size=(count, REGIONS, WIDTH)))
    whole = THINGS[shown].mean(axis=1) + 0.08 * rng.normal(size=(count, WIDTH))
    features = {"final": np.float32(whole), "regions": np.rint(127 * regions).astype(np.int8)}
    return features, (shown[..., None] == np.arange(len(THINGS))).any(axis=1)


(POOL, IN_POOL), (INDEX, IN_INDEX) = scenes(900, seed=1), scenes(600, seed=2)


def named(direction):
    return Name(15 * direction, 12 * direction, -4.0)


def examples(likes, unlikes, name=None, thing=0):
    rows = [np.flatnonzero(IN_POOL[:, thing] == side)[:n] for side, n in ((1, likes), (0, unlikes))]
    labels = Labels(Vocabulary([WORD]), np.repeat([YES, NO], [*map(len, rows)])[:, None])
    names = None if name is None else {WORD: named(name)}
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


@pytest.mark.parametrize("count", [12, 80], ids=["wide", "tall"])
def test_the_regression_and_its_held_out_scores_are_those_of_plain_refits(count):
    rng = np.random.default_rng(0)
    points, targets = (np.repeat(rng.normal(size=(count // 2, n)), 2, axis=0) for n in (30, 2))
    groups, weights = np.arange(count) // 2, np.repeat(rng.uniform(0.5, 1, count // 2), 2)
    copies = scipy.sparse.csr_array(1.0 * (groups == groups[:, None]))
    fit = Ridge(points, weights, 3.0, constant=0).fit(targets, copies)

    def plain(rows):
        return PlainRidge(3.0, fit_intercept=False).fit(points[rows], targets[rows], weights[rows])

    np.testing.assert_allclose(fit.directions, plain(groups >= 0).coef_.T, atol=1e-3)
    for row in (0, 5):
        without = fit.directions - np.outer(fit.pulls[row], fit.residuals[row])
        np.testing.assert_allclose(without, plain(groups != groups[row]).coef_.T, atol=1e-3)


def test_whitening_with_a_slight_ridge_makes_every_direction_vary_alike():
    rng = np.random.default_rng(0)
    points = np.float32(rng.normal(size=(500, 8)) @ (np.eye(8) + 0.5) + 3)
    whitened = Whitening(points, np.full(500, 1 / 500, "f"), 500, ridge=1e-7)(points)
    np.testing.assert_allclose(whitened.T @ whitened / 500, np.eye(8) / 8, atol=1e-3)


def test_the_stored_detector_gives_the_log_odds_that_were_fitted():
    fit = Fit(examples(8, 8, rough_name(0)), DiscriminantSettings())
    for each in (fit.names, *fit.layers, fit.regions):
        np.testing.assert_allclose(each.terms(INDEX) - each.reference, 0, atol=2e-3)
    detectors, regions, *_ = fit.fitted()
    stored = detectors(INDEX) + sum(best_region_scores(INDEX["regions"], each) for each in regions)
    np.testing.assert_allclose(stored, fit.detectors.terms(INDEX), atol=2e-3)


def test_examples_improve_on_the_name_step_by_step():
    alone = Terms.of_names([named(rough_name(n)) for n in range(4)], INDEX)(INDEX).T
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
    names = {Concept("thing", word): named(rough_name(n)) for n, word in enumerate(words)}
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


def test_held_out_chances_of_random_labels_rank_them_by_chance():
    given, rng, areas = examples(60, 60), np.random.default_rng(0), []
    for _ in range(8):
        labels = Labels(given.labels.vocabulary, rng.permutation(given.labels.truth))
        _, chances = Fit(replace(given, labels=labels), DiscriminantSettings()).among_examples()
        areas.append(roc_auc_score(labels.of(WORD) == YES, chances[:, 0]))
    assert np.mean(areas) == pytest.approx(0.5, abs=0.08)


def test_skill_is_high_for_true_labels_and_near_0_for_random_ones():
    def skills(thing):
        given = examples(60, 60, thing=thing)
        truth = np.random.default_rng(thing).permutation(given.labels.truth)
        shuffled = replace(given, labels=Labels(given.labels.vocabulary, truth))
        return [Fit(each, DiscriminantSettings()).skill() for each in (given, shuffled)]

    true, random = np.mean([*map(skills, range(4))], axis=0)
    assert true > 0.6
    assert random < 0.2
