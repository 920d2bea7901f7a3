"""The probability of free text, from its cosine with an image."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Floats, unit_rows
from comparelearn.logic.prompts import phrase_prompts
from comparelearn.logic.reference_words import NONSENSE, NOUNS


class PhraseCurve(NamedTuple):
    """A logistic curve."""

    midpoint: float
    slope: float

    def log_odds(self, cosines: Floats) -> Floats:
        return self.slope * (cosines - self.midpoint)


# Both are fitted by benchmarks/free_text.py.
CLIP_CURVE = PhraseCurve(midpoint=0.238, slope=128.0)
_SIGMOID_OFFSET = 8.0


def sigmoid_curve(scale: float, bias: float) -> PhraseCurve:
    """For a model that was trained with a sigmoid loss, from its own scale and bias.

    Those give the chance that a text is the image's one caption among thousands. A text is
    merely true of an image far more often.
    """
    return PhraseCurve(midpoint=-(bias + _SIGMOID_OFFSET) / scale, slope=scale)


def reference_vectors(encode_texts: Callable[[Sequence[str]], Floats]) -> Floats:
    """-> (2, width): the mean embeddings of everyday nouns and of nonsense."""
    return np.stack([_embed(encode_texts, words).mean(axis=0) for words in (NOUNS, NONSENSE)])


def _embed(encode_texts: Callable[[Sequence[str]], Floats], texts: Sequence[str]) -> Floats:
    """-> (texts, width): the mean over each text's prompts, at unit length."""
    vectors = unit_rows(encode_texts([each for text in texts for each in phrase_prompts(text)]))
    return unit_rows(vectors.reshape(len(texts), -1, vectors.shape[1]).mean(axis=1))
