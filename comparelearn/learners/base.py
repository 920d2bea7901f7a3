"""The contract that every learner keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pydantic

from comparelearn.arrays import Features, Floats
from comparelearn.data.labels import Examples
from comparelearn.learners.calibration import Calibration
from comparelearn.logic import Vocabulary
from comparelearn.progress import Progress, silent


class Settings(pydantic.BaseModel):
    """The base of a learner's settings. An unknown key is an error."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True)


def _no_text_tower(texts: Sequence[str]) -> Floats:
    raise RuntimeError("This learner reads text: pass Resources(encode_texts=...)")


@dataclass(frozen=True)
class Resources:
    """What a learner may use while it learns. Scoring needs none of it."""

    seed: int = 0
    encode_texts: Callable[[Sequence[str]], Floats] = _no_text_tower
    """Texts -> (texts, width), by the backbone's text tower."""
    progress: Progress = silent


class Learner(ABC):
    """Learns a score for each concept from examples.

    A subclass implements `fit`, `scores`, `state` and `restore`.
    """

    name: ClassVar[str]
    settings_type: ClassVar[type[Settings]] = Settings

    def __init__(
        self, settings: Settings | None = None, resources: Resources | None = None
    ) -> None:
        self.settings: Any = settings or self.settings_type()
        self.resources = resources or Resources()
        self.vocabulary = Vocabulary()
        self.layers: list[str] = []
        """The layers that `scores` reads. `fit` may narrow them."""
        self.calibration: Calibration | None = None
        """`fit` may set this from held-out scores. Otherwise the examples' own scores serve."""

    @abstractmethod
    def fit(self, examples: Examples) -> None:
        """Learn every concept of `self.vocabulary`, which is that of the examples."""

    @abstractmethod
    def scores(self, features: Features) -> Floats:
        """-> (images, concepts), on any scale. Higher means that the concept is likelier."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that was learned, as arrays and JSON values in dictionaries and lists."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """The inverse of `state`. The vocabulary and the layers are already in place."""

    def parameter_count(self) -> int:
        """The numbers that were learned, CLIP's aside."""
        return _count_numbers(self.state())


def _count_numbers(tree: object) -> int:
    if isinstance(tree, dict):
        return sum(map(_count_numbers, tree.values()))
    if isinstance(tree, list):
        return sum(map(_count_numbers, tree))
    return tree.size if isinstance(tree, np.ndarray) else 0
