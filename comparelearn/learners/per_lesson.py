"""Let a learner that cannot continue take a stream of lessons, by fitting one copy per concept."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from comparelearn.arrays import Features, Floats
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner, Resources
from comparelearn.learners.registry import LEARNERS
from comparelearn.logic import Concept, Formula, Vocabulary
from comparelearn.scoring.calibration import Calibration
from comparelearn.settings import Settings
from comparelearn.training.lessons import Lesson


class PerLesson(Learner):
    """Fits a separate learner of class `kind` for each concept, on its positives and negatives.

    Nothing is shared, so nothing is forgotten or replayed. A concept that is taught again is
    fitted anew.
    """

    name = "per-lesson"
    continues = True

    def __init__(self, kind: type[Learner], settings: Settings, resources: Resources) -> None:
        super().__init__(settings, resources)
        self.kind = kind
        self.learners: dict[Concept, Learner] = {}

    def fit(self, examples: Examples) -> None:
        self.learn(Lesson.of(examples))

    def learn(self, lesson: Lesson) -> None:
        for word in lesson.vocabulary:
            self.learners[word] = self.kind(self.settings, self.resources)
            self.learners[word].learn(Lesson([word], lesson.examples))
        self.vocabulary = Vocabulary(self.learners)
        self.layers = sorted({layer for each in self.learners.values() for layer in each.layers})
        ones, taught = np.ones(len(self.vocabulary)), lesson.vocabulary.attributes
        earlier = self.calibration.exhaustive if self.calibration else []
        exhaustive = [name for name in earlier if name not in taught]
        exhaustive += filter(lesson.examples.is_exhaustive, taught)
        self.calibration = Calibration(ones, 0 * ones, exhaustive)

    def scores(self, features: Features) -> Floats:
        return self.formula_scores(features, self.vocabulary.concepts)

    def formula_scores(self, features: Features, formulas: Sequence[Formula]) -> Floats:
        """The log-odds of each concept. They are 0 for anything that is not taught yet."""
        even = np.zeros((len(next(iter(features.values()))), 1))
        taught = [self.learners.get(f) if isinstance(f, Concept) else None for f in formulas]
        return np.hstack([learner.log_odds(features) if learner else even for learner in taught])

    def parameter_count(self) -> int:
        return sum(learner.parameter_count() for learner in self.learners.values())

    def state(self) -> dict[str, Any]:
        return {"learners": [learner.to_tree() for learner in self.learners.values()]}

    def restore(self, state: dict[str, Any]) -> None:
        learners = [self.kind.from_tree(tree, self.resources) for tree in state["learners"]]
        self.learners = {learner.vocabulary.concepts[0]: learner for learner in learners}


def new_learner(
    kind: type[Learner], settings: Settings, resources: Resources, in_sequence: bool
) -> Learner:
    """Create a learner of this kind, inside a `PerLesson` if a stream of lessons needs that."""
    if in_sequence and not kind.continues:
        return PerLesson(kind, settings, resources)
    return kind(settings, resources)


def restore_learner(tree: dict[str, Any], resources: Resources) -> Learner:
    """The inverse of `to_tree`, for a registered learner or for a `PerLesson` of one."""
    if tree["learner"] != PerLesson.name:
        return LEARNERS[tree["learner"]].from_tree(tree, resources)
    kind = LEARNERS[tree["state"]["learners"][0]["learner"]]
    learner = PerLesson(kind, kind.settings_type(**tree["settings"]), resources)
    learner.load_tree(tree)
    return learner
