"""Labelled images, embedded and split for an experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.sparse

from comparelearn.api.examples import bundled_renders
from comparelearn.arrays import FINAL, MIDDLE, Features, Ints
from comparelearn.data.labels import Examples, Labels
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.feature_file import is_feature_file, read_feature_file
from comparelearn.experiments.session import Session
from comparelearn.inputs.tables import sola
from comparelearn.inputs.tables.read import read_table
from comparelearn.inputs.tables.split_names import split_named
from comparelearn.inputs.tables.table import Table
from comparelearn.logic import YES, Vocabulary
from comparelearn.store import BackboneRecord
from comparelearn.utils.cache import digest

_HELD_OUT = 0.2


@dataclass(frozen=True)
class Split:
    examples: Examples
    paths: list[str]
    """Empty for a file of features."""


@dataclass(frozen=True)
class Dataset:
    train: Split
    tests: dict[str, Split]
    description: str
    backbone: BackboneRecord | None
    """What embedded the images. None for a file of features."""

    @property
    def watched(self) -> Examples:
        """What a stream is measured on after each lesson: each attribute's first test split."""
        words, tests = (
            self.train.examples.labels.vocabulary,
            [t.examples for t in self.tests.values()],
        )
        firsts = {
            next(n for n, each in enumerate(tests) if name in each.labels.vocabulary.attributes)
            for name in words.attributes
        }
        return pooled([tests[number] for number in sorted(firsts)], words)

    @property
    def digest(self) -> str:
        splits = {"": self.train, **self.tests}
        examples = {name: split.examples for name, split in splits.items()}
        words = repr(self.train.examples.labels.vocabulary)
        arrays = {
            name: [each.features[FINAL], each.features.get(MIDDLE), each.labels.truth]
            for name, each in examples.items()
        }
        return digest(words, arrays)


def joined(sets: Mapping[str, Dataset]) -> Dataset:
    """Train on all the data sets, each image with the labels of its own. The test splits stay
    apart, under their sets' names. Attributes of one name become one."""
    trains = [each.train.examples for each in sets.values()]
    words = Vocabulary(word for each in trains for word in each.labels.vocabulary)
    first, *others = sets.values()
    if any(_shapes(each) != _shapes(first) for each in others):
        raise ComparelearnError(
            f"The features of {' and '.join(sets)} differ in their layers or widths."
        )
    tests = {}
    for source, data in sets.items():
        own = words.only(data.train.examples.labels.vocabulary.attributes)
        for name, split in data.tests.items():
            examples = replace(split.examples, labels=split.examples.labels.under(own))
            tests[f"{name} of {source}"] = Split(examples, split.paths)
    paths = [path for each in sets.values() for path in each.train.paths]
    description = " ".join(each.description for each in sets.values())
    return Dataset(Split(pooled(trains, words), paths), tests, description, first.backbone)


def pooled(parts: Sequence[Examples], vocabulary: Vocabulary) -> Examples:
    features = {n: np.concatenate([each.features[n] for each in parts]) for n in parts[0].features}
    truth = np.vstack([each.labels.under(vocabulary).truth for each in parts])
    return Examples(features, Labels(vocabulary, truth))


def _shapes(data: Dataset) -> dict[str, tuple[int, ...]]:
    return {layer: each.shape[1:] for layer, each in data.train.examples.features.items()}


