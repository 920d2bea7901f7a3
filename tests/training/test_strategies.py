import numpy as np
import pytest
import scipy.stats
import torch

from comparelearn.learners import LEARNERS, Resources
from comparelearn.logic import YES, Concept
from comparelearn.metrics import continual
from comparelearn.metrics.evaluation import Evaluator
from comparelearn.training import scenarios
from comparelearn.training.lessons import Lesson
from comparelearn.training.network import Batch, Network
from comparelearn.training.reservoir import Reservoir
from comparelearn.training.strategies import STRATEGIES, MemorySettings
from tests.drawings import synthetic, text_vectors

TRAIN, TEST = synthetic(8, seed=0), synthetic(8, seed=1)
SHARED = [name for name in LEARNERS if LEARNERS[name].shares_weights]


def numbered(start, count):
    inputs = torch.arange(start, start + count).float().view(1, count, 1)
    return Batch(inputs, torch.tensor([start]), inputs[..., 0] % 2), -inputs[..., 0]


def taught_in_sequence(name, lessons=None, steps=5, **settings):
    kind = LEARNERS[name]
    learner = kind(
        kind.settings_type(rounds=1, steps=steps, pairs=16, **settings), Resources(0, text_vectors)
    )
    rng = np.random.default_rng(0)
    for lesson in lessons or scenarios.word_lessons("word-by-word", TRAIN, rng):
        learner.learn(lesson)
    return learner


def test_every_entry_is_equally_likely_to_be_in_the_reservoir():
    rng, counts = np.random.default_rng(0), np.zeros(60)
    for _ in range(600):
        reservoir = Reservoir(10)
        for start, count in [(0, 4), (4, 30), (34, 1), (35, 25)]:
            reservoir.add(*numbered(start, count), rng)
        batch, outputs = reservoir.draw(99, rng)
        numbers = batch.inputs[:, 0]
        assert len(numbers.unique()) == 10
        assert torch.equal(outputs, -numbers)
        assert torch.equal(batch.truth, numbers % 2)
        counts[numbers.long()[:, 0]] += 1
    assert scipy.stats.chisquare(counts).pvalue > 0.01


class Doubling(Network):
    def add_tasks(self, formulas, embed_words):
        pass

    def forward(self, inputs, tasks):
        return 2 * inputs[..., 0]


def test_the_loss_of_der_by_hand():
    strategy = STRATEGIES["der++"](MemorySettings(alpha=0.5, beta=0.25))
    batch = Batch(torch.tensor([[[0.0], [0.5]]]), torch.tensor([0]), torch.tensor([[1.0, 0.0]]))
    strategy.after_step(batch, torch.tensor([[0.9, 0.2]]), np.random.default_rng(0))
    # The logits are 0 and 1, so the outputs are 0.5 and 0.7311.
    outputs = ((0.5 - 0.9) ** 2 + (0.7311 - 0.2) ** 2) / 2
    labels = -(np.log(0.5) + np.log(1 - 0.7311)) / 2
    loss = strategy.extra_loss(Doubling(), np.random.default_rng(0))
    assert float(loss) == pytest.approx(0.5 * outputs + 0.25 * labels, abs=1e-3)


def test_der_draws_twice_and_separately():
    strategy, seen = STRATEGIES["der++"](MemorySettings(draw=8)), []
    strategy.after_step(*numbered(0, 500), np.random.default_rng(0))
    network = Doubling()
    network.register_forward_pre_hook(lambda _, given: seen.extend(given[0].ravel().tolist()))
    strategy.extra_loss(network, np.random.default_rng(0))
    draws = set(seen[:8]), set(seen[8:])
    assert [len(draw) for draw in draws] == [8, 8]
    assert draws[0] != draws[1]


@pytest.mark.parametrize("name", SHARED)
def test_der_without_its_weights_is_sequential(name):
    plain = taught_in_sequence(name, strategy="sequential")
    unweighted = taught_in_sequence(name, strategy="der++", memory={"alpha": 0, "beta": 0})
    np.testing.assert_array_equal(plain.scores(TEST.features), unweighted.scores(TEST.features))


@pytest.mark.slow
@pytest.mark.parametrize("name", SHARED)
def test_der_remembers_what_a_plain_sequence_forgets(name):
    plain = taught_in_sequence(name, steps=100, strategy="sequential")
    replayed = taught_in_sequence(name, steps=100, strategy="der++", memory={"buffer": 200})
    truth = TEST.labels.only(plain.vocabulary).truth == YES
    accuracies = [((x.log_odds(TEST.features) > 0) == truth).mean() for x in (plain, replayed)]
    assert accuracies[0] < accuracies[1] > 0.95
    assert len(replayed.trainer.strategy.buffer) == 200
    evaluator = Evaluator(TEST.labels.only(replayed.vocabulary))
    assert evaluator.composed_mar(replayed.outcomes(TEST.features))["all"] > 0.95


@pytest.mark.parametrize("name", SHARED)
def test_a_learner_sees_nothing_but_its_lessons_batches(name):
    """Images of which the lesson's word is unknown are in no batch, so they may be anything."""
    red, unlabelled = Concept("color", "red"), np.arange(len(TRAIN)) >= 60
    scores = []
    for scale in (1, -100):
        examples = synthetic(8, seed=0)
        examples.labels.truth[unlabelled] = 0
        for values in examples.features.values():
            values[unlabelled] *= scale
        learner = taught_in_sequence(name, [Lesson([red], examples)], pooled=True)
        scores.append(learner.log_odds(TEST.features))
    np.testing.assert_array_equal(*scores)


def test_known_then_new_keeps_the_new_words_out_of_the_first_lesson():
    sizes = {"color": 8, "material": 4, "shape": 11}
    examples = synthetic(1, 0, world={a: [f"{a}{n}" for n in range(k)] for a, k in sizes.items()})
    known, new = scenarios.word_lessons("known-then-new", examples, np.random.default_rng(0))
    assert sorted(map(len, known.vocabulary.attributes.values())) == [3, 6, 8]
    assert (len(known.examples), len(new.examples)) == (6 * 3 * 8, 352 - 6 * 3 * 8)
    assert not any((known.examples.labels.of(word) == YES).any() for word in new.formulas)


@pytest.mark.parametrize(
    ("scenario", "sizes"),
    [("word-by-word", [1] * 7), ("attribute-by-attribute", [2, 2, 3]), ("refine", [1] * 7 + [7])],
)
def test_scenarios_teach_every_word_in_an_order_that_the_seed_decides(scenario, sizes):
    streams = [scenarios.word_lessons(scenario, TRAIN, np.random.default_rng(n)) for n in range(4)]
    orders = {tuple(word for lesson in stream for word in lesson.formulas) for stream in streams}
    assert sorted(len(lesson.formulas) for lesson in streams[0]) == sizes
    assert len(orders) > 1
    assert all(set(order) == set(TRAIN.labels.vocabulary) for order in orders)


def test_the_continual_metrics_by_hand():
    matrix = np.array([[0.8, 0.6, 0.5], [0.9, 1.0, 0.7], [0.6, 0.9, 1.0]])
    assert continual.forgetting(matrix) == pytest.approx((0.3 + 0.1) / 2)
    assert continual.backward_transfer(matrix) == pytest.approx((-0.2 - 0.1) / 2)
    assert continual.forward_transfer(matrix) == pytest.approx((0.1 + 0.2) / 2)
    answers, truth = np.array([[1], [1], [0], [0]], bool), np.array([[1], [0], [0], [0]], bool)
    assert continual.balanced_accuracy(answers, truth) == pytest.approx([(1 + 2 / 3) / 2])
