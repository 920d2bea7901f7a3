"""Add examples for `teach`: from likes and unlikes, or from a table of labels."""

from collections.abc import Sequence

import numpy as np

from comparelearn.arguments import argument
from comparelearn.concepts.listing import list_concepts
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.index.embed_files import rows_of
from comparelearn.logic import Vocabulary, grammar
from comparelearn.results.teaching import TeachReport
from comparelearn.store import Attribute, Example
from comparelearn.tables.table import Table
from comparelearn.teach.edit_examples import attributes_to_edit, check_editable, edit_examples
from comparelearn.teach.names import concept_named

_FEW_EXAMPLES = 5


def teach_by_comparison(
    context: Context,
    name: str,
    like: Sequence[str],
    unlike: Sequence[str],
    attribute: str | None,
    learner: str | None,
) -> TeachReport:
    """Add likes and unlikes to a concept. With neither, teach it again from those that it has."""
    taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
    concept = concept_named(name, attribute, taught)
    _check_before_embedding(context, Vocabulary([concept]), learner)
    if not like and concept not in taught:
        raise ComparelearnError(
            f"Give some images that show {concept.word!r}, with {argument('like')}."
        )
    paths = [*like, *unlike]
    rows = rows_of(context, paths).tolist()
    liked = dict(zip(rows, like, strict=False))
    for row, path in zip(rows[len(like) :], unlike, strict=True):
        if row in liked:
            duplicate = "" if liked[row] == path else f", the same picture as {liked[row]},"
            raise ComparelearnError(f"{path}{duplicate} is given both as like and as unlike.")
    examples = [Example(concept, r, r in liked, path) for r, path in zip(rows, paths, strict=True)]
    return _teach(context, Vocabulary([concept]), examples, learner, notes=[])


def teach_from_table(
    context: Context, table: Table, attributes: Sequence[str] | None, learner: str | None
) -> TeachReport:
    taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
    vocabulary, notes = table.vocabulary(attributes, taught)
    _check_before_embedding(context, vocabulary, learner)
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
    given = Vocabulary(example.concept for example in latest.values())
    return _teach(context, given, list(latest.values()), learner, notes=notes)


def _teach(
    context: Context,
    given: Vocabulary,
    examples: list[Example],
    learner: str | None,
    notes: list[str],
) -> TeachReport:
    with context.store.write() as snapshot:
        before = snapshot.concepts.vocabulary()
        attributes = [
            Attribute(old.name, [], learner or old.learner)
            for old in attributes_to_edit(snapshot, given.attributes)
        ]
        edit_examples(context, snapshot, attributes, add=examples)
        vocabulary = snapshot.concepts.vocabulary()
        infos = list_concepts(snapshot, given)
    if removed := sorted(concept.word for concept in before if concept not in vocabulary):
        notes.append(f"Forgot {', '.join(removed)}: no example of it is left.")
    if few := [info.name for info in infos if info.examples < _FEW_EXAMPLES]:
        notes.append(
            f"With fewer than {_FEW_EXAMPLES} examples, expect mistakes on: {', '.join(few)}."
        )
    spellings = {c.word: grammar.spell(c, vocabulary) for c in given if c in vocabulary}
    if special := [spelling for word, spelling in spellings.items() if spelling != word]:
        notes.append(f"In a query, write {', '.join(special[:5])}.")
    return TeachReport(infos, notes)


def _check_before_embedding(context: Context, new: Vocabulary, learner: str | None) -> None:
    """Refuse early what would be refused anyway, since embedding can take long."""
    context.store.read(lambda snapshot: check_editable(snapshot, new, new.attributes))
    if learner is not None:
        from comparelearn.learners import LEARNERS  # Slow to import.

        LEARNERS[learner]
