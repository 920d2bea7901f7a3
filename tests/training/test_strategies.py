from types import SimpleNamespace

import numpy as np
import pytest
import scipy.stats
import torch

from comparelearn.api import examples_from_arrays, make_class_lessons
from comparelearn.learners import LEARNERS, Resources
from comparelearn.logic import YES, Concept
from comparelearn.metrics import continual
from comparelearn.metrics.evaluation import Evaluator
from comparelearn.training import scenarios
from comparelearn.training.buffer import Buffer
from comparelearn.training.lessons import Lesson
from comparelearn.training.network import Network
from comparelearn.training.strategies import STRATEGIES, MemorySettings, Strategy
from tests.drawings import synthetic, text_vectors

TRAIN, TEST = synthetic(8, seed=0), synthetic(8, seed=1)
SHARED = [name for name in LEARNERS if LEARNERS[name].shares_weights]


def offer(buffer, numbers, truth=None, seed=0, outputs=lambda inputs: -inputs):
    """Each image is its number. By default it is true of the one task if that is odd."""
    inputs = torch.tensor([*numbers]).float()[:, None]
    buffer.add(inputs, inputs % 2 if truth is None else torch.tensor(truth).float(), outputs, seed)


def taught_in_sequence(name, lessons=None, steps=5, **settings):
    kind = LEARNERS[name]
    learner = kind(
        kind.settings_type(rounds=1, steps=steps, pairs=16, **settings), Resources(0, text_vectors)
    )
    rng = np.random.default_rng(0)
    for lesson in lessons or scenarios.word_lessons("word-by-word", TRAIN, rng):
        learner.learn(lesson)
    return learner


def test_every_image_is_equally_likely_to_be_in_the_buffer_however_often_it_comes():
    rng, counts = np.random.default_rng(0), np.zeros(60)
    for seed in range(600):
        buffer = Buffer(10)
        for lesson in [range(4), range(34), [34] * 9, range(30, 60)]:
            offer(buffer, lesson, seed=seed)
        batch, outputs = buffer.draw(10, rng)
        numbers = batch.inputs[:, 0]
        assert len(numbers.unique()) == 10
        assert torch.equal(outputs, -numbers)
        assert torch.equal(batch.truth, numbers % 2)
        counts[numbers.long()[:, 0]] += 1
    assert scipy.stats.chisquare(counts).pvalue > 0.01


def test_a_stored_image_gains_labels_and_keeps_its_earlier_outputs():
    buffer, nan = Buffer(9), np.nan
    offer(buffer, [1, 2, 3], [[1], [0], [nan]])
    offer(buffer, [2, 4], [[nan, 1], [nan, 0]], outputs=lambda inputs: inputs.expand(-1, 2))
    order = buffer.inputs[:, 0].argsort()
    np.testing.assert_array_equal(buffer.truth[order], [[1, nan], [0, 1], [nan, 0]])
    np.testing.assert_array_equal(buffer.outputs[order], [[-1, nan], [-2, 2], [4, 4]])


def test_an_even_buffer_keeps_a_rare_class():
    buffer, classes = Buffer(12, even=True), np.repeat([0, 1, 2], [200, 4, 50])
    offer(buffer, range(254), np.eye(3)[classes], outputs=lambda inputs: inputs.expand(-1, 3))
    assert buffer.truth.sum(dim=0).tolist() == [4, 4, 4]


def test_a_stored_buffer_of_entries_becomes_one_of_images():
    buffer, inputs = Buffer(9), np.float16([[5], [7], [5]])
    entries = {"tasks": np.array([0, 1, 1]), "truth": np.float32([1, 1, 0]), "seen": 3}
    buffer.restore(entries | {"inputs": inputs, "outputs": np.float32([0.5, 1, 0])}, seed=0)
    offer(buffer, [7], [[0, np.nan]], outputs=lambda inputs: inputs.expand(-1, 2))
    order = buffer.inputs[:, 0].argsort()
    np.testing.assert_array_equal(buffer.truth[order], [[1, 0], [0, 1]])
    np.testing.assert_array_equal(buffer.outputs[order], [[0.5, 0], [7, 1]])


