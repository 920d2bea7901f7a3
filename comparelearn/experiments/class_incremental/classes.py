"""Turn a data set's attributes into one set of classes, and divide those into tasks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from comparelearn.data.labels import Labels
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.datasets import Dataset, Split
from comparelearn.logic import NO, YES, Concept, Vocabulary, normalise
from comparelearn.logic.vocabulary import MAX_CONCEPTS


def as_classes(data: Dataset) -> Dataset:
    """Relabel the data with one attribute: each combination of values in the training images."""
    attributes = data.train.examples.labels.vocabulary.attributes
    attribute = next(iter(attributes)) if len(attributes) == 1 else "class"
    names = sorted({*_class_names(data.train.examples.labels)} - {None}, key=str)
    if not 2 <= len(names) <= MAX_CONCEPTS:
        raise ComparelearnError(
            f"The values of {', '.join(attributes)} make {len(names):,} classes, and there must be "
            f"2 to {MAX_CONCEPTS:,}. Choose the columns with attributes=[...]."
        )
    vocabulary = Vocabulary(Concept(attribute, str(name)) for name in names)

    def relabelled(split: Split) -> Split:
        own = np.array(_class_names(split.examples.labels), object)
        truth = np.where(own[:, None] == np.array(names, object), YES, NO).astype(np.int8)
        labels = Labels(vocabulary, truth, split.examples.labels.context)
        rows = (truth == YES).any(axis=1)
        return Split(
            replace(split.examples, labels=labels).take(rows), [*compress(split.paths, rows)]
        )

    train, tests = relabelled(data.train), {k: relabelled(each) for k, each in data.tests.items()}
    left_out = _rows(data.train, *data.tests.values()) - _rows(train, *tests.values())
    notes = [
        data.description,
        f"The values of {', '.join(attributes)} make {len(names):,} classes.",
    ]
    if left_out:
        notes.append(f"Left out {left_out:,} rows whose class is unknown, or is not in training.")
    if not (tests := {name: split for name, split in tests.items() if len(split.examples)}):
        raise ComparelearnError(f"{' '.join(notes)} No image is left to test on.")
    return replace(data, train=train, tests=tests, description=" ".join(notes))


def given_order(order: Sequence[str], classes: Vocabulary) -> list[Concept]:
    """The classes that `order` names. It must name each once."""
    by_name, names = {each.word: each for each in classes}, [*map(normalise, order)]
    problems = {
        "names no class": [name for name in names if name not in by_name],
        "repeats": [name for name in by_name if names.count(name) > 1],
        "leaves out": [name for name in by_name if name not in names],
    }
    for problem, found in problems.items():
        if found:
            raise ComparelearnError(
                f"`order` {problem} {found[0]!r}. It must name each of the {len(by_name):,} "
                f"classes once: {', '.join([*by_name][:5])}{', ...' * (len(by_name) > 5)}"
            )
    return [by_name[name] for name in names]


def _rows(*splits: Split) -> int:
    return sum(len(split.examples) for split in splits)


def _class_names(labels: Labels) -> list[str | None]:
    """Each image's words, joined by spaces. None where one is unknown."""
    columns = []
    for attribute, concepts in labels.vocabulary.attributes.items():
        words = [*(concept.word for concept in concepts), f"not {attribute}", None]
        columns.append([words[value] for value in labels.values(attribute)])
    return [None if None in row else " ".join(row) for row in zip(*columns, strict=True)]
