"""Find which concepts imply, exclude or overlap which, from the stored probabilities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.engine.concepts.listing import named_concepts
from comparelearn.engine.results.relations import Combination, Relation, Relations
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Vocabulary
from comparelearn.store import Snapshot
from comparelearn.utils.arguments import argument, method

MAX_RELATIONS = 1000
"""The most relations of each kind that are listed."""

_COMBINATIONS = 40
_NUMBERS_AT_ONCE = 4_000_000
# Classifiers make mistakes, so a rule may have exceptions in this share of a concept's images.
_TOLERANCE = 0.05
# The exceptions may be at most this share of what independent concepts would give.
_SHARE_OF_CHANCE = 0.2
# The accepted probability that independent concepts show any rule at all.
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class CombinationCounts:
    """Each combination of concepts that occurs among the indexed images, and how often."""

    concepts: Vocabulary
    names: list[str]
    bits: NDArray[np.uint8]
    """(combinations, bytes): a bit for each concept."""
    weights: Ints
    """(combinations,): the number of images, largest first."""

    def holds(self, combinations: slice) -> Bools:
        """(combinations, concepts): whether each concept is in each of these combinations."""
        return np.unpackbits(self.bits[combinations], axis=1, count=len(self.names)).view(bool)

    def combinations(self, most: int | None = None) -> list[Combination]:
        return [
            Combination([self.names[column] for column in np.flatnonzero(row)], int(weight))
            for row, weight in zip(self.holds(slice(most)), self.weights, strict=False)
        ]

    def shared(self) -> Ints:
        """(concepts, concepts): the number of images that have both."""
        counts = np.zeros((len(self.names),) * 2, np.int64)
        for part in _chunks(len(self.weights), len(self.names)):
            holds = self.holds(part).astype(np.float32)
            counts += ((holds.T * self.weights[part].astype(np.float32)) @ holds).astype(np.int64)
        return counts


def take_census(
    snapshot: Snapshot, names: Sequence[str] = (), threshold: float = 0.5
) -> CombinationCounts:
    """Count the combinations of the named concepts or attributes, or by default of all."""
    if not 0 < threshold <= 1:
        raise ComparelearnError(
            f"{argument('threshold')} must be above 0 and at most 1, not {threshold}."
        )
    taught, attributes = snapshot.concepts.vocabulary(), snapshot.concepts.attributes()
    concepts = Vocabulary([c for name in names for c in named_concepts(taught, name)] or taught)
    searchable = snapshot.images.searchable()
    if not concepts:
        raise ComparelearnError(
            f"Nothing is taught, so there are no relations. Run {method('teach')} first."
        )
    if not searchable.any():
        raise ComparelearnError(f"No image is indexed. Run {method('index', 'FOLDER')} first.")
    columns = {
        name: [attributes[name].words.index(concept.word) for concept in values]
        for name, values in concepts.attributes.items()
    }
    # Padded to 64-bit integers, which sort many times faster than strings of bytes.
    bits = np.zeros((len(searchable), 8 * -(-len(concepts) // 64)), np.uint8)
    stored = sum(attributes[name].scores.matrix.width for name in columns)
    for rows in _chunks(len(bits), stored + len(concepts)):
        tables = [
            attributes[n].scores.read(rows, own)[:, :-1] >= threshold for n, own in columns.items()
        ]
        packed = np.packbits(np.hstack(tables), axis=1)
        bits[rows, : packed.shape[1]] = packed
    words = bits[searchable].view(np.uint64)
    words = words[np.lexsort(words.T)]
    starts = np.flatnonzero(np.r_[True, (words[1:] != words[:-1]).any(axis=1)])
    weights = np.diff(starts, append=len(words))
    order = np.argsort(-weights, kind="stable")
    distinct = words[starts[order]].view(np.uint8)
    return CombinationCounts(concepts, [*map(taught.name, concepts)], distinct, weights[order])


def relations(snapshot: Snapshot, names: Sequence[str] = (), threshold: float = 0.5) -> Relations:
    """Find the relations. An image has a concept if its probability is at least `threshold`."""
    census = take_census(snapshot, names, threshold)
    concepts, both, images = census.concepts, census.shared(), int(census.weights.sum())
    first, second = both.diagonal()[:, None], both.diagonal()[None, :]
    groups = [len(values) for values in concepts.attributes.values()]
    attribute_of = np.repeat(np.arange(len(groups)), groups)
    other_attribute = attribute_of[:, None] != attribute_of
    # Bonferroni correction: each pair is tested for an exclusion and for two implications.
    level = _SIGNIFICANCE / max(1, 1.5 * other_attribute.sum())

    def rarely_together(seen: Ints, others: Ints, support: Ints) -> Bools:
        few = seen <= np.minimum(
            np.ceil(_TOLERANCE * support), _SHARE_OF_CHANCE * first * others / images
        )
        return np.asarray(
            other_attribute & few & (_overlap_probability(seen, first, others, images) < level)
        )

    implies = rarely_together(first - both, images - second, first)
    excludes = np.triu(rarely_together(both, second, np.minimum(first, second)))
    overlaps = np.triu(other_attribute & (both > 1) & ~(implies | implies.T | excludes))
    implies_a_value = np.logical_or.reduceat(implies, np.cumsum(groups) - groups, axis=1)
    entailed = implies_a_value[:, attribute_of] | implies_a_value[:, attribute_of].T
    expected = first * second / images

    def listed(pairs: Bools, strength: Floats | Ints) -> list[Relation]:
        found = np.argwhere(pairs)[np.argsort(-strength[pairs], kind="stable")[:MAX_RELATIONS]]
        return [
            Relation(census.names[a], census.names[b], int(both[a, b]), float(expected[a, b]))
            for a, b in found
        ]

    kinds = implies, excludes & ~entailed, excludes & entailed, overlaps
    return Relations(
        images=images,
        threshold=threshold,
        concepts=dict(zip(census.names, both.diagonal().tolist(), strict=True)),
        attributes={
            name: census.names[concepts.columns(name)]
            for name, values in concepts.attributes.items()
            if len(values) > 1
        },
        implications=listed(implies, both),
        exclusions=listed(excludes & ~entailed, expected - both),
        entailed_exclusions=listed(excludes & entailed, expected - both),
        overlaps=listed(overlaps, both / np.maximum(1, first + second - both)),
        left_out=sum(max(0, int(pairs.sum()) - MAX_RELATIONS) for pairs in kinds),
        combinations=census.combinations(_COMBINATIONS),
    )


def _overlap_probability(shared: Ints, first: Ints, second: Ints, images: int) -> Floats:
    """The probability that two random sets of these sizes share exactly `shared` images.

    Far below the expected number, this is nearly the whole tail of Fisher's exact test.
    """
    log_factorial = np.r_[0, np.log(np.arange(1, images + 1)).cumsum()]
    margins = first, images - first, second, images - second
    cells = shared, first - shared, second - shared, images - first - second + shared, images
    logarithm = sum(log_factorial[n] for n in margins) - sum(log_factorial[n] for n in cells)
    return np.asarray(np.exp(logarithm))


def _chunks(rows: int, width: int) -> Iterator[slice]:
    step = 1 + _NUMBERS_AT_ONCE // width
    return (slice(start, min(rows, start + step)) for start in range(0, rows, step))
