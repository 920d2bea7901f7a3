import numpy as np
import pytest
import torch

from comparelearn.learners import LEARNERS, Resources
from comparelearn.logic import YES
from comparelearn.metrics import continual
from comparelearn.training.lessons import Lesson
from comparelearn.training.network import Batch
from comparelearn.training.scenarios import word_lessons
from tests.drawings import synthetic, text_vectors

TRAIN, TEST = synthetic(8, seed=0), synthetic(8, seed=1)
LESSONS = word_lessons("word-by-word", TRAIN, np.random.default_rng(0))

pytestmark = pytest.mark.slow  # Importing Avalanche alone takes many seconds.


def test_the_benchmark_has_an_experience_for_each_lesson():
    from comparelearn.training.avalanche import concept_benchmark

    stream = concept_benchmark(LESSONS, pairs=5).train_stream
    assert len(stream) == len(LESSONS)
    for sample, answer, _ in stream[2].dataset:
        (row,) = np.flatnonzero((TRAIN.features["final"] == sample[:-1].numpy()).all(axis=1))
        assert (sample[-1], answer) == (2, TRAIN.labels.of(LESSONS[2].formulas[0])[row] == YES)


def test_its_replay_and_ewc_forget_less_than_nothing_does():
    def accuracy(strategy):
        kind = LEARNERS["hypernet"]
        settings = kind.settings_type(
            strategy=strategy, rounds=1, steps=40, anneal=False, text_start=0
        )
        learner = kind(settings, Resources(0, text_vectors))
        for lesson in LESSONS:
            learner.learn(lesson)
        truth = TEST.labels.only(learner.vocabulary).truth == YES
        return continual.balanced_accuracy(learner.log_odds(TEST.features) > 0, truth).mean()

    plain = accuracy("sequential")
    assert plain < accuracy("avalanche-replay") > 0.97
    assert plain < accuracy("avalanche-ewc")


def test_our_metrics_agree_with_its_own():
    from avalanche.evaluation.metrics import BWT, Forgetting, ForwardTransfer

    matrix = np.random.default_rng(0).uniform(0.5, 0.9, (5, 5))
    np.fill_diagonal(matrix, 0.95)  # Its forgetting starts from here, and ours from the best.
    backward, forgetting, forward = BWT(), Forgetting(), ForwardTransfer()
    for lesson in range(4):
        for metric in (backward, forgetting):
            metric.update(lesson, matrix[lesson, lesson], initial=True)
            metric.update(lesson, matrix[-1, lesson])
        forward.update(lesson + 1, continual.CHANCE, initial=True)
        forward.update(lesson + 1, matrix[lesson, lesson + 1])
    ours = continual.backward_transfer, continual.forgetting, continual.forward_transfer
    for own, metric in zip(ours, (backward, forgetting, forward), strict=True):
        assert own(matrix) == pytest.approx(np.mean(list(metric.result().values())))


def after_two_colours(strategy, **settings):
    """-> its trainer, and the next lesson, which has the other two colours."""
    examples, kind = synthetic(4, 0, world={"color": [*"abcd"]}), LEARNERS["orthogonal"]
    learner = kind(kind.settings_type(strategy=strategy, steps=10, doubt=0, **settings))
    words, lessons = examples.labels.vocabulary.concepts, []
    learner.learn(Lesson(words[:2], examples))
    learner.trainer.teach = lessons.append
    learner.learn(Lesson(words[2:], examples))
    return learner.trainer, *lessons


def test_er_aces_softmax_losses_are_its_own():
    from avalanche.training.regularization import ACECriterion

    trainer, lesson = after_two_colours("er-ace")
    network, strategy, rng = trainer.network, trainer.strategy, np.random.default_rng(0)
    inputs = lesson.draw(lesson.tasks, 8, rng).inputs[:, :8]
    new = Batch(inputs, torch.tensor([2, 3]), torch.ones(2, 8))
    strategy.buffer.truth[strategy.buffer.truth == 0] = torch.nan  # It has no yes-or-no loss.
    strategy.buffer.restore(
        {
            k: v[~strategy.buffer.truth.isnan().all(dim=1)]
            for k, v in strategy.buffer.state().items()
        },
        0,
    )
    old, _ = strategy.buffer.draw(strategy.settings.draw, np.random.default_rng(1))
    ours = strategy.batch_losses(network, new).mean()
    ours = ours + strategy.extra_loss(network, np.random.default_rng(1))
    yes_or_no = sum(network.loss(network(b.inputs, b.tasks), b.truth).mean() for b in (new, old))
    logits = [network.table(each.inputs.flatten(0, 1), range(4)) for each in (new, old)]
    theirs = ACECriterion()(logits[0], new.tasks.repeat_interleave(8), logits[1], old.tasks)
    torch.testing.assert_close(ours - yes_or_no, 2 * theirs)


def test_lwfs_penalty_is_its_own():
    from avalanche.training.regularization import LearningWithoutForgetting

    trainer, lesson = after_two_colours("lwf", memory={"alpha": 0.7, "temperature": 3})
    network, batch = trainer.network, lesson.draw(lesson.tasks, 8, np.random.default_rng(0))

    def logits():  # The last is "none of these".
        return torch.nn.functional.pad(network.table(batch.inputs.flatten(0, 1), [0, 1]), (0, 1))

    trainer.strategy.before_lesson(network, lesson)
    before = logits()
    network.adapter.weight.data *= -2
    ours = trainer.strategy.batch_losses(network, batch) - network.losses(batch)[1]
    theirs = LearningWithoutForgetting(0.7, 3)._distillation_loss(logits(), before, {0, 1, 2})
    assert theirs > 0.01
    torch.testing.assert_close(ours, 0.7 * theirs.expand(2))
