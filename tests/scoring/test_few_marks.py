"""What makes a lesson of a few marks quick and sound."""

from dataclasses import replace

import numpy as np

from comparelearn.arrays import project_unit_rows, row_lengths, unit_rows
from comparelearn.data.labels import Examples, Labels
from comparelearn.engine.teach.quality import cross_validate
from comparelearn.engine.teach.suggestions import spread_out
from comparelearn.learners import LEARNERS, Model
from comparelearn.logic import NO, YES, Concept, Vocabulary
from comparelearn.scoring.subspace import Subspace
from tests.drawings import synthetic

WANTED = Concept("wanted", "wanted")


def marked(examples, holds):
    labels = Labels(Vocabulary([WANTED]), np.where(holds, YES, NO)[:, None])
    return Examples(examples.features, labels, synthetic(8, seed=9, noise=3).features)


def test_products_that_make_no_unit_rows_equal_those_that_do():
    rng = np.random.default_rng(0)
    vectors, matrix = 7 * rng.normal(size=(50, 20)), rng.normal(size=(20, 3))
    points = unit_rows(vectors)
    np.testing.assert_allclose(project_unit_rows(vectors, matrix), points @ matrix, atol=1e-5)
    subspace = Subspace(points.mean(axis=0), np.linalg.qr(matrix).Q.T, 1.0)
    residues = np.linalg.lstsq(matrix, (points - subspace.centre).T)[1]
    np.testing.assert_allclose(
        subspace.distances(vectors, row_lengths(vectors)), residues, atol=1e-5
    )


def test_a_few_likes_among_many_unlikes_still_pass_the_threshold():
    train, test = synthetic(4, seed=0, noise=3), synthetic(20, seed=1, noise=3)
    examples = marked(train, np.arange(len(train)) % 12 == 0)
    chances = Model.fit(LEARNERS["discriminant"](), examples).outcomes(examples.features)
    np.testing.assert_array_equal(chances["wanted"][:, 0] > 0.5, examples.labels.of(WANTED) == YES)
    found = Model.fit(LEARNERS["discriminant"](), examples).outcomes(test.features)["wanted"][:, 0]
    assert (found[np.arange(len(test)) % 12 != 0] > 0.5).mean() < 0.1


def test_the_estimate_tells_a_concept_from_noise_and_waits_for_enough_marks():
    images = synthetic(4, seed=0, noise=1, layers=["final"])
    red = images.labels.of(Concept("color", "red")) == YES
    examples = replace(marked(images, red), collection=images.features)
    assert cross_validate(examples, WANTED).balanced_accuracy > 0.9
    noise = marked(images, np.random.default_rng(0).permutation(red)).labels
    assert cross_validate(replace(examples, labels=noise), WANTED).balanced_accuracy < 0.65
    assert cross_validate(examples.take(np.arange(12)), WANTED) is None  # Four likes.


def test_a_round_has_no_twins():
    twins = np.repeat(np.eye(4), 3, axis=0) + 0.01 * np.random.default_rng(0).normal(size=(12, 4))
    assert (spread_out(twins, 4) // 3).tolist() == [0, 1, 2, 3]
