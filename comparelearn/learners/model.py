"""A taught learner, with all that turns its scores into probabilities."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import threadpoolctl

from comparelearn.arrays import FINAL, Features, Floats
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner, Resources
from comparelearn.learners.calibration import Calibration
from comparelearn.learners.familiarity import Region, familiarity, fit_regions
from comparelearn.learners.registry import LEARNERS
from comparelearn.logic import Concept, Vocabulary


@dataclass(frozen=True)
class Model:
    learner: Learner
    calibration: Calibration
    regions: dict[str, list[Region]]
    """Attribute -> where its familiar images lie."""

    @classmethod
    def fit(cls, learner: Learner, examples: Examples) -> "Model":
        learner.vocabulary, learner.layers = examples.labels.vocabulary, list(examples.features)
        # BLAS threads spin while they wait for each other. On a machine that is busy with anything
        # else, that makes many small factorisations a hundred times slower than on one thread.
        with threadpoolctl.threadpool_limits(limits=1, user_api="blas"):
            learner.fit(examples)
            calibration = learner.calibration
            if calibration is None:
                contrasted = examples.with_contrast()
                scores = learner.scores(contrasted.features)
                calibration = Calibration.fit(scores, contrasted, contrasted is not examples)
            regions = {name: fit_regions(examples, name) for name in learner.vocabulary.attributes}
        return cls(learner, calibration, regions)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.learner.vocabulary

    @property
    def layers(self) -> list[str]:
        return sorted({FINAL, *self.learner.layers})

    def outcomes_if_familiar(self, features: Features) -> dict[str, Floats]:
        """Attribute -> (images, values + 1) probabilities; the last is "none of these"."""
        return self.calibration.outcomes(self.learner.scores(features), self.vocabulary)

    def outcomes(self, features: Features) -> dict[str, Floats]:
        """The same, with an unfamiliar image's share moved to "none of these"."""
        tables = self.outcomes_if_familiar(features)
        for attribute, table in tables.items():
            familiar = familiarity(self.regions[attribute], features[FINAL])
            table *= familiar[:, np.newaxis]
            table[:, -1] += 1 - familiar
        return tables

    def to_tree(self) -> dict[str, Any]:
        return {
            "learner": self.learner.name,
            "settings": self.learner.settings.model_dump(mode="json"),
            "concepts": [[concept.attribute, concept.word] for concept in self.vocabulary],
            "layers": self.learner.layers,
            "state": self.learner.state(),
            "calibration": asdict(self.calibration),
            "regions": [[name, [*map(asdict, each)]] for name, each in self.regions.items()],
        }

    @classmethod
    def from_tree(cls, tree: dict[str, Any], resources: Resources | None = None) -> "Model":
        kind = LEARNERS[tree["learner"]]
        learner = kind(kind.settings_type(**tree["settings"]), resources)
        learner.vocabulary = Vocabulary(Concept(*pair) for pair in tree["concepts"])
        learner.layers = tree["layers"]
        learner.calibration = Calibration(**tree["calibration"])
        learner.restore(tree["state"])
        regions = {name: [Region(**fields) for fields in each] for name, each in tree["regions"]}
        return cls(learner, learner.calibration, regions)
