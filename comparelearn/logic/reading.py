"""Read a query into a formula: which words are taught concepts, and which are free text."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from comparelearn.errors import QueryError
from comparelearn.logic import everyday, words
from comparelearn.logic.formula import (
    And,
    Formula,
    Not,
    Or,
    Phrase,
    Something,
    terms,
    without_regions,
)
from comparelearn.logic.grammar import MAX_QUERY_LENGTH, look_up, syntax_tree
from comparelearn.logic.syntax import (
    Brackets,
    Chain,
    Item,
    Link,
    Negation,
    Node,
    Run,
    Token,
    is_token,
    plain_words,
)
from comparelearn.logic.vocabulary import Concept, Vocabulary, normalise

MAX_QUERY_DEPTH = 50

IsIdiom: TypeAlias = Callable[[str, str], bool]
"""Whether two words that are joined by "and" are a fixed expression, as salt and pepper are."""


@dataclass(frozen=True)
class Reading:
    formula: Formula
    unquoted: frozenset[Phrase] = frozenset()
    """The phrases that had no quotation marks, and so may have been meant as concepts."""
    idioms: frozenset[Phrase] = frozenset()
    """The phrases with an "and" that was not taken as an operator."""
    narrower: Formula | None = None
    """If a "without" covers a list, the formula in which it covers only the first item."""


def read(query: str, vocabulary: Vocabulary, is_idiom: IsIdiom | None = None) -> Reading:
    """Parse a query and look up its words, or raise a QueryError that points at the mistake."""
    if len(query) > MAX_QUERY_LENGTH:
        raise QueryError(
            f"The query has {len(query):,} characters, and the limit is {MAX_QUERY_LENGTH:,}."
        )
    if not query.strip():
        raise QueryError("The query is empty. Try a concept, or a phrase such as 'a dog'.")
    # A name may hold operators, as "bird without wings" does.
    named = vocabulary.find(normalise(query))
    reader = _Reader(query, vocabulary, None if named else is_idiom)
    try:
        tree = syntax_tree(query)
        everyday.drop_fillers(tree, vocabulary)
        narrower = _Reader(query, vocabulary, None).formula(tree, depth=0)
        has_list = everyday.widen_withouts(tree)
        formula = reader.formula(tree, depth=0)
    except QueryError:
        if len(named) == 1:
            return Reading(named[0])
        raise
    if len(named) == 1 and not (isinstance(formula, And | Or | Not) and not reader.unquoted):
        return Reading(named[0])
    unquoted, idioms = frozenset(reader.unquoted), frozenset(reader.idioms)
    return Reading(formula, unquoted, idioms, narrower if has_list else None)


def parse(query: str, vocabulary: Vocabulary) -> Formula:
    """The formula of a query, in which every "and" is an operator."""
    return read(query, vocabulary).formula


def parse_concepts(query: str, vocabulary: Vocabulary) -> Formula:
    """The formula of a query about labels, which have neither free text nor regions."""
    try:
        formula = parse(query, vocabulary)
    except QueryError as error:  # Without the advice to search for it as text.
        raise QueryError(error.problem, error.query, error.position) from None
    for term in terms(formula):
        if isinstance(term, Phrase):
            look_up(term.text, vocabulary)  # Raises, and names the nearest concepts.
    if formula != without_regions(formula):
        raise QueryError("Labels describe whole images. Join the concepts with and, or and not.")
    return formula


class _Reader:
    """Turns a syntax tree into a formula."""

    def __init__(self, query: str, vocabulary: Vocabulary, is_idiom: IsIdiom | None) -> None:
        self._query, self._vocabulary, self._is_idiom = query, vocabulary, is_idiom
        self.unquoted: set[Phrase] = set()
        self.idioms: set[Phrase] = set()

    def formula(self, node: Node, depth: int) -> Formula:
        while inner := _only_in_brackets(node):
            node = inner
        if depth > MAX_QUERY_DEPTH:
            raise QueryError(f"The query nests deeper than the limit of {MAX_QUERY_DEPTH} levels.")
        node = everyday.with_narrow_hyphen(node)
        if isinstance(node, Run):
            return self._run(node.items, depth)
        if isinstance(node, Negation):
            return Not(self.formula(node.operand, depth + 1))
        return self._chain(node, depth + 1)

    def _in_brackets(self, brackets: Brackets, depth: int) -> Formula:
        inner = self.formula(brackets.inner, depth + 1)
        return Something(without_regions(inner)) if brackets.is_something else inner

    def _chain(self, chain: Chain, depth: int) -> Formula:
        """An AND or an OR. Commas before its last operand stand for the same operator."""
        operands: list[Formula] = []
        for each in self._with_idioms(chain):
            if isinstance(each, Phrase):
                operands.append(each)
            elif isinstance(each, Run) and not _only_in_brackets(each):
                operands += self._listed(each.items, depth)
            elif chain.is_and and isinstance(split := everyday.with_narrow_hyphen(each), Chain):
                operands += [self.formula(link.operand, depth) for link in split.links]
            else:
                operands.append(self.formula(each, depth))
        return _combined(And if chain.is_and else Or, operands)

    def _with_idioms(self, chain: Chain) -> list[Node | Phrase]:
        """The chain's operands. Free text on both sides of an idiom's "and" is one phrase."""
        groups = [[chain.links[0].operand]]
        for link in chain.links[1:]:
            if chain.is_and and self._joins_idiom(groups[-1][-1], link):
                groups[-1].append(link.operand)
            else:
                groups.append([link.operand])
        return [group[0] if len(group) == 1 else self._idiom(group) for group in groups]

    def _idiom(self, runs: Sequence[Node]) -> Phrase:
        text = self._text([word for run in runs for word in plain_words(run)])
        self.idioms.add(idiom := Phrase(words.bare(text)))
        return idiom

    def _joins_idiom(self, left: Node, link: Link) -> bool:
        if not self._is_idiom or link.operator not in ("and", "&"):
            return False
        before, after = self._free_words(left), self._free_words(link.operand)
        if not before or not after or words.is_filler(after[0]):
            return False
        return self._is_idiom(before[-1], after[0])

    def _free_words(self, node: Node) -> list[str]:
        """The words of a run that is nothing but unquoted free text. Otherwise none."""
        if not (tokens := plain_words(node)):
            return []
        text = self._text(tokens)
        return [] if words.names_in(text, self._vocabulary) else words.bare(text).split()

    def _listed(self, items: Sequence[Item], depth: int) -> list[Formula]:
        """A run's parts between its commas, unless a name has those commas."""
        if self._vocabulary.find(normalise(self._text(items))):
            return [self._adjacent(items, depth)]
        return [self._adjacent(part, depth) for part in _between_commas(items) or [items]]

    def _run(self, items: Sequence[Item], depth: int) -> Formula:
        """A run outside any list. Its commas mean AND, but free text keeps them."""
        parts = _between_commas(items)
        if len(parts) > 1 and all(is_token(item, "WORD", "COMMA") for item in items):
            texts = [self._text(each) for each in (items, *parts)]
            whole, *each = (words.names_in(text, self._vocabulary) for text in texts)
            if not whole and not all(each):
                return self._phrase(items)
        return _combined(And, self._listed(items, depth))

    def _adjacent(self, items: Sequence[Item], depth: int) -> Formula:
        """Terms with no operator between them. If all are taught, they describe one thing."""
        found: list[Formula] = []
        text: list[Item] = []
        for item in [*self._with_qualified(items), None]:
            if isinstance(item, Token) and item.kind != "QUOTED":
                text.append(item)
                continue
            if text and not (len(text) < len(items) and words.is_filler(self._text(text))):
                found += self._unquoted(text)
            text = []
            if isinstance(item, Token):
                found.append(self._quoted(item))
            elif isinstance(item, Brackets):
                found.append(self._in_brackets(item, depth + 1))
            elif item is not None:
                found.append(item)
        joined = _combined(And, found)
        is_taught = all(isinstance(term, Concept) for term in terms(joined))
        is_one_thing = len(found) > 1 and is_taught and Something not in map(type, found)
        return Something(without_regions(joined)) if is_one_thing else joined

    def _with_qualified(self, items: Sequence[Item]) -> list[Item | Concept]:
        """Replace each `attribute:word`. After any other word, a colon is punctuation."""
        found: list[Item | Concept] = []
        for item in items:
            found.append(item)
            match found[-3:]:
                case [Token() as left, Token(kind="COLON"), Token(kind="WORD" | "QUOTED") as right]:
                    attribute = normalise(_unquoted_name(left))
                    if attribute in self._vocabulary.attributes:
                        word = _unquoted_name(right)
                        if not self._vocabulary.find(normalise(word), attribute):
                            word = words.bare(word)
                        found[-3:] = [self._concept(word, left, attribute)]
        return found

    def _unquoted(self, tokens: Sequence[Item]) -> list[Formula]:
        names = words.names_in(self._text(tokens), self._vocabulary)
        return [self._concept(name, tokens[0]) for name in names] or [self._phrase(tokens)]

    def _phrase(self, tokens: Sequence[Item]) -> Phrase:
        self.unquoted.add(phrase := Phrase(words.bare(self._text(tokens))))
        return phrase

    def _quoted(self, token: Token) -> Formula:
        if not (name := normalise(_unquoted_name(token))):
            problem = "There is nothing between the quotation marks."
            raise QueryError(problem, self._query, token.start)
        return self._concept(name, token) if self._vocabulary.find(name) else Phrase(name)

    def _concept(self, word: str, at: Item, attribute: str | None = None) -> Concept:
        try:
            return look_up(word, self._vocabulary, attribute)
        except QueryError as error:
            raise QueryError(error.problem, self._query, at.start, meant=error.meant) from None

    def _text(self, items: Sequence[Item]) -> str:
        """What was typed, from the first item to the last."""
        return self._query[items[0].start : items[-1].end]


def _combined(kind: type[And] | type[Or], operands: Sequence[Formula]) -> Formula:
    return operands[0] if len(operands) == 1 else kind(tuple(operands))


def _between_commas(items: Sequence[Item]) -> list[Sequence[Item]]:
    split = itertools.groupby(items, key=lambda item: is_token(item, "COMMA"))
    return [[*part] for is_comma, part in split if not is_comma]


def _only_in_brackets(node: Node) -> Node | None:
    """What a run holds in plain brackets, if it holds nothing else."""
    match node:
        case Run([Brackets(inner, is_something=False)]):
            return inner
    return None


def _unquoted_name(token: Token) -> str:
    return token.text[1:-1] if token.kind == "QUOTED" else token.text
