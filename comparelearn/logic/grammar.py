"""The syntax of queries, and how a concept is spelled in one."""

import difflib
import functools
import re

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from comparelearn.errors import QueryError
from comparelearn.logic.formula import And, Formula, Not, Or, Phrase, Something
from comparelearn.logic.vocabulary import Concept, Vocabulary, normalise

MAX_QUERY_LENGTH = 4000

# Word processors and phones curl quotation marks as they are typed.
_DOUBLE, _SINGLE = '"\u201c\u201d\u201e', "'\u2018\u2019"
_LETTER = rf"[^\s()!&|:,{_DOUBLE}]"
_END = rf"(?!{_LETTER}|:)"
_KEYWORDS = "and|or|not|but|without|except|neither|nor|no"
# An apostrophe may start '90s, a double quotation mark may mean inches, and "!" may end a word.
_WORD = rf"(?![{_SINGLE}]\D){_LETTER}+((?<=\d)[{_DOUBLE}](?!\w))?(!+(?![^\s),.?]))?"
_GRAMMAR = rf"""
    ?start: any_of
    ?any_of: all_of (OR all_of)*
    ?all_of: negation (AND negation | exclusion)*
    exclusion: (NOT | WITHOUT) negation
    ?negation: (NOT | WITHOUT) negation | run
    run: (WORD | QUOTED | COLON | COMMA | brackets | something)+
    brackets: OPEN any_of CLOSE
    something: SOMETHING any_of CLOSE

    OR.2: /(?<!:)or{_END}/i | /\|\|?/
    AND.2: /(?<!:)(and|but){_END}/i | /&&?/
    NOT.2: /(?<!:)not{_END}/i | "!" | /(?<![^\s(&|])-(?![\s\d)-]|$)/
    WITHOUT.3: /(?<!:)(without|with\s+no|except(\s+for)?|neither|nor){_END}/i
        | /(?<!:)(anything|everything|all)\s+but{_END}/i
        | /(?<!:)no(?=\s+(?!(and|or){_END})[^\s)&|])/i
    SOMETHING.3: /(?<!:)something\s*\(/i
    QUOTED.2: /[{_DOUBLE}][^{_DOUBLE}]*[{_DOUBLE}]/ | /[{_SINGLE}][^{_SINGLE}]*[{_SINGLE}]/
    WORD: /(a|the)\s+no{_END}/i | /{_WORD}/
    OPEN: "("
    CLOSE: ")"
    COLON: ":"
    COMMA: ","
    %ignore /\s+/
"""


def syntax_tree(query: str) -> Tree[Token]:
    """Parse a query, or raise a QueryError that points at the mistake."""
    try:
        return _parser().parse(query)
    except UnexpectedInput as error:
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
    if set(text).isdisjoint(_DOUBLE) or not set(text).isdisjoint(_SINGLE):
        return '"{}"'.format(re.sub(f"[{_DOUBLE}]", " ", text))
    return f"'{text}'"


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


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def _quoted_if_needed(name: str) -> str:
    is_plain = re.fullmatch(rf"(?![{_SINGLE}-]){_LETTER}+", name)
    return name if is_plain and not re.fullmatch(_KEYWORDS, name, re.IGNORECASE) else quoted(name)


def _syntax_error(query: str, error: UnexpectedInput) -> QueryError:
    position = error.pos_in_stream or 0
    if not isinstance(error, UnexpectedToken):
        problem = "This quotation mark is never closed."
    elif error.token.type == "$END":
        position, is_open = len(query.rstrip()), "CLOSE" in error.expected
        problem = "A bracket is never closed." if is_open else "A word is missing at the end."
    elif error.token == ")" and query.count("(", 0, position) <= query.count(")", 0, position):
        problem = "This bracket was never opened."
    else:
        problem = f"Expected a word, not {str(error.token)!r}."
    return QueryError(problem, query, position, quoted(query.strip()))
