"""What the default model keeps of one attribute, and the scoring of many attributes at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from comparelearn.arrays import REGIONS, Features, Floats, best_region_scores, log_sum_exp
from comparelearn.scoring.discriminant.linear import LinearMap


class Fitted(NamedTuple):
    """Each word has a detector. Their summed odds say whether an image has any of the values."""

    detectors: LinearMap
    """Their part in the whole image."""
    regions: Sequence[Floats] = ()
    """Each is (width, words), and adds its score on the best region to the detectors."""
    choice: LinearMap | None = None
    """Tells several values apart."""
    detector_share: float = 1.0
    """How much of the detectors is added to `choice`."""
    slope: float = 1.0
    """With `bias`, turns the detectors' summed odds into the log-odds of having any value."""
    bias: float = 0.0
    nearness: LinearMap | None = None
    """Its negative outputs are added to those log-odds."""
    finds_none: bool = False
    """Whether an index has shown it what has none of the values."""

    @property
    def maps(self) -> list[LinearMap]:
        return [each for each in (self.detectors, self.choice, self.nearness) if each]

    @property
    def layers(self) -> list[str]:
        return [*(n for each in self.maps for n in each.layers), *[REGIONS] * bool(self.regions)]

    def log_odds(self, outputs: Sequence[Floats]) -> Floats:
        """From the outputs of `maps` and the regions: each value against "none of these"."""
        detected = outputs[0]
        any_value = log_sum_exp(detected) if detected.shape[1] > 1 else detected
        present = self.slope * any_value + self.bias
        if self.nearness:
            present += np.minimum(outputs[-1], 0).sum(axis=1, keepdims=True)
        if not self.choice:
            return np.asarray(detected - any_value + present)
        which = outputs[1] + self.detector_share * detected
        return np.asarray(which + (present - log_sum_exp(which)))

    def with_change(self, before: "Fitted", after: "Fitted", column: int, theirs: int) -> "Fitted":
        """Add to one word what it has gained in another model, in which its column is `theirs`."""

        def moved(own: Floats, old: Floats, new: Floats, is_relative: bool = False) -> Floats:
            gains, own = new - old, own.copy()
            own[..., column] += gains[..., theirs] - is_relative * np.median(gains, axis=-1)
            return own

        def moved_map(maps: Sequence[LinearMap], is_relative: bool) -> LinearMap:
            layers, weights, biases = zip(*maps, strict=True)
            parts = (moved(own, old, new, is_relative) for own, old, new in (weights, biases))
            return LinearMap(layers[0], *parts)

        fits = self, before, after
        choices = [each.choice for each in fits if each.choice]
        return self._replace(
            detectors=moved_map([each.detectors for each in fits], is_relative=False),
            regions=[*map(moved, self.regions, before.regions, after.regions)],
            choice=moved_map(choices, is_relative=True) if choices else None,
        )

    def to_tree(self) -> dict[str, Any]:
        return {n: [*v] if isinstance(v, tuple) else v for n, v in self._asdict().items()}

    @classmethod
    def from_tree(cls, tree: dict[str, Any]) -> "Fitted":
        maps = {n: tree[n] and LinearMap(*tree[n]) for n in ("detectors", "choice", "nearness")}
        fields: dict[str, Any] = tree | maps
        return cls(**fields)


class Stack:
    """The attributes' weights side by side, so that one product for each layer scores them all."""

    def __init__(self, attributes: Sequence[Fitted]) -> None:
        self._attributes = attributes
        self._maps: dict[tuple[str, ...], list[LinearMap]] = {}
        for each in (own for attribute in attributes for own in attribute.maps):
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
        self._regions = [(each.detectors, term) for each in attributes for term in each.regions]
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
        rows = [
            each.log_odds([outputs[id(own)].T for own in each.maps]).T for each in self._attributes
        ]
        return np.vstack(rows).T


def _split(scores: Floats, maps: Sequence[LinearMap]) -> list[Floats]:
    """(images, the maps' outputs) -> for each map, (its outputs, images)."""
    return np.split(scores.T, np.cumsum([len(each.biases) for each in maps[:-1]], dtype=int))
