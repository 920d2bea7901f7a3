"""A method of an experiment: a learner, a strategy and their settings."""

from typing import Any, Literal

import pydantic

from comparelearn.errors import ComparelearnError
from comparelearn.learners import LEARNERS
from comparelearn.settings import Settings, explain
from comparelearn.training.scenarios import Scenario
from comparelearn.training.strategies import STRATEGIES


class Method(Settings):
    learner: str
    strategy: str = "joint"
    variant: str = "default"
    """Names what differs from the learner's default run."""
    settings: dict[str, Any] = {}
    """The fields of the learner's `settings_type`."""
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
    seeds: int | None = pydantic.Field(default=None, gt=0)
    """Use only this many of the experiment's seeds, for a method that is slow."""
    skip: bool = False
    """Leave it out unless `only` names it. This suits a method that needs an optional package."""

    @pydantic.model_validator(mode="after")
    def _check_early(self) -> "Method":
        try:
            if not self.skip:
                self.learner_settings()
        except pydantic.ValidationError as error:
            raise ValueError(f"in its settings:\n  {explain(error)}") from error
        except ComparelearnError as error:
            raise ValueError(str(error)) from error
        return self

    def identity(self) -> list[dict[str, Any]]:
        """The key of this method's results. It includes the defaults, since they may change."""
        return [self.model_dump(exclude={"seeds", "skip"}), self.learner_settings().model_dump()]

    def learner_settings(self) -> Settings:
        kind, strategy = LEARNERS[self.learner], STRATEGIES[self.strategy]
        if self.train_on != "words" and not (kind.continues and self.ranking == "formulas"):
            raise ValueError("training on formulas needs a network, and `ranking: formulas`")
        if "strategy" in self.settings:
            raise ValueError("give `strategy` beside `learner`, not in its settings")
        takes_strategy = "strategy" in kind.settings_type.model_fields
        return kind.settings_type(
            **self.settings, **{"strategy": strategy.name} if takes_strategy else {}
        )
