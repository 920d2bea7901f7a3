"""List a workspace's concepts, and read their stored probabilities for some images."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from comparelearn.arrays import Ints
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
    vocabulary = snapshot.concepts.vocabulary()
    columns = {}
    for name, attribute in snapshot.concepts.attributes().items():
        table = attribute.scores.read(rows)
        for column, concept in enumerate(vocabulary.attributes[name]):
            columns[vocabulary.name(concept)] = table[:, column].tolist()
    return [
        Description(Path(path), {name: values[image] for name, values in columns.items()})
        for image, path in enumerate(paths)
    ]
