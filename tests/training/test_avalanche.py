import numpy as np
import pytest

from comparelearn.learners import LEARNERS, Resources
from comparelearn.logic import YES
from comparelearn.metrics import continual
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
        settings = kind.settings_type(strategy=strategy, rounds=1, steps=40, anneal=False)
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
