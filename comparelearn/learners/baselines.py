"""The baselines of Bao, Lattimer and Chai that need no training loop. They read the final layer.

We could not confirm their exact forms in the paper, so each is what its name usually means.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pydantic
from sklearn.linear_model import LogisticRegression

from comparelearn.arrays import FINAL, Features, Floats, Ints, unit_rows
from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError
from comparelearn.learners.base import Learner
from comparelearn.logic import UNKNOWN, YES, Concept, Formula, Vocabulary
from comparelearn.scoring.calibration import Calibration, fit_platt
from comparelearn.scoring.prompts import ZERO_SHOT_TEMPLATE, formula_prompt
from comparelearn.settings import Settings
from comparelearn.training.lessons import Lesson


class LinearMap(Learner):
    """Scores are a linear map of the unit-length embedding."""

    weights: Floats
    """(width + 1, concepts); the last row is the bias."""

    def scores(self, features: Features) -> Floats:
        return np.asarray(unit_rows(features[FINAL]) @ self.weights[:-1] + self.weights[-1])

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights}

    def restore(self, state: dict[str, Any]) -> None:
        self.weights = state["weights"]

    def narrow(self, kept: Vocabulary) -> bool:
        self.weights = self.weights[:, [self.vocabulary.column(concept) for concept in kept]]
        return True


class ZeroShotSettings(Settings):
    prompt: str = ZERO_SHOT_TEMPLATE
    """The text for a concept or a formula, which takes the place of `{}`."""
    per_value: bool = True
    """Whether a lesson with all of an attribute's values calibrates each on its own."""


class ZeroShot(LinearMap):
    """Scores by the cosine with the concept's text.

    The examples only calibrate it. Values that come in different lessons were compared with
    different images, so they share one scale and bias, and the nearest text wins in any order.
    """

    name = "zero-shot"
    settings_type = ZeroShotSettings
    continues = True

    def learn(self, lesson: Lesson) -> None:
        if len(lesson.vocabulary) < len(lesson.formulas):
            raise ComparelearnError("The learner zero-shot learns words, not whole formulas.")
        lines, exhaustive = (
            self._lines(),
            set(self.calibration.exhaustive if self.calibration else []),
        )
        self.vocabulary = Vocabulary([*self.vocabulary, *lesson.vocabulary])
        self.fit(lesson.examples)
        examples = lesson.examples.with_contrast()
        scores = self.scores(examples.features)
        for name, words in lesson.vocabulary.attributes.items():
            own = scores[:, [*map(self.vocabulary.column, words)]]
            truth = np.column_stack([*map(examples.labels.of, words)])
            known, presumed = truth != UNKNOWN, examples is not lesson.examples
            values = self.vocabulary.attributes[name]
            if self.settings.per_value and len(words) == len(values):
                for word, each, verdicts, rows in zip(words, own.T, truth.T, known.T, strict=True):
                    lines[word] = fit_platt(each[rows], verdicts[rows] == YES, presumed)
            else:
                lines |= dict.fromkeys(values, fit_platt(own[known], truth[known] == YES, presumed))
            exhaustive = exhaustive - {name} | {*filter(lesson.examples.is_exhaustive, [name])}
        scale, bias = np.array([lines[each] for each in self.vocabulary]).T
        self.calibration = Calibration(scale, bias, sorted(exhaustive))

    def fit(self, examples: Examples) -> None:
        self.layers = [FINAL]
        texts, width = (
            self.text_embeddings(self.vocabulary.concepts),
            examples.features[FINAL].shape[1],
        )
        if texts.shape[1] != width:
            raise ComparelearnError(
                "zero-shot compares images with texts, so both must come from one backbone. The "
                f"features have width {width}, and the texts {texts.shape[1]}."
            )
        self.weights = np.pad(texts.T, ((0, 1), (0, 0)))

    def formula_scores(self, features: Features, formulas: Sequence[Formula]) -> Floats:
        """The cosine with the text of the whole formula."""
        return unit_rows(features[FINAL]) @ self.text_embeddings(formulas).T

    def reads_untaught_words(self) -> bool:
        return True

    def untaught_log_odds(self, features: Features, words: Sequence[str]) -> Floats:
        scale, bias = np.median([*self._lines().values()], axis=0)
        concepts = [Concept(word, word) for word in words]
        return np.asarray(scale * self.formula_scores(features, concepts) + bias)

    def parameter_count(self) -> int:
        return 0

    def _lines(self) -> dict[Concept, tuple[float, float]]:
        """Each word's scale and bias."""
        if not (fitted := self.calibration):
            return {}
        lines = zip(self.vocabulary, fitted.scale, fitted.bias, strict=True)
        return {word: (scale, bias) for word, scale, bias in lines}

    def text_embeddings(self, formulas: Sequence[Formula]) -> Floats:
        """-> (formulas, width): the unit-length text embedding of each formula's prompt."""
        texts = [formula_prompt(formula, self.settings.prompt) for formula in formulas]
        return unit_rows(self.resources.encode_texts(texts))


class ProbeSettings(Settings):
    inverse_penalty: pydantic.PositiveFloat = 1.0
    """scikit-learn's C, on standardised features."""


class Linear(LinearMap):
    """One logistic regression for each concept, fitted without regard to attributes."""

    name = "linear"
    settings_type = ProbeSettings

    def fit(self, examples: Examples) -> None:
        contrasted = examples.with_contrast()
        self.layers = [FINAL]
        self.weights = np.hstack(
            [self._attribute(contrasted, a) for a in self.vocabulary.attributes]
        )
        exhaustive = list(filter(examples.is_exhaustive, self.vocabulary.attributes))
        ones = np.ones(len(self.vocabulary))
        self.calibration = (
            Calibration(ones, 0 * ones, exhaustive) if contrasted is examples else None
        )

    def _attribute(self, examples: Examples, attribute: str) -> Floats:
        columns = examples.labels.truth[:, self.vocabulary.columns(attribute)].T
        classes = [np.where(column == UNKNOWN, -1, column == YES) for column in columns]
        return np.hstack([self._regress(examples, each) for each in classes])

    def _regress(self, examples: Examples, classes: Ints) -> Floats:
        """-> (width + 1, classes), or one column for two classes. Class -1 is left out."""
        inputs = unit_rows(examples.features[FINAL][classes >= 0])
        centre, spread = inputs.mean(axis=0), np.sqrt(inputs.var(axis=0).mean()) + 1e-9
        probe = LogisticRegression(C=self.settings.inverse_penalty, max_iter=1000)
        probe.fit((inputs - centre) / spread, classes[classes >= 0])
        weights = probe.coef_.T / spread
        return np.vstack([weights, probe.intercept_ - centre @ weights])


class MultiAttribute(Linear):
    """One softmax head for each attribute."""

    name = "multi-attribute"

    def _attribute(self, examples: Examples, attribute: str) -> Floats:
        values, words = (
            examples.labels.values(attribute),
            len(self.vocabulary.attributes[attribute]),
        )
        if len(np.unique(values[values >= 0])) < 3 or not examples.is_exhaustive(attribute):
            return super()._attribute(examples, attribute)
        return self._regress(examples, values)[:, :words]
