"""The edits and the pairs of words that the editors are tested on, with the right answers."""

import itertools
from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import Bools, Ints
from comparelearn.data.labels import Labels
from comparelearn.logic import YES

_MAX_EDITS = 2000
"""For each attribute."""


@dataclass(frozen=True)
class Edits:
    """Changes of one attribute, each to an object that some image of the gallery shows."""

    rows: Ints
    old: Ints
    new: Ints
    right: Bools
    """(edits, gallery): the images with the new word, and with all the other words unchanged."""


def words_of(labels: Labels) -> Ints:
    """(images, attributes): the number of each image's word, or -1 where it has none."""
    columns = []
    for attribute, words in labels.vocabulary.attributes.items():
        values, first = labels.values(attribute), labels.vocabulary.columns(attribute).start
        columns.append(np.where((values >= 0) & (values < len(words)), first + values, -1))
    return np.column_stack(columns)


def edits(labels: Labels) -> dict[str, Edits]:
    words, found = words_of(labels), {}
    for position, attribute in enumerate(labels.vocabulary.attributes):
        rest = np.delete(words, position, axis=1)
        _, setting = np.unique(
            np.column_stack([rest, np.zeros(len(rest))]), axis=0, return_inverse=True
        )
        own = words[:, position]
        shown = set(zip(setting.tolist(), own.tolist(), strict=True))
        possible = [
            (row, new)
            for row, new in itertools.product(np.flatnonzero(own >= 0), np.unique(own[own >= 0]))
            if new != own[row] and (setting[row], new) in shown
        ]
        if possible:
            rows, new = np.random.default_rng(0).permutation(possible)[:_MAX_EDITS].T
            right = (setting[rows, None] == setting) & (new[:, None] == own)
            found[attribute] = Edits(rows, own[rows], new, right)
    return found


def compositions(train: Labels, test: Labels) -> tuple[Ints, bool]:
    """-> (pairs, 2) words that the test images show together, and whether they are withheld.

    If some pairs are in no training image, only those are returned. Otherwise all are.
    """
    in_train, in_test = (
        (labels.truth == YES).T.astype(np.float32) @ (labels.truth == YES) > 0
        for labels in (train, test)
    )
    withheld = np.argwhere(np.triu(in_test & ~in_train, k=1))
    return (withheld, True) if len(withheld) else (np.argwhere(np.triu(in_test, k=1)), False)
