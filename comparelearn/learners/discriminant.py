"""The default learner: linear discriminants, fitted in closed form for each attribute alone.

It does in one step what comparative learning does by descent: it pulls each concept's examples
together and pushes them away from the rest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pydantic

from comparelearn.arrays import FINAL, MIDDLE, REGIONS, Features, Floats, Ints
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner
from comparelearn.logic import Concept, Vocabulary
from comparelearn.scoring.calibration import Calibration
from comparelearn.scoring.discriminant.attribute import Fitted, Stack
from comparelearn.scoring.discriminant.combining import fit_combination
from comparelearn.scoring.discriminant.detectors import fit_detectors, skill
from comparelearn.scoring.discriminant.revising import revise
from comparelearn.scoring.discriminant.values import fit_values
from comparelearn.scoring.discriminant.wrong_labels import without_wrong_labels
from comparelearn.settings import Settings


class DiscriminantSettings(Settings):
    shrinkage: pydantic.PositiveFloat = 0.1
    """The ridge of the discriminant among an attribute's values, in mean variances."""
    middle_layer_margin: float = 0.03
    """The gain in validation accuracy for which the middle layer is taken. It holds texture and
    material, but is easily upset by a change of scale, so a small gain is not worth it."""
    drop_wrong_labels: bool = True
    """Whether examples that look like another value are left out, if an attribute has many."""


class Discriminant(Learner):
    name = "discriminant"
    settings_type = DiscriminantSettings
    scores_on_threads = fits_on_threads = True
    uses_collection = True
    settings: DiscriminantSettings
    _stacks: list[Stack]

    def fit(self, examples: Examples) -> None:
        names = self.vocabulary.attributes
        self._keep([self._fit(self._cleaned(examples, name), name) for name in names])
        self._calibrate(examples)

    def revised(self, examples: Examples, changed: Sequence[Concept]) -> Self | None:
        (before,), (name,) = self._attributes, self.vocabulary.attributes
        if not (before.values and before.detectors):
            return None
        cleaned, shrinkage = self._cleaned(examples, name), self.settings.shrinkage
        learner = type(self)(self.settings, self.resources)
        learner.vocabulary = examples.labels.vocabulary
        learner._keep([revise(before, self.vocabulary, cleaned, changed, shrinkage)])
        learner._calibrate(examples)
        return learner

    @classmethod
    def joined(cls, learners: Mapping[str, Learner]) -> Self:
        joined, parts, scales, biases = cls(), [], [], []
        for name, each in learners.items():
            assert isinstance(each, Discriminant)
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
        self._stacks = self._stacks or [Stack([each]) for each in self._attributes]
        first, *others = (stack.scores(features) for stack in self._stacks)
        return np.hstack([first, *others]) if others else first

    def preferences(self, features: Features, columns: Ints) -> Floats:
        (only,) = self._attributes
        assert only.values is not None
        return only.values.chosen_outputs(features, columns)

    def outcomes_in_collection(self, features: Features) -> dict[str, Floats]:
        calibration, by_name = self._calibrated(), self._by_name()
        exhaustive = [name for name in calibration.exhaustive if not by_name[name].finds_none]
        opened = replace(calibration, exhaustive=exhaustive)
        return opened.outcomes(self.scores(features), self.vocabulary)

    def state(self) -> dict[str, Any]:
        return {
            "maps": [each.values and list(each.values) for each in self._attributes],
            "detectors": [each.detectors_state() for each in self._attributes],
        }

    def restore(self, state: dict[str, Any]) -> None:
        # Concept files of format 1 have no detectors.
        detectors = state.get("detectors", [None] * len(state["maps"]))
        self._keep([*map(Fitted.from_state, state["maps"], detectors)])

    def narrow(self, kept: Vocabulary) -> bool:
        by_name = self._by_name()
        self._keep([by_name[name] for name in kept.attributes])
        return True

    def _keep(self, attributes: list[Fitted]) -> None:
        self._attributes = attributes
        self._stacks = []
        self.layers = sorted({layer for each in attributes for layer in each.layers})

    def _by_name(self) -> dict[str, Fitted]:
        return dict(zip(self.vocabulary.attributes, self._attributes, strict=True))

    def _calibrate(self, examples: Examples) -> None:
        """The scores are log-odds already."""
        names, labelled = self.vocabulary.attributes, replace(examples, collection=None)
        exhaustive = [n for n in names if len(names[n]) > 1 and labelled.is_exhaustive(n)]
        ones = np.ones(len(self.vocabulary))
        self.calibration = Calibration(ones, 0 * ones, exhaustive)

    def _cleaned(self, examples: Examples, name: str) -> Examples:
        own = examples.only(examples.labels.vocabulary.only([name]))
        return without_wrong_labels(own, name) if self.settings.drop_wrong_labels else own

    def _fit(self, examples: Examples, name: str) -> Fitted:
        values, words = examples.labels.values(name), len(examples.labels.vocabulary)
        if words == 1:
            layers = [layer for layer in (FINAL, MIDDLE) if layer in examples.features]
            fit = fit_detectors(examples, layers)
            against_no = np.pad(fit.held_out[: len(values)], ((0, 0), (0, 1)))
            self.skills[name] = skill(against_no, values)
            return Fitted(None, fit.detectors)
        known = {n: each[values >= 0] for n, each in examples.features.items() if n != REGIONS}
        shrinkage, margin = self.settings.shrinkage, self.settings.middle_layer_margin
        joint = fit_values(known, values[values >= 0], shrinkage, margin)
        if examples.is_exhaustive(name) and not examples.names and REGIONS not in examples.features:
            return Fitted(joint)
        # Any examples of "none of these" were the last class.
        joint = joint.only([*range(words)])
        fit = fit_detectors(examples, joint.layers, progress=self.resources.progress)
        self.skills[name] = skill(fit.held_out, values)
        return Fitted(joint, fit.detectors, fit_combination(fit, values), fit.correction > 0)
