"""What the discriminant learns of one attribute, and the scoring of many attributes at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from comparelearn.arrays import REGIONS, Features, Floats, best_region_scores
from comparelearn.scoring.discriminant.combining import Combination
from comparelearn.scoring.discriminant.detectors import Detectors
from comparelearn.scoring.discriminant.linear import LinearMap


@dataclass(frozen=True)
class Fitted:
    """A lone concept has detectors alone. Values that are only told apart have `values` alone."""

    values: LinearMap | None
    detectors: Detectors | None = None
    combination: Combination | None = None
    finds_none: bool = False
    """Whether the collection has shown it what has none of the values."""

    @property
    def layers(self) -> list[str]:
        return [layer for part in (self.values, self.detectors) if part for layer in part.layers]

    def detectors_state(self) -> dict[str, Any] | None:
        more = {"combination": self.combination, "finds_none": self.finds_none}
        return self.detectors.state() | more if self.detectors else None

    @classmethod
    def from_state(cls, values: list[Any] | None, detectors: dict[str, Any] | None) -> "Fitted":
        joint = LinearMap(*values) if values else None
        if not detectors:
            return cls(joint)
        combination = detectors["combination"] and Combination(*detectors["combination"])
        return cls(joint, Detectors.from_state(detectors), combination, detectors["finds_none"])


class Stack:
    """The attributes' weights side by side, so that one product for each layer scores them all."""

    def __init__(self, attributes: Sequence[Fitted]) -> None:
        self._attributes = attributes
        detectors = [each.detectors for each in attributes if each.detectors]
        maps = [*(each.values for each in attributes if each.values), *(d.image for d in detectors)]
        self._maps: dict[tuple[str, ...], list[LinearMap]] = {}
        for each in maps:
            self._maps.setdefault(tuple(each.layers), []).append(each)
        self._joined = {
            layers: LinearMap(
                [*layers],
                # In one memory order, or a saved model would differ in the last bit.
                np.ascontiguousarray(np.hstack([each.weights for each in own])),
                np.concatenate([each.biases for each in own]),
            )
            for layers, own in self._maps.items()
        }
        self._regions = [
            (d.image, term) for d in detectors if d.regions is not None for term in d.regions
        ]
        self._terms = np.hstack([term for _, term in self._regions]) if self._regions else None

    def scores(self, features: Features) -> Floats:
        """-> (images, the words of all the attributes)"""
        outputs: dict[int, Floats] = {}  # A map's identity -> (its outputs, images).
        for layers, own in self._maps.items():
            parts = _split(self._joined[layers](features), own)
            outputs.update(zip(map(id, own), parts, strict=True))
        if self._terms is not None:
            owners = [image for image, _ in self._regions]
            best = _split(best_region_scores(features[REGIONS], self._terms), owners)
            for image, part in zip(owners, best, strict=True):
                outputs[id(image)] += part
        rows = []
        for each in self._attributes:
            maps = each.values, each.detectors and each.detectors.image
            parts = [outputs[id(part)].T for part in maps if part]
            rows.append((each.combination(*parts) if each.combination else parts[0]).T)
        return np.vstack(rows).T


def _split(scores: Floats, maps: Sequence[LinearMap]) -> list[Floats]:
    """(images, the maps' outputs) -> for each map, (its outputs, images)."""
    return np.split(scores.T, np.cumsum([len(each.biases) for each in maps[:-1]], dtype=int))
