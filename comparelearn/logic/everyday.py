"""Rewrite a syntax tree so that everyday wording means what it says, and not what logic would."""

from comparelearn.logic import words
from comparelearn.logic.syntax import (
    Chain,
    Link,
    Negation,
    Node,
    Run,
    is_token,
    nodes_in,
    plain_words,
)
from comparelearn.logic.vocabulary import Vocabulary


def drop_fillers(tree: Node, vocabulary: Vocabulary) -> None:
    """Remove the words that only lead up to an operator, as in "photos that are not red"."""
    for chain in (each for each in nodes_in(tree) if isinstance(each, Chain)):
        (_, first), (operator, second), *rest = chain.links
        typed = " ".join(each.text for each in plain_words(first))
        if not (typed and isinstance(first, Run)) or vocabulary.find(words.bare(typed)):
            continue
        kept = words.without_fillers(typed.lower().split(), isinstance(second, Negation))
        is_only = (typed.lower(), operator) == ("nothing", "but")
        first.items = [] if is_only else first.items[kept]
        if not first.items:
            chain.links = [Link("", second), *rest]


def with_narrow_hyphen(node: Node) -> Node:
    """A hyphen negates one term, as in search engines: "-cat dog" finds dogs. So does "non-"."""
    match node:
        case Negation(operator, Run(items)) if (
            operator.text.endswith("-") and operator.kind == "NOT"
        ):
            length = 3 if any(is_token(each, "COLON") for each in items[1:2]) else 1
            negated, rest = Run(items[:length]), Run(items[length:])
            if not all(is_token(each, "COMMA") for each in rest.items):
                return Chain(True, [Link("", Negation(operator, negated)), Link("", rest)])
    return node


def widen_withouts(tree: Node) -> bool:
    """Let "without" cover the list that follows it: "without cars or people" excludes both.

    Returns whether there was such a list.
    """
    found = False
    for node in nodes_in(tree):
        if isinstance(node, Negation) and node.operator.kind == "WITHOUT":
            node.operand = Chain(False, [Link("", node.operand)])  # So that commas mean OR.
        elif isinstance(node, Chain):
            end = len(node.links)
            while _continues_list(node.links[end - 1]):
                end -= 1
            if end < len(node.links) and (excluded := _last_excluded(node.links[end - 1].operand)):
                excluded.links += node.links[end:]
                del node.links[end:]
                found = True
    return found


def _continues_list(link: Link) -> bool:
    return link.operator in ("and", "or") and isinstance(link.operand, Run)


def _last_excluded(node: Node) -> Chain | None:
    """The list of the "without" that this ends in, if it does."""
    while isinstance(node, Chain) and node.is_and:
        node = node.links[-1].operand
    match node:
        case Negation(operator, Chain() as excluded) if operator.kind == "WITHOUT":
            return excluded
    return None
