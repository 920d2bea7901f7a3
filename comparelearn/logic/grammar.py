"""Read a query into a formula over a vocabulary."""

import difflib
import functools
import re

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from comparelearn.errors import QueryError
from comparelearn.logic.formula import And, Formula, Not, Or, Phrase, Term
from comparelearn.logic.vocabulary import Concept, Vocabulary, normalise

MAX_QUERY_LENGTH = 4000
MAX_QUERY_DEPTH = 50

# Word processors and phones curl quotation marks as they are typed.
_DOUBLE, _SINGLE = '"\u201c\u201d\u201e', "'\u2018\u2019"
_LETTER = rf"[^\s()!&|:{_DOUBLE}]"
_WORD = rf"(?![{_SINGLE}]){_LETTER}+"
_KEYWORDS = ("and", "or", "not")
_GRAMMAR = rf"""
    ?start: any_of
    ?any_of: all_of (_OR all_of)*
    ?all_of: negation (_AND negation)*
    ?negation: NOT negation | "(" any_of ")" | term
    term: (_name ":")? _name
    _name: WORD | QUOTED

    _OR.2: /or(?!{_LETTER}|:)/i | /\|\|?/
    _AND.2: /and(?!{_LETTER}|:)/i | /&&?/
    NOT.2: /not(?!{_LETTER}|:)/i | "!"
    WORD: /(?!(?i:and|or|not)(?!{_LETTER}|:)){_WORD}/ | /(?<=:){_WORD}/
    QUOTED: /[{_DOUBLE}][^{_DOUBLE}]*[{_DOUBLE}]/ | /[{_SINGLE}][^{_SINGLE}]*[{_SINGLE}]/
    %ignore /\s+/
"""


def parse(query: str, vocabulary: Vocabulary) -> Formula:
    """Parse a query and look up its words, or raise a QueryError that points at the mistake."""
    if len(query) > MAX_QUERY_LENGTH:
        raise QueryError(
            f"The query has {len(query):,} characters, and the limit is {MAX_QUERY_LENGTH:,}."
        )
    if not query.strip():
        raise QueryError("The query is empty. Try a concept, or a phrase such as 'a dog'.")
    builder = _FormulaBuilder(query, vocabulary)
    if _is_plain_phrase(query):
        return builder.phrase(query, 0)
    try:
        tree = _parser().parse(query)
    except UnexpectedInput as error:
        raise _syntax_error(query, error) from None
    return builder.formula(tree, depth=0)


def spell(concept: Concept, vocabulary: Vocabulary) -> str:
    """The shortest way to write a concept in a query."""
    word = _quoted_if_needed(concept.word)
    if vocabulary.name(concept) == concept.word:
        return word
    return f"{_quoted_if_needed(concept.attribute)}:{word}"


def can_be_spelled(name: str) -> bool:
    """Whether some kind of quotation mark can enclose the name."""
    return set(name).isdisjoint(_DOUBLE) or set(name).isdisjoint(_SINGLE)


def look_up(name: str, vocabulary: Vocabulary, attribute: str | None = None) -> Concept:
    """The one concept that a name means. The error lists the candidates, or the nearest words."""
    word = normalise(name)
    found = vocabulary.find(word, None if attribute is None else normalise(attribute))
    if len(found) == 1:
        return found[0]
    if found:
        choices = " or ".join(spell(concept, vocabulary) for concept in found)
        raise QueryError(f"{word!r} is a value of several attributes. Write {choices}.")
    by_word = {concept.word: concept for concept in vocabulary}
    nearest = [
        spell(by_word[near], vocabulary) for near in difflib.get_close_matches(word, by_word)
    ]
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    typed = word if attribute is None else f"{attribute}:{word}"
    raise QueryError(f"{typed!r} is not a taught concept.{hint}")


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def _quoted_if_needed(name: str) -> str:
    if re.fullmatch(_WORD, name) and name not in _KEYWORDS:
        return name
    return f'"{name}"' if set(name).isdisjoint(_DOUBLE) else f"'{name}'"


def _is_plain_phrase(query: str) -> bool:
    words = query.split()
    return len(words) > 1 and all(
        re.fullmatch(_WORD, word) and word.lower() not in _KEYWORDS for word in words
    )


def _syntax_error(query: str, error: UnexpectedInput) -> QueryError:
    position = error.pos_in_stream or 0
    if not isinstance(error, UnexpectedToken):
        return QueryError("This quotation mark is never closed.", query, position)
    wants_term = "WORD" in error.expected
    if error.token.type == "$END":
        position = len(query.rstrip())
        problem = "A word is missing at the end." if wants_term else "A bracket is never closed."
    elif wants_term:
        problem = f"Expected a word, not {str(error.token)!r}."
    elif error.token == ")":
        problem = "This bracket was never opened."
    else:
        problem = (
            f"Expected 'and' or 'or' before {str(error.token)!r}. "
            "Put a phrase of several words in quotation marks."
        )
    return QueryError(problem, query, position)


class _FormulaBuilder:
    """Turns a parse tree into a formula."""

    def __init__(self, query: str, vocabulary: Vocabulary) -> None:
        self._query = query
        self._vocabulary = vocabulary

    def formula(self, tree: Tree[Token], depth: int) -> Formula:
        if depth > MAX_QUERY_DEPTH:
            raise QueryError(f"The query nests deeper than the limit of {MAX_QUERY_DEPTH} levels.")
        if tree.data == "term":
            return self._term([child for child in tree.children if isinstance(child, Token)])
        operands = tuple(
            self.formula(child, depth + 1) for child in tree.children if isinstance(child, Tree)
        )
        if tree.data == "negation":
            return Not(operands[0])
        return And(operands) if tree.data == "all_of" else Or(operands)

    def phrase(self, text: str, position: int) -> Term:
        name = normalise(text)
        if not name:
            raise QueryError("There is nothing between the quotation marks.", self._query, position)
        return self._concept(name, None, position) if self._vocabulary.find(name) else Phrase(name)

    def _term(self, tokens: list[Token]) -> Term:
        *qualifier, word = (token[1:-1] if token.type == "QUOTED" else token for token in tokens)
        position = tokens[0].start_pos or 0
        if not qualifier and tokens[0].type == "QUOTED":
            return self.phrase(word, position)
        return self._concept(word, next(iter(qualifier), None), position)

    def _concept(self, word: str, attribute: str | None, position: int) -> Concept:
        try:
            return look_up(word, self._vocabulary, attribute)
        except QueryError as error:
            problem = error.problem
        as_text = None
        if attribute is None and not self._vocabulary.find(normalise(word)):
            as_text = f'{self._query[:position]}"{word}"{self._query[position + len(word) :]}'
        raise QueryError(problem, self._query, position, as_text)
