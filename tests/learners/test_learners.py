"""The contract, run over every registered learner; then what is particular to each."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from comparelearn.data.labels import Examples, Labels
from comparelearn.learners import LEARNERS, Model, Resources
from comparelearn.learners.networks.heads import HeadsNetwork, comparative_loss
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary
from comparelearn.metrics.evaluation import Evaluator
from comparelearn.scoring.calibration import fit_platt
from comparelearn.store.tensor_file import read_tensor_file, write_tensor_file
from comparelearn.training.network import Batch
from tests.drawings import synthetic, text_vectors
from tests.learners.weaknesses import expecting_failures

TRAIN, TEST = synthetic(8, seed=0), synthetic(8, seed=1)
QUICK = {"rounds": 2, "steps": 60, "pairs": 24, "prompt": "{}"}


def fit(name, examples, seed=0):
    kind = LEARNERS[name]
    quick = {key: value for key, value in QUICK.items() if key in kind.settings_type.model_fields}
    return Model.fit(kind(kind.settings_type(**quick), Resources(seed, text_vectors)), examples)


@functools.cache
def fitted(name):
    return fit(name, TRAIN)


def red_only(examples):
    red = examples.labels.of(Concept("color", "red"))
    return Examples(examples.features, Labels(Vocabulary.of(red=["red"]), red[:, None]))


@pytest.mark.parametrize("name", list(LEARNERS))
class TestEveryLearner:
    def test_recognises_new_images_with_calibrated_probabilities(self, name):
        outcomes, evaluator = fitted(name).outcomes(TEST.features), Evaluator(TEST.labels)
        assert evaluator.composed_mar(outcomes)["all"] > 0.97
        assert evaluator.calibration_error(outcomes) < 0.06
        for table in outcomes.values():
            assert table.min() >= 0
            np.testing.assert_allclose(table.sum(axis=1), 1, atol=1e-6)

    def test_gives_an_unrelated_image_none_of_the_values(self, name):
        foreign = {layer: text_vectors(list("abcdefghij")) for layer in TRAIN.features}
        assert all(table[:, -1].min() > 0.95 for table in fitted(name).outcomes(foreign).values())

    def test_familiarity_leaves_familiar_images_as_they_are(self, name):
        gated = fitted(name).outcomes(TEST.features)
        for attribute, table in fitted(name).outcomes_if_familiar(TEST.features).items():
            np.testing.assert_array_equal(gated[attribute], table)

    def test_an_images_answer_does_not_depend_on_its_neighbours(self, name):
        alone = fitted(name).outcomes(TEST.take(np.array([5])).features)["color"]
        together = fitted(name).outcomes(TEST.features)["color"]
        np.testing.assert_allclose(alone[0], together[5], atol=1e-4)

    def test_survives_saving(self, name, tmp_path):
        write_tensor_file(tmp_path / "model", "concepts", fitted(name).to_tree())
        restored = Model.from_tree(read_tensor_file(tmp_path / "model", "concepts"))
        for attribute, table in fitted(name).outcomes(TEST.features).items():
            np.testing.assert_allclose(
                restored.outcomes(TEST.features)[attribute], table, atol=1e-6
            )

    def test_is_reproducible_and_leaves_the_global_random_state_alone(self, name):
        before = torch.get_rng_state()
        again = fit(name, TRAIN).learner.scores(TEST.features)
        np.testing.assert_array_equal(again, fitted(name).learner.scores(TEST.features))
        assert torch.equal(before, torch.get_rng_state())

    def test_works_from_the_final_layer_alone(self, name):
        model = fit(name, synthetic(8, seed=0, layers=["final"]))
        outcomes = model.outcomes({"final": TEST.features["final"]})
        assert Evaluator(TEST.labels).composed_mar(outcomes)["all"] > 0.97

    def test_learns_a_single_concept_from_five_and_five(self, name):
        red = red_only(TRAIN)
        rng = np.random.default_rng(0)
        sides = [rng.choice(np.flatnonzero(red.labels.truth == v), 5, False) for v in (YES, NO)]
        chances = fit(name, red.take(np.concatenate(sides))).outcomes(TEST.features)["red"][:, 0]
        assert ((chances > 0.5) == (red_only(TEST).labels.truth[:, 0] == YES)).mean() > 0.9

    def test_ignores_unknown_cells(self, name):
        truth = TRAIN.labels.truth.copy()
        truth[:48, TRAIN.labels.vocabulary.columns("color")] = UNKNOWN
        model = fit(name, replace(TRAIN, labels=replace(TRAIN.labels, truth=truth)))
        assert Evaluator(TEST.labels).composed_mar(model.outcomes(TEST.features))["color"] > 0.97


@functools.cache
def from_five_likes(name):
    """-> the probabilities of new images, and which of them show the liked kind (1 in 12)."""
    kind = np.arange(len(TRAIN)) % 12 == 0
    likes = Labels(Vocabulary.of(kind=["blue cone dots"]), np.full((5, 1), YES))
    examples = Examples(TRAIN.take(np.flatnonzero(kind)[:5]).features, likes, TEST.features)
    return fit(name, examples).outcomes(synthetic(8, seed=2).features)["kind"][:, 0], kind


def test_the_distance_to_the_mean_like_already_separates_the_liked_kind():
    """So the two tests below ask nothing that the data do not allow."""
    kind = np.arange(len(TRAIN)) % 12 == 0
    centre = TRAIN.features["final"][kind][:5].mean(axis=0)
    distances = np.linalg.norm(synthetic(8, seed=2).features["final"] - centre, axis=1)
    assert distances[kind].max() < distances[~kind].min()


MISRANKS_FROM_LIKES = dict.fromkeys(
    ["contrastive", "random-ridge"],
    "Generalises poorly from five likes: other images outrank some new images of the liked kind",
)
MISPLACES_THE_THRESHOLD = {
    "heads": "From five likes its probabilities are nearly flat, so many other images pass 0.5",
    "random-ridge": "It fits five likes exactly, so most new images of the kind stay below 0.5",
}
# The share of the other images that must stay below 0.5. The discriminant places its threshold on
# held-out likes. The rest calibrate on the images that they were fitted on, and get some slack.
MUST_REJECT = dict.fromkeys(LEARNERS, 0.95) | {"discriminant": 1.0}


@pytest.mark.parametrize("name", expecting_failures(LEARNERS, MISRANKS_FROM_LIKES))
def test_from_likes_alone_every_image_of_the_kind_ranks_first(name):
    chances, kind = from_five_likes(name)
    assert chances[kind].min() > chances[~kind].max()


@pytest.mark.parametrize("name", expecting_failures(LEARNERS, MISPLACES_THE_THRESHOLD))
def test_from_likes_alone_the_threshold_lies_between_the_kind_and_the_rest(name):
    chances, kind = from_five_likes(name)
    assert np.quantile(chances[~kind], MUST_REJECT[name]) < 0.5 < np.median(chances[kind])


def test_the_discriminant_reads_the_middle_layer_where_the_final_one_is_blind():
    def half_blind(seed):
        blind = synthetic(
            30, seed, world={"color": ["blue", "green", "red"], "shape": ["cone"] * 4}
        )
        seeing = synthetic(30, seed + 1)
        return replace(seeing, features={**seeing.features, "final": blind.features["final"]})

    outcomes = fit("discriminant", half_blind(0)).outcomes((test := half_blind(2)).features)
    assert Evaluator(test.labels).composed_mar(outcomes)["all"] > 0.97


def test_the_discriminant_answers_an_attribute_the_same_whatever_else_is_taught():
    alone = fit("discriminant", TRAIN.only(TRAIN.labels.vocabulary.only(["shape"])))
    together = fitted("discriminant").outcomes(TEST.features)
    np.testing.assert_array_equal(alone.outcomes(TEST.features)["shape"], together["shape"])


def test_platt_scaling_agrees_with_logistic_regression_on_many_examples():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=5000)
    truth = rng.random(5000) < 1 / (1 + np.exp(1 - 2 * scores))
    reference = LogisticRegression(C=1e9).fit(scores[:, None], truth)
    expected = [reference.coef_[0, 0], reference.intercept_[0]]
    assert fit_platt(scores, truth) == pytest.approx(expected, abs=0.02)


def test_the_comparative_loss_by_hand():
    distances, truth = torch.tensor([[0.1, 0.3, 0.5, 0.9]]), torch.tensor([[1.0, 1, 0, 0]])
    assert comparative_loss(distances, truth).item() == pytest.approx(0.2**2 + (0.7 - 1) ** 2)


def test_batched_heads_equal_the_papers_network_run_word_by_word():
    network = HeadsNetwork(width=6)
    network.add_tasks([Concept("a", "x"), Concept("a", "y")], embed_words=None)
    inputs = torch.randn(2, 8, 6, generator=torch.Generator().manual_seed(0))
    scores = network.compare(Batch(inputs, torch.tensor([0, 1]), torch.empty(0)))
    for head, images, actual in zip(network.heads, inputs, scores, strict=True):
        latents = head.second(head.first(images * head.filter).relu())
        expected = (latents - latents[:4].mean(dim=0)).square().mean(dim=1)
        torch.testing.assert_close(-actual, expected)
