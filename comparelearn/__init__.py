"""Teach frozen CLIP new visual concepts by comparison, and search with AND, OR and NOT."""

import importlib
from typing import TYPE_CHECKING, Any

from comparelearn.utils.version import __version__

if TYPE_CHECKING:
    from comparelearn.api.classifier import ConceptClassifier
    from comparelearn.engine.results.checking import Check, Interval, ProposedThreshold
    from comparelearn.engine.results.indexing import (
        DroppedExample,
        IndexReport,
        ReclaimReport,
        ReindexReport,
        Repair,
        Skipped,
    )
    from comparelearn.engine.results.marking import (
        MarkedImage,
        MarkReport,
        Marks,
        Quality,
        QualityEstimate,
        QueuedMark,
        Suggestion,
    )
    from comparelearn.engine.results.predictions import (
        ConceptFigures,
        Description,
        Descriptions,
        Evaluation,
        Suspect,
    )
    from comparelearn.engine.results.relations import Combination, Relation, Relations
    from comparelearn.engine.results.searching import (
        Hit,
        ImageInfo,
        Interpretation,
        Origin,
        Page,
        RankedImage,
        Region,
        Status,
    )
    from comparelearn.engine.results.teaching import (
        ConceptDetails,
        ConceptInfo,
        ConceptList,
        ExampleInfo,
        PackReport,
        TeachReport,
    )
    from comparelearn.errors import (
        BackboneError,
        CannotUndoError,
        ComparelearnError,
        QueryError,
        RemovalError,
        StoreError,
        UnknownImageError,
    )
    from comparelearn.logic.notes import QueryNote
    from comparelearn.store.history import Change
    from comparelearn.workspace.whole import Workspace

__all__ = [
    "BackboneError",
    "CannotUndoError",
    "Change",
    "Check",
    "Combination",
    "ComparelearnError",
    "ConceptClassifier",
    "ConceptDetails",
    "ConceptFigures",
    "ConceptInfo",
    "ConceptList",
    "Description",
    "Descriptions",
    "DroppedExample",
    "Evaluation",
    "ExampleInfo",
    "Hit",
    "ImageInfo",
    "IndexReport",
    "Interpretation",
    "Interval",
    "MarkReport",
    "MarkedImage",
    "Marks",
    "Origin",
    "PackReport",
    "Page",
    "ProposedThreshold",
    "Quality",
    "QualityEstimate",
    "QueryError",
    "QueryNote",
    "QueuedMark",
    "RankedImage",
    "ReclaimReport",
    "Region",
    "ReindexReport",
    "Relation",
    "Relations",
    "RemovalError",
    "Repair",
    "Skipped",
    "Status",
    "StoreError",
    "Suggestion",
    "Suspect",
    "TeachReport",
    "UnknownImageError",
    "Workspace",
    "__version__",
]

_RESULTS = "searching", "teaching", "indexing", "marking", "predictions", "relations", "checking"
_HOMES = (
    "errors",
    *(f"engine.results.{each}" for each in _RESULTS),
    "workspace.whole",
    "api.classifier",
)
"""The modules that hold those names, the quickest to import first."""


def __getattr__(name: str) -> Any:
    """Import each name on first use. The classifier's scikit-learn and torch take seconds."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
