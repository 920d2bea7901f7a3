"""A name's linear form follows the same text as a typed phrase."""

import numpy as np
import pytest

from comparelearn.arrays import sigmoid, take
from comparelearn.scoring.discriminant.linear import Terms
from comparelearn.scoring.text.evidence import Word
from comparelearn.scoring.text.names import linear_name
from comparelearn.scoring.text.phrases import FIRST_GUESS, WORD, ScoredPhrase
from tests.scoring.test_evidence import INDEX, POOL, THINGS

CURVES = {FIRST_GUESS: [0.1, 0.2, -1], WORD: [0.05, 0.1, 0, 0, 0.3, 0.5, 0, -2]}


@pytest.mark.parametrize("layers", [["final"], ["final", "regions"]])
def test_it_passes_the_same_images_also_outside_the_sample(layers):
    thing, others = np.float32(THINGS[0]), np.float32(THINGS[1:])
    word = Word(thing[None], others, np.ones(len(others), "f"), thing, thing)
    sample, unseen = ({n: each[n] for n in layers} for each in (INDEX, take(POOL, slice(500))))
    phrase = ScoredPhrase(word, [], CURVES, sample)
    terms = Terms.of_names([linear_name(phrase, sample)], layers)
    found, typed = sigmoid(terms(unseen)[:, 0]), sigmoid(phrase.log_odds(unseen))
    assert (typed > 0.5).sum() >= 10
    assert np.mean((found > 0.5) != (typed > 0.5)) < 0.03
