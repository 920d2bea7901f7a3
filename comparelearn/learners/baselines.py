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
from comparelearn.logic import UNKNOWN, YES, Formula, Vocabulary
from comparelearn.scoring.calibration import Calibration
from comparelearn.scoring.prompts import ZERO_SHOT_TEMPLATE, formula_prompt
from comparelearn.settings import Settings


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


class ZeroShot(LinearMap):
    """Scores by the cosine with the concept's text. The examples are used only for calibration."""

    name = "zero-shot"
    settings_type = ZeroShotSettings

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

    def parameter_count(self) -> int:
        return 0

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
