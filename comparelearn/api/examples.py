"""Make examples from labelled images or from arrays, and draw comparison batches from them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from comparelearn.api.embedder import Embedder
from comparelearn.arrays import BOXES, FINAL, REGIONS, Bools, Features, Ints
from comparelearn.data.batches import ComparisonBatches
from comparelearn.data.labels import Examples
from comparelearn.errors import ComparelearnError, QueryError
from comparelearn.inputs.tables.cells import Cell, as_cell
from comparelearn.inputs.tables.read import read_table
from comparelearn.inputs.tables.table import Table
from comparelearn.logic import (
    Concept,
    Formula,
    Phrase,
    Vocabulary,
    normalise,
    parse,
    parse_concepts,
    terms,
)
from comparelearn.logic.formula import rewritten, without_regions
from comparelearn.utils.arguments import argument
from comparelearn.utils.cache import cache_folder
from sola_data import bundle

_LOG = logging.getLogger(__name__)
LABEL = "label"
"""The attribute of labels that come as one column without a name."""


@dataclass(frozen=True)
class ImageExamples(Examples):
    """Examples that remember what embedded them, so that a model can embed new images alike."""

    embedder: Embedder | None = None
    paths: Sequence[str] = ()

    def take(self, rows: Ints | Bools) -> "ImageExamples":
        paths = np.array(self.paths, object)[rows].tolist() if self.paths else ()
        return replace(super().take(rows), paths=paths)


def bundled_renders() -> Path:
    """Unpack the package's 1,515 SOLA-style renders into the user's cache, and return the folder.

    Example:
        train, test = (load_examples(bundled_renders(), split) for split in ("train", "novel"))
    """
    return unpack_bundle(cache_folder() / "bundled")


def unpack_bundle(folder: Path) -> Path:
    try:
        return bundle.unpack(folder)
    except ValueError as error:
        raise ComparelearnError(str(error)) from error


def load_examples(
    source: Any,
    split: str | None = None,
    *,
    attributes: Sequence[str] | None = None,
    embedder: Embedder | None = None,
) -> Examples:
    """Read labelled images and embed them. The features are cached, so a second call is quick.

    Args:
        source: A labels file, a folder, a DataFrame or a Dataset, as `Workspace.teach` takes.
        split: The split to read, such as "train". It is required if the source has several.
        attributes: The columns to read. By default, all that hold labels.
        embedder: The backbone, precision and view. By default, `Embedder()`.

    Returns:
        The examples, in the order of the source's rows.

    Example:
        train = load_examples("grocery", "train", attributes=["category"])
    """
    embedder = embedder or Embedder()
    table = read_table(source, progress=embedder.progress)
    if split is None and len(table.splits) > 1:
        raise ComparelearnError(
            f"{table.source} has the splits {', '.join(table.splits)}. "
            f"Choose one, as in {argument('split', next(iter(table.splits)))}."
        )
    vocabulary, notes = table.vocabulary(
        [attributes] if isinstance(attributes, str) else attributes
    )
    for note in notes:
        _LOG.warning("%s", note)
    paths, labels = table.split(split).paths, table.labels(vocabulary)
    if split is not None:
        labels = labels.take(table.splits[normalise(split)])
    return ImageExamples(embedder.cached_features(paths), labels, embedder=embedder, paths=paths)


def examples_from_arrays(features: Any, labels: Any) -> Examples:
    """Make examples from features of your own.

    Args:
        features: An (images, width) array or tensor, of any width.
        labels: Each image's label, or a DataFrame or a dictionary with a column for each
            attribute. None, NaN and "" mean that the label is unknown.

    Returns:
        The examples. Their labels are words, spelled as they would be in a labels file.

    Example:
        >>> examples = examples_from_arrays(np.eye(2), {"color": ["Red", "blue"]})
        >>> [concept.word for concept in examples.labels.vocabulary]
        ['blue', 'red']
    """
    layers = as_features(features)
    rows = len(layers[FINAL])
    is_table = isinstance(labels, Mapping) or hasattr(labels, "columns")
    columns = (
        {normalise(str(name)): labels[name] for name in labels} if is_table else {LABEL: labels}
    )
    cells = {name: np.asarray(column, dtype=object) for name, column in columns.items()}
    if not cells or any(column.shape != (rows,) for column in cells.values()):
        raise ComparelearnError(
            f"{argument('labels')} must have one label for each of the {rows:,} rows of features, "
            "or be a DataFrame or a dictionary of such columns."
        )
    table = Table("The labels", [""] * rows, {n: [*map(_cell, c)] for n, c in cells.items()})
    return Examples(layers, table.labels(table.vocabulary(list(cells))[0]))


def as_features(features: Any) -> Features:
    """Check an array, a tensor, or a dictionary of them by layer, and return it as layers."""
    layers = dict(features) if isinstance(features, Mapping) else {FINAL: features}
    if FINAL not in layers:
        raise ComparelearnError(f"A dictionary of features needs the layer {FINAL!r}.")
    for name, values in layers.items():
        if isinstance(values, torch.Tensor):
            values = values.detach().cpu().float().numpy()
        layers[name] = np.asarray(values) if name in (REGIONS, BOXES) else _matrix(values)
    if len({len(values) for values in layers.values()}) > 1:
        raise ComparelearnError("The layers of the features differ in their number of rows.")
    return layers


def with_untaught_words(formula: str | Formula, vocabulary: Vocabulary) -> Formula:
    """Parse a formula, in which any other word or phrase becomes a concept that stands alone."""
    parsed = parse(formula, vocabulary) if isinstance(formula, str) else formula
    if parsed != without_regions(parsed):
        raise QueryError("A model answers for whole images. Join the words with and, or and not.")
    return rewritten(parsed, lambda t: Concept(t.text, t.text) if isinstance(t, Phrase) else t)


def as_formula(formula: str | Formula, vocabulary: Vocabulary) -> Formula:
    """Parse a formula over the vocabulary's words, in which free text is not allowed."""
    parsed = parse_concepts(formula, vocabulary) if isinstance(formula, str) else formula
    if unknown := [t for t in terms(parsed) if isinstance(t, Phrase) or t not in vocabulary]:
        raise QueryError(f"{unknown[0]} is not a concept. Join concepts with and, or and not.")
    return parsed


