"""Read what a learner is fitted on: the stored examples, a sample of the index, and the names.

Images come in the order of their digests, so a model does not depend on the order in which they
were taught or indexed.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from comparelearn.arrays import BOXES, REGIONS, Features, Floats, Ints, take
from comparelearn.data.labels import Examples, Labels
from comparelearn.engine.concepts.names import Names
from comparelearn.engine.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.learners import Learner
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary
from comparelearn.scoring.shared_work import SharedFeatures
from comparelearn.store import Attribute, Example, Snapshot
from comparelearn.utils.arguments import argument
from comparelearn.utils.boxes import region_shares

_SAMPLE_SIZE = 2048


class NothingToCompareError(ComparelearnError):
    """A concept has only likes, and the index has no other image."""

    def __init__(self, word: str) -> None:
        super().__init__(word)
        self.word = word
        self._advice = f"Give some images that do not show it with {argument('unlike')}"

    def __str__(self) -> str:
        return (
            f"There is nothing to compare {self.word!r} with. {self._advice}, or index a folder "
            "first."
        )


class TrainingData:
    """Serves one kind of learner within one transaction, and reads the index's sample once.

    Args:
        layers: The layers to read. By default, all that every image has.
    """

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        kind: type[Learner],
        layers: Sequence[str] | None = None,
    ) -> None:
        self._context, self._snapshot, self._kind = context, snapshot, kind
        self._layers = layers or snapshot.images.common_layers()
        self.names = Names(context, snapshot, self._layers)
        self._last_read: tuple[bytes, Features] = b"", {}
        self._last_sorted: tuple[bytes, Ints] = b"", np.zeros(0, np.intp)

    def needs_index(self, attribute: Attribute) -> bool:
        """Whether the attribute's model depends on the indexed images."""
        return self._kind.uses_collection or bool(_without_unlikes(self.labelled([attribute])[1]))

    def examples(self, attributes: Sequence[Attribute], among: Ints | None = None) -> Examples:
        """`among` chooses some, by their places in what `labelled` gives."""
        rows, labels = self.labelled(attributes)
        if among is not None:
            rows, labels = rows[among], labels.take(among)
        features = self._features(rows)
        uncontrasted = _without_unlikes(labels)
        examples = Examples(features, labels, region_shares=self._region_shares(attributes, rows))
        if not (uncontrasted or self._kind.uses_collection):
            return examples
        sampled, sample = self._sample
        others = ~np.isin(sampled, rows)
        if uncontrasted and not others.any():
            raise NothingToCompareError(uncontrasted[0].word)
        if not self._kind.uses_collection:
            return replace(examples, collection=take(sample, others))
        place_of = {row: place for place, row in enumerate(sampled.tolist())}
        places = np.array([place_of.get(row, -1) for row in rows.tolist()])
        collection = sample if len(sampled) else None
        names = self.names.of(labels.vocabulary, features)
        return replace(examples, collection=collection, places_in_collection=places, names=names)

    def _region_shares(self, attributes: Sequence[Attribute], rows: Ints) -> dict[str, Floats]:
        found = {}
        for name in (each.name for each in attributes if REGIONS in self._layers):
            if boxes := self._snapshot.examples.boxes_of(name):
                regions = self._snapshot.images.matrices()[BOXES].read(rows)
                found[name] = shares = np.ones(regions.shape[:2], np.float32)
                for place in np.flatnonzero(np.isin(rows, [*boxes])):
                    shares[place] = region_shares(regions[place], boxes[rows[place]])
        return found

    @cached_property
    def _sample(self) -> tuple[Ints, Features]:
        rows = self._snapshot.images.sample(_SAMPLE_SIZE)
        files = self._snapshot.images.numbering(), [*self._layers]
        key, (last_key, features) = (files, rows.tobytes()), self._context.last_sample
        if key != last_key:
            features = self._shared_features(rows)
            self._context.last_sample = key, features
        return rows, features

    def _features(self, rows: Ints) -> Features:
        """The columns of a table get the very same features, so that their fits share work."""
        if self._last_read[0] != rows.tobytes():
            self._last_read = rows.tobytes(), self._shared_features(rows)
        return self._last_read[1]

    def _shared_features(self, rows: Ints) -> Features:
        return SharedFeatures(self._snapshot.images.features(rows, self._layers))

    def _by_digest(self, rows: Ints) -> Ints:
        if self._last_sorted[0] != rows.tobytes():
            self._last_sorted = rows.tobytes(), self._snapshot.images.by_digest(rows)
        return self._last_sorted[1]

    def labelled(self, attributes: Sequence[Attribute]) -> tuple[Ints, Labels]:
        """The images' rows and labels, in the order that `examples` gives them."""
        vocabulary = Vocabulary(Concept(a.name, word) for a in attributes for word in a.words)
        labels = {a.name: self._snapshot.examples.labels_of(a.name, a.words) for a in attributes}
        distinct = np.unique(np.concatenate([rows for rows, _, _ in labels.values()]))
        ordered = self._by_digest(distinct)
        positions = np.argsort(ordered)
        truth = np.full((len(ordered), len(vocabulary)), UNKNOWN, np.int8)
        for name, (rows, words, holds) in labels.items():
            own, places = truth[:, vocabulary.columns(name)], positions[distinct.searchsorted(rows)]
            own[places[holds]] = NO
            own[places, words] = np.where(holds, YES, NO)
        return ordered, Labels(vocabulary, truth)


def example_checksums(examples: Iterable[Example]) -> Ints:
    facts = (f"{of.attribute}\0{of.word}\0{row}\0{holds}" for of, row, holds, *_ in examples)
    digests = b"".join(hashlib.blake2b(fact.encode(), digest_size=8).digest() for fact in facts)
    return np.frombuffer(digests, "<i8")


def _without_unlikes(labels: Labels) -> list[Concept]:
    has_unlikes = (labels.truth == NO).any(axis=0)
    return [concept for concept, has in zip(labels.vocabulary, has_unlikes, strict=True) if not has]
