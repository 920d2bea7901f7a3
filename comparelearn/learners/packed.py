"""A pack's models as one learner, which answers as a workspace does and takes no lessons."""

from typing import Any

import numpy as np

from comparelearn.arrays import Features, Floats
from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError
from comparelearn.learners.base import Learner
from comparelearn.learners.model import Model
from comparelearn.logic import Vocabulary
from comparelearn.scoring.calibration import Calibration


class Packed(Learner):
    name = "pack"
    models: list[Model]

    @classmethod
    def of(cls, trees: list[dict[str, Any]]) -> "Packed":
        packed = cls()
        packed.restore({"models": trees})
        return packed

    def fit(self, examples: Examples) -> None:
        raise ComparelearnError("A pack has no examples, so it cannot be taught more.")

    def scores(self, features: Features) -> Floats:
        return np.hstack([each.learner.log_odds(features) for each in self.models])

    def outcomes(self, features: Features) -> dict[str, Floats]:
        return {n: t for each in self.models for n, t in each.outcomes(features).items()}

    def state(self) -> dict[str, Any]:
        return {"models": self._trees}

    def restore(self, state: dict[str, Any]) -> None:
        self._trees = state["models"]
        self.models = [Model.from_tree(tree, self.resources) for tree in self._trees]
        self.vocabulary = Vocabulary(word for each in self.models for word in each.vocabulary)
        self.layers = sorted({layer for each in self.models for layer in each.layers})
        ones = np.ones(len(self.vocabulary))
        self.calibration = Calibration(ones, 0 * ones, [])
