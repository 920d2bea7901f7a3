"""The default learner. It fits each attribute alone, by `scoring.discriminant.fitting`."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from comparelearn.arrays import Features, Floats, Ints, cosines
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner, Resources
from comparelearn.logic import Concept, Vocabulary
from comparelearn.scoring.calibration import Calibration
from comparelearn.scoring.discriminant.attribute import Fitted, Stack
from comparelearn.scoring.discriminant.fitting import Fit
from comparelearn.scoring.discriminant.migration import upgraded
from comparelearn.scoring.discriminant.settings import DiscriminantSettings
from comparelearn.scoring.text.names import names_among
from comparelearn.utils.parallel import one_blas_thread

_LOG = logging.getLogger(__name__)


class Discriminant(Learner):
    name = "discriminant"
    settings_type = DiscriminantSettings
    scores_on_threads = fits_on_threads = True
    uses_collection = has_quick_preferences = True
    settings: DiscriminantSettings
    _stacks: list[Stack]

    def fit(self, examples: Examples) -> None:
        if examples.names is None and (reader := self.resources.text_reader()):
            examples = replace(
                examples, names=names_among(reader, self.vocabulary, examples.features)
            )
        with one_blas_thread():  # More threads round differently, and undo must be exact.
            self._keep([self._fit(examples, name) for name in self.vocabulary.attributes])
        self._calibrate(examples)

    @classmethod
    def joined(cls, learners: Mapping[str, Learner]) -> Self | None:
        joined, parts, scales, biases = cls(), [], [], []
        for name, each in learners.items():
            if not isinstance(each, Discriminant):
                return None
            parts.append(each._by_name()[name])
            scales.append(each._calibrated().scale[each.vocabulary.columns(name)])
            biases.append(each._calibrated().bias[each.vocabulary.columns(name)])
        exhaustive = [n for n, each in learners.items() if n in each._calibrated().exhaustive]
        concepts = (c for n, each in learners.items() for c in each.vocabulary.attributes[n])
        joined.vocabulary = Vocabulary(concepts)
        joined.calibration = Calibration(np.concatenate(scales), np.concatenate(biases), exhaustive)
        joined._keep(parts)
        joined._stacks = [Stack(parts)]
        return joined

    def scores(self, features: Features) -> Floats:
        self._stacks = self._stacks or [Stack([each]) for each in self.attributes]
        first, *others = (stack.scores(features) for stack in self._stacks)
        return np.hstack([first, *others]) if others else first

    def preferences(self, features: Features, columns: Ints) -> Floats:
        (only,) = self.attributes
        return (only.choice or only.detectors).chosen_outputs(features, columns)

    def nearest_words(self, value: Concept, count: int) -> list[str]:
        """For one attribute: the value, and those whose detectors are most like its own."""
        weights = self.attributes[0].detectors.weights.T
        likeness = cosines(weights, weights[[self.vocabulary.column(value)]])[:, 0]
        words = [each.word for each in self.vocabulary]
        return sorted(words[place] for place in np.argsort(-likeness, kind="stable")[:count])

    def take_change(self, value: Concept, before: "Discriminant", after: "Discriminant") -> bool:
        """Change one value as it has changed between two fits of a part of the attribute.

        Returns False, and changes nothing, if those are not built as this one is.
        """
        fits = [each.attributes[0] for each in (self, before, after)]
        if len({(*each.layers, len(each.regions), len(each.maps)) for each in fits}) > 1:
            return False
        columns = self.vocabulary.column(value), after.vocabulary.column(value)
        self._keep([fits[0].with_change(fits[1], fits[2], *columns)])
        return True

    def outcomes_in_collection(self, features: Features) -> dict[str, Floats]:
        calibration, by_name = self._calibrated(), self._by_name()
        exhaustive = [name for name in calibration.exhaustive if not by_name[name].finds_none]
        opened = replace(calibration, exhaustive=exhaustive)
        return opened.outcomes(self.scores(features), self.vocabulary)

    def state(self) -> dict[str, Any]:
        return {"attributes": [each.to_tree() for each in self.attributes]}

    def restore(self, state: dict[str, Any]) -> None:
        self._keep([*map(Fitted.from_tree, state["attributes"])])

    @classmethod
    def from_tree(cls, tree: dict[str, Any], resources: Resources | None = None) -> Learner:
        return super().from_tree(upgraded(tree), resources)

    def load_tree(self, tree: dict[str, Any]) -> None:
        super().load_tree(upgraded(tree))

    def narrow(self, kept: Vocabulary) -> bool:
        by_name = self._by_name()
        self._keep([by_name[name] for name in kept.attributes])
        return True

    def _keep(self, attributes: list[Fitted]) -> None:
        self.attributes = attributes
        self._stacks = []
        self.layers = sorted({layer for each in attributes for layer in each.layers})

    def _by_name(self) -> dict[str, Fitted]:
        return dict(zip(self.vocabulary.attributes, self.attributes, strict=True))

    def _calibrate(self, examples: Examples) -> None:
        """The scores are log-odds already."""
        names, labelled = self.vocabulary.attributes, replace(examples, collection=None)
        exhaustive = [n for n in names if len(names[n]) > 1 and labelled.is_exhaustive(n)]
        ones = np.ones(len(self.vocabulary))
        self.calibration = Calibration(ones, 0 * ones, exhaustive)

    def _fit(self, examples: Examples, name: str) -> Fitted:
        own = examples.only(self.vocabulary.only([name]))
        fit = Fit(own, self.settings)
        if relabelled := fit.relabelled().sum():
            _LOG.warning(
                "%d of the %d examples of %r look like another of its values, so they were fitted "
                "as that. They are still stored as given.",
                *(relabelled, len(own), name),
            )
        self.skills[name] = fit.skill()
        return fit.fitted()
