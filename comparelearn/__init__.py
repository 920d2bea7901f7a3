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
from comparelearn.workspace import Workspace

__version__ = "0.1.0"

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
]
