"""List a workspace's concepts, and read their stored probabilities for some images."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from comparelearn.arrays import Floats, Ints
from comparelearn.logic import Concept, Vocabulary, grammar, normalise
from comparelearn.results.predictions import Description
from comparelearn.results.teaching import ConceptInfo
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
        examples = snapshot.examples.of(name)
        with_value = {example.row for example in examples if example.holds}
        likes = Counter(example.concept for example in examples if example.holds)
        unlikes = Counter(example.concept for example in examples if example.row not in with_value)
        for concept in vocabulary.attributes[name]:
            if only is None or concept in only:
                against = len(with_value) - likes[concept] + unlikes[concept]
                label, learner = vocabulary.name(concept), attribute.learner
                infos.append(
                    ConceptInfo(label, name, likes[concept], against, learner, not examples)
                )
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
