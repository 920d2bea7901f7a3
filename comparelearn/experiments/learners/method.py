"""A method of an experiment: a learner, a strategy and their settings."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeAlias

import pydantic

from comparelearn.errors import ComparelearnError
from comparelearn.learners import LEARNERS
from comparelearn.settings import Settings, explain
from comparelearn.training.strategies import STRATEGIES

_Path: TypeAlias = tuple[str, ...]
"""The keys that lead to a nested setting."""


class LearnerMethod(Settings):
    learner: str
    strategy: str = "joint"
    variant: str = "default"
    """Names what differs from the learner's default run."""
    settings: dict[str, Any] = {}
    """The fields of the learner's `settings_type`. A list of values for one of them is a sweep."""
    buffer_share: float | None = pydantic.Field(default=None, ge=0, le=1)
    """Sets `settings.memory.buffer` to this share of the training images."""
    seeds: int | None = pydantic.Field(default=None, gt=0)
    """Use only this many of the experiment's seeds, for a method that is slow."""
    skip: bool = False
    """Leave it out unless `only` names it. This suits a method that needs an optional package."""

    @pydantic.model_validator(mode="after")
    def _check_early(self) -> Self:
        try:
            for method in [] if self.skip else self.sweep().values():
                method.learner_settings()
        except pydantic.ValidationError as error:
            raise ValueError(f"in its settings:\n  {explain(error)}") from error
        except ComparelearnError as error:
            raise ValueError(str(error)) from error
        return self

    def variants(self) -> list[str]:
        """The variants under which its runs are reported."""
        return [self.variant]

    def identity(self) -> list[dict[str, Any]]:
        """The key of this method's results. It includes the defaults, since they may change."""
        return [self.model_dump(exclude={"seeds", "skip"}), self.learner_settings().model_dump()]

    def learner_settings(self) -> Settings:
        if "strategy" in self.settings:
            raise ValueError("give `strategy` beside `learner`, not in its settings")
        return self._checked(self.settings)

    def for_images(self, count: int) -> Self:
        """The method for a training set of this size, which settles `buffer_share`."""
        if (
            self.buffer_share is None
            or "memory" not in LEARNERS[self.learner].settings_type.model_fields
        ):
            return self
        settings = _with_value(self.settings, ("memory", "buffer"), int(self.buffer_share * count))
        return self.model_copy(update={"settings": settings})

    def adapted_blocks(self) -> int:
        return LEARNERS[self.learner].adapted_blocks(self.learner_settings())

    def sweep(self) -> dict[str, Self]:
        """One method for each combination of the swept values, under a label such as "steps=10".

        A method that sweeps nothing is the only entry, under an empty label.
        """
        swept = {path: each for path, each in _lists(self.settings) if not self._takes(path, each)}
        if empty := [path for path, values in swept.items() if not values]:
            raise ValueError(f"the sweep of {'.'.join(empty[0])} has no values")
        methods = {}
        for values in itertools.product(*swept.values()):
            settings, labels = self.settings, []
            for path, value in zip(swept, values, strict=True):
                settings = _with_value(settings, path, value)
                labels.append(f"{'.'.join(path)}={value}")
            label = ", ".join(labels)
            methods[label] = self.model_copy(update={"settings": settings, **self._renamed(label)})
        return methods

    def _renamed(self, label: str) -> dict[str, str | None]:
        """The fields that name a variant, with a sweep's label added."""
        return {"variant": with_label(self.variant, label)}

    def _checked(self, settings: Mapping[str, Any]) -> Settings:
        kind, strategy = LEARNERS[self.learner].settings_type, STRATEGIES[self.strategy]
        chosen = {"strategy": strategy.name} if "strategy" in kind.model_fields else {}
        return kind(**{**settings, **chosen})

    def _takes(self, path: _Path, values: list[Any]) -> bool:
        """Whether the setting accepts this list as one value."""
        try:
            self._checked(_with_value({}, path, values))
        except pydantic.ValidationError:
            return False
        return True


def with_label(variant: str, label: str) -> str:
    """Add a sweep's label, which may be empty, to the name of a variant."""
    if not label:
        return variant
    return label if variant == "default" else f"{variant}, {label}"


def _lists(settings: Mapping[str, Any], above: _Path = ()) -> Iterator[tuple[_Path, list[Any]]]:
    for key, value in settings.items():
        if isinstance(value, list):
            yield (*above, key), value
        elif isinstance(value, dict):
            yield from _lists(value, (*above, key))


def _with_value(settings: Mapping[str, Any], path: _Path, value: Any) -> dict[str, Any]:
    key, rest = path[0], path[1:]
    return {**settings, key: _with_value(settings.get(key, {}), rest, value) if rest else value}
