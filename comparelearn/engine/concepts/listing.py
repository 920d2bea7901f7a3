"""List a workspace's concepts, and read their stored probabilities for some images."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from comparelearn.arrays import Floats, Ints
from comparelearn.engine.concepts.options import thresholds_of
from comparelearn.engine.results.predictions import Description
from comparelearn.engine.results.teaching import ConceptInfo
from comparelearn.logic import Concept, Vocabulary, grammar, normalise
from comparelearn.store import Snapshot


def named_concepts(vocabulary: Vocabulary, name: str) -> list[Concept]:
    """What a name refers to: one concept, or all the values of an attribute."""
    word = normalise(name)
    if word in vocabulary.attributes and not vocabulary.find(word):
        return vocabulary.attributes[word]
    return [grammar.look_up(word, vocabulary)]


def chosen_concepts(vocabulary: Vocabulary, names: Sequence[str]) -> Vocabulary:
    """The concepts that these names refer to, or without a name all."""
    return Vocabulary([c for name in names for c in named_concepts(vocabulary, name)] or vocabulary)


def list_concepts(snapshot: Snapshot, only: Vocabulary | None = None) -> list[ConceptInfo]:
    vocabulary = snapshot.concepts.vocabulary()
    infos = []
    for name, attribute in snapshot.concepts.attributes().items():
        if only is not None and name not in only.attributes:
            continue
        rows, words, holds = snapshot.examples.labels_of(name, attribute.words)
        thresholds = thresholds_of(attribute)
        with_value, count = np.unique(rows[holds]), len(attribute.words)
        likes = np.bincount(words[holds], minlength=count)
        unlikes = np.bincount(words[~np.isin(rows, with_value)], minlength=count)
        counts = zip(likes.tolist(), (len(with_value) - likes + unlikes).tolist(), strict=True)
        for concept, (liked, against) in zip(vocabulary.attributes[name], counts, strict=True):
            if only is None or concept in only:
                label, is_loaded = vocabulary.name(concept), not holds.any()
                against = 0 if is_loaded else against
                rest = attribute.learner, is_loaded, thresholds.get(concept)
                infos.append(ConceptInfo(label, name, liked, against, *rest))
    return infos


def describe(snapshot: Snapshot, paths: Sequence[str], rows: Ints) -> list[Description]:
    """Describe stored images from their stored probabilities."""
    outcomes = {
        name: each.scores.read(rows) for name, each in snapshot.concepts.attributes().items()
    }
    found = descriptions(snapshot.concepts.vocabulary(), outcomes, len(rows))
    return [replace(each, path=Path(path)) for each, path in zip(found, paths, strict=True)]


def descriptions(
    vocabulary: Vocabulary, outcomes: Mapping[str, Floats], count: int
) -> list[Description]:
    """Descriptions without paths, from each attribute's (count, values + 1) probabilities."""
    found = [Description(None, {}, {}) for _ in range(count)]
    for attribute, concepts in vocabulary.attributes.items():
        names, table = [*map(vocabulary.name, concepts)], outcomes[attribute]
        for each, chances, best in zip(found, table.tolist(), table.argmax(axis=1), strict=True):
            each.concepts.update(zip(names, chances, strict=False))
            each.values[attribute] = names[best] if best < len(names) else None
    return found
