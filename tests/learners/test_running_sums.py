import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import normalize

from comparelearn import ComparelearnError
from comparelearn.learners import LEARNERS
from comparelearn.logic import Not
from comparelearn.training.lessons import Lesson
from comparelearn.training.scenarios import class_lesson
from tests.drawings import synthetic

WORLD = {"kind": list("abcdef")}
TRAIN, TEST = (synthetic(20, seed, noise=4, world=WORLD) for seed in (0, 1))
KINDS = TRAIN.labels.vocabulary.concepts
STREAMS = {
    "at once": [Lesson.of(TRAIN)],
    "word by word": [Lesson([kind], TRAIN) for kind in KINDS],
    "in tasks": [class_lesson(KINDS[:2], TRAIN), class_lesson(KINDS[2:], TRAIN)],
    "in halves": [Lesson.of(TRAIN.take(half)) for half in np.split(np.arange(120), 2)],
}


def taught(name, lessons, **settings):
    learner = LEARNERS[name](LEARNERS[name].settings_type(**settings))
    for lesson in lessons:
        learner.learn(lesson)
    return learner


def answers(learner):
    best = learner.outcomes(TEST.features)["kind"].argmax(axis=1)
    assert 0.3 < (best == TEST.labels.values("kind")).mean() < 0.95  # So mistakes are compared too.
    return best.tolist()


@pytest.mark.parametrize("stream", STREAMS)
def test_the_class_means_answer_as_scikit_learns_in_any_stream(stream):
    train, test = (normalize(each.features["final"]) for each in (TRAIN, TEST))
    expected = NearestCentroid().fit(train, TRAIN.labels.values("kind")).predict(test)
    assert answers(taught("nearest-class-mean", STREAMS[stream])) == expected.tolist()


@pytest.mark.parametrize("stream", STREAMS)
def test_the_ridge_answers_as_scikit_learns_in_any_stream(stream):
    learner = taught("random-ridge", STREAMS[stream], width=100, ridge=0.3, middle_layer=False)
    train, test = (
        np.maximum(normalize(each.features["final"]) @ learner.state()["projection"], 0)
        for each in (TRAIN, TEST)
    )
    ridge = RidgeClassifier(0.3 * np.square(train).sum() / 100, fit_intercept=False)
    assert answers(learner) == ridge.fit(train, TRAIN.labels.values("kind")).predict(test).tolist()


@pytest.mark.parametrize("name", ["nearest-class-mean", "random-ridge"])
def test_what_the_sums_cannot_learn_is_refused(name):
    first, second = STREAMS["in tasks"]
    learner = taught(name, [first])
    with pytest.raises(ComparelearnError, match="words, not whole formulas"):
        learner.learn(Lesson([Not(KINDS[0])], TRAIN))
    with pytest.raises(ComparelearnError, match="no example of which 'f' is true"):
        taught(name, [Lesson(KINDS[-2:], TRAIN.take(TRAIN.labels.values("kind") < 5))])
    learner.forget_training()
    with pytest.raises(ComparelearnError, match="without its sums"):
        learner.learn(second)
