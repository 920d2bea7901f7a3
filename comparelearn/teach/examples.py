"""Add and remove examples and concepts. The learners load late, so that a refusal is quick."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from comparelearn.concepts.listing import list_concepts, named_concepts
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.index.embed_files import known_row, rows_of
from comparelearn.logic import Concept, Vocabulary, grammar, normalise
from comparelearn.logic.vocabulary import MAX_CONCEPTS
from comparelearn.results import TeachReport
from comparelearn.store import Attribute, Example, Snapshot
from comparelearn.tables.table import MAX_VALUES, Table

MAX_NAME_LENGTH = 200
_FEW_EXAMPLES = 5


def teach_by_comparison(
    context: Context,
    name: str,
    like: Sequence[str],
    unlike: Sequence[str],
    attribute: str | None,
    learner: str | None,
) -> TeachReport:
    taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
    concept = concept_named(name, attribute, taught)
    context.store.read(lambda snapshot: refuse_if_loaded(snapshot, [concept.attribute]))
    if not like and (concept not in taught or not unlike):
        raise ComparelearnError(f"Give some images that show {concept.word!r}, with --like.")
    check_lesson(Vocabulary([concept]), taught, learner)
    paths = [*like, *unlike]
    rows = rows_of(context, paths).tolist()
    liked = dict(zip(rows, like, strict=False))
    for row, path in zip(rows[len(like) :], unlike, strict=True):
        if row in liked:
            twin = "" if liked[row] == path else f", the same picture as {liked[row]},"
            raise ComparelearnError(f"{path}{twin} is given both as like and as unlike.")
    examples = [Example(concept, r, r in liked, path) for r, path in zip(rows, paths, strict=True)]
    return _teach(context, examples, learner, against_index=True, notes=[])


def teach_from_table(
    context: Context, table: Table, attributes: Sequence[str] | None, learner: str | None
) -> TeachReport:
    taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
    vocabulary, notes = table.vocabulary(attributes, taught)
    context.store.read(lambda snapshot: refuse_if_loaded(snapshot, vocabulary.attributes))
    check_lesson(vocabulary, taught, learner)
    labels = table.labels(vocabulary)
    paths = [table.paths[row] for row in np.flatnonzero(labels.labelled())]
    labels = labels.take(labels.labelled())
    rows = rows_of(context, paths).tolist()
    latest: dict[tuple[str, int], Example] = {}
    contradicted = []
    for attribute, concepts in vocabulary.attributes.items():
        for row, path, value in zip(rows, paths, labels.values(attribute), strict=True):
            if value >= 0:
                holds = value < len(concepts)
                example = Example(concepts[value if holds else 0], row, bool(holds), path)
                if latest.get((attribute, row), example)[:3] != example[:3]:
                    contradicted.append(f"{attribute} of {path}")
                latest[attribute, row] = example
    if contradicted:
        notes.append(
            f"Rows contradict each other in {len(contradicted):,} places, and the later row won: "
            + "; ".join(contradicted[:5])
        )
    return _teach(context, list(latest.values()), learner, against_index=False, notes=notes)


def forget(context: Context, name: str, paths: Sequence[str]) -> None:
    """Remove a concept or a whole attribute; or, given paths, only those examples."""
    # Before a write creates anything.
    context.store.read(lambda snapshot: named_concepts(snapshot.concepts.vocabulary(), name))
    from comparelearn.concepts.fit import refit

    with context.store.write() as snapshot:
        concepts = named_concepts(snapshot.concepts.vocabulary(), name)
        attribute = snapshot.concepts.attributes()[concepts[0].attribute]
        if paths or len(concepts) < len(attribute.words):
            refuse_if_loaded(snapshot, [attribute.name])
        own = [e for e in snapshot.concepts.examples(attribute.name) if e.concept in concepts]
        if paths:
            snapshot.concepts.remove_examples(_examples_at(snapshot, own, paths, name))
            words = _words_with_examples(snapshot, attribute.name, attribute.words)
            if words != attribute.words:
                raise ComparelearnError(
                    f"That would leave {name!r} without examples. Forget it without --example."
                )
        else:
            words = [w for w in attribute.words if Concept(attribute.name, w) not in concepts]
            snapshot.concepts.remove_examples(own)
            # Its images still show what the other values are not. Without them, each would be
            # given the nearest value that is left.
            snapshot.concepts.put_examples(
                example._replace(concept=Concept(attribute.name, word), holds=False)
                for example in own
                if example.holds
                for word in words
            )
        if words:
            refit(context, snapshot, [replace(attribute, words=words)])
        else:
            snapshot.concepts.remove_attribute(attribute.name)


def _teach(
    context: Context,
    examples: list[Example],
    learner: str | None,
    against_index: bool,
    notes: list[str],
) -> TeachReport:
    from comparelearn.concepts.fit import refit
    from comparelearn.learners import DEFAULT_LEARNER

    given = Vocabulary(example.concept for example in examples)
    with context.store.write() as snapshot:
        taught = snapshot.concepts.attributes()
        check_lesson(given, snapshot.concepts.vocabulary())  # Another writer may have come first.
        refuse_if_loaded(snapshot, given.attributes)
        snapshot.concepts.put_examples(examples)
        attributes = []
        for name, concepts in given.attributes.items():
            old = taught.get(name) or Attribute(name, [], DEFAULT_LEARNER, against_index)
            named = sorted({*old.words, *(concept.word for concept in concepts)})
            words = _words_with_examples(snapshot, name, named)
            if not words:
                raise ComparelearnError(f"That would leave no image that shows {named[0]!r}.")
            if dropped := set(named) - set(words):
                stored = snapshot.concepts.examples(name)
                snapshot.concepts.remove_examples(e for e in stored if e.concept.word in dropped)
                notes.append(f"Forgot {', '.join(sorted(dropped))}: no example of it is left.")
            against = against_index and old.against_index
            attributes.append(Attribute(name, words, learner or old.learner, against))
        refit(context, snapshot, attributes)
        vocabulary = snapshot.concepts.vocabulary()
        infos = list_concepts(snapshot, given)
    if few := [info.name for info in infos if info.examples < _FEW_EXAMPLES]:
        notes.append(
            f"With fewer than {_FEW_EXAMPLES} examples, expect mistakes on: {', '.join(few)}."
        )
    spellings = {c.word: grammar.spell(c, vocabulary) for c in given if c in vocabulary}
    if special := [spelling for word, spelling in spellings.items() if spelling != word]:
        notes.append(f"In a query, write {', '.join(special[:5])}.")
    return TeachReport(infos, notes)


def concept_named(name: str, attribute: str | None, taught: Vocabulary) -> Concept:
    """The concept that a lesson is about, taught already or not."""
    word = normalise(name)
    if attribute is not None:
        return Concept(normalise(attribute), word)
    return grammar.look_up(word, taught) if taught.find(word) else Concept(word, word)


def refuse_if_loaded(snapshot: Snapshot, attributes: Iterable[str]) -> None:
    """A lesson fits an attribute anew to its stored examples, so it would wipe out a pack's."""
    taught = snapshot.concepts.attributes()
    for name in attributes:
        if name in taught and not snapshot.concepts.has_examples(name):
            raise ComparelearnError(
                f"{name!r} came from a pack, without its examples, so it cannot be changed. Teach "
                f"under another name, or first forget the whole of {name!r}."
            )


