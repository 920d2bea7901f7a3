"""Bring the default model's part of a concept file from format 1 or 2 to format 3.

Those kept a map that told the values apart, detectors, or both. Each is a case of today's form, so
a migrated model gives the same probabilities.
"""

from typing import Any

from comparelearn.scoring.discriminant.attribute import Fitted
from comparelearn.scoring.discriminant.linear import LinearMap


def upgraded(tree: dict[str, Any]) -> dict[str, Any]:
    if "maps" not in (state := tree["state"]):
        return tree
    detectors = state.get("detectors", [None] * len(state["maps"]))
    attributes = [
        _attribute(*each).to_tree() for each in zip(state["maps"], detectors, strict=True)
    ]
    settings = {
        name: each for name, each in tree["settings"].items() if name == "drop_wrong_labels"
    }
    return tree | {"settings": settings, "state": {"attributes": attributes}}


def _attribute(values: Any, detectors: dict[str, Any] | None) -> Fitted:
    if detectors is None:
        return Fitted(LinearMap(*values))
    regions = [] if detectors["regions"] is None else [*detectors["regions"]]
    fitted = Fitted(LinearMap(*detectors["image"]), regions, finds_none=detectors["finds_none"])
    if not values:
        return fitted
    share, slope, bias = detectors["combination"]
    choice = LinearMap(*values).times(share)
    return fitted._replace(choice=choice, detector_share=1 - share, slope=slope, bias=bias)
