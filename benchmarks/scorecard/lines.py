"""A line of the scorecard: what was measured for each query in each draw, and its summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from comparelearn import metrics
from comparelearn.arrays import Floats

THRESHOLD = 0.5
WORST_RECALL, CALIBRATION, PASSING = "worst recall", "calibration", "passing"
GAIN, HARMED = "F1 over the name", "harmed"
LOWER_IS_BETTER = CALIBRATION, PASSING, HARMED
WHOLE = ""
"""Stands for the query in a measure of a whole line."""

_HARM = 0.15
_LEAST_CALIBRATED = 0.1
"""Most probabilities are near 0 and right, and would hide the errors of the rest."""


class Answer(NamedTuple):
    """Both are (images,)."""

    scores: Floats
    """In the order of the ranking, which probabilities near 0 and 1 do not keep."""
    probabilities: Floats


class Series(NamedTuple):
    images: int
    """How many the values are shares of, such as the query's true images."""
    draws: list[float]


@dataclass
class Line:
    measures: dict[str, dict[str, Series]] = field(default_factory=dict)
    """Measure -> query -> its values."""

    def add(self, measure: str, query: str, value: float, images: int) -> None:
        series = self.measures.setdefault(measure, {}).setdefault(query, Series(int(images), []))
        series.draws.append(round(float(value), 4))

    def add_answers(self, answers: Mapping[str, tuple[Answer, Floats]]) -> None:
        """Add one draw: query -> its answer, and the truth as 1, 0 or NaN."""
        pooled = []
        for query, (answer, truth) in answers.items():
            known = ~np.isnan(truth)
            scores, chances = answer.scores[known], answer.probabilities[known]
            is_true, passes = truth[known] == 1, chances >= THRESHOLD
            true, found = is_true.sum(), (is_true & passes).sum()
            self.add("mAP", query, metrics.average_precision(scores, is_true), true)
            self.add("F1", query, 2 * found / (true + passes.sum()), true)
            self.add(WORST_RECALL, query, found / true, true)
            pooled.append(np.array([chances, is_true])[:, chances >= _LEAST_CALIBRATED])
        if pooled:
            chances, truth = np.hstack(pooled)
            error = metrics.calibration_error(chances, truth == 1) if len(truth) else 0.0
            self.add(CALIBRATION, WHOLE, error, max(1, len(truth)))

    def compare_with(self, typed: "Line") -> None:
        """Add how each word's F1 stands to that of the word alone."""
        for word, (images, draws) in self.measures.get("F1", {}).items():
            for gain in np.subtract(draws, typed.measures["F1"][word].draws[0]):
                self.add(GAIN, word, gain, images)
                self.add(HARMED, word, gain < -_HARM, images)

    def figures(self) -> dict[str, float]:
        return {name: summary(name, [*each.values()]) for name, each in self.measures.items()}


def summary(measure: str, queries: Sequence[Series]) -> float:
    """The mean over the draws of the queries' mean, or of their worst."""
    table = np.array([each.draws for each in queries])
    return float(table.min(axis=0).mean() if measure == WORST_RECALL else table.mean())
