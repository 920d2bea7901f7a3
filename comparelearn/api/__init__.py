"""The Python API for training: examples, lessons, and a model that is an `nn.Module`."""

from comparelearn.api.embedder import Embedder
from comparelearn.api.examples import (
    bundled_renders,
    comparison_batches,
    examples_from_arrays,
    load_examples,
)
from comparelearn.api.lessons import make_class_lessons, make_lesson, make_lessons
from comparelearn.api.model import ConceptModel

__all__ = [
    "ConceptModel",
    "Embedder",
    "bundled_renders",
    "comparison_batches",
    "examples_from_arrays",
    "load_examples",
    "make_class_lessons",
    "make_lesson",
    "make_lessons",
]
