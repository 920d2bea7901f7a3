"""Score probabilities against labels: MAR, LPR and retrieval."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from comparelearn import metrics
from comparelearn.arrays import Bools, Floats
from comparelearn.data.labels import Labels
from comparelearn.errors import ComparelearnError
from comparelearn.logic import YES, Circuit, Formula, Not, Or, Vocabulary, families

MAX_EVALUATION_CELLS = 100_000_000
"""Images times formulas."""
MAX_EVALUATION_FORMULAS = 50_000

_OPERATORS = ("not", "and", "or")


class Evaluator:
    """Computes MAR, LPR, retrieval mAP and calibration error on fully labelled images."""

    def __init__(self, labels: Labels, words: list[list[Formula]] | None = None) -> None:
        self.labels = labels
        self.words = words or values_of(labels)
        """For each attribute, its values."""
        sizes = [len(values) for values in self.words]
        formulas = sum(sizes) + 2 * sum(a * b for a, b in itertools.combinations(sizes, 2))
        if formulas > min(MAX_EVALUATION_FORMULAS, MAX_EVALUATION_CELLS // max(1, len(labels))):
            raise ComparelearnError(
                f"Cannot evaluate {formulas:,} formulas on {len(labels):,} images. The limit is "
                f"{MAX_EVALUATION_FORMULAS:,} formulas, and {MAX_EVALUATION_CELLS:,} for images "
                "times formulas. Use fewer attributes or fewer images."
            )

    def truth(self, formulas: Sequence[Formula]) -> Bools:
        """-> (images, formulas): whether each formula is true of each image."""
        return np.column_stack([self.labels.of(formula) == YES for formula in formulas])

    def mar(self, scores: Floats) -> dict[str, float]:
        """MAR by attribute, from (images, words) scores in the order of `words`."""
        owners = zip(self.labels.vocabulary.attributes, self.words, strict=True)
        attributes = [attribute for attribute, values in owners for _ in values]
        truth = self.truth(list(itertools.chain(*self.words)))
        return metrics.multi_attribute_recognition(scores, truth, attributes)

    def lpr(self, scores: Floats, k: int | None = None) -> dict[str, float | None]:
        """LPR by operator, from (images, formulas) scores in the order of `families.patterns`.

        By default, k is the number of formulas that are true of an image.
        """
        formulas = families.patterns(self.words)
        truth = self.truth(formulas)
        k = k or max(1, int(truth[0].sum()))
        operators = [*map(families.operator, formulas)]
        shares = metrics.logical_pattern_recognition(scores, truth, operators, k)
        return {"k": k, "total": shares["total"]} | {name: shares.get(name) for name in _OPERATORS}

    def composed_mar(self, outcomes: Mapping[str, Floats]) -> dict[str, float]:
        words = list(itertools.chain(*self.words))
        return self.mar(compose(words, outcomes, self.labels.vocabulary))

    def composed_lpr(self, outcomes: Mapping[str, Floats]) -> dict[str, float | None]:
        return self.lpr(compose(families.patterns(self.words), outcomes, self.labels.vocabulary))

    def retrieval(self, outcomes: Mapping[str, Floats]) -> dict[str, float | None]:
        """The mean average precision of the two-word queries."""
        queries = families.two_word_queries(self.words)
        scores = compose(queries, outcomes, self.labels.vocabulary)
        return {"map": metrics.mean_average_precision(scores, self.truth(queries))}

    def calibration_error(self, outcomes: Mapping[str, Floats]) -> float:
        """The expected calibration error, over every pair of an image and a concept."""
        vocabulary = self.labels.vocabulary
        chances = np.hstack([outcomes[attribute][:, :-1] for attribute in vocabulary.attributes])
        return metrics.calibration_error(chances, self.truth(vocabulary.concepts))


def values_of(labels: Labels) -> list[list[Formula]]:
    """List each attribute's values, with "none of these" if some image has none.

    That makes the "no" of a yes-or-no concept an answer like any other.
    """
    words: list[list[Formula]] = []
    for attribute, concepts in labels.vocabulary.attributes.items():
        none = Not(Or(tuple(concepts)) if len(concepts) > 1 else concepts[0])
        has_none = (labels.values(attribute) == len(concepts)).any()
        words.append([*concepts, none] if has_none else [*concepts])
    return words


def compose(
    formulas: Sequence[Formula], outcomes: Mapping[str, Floats], vocabulary: Vocabulary
) -> Floats:
    """-> (images, formulas) exact log-odds, from each attribute's probabilities."""
    return np.column_stack(
        [Circuit(formula, vocabulary).log_odds(outcomes) for formula in formulas]
    )
