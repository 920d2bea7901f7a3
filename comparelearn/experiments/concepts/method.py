"""A method that learns concepts: also its lessons, and how its answers are ranked."""

from typing import Literal

import pydantic

from comparelearn.experiments.learners.method import LearnerMethod, with_label
from comparelearn.learners import LEARNERS
from comparelearn.learners.neural import NeuralLearner
from comparelearn.settings import Settings
from comparelearn.training.scenarios import Scenario


class Method(LearnerMethod):
    scenario: Scenario = "word-by-word"
    """The lessons, for a strategy that takes them in sequence."""
    ranking: Literal["composed", "raw", "formulas"] = "composed"
    """composed: calibrated words and exact logic. raw: MAR from uncalibrated scores. formulas: as
    raw, and LPR from the learner's score for each whole formula."""
    also_raw: str | None = None
    """The variant under which the same trained learner is also ranked raw."""
    train_on: Literal["words", "formulas", "both"] = "words"
    withheld: float = pydantic.Field(default=0.0, ge=0, lt=1)
    """The share of the formulas that is never trained on."""

    def variants(self) -> list[str]:
        return [*filter(None, (self.variant, self.also_raw))]

    def learner_settings(self) -> Settings:
        answers_formulas = (
            issubclass(LEARNERS[self.learner], NeuralLearner) and self.ranking == "formulas"
        )
        if self.train_on != "words" and not answers_formulas:
            raise ValueError("training on formulas needs a network, and `ranking: formulas`")
        return super().learner_settings()

    def _renamed(self, label: str) -> dict[str, str | None]:
        also_raw = self.also_raw and with_label(self.also_raw, label)
        return super()._renamed(label) | {"also_raw": also_raw}