def comparison_batches(formula: str | Formula, examples: Examples) -> ComparisonBatches:
    """Pair the images that satisfy a formula with those most alike that do not.

    Args:
        formula: A word, or words joined by and, or and not.
        examples: The images to pair.

    Returns:
        An object whose `draw(pairs, rng)` returns two arrays of row numbers: the images that
        satisfy the formula, and their partners.

    Example:
        >>> labels = {"color": ["red", "red", "blue", "blue"], "shape": ["cone", "cube"] * 2}
        >>> batches = comparison_batches("red", examples_from_arrays(np.eye(4), labels))
        >>> true, false = batches.draw(8, np.random.default_rng(0))
        >>> sorted(set(zip(true.tolist(), false.tolist())))
        [(0, 2), (1, 3)]
    """
    return ComparisonBatches(as_formula(formula, examples.labels.vocabulary), examples.labels)


def _cell(value: object) -> Cell:
    return "" if type(value).__name__ == "NAType" else as_cell(value)  # pandas' missing value.


def _matrix(values: Any) -> Any:
    try:
        with np.errstate(over="ignore"):
            matrix = np.asarray(values, np.float32)
    except (TypeError, ValueError) as error:
        raise ComparelearnError(f"Features must be an array of numbers: {error}") from error
    if matrix.ndim != 2 or not matrix.size:
        raise ComparelearnError(
            f"Features must have the shape (images, width), not {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ComparelearnError("The features hold NaN, or values too large for single precision.")
    return matrix
