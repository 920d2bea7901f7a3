"""Add examples for `teach`: from likes and unlikes, or from a table of labels."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from comparelearn.engine.concepts.learner_choice import LearnerChoice, new_learner
from comparelearn.engine.concepts.listing import list_concepts
from comparelearn.engine.concepts.recording import Recorder, counted, some_of, with_way_back
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import rows_of
from comparelearn.engine.results.teaching import ConceptInfo, TeachReport
from comparelearn.engine.teach.edit_examples import (
    Picture,
    attributes_to_edit,
    check_editable,
    edit_examples,
    edited,
    pictures_of,
)
from comparelearn.engine.teach.examples_file import LabelledFile, is_examples_file, read_examples
from comparelearn.engine.teach.names import concept_named
from comparelearn.engine.teach.names_ahead import reading_names_ahead
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.boxes import as_fractions, boxes_of
from comparelearn.inputs.tables.table import Table
from comparelearn.logic import Vocabulary, grammar
from comparelearn.store import Attribute, Example, Snapshot
from comparelearn.utils.arguments import argument
from comparelearn.utils.boxes import Box

_FEW_EXAMPLES = 5


@dataclass(frozen=True)
class _Request:
    """What one call of `teach` asks for."""

    title: str
    concepts: Vocabulary
    choices: Mapping[str, LearnerChoice]
    """By attribute."""
    replace: bool = False
    """Whether the attributes' stored examples are removed first."""
    notes: list[str] = field(default_factory=list)
    may_wait: bool = False
    """Whether a concept may get only unlikes, as in a file of examples that had such."""

    def check(self, snapshot: Snapshot) -> None:
        names, taught = self.concepts.attributes, snapshot.concepts.vocabulary()
        leaving = {each for each in taught if self.replace and each.attribute in names}
        check_editable(snapshot, self.concepts, names, leaving)

    def attributes(self, snapshot: Snapshot) -> list[Attribute]:
        earlier = attributes_to_edit(snapshot, self.concepts.attributes)
        return [self.choices[each.name].applied_to(each) for each in earlier]


def teach_by_comparison(
    context: Context,
    name: str,
    like: Mapping[str, tuple[Box, ...]],
    unlike: Sequence[str],
    attribute: str | None,
    choice: LearnerChoice,
) -> TeachReport:
    """Add likes and unlikes to a concept. With neither, teach it again from those that it has."""
    taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
    concept = concept_named(name, attribute, taught)
    title = f"Taught {concept.word}" + (f" with {choice.learner}" if choice.learner else "")
    request = _Request(title, Vocabulary([concept]), {concept.attribute: choice})
    _check_before_embedding(context, request)
    if not like and concept not in taught:
        raise ComparelearnError(
            f"Give some images that show {concept.word!r}, with {argument('like')}."
        )
    likes = [LabelledFile(path, concept, True, boxes) for path, boxes in like.items()]
    unlikes = [LabelledFile(path, concept, False) for path in unlike]
    examples, pictures = _embedded(context, [*likes, *unlikes])
    liked = {pictures[each.row]: each.path for each in examples if each.holds}
    for _, row, _, path, _ in examples[len(like) :]:
        if twin := liked.get(pictures[row]):
            duplicate = "" if twin == path else f", the same picture as {twin},"
            raise ComparelearnError(f"{path}{duplicate} is given both as like and as unlike.")
    return context.store.update(lambda snapshot: _teach(context, snapshot, request, examples))


def teach_from_table(
    context: Context,
    table: Table,
    attributes: Sequence[str] | None,
    choice: LearnerChoice,
    replace: bool = False,
) -> TeachReport:
    """Add a table's labels. With `replace`, they are all that its attributes are taught from."""
    files, named, notes = None, dict[str, LearnerChoice](), list[str]()
    if is_examples_file(table):
        files, named = read_examples(table, attributes)
        concepts = Vocabulary(each.concept for each in files)
    else:
        taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
        concepts, notes = _concepts_in(table, attributes, taught, replace)
    choices = {name: choice.over(named.get(name, LearnerChoice())) for name in concepts.attributes}
    verb = "Replaced" if replace else "Taught"
    title = f"{verb} {some_of(concepts.attributes)} from {os.path.basename(table.source)}"
    request = _Request(title, concepts, choices, replace, notes, may_wait=files is not None)
    _check_before_embedding(context, request)
    examples, pictures = _embedded(context, files or _labelled_files(table, concepts))
    if files is None:
        examples = _last_of_each_cell(examples, pictures, notes)

    def write(snapshot: Snapshot) -> TeachReport:
        had_labels = any(snapshot.examples.of(each, waiting=True) for each in concepts.attributes)
        report = _teach(context, snapshot, request, examples)
        if not had_labels:
            return report
        stored = sum(len(snapshot.examples.of(name, waiting=True)) for name in concepts.attributes)
        if others := stored - len(edited(snapshot, (), examples)):
            report.notes.append(
                f"Kept {counted(others, 'earlier label')} that these rows do not have. "
                f"{argument('replace', True)} removes such labels."
            )
        return report

    with reading_names_ahead(context, concepts, choice.learner):
        return context.store.update(write)


