import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, recall_score

from comparelearn import metrics
from comparelearn.data.labels import Labels
from comparelearn.logic import NO, YES, Vocabulary, families
from comparelearn.metrics import continual
from comparelearn.metrics.evaluation import Evaluator
from tests.drawings import synthetic

ATTRIBUTES = ["color", "color", "shape", "shape"]


def test_mar_takes_the_top_words_from_the_whole_vocabulary():
    truth = np.array([[1, 0, 1, 0]] * 4, bool)
    scores = np.array(
        [
            [9, 1, 8, 2],  # both right
            [8, 9, 2, 1],  # two colours crowd the shape out
            [1, 9, 2, 8],  # both wrong
            [5, 1, 5, 1],  # the two true words tie, and both fit
        ]
    )
    mar = metrics.multi_attribute_recognition(scores, truth, ATTRIBUTES)
    assert mar == {"color": 0.75, "shape": 0.5, "all": 0.5}


def test_lpr_by_hand():
    operators = ["not", "not", "and", "or", "or"]
    scores = np.array([[5, 1, 4, 3, 2], [1, 5, 2, 4, 3]])
    truth = np.array([[1, 0, 0, 1, 1], [1, 0, 0, 1, 1]], bool)
    lpr = metrics.logical_pattern_recognition(scores, truth, operators, k=3)
    assert lpr == {"total": pytest.approx(4 / 6), "not": 0.5, "and": 0.0, "or": 1.0}
    assert metrics.logical_pattern_recognition(scores, truth, operators, k=1)["and"] is None


def test_average_precision_by_hand():
    scores = np.array([[4, 1], [3, 2], [2, 3], [1, 4]])
    relevant = np.array([[1, 0], [0, 0], [1, 0], [0, 0]], bool)
    assert metrics.mean_average_precision(scores, relevant) == pytest.approx((1 + 2 / 3) / 2)
    assert metrics.mean_average_precision(scores[:, 1:], relevant[:, 1:]) is None


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_ties_never_favour_the_truth(order):
    flat, truth = np.zeros((1, 4)), np.array([[1, 0, 1, 0]], bool)[:, order]
    assert metrics.multi_attribute_recognition(flat, truth, ATTRIBUTES)["color"] == 0
    assert metrics.logical_pattern_recognition(flat, truth, ["or"] * 4, k=2)["total"] == 0
    assert metrics.average_precision(flat[0], truth[0]) == pytest.approx((1 / 3 + 2 / 4) / 2)


@given(st.integers(0, 1000))
def test_average_precision_agrees_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, relevant = rng.normal(size=30), rng.permutation(30) <= rng.integers(29)
    expected = average_precision_score(relevant, scores)
    assert metrics.average_precision(scores, relevant) == pytest.approx(expected)


def test_calibration_error_by_hand():
    chances, truth = np.array([0.95, 0.95, 0.25, 0.25]), np.array([1, 1, 1, 0], bool)
    assert metrics.calibration_error(chances, truth) == pytest.approx((0.05 + 0.25) / 2)


@pytest.mark.parametrize(
    ("sizes", "formulas", "k"), [((8, 4, 11), 351, 66), ((3, 3, 3, 3), 120, 44), ((3,), 3, 2)]
)
def test_a_perfect_learner_scores_one_for_any_number_of_attributes(sizes, formulas, k):
    world = {f"a{n}": [f"a{n}-{value}" for value in range(size)] for n, size in enumerate(sizes)}
    labels = synthetic(1, 0, world=world).labels
    perfect = {name: np.eye(len(world[name]) + 1)[labels.values(name)] for name in world}
    evaluator = Evaluator(labels)
    assert len(families.patterns(evaluator.words)) == formulas
    assert set(evaluator.composed_mar(perfect).values()) == {1.0}
    assert evaluator.composed_lpr(perfect).items() >= {"k": k, "total": 1.0, "not": 1.0}.items()
    assert evaluator.retrieval(perfect) == {"map": 1.0}


def test_the_no_of_a_single_concept_is_an_answer_too():
    evaluator = Evaluator(
        Labels(Vocabulary.of(rusty=["rusty"]), np.array([[YES], [NO], [NO], [NO]]))
    )
    says_yes_twice = {"rusty": np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.1, 0.9]])}
    assert evaluator.composed_mar(says_yes_twice) == {"rusty": 0.75, "all": 0.75}


def test_value_accuracy_is_each_values_recall_and_a_tie_is_wrong():
    rng = np.random.default_rng(0)
    scores, values = rng.random((60, 4)), rng.integers(3, size=60)
    shares = continual.value_accuracy(scores, np.eye(4, dtype=bool)[values])
    recalls = recall_score(values, scores.argmax(axis=1), labels=[0, 1, 2], average=None)
    np.testing.assert_allclose(shares, [*recalls, np.nan])
    assert continual.value_accuracy(np.ones((2, 2)), np.eye(2, dtype=bool)).tolist() == [0, 0]
    assert np.isnan(continual.value_accuracy(np.ones((2, 1)), np.ones((2, 1), bool))).all()


def test_value_forgetting_by_hand():
    accuracies = np.array([[None] * 3, [1, 0.5, None], [0.8, 0.9, None], [0, 0.7, 1]], float)
    assert continual.value_forgetting(accuracies) == pytest.approx((1 + 0.2) / 2)
    assert continual.value_forgetting(accuracies[:2]) is None
    assert continual.value_forgetting(accuracies[3:]) is None
