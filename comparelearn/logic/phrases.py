"""The probability of free text, from its cosine with an image."""

from comparelearn.arrays import Floats

PROMPT = "a photo of {}"

# A logistic curve, fitted by benchmarks/free_text.py on the default backbone.
MIDPOINT = 0.238
SLOPE = 128.0


def phrase_log_odds(cosines: Floats) -> Floats:
    return SLOPE * (cosines - MIDPOINT)
