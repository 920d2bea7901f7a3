"""Teach frozen CLIP new visual concepts by comparison, and search with AND, OR and NOT."""

from comparelearn.errors import BackboneError, ComparelearnError, QueryError, StoreError
from comparelearn.results import (
    ConceptInfo,
    Description,
    Evaluation,
    Hit,
    IndexReport,
    Origin,
    PackReport,
    ReclaimReport,
    Relation,
    Relations,
    TeachReport,
)
from comparelearn.version import __version__
from comparelearn.workspace import Workspace

__all__ = [
    "BackboneError",
    "ComparelearnError",
    "ConceptInfo",
    "Description",
    "Evaluation",
    "Hit",
    "IndexReport",
    "Origin",
    "PackReport",
    "QueryError",
    "ReclaimReport",
    "Relation",
    "Relations",
    "StoreError",
    "TeachReport",
    "Workspace",
    "__version__",
]