def load_dataset(
    session: Session,
    source: str | None,
    attributes: Sequence[str] | None = None,
    sola_splits: tuple[str, Sequence[str]] = ("train", ("novel", "variation")),
    validate: bool = False,
) -> Dataset:
    """Read, embed and split labelled images: those of `source`, or else the bundled ones.

    `source` may also be an .npz file of features and labels.

    `sola_splits` names the training split and the test splits, if the source is in SOLA's layout.
    With `validate`, the only test split is a held-out part of the training images.
    """
    source = source or str(bundled_renders())
    features: Features
    contents: Ints
    if is_feature_file(source):
        table, features = read_feature_file(Path(source))
        vocabulary, notes = table.vocabulary(attributes)
        contents = np.unique(features[FINAL], axis=0, return_inverse=True)[1].ravel()
        backbone = None
    else:
        table = read_table(source, progress=session.progress)
        vocabulary, notes = table.vocabulary(attributes)
        features, contents = session.features(table.paths)
        backbone = session.context.store.read(lambda now: now.images.backbone())
    everything = Examples(features, table.labels(vocabulary))
    is_sola = Path(table.source).is_dir() and sola.is_sola(Path(table.source))
    train, tests = divide(table, contents, sola_splits if is_sola else None, validate)
    shown = (everything.labels.truth[train] == YES).any(axis=0)
    if absent := [c.word for c, seen in zip(vocabulary, shown, strict=True) if not seen]:
        raise ComparelearnError(
            f"No training image of {table.source} shows: {', '.join(absent[:5])}. "
            "Add images, or choose the training rows in a `split` column."
        )
    complete = np.all([everything.labels.values(name) >= 0 for name in vocabulary.attributes], 0)
    usable = complete & ~np.isin(contents, contents[train])
    if left_out := sum(int((~usable[rows]).sum()) for rows in tests.values()):
        notes.append(
            f"Left out {left_out:,} test rows that have an unknown label or repeat a "
            "training image."
        )
    tests = {name: rows[usable[rows]] for name, rows in tests.items() if usable[rows].any()}
    if not tests:
        raise ComparelearnError(" ".join([f"{table.source} has no image to test on.", *notes]))

    def split(rows: Ints) -> Split:
        return Split(everything.take(rows), [table.paths[row] for row in rows if backbone])

    sizes = ", ".join(f"{len(rows):,} {name}" for name, rows in tests.items())
    origin = _origin(Path(table.source)) if backbone else f"The features in {table.source}"
    description = " ".join([f"{origin}: {len(train):,} training images, {sizes}.", *notes])
    test_splits = {name: split(rows) for name, rows in tests.items()}
    return Dataset(split(train), test_splits, description, backbone)


def divide(
    table: Table, contents: Ints, chosen: tuple[str, Sequence[str]] | None, validate: bool
) -> tuple[Ints, dict[str, Ints]]:
    """-> the training rows, and the rows of each test split."""
    groups = _groups(table, contents)
    splits: Mapping[str, Ints] = table.splits
    if set(splits) <= {"train"}:
        rows = splits.get("train", np.arange(len(groups)))
        splits = dict(zip(("train", "test"), _hold_out(rows, groups), strict=True))
    usual = table.usual_splits[0] or "train"
    train_name, test_names = chosen or (usual, [name for name in splits if name != usual])
    if train_name not in splits:
        raise ComparelearnError(
            f"{table.source} has no split named {train_name!r}. It has: {', '.join(splits)}."
        )
    train = splits[train_name]
    if not validate:
        return train, {name: splits[name] for name in test_names if name in splits}
    held_out = next(
        (rows for name, rows in splits.items() if split_named(name) == "validation"), None
    )
    if held_out is None:
        held_out = _hold_out(train, groups)[1]
    elif chosen:  # SOLA's is cut from `train`, which the other training split only overlaps.
        held_out = np.intersect1d(held_out, train)
    return np.setdiff1d(train, held_out), {"validation": held_out}


def _groups(table: Table, contents: Ints) -> Ints:
    """Number the rows, equally for those that share a `group` or are the same image."""
    rows = np.arange(len(contents))
    named = [group or f"\0{row}" for row, group in enumerate(table.groups or [""] * len(rows))]
    edges = []
    for keys in (np.array(named, dtype=object), contents):
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        edges.append(first[which])
    links = np.ones(2 * len(rows)), (np.tile(rows, 2), np.concatenate(edges))
    graph = scipy.sparse.coo_array(links, shape=(len(rows), len(rows)))
    return np.asarray(scipy.sparse.csgraph.connected_components(graph, directed=False)[1])


def _hold_out(rows: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """Hold out a fifth of the groups. The same for every seed, so that only training varies."""
    names = np.random.default_rng(0).permutation(np.unique(groups[rows]))
    if len(names) < 2:
        raise ComparelearnError("All rows are in one `group`, so none can be held out.")
    held_out = np.isin(groups[rows], names[: max(1, round(_HELD_OUT * len(names)))])
    return rows[~held_out], rows[held_out]


def _origin(source: Path) -> str:
    if (source / "render.json").is_file() or any(source.glob("train/*_rgba.webp")):
        return f"SOLA-style renders of comparelearn's own, not SOLA itself, in {source}"
    return f"The images of {source}"
