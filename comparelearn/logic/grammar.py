"""Explain a query's syntax errors, and spell a formula or a concept as a query."""

import difflib
import re

from comparelearn.errors import QueryError
from comparelearn.logic import syntax
from comparelearn.logic.formula import And, Formula, Not, Or, Phrase, Something
from comparelearn.logic.syntax import DOUBLE_QUOTES, LETTER, SINGLE_QUOTES
from comparelearn.logic.vocabulary import Concept, Vocabulary, normalise
from comparelearn.utils.arguments import method

MAX_QUERY_LENGTH = 4000


def syntax_tree(query: str) -> syntax.Node:
    """Parse a query, or raise a QueryError that points at the mistake."""
    try:
        return syntax.parse(query)
    except syntax.UnexpectedToken as error:
        raise _syntax_error(query, error) from None


def spell(formula: Formula, vocabulary: Vocabulary) -> str:
    """A query that means this formula. A concept is written in its shortest way."""

    def grouped(operand: Formula) -> str:
        text = spell(operand, vocabulary)
        return f"({text})" if isinstance(operand, And | Or) and operand.operands[1:] else text

    match formula:
        case Phrase(text):
            return quoted(text)
        case Not(operand):
            return f"not {grouped(operand)}"
        case Something(operand):
            return f"something({spell(operand, vocabulary)})"
        case And(operands) | Or(operands):
            return (" and " if isinstance(formula, And) else " or ").join(map(grouped, operands))
    word = _quoted_if_needed(formula.word)
    if vocabulary.name(formula) == formula.word:
        return word
    return f"{_quoted_if_needed(formula.attribute)}:{word}"


def quoted(text: str) -> str:
    """The text in quotation marks. If it has both kinds itself, it loses the double ones."""
    if set(text).isdisjoint(DOUBLE_QUOTES) or not set(text).isdisjoint(SINGLE_QUOTES):
        return '"{}"'.format(re.sub(f"[{DOUBLE_QUOTES}]", " ", text))
    return f"'{text}'"


def can_be_spelled(name: str) -> bool:
    """Whether some kind of quotation mark can enclose the name."""
    return set(name).isdisjoint(DOUBLE_QUOTES) or set(name).isdisjoint(SINGLE_QUOTES)


def look_up(name: str, vocabulary: Vocabulary, attribute: str | None = None) -> Concept:
    """The one concept that a name means. The error lists the candidates, or the nearest words."""
    word = normalise(name)
    found = vocabulary.find(word, None if attribute is None else normalise(attribute))
    if len(found) == 1:
        return found[0]
    if found:
        meant = [spell(concept, vocabulary) for concept in found]
        problem = f"{word!r} is a value of several attributes. Write {' or '.join(meant)}."
        raise QueryError(problem, meant=meant)
    by_word = {concept.word: concept for concept in vocabulary}
    nearest = [
        spell(by_word[near], vocabulary) for near in difflib.get_close_matches(word, by_word)
    ]
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    typed = word if attribute is None else f"{attribute}:{word}"
    raise QueryError(f"{typed!r} is not a taught concept.{hint}", meant=nearest)


def _quoted_if_needed(name: str) -> str:
    is_plain = re.fullmatch(rf"(?![{SINGLE_QUOTES}-]){LETTER}+", name)
    return name if is_plain and syntax.starts_with_word(f"{name} x") else quoted(name)


def _syntax_error(query: str, error: syntax.UnexpectedToken) -> QueryError:
    position = error.token.start
    if error.token.kind == "STRAY":
        problem = "This quotation mark is never closed."
    elif error.token.kind == "END":
        position, is_open = len(query.rstrip()), error.could_close
        problem = "A bracket is never closed." if is_open else "A word is missing at the end."
    elif error.token.kind == "CLOSE" and query.count("(", 0, position) <= query.count(
        ")", 0, position
    ):
        problem = "This bracket was never opened."
    else:
        problem = f"Expected a word, not {error.token.text!r}."
    as_text = quoted(query.strip())
    advice = f"To search for it as text: {method('search', as_text)}"
    return QueryError(problem, query, position, as_text, advice=advice)
