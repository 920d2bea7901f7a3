"""Parse a query into a syntax tree.

    query:     all_of (OR all_of)*
    all_of:    negation (AND negation | (NOT | WITHOUT) negation)*
    negation:  (NOT | WITHOUT) negation | run
    run:       (WORD | QUOTED | COLON | COMMA | brackets)+
    brackets:  (OPEN | SOMETHING) query CLOSE

The parser is written out, since loading a parser generator would take a fifth of a search's time.
"""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

# Word processors and phones curl quotation marks as they are typed.
DOUBLE_QUOTES, SINGLE_QUOTES = '"\u201c\u201d\u201e', "'\u2018\u2019"
LETTER = rf"[^\s()!&|:,{DOUBLE_QUOTES}]"

_END = rf"(?!{LETTER}|:)"
_NOT = "n['\u2019]?t"
_PATTERNS = {
    "WITHOUT": rf"(?<!:)(without|with\s+no|except(ing|\s+for)?|excluding|besides|neither|nor){_END}"
    rf"|(?<!:)((other|rather)\s+than|(apart|aside)\s+from|instead\s+of|not\s+including){_END}"
    rf"|(?<!:)((is|are){_NOT}|do(es)?({_NOT}|\s+not)\s+(have|show|contain|include)){_END}"
    rf"|(?<!:)(has|have|having|shows?|showing|contain(s|ing)?)\s+no{_END}"
    r"|(?<=[^\s\d])\s+[-\u2013\u2212](?=\s+[^\s\d)&|])"
    rf"|(?<!:)(anything|everything|all)\s+but{_END}"
    rf"|(?<!:)no(?=\s+(?!(and|or){_END})[^\s)&|])",
    "SOMETHING": r"(?<!:)something\s*\(",
    "QUOTED": "|".join(f"[{each}][^{each}]*[{each}]" for each in (DOUBLE_QUOTES, SINGLE_QUOTES)),
    "OR": rf"(?<!:)or{_END}|\|\|?",
    "AND": rf"(?<!:)(and|but){_END}|&&?",
    "NOT": rf"(?<!:)not{_END}|!|(?<![^\s(&|])-(?![\s\d)-]|$)|(?<!:)non-(?=[^\W\d])",
    # An apostrophe may start '90s, a double quotation mark may mean inches, and "!" may end a word.
    "WORD": rf"(a|the)\s+no{_END}|(?![{SINGLE_QUOTES}]\D){LETTER}+"
    rf"((?<=\d)[{DOUBLE_QUOTES}](?!\w))?(!+(?![^\s),.?]))?",
    "OPEN": r"\(",
    "CLOSE": r"\)",
    "COLON": ":",
    "COMMA": ",",
    "END": r"\Z",
    "STRAY": r"\S",
}
"""The first that matches wins."""
_TOKEN = re.compile("|".join(f"(?P<{n}>{each})" for n, each in _PATTERNS.items()), re.IGNORECASE)
_OPERANDS = ("WORD", "QUOTED", "COLON", "COMMA")
_AFTER_AN_OPERAND = ("AND", "OR", "CLOSE", "END")


class Token(NamedTuple):
    kind: str
    """A key of `_PATTERNS`."""
    text: str
    start: int
    end: int


class Brackets(NamedTuple):
    inner: "Node"
    is_something: bool
    start: int
    end: int


Item: TypeAlias = Token | Brackets


@dataclass(eq=False)
class Run:
    """Words and brackets with no operator between them."""

    items: list[Item]


@dataclass(eq=False)
class Negation:
    operator: Token
    operand: "Node"


class Link(NamedTuple):
    operator: str
    """As typed before the operand, in lower case. Empty where there is none, as in "a not b"."""
    operand: "Node"


@dataclass(eq=False)
class Chain:
    """Operands that are joined by AND, or by OR."""

    is_and: bool
    links: list[Link]


Node: TypeAlias = Run | Negation | Chain


class UnexpectedToken(Exception):
    def __init__(self, token: Token, could_close: bool) -> None:
        super().__init__(token)
        self.token, self.could_close = token, could_close


def parse(query: str) -> Node:
    """Raises `UnexpectedToken`. It never recurses, so any depth of brackets will do."""
    levels: list[list[Item]] = [[]]  # What is read of the query, and of each open bracket.
    openings: list[Token] = []
    for found in _TOKEN.finditer(query):
        token, items = Token(str(found.lastgroup), found[0], *found.span()), levels[-1]
        lacks_operand = token.kind in _AFTER_AN_OPERAND and not (items and _is_operand(items[-1]))
        if lacks_operand or token.kind in ("STRAY", "END" if openings else "CLOSE"):
            raise UnexpectedToken(token, could_close=bool(openings) and not lacks_operand)
        if token.kind in ("OPEN", "SOMETHING"):
            openings.append(token)
            levels.append([])
        elif token.kind == "CLOSE":
            kind, _, start, _ = openings.pop()
            inner = _grouped(levels.pop())
            levels[-1].append(Brackets(inner, kind == "SOMETHING", start, token.end))
        elif token.kind != "END":
            items.append(token)
    return _grouped(levels[0])


def nodes_in(tree: Node) -> list[Node]:
    """The tree's nodes, each after those below it."""
    found = [tree]
    for node in found:
        match node:
            case Run(items):
                found += [each.inner for each in items if isinstance(each, Brackets)]
            case Negation(_, operand):
                found.append(operand)
            case Chain(_, links):
                found += [each.operand for each in links]
    return found[::-1]


def starts_with_word(text: str) -> bool:
    """Whether it would be read as a word, and not as an operator."""
    return (found := _TOKEN.match(text)) is not None and found.lastgroup == "WORD"


def is_token(item: Item, *kinds: str) -> bool:
    return isinstance(item, Token) and item.kind in kinds


def plain_words(node: Node) -> list[Token]:
    """The words of a run that has nothing else. Otherwise none."""
    items = node.items if isinstance(node, Run) else []
    words = [each for each in items if isinstance(each, Token) and each.kind == "WORD"]
    return words if len(words) == len(items) else []


def _is_operand(item: Item) -> bool:
    return isinstance(item, Brackets) or item.kind in _OPERANDS


def _grouped(items: Sequence[Item]) -> Node:
    """Group operands and the operators between them, which `parse` has found in a valid order."""
    alternatives: list[tuple[str, list[Link]]] = []
    operators: list[Token] = []
    for is_run, group in itertools.groupby(items, _is_operand):
        if not is_run:
            operators = [each for each in group if isinstance(each, Token)]
            continue
        joining = operators.pop(0) if operators and operators[0].kind in ("AND", "OR") else None
        operand: Node = Run([*group])
        for operator in reversed(operators):
            operand = Negation(operator, operand)
        typed = joining.text.lower() if joining else ""
        if not alternatives or (joining and joining.kind == "OR"):
            alternatives.append((typed, [Link("", operand)]))
        else:
            alternatives[-1][1].append(Link(typed, operand))
    return _chained(False, [Link(typed, _chained(True, links)) for typed, links in alternatives])


def _chained(is_and: bool, links: list[Link]) -> Node:
    return Chain(is_and, links) if len(links) > 1 else links[0].operand
