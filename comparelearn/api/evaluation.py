"""Measure a learner's MAR and LPR on examples, among the concepts that it has been taught."""

from typing import Any

import numpy as np

from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError
from comparelearn.learners import Learner
from comparelearn.logic import YES, Vocabulary, families
from comparelearn.metrics.evaluation import Evaluator


def evaluate(learner: Learner, examples: Examples, whole_formulas: bool) -> dict[str, Any]:
    words_taught = len(learner.vocabulary) > 0
    examples = _under(learner.vocabulary if words_taught else examples.labels.vocabulary, examples)
    evaluator = Evaluator(examples.labels)
    measured: dict[str, Any] = {"images": len(examples)}
    if words_taught:
        outcomes = learner.outcomes(examples.features)
        measured["mar"] = evaluator.composed_mar(outcomes)
        if not whole_formulas:
            return measured | {"lpr": evaluator.composed_lpr(outcomes)}
    formulas = families.patterns(evaluator.words)
    scores = learner.formula_scores(examples.features, formulas) + learner.formula_priors(formulas)
    return measured | {"lpr": evaluator.lpr(scores)}


def _under(taught: Vocabulary, examples: Examples) -> Examples:
    """Relabel the examples, under the taught attributes that they have labels for. Those with an
    unknown or an untaught value are left out."""
    labels = examples.labels
    if not (shared := [name for name in taught.attributes if name in labels.vocabulary.attributes]):
        raise ComparelearnError(f"The examples have no labels for {', '.join(taught.attributes)}.")
    taught = taught.only(shared)
    usable = np.all([labels.values(name) >= 0 for name in taught.attributes], axis=0)
    for concept in labels.vocabulary.only(taught.attributes):
        if concept not in taught:
            usable &= labels.of(concept) != YES
    if not usable.any():
        raise ComparelearnError("No example has a taught value for each of the taught attributes.")
    return Examples(examples.features, labels.under(taught)).take(usable)
