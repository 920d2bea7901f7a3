import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from comparelearn import ComparelearnError, ConceptClassifier
from tests import drawings

QUICK = {"rounds": 1, "steps": 30}


def blobs(classes, seed, each=30):
    centres = 4 * np.random.default_rng(0).normal(size=(10, 12))
    y = np.repeat(classes, each)
    return centres[y] + np.random.default_rng(seed).normal(size=(len(y), 12)), y


def table_of(examples):
    labels = examples.labels
    columns = {
        name: [words[value].word for value in labels.values(name)]
        for name, words in labels.vocabulary.attributes.items()
    }
    return examples.features["final"], pd.DataFrame(columns)


@parametrize_with_checks([ConceptClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_importing_the_package_imports_neither_scikit_learn_nor_torch():
    code = "import sys, comparelearn; print({'sklearn', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_digits_by_the_default_learner():
    assert cross_val_score(ConceptClassifier(), *load_digits(return_X_y=True)).mean() >= 0.88


@pytest.mark.slow
def test_digits_word_by_word_under_replay():
    classifier = ConceptClassifier(learner="orthogonal", strategy="der++")
    assert cross_val_score(classifier, *load_digits(return_X_y=True)).mean() >= 0.85


@pytest.mark.parametrize(
    ("learner", "unit"),
    [("discriminant", 1e-9), ("discriminant", 1e60), ("linear", 1.0), ("orthogonal", 1.0)],
)
def test_classes_that_differ_only_in_length_are_told_apart(learner, unit):
    lengths = np.r_[np.linspace(1, 2, 20), np.linspace(4, 5, 20)][:, None] * unit
    y = np.repeat(["short", "long"], 20)
    for rows in (lengths, lengths * [1, 2, 0]):
        assert ConceptClassifier(learner).fit(rows, y).score(rows, y) == 1


def test_with_normalize_only_the_direction_counts():
    rows, y = blobs([0, 1, 2], 0)
    classifier = ConceptClassifier(normalize=True).fit(rows, y)
    np.testing.assert_allclose(
        classifier.predict_proba(8 * rows), classifier.predict_proba(rows), atol=1e-6
    )


def test_constant_features_give_the_classes_shares():
    classifier = ConceptClassifier().fit(np.ones((8, 3)), [0] * 6 + [1] * 2)
    np.testing.assert_allclose(classifier.predict_proba(np.ones((1, 3))), [[0.75, 0.25]], atol=0.01)


def test_classes_keep_their_spelling_and_their_order():
    rows, y = blobs([0, 1, 2], 0)
    for classes in (np.array(["A", "a", ""]), np.array([10, 9, -1])):
        classifier = ConceptClassifier().fit(rows, classes[y])
        assert classifier.classes_.tolist() == sorted(classes.tolist())
        best = classifier.classes_[classifier.predict_proba(rows).argmax(axis=1)]
        assert (best == classes[y]).all()


def test_a_table_has_an_answer_for_each_column():
    rows, table = table_of(drawings.synthetic(4, 0))
    table = table.assign(shape=(table["shape"] == "cube").astype(int), same="x")
    classifier = ConceptClassifier().fit(rows, table)
    assert [each.shape[1] for each in classifier.predict_proba(rows)] == [3, 2, 2, 1]
    assert classifier.predict(rows).tolist() == table.to_numpy().tolist()
    table.loc[:11, "fill"] = "other"
    assert classifier.score(rows, table[table.columns[::-1]]) == 0.75
    for same in (table.to_dict("list"), table.to_numpy()):
        assert classifier.fit(rows, same).predict(rows).shape == (48, 4)


def test_a_grid_search_sets_the_learner_and_its_settings():
    grid = [{"learner": ["linear"]}, {"settings": [{"shrinkage": 1.0}]}]
    search = GridSearchCV(ConceptClassifier(), grid, cv=2, error_score="raise")
    assert search.fit(*blobs([0, 1], 0)).best_score_ == 1


@pytest.mark.parametrize("tasks", [[[3, 4], [0, 1], [2, 5]], [[3], [4], [0], [1], [2], [5]]])
def test_classes_arrive_over_time(tasks):
    classifier, seen = ConceptClassifier("orthogonal", "der++"), []
    for task in tasks:
        classifier = pickle.loads(pickle.dumps(classifier.partial_fit(*blobs(task, 0))))
        seen += task
        assert classifier.classes_.tolist() == sorted(seen)
        assert classifier.score(*blobs(seen, 1)) > 0.9


def test_running_sums_give_the_class_means_in_any_batches():
    rows, y = load_digits(return_X_y=True)
    classifier = ConceptClassifier("nearest-class-mean", normalize=True)
    for batch in np.array_split(np.argsort(y, kind="stable"), 25):
        classifier.partial_fit(rows[batch], y[batch])
    expected = NearestCentroid().fit(normalize(rows), y).predict(normalize(rows))
    assert (classifier.predict(rows) == expected).all()


def test_announced_classes_have_no_probability_until_they_arrive():
    classifier = ConceptClassifier("orthogonal", settings=QUICK)
    rows, y = blobs([1, 3], 0)
    chances = classifier.partial_fit(rows, y, classes=range(4)).predict_proba(rows)
    assert (chances > 0).any(axis=0).tolist() == [False, True, False, True]
    with pytest.raises(ValueError, match="features"):
        classifier.partial_fit(rows[:, :3], y)
    with pytest.raises(ValueError, match="has the columns"):
        classifier.partial_fit(rows, {"a": y, "b": y})


def test_only_a_learner_that_continues_has_partial_fit():
    assert not hasattr(ConceptClassifier(), "partial_fit")


@pytest.mark.parametrize("learner", ["hypernet", "skills", "contrastive", "zero-shot"])
def test_a_learner_that_reads_text_asks_for_an_encoder(learner):
    rows, table = table_of(drawings.synthetic(4, 0))
    classifier = ConceptClassifier(learner, "joint")
    with pytest.raises(ComparelearnError, match="`encode_texts`"):
        classifier.fit(rows, table["color"])
    with pytest.raises(NotFittedError):
        classifier.predict(rows)
    classifier.set_params(encode_texts=drawings.text_vectors)
    assert classifier.fit(rows, table["color"]).score(rows, table["color"]) > 0.9


def test_a_backbone_reads_the_text_for_features_of_another_width(tiny_backbone):
    rows, y = blobs([0, 1], 0)
    classifier = ConceptClassifier("hypernet", "joint", backbone=tiny_backbone).fit(rows, y)
    assert pickle.loads(pickle.dumps(classifier)).score(rows, y) > 0.9
    with pytest.raises(ComparelearnError, match="width 12, and the texts 48"):
        classifier.set_params(learner="zero-shot").fit(rows, y)
