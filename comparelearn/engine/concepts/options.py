"""Read and write the saved thresholds in an attribute's options, beside those of its learner."""

import json
from dataclasses import replace
from typing import Any, TypeVar

from comparelearn.logic import Concept
from comparelearn.scoring.thresholds import Thresholds
from comparelearn.store import Attribute

_THRESHOLDS = "thresholds"
_Attribute = TypeVar("_Attribute", bound=Attribute)


def as_options(options: dict[str, Any]) -> str:
    return json.dumps(options, sort_keys=True) if options else ""


def thresholds_of(*attributes: Attribute) -> dict[Concept, float]:
    return {
        Concept(each.name, word): value
        for each in attributes
        for word, value in json.loads(each.options or "{}").get(_THRESHOLDS, {}).items()
    }


def with_thresholds(attribute: _Attribute, thresholds: Thresholds) -> _Attribute:
    """The attribute, with those of the thresholds that are for its words, and no others."""
    options = json.loads(attribute.options or "{}")
    options.pop(_THRESHOLDS, None)
    own = {
        each.word: value
        for each, value in thresholds.items()
        if each.attribute == attribute.name and each.word in attribute.words
    }
    return replace(attribute, options=as_options(options | ({_THRESHOLDS: own} if own else {})))