def _concepts_in(
    table: Table, attributes: Sequence[str] | None, taught: Vocabulary, replace: bool
) -> tuple[Vocabulary, list[str]]:
    """The concepts that the columns teach, and a note on each column that is skipped.

    A column that replaces an attribute is read as if it were new, so that a corrected yes/no column
    is one concept again. If a new one would be refused, as with one value, it is read as taught.
    """
    concepts, notes = table.vocabulary(attributes, taught)
    if not replace:
        return concepts, notes
    columns = dict(concepts.attributes)
    for name in columns.keys() & taught.attributes.keys():
        with contextlib.suppress(ComparelearnError):
            columns[name] = table.vocabulary([name])[0].attributes[name]
    return Vocabulary(concept for own in columns.values() for concept in own), notes


def _labelled_files(table: Table, vocabulary: Vocabulary) -> list[LabelledFile]:
    labels, files = table.labels(vocabulary), []
    for attribute, concepts in vocabulary.attributes.items():
        values = labels.values(attribute)
        choices = [*((each, True) for each in concepts), (concepts[0], False)]
        for path, value, cell in zip(
            table.paths, values.tolist(), table.cells[attribute], strict=True
        ):
            if value >= 0:
                (concept, holds), given = choices[value], boxes_of(cell)
                boxes = as_fractions(given, path) if given and holds else ()
                files.append(LabelledFile(path, concept, holds, boxes))
    return files


def _embedded(
    context: Context, files: Sequence[LabelledFile]
) -> tuple[list[Example], Mapping[int, Picture]]:
    """The files as examples, and their rows' pictures."""
    paths = [*dict.fromkeys(each.path for each in files)]
    rows = dict(zip(paths, rows_of(context, paths).tolist(), strict=True))
    examples = [Example(f.concept, rows[f.path], f.holds, f.path, f.boxes) for f in files]
    return examples, context.store.read(lambda snapshot: pictures_of(snapshot, rows.values()))


def _last_of_each_cell(
    examples: list[Example], pictures: Mapping[int, Picture], notes: list[str]
) -> list[Example]:
    """Keep each picture's last label of each attribute, and note the rows that it overrules."""
    latest: dict[tuple[str, Picture], Example] = {}
    contradicted = []
    for example in examples:
        cell = example.concept.attribute, pictures[example.row]
        earlier = latest.get(cell, example)
        if (earlier.concept, earlier.holds) != (example.concept, example.holds):
            contradicted.append(f"{example.concept.attribute} of {example.path}")
        elif earlier.boxes:
            example = example._replace(boxes=tuple(sorted({*earlier.boxes, *example.boxes})))
        latest[cell] = example
    if contradicted:
        notes.append(
            f"Rows contradict each other in {len(contradicted):,} places, and the later row won: "
            + "; ".join(contradicted[:5])
        )
    return list(latest.values())


def _teach(
    context: Context, snapshot: Snapshot, request: _Request, examples: list[Example]
) -> TeachReport:
    request.check(snapshot)
    recorder, before = Recorder(snapshot), snapshot.concepts.vocabulary()
    names, attributes = request.concepts.attributes, request.attributes(snapshot)
    stored = [e for n in names if request.replace for e in snapshot.examples.of(n, waiting=True)]
    # An edit that takes a taught concept's last like is still refused.
    liked = {each.concept for each in examples if each.holds}
    may_wait = request.may_wait and all(c in liked for c in request.concepts if c in before)
    edit = edit_examples(
        context, snapshot, attributes, remove=stored, add=examples, may_wait=may_wait
    )
    change = recorder.record("teach", request.title, edit)
    after, infos = snapshot.concepts.vocabulary(), list_concepts(snapshot, request.concepts)
    notes = [*request.notes, *_notes(before, after, request.concepts, infos)]
    if change and change.removed:
        notes.append(with_way_back(change))
    return TeachReport(infos, notes, change)


def _notes(
    before: Vocabulary, after: Vocabulary, given: Vocabulary, infos: list[ConceptInfo]
) -> list[str]:
    notes = []
    if removed := sorted(concept.word for concept in before if concept not in after):
        notes.append(f"Forgot {', '.join(removed)}: no example of it is left.")
    if waiting := sorted(concept.word for concept in given if concept not in after):
        notes.append(f"Not taught until it has an image that shows it: {', '.join(waiting)}.")
    if few := [info.name for info in infos if info.examples < _FEW_EXAMPLES]:
        notes.append(
            f"With fewer than {_FEW_EXAMPLES} examples, expect mistakes on: {', '.join(few)}."
        )
    spellings = {each.word: grammar.spell(each, after) for each in given if each in after}
    if special := [spelling for word, spelling in spellings.items() if spelling != word]:
        notes.append(f"In a query, write {', '.join(special[:5])}.")
    return notes


def _check_before_embedding(context: Context, request: _Request) -> None:
    """Refuse early what would be refused anyway, since embedding can take long."""
    context.store.read(request.check)
    for attribute in {
        (a.learner, a.options): a for a in context.store.read(request.attributes)
    }.values():
        new_learner(attribute)
