"""How the shared networks compare an attribute's values, and join words into formulas."""

import numpy as np
import pytest
import scipy.special
import torch
from torch.nn import functional

from comparelearn.data.batches import ComparisonBatches
from comparelearn.data.labels import Labels
from comparelearn.learners import LEARNERS, Resources
from comparelearn.logic import YES, And, Concept, Not, Or
from comparelearn.training.lessons import Lesson
from comparelearn.training.network import Batch
from tests.drawings import synthetic, text_vectors

TRAIN, TEST = synthetic(8, seed=0), synthetic(8, seed=1)
WORDS = TRAIN.labels.vocabulary.attributes
SHARED = [name for name in LEARNERS if LEARNERS[name].shares_weights]


def taught(name, lessons, on_step=None, **settings):
    kind = LEARNERS[name]
    learner = kind(kind.settings_type(**settings), Resources(0, text_vectors, on_step=on_step))
    for lesson in lessons:
        learner.learn(lesson)
    return learner


@pytest.mark.parametrize(("unpaired", "share"), [(0, 0), (0.5, 0.25), (1, 0.5)])
def test_unpaired_negatives_show_a_word_the_values_that_no_partner_has(unpaired, share):
    columns = {"color": ["red", "red", "green"], "kind": ["apple", "tomato", "melon"]}
    apple = ComparisonBatches(Concept("kind", "apple"), Labels.from_columns(columns), 0, unpaired)
    _, negatives = apple.draw(4000, np.random.default_rng(0))
    assert (negatives == 2).mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize("name", SHARED)
def test_the_loss_among_values_is_torchs_cross_entropy_on_the_positives(name):
    network = taught(name, [Lesson.of(TRAIN)], rounds=1, steps=3, doubt=0.2).network
    inputs = torch.randn(1, 6, network.adapter.in_features)
    truth, colors = torch.tensor([[1.0, 1, 1, 0, 0, 0]]), torch.arange(len(WORDS["color"]))
    scores, losses = network.losses(Batch(inputs, colors[1:2], truth))
    logits = network(inputs.expand(len(colors), -1, -1), colors).T
    among = functional.cross_entropy(logits[:3], torch.ones(3).long(), label_smoothing=0.2)
    torch.testing.assert_close(scores[0], logits[:, 1])
    torch.testing.assert_close(losses, network.loss(scores, truth) + among / 2)


@pytest.mark.parametrize("name", SHARED)
def test_old_words_reject_a_new_value_that_their_own_lesson_never_showed(name):
    *old, new = WORDS["color"]
    is_new = TRAIN.labels.of(new) == YES
    lessons = [Lesson(old, TRAIN.take(~is_new)), Lesson([new], TRAIN)]
    scores = taught(name, lessons).scores(TEST.features)[TEST.labels.of(new) == YES]
    assert (scores[:, :-1] < 0).all()
    assert (scores[:, -1] > 0).all()


@pytest.mark.parametrize("name", SHARED)
def test_a_formulas_chance_follows_from_its_words(name):
    learner = taught(name, [Lesson.of(TRAIN)], rounds=1, steps=5)
    a, b, c = (values[0] for values in WORDS.values())
    formulas = [a, b, c, Not(a), And((a, Not(b))), Or((a, b)), Or((a, Not(b), c))]
    log_odds = learner.formula_scores(TEST.features, formulas) + learner.formula_priors(formulas)
    p, q, r, *joined = scipy.special.expit(log_odds).T
    expected = [1 - p, p * (1 - q), p + q - p * q, 1 - (1 - p) * q * (1 - r)]
    np.testing.assert_allclose(joined, expected, atol=1e-5)


def test_a_stored_network_without_the_operators_setting_answers_formulas_as_it_did():
    formulas = [And((WORDS["color"][0], WORDS["shape"][0]))]
    learner = taught("orthogonal", [Lesson(formulas, TRAIN)], steps=2, operators="learned")
    tree = learner.to_tree()
    del tree["settings"]["operators"]
    np.testing.assert_array_equal(
        type(learner).from_tree(tree).formula_scores(TEST.features, formulas),
        learner.formula_scores(TEST.features, formulas),
    )


@pytest.mark.parametrize(
    ("words", "pairs", "copies", "expected"),
    [(1, 32, 24, 120), (2, 32, 24, 160), (1, 2, 24, 144), (2, 32, 60, 180), (2, 32, 100, 240)],
)
def test_a_lessons_steps_follow_its_words_and_its_images(words, pairs, copies, expected):
    """120 for a word, or two passes over 288 images in batches of 4. Past 160 steps, each needs
    four images, and a copy has 12."""
    steps, images = [], synthetic(copies, seed=0)
    taught("orthogonal", [Lesson(WORDS["color"][:words], images)], steps.append, pairs=pairs)
    assert len(steps) == expected


@pytest.mark.parametrize("name", SHARED)
def test_the_paper_preset_yields_to_given_settings(name):
    settings = LEARNERS[name].settings_type(preset="paper", pairs=8, memory={"alpha": 0.1})
    assert (settings.unpaired, settings.among_values, settings.operators) == (0, 0, "learned")
    assert (settings.pairs, settings.memory.alpha, settings.memory.beta) == (8, 0.1, 0.5)


def formula_batch(name, **settings):
    """-> a network, and a batch of formulas of one to three words on random inputs."""
    a, b, c = (values[0] for values in WORDS.values())
    formulas = [a, Not(a), And((a, Not(b))), Or((a, b)), Or((a, Not(b), c)), And((a, b, c))]
    network = taught(name, [Lesson(formulas, TRAIN)], rounds=1, steps=3, **settings).network
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(len(formulas), 8, network.adapter.in_features, generator=generator)
    truth = (torch.arange(8) < 4).float().expand(len(formulas), -1)
    return network, Batch(inputs, torch.arange(len(formulas)), truth)


@pytest.mark.parametrize("name", SHARED)
def test_without_smoothing_a_formula_has_the_gradient_of_its_own_cross_entropy(name):
    network, batch = formula_batch(name, doubt=0, among_values=0)
    scores, losses = network.losses(batch)
    plain = functional.binary_cross_entropy_with_logits(scores, batch.truth, reduction="none")
    ours, expected = (
        torch.autograd.grad(loss.sum(), network.adapter.weight, retain_graph=True)
        for loss in (losses, plain.mean(dim=1))
    )
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", SHARED)
def test_lessons_of_formulas_leave_their_words_as_sure_as_they_were(name):
    """Smoothing an AND's own label would raise both words on the images that show neither."""
    ands = [And((color, shape)) for color in WORDS["color"] for shape in WORDS["shape"]]
    lessons = [Lesson.of(TRAIN), Lesson(ands, TRAIN)]
    chances = scipy.special.expit(
        taught(name, lessons, strategy="sequential").scores(TEST.features)
    )
    vocabulary = TRAIN.labels.vocabulary
    for word in [*WORDS["color"], *WORDS["shape"]]:
        assert chances[TEST.labels.of(word) != YES, vocabulary.column(word)].mean() < 0.25
