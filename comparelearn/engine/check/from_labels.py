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

_ANSWER_COLUMNS = {
    *("answer", "correct", "holds", "label", "match", "matches"),
    *("ok", "relevant", "right", "true", "truth"),
}


def answers_in(
    snapshot: Snapshot, table: Table, columns: Sequence[str] | None, text: str, formula: Formula
) -> tuple[dict[int, bool], list[str]]:
    """Row -> whether it matches the query, where the table says so; and notes on the reading."""
    table = as_columns(table) if is_examples_file(table) else table
    names, notes = table.require(columns or [*table.columns]), []
    labelled = Vocabulary(each for name in names for each in _concepts(table, name, formula))
    in_labels = rewritten(formula, lambda node: _in_labels(node, labelled))
    lacking = [each for each in terms(in_labels) if each not in labelled]
    if len(whole := labelled.find(normalise(text))) == 1:
        in_labels = whole[0]
    elif lacking:
        if not _answers_any_query(labelled, is_named=bool(columns)):
            filled = [name for name, cells in table.columns.items() if any(cells)]
            raise ComparelearnError(
                f"{table.source} has no column or value for {some_of(map(str, lacking))}. Its "
                f"columns with labels are: {some_of(filled) or 'none'}. If one of them answers the "
                f"whole query with yes or no, name it with {argument('attributes')}."
            )
        (in_labels,) = labelled
        notes.append(f"Took the column {in_labels.attribute!r} to answer the whole query.")
    used = labelled.only(each.attribute for each in terms(in_labels) if isinstance(each, Concept))
    return _by_row(snapshot, table, truth(in_labels, table.labels(used).of)), notes


def _answers_any_query(labelled: Vocabulary, is_named: bool) -> bool:
    """Whether there is one yes/no column, which the user has named or which is about no word."""
    names = [each.word for each in labelled if each.word == each.attribute]
    return len(labelled) == len(names) == 1 and (is_named or names[0] in _ANSWER_COLUMNS)


def _concepts(table: Table, column: str, formula: Formula) -> list[Concept]:
    """A taught value of the query is among them, even if no cell has it."""
    counts = Counter(filter(None, table.columns[column]))
    asked = {t.word for t in terms(formula) if isinstance(t, Concept) and t.attribute == column}
    words = [column] if is_yes_or_no(counts) else sorted(asked.union(values_among(counts)))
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
