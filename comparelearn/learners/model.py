"""What a concept file holds: a fitted learner, its test of familiarity, and its locators."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from comparelearn.arrays import FINAL, REGIONS, Features, Floats
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner, Resources
from comparelearn.learners.per_lesson import restore_learner
from comparelearn.logic import Vocabulary
from comparelearn.scoring import thresholds
from comparelearn.scoring.discriminant.fitting import Fit
from comparelearn.scoring.discriminant.settings import DiscriminantSettings
from comparelearn.scoring.familiarity import fit_subspaces
from comparelearn.scoring.locating import fit_locator
from comparelearn.scoring.locators import LOCATORS, Locator, locators_in
from comparelearn.scoring.subspace import SUBSPACES, Familiarity, Subspace, subspaces_in
from comparelearn.scoring.thresholds import Thresholds
from comparelearn.training.lessons import Lesson
from comparelearn.utils.parallel import map_behind, one_blas_thread


@dataclass(frozen=True)
class Model:
    learner: Learner
    subspaces: dict[str, list[Subspace]] = field(default_factory=dict)
    """Attribute -> where its familiar images lie. With no subspace, every image is familiar."""
    locators: dict[str, Locator] = field(default_factory=dict)
    """Attribute -> which regions show its values. Only for examples that had regions."""
    thresholds: Thresholds = field(default_factory=dict)
    """Those that `check` has saved."""

    @classmethod
    def fit(cls, learner: Learner, examples: Examples, locate: bool = True) -> "Model":
        model = cls(learner)
        model.teach(examples, locate)
        return model

    def teach(self, examples: Examples, locate: bool = True) -> None:
        """Learn every concept of the examples, and with `locate`, which regions show it."""
        vocabulary = examples.labels.vocabulary
        locate &= REGIONS in examples.features

        def own(attribute: str) -> Examples:
            return examples.only(vocabulary.only([attribute]))

        def place(attribute: str) -> tuple[list[Subspace], Locator | None]:
            subspaces, typical = fit_subspaces(of_it := own(attribute))
            if not locate:
                return subspaces, None
            return subspaces, fit_locator(of_it, attribute, subspaces[0], typical)

        with one_blas_thread(), map_behind(place, vocabulary.attributes) as placed:
            readable = examples if self.learner.uses_collection else _without_regions(examples)
            self.learner.learn(Lesson.of(readable))
            vars(self).pop("_familiarity", None)
            for attribute, (subspaces, locator) in zip(vocabulary.attributes, placed, strict=True):
                self.subspaces[attribute] = subspaces
                if locator:
                    if (skill := self.learner.skills.get(attribute)) is None:
                        skill = Fit(own(attribute), DiscriminantSettings()).skill()
                    self.locators[attribute] = replace(locator, skill=skill)

    @classmethod
    def joined(cls, models: Mapping[str, "Model"]) -> "Model | None":
        """As `Learner.joined`, for models with one kind of learner. It has no locators."""
        learners = {name: model.learner for name, model in models.items()}
        learner = next(iter(learners.values())).joined(learners)
        subspaces = {name: model.subspaces[name] for name, model in models.items()}
        saved = {c: t for model in models.values() for c, t in model.thresholds.items()}
        return cls(learner, subspaces, thresholds=saved) if learner else None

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
        for attribute, rows, familiar in self._familiarity(features[FINAL]):
            table = tables[attribute]
            table[rows] *= familiar[:, np.newaxis]
            table[rows, -1] += 1 - familiar
        for concept, threshold in self.thresholds.items():
            if concept in self.vocabulary:
                name = concept.attribute
                column = self.vocabulary.attributes[name].index(concept)
                tables[name] = thresholds.rescaled(tables[name], column, threshold)
        return tables

    @cached_property
    def _familiarity(self) -> Familiarity:
        return Familiarity({name: self.subspaces[name] for name in self.vocabulary.attributes})

    def to_tree(self) -> dict[str, Any]:
        saved = [[name, [*map(Subspace.to_tree, own)]] for name, own in self.subspaces.items()]
        locators = [[name, locator.to_tree()] for name, locator in self.locators.items()]
        own = {SUBSPACES: saved, LOCATORS: locators} | thresholds.to_tree(self.thresholds)
        return self.learner.to_tree() | own

    @classmethod
    def from_tree(cls, tree: dict[str, Any], resources: Resources | None = None) -> "Model":
        learner = restore_learner(tree, resources or Resources())
        return cls(learner, subspaces_in(tree), locators_in(tree), thresholds.thresholds_in(tree))


def _without_regions(examples: Examples) -> Examples:
    def whole(features: Features) -> Features:
        return {layer: values for layer, values in features.items() if layer != REGIONS}

    collection = examples.collection and whole(examples.collection)
    return replace(examples, features=whole(examples.features), collection=collection)
