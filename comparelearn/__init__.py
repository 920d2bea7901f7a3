"""Teach frozen CLIP new visual concepts by comparison, and search with AND, OR and NOT."""

from typing import TYPE_CHECKING, Any

from comparelearn.errors import (
    BackboneError,
    CannotUndoError,
    ComparelearnError,
    QueryError,
    StoreError,
    UnknownImageError,
)
from comparelearn.results.history import Change, Repair
from comparelearn.results.indexing import DroppedExample, IndexReport, ReclaimReport, ReindexReport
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
from comparelearn.version import __version__
from comparelearn.workspace import Workspace

if TYPE_CHECKING:
    from comparelearn.api.classifier import ConceptClassifier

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


def __getattr__(name: str) -> Any:
    """Import the classifier on first use, since scikit-learn and torch take seconds to import."""
    if name != "ConceptClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from comparelearn.api.classifier import ConceptClassifier

    return ConceptClassifier
