"""What is known about some images: which concepts hold of them, and what they look like."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from comparelearn.arrays import FINAL, Bools, Features, Floats, Ints, take
from comparelearn.logic import NO, UNKNOWN, YES, Concept, Formula, Vocabulary, truth


@dataclass(frozen=True)
class Labels:
    vocabulary: Vocabulary
    truth: Ints
    """(images, concepts) of YES, NO and UNKNOWN. A YES makes the attribute's other values NO."""
    context: Ints | None = None
    """(images, circumstances): codes for what no concept names, such as the view and the light."""

    @classmethod
    def from_columns(
        cls, columns: Mapping[str, Sequence[str | None]], context: Ints | None = None
    ) -> "Labels":
        """From attribute -> each image's word, or None where it is unknown."""
        vocabulary = Vocabulary(
            Concept(attribute, word)
            for attribute, words in columns.items()
            for word in sorted({word for word in words if word is not None})
        )
        images = len(next(iter(columns.values())))
        table = np.full((images, len(vocabulary)), UNKNOWN, np.int8)
        for attribute in vocabulary.attributes:
            for image, word in enumerate(columns[attribute]):
                if word is not None:
                    table[image, vocabulary.columns(attribute)] = NO
                    table[image, vocabulary.column(Concept(attribute, word))] = YES
        return cls(vocabulary, table, context)

    def __len__(self) -> int:
        return len(self.truth)

    def of(self, formula: Formula) -> Ints:
        """(images,) of YES, NO and UNKNOWN."""
        return truth(formula, lambda concept: self.truth[:, self.vocabulary.column(concept)])

    def values(self, attribute: str) -> Ints:
        """(images,): the index of each image's value; one past the last for "none of these",
        and -1 where that is unknown."""
        table = self.truth[:, self.vocabulary.columns(attribute)]
        otherwise = np.where((table == NO).all(axis=1), table.shape[1], -1)
        return np.where((table == YES).any(axis=1), table.argmax(axis=1), otherwise)

    def labelled(self) -> Bools:
        """(images,): whether anything at all is known."""
        return np.asarray((self.truth != UNKNOWN).any(axis=1))

    def take(self, rows: Ints | Bools) -> "Labels":
        context = None if self.context is None else self.context[rows]
        return Labels(self.vocabulary, self.truth[rows], context)

    def under(self, vocabulary: Vocabulary) -> "Labels":
        """The same images, under any concepts. A further value is false where another is true, and
        nothing is known of a further attribute."""
        table = np.full((len(self), len(vocabulary)), UNKNOWN, np.int8)
        for name in vocabulary.attributes.keys() & self.vocabulary.attributes.keys():
            table[self.values(name) >= 0, vocabulary.columns(name)] = NO
        for concept in filter(self.vocabulary.__contains__, vocabulary):
            table[:, vocabulary.column(concept)] = self.truth[:, self.vocabulary.column(concept)]
        return Labels(vocabulary, table, self.context)

    def only(self, vocabulary: Vocabulary) -> "Labels":
        """The same images, under some of the concepts."""
        columns = [self.vocabulary.column(concept) for concept in vocabulary]
        return Labels(vocabulary, self.truth[:, columns], self.context)


class Name(NamedTuple):
    """A concept's log-odds as free text: the unit-length final layer times `whole`, plus the
    highest product of a region with `region`, plus `bias`."""

    whole: Floats
    region: Floats
    bias: float


@dataclass(frozen=True)
class Examples:
    """Labelled images, as features. `load_examples` and `examples_from_arrays` make them.

    Attributes:
        features: Layer name -> an array with a row for each example.
        labels: Its `vocabulary` lists the concepts, and its `truth` is an (examples, concepts)
            array of 1 for yes, -1 for no, and 0 where a label is unknown.
        collection: The features of a random sample of the images that will be searched.
        places_in_collection: Each example's row in `collection`, or -1. None if none is in it.
        names: Each concept's score as free text, if the backbone has read the names.
        region_shares: For an attribute that has boxes: (examples, regions), how far each region
            is meant.
    """

    features: Features
    labels: Labels
    collection: Features | None = None
    places_in_collection: Ints | None = None
    names: Mapping[Concept, Name] | None = None
    region_shares: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints | Bools) -> Self:
        """The examples at these row numbers, or where this mask is true."""
        places = self.places_in_collection
        return replace(
            self,
            features=take(self.features, rows),
            labels=self.labels.take(rows),
            places_in_collection=None if places is None else places[rows],
            region_shares={name: each[rows] for name, each in self.region_shares.items()},
        )

    def only(self, vocabulary: Vocabulary) -> Self:
        """The images of which something is known under these concepts."""
        narrowed = replace(self, labels=self.labels.only(vocabulary))
        labelled = narrowed.labels.labelled()
        return narrowed if labelled.all() else narrowed.take(labelled)

    def is_exhaustive(self, attribute: str) -> bool:
        """Whether every familiar image has one of the attribute's values, as far as is known."""
        table = self.labels.truth[:, self.labels.vocabulary.columns(attribute)]
        without_value = (table == NO).any(axis=1) & ~(table == YES).any(axis=1)
        return self.collection is None and not without_value.any()

    def with_contrast(self, most: int = 256) -> "Examples":
        """If every example has a value, add some of the collection as negative examples."""
        if self.collection is None or not (self.labels.truth == YES).any(axis=1).all():
            return self
        contrast = take(self.collection, slice(most))
        presumed = np.full((len(contrast[FINAL]), len(self.labels.vocabulary)), NO, np.int8)
        return Examples(
            {
                layer: np.vstack([values, contrast[layer]])
                for layer, values in self.features.items()
            },
            Labels(self.labels.vocabulary, np.vstack([self.labels.truth, presumed])),
        )
