"""Evaluate the taught concepts on a table of labelled images."""

from collections.abc import Sequence

import numpy as np

from comparelearn.concepts.probabilities import Scorer
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.index.embed_files import rows_of
from comparelearn.logic import Vocabulary
from comparelearn.metrics.evaluation import Evaluator
from comparelearn.results.predictions import Evaluation
from comparelearn.store import Snapshot
from comparelearn.tables.table import Table


def evaluate(context: Context, table: Table, attributes: Sequence[str] | None) -> Evaluation:
    taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
    vocabulary, notes = _attributes_to_evaluate(table, taught, attributes)
    names = list(vocabulary.attributes)
    labels = table.labels(vocabulary)
    known = np.array([labels.values(name) >= 0 for name in names])
    for name, is_known in zip(names, known, strict=True):
        if untaught := {table.columns[name][row] for row in np.flatnonzero(~is_known)} - {""}:
            listed = ", ".join(sorted(untaught)[:5])
            notes.append(f"Left out the rows whose {name} was never taught: {listed}.")
    complete = np.flatnonzero(known.all(axis=0))
    if not len(complete):
        problem = f"No row of {table.source} has a taught value for each of {', '.join(names)}."
        raise ComparelearnError(" ".join([problem, *notes]))
    evaluator = Evaluator(labels.take(complete))
    rows = rows_of(context, [table.paths[row] for row in complete])

    def measure(snapshot: Snapshot) -> Evaluation:
        if snapshot.concepts.vocabulary() != taught:
            # Another writer has changed the concepts meanwhile.
            return evaluate(context, table, attributes)
        scorer = Scorer()
        if_familiar = scorer.outcomes(snapshot, rows, names, if_familiar=True)
        as_searched = scorer.outcomes(snapshot, rows, names)
        examples = [each.row for name in names for each in snapshot.examples.of(name)]
        return Evaluation(
            images=len(rows),
            left_out=len(table.paths) - len(rows),
            seen=int(np.isin(rows, examples).sum()),
            mar=evaluator.composed_mar(if_familiar),
            lpr=evaluator.composed_lpr(if_familiar),
            retrieval=evaluator.retrieval(as_searched),
            calibration_error=evaluator.calibration_error(as_searched),
            notes=notes,
        )

    return context.store.read(measure)


def _attributes_to_evaluate(
    table: Table, taught: Vocabulary, attributes: Sequence[str] | None
) -> tuple[Vocabulary, list[str]]:
    columns = table.require(attributes) if attributes else list(table.columns)
    usual = [name for name in columns if name not in table.on_request]
    if not attributes and any(name in taught.attributes for name in usual):
        columns = usual
    names = [name for name in columns if name in taught.attributes]
    untaught = ", ".join(name for name in columns if name not in names)
    if not names or (attributes and untaught):
        known = ", ".join(taught.attributes) or "nothing yet"
        raise ComparelearnError(f"Cannot evaluate {untaught}: not taught. Taught: {known}.")
    notes = [f"Skipped the columns that are not taught: {untaught}."] if untaught else []
    return taught.only(names), notes
