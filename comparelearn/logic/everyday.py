"""Rewrite a syntax tree so that everyday wording means what it says, and not what logic would."""

from comparelearn.logic import words
from comparelearn.logic.syntax import Item, Token, Tree
from comparelearn.logic.vocabulary import Vocabulary

_NEGATIONS = ("negation", "exclusion")


def drop_fillers(tree: Tree, vocabulary: Vocabulary) -> None:
    """Remove the words that only lead up to an operator, as in "photos that are not red"."""
    for joined in (each for each in tree.subtrees() if each.data in ("all_of", "any_of")):
        first, second = _operands(joined)[:2]
        if first.data != "run" or not all(is_token(each, "WORD") for each in first.children):
            continue
        typed = " ".join(map(str, first.children))
        if vocabulary.find(words.bare(typed)):
            continue
        kept = words.without_fillers(typed.lower().split(), second.data in _NEGATIONS)
        is_only = (typed.lower(), str(joined.children[1]).lower()) == ("nothing", "but")
        first.children = [] if is_only else first.children[kept]
        if not first.children:
            joined.children = joined.children[joined.children.index(second) :]


def narrow_hyphens(tree: Tree) -> None:
    """A hyphen negates one term, as in search engines: "-cat dog" finds dogs."""
    for negation in [each for each in tree.subtrees() if each.data in _NEGATIONS]:
        operator, run = negation.children
        if operator != "-" or not isinstance(run, Tree) or run.data != "run":
            continue
        length = 3 if any(is_token(each, "COLON") for each in run.children[1:2]) else 1
        negated, rest = run.children[:length], run.children[length:]
        if not all(is_token(each, "COMMA") for each in rest):
            alone = Tree("negation", [operator, Tree("run", negated)])
            negation.data, negation.children = "all_of", [alone, Tree("run", rest)]


def widen_withouts(tree: Tree) -> bool:
    """Let "without" cover the list that follows it: "without cars or people" excludes both.

    Returns whether there was such a list.
    """
    found = False
    for each in tree.subtrees():
        if each.data in _NEGATIONS and is_token(each.children[0], "WITHOUT"):
            each.children[1] = Tree("any_of", [each.children[1]])  # So that commas mean OR.
        elif each.data in ("all_of", "any_of"):
            end = len(each.children)
            while end > 2 and _continues_list(*each.children[end - 2 : end]):
                end -= 2
            if end < len(each.children) and (excluded := _last_excluded(each.children[end - 1])):
                excluded.children += each.children[end:]
                del each.children[end:]
                found = True
    return found


def is_token(item: Item, *types: str) -> bool:
    return isinstance(item, Token) and item.type in types


def _continues_list(operator: Item, operand: Item) -> bool:
    is_run = isinstance(operand, Tree) and operand.data == "run"
    return is_run and isinstance(operator, Token) and operator.lower() in ("and", "or")


def _last_excluded(item: Item) -> Tree | None:
    """The list of the "without" that this ends in, if it does."""
    while isinstance(item, Tree) and item.data == "all_of":
        item = item.children[-1]
    if isinstance(item, Tree) and item.data in _NEGATIONS and is_token(item.children[0], "WITHOUT"):
        return _operands(item)[0]
    return None


def _operands(tree: Tree) -> list[Tree]:
    return [child for child in tree.children if isinstance(child, Tree)]
