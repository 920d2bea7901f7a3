"""Evaluate the taught concepts on a table of labelled images."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from comparelearn.arrays import Floats
from comparelearn.data.labels import Labels
from comparelearn.engine.concepts.probabilities import Scorer
from comparelearn.engine.concepts.recording import some_of
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import rows_of
from comparelearn.engine.results.predictions import ConceptFigures, Evaluation, Suspect
from comparelearn.engine.teach.concept_figures import concept_figures
from comparelearn.engine.teach.examples_file import as_columns, is_examples_file
from comparelearn.engine.teach.names import outcome_names
from comparelearn.errors import ComparelearnError
from comparelearn.inputs.tables.table import Table
from comparelearn.logic import Vocabulary
from comparelearn.metrics.evaluation import Evaluator, compose
from comparelearn.store import Snapshot

_MOST_MISTAKES = 60

_Outcomes = Mapping[str, Floats]


def evaluate(
    context: Context,
    table: Table,
    attributes: Sequence[str] | None,
    precision_target: float | None = None,
) -> Evaluation:
    """The overall figures use the complete rows, and a concept's use all that are known for it."""
    table = as_columns(table) if is_examples_file(table) else table
    taught = context.store.read(lambda snapshot: snapshot.concepts.vocabulary())
    vocabulary, notes = _attributes_to_evaluate(table, taught, attributes)
    names = list(vocabulary.attributes)
    labels = table.labels(vocabulary)
    known = np.array([labels.values(name) >= 0 for name in names])
    for name, is_known in zip(names, known, strict=True):
        if untaught := {table.columns[name][row] for row in np.flatnonzero(~is_known)} - {""}:
            listed = ", ".join(sorted(untaught)[:5])
            notes.append(f"Left out the rows whose {name} was never taught: {listed}.")
    if not known.all(axis=0).any():
        problem = f"No row of {table.source} has a taught value for each of {', '.join(names)}."
        raise ComparelearnError(" ".join([problem, *notes]))
    used = np.flatnonzero(known.any(axis=0))
    labels, complete = labels.take(used), np.all(known[:, used], axis=0)
    evaluator = Evaluator(labels.take(complete))
    paths = [table.paths[row] for row in used]
    rows = rows_of(context, paths)

    def measure(snapshot: Snapshot) -> Evaluation | None:
        if snapshot.concepts.vocabulary() != taught:
            return None  # Another writer has changed the concepts meanwhile.
        scorer = Scorer()
        if_familiar = scorer.outcomes(snapshot, rows[complete], names, if_familiar=True)
        outcomes = scorer.outcomes(snapshot, rows, names)
        as_searched = {name: each[complete] for name, each in outcomes.items()}
        examples = [each.row for name in names for each in snapshot.examples.of(name)]
        concepts = _by_concept(taught, labels, outcomes, precision_target)
        return Evaluation(
            images=int(complete.sum()),
            left_out=len(table.paths) - int(complete.sum()),
            seen=int(np.isin(rows[complete], examples).sum()),
            mar=evaluator.composed_mar(if_familiar),
            lpr=evaluator.composed_lpr(if_familiar),
            retrieval=evaluator.retrieval(as_searched),
            calibration_error=evaluator.calibration_error(as_searched),
            notes=[*notes, *_threshold_notes(concepts, precision_target)],
            concepts=concepts,
            confusions={name: _confusions(taught, labels, name, outcomes) for name in names},
            mistakes=_worst_mistakes(taught, labels, outcomes, paths),
        )

    return context.store.read(measure) or evaluate(context, table, attributes, precision_target)


def _by_concept(
    taught: Vocabulary, labels: Labels, outcomes: _Outcomes, target: float | None
) -> dict[str, ConceptFigures]:
    figures = {}
    for attribute, concepts in labels.vocabulary.attributes.items():
        values = labels.values(attribute)
        # Rounded as the stored ones are, so that a threshold means the same to a search.
        known = {attribute: outcomes[attribute][values >= 0].astype(np.float32)}
        for value, log_odds in enumerate(compose(concepts, known, labels.vocabulary).T):
            shows = values[values >= 0] == value
            figures[taught.name(concepts[value])] = concept_figures(log_odds, shows, target)
    return figures


def _threshold_notes(concepts: Mapping[str, ConceptFigures], target: float | None) -> list[str]:
    missed = [name for name, each in concepts.items() if each.threshold is None]
    if target is None or not missed:
        return []
    return [f"No threshold reaches a precision of {target:g} for: {some_of(missed)}."]


def _confusions(
    taught: Vocabulary, labels: Labels, attribute: str, outcomes: _Outcomes
) -> dict[str, dict[str, int]]:
    names, confusions = outcome_names(taught, attribute), dict[str, dict[str, int]]()
    values, answers = labels.values(attribute), outcomes[attribute].argmax(axis=1)
    pairs = Counter(zip(values[values >= 0].tolist(), answers[values >= 0].tolist(), strict=True))
    for (value, answer), count in sorted(pairs.items()):
        confusions.setdefault(names[value], {})[names[answer]] = count
    return confusions


def _worst_mistakes(
    taught: Vocabulary, labels: Labels, outcomes: _Outcomes, paths: Sequence[str]
) -> list[Suspect]:
    mistakes = []
    for attribute, table in outcomes.items():
        names = outcome_names(taught, attribute)
        values, answers = labels.values(attribute), table.argmax(axis=1)
        mistakes += [
            Suspect(
                Path(paths[n]), names[values[n]], names[answers[n]], float(table[n, answers[n]])
            )
            for n in np.flatnonzero((values >= 0) & (values != answers)).tolist()
        ]
    return sorted(mistakes, key=lambda each: -each.probability)[:_MOST_MISTAKES]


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
