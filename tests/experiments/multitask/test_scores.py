import numpy as np
import pytest
import scipy.spatial
import scipy.stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from comparelearn.experiments.multitask.editing import EditTest
from comparelearn.experiments.multitask.readout import Readout, best_axes
from comparelearn.experiments.multitask.scoring import score
from comparelearn.experiments.multitask.targets import Target
from comparelearn.metrics.representation import angular_error, cluster_v_score, distance_spearman


@pytest.mark.parametrize(("images", "tolerance"), [(50, 1e-9), (600, 0.01)])
def test_spearman_is_scipys_over_all_pairs(images, tolerance):
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(images, 3))
    values = latents[:, :2] + rng.normal(scale=0.3, size=(images, 2))
    expected = scipy.stats.spearmanr(*map(scipy.spatial.distance.pdist, (latents, values)))
    assert distance_spearman(latents, values) == pytest.approx(expected.statistic, abs=tolerance)


def test_a_collapsed_latent_scores_nothing():
    assert distance_spearman(np.ones((9, 2)), np.arange(9.0)[:, None]) == 0
    assert cluster_v_score(np.ones((9, 2)), np.arange(9) % 3) == 0


def test_angular_error_is_measured_on_the_sphere():
    assert angular_error(np.array([[0, 10]]), np.array([[0, -20]])) == pytest.approx(30)
    assert angular_error(np.array([[80, 0]]), np.array([[80, 180]])) == pytest.approx(20)


def test_best_axes_for_classes_are_fishers():
    rng = np.random.default_rng(0)
    classes = np.arange(300) % 3
    latents = (rng.normal(size=(300, 5)) + 2 * np.eye(5)[classes]) @ rng.normal(size=(5, 5))
    ours = latents @ best_axes(latents, Target("class", classes), 4).T
    theirs = LinearDiscriminantAnalysis().fit_transform(latents, classes)
    assert np.corrcoef(*map(scipy.spatial.distance.pdist, (ours, theirs)))[0, 1] > 0.999


def ideal():
    """An angle on one axis, and three classes on two others."""
    rng = np.random.default_rng(0)
    angles, classes = rng.uniform(-90, 90, (150, 1)), np.arange(150) % 3
    latents = np.hstack([angles / 10, np.array([[0, 0], [20, 0], [0, 20]])[classes]])
    targets = {"angle": Target("degrees", angles), "digit": Target("class", classes, tuple("abc"))}
    return latents.astype(np.float32), targets, EditTest(targets, np.arange(150), 0.1)


@pytest.mark.parametrize("is_pooled", [True, False])
def test_an_ideal_latent_is_perfect_on_its_axes_however_they_lie_but_not_whole(is_pooled):
    latents, targets, test = ideal()
    turn = scipy.stats.ortho_group.rvs(3, random_state=0).astype(np.float32)
    axes = {"angle": turn[:1], "digit": turn[1:]} if is_pooled else None
    readout = Readout(latents @ turn, targets, {"angle": 1, "digit": 2}, axes)
    scores = score(readout, latents @ turn, test)
    assert scores["spearman"]["angle"] > 0.999 > 0.7 > scores["spearman_whole"]["angle"]
    assert scores["v_score"] == scores["accuracy"] == {"digit": pytest.approx(1)}
    assert scores["mae_degrees"]["angle"] < 0.1
    assert scores["composition"] > 0.99
    assert scores["edit_retrieval"] == pytest.approx({"angle": 1, "digit": 1}, abs=0.01)


def test_a_latent_without_information_edits_at_about_chance():
    _, targets, test = ideal()
    train, held_out = np.random.default_rng(1).normal(size=(2, 150, 3))
    scores = score(Readout(train, targets, {"angle": 1, "digit": 2}, None), held_out, test)
    for name, chance in scores["edit_chance"].items():
        assert scores["edit_retrieval"][name] == pytest.approx(chance, abs=0.06)
    assert abs(scores["composition"]) < 0.2


def test_every_edit_has_a_right_answer_which_is_never_its_source_or_a_twin():
    _, targets, _ = ideal()
    originals = np.arange(150) % 30
    test = EditTest(targets, originals, 0.1)
    angles, digits = targets["angle"].values[:, 0], targets["digit"].values
    for edit in test.edits["angle"]:
        expected = (abs(angles - angles[edit.donor]) <= np.ptp(angles) / 10) & (
            digits == digits[edit.source]
        )
        assert not expected[edit.source]
        expected &= originals != originals[edit.source]
        assert expected.any()
        np.testing.assert_array_equal(test.right(edit), expected)
    assert len(test.edits["angle"]) == 150