class Doubling(Network):
    def add_tasks(self, formulas, embed_words):
        pass

    def forward(self, inputs, tasks):
        return 2 * inputs[..., 0]


PLAIN = {"even": False, "mix": 0}


def lesson_after(earlier, new, inputs, attribute="color"):
    formulas = {n: Concept("color", str(n)) for n in range(earlier)}
    formulas |= {n: Concept(attribute, str(n)) for n in new}
    inputs = torch.tensor(inputs)
    return SimpleNamespace(earlier=[None] * earlier, tasks=new, formulas=formulas, inputs=inputs)


def test_even_replay_weighs_each_earlier_task_against_one_new_task():
    losses = []
    for even in (False, True):
        strategy = STRATEGIES["der++"](MemorySettings(even=even, mix=0))
        offer(strategy.buffer, [0.5], [[1] * 6], outputs=lambda inputs: inputs.expand(-1, 6))
        strategy.before_lesson(None, lesson_after(6, [6, 7], [[0.0]]))
        losses.append(float(strategy.extra_loss(Doubling(), np.random.default_rng(0))))
    assert losses[1] == pytest.approx(6 / 2 * losses[0])


@pytest.mark.parametrize(
    ("truth", "new", "attribute", "ends"),
    [
        (1, 1, "color", (0, 2)),
        (0, 1, "color", (0, 0)),
        (1, 0, "color", (0, 0)),
        (1, 1, "size", (0, 0)),
    ],
)
def test_only_a_true_image_of_an_absent_rival_is_mixed(truth, new, attribute, ends):
    strategy, seen = STRATEGIES["replay"](MemorySettings(mix=0.25, draw=500)), []
    offer(strategy.buffer, [0], [[truth]])
    strategy.before_lesson(None, lesson_after(1, [new], [[8.0]], attribute))
    network = Doubling()
    network.register_forward_pre_hook(lambda _, given: seen.extend(given[0].ravel().tolist()))
    strategy.extra_loss(network, np.random.default_rng(0))
    assert (min(seen), max(seen)) == pytest.approx(ends, abs=0.05)


def test_the_loss_of_der_by_hand():
    strategy = STRATEGIES["der++"](MemorySettings(alpha=0.5, beta=0.25, **PLAIN))
    offer(strategy.buffer, [0, 0.5], [[1], [0]], outputs=lambda inputs: 0.9 - 1.4 * inputs)
    # The logits are 0 and 1, so the outputs are 0.5 and 0.7311.
    outputs = ((0.5 - 0.9) ** 2 + (0.7311 - 0.2) ** 2) / 2
    labels = -(np.log(0.5) + np.log(1 - 0.7311)) / 2
    loss = strategy.extra_loss(Doubling(), np.random.default_rng(0))
    assert float(loss) == pytest.approx(0.5 * outputs + 0.25 * labels, abs=1e-3)


def test_der_draws_twice_and_separately():
    strategy, seen = STRATEGIES["der++"](MemorySettings(draw=8, **PLAIN)), []
    offer(strategy.buffer, range(500))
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
    # From their texts, these few words are not forgotten in any sequence.
    given = {"steps": 100} | ({} if name == "orthogonal" else {"text_start": 0})
    plain = taught_in_sequence(name, strategy="sequential", **given)
    replayed = taught_in_sequence(name, strategy="der++", memory={"buffer": 40}, **given)
    truth = TEST.labels.only(plain.vocabulary).truth == YES
    accuracies = [((x.log_odds(TEST.features) > 0) == truth).mean() for x in (plain, replayed)]
    assert accuracies[0] < accuracies[1] > 0.95
    assert len(replayed.trainer.strategy.buffer) == 40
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


