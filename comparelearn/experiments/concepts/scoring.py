"""Measure a taught learner on one split."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from comparelearn import metrics
from comparelearn.arrays import Floats
from comparelearn.data.labels import Examples
from comparelearn.learners import Learner
from comparelearn.learners.baselines import ZeroShot
from comparelearn.logic import Concept, Formula, families
from comparelearn.metrics.evaluation import Evaluator, compose

_LONG_FORMULAS = 200
_MAX_K = 200


class SplitScorer:
    def __init__(self, learner: Learner, split: Examples, words: list[list[Formula]]) -> None:
        """`words` are the training images', so that every split is asked the same formulas."""
        self._learner = learner
        self._features = split.features
        self._vocabulary = split.labels.vocabulary
        self._evaluator = Evaluator(split.labels, words)
        self._patterns = families.patterns(words)
        self.outcomes = self._outcomes() if len(learner.vocabulary) else {}

    def score(
        self, ranking: str, withheld: Sequence[Formula], long_formulas: bool
    ) -> dict[str, Any]:
        """-> this split's entry in results.json."""
        measured: dict[str, Any] = {}
        if self.outcomes:
            words = list(itertools.chain(*self._evaluator.words))
            scores = self._composed(words) if ranking == "composed" else self._raw(words)
            measured |= {"mar": self._evaluator.mar(scores), "confusion": self._confusion(scores)}
        answer = self._whole if ranking == "formulas" else self._composed
        scores = answer(self._patterns)
        measured |= {"lpr": self._evaluator.lpr(scores), "lpr_by_k": self._lpr_by_k(scores)}
        measured["lpr_chance"] = self._chance()
        if withheld:
            columns = [self._patterns.index(formula) for formula in withheld]
            measured["lpr_withheld"] = self._own_k(scores[:, columns], withheld)
        if long_formulas and (ranking != "formulas" or isinstance(self._learner, ZeroShot)):
            sizes = [size for size in (3, 4) if len(self._vocabulary.attributes) > 1]
            asked = {n: families.nested(self._evaluator.words, n, _LONG_FORMULAS) for n in sizes}
            measured["long_formulas"] = {
                str(n): self._own_k(answer(f), f) for n, f in asked.items()
            }
        return measured

    def _outcomes(self) -> dict[str, Floats]:
        """The probabilities, reordered from the order of teaching to the split's vocabulary."""
        outcomes = self._learner.outcomes(self._features)
        taught = self._learner.vocabulary.attributes
        return {
            name: outcomes[name][:, [*map(taught[name].index, concepts), -1]]
            for name, concepts in self._vocabulary.attributes.items()
        }

    def _composed(self, formulas: Sequence[Formula]) -> Floats:
        return compose(formulas, self.outcomes, self._vocabulary)

    def _whole(self, formulas: Sequence[Formula]) -> Floats:
        scores = self._learner.formula_scores(self._features, formulas)
        return scores + self._learner.formula_priors(formulas)

    def _raw(self, words: Sequence[Formula]) -> Floats:
        if not all(isinstance(word, Concept) for word in words):  # A "no" has no raw score.
            return self._composed(words)
        columns = [self._learner.vocabulary.column(word) for word in self._vocabulary]
        return self._learner.scores(self._features)[:, columns]

    def _confusion(self, scores: Floats) -> dict[str, list[list[int]]]:
        """For each attribute, how many images of each word (rows) got each word as their best."""
        tables, start = {}, 0
        for name, words in zip(self._vocabulary.attributes, self._evaluator.words, strict=True):
            counts = np.zeros((len(words), len(words)), int)
            best = scores[:, start : start + len(words)].argmax(axis=1)
            np.add.at(counts, (self._evaluator.labels.values(name), best), 1)
            tables[name], start = counts.tolist(), start + len(words)
        return tables

    def _lpr_by_k(self, scores: Floats) -> dict[str, list[float | None]]:
        truth = self._evaluator.truth(self._patterns)
        operators = [*map(families.operator, self._patterns)]
        curves = metrics.logical_pattern_curves(scores, truth, operators)
        return {name: curve[: min(_MAX_K, truth[0].sum())] for name, curve in curves.items()}

    def _chance(self) -> dict[str, float]:
        true = self._evaluator.truth(self._patterns).mean(axis=0)
        operators = np.array([*map(families.operator, self._patterns)])
        by_operator = {str(name): float(true[operators == name].mean()) for name in set(operators)}
        return {"total": float(true.mean()), **dict(sorted(by_operator.items()))}

    def _own_k(self, scores: Floats, formulas: Sequence[Formula]) -> dict[str, float | None]:
        """LPR among some formulas, where k is the number of them that are true of each image."""
        truth = self._evaluator.truth(formulas)
        return {
            "formulas": len(formulas),
            "total": metrics.precision_at_own_k(scores, truth),
            "map": metrics.mean_average_precision(scores, truth),
            "chance": float(truth.mean()),
        }
