"""A fitted learner together with its test of familiarity: what a concept file holds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from comparelearn.arrays import FINAL, Features, Floats, row_lengths
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner, Resources, one_blas_thread
from comparelearn.learners.familiarity import Subspace, familiarity, fit_subspaces
from comparelearn.learners.registry import LEARNERS
from comparelearn.logic import Vocabulary
from comparelearn.training.lessons import Lesson


@dataclass(frozen=True)
class Model:
    learner: Learner
    subspaces: dict[str, list[Subspace]] = field(default_factory=dict)
    """Attribute -> where its familiar images lie."""

    @classmethod
    def fit(cls, learner: Learner, examples: Examples) -> "Model":
        model = cls(learner)
        model.teach(examples)
        return model

    def teach(self, examples: Examples) -> None:
        """Learn every concept of the examples."""
        self.learner.learn(Lesson.of(examples))
        with one_blas_thread():
            for attribute in examples.labels.vocabulary.attributes:
                self.subspaces[attribute] = fit_subspaces(examples, attribute)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.learner.vocabulary

    @property
    def layers(self) -> list[str]:
        return sorted({FINAL, *self.learner.layers})

    def outcomes_if_familiar(self, features: Features) -> dict[str, Floats]:
        """Attribute -> (images, values + 1) probabilities, for images like the examples.

        The last column is "none of these".
        """
        return self.learner.outcomes(features)

    def outcomes(self, features: Features) -> dict[str, Floats]:
        """The same for any image. An unfamiliar one's probability goes to "none of these"."""
        tables = self.learner.outcomes_in_collection(features)
        lengths = row_lengths(features[FINAL])
        for attribute, table in tables.items():
            familiar = familiarity(self.subspaces[attribute], features[FINAL], lengths)
            table *= familiar[:, np.newaxis]
            table[:, -1] += 1 - familiar
        return tables

    def to_tree(self) -> dict[str, Any]:
        saved = [[name, [*map(_saved, own)]] for name, own in self.subspaces.items()]
        return self.learner.to_tree() | {"regions": saved}

    @classmethod
    def from_tree(cls, tree: dict[str, Any], resources: Resources | None = None) -> "Model":
        subspaces = {
            name: [Subspace(each["centre"], each["directions"], each["reach"]) for each in own]
            for name, own in tree["regions"]
        }
        return cls(LEARNERS[tree["learner"]].from_tree(tree, resources), subspaces)


def _saved(subspace: Subspace) -> dict[str, Any]:
    """A subspace under the keys of the concept file."""
    centre, directions, threshold = subspace.centre, subspace.directions, subspace.threshold
    return {"centre": centre, "directions": directions, "reach": threshold}
