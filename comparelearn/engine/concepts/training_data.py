"""Read what a learner is fitted on: the stored examples, a sample of the index, and the names.

Images come in the order of their digests, so a model does not depend on the order in which they
were taught or indexed.
"""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from comparelearn.arrays import BOXES, REGIONS, Features, Floats, Ints, take
from comparelearn.data.labels import Examples, Labels
from comparelearn.engine.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.learners import Learner
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary
from comparelearn.scoring.shared_work import SharedFeatures
from comparelearn.store import Attribute, Example, Snapshot
from comparelearn.utils.arguments import argument
from comparelearn.utils.boxes import region_shares

_LOG = logging.getLogger(__name__)
_SAMPLE_SIZE = 2048
_NAMES, _NAMES_AT_ONCE = "names", 64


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
        self._directions: dict[str, Floats] = {}
        self._last_read: tuple[bytes, Features] = b"", {}
        self._last_sorted: tuple[bytes, Ints] = b"", np.zeros(0, np.intp)

    def needs_index(self, attribute: Attribute) -> bool:
        """Whether the attribute's model depends on the indexed images."""
        return self._kind.uses_collection or bool(_without_unlikes(self._labelled([attribute])[1]))

    def rows(self, attributes: Sequence[Attribute]) -> Ints:
        """The images' rows, in the order that `examples` gives them."""
        return self._labelled(attributes)[0]

    def examples(self, attributes: Sequence[Attribute]) -> Examples:
        rows, labels = self._labelled(attributes)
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
        names = self._names(labels.vocabulary)
        return replace(examples, collection=collection, places_in_collection=places, names=names)

    def know_names(self, tree: Mapping[str, Any]) -> None:
        """Take the directions that a concept file has kept, so that they need no text encoder."""
        words = (word for _, word in tree["concepts"])
        self._directions.update(zip(words, tree.get(_NAMES, []), strict=False))

    def read_names(self, attributes: Iterable[Attribute]) -> None:
        """Encode the names of many attributes together, which is quicker."""
        if self._kind.uses_collection:
            self._encode(word for attribute in attributes for word in attribute.words)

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
        return rows, self._shared_features(rows)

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

    @cached_property
    def _can_read_names(self) -> bool:
        if not (available := self._context.has_text_encoder()):
            _LOG.warning(
                "The backbone %s is not on this machine, so the concepts are learned from their "
                "examples alone, without their names.",
                self._context.name(),
            )
        return available

    def _names(self, vocabulary: Vocabulary) -> Mapping[Concept, Floats] | None:
        if not self._encode(concept.word for concept in vocabulary):
            return None
        return {concept: self._directions[concept.word] for concept in vocabulary}

    def _encode(self, words: Iterable[str]) -> bool:
        """Find these names' directions, and return whether all are known."""
        new = [word for word in dict.fromkeys(words) if word not in self._directions]
        if new and not self._can_read_names:
            return False
        for start in range(0, len(new), _NAMES_AT_ONCE):
            part = new[start : start + _NAMES_AT_ONCE]
            self._directions.update(zip(part, self._context.name_directions(part), strict=True))
            if len(new) > _NAMES_AT_ONCE:
                self._context.progress("Reading the names", start + len(part), len(new))
        return True

    def _labelled(self, attributes: Sequence[Attribute]) -> tuple[Ints, Labels]:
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


def saved_names(examples: Examples) -> dict[str, Any]:
    """What a concept file keeps for `TrainingData.know_names`."""
    names = examples.names
    return {_NAMES: np.array([names[each] for each in examples.labels.vocabulary])} if names else {}


def example_checksums(examples: Iterable[Example]) -> Ints:
    facts = (f"{of.attribute}\0{of.word}\0{row}\0{holds}" for of, row, holds, *_ in examples)
    digests = b"".join(hashlib.blake2b(fact.encode(), digest_size=8).digest() for fact in facts)
    return np.frombuffer(digests, "<i8")


def _without_unlikes(labels: Labels) -> list[Concept]:
    has_unlikes = (labels.truth == NO).any(axis=0)
    return [concept for concept, has in zip(labels.vocabulary, has_unlikes, strict=True) if not has]
