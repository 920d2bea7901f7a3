"""The default learner: linear discriminants, fitted in closed form for each attribute alone.

It does in one step what comparative learning does by descent: it pulls each concept's examples
together and pushes them away from the rest.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pydantic

from comparelearn.arrays import FINAL, MIDDLE, REGIONS, Features, Floats
from comparelearn.data.labels import Examples
from comparelearn.learners.base import Learner
from comparelearn.learners.calibration import Calibration
from comparelearn.learners.discriminant.combining import Combination, fit_combination
from comparelearn.learners.discriminant.detectors import Detectors, fit_detectors
from comparelearn.learners.discriminant.linear import LinearMap
from comparelearn.learners.discriminant.values import fit_values
from comparelearn.learners.discriminant.wrong_labels import without_wrong_labels
from comparelearn.logic import Vocabulary
from comparelearn.settings import Settings


class DiscriminantSettings(Settings):
    shrinkage: pydantic.PositiveFloat = 0.1
    """The ridge of the discriminant among an attribute's values, in mean variances."""
    middle_layer_margin: float = 0.03
    """The gain in validation accuracy for which the middle layer is taken. It holds texture and
    material, but is easily upset by a change of scale, so a small gain is not worth it."""
    drop_wrong_labels: bool = True
    """Whether examples that look like another value are left out, if an attribute has many."""


@dataclass(frozen=True)
class _Attribute:
    """A lone concept has detectors alone. Values that are only told apart have `values` alone."""

    values: LinearMap | None
    detectors: Detectors | None = None
    combination: Combination | None = None
    finds_none: bool = False
    """Whether the collection has shown it what has none of the values."""

    @property
    def layers(self) -> list[str]:
        return [layer for part in (self.values, self.detectors) if part for layer in part.layers]

    def scores(self, features: Features) -> Floats:
        parts = [part(features) for part in (self.values, self.detectors) if part]
        return self.combination(*parts) if self.combination else parts[0]


class Discriminant(Learner):
    name = "discriminant"
    settings_type = DiscriminantSettings
    scores_on_threads = True
    uses_collection = True
    settings: DiscriminantSettings

    def fit(self, examples: Examples) -> None:
        names, self._attributes = self.vocabulary.attributes, []
        for name in names:
            self._attributes.append(self._fit(examples.only(self.vocabulary.only([name])), name))
        self._find_layers()
        labelled = replace(examples, collection=None)
        exhaustive = [
            name for name in names if len(names[name]) > 1 and labelled.is_exhaustive(name)
        ]
        ones = np.ones(len(self.vocabulary))
        self.calibration = Calibration(ones, 0 * ones, exhaustive)

    def scores(self, features: Features) -> Floats:
        return np.hstack([each.scores(features) for each in self._attributes])

    def outcomes_in_collection(self, features: Features) -> dict[str, Floats]:
        calibration = self._calibrated()
        by_name = dict(zip(self.vocabulary.attributes, self._attributes, strict=True))
        exhaustive = [name for name in calibration.exhaustive if not by_name[name].finds_none]
        opened = replace(calibration, exhaustive=exhaustive)
        return opened.outcomes(self.scores(features), self.vocabulary)

    def state(self) -> dict[str, Any]:
        return {
            "maps": [each.values and list(each.values) for each in self._attributes],
            "detectors": [
                each.detectors
                and each.detectors.state()
                | {"combination": each.combination, "finds_none": each.finds_none}
                for each in self._attributes
            ],
        }

    def restore(self, state: dict[str, Any]) -> None:
        maps = [each and LinearMap(*each) for each in state["maps"]]
        self._attributes = [_Attribute(values) for values in maps]
        # Concept files of format 1 have no detectors.
        for number, saved in enumerate(state.get("detectors", [])):
            if saved:
                combination = saved["combination"] and Combination(*saved["combination"])
                self._attributes[number] = _Attribute(
                    maps[number], Detectors.from_state(saved), combination, saved["finds_none"]
                )

    def narrow(self, kept: Vocabulary) -> bool:
        by_name = dict(zip(self.vocabulary.attributes, self._attributes, strict=True))
        self._attributes = [by_name[name] for name in kept.attributes]
        self._find_layers()
        return True

    def _find_layers(self) -> None:
        self.layers = sorted({layer for each in self._attributes for layer in each.layers})

    def _fit(self, examples: Examples, name: str) -> _Attribute:
        if self.settings.drop_wrong_labels:
            examples = without_wrong_labels(examples, name)
        values, words = examples.labels.values(name), len(examples.labels.vocabulary)
        if words == 1:
            layers = [layer for layer in (FINAL, MIDDLE) if layer in examples.features]
            return _Attribute(None, fit_detectors(examples, layers).detectors)
        known = {n: each[values >= 0] for n, each in examples.features.items() if n != REGIONS}
        shrinkage, margin = self.settings.shrinkage, self.settings.middle_layer_margin
        joint = fit_values(known, values[values >= 0], shrinkage, margin)
        if examples.is_exhaustive(name) and not examples.names and REGIONS not in examples.features:
            return _Attribute(joint)
        # Any examples of "none of these" were the last class.
        joint = joint._replace(weights=joint.weights[:, :words], biases=joint.biases[:words])
        fit = fit_detectors(examples, joint.layers)
        return _Attribute(joint, fit.detectors, fit_combination(fit, values), fit.correction > 0)
