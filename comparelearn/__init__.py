"""Teach frozen CLIP new visual concepts by comparison, and search with AND, OR and NOT."""

import importlib
from typing import TYPE_CHECKING, Any

from comparelearn.version import __version__

if TYPE_CHECKING:
    from comparelearn.api.classifier import ConceptClassifier
    from comparelearn.errors import (
        BackboneError,
        CannotUndoError,
        ComparelearnError,
        QueryError,
        StoreError,
        UnknownImageError,
    )
    from comparelearn.results.history import Change, Repair
    from comparelearn.results.indexing import (
        DroppedExample,
        IndexReport,
        ReclaimReport,
        ReindexReport,
    )
    from comparelearn.results.marking import (
        MarkedImage,
        MarkReport,
        Marks,
        Quality,
        QualityEstimate,
        QueuedMark,
        Suggestion,
    )
    from comparelearn.results.predictions import (
        ConceptFigures,
        Description,
        Descriptions,
        Evaluation,
        Suspect,
    )
    from comparelearn.results.relations import Relation, Relations
    from comparelearn.results.searching import (
        Hit,
        ImageInfo,
        Interpretation,
        Origin,
        Page,
        QueryNote,
        RankedImage,
        Status,
    )
    from comparelearn.results.teaching import (
        ConceptDetails,
        ConceptInfo,
        ConceptList,
        ExampleInfo,
        PackReport,
        TeachReport,
    )
    from comparelearn.workspace.whole import Workspace

__all__ = [
    "BackboneError",
    "CannotUndoError",
    "Change",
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
    "MarkReport",
    "MarkedImage",
    "Marks",
    "Origin",
    "PackReport",
    "Page",
    "Quality",
    "QualityEstimate",
    "QueryError",
    "QueryNote",
    "QueuedMark",
    "RankedImage",
    "ReclaimReport",
    "ReindexReport",
    "Relation",
    "Relations",
    "Repair",
    "Status",
    "StoreError",
    "Suggestion",
    "Suspect",
    "TeachReport",
    "UnknownImageError",
    "Workspace",
    "__version__",
]

_HOMES = (
    *("errors", "results.searching", "results.history", "results.teaching", "results.indexing"),
    *("results.marking", "results.predictions", "results.relations", "workspace.whole"),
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
