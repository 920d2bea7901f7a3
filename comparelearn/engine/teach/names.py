"""Resolve and check the names of concepts that are to be taught."""

import re
from collections.abc import Collection

from comparelearn.errors import ComparelearnError, QueryError, RemovalError
from comparelearn.inputs.tables.table import MAX_VALUES
from comparelearn.logic import Concept, Vocabulary, grammar, normalise, parse
from comparelearn.logic.vocabulary import MAX_CONCEPTS

MAX_NAME_LENGTH = 200

_NEW_NAME = re.compile(r'(?:(?P<attribute>"[^"]*"|[^":]*):)?\s*(?P<word>"[^"]*"|.*)')


def concept_named(name: str, attribute: str | None, taught: Vocabulary) -> Concept:
    """The concept that a name refers to, whether or not it is taught yet."""
    word = normalise(name)
    if attribute is not None:
        return Concept(normalise(attribute), word)
    return grammar.look_up(word, taught) if taught.find(word) else Concept(word, word)


def marked_concept(name: str, attribute: str | None, taught: Vocabulary) -> Concept:
    """As `concept_named`, but a new name may also be `attribute:word`, as in a query."""
    if not _is_unicode(name + (attribute or "")):
        raise _cannot_be_spelled(name)
    if attribute is not None or taught.find(normalise(name)):
        return concept_named(name, attribute, taught)
    attribute, word = split_name(normalise(name))
    return concept_named(word, attribute, taught)


def split_name(name: str) -> tuple[str | None, str]:
    """Read `word` or `attribute:word`. Quotation marks keep a colon inside a name."""

    def unquoted(part: str) -> str:
        return normalise(part[1:-1] if re.fullmatch('".*"', part) else part)

    parts = _NEW_NAME.fullmatch(name)
    assert parts is not None
    attribute = parts["attribute"]
    return attribute and unquoted(attribute), unquoted(parts["word"])


def outcome_names(taught: Vocabulary, attribute: str) -> list[str]:
    """The names of an attribute's values, and then one for having none of them."""
    names = [*map(taught.name, taught.attributes[attribute])]
    return [*names, f"not {names[0]}" if len(names) == 1 else f"no {attribute}"]


def query_for(concept: Concept, start: str | None, taught: Vocabulary) -> str:
    """The query that ranks images for a concept: its name once it is taught, and `start` before.

    A `start` that is not a valid query, such as `dog (`, is read as one phrase.
    """
    if concept in taught:
        return grammar.spell(concept, taught)
    start = (start or grammar.quoted(concept.word)).strip()
    try:
        parse(start, taught)
    except QueryError:
        return grammar.quoted(start) if start else ""
    return start


def check_names(new: Vocabulary, taught: Vocabulary) -> None:
    """Refuse names that no query could spell, that clash with taught ones, or that are too many."""
    for name in {part for concept in new for part in (concept.attribute, concept.word)}:
        if not name or len(name) > MAX_NAME_LENGTH:
            raise ComparelearnError(
                f"A name must have 1 to {MAX_NAME_LENGTH} characters: {name[:40]!r}"
            )
        if not grammar.can_be_spelled(name) or not _is_unicode(name):
            raise _cannot_be_spelled(name)
    for attribute, concepts in new.attributes.items():
        alone, before = [Concept(attribute, attribute)], taught.attributes.get(attribute, concepts)
        if before == alone != concepts and alone[0] not in concepts:
            raise ComparelearnError(
                f"{attribute!r} is a concept of its own, so it cannot be an attribute with values."
            )
        if concepts == alone and alone[0] not in before:
            raise ComparelearnError(
                f"{attribute!r} is an attribute. Teach one of its values, or choose another name."
            )
    after = Vocabulary([*taught, *new])
    if len(after) > MAX_CONCEPTS or max(map(len, after.attributes.values())) > MAX_VALUES:
        raise ComparelearnError(
            f"That would make {len(after):,} concepts. The limit is {MAX_CONCEPTS:,} in a "
            f"workspace, and {MAX_VALUES:,} in an attribute."
        )


def check_removals(before: Vocabulary, after: Vocabulary, allowed: Collection[str] | None) -> None:
    """Refuse, before its commit, an edit that removes other concepts than the allowed ones."""
    removed = [before.name(each) for each in before if each not in after]
    if allowed is not None and not {*removed} <= {*allowed}:
        raise RemovalError(removed, [after.name(each) for each in after if each not in before])


def _is_unicode(name: str) -> bool:
    return not any("\ud800" <= char <= "\udfff" for char in name)


def _cannot_be_spelled(name: str) -> ComparelearnError:
    return ComparelearnError(f"No query could spell the name {name!r}. Choose another.")
