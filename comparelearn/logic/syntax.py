"""Parse a query into a syntax tree.

    any_of:    all_of (OR all_of)*
    all_of:    negation (AND negation | exclusion)*
    exclusion: (NOT | WITHOUT) negation
    negation:  (NOT | WITHOUT) negation | run
    run:       (WORD | QUOTED | COLON | COMMA | brackets | something)+
    brackets:  OPEN any_of CLOSE
    something: SOMETHING any_of CLOSE

An `any_of`, `all_of` or `negation` with one child is replaced by it. The parser is written out,
since loading a parser generator would take a fifth of a search's time.
"""

import itertools
import re
from typing import Self, TypeAlias

# Word processors and phones curl quotation marks as they are typed.
DOUBLE_QUOTES, SINGLE_QUOTES = '"\u201c\u201d\u201e', "'\u2018\u2019"
LETTER = rf"[^\s()!&|:,{DOUBLE_QUOTES}]"

_END = rf"(?!{LETTER}|:)"
_PATTERNS = {
    "WITHOUT": rf"(?<!:)(without|with\s+no|except(\s+for)?|neither|nor){_END}"
    rf"|(?<!:)(anything|everything|all)\s+but{_END}"
    rf"|(?<!:)no(?=\s+(?!(and|or){_END})[^\s)&|])",
    "SOMETHING": r"(?<!:)something\s*\(",
    "QUOTED": "|".join(f"[{each}][^{each}]*[{each}]" for each in (DOUBLE_QUOTES, SINGLE_QUOTES)),
    "OR": rf"(?<!:)or{_END}|\|\|?",
    "AND": rf"(?<!:)(and|but){_END}|&&?",
    "NOT": rf"(?<!:)not{_END}|!|(?<![^\s(&|])-(?![\s\d)-]|$)",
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


class Token(str):
    type: str
    start_pos: int
    end_pos: int

    @classmethod
    def of(cls, match: re.Match[str]) -> Self:
        token = cls(match[0])
        token.type, (token.start_pos, token.end_pos) = str(match.lastgroup), match.span()
        return token


class Tree:
    """`data` names the grammar's rule."""

    def __init__(self, data: str, children: "list[Item]") -> None:
        self.data, self.children = data, children

    def subtrees(self) -> "list[Tree]":
        """This tree and all below it, each after its children."""
        found = [self]
        for tree in found:
            found += [each for each in reversed(tree.children) if isinstance(each, Tree)]
        return found[::-1]


Item: TypeAlias = Token | Tree


class UnexpectedToken(Exception):
    def __init__(self, token: Token, could_close: bool) -> None:
        super().__init__(token)
        self.token, self.could_close = token, could_close


def parse(query: str) -> Tree:
    """Raises `UnexpectedToken`. It never recurses, so any depth of brackets will do."""
    levels: list[list[Item]] = [[]]  # What is read of the query, and of each open bracket.
    for token in map(Token.of, _TOKEN.finditer(query)):
        items, is_in_brackets = levels[-1], len(levels) > 1
        lacks_operand = token.type in _AFTER_AN_OPERAND and not (items and _is_operand(items[-1]))
        if lacks_operand or token.type in ("STRAY", "END" if is_in_brackets else "CLOSE"):
            raise UnexpectedToken(token, could_close=is_in_brackets and not lacks_operand)
        if token.type in ("OPEN", "SOMETHING"):
            levels.append([token])
        elif token.type == "CLOSE":
            opening, *inner = levels.pop()
            rule = "brackets" if opening == "(" else "something"
            levels[-1].append(Tree(rule, [opening, _any_of(inner), token]))
        elif token.type != "END":
            items.append(token)
    return _any_of(levels[0])


def _is_operand(item: Item) -> bool:
    return isinstance(item, Tree) or item.type in _OPERANDS


def _any_of(items: list[Item]) -> Tree:
    """Group operands and the operators between them, which `parse` has found in a valid order."""
    alternatives: list[Item] = []
    conjuncts: list[Item] = []
    operators: list[Token] = []
    for is_run, group in itertools.groupby(items, _is_operand):
        if not is_run:
            operators = [each for each in group if isinstance(each, Token)]
            continue
        joining, tree = operators.pop(0) if conjuncts else None, Tree("run", [*group])
        for operator in reversed(operators):
            tree = Tree("negation", [operator, tree])
        if joining is None:
            conjuncts = [tree]
        elif joining.type == "OR":
            alternatives, conjuncts = [*alternatives, _joined("all_of", conjuncts), joining], [tree]
        elif joining.type == "AND":
            conjuncts += [joining, tree]
        else:
            conjuncts.append(Tree("exclusion", [joining, tree]))
    return _joined("any_of", [*alternatives, _joined("all_of", conjuncts)])


def _joined(rule: str, children: list[Item]) -> Tree:
    first, *others = children
    return first if isinstance(first, Tree) and not others else Tree(rule, children)
