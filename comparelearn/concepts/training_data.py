"""Read what a learner is fitted on: the stored examples, a sample of the index, and the names.

Images come in the order of their digests, so a model does not depend on the order in which they
were taught or indexed.
"""

import logging
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from comparelearn.arguments import argument
from comparelearn.arrays import Features, Floats, Ints, take
from comparelearn.context import Context
from comparelearn.data.labels import Examples, Labels
from comparelearn.errors import ComparelearnError
from comparelearn.learners import Learner
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Vocabulary
from comparelearn.store import Attribute, Snapshot

_LOG = logging.getLogger(__name__)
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

    def needs_index(self, attribute: Attribute) -> bool:
        """Whether the attribute's model depends on the indexed images."""
        return self._kind.uses_collection or bool(_without_unlikes(self._labelled([attribute])[1]))

    def rows(self, attributes: Sequence[Attribute]) -> Ints:
        """The images' rows, in the order that `examples` gives them."""
        return self._labelled(attributes)[0]

    def examples(self, attributes: Sequence[Attribute]) -> Examples:
        rows, labels = self._labelled(attributes)
        features = self._snapshot.images.features(rows, self._layers)
        uncontrasted = _without_unlikes(labels)
        if not (uncontrasted or self._kind.uses_collection):
            return Examples(features, labels)
        sampled, sample = self._sample
        others = ~np.isin(sampled, rows)
        if uncontrasted and not others.any():
            raise NothingToCompareError(uncontrasted[0].word)
        if not self._kind.uses_collection:
            return Examples(features, labels, take(sample, others))
        place_of = {row: place for place, row in enumerate(sampled.tolist())}
        places = np.array([place_of.get(row, -1) for row in rows.tolist()])
        collection = sample if len(sampled) else None
        return Examples(features, labels, collection, places, self._names(labels.vocabulary))

    @cached_property
    def _sample(self) -> tuple[Ints, Features]:
        rows = self._snapshot.images.sample(_SAMPLE_SIZE)
        return rows, self._snapshot.images.features(rows, self._layers)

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
        if not self._can_read_names:
            return None
        directions = self._context.text_directions([concept.word for concept in vocabulary])
        return dict(zip(vocabulary, directions, strict=True))

    def _labelled(self, attributes: Sequence[Attribute]) -> tuple[Ints, Labels]:
        vocabulary = Vocabulary(Concept(a.name, word) for a in attributes for word in a.words)
        examples = [each for a in attributes for each in self._snapshot.examples.of(a.name)]
        rows = self._snapshot.images.by_digest(np.unique([each.row for each in examples]))
        position_of = {row: position for position, row in enumerate(rows.tolist())}
        truth = np.full((len(rows), len(vocabulary)), UNKNOWN, np.int8)
        for concept, row, holds, _ in examples:
            if holds:
                truth[position_of[row], vocabulary.columns(concept.attribute)] = NO
            truth[position_of[row], vocabulary.column(concept)] = YES if holds else NO
        return rows, Labels(vocabulary, truth)


def _without_unlikes(labels: Labels) -> list[Concept]:
    has_unlikes = (labels.truth == NO).any(axis=0)
    return [concept for concept, has in zip(labels.vocabulary, has_unlikes, strict=True) if not has]