def test_the_hooks_come_in_order_and_see_the_batch(monkeypatch):
    calls = []

    class Watching(Strategy):
        name = "watching"

        def before_lesson(self, network, lesson):
            calls.append(("before", len(lesson.earlier), lesson.tasks))

        def batch_losses(self, network, batch):
            calls.append(("batch", batch.tasks.tolist()))
            return super().batch_losses(network, batch)

        def after_lesson(self, network, lesson, seed):
            calls.append(("after", lesson.truth().nansum(dim=0).tolist()))

    monkeypatch.setitem(STRATEGIES._entries, "watching", Watching)
    lessons = [Lesson([word], TRAIN) for word in TRAIN.labels.vocabulary.attributes["color"][:2]]
    taught_in_sequence("orthogonal", lessons, steps=1, strategy="watching")
    assert calls == [
        *[("before", 0, [0]), ("batch", [0]), ("after", [32])],
        *[("before", 1, [1]), ("batch", [1]), ("after", [0, 32])],
    ]


@pytest.mark.parametrize("strategy", ["er-ace", "even-replay", "lwf"])
@pytest.mark.parametrize("name", ["heads", *SHARED])
def test_every_strategy_trains_every_network(name, strategy):
    scores = taught_in_sequence(name, steps=2, strategy=strategy).scores(TEST.features)
    assert np.isfinite(scores).all()
    plain = taught_in_sequence(name, steps=2, strategy="sequential").scores(TEST.features)
    assert name == "heads" or not np.allclose(scores, plain)


def test_even_replay_keeps_each_values_mean_and_their_shared_scatter():
    colours, halves = TRAIN.labels.vocabulary.attributes["color"], np.arange(len(TRAIN)) % 5 < 2
    lessons = [Lesson(colours, TRAIN.take(rows)) for rows in (halves, ~halves)]
    learner = taught_in_sequence("orthogonal", lessons, strategy="even-replay")
    inputs, values = learner._inputs(TRAIN.features).numpy(), TRAIN.labels.values("color")
    means = np.array([inputs[values == each].mean(axis=0) for each in range(3)])
    restored = type(learner).from_tree(learner.to_tree())
    [[_, (_, counts, found, scatter)]] = restored.trainer.strategy.state()["statistics"]
    offsets = inputs - means[values]
    assert counts.tolist() == [32] * 3
    np.testing.assert_allclose(found, means, atol=1e-4)
    np.testing.assert_allclose(scatter, offsets.T @ offsets, atol=1e-2)


def test_statistics_alone_keep_classes_that_a_plain_sequence_forgets():
    rng, classes = np.random.default_rng(0), np.arange(800) % 20
    features = rng.normal(size=(20, 40))[classes] + rng.normal(size=(800, 40))
    every = examples_from_arrays(features, [f"c{each:02}" for each in classes])
    train, test = every.take(np.arange(600)), every.take(np.arange(600, 800))
    lessons, right = make_class_lessons(train, 4), {}
    for strategy in ("sequential", "even-replay"):
        given = {"strategy": strategy, "memory": {"buffer": 0}}
        learner = taught_in_sequence("orthogonal", lessons, steps=80, **given)
        best = learner.scores(test.features).argmax(axis=1)
        right[strategy] = np.mean(test.labels.only(learner.vocabulary).values("label") == best)
    assert right["sequential"] < right["even-replay"] > 0.95


@pytest.mark.parametrize("scenario", ["disjoint", "separate-attributes"])
@pytest.mark.parametrize("seed", range(4))
def test_these_scenarios_put_each_image_in_one_lesson_and_teach_every_word(scenario, seed):
    examples = synthetic(2, 0, world={"color": [*"rgb"], "kind": [*"uvwxy"]})
    examples = examples.take(examples.labels.values("color") >= examples.labels.values("kind") - 2)
    lessons = scenarios.word_lessons(scenario, examples, np.random.default_rng(seed))
    rows = np.vstack([each.examples.features["final"] for each in lessons])
    assert len(lessons) == 2
    assert len(rows) == len(np.unique(rows, axis=0)) == len(examples)
    assert {w for each in lessons for w in each.formulas} == {*examples.labels.vocabulary}
    assert len(taught_in_sequence("orthogonal", lessons, steps=1).vocabulary) == 8
