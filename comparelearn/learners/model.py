"""A taught learner together with its sense of what is familiar: what a concept file holds."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from comparelearn.arrays import FINAL, Features, Floats, row_lengths
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner, Resources, one_blas_thread
from comparelearn.learners.familiarity import Region, familiarity, fit_regions
from comparelearn.learners.registry import LEARNERS
from comparelearn.logic import Vocabulary
from comparelearn.training.lessons import Lesson


@dataclass(frozen=True)
class Model:
    learner: Learner
    regions: dict[str, list[Region]] = field(default_factory=dict)
    """Attribute -> where its familiar images lie."""

    @classmethod
    def fit(cls, learner: Learner, examples: Examples) -> "Model":
        model = cls(learner)
        model.teach(examples)
        return model

    def teach(self, examples: Examples) -> None:
        """One lesson with every word of the examples."""
        self.learner.learn(Lesson.of(examples))
        with one_blas_thread():
            for attribute in examples.labels.vocabulary.attributes:
                self.regions[attribute] = fit_regions(examples, attribute)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.learner.vocabulary

    @property
    def layers(self) -> list[str]:
        return sorted({FINAL, *self.learner.layers})

    def outcomes_if_familiar(self, features: Features) -> dict[str, Floats]:
        """Attribute -> (images, values + 1) probabilities; the last is "none of these"."""
        return self.learner.outcomes(features)

    def outcomes(self, features: Features) -> dict[str, Floats]:
        """The same, with an unfamiliar image's share moved to "none of these"."""
        tables = self.outcomes_if_familiar(features)
        lengths = row_lengths(features[FINAL])
        for attribute, table in tables.items():
            familiar = familiarity(self.regions[attribute], features[FINAL], lengths)
            table *= familiar[:, np.newaxis]
            table[:, -1] += 1 - familiar
        return tables

    def to_tree(self) -> dict[str, Any]:
        regions = [[name, [*map(asdict, each)]] for name, each in self.regions.items()]
        return self.learner.to_tree() | {"regions": regions}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], resources: Resources | None = None) -> "Model":
        regions = {name: [Region(**fields) for fields in each] for name, each in tree["regions"]}
        return cls(LEARNERS[tree["learner"]].from_tree(tree, resources), regions)
