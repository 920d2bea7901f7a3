"""The base class of the learners that keep only sums over their examples, and so forget nothing."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.special

from comparelearn.arrays import FINAL, MIDDLE, Features, Floats, Ints, take, unit_rows
from comparelearn.data.labels import Examples, Labels
from comparelearn.errors import ComparelearnError
from comparelearn.learners.base import Learner, Resources
from comparelearn.logic import NO, YES, Concept, Formula, Vocabulary
from comparelearn.scoring.calibration import Calibration, fit_temperature
from comparelearn.settings import Settings
from comparelearn.training.lessons import Lesson
from comparelearn.utils.parallel import one_blas_thread

_IMAGES_AT_ONCE = 2048


class RunningSumSettings(Settings):
    middle_layer: bool = False
    """Whether the input also holds the backbone's middle layer, if it has one."""


@dataclass(frozen=True)
class Sums:
    """Sums over one attribute's examples. Class 0 is "none of these", and the words follow."""

    counts: Floats
    """(classes,)"""
    totals: Floats
    """(classes, width)"""
    gram: Floats | None
    """(width, width): the sum of each input's outer product with itself."""

    @classmethod
    def empty(cls, width: int, with_gram: bool) -> "Sums":
        gram = np.zeros((width, width)) if with_gram else None
        return cls(np.zeros(0), np.zeros((0, width)), gram)

    def plus(self, inputs: Floats, classes: Ints, class_count: int) -> "Sums":
        inputs, members = inputs.astype(np.float64), np.eye(class_count)[classes]
        added = 0, class_count - len(self.counts)
        return Sums(
            np.pad(self.counts, added) + members.sum(axis=0),
            np.pad(self.totals, (added, (0, 0))) + members.T @ inputs,
            None if self.gram is None else self.gram + inputs.T @ inputs,
        )


