"""Predict the embeddings of a value's siblings from its own, so that one text is enough.

The embeddings of every usual value on some nouns ship with a backbone whose text tower is slow. A
ridge regression on those says how "wooden chair" differs from "metal chair". Numbers and shapes are
left out: counting suffers from the prediction, and it confuses "square" with "rectangular".
"""

from collections.abc import Mapping

import numpy as np

from comparelearn.arrays import Floats, unit_rows
from comparelearn.scoring.text import values
from comparelearn.scoring.text.values import Comparison

_NOUNS = """
table door box bowl jar bag shoe jacket toy canoe bridge wall floor spoon lamp statue fence cup bed
basket frame ball roof bucket hat ring pipe cabinet rabbit flower house truck
""".split()  # noqa: SIM905
_RIDGES = {"colour": 10.0, "material": 0.3}
"""A colour changes every noun alike, and so needs little more than the mean difference."""


def fixed_prompts() -> list[str]:
    """The texts whose embeddings ship."""
    firsts = values.COLOURS[0], values.MATERIALS[0]
    on_nouns = (text for value in firsts for own in _on_nouns(value) for text in own)
    return [*dict.fromkeys([*values.prompts_without_noun(), *on_nouns])]


def can_predict(comparison: Comparison, fixed: Mapping[str, Floats]) -> bool:
    return bool(comparison.value and _on_nouns(comparison.value)[0][0] in fixed)


def predicted(comparison: Comparison, own: Floats, fixed: Mapping[str, Floats]) -> Floats:
    """-> (texts, width), from the first text's embedding at unit length."""
    assert comparison.value
    known = np.array([[fixed[text] for text in each] for each in _on_nouns(comparison.value)])
    centre = known[:, 0].mean(axis=0)
    nouns, differences = known[:, 0] - centre, known - known[:, :1]
    gram = nouns @ nouns.T
    gram += _RIDGES[comparison.kind] * gram.diagonal().mean() * np.eye(len(gram), dtype=gram.dtype)
    weights = np.linalg.solve(gram, nouns @ (own - centre))
    weights += (1 - weights.sum()) / len(weights)
    return unit_rows(own + np.tensordot(weights, differences, 1))


def _on_nouns(value: str) -> list[list[str]]:
    """For each noun, the prompts of this value and of its siblings."""
    return [values.compared([value, noun], 0).texts for noun in _NOUNS]
