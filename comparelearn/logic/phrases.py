"""The probability of free text, from its cosine with an image."""

from typing import NamedTuple

from comparelearn.arrays import Floats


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