class RunningSumLearner(Learner):
    """Fits a linear classifier for each attribute from `Sums`. A subclass implements `solve`.

    A lesson adds the images of its own words. So however the words are divided into lessons, each
    image gets the same best word. Only the temperature depends on the order: it is fitted to the
    attribute's latest lesson.
    """

    settings_type: ClassVar[type[Settings]] = RunningSumSettings
    continues = True
    needs_gram: ClassVar[bool] = False

    def __init__(
        self, settings: Settings | None = None, resources: Resources | None = None
    ) -> None:
        super().__init__(settings, resources)
        self._sums: dict[str, Sums] = {}
        self.weights: dict[str, Floats] = {}
        """Attribute -> (width + 1, words); the last row is the bias."""

    @abstractmethod
    def solve(self, sums: Sums) -> Floats:
        """-> (width + 1, classes) weights, of which the last row is the bias."""

    def inputs(self, features: Features) -> Floats:
        """-> (images, width): what is summed."""
        return unit_rows(np.hstack([unit_rows(features[layer]) for layer in self.layers]))

    def fit(self, examples: Examples) -> None:
        self.learn(Lesson.of(examples))

    def learn(self, lesson: Lesson) -> None:
        self._require_words(lesson.formulas)
        examples, taught = lesson.examples.with_contrast(), lesson.vocabulary.attributes
        if lost := (taught.keys() & self.weights.keys()) - self._sums.keys():
            raise ComparelearnError(
                f"This {self.name} was saved without its sums, so it cannot learn more of "
                f"{min(lost)!r}. Teach a new one."
            )
        if not self.layers:
            has_middle = self.settings.middle_layer and MIDDLE in examples.features
            self.layers = [FINAL, MIDDLE] if has_middle else [FINAL]
        self.vocabulary = Vocabulary([*self.vocabulary, *lesson.vocabulary])
        exhaustive = set(self.calibration.exhaustive if self.calibration else []) - taught.keys()
        with one_blas_thread():
            for attribute, words in taught.items():
                self._learn_attribute(attribute, words, examples)
        exhaustive |= {attribute for attribute in taught if not self._sums[attribute].counts[0]}
        ones = np.ones(len(self.vocabulary))
        self.calibration = Calibration(ones, 0 * ones, sorted(exhaustive))

    def scores(self, features: Features) -> Floats:
        weights = np.hstack([self.weights[name] for name in self.vocabulary.attributes])
        starts = range(0, max(1, len(features[FINAL])), _IMAGES_AT_ONCE)
        parts = (take(features, slice(start, start + _IMAGES_AT_ONCE)) for start in starts)
        return np.vstack([self.inputs(part) @ weights[:-1] + weights[-1] for part in parts])

    def log_odds(self, features: Features) -> Floats:
        """-> (images, concepts), each concept against all the other classes of its attribute."""
        chances = np.hstack([table[:, :-1] for table in self.outcomes(features).values()])
        return np.asarray(scipy.special.logit(np.minimum(chances, 1 - 1e-15)))

    def formula_scores(self, features: Features, formulas: Sequence[Formula]) -> Floats:
        """The log-odds of each word. They are 0 for one that is not taught yet."""
        self._require_words(formulas)
        columns = dict(zip(self.vocabulary, self.log_odds(features).T, strict=True))
        even = np.zeros(len(features[FINAL]))
        return np.column_stack([columns.get(f, even) for f in formulas if isinstance(f, Concept)])

    def narrow(self, kept: Vocabulary) -> bool:
        self.weights = {name: self.weights[name] for name in kept.attributes}
        self._sums = {name: sums for name, sums in self._sums.items() if name in kept.attributes}
        return True

    def forget_training(self) -> None:
        self._sums = {}

    def parameter_count(self) -> int:
        return sum(weights.size for weights in self.weights.values())

    def buffer_bytes(self) -> int:
        """The size of the sums, which take the place of a replay buffer."""
        arrays = (array for sums in self._sums.values() for array in vars(sums).values())
        return sum(array.nbytes for array in arrays if array is not None)

    def state(self) -> dict[str, Any]:
        return {
            "weights": [[name, weights] for name, weights in self.weights.items()],
            "sums": [[name, dict(vars(sums))] for name, sums in self._sums.items()],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.weights = dict(state["weights"])
        self._sums = {name: Sums(**sums) for name, sums in state["sums"]}

    def _learn_attribute(self, name: str, words: list[Concept], examples: Examples) -> None:
        known = self.vocabulary.attributes[name]
        classes = _classes(examples.labels, words, known)
        inputs, classes = self.inputs(take(examples.features, classes >= 0)), classes[classes >= 0]
        earlier = self._sums.get(name) or Sums.empty(inputs.shape[1], self.needs_gram)
        sums = earlier.plus(inputs, classes, 1 + len(known))
        if absent := [word for word in words if not sums.counts[1 + known.index(word)]]:
            raise ComparelearnError(f"There is no example of which '{absent[0]}' is true.")
        weights, first = self.solve(sums), 0 if sums.counts[0] else 1
        scores = (inputs @ weights[:-1] + weights[-1])[:, first:]
        if len(classes):
            weights = weights * fit_temperature(scores, classes - first, np.zeros(scores.shape[1]))
        self._sums[name] = sums
        self.weights[name] = (weights[:, 1:] - weights[:, :1]).astype(np.float32)

    def _require_words(self, formulas: Sequence[Formula]) -> None:
        if not all(isinstance(formula, Concept) for formula in formulas):
            raise ComparelearnError(f"The learner {self.name} learns words, not whole formulas.")


def _classes(labels: Labels, words: list[Concept], known: list[Concept]) -> Ints:
    """(images,): each one's class in `Sums`, or -1 if it shows another word or is unknown."""
    has_value = labels.truth[:, labels.vocabulary.columns(words[0].attribute)] == YES
    has_none = ~has_value.any(axis=1) & np.all([labels.of(word) == NO for word in words], axis=0)
    classes = np.where(has_none, 0, -1)
    for word in words:
        classes[labels.of(word) == YES] = 1 + known.index(word)
    return classes
