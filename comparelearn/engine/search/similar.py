"""Measure each image's distance from a reference image, optionally with changed attributes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from comparelearn.arrays import (
    BOXES,
    FINAL,
    REGIONS,
    Floats,
    Ints,
    best_of_regions,
    unit_rows,
)
from comparelearn.engine.search.image_ids import row_of
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Vocabulary, grammar, normalise
from comparelearn.scoring.projections import Exact, Projections
from comparelearn.store import Example, Snapshot
from comparelearn.utils.arguments import argument, method
from comparelearn.utils.boxes import Box, region_shares
from comparelearn.utils.paths import PathLike

_ENOUGH_EXAMPLES, _MOST_EXAMPLES = 50, 5000


@dataclass(frozen=True)
class Reference:
    """The image that a search's hits should resemble. It is itself left out of the hits."""

    image: PathLike
    """Its id, or the path of an indexed file."""
    changes: tuple[tuple[str, str | bool], ...] = ()
    """Attributes, each with the value that it should have."""
    path: str | None = None
    """The one file to leave out, so that its duplicates are hits. None leaves out all of them."""
    box: Box | None = None
    """The part of it that is meant."""

    def row(self, snapshot: Snapshot) -> int:
        return row_of(snapshot, self.image)


def outcomes_of(changes: Mapping[str, str | bool], vocabulary: Vocabulary) -> dict[str, int]:
    """Attribute -> the index of its new value. One past the last is the "no" of a lone concept."""
    outcomes = {}
    for given, value in changes.items():
        attribute, word = normalise(given), normalise(str(value))
        if attribute not in vocabulary.attributes:
            taught = ", ".join(vocabulary.attributes) or "nothing yet"
            raise ComparelearnError(f"Cannot set {attribute!r}: not a taught attribute ({taught}).")
        values = vocabulary.attributes[attribute]
        if values == [Concept(attribute, attribute)]:
            if word not in ("yes", "true", "no", "false"):
                raise ComparelearnError(f"Set {attribute!r} to yes or no, not {word!r}.")
            outcomes[attribute] = int(word in ("no", "false"))
        else:
            outcomes[attribute] = values.index(grammar.look_up(word, vocabulary, attribute))
    return outcomes


class Likeness:
    """Measures distances from a reference image. It holds no connection, so any thread may use it.

    They are between unit-length embeddings; from a box, to the nearest region; and with changes,
    between orthogonal latents.
    """

    def __init__(self, snapshot: Snapshot, like: Reference) -> None:
        self._has_box, self._edited = bool(like.box), None
        if like.box:
            self._direction = _of_part(snapshot, like, like.box)
            return
        row = np.array([like.row(snapshot)])
        self._direction = unit_rows(snapshot.images.matrices()[FINAL].read(row)).T
        if changes := outcomes_of(dict(like.changes), snapshot.concepts.vocabulary()):
            self._edited = _from_edited(snapshot, row, changes)

    def distances(self, rows: Ints | slice, images: Projections) -> Floats:
        if self._edited:
            return self._edited(rows)
        if self._has_box:
            cosines = best_of_regions(images.regions(self._direction))
        else:
            cosines = images.whole(self._direction)
        squares = 2 - 2 * cosines[:, 0]
        # An estimated cosine can pass 1, and must still rank.
        return np.sqrt(np.maximum(squares, 0)) if isinstance(images, Exact) else squares


def _from_edited(
    snapshot: Snapshot, row: Ints, changes: Mapping[str, int]
) -> Callable[[Ints | slice], Floats]:
    from comparelearn.latent.editing import EditableLatent

    embeddings = snapshot.images.matrices()[FINAL]
    scores = {name: each.scores for name, each in snapshot.concepts.attributes().items()}

    def inputs(rows: Ints | slice) -> tuple[Floats, dict[str, Floats]]:
        return embeddings.read(rows), {name: each.read(rows) for name, each in scores.items()}

    latent = EditableLatent.fit(*inputs(_example_rows(snapshot)))
    target = latent.encode(*inputs(row))
    for attribute, outcome in changes.items():
        target = latent.assign(target, attribute, outcome)

    def distances(rows: Ints | slice) -> Floats:
        offsets = latent.encode(*inputs(rows)) - target
        return np.asarray(np.sqrt(np.vecdot(offsets, offsets)))

    return distances


def _of_part(snapshot: Snapshot, like: Reference, box: Box) -> Floats:
    """(width, 1): the direction of the regions in the box."""
    if like.changes:
        raise ComparelearnError(f"{argument('changes')} changes a whole image, so it takes no box.")
    if REGIONS not in snapshot.images.common_layers():
        raise ComparelearnError(
            "Not all the indexed images have regions, so none can be searched by a box. "
            f"`{method('reindex')}` adds them, if the backbone has patches."
        )
    matrices, row = snapshot.images.matrices(), np.array([like.row(snapshot)])
    shares = region_shares(matrices[BOXES].read(row)[0], [box])
    return unit_rows(shares @ matrices[REGIONS].read(row)[0])[:, np.newaxis]


def _example_rows(snapshot: Snapshot) -> Ints:
    """The rows to fit the latent on: the examples, and a sample of the index if they are few."""
    rng, examples = np.random.default_rng(0), snapshot.examples
    attributes = snapshot.concepts.attributes().values()
    rows = np.array([each.row for a in attributes for each in examples.of(a.name)], np.intp)
    rows = rng.permutation(np.unique(rows))[:_MOST_EXAMPLES]
    if any(_are_too_few(examples.of(each.name)) for each in attributes):
        indexed = rng.permutation(np.flatnonzero(snapshot.images.searchable()))
        rows = np.concatenate([rows, indexed[:_MOST_EXAMPLES]])
    return np.unique(rows)


def _are_too_few(examples: Sequence[Example]) -> bool:
    """Whether they show too little of how the attribute varies. A pack's attribute has none."""
    return len(examples) < _ENOUGH_EXAMPLES or len({(e.concept, e.holds) for e in examples}) == 1
