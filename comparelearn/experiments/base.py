"""What every kind of experiment has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import pydantic

from comparelearn.experiments.report import Section
from comparelearn.settings import Settings

if TYPE_CHECKING:
    from comparelearn.experiments.session import Session

Run: TypeAlias = dict[str, Any]
"""One entry of "runs" in results.json."""


@dataclass(frozen=True)
class Findings:
    """An experiment's results: its runs for results.json, and the sections of its report."""

    runs: list[Run]
    data: str
    """A sentence that says what the figures were measured on."""
    sections: list[Section]
    used_backbone: bool = True
    """False for a file of features, unless a backbone read the text."""


class Experiment(Settings, ABC):
    """The fields of a config. A subclass adds its own, and is listed by `kind` in config.py."""

    kind: str
    title: str = "Experiment"
    data: str | None = None
    backbone: str | None = None
    device: str | None = None
    precision: Literal["fp32", "fp16", "int8"] | None = None
    """That of the embeddings. By default fp32, or for `binding`, what `index` would choose."""
    seeds: Annotated[list[pydantic.NonNegativeInt], pydantic.Field(min_length=1)] = [0]
    save_models: bool = True
    """Whether to keep each run's trained weights, under models/."""

    @pydantic.field_validator("seeds")
    @classmethod
    def _each_seed_once(cls, seeds: list[int]) -> list[int]:
        return list(dict.fromkeys(seeds))

    @abstractmethod
    def run(self, session: "Session") -> Findings:
        """Train every method with every seed, and measure it."""
