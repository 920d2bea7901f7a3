"""The learner, the strategy, the settings and the seed that an attribute is taught with."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import pydantic

from comparelearn.engine.concepts.options import as_options
from comparelearn.errors import ComparelearnError
from comparelearn.settings import Settings, explain
from comparelearn.store import Attribute
from comparelearn.utils.arguments import argument

if TYPE_CHECKING:
    from comparelearn.learners import Learner, Resources


class LearnerChoice(Settings):
    """What is None stays as the attribute has it, unless the learner changes."""

    learner: str | None = None
    strategy: str | None = None
    settings: dict[str, pydantic.JsonValue] | None = None
    seed: pydantic.NonNegativeInt | None = None
    thresholds: dict[str, Annotated[float, pydantic.Field(gt=0, lt=1)]] | None = None
    """Word -> the threshold that `check` has saved."""

    @classmethod
    def checked(cls, **given: Any) -> "LearnerChoice":
        try:
            return cls(**given)
        except pydantic.ValidationError as error:
            raise ComparelearnError(f"These options are wrong:\n{explain(error)}") from None

    @classmethod
    def parsed(cls, learner: str | None, options: str) -> "LearnerChoice":
        """From an `Attribute`'s two fields."""
        try:
            return cls.checked(**json.loads(options or "{}"), learner=learner)
        except (ValueError, TypeError) as error:
            raise ComparelearnError(f"The options {options!r} are not a JSON object.") from error

    def over(self, earlier: "LearnerChoice") -> "LearnerChoice":
        if self.learner not in (None, earlier.learner):
            return self
        return earlier.model_copy(update=self.model_dump(exclude_none=True))

    def applied_to(self, attribute: Attribute) -> Attribute:
        """-> a new attribute of that name, with no words yet."""
        chosen = self.over(self.parsed(attribute.learner, attribute.options))
        text = as_options(chosen.model_dump(exclude={"learner"}, exclude_none=True))
        return Attribute(attribute.name, [], chosen.learner or attribute.learner, options=text)


def new_learner(attribute: Attribute, resources: "Resources | None" = None) -> "Learner":
    """Raises if the attribute's options do not suit its learner."""
    from comparelearn.learners import LEARNERS, Resources  # Slow to import.

    kind, choice = LEARNERS[attribute.learner], LearnerChoice.parsed(None, attribute.options)
    resources = replace(resources or Resources(), seed=choice.seed or 0)
    if not attribute.options:
        return kind(resources=resources)
    if choice.strategy and "strategy" not in kind.settings_type.model_fields:
        raise ComparelearnError(
            f"The learner {kind.name} is always fitted on all of its examples, so it takes no "
            f"{argument('strategy')}. Name a network with {argument('learner')}."
        )
    settings = kind.settings_with(choice.strategy, choice.settings or {})
    if kind.adapted_blocks(settings):
        raise ComparelearnError(
            "A LoRA changes the backbone, so a workspace cannot train one. Train it with "
            "`ConceptModel`, and load the folder that its `save_pretrained` writes."
        )
    return kind(settings, resources)
