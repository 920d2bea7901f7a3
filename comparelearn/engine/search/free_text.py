"""What the backbone's text encoder says about the phrases of a query."""

import unicodedata
from collections.abc import Iterator, Sequence

from comparelearn.backbones import DEFAULT_BACKBONE
from comparelearn.engine.context import Context
from comparelearn.logic import Phrase, words
from comparelearn.logic.notes import QueryNote
from comparelearn.utils.arguments import argument, method

_SAME_IN_EITHER_ORDER = 0.9


def is_idiom(context: Context, first: str, second: str) -> bool:
    """Whether "first and second" is a fixed expression, which loses its meaning when reversed.

    "cat and dog" means what "dog and cat" does, but "roll and rock" is no kind of music.
    Two colours describe one thing in either order, as in "red and white bus".
    """
    if words.are_colours(first, second):
        return True
    texts = [f"{first} and {second}", f"{second} and {first}"]
    forwards, backwards = context.text_reader().offsets(texts)
    return bool(forwards @ backwards < _SAME_IN_EITHER_ORDER)


def notes(context: Context, phrases: Sequence[Phrase]) -> Iterator[QueryNote]:
    if (
        any(_has_other_script(p.text) for p in phrases)
        and not context.text_encoder().is_multilingual
    ):
        yield QueryNote(
            f"The backbone {context.name()} reads only English, so these hits may be wrong. "
            f"{DEFAULT_BACKBONE} reads many languages: to move to it, run "
            f"`{method('reindex')}` with {argument('backbone', DEFAULT_BACKBONE)}."
        )


def _has_other_script(text: str) -> bool:
    """Whether it has letters that are not Latin ones."""
    letters = filter(str.isalpha, unicodedata.normalize("NFKC", text))
    return any(not unicodedata.name(letter, "").startswith("LATIN") for letter in letters)
