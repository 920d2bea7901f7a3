"""Turn a learner's scores into probabilities."""

import itertools
from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.special

from comparelearn.arrays import Bools, Floats, Ints, log_sum_exp
from comparelearn.data.labels import Examples
from comparelearn.logic import UNKNOWN, YES, Vocabulary
from comparelearn.utils.parallel import batched

_NUMBERS_AT_ONCE = 65_536
# Probabilities are stored in single precision, where a smaller one would become 0 and tie.
_SMALLEST = 1e-36


@dataclass(frozen=True)
class Calibration:
    """`scale * score + bias` is a concept's log-odds against "none of these"."""

    scale: Floats
    """(concepts,)"""
    bias: Floats
    exhaustive: list[str]
    """Attributes of which every familiar image has a value. Only differences matter there."""

    @classmethod
    def fit(cls, scores: Floats, examples: Examples, balanced: bool = False) -> "Calibration":
        """Platt scaling of each concept, from the (images, concepts) scores of the examples."""
        labels = examples.labels
        lines = [
            fit_platt(column[truth != UNKNOWN], truth[truth != UNKNOWN] == YES, balanced)
            for column, truth in zip(scores.T, labels.truth.T, strict=True)
        ]
        scale, bias = np.array(lines).T
        exhaustive = [name for name in labels.vocabulary.attributes if examples.is_exhaustive(name)]
        return cls(scale, bias, exhaustive)

    def log_odds(self, scores: Floats) -> Floats:
        return scores * self.scale + self.bias

    def outcomes(self, scores: Floats, vocabulary: Vocabulary) -> dict[str, Floats]:
        """Attribute -> (images, values + 1) probabilities; the last is "none of these"."""
        log_odds, tables = self.log_odds(scores).T, dict[str, Floats]()
        step = max(1, _NUMBERS_AT_ONCE // max(1, len(scores)))
        for (values, is_exhaustive), alike in itertools.groupby(
            vocabulary.attributes, lambda n: (len(vocabulary.attributes[n]), n in self.exhaustive)
        ):
            for names in batched(alike, 1 + step // values):
                first = vocabulary.columns(names[0]).start
                own = log_odds[first : first + len(names) * values]
                # With a row for each value, numpy's inner loops run over the images.
                odds = np.empty((len(names), values + 1, len(scores)))
                odds[:, :-1] = own.reshape(len(names), values, len(scores))
                odds[:, -1] = -np.inf if is_exhaustive else 0.0
                odds -= odds.max(axis=1, keepdims=True)
                np.exp(odds, out=odds)
                odds /= odds.sum(axis=1, keepdims=True)
                tables.update(zip(names, np.maximum(odds, _SMALLEST, out=odds).mT, strict=True))
        return tables


def fit_platt(
    scores: Floats, truth: Bools, balanced: bool = False, distinct: float = np.inf
) -> tuple[float, float]:
    """The scale and bias that make `scores` log-odds of `truth`. Both are (examples,).

    Platt's softened targets keep a few examples from claiming certainty. The scale stays positive,
    so that calibration never reverses a ranking. `balanced` weighs true and false alike, for
    examples whose proportions say nothing of how common the concept is. Where the scores repeat
    images, `distinct` is their number.
    """
    centre, spread = float(scores.mean()), float(scores.std()) or 1.0
    standard = (scores.astype(np.float64) - centre) / spread
    yes, no = np.array([truth.sum(), (~truth).sum()]) * min(1, distinct / len(truth))
    targets = np.where(truth, (yes + 1) / (yes + 2), 1 / (no + 2))
    weights = np.where(truth, no, yes) + 1 if balanced else np.ones(len(truth))
    weights = weights / weights.sum()

    def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
        logits = line[0] * standard + line[1]
        errors = weights * (scipy.special.expit(logits) - targets)
        loss = weights @ (np.logaddexp(0, logits) - targets * logits)
        return loss, np.array([errors @ standard, errors.sum()])

    bounds = [(0.05, None), (None, None)]
    slope, offset = scipy.optimize.minimize(loss_and_gradient, [1, 0], jac=True, bounds=bounds).x
    return slope / spread, offset - slope * centre / spread


def fit_temperature(scores: Floats, classes: Ints, log_priors: Floats) -> float:
    """The scale that makes `softmax(scale * scores + log_priors)` fit the true classes.

    `scores` is (examples, classes). The targets are softened as in Platt scaling.
    """
    centred = scores - scores.mean(axis=1, keepdims=True)
    spread = float(centred.std()) or 1.0
    doubt = 1 / (len(classes) + 2)

    def loss(log_scale: float) -> float:
        logits = np.exp(log_scale) / spread * centred + log_priors
        true, total = logits[np.arange(len(classes)), classes], log_sum_exp(logits)
        return float(total.mean() - (1 - doubt) * true.mean() - doubt * logits.mean())

    return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-3, 5)).x) / spread)
