"""Answer a query for the indexed images from a table of labels."""

from collections import Counter
from collections.abc import Sequence

from comparelearn.arrays import Ints
from comparelearn.engine.concepts.recording import some_of
from comparelearn.engine.index.embed_files import known_row
from comparelearn.engine.teach.examples_file import as_columns, is_examples_file
from comparelearn.errors import ComparelearnError, QueryError
from comparelearn.inputs.tables.column_kinds import is_yes_or_no, values_among
from comparelearn.inputs.tables.table import Table
from comparelearn.logic import UNKNOWN, YES, Concept, Formula, Phrase, Vocabulary, normalise, terms
from comparelearn.logic.formula import rewritten, truth
from comparelearn.logic.reading import parse
from comparelearn.store import Snapshot
from comparelearn.utils.arguments import argument


def answers_in(
    snapshot: Snapshot, table: Table, columns: Sequence[str] | None, text: str, formula: Formula
) -> tuple[dict[int, bool], list[str]]:
    """Row -> whether it matches the query, where the table says so; and notes on the reading."""
    table = as_columns(table) if is_examples_file(table) else table
    labelled = Vocabulary(
        each
        for name in table.require(columns or [*table.columns])
        for each in _concepts(table, name)
    )
    taught, notes = snapshot.concepts.vocabulary(), []
    in_labels = rewritten(formula, lambda node: _in_labels(node, labelled))
    lacking = [each for each in terms(in_labels) if each not in labelled]
    if len(whole := labelled.find(normalise(text))) == 1:
        in_labels = whole[0]
    elif lacking:
        if len(labelled) != 1 or (not columns and _names_another(labelled, in_labels, taught)):
            raise ComparelearnError(
                f"{table.source} has no column or value for {some_of(map(str, lacking))}. Its "
                f"columns are: {some_of(table.columns)}. If one of them answers the whole query "
                f"with yes or no, name it with {argument('attributes')}."
            )
        (in_labels,) = labelled
        notes.append(f"Took the column {in_labels.attribute!r} to answer the whole query.")
    used = labelled.only(each.attribute for each in terms(in_labels) if isinstance(each, Concept))
    return _by_row(snapshot, table, truth(in_labels, table.labels(used).of)), notes


def _names_another(labelled: Vocabulary, formula: Formula, taught: Vocabulary) -> bool:
    """Whether the one column is for a part of the query, or for another concept."""
    (only,) = labelled
    return only in terms(formula) or only.word != only.attribute or bool(taught.find(only.word))


def _concepts(table: Table, column: str) -> list[Concept]:
    counts = Counter(filter(None, table.columns[column]))
    words = [column] if is_yes_or_no(counts) else sorted(values_among(counts))
    return [Concept(column, word) for word in words]


def _in_labels(node: Formula, labelled: Vocabulary) -> Formula:
    """A term in the table's own words, if it has them."""
    if isinstance(node, Concept | Phrase) and node not in labelled:
        text = node.word if isinstance(node, Concept) else node.text
        if len(named := labelled.find(normalise(text))) == 1:
            return named[0]
        try:
            return parse(text, labelled)
        except QueryError:
            return node
    return node


def _by_row(snapshot: Snapshot, table: Table, truths: Ints) -> dict[int, bool]:
    """Identical files with opposite labels are left out."""
    answers, torn = dict[int, bool](), set[int]()
    for path, own in zip(table.paths, truths.tolist(), strict=True):
        row = None if own == UNKNOWN else known_row(snapshot, path)
        if row is not None and answers.setdefault(row, own == YES) != (own == YES):
            torn.add(row)
    return {row: holds for row, holds in answers.items() if row not in torn}
