"""Make a query agree with "like this, but blue", so that `red dress` becomes `blue dress`."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from comparelearn.engine.search.similar import outcomes_of
from comparelearn.logic import And, Concept, Formula, Not, Or, Phrase, Something, Vocabulary
from comparelearn.logic.formula import Term
from comparelearn.logic.reading import Reading
from comparelearn.scoring.text.values import are_siblings


def with_changes(
    reading: Reading, changes: Mapping[str, str | bool], vocabulary: Vocabulary
) -> Reading:
    """Only the terms that contradict a change are replaced."""
    unquoted = set(reading.unquoted)
    outcomes = [
        (vocabulary.attributes[name], outcome)
        for name, outcome in outcomes_of(changes, vocabulary).items()
    ]

    def agreeing(term: Term, is_wanted: bool) -> Formula:
        for values, outcome in outcomes:
            new = values[outcome] if outcome < len(values) else None
            if term in values and (term == new) != is_wanted:
                if is_wanted or term == new:
                    return new if new and is_wanted else Not(term)
            elif isinstance(term, Phrase) and is_wanted and new:
                changed = _with_value(term, new, values)
                unquoted.update([changed] * (term in unquoted))
                term = changed
        return term

    formula = _replaced(reading.formula, agreeing, is_wanted=True)
    if formula == reading.formula:
        return reading
    return replace(reading, formula=formula, unquoted=frozenset(unquoted), narrower=None)


def _with_value(phrase: Phrase, new: Concept, values: list[Concept]) -> Phrase:
    rivals = {each.word for each in values}
    words = (
        new.word if word in rivals or are_siblings(word, new.word) else word
        for word in phrase.text.split(" ")
    )
    return Phrase(" ".join(words))


def _replaced(
    formula: Formula, change: Callable[[Term, bool], Formula], is_wanted: bool
) -> Formula:
    match formula:
        case Not(operand):
            inner = _replaced(operand, change, not is_wanted)
            return inner.operand if isinstance(inner, Not) else Not(inner)
        case Something(operand):
            return Something(_replaced(operand, change, is_wanted))
        case And(operands) | Or(operands):
            return type(formula)(tuple(_replaced(each, change, is_wanted) for each in operands))
    return change(formula, is_wanted)