def check_lesson(new: Vocabulary, taught: Vocabulary, learner: str | None = None) -> None:
    """Refuse before anything is embedded."""
    for name in {part for concept in new for part in (concept.attribute, concept.word)}:
        if not name or len(name) > MAX_NAME_LENGTH:
            raise ComparelearnError(
                f"A name must have 1 to {MAX_NAME_LENGTH} characters: {name[:40]!r}"
            )
        if not grammar.can_be_spelled(name) or any("\ud800" <= char <= "\udfff" for char in name):
            raise ComparelearnError(f"No query could spell the name {name!r}. Choose another.")
    for attribute, concepts in new.attributes.items():
        alone, before = [Concept(attribute, attribute)], taught.attributes.get(attribute, concepts)
        if before == alone != concepts and alone[0] not in concepts:
            raise ComparelearnError(
                f"{attribute!r} is a concept of its own, so it cannot be an attribute with values."
            )
        if concepts == alone and alone[0] not in before:
            raise ComparelearnError(
                f"{attribute!r} is an attribute. Teach one of its values, or choose another name."
            )
    after = Vocabulary([*taught, *new])
    if len(after) > MAX_CONCEPTS or max(map(len, after.attributes.values())) > MAX_VALUES:
        raise ComparelearnError(
            f"That would make {len(after):,} concepts. The limit is {MAX_CONCEPTS:,} in a "
            f"workspace, and {MAX_VALUES:,} in an attribute."
        )
    if learner is not None:
        from comparelearn.learners import LEARNERS

        LEARNERS[learner]


def _examples_at(
    snapshot: Snapshot, examples: list[Example], paths: Sequence[str], name: str
) -> list[Example]:
    found = []
    for path in paths:
        row = known_row(snapshot, path)
        matches = [e for e in examples if e.path == path] or [e for e in examples if e.row == row]
        if not matches:
            raise ComparelearnError(f"{path} is not an example of {name!r}.")
        found += matches
    return found


def _words_with_examples(snapshot: Snapshot, attribute: str, words: list[str]) -> list[str]:
    shown = {each.concept.word for each in snapshot.concepts.examples(attribute) if each.holds}
    return [word for word in words if word in shown]
