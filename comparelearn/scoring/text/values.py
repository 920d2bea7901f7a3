"""Split a phrase into its noun and the values that describe it, each with its siblings.

"two red cars" is a car, of which "two red cars" fits better than "two blue cars" and "one red car".
"""

import re
from typing import Literal, NamedTuple, TypeAlias

from comparelearn.logic import english

Kind: TypeAlias = Literal["colour", "material", "number", "alone", "picture", "parts"]
"""Names the curve of a comparison."""

COLOURS = "red orange yellow green blue purple pink brown black white grey".split()  # noqa: SIM905
MATERIALS = "wooden metal plastic glass fabric leather stone paper".split()  # noqa: SIM905
SHAPES = "round square rectangular oval triangular".split()  # noqa: SIM905
NUMBERS = "one two three four five six seven".split()  # noqa: SIM905
ANY_NOUN = "object"

_SPELLINGS = {"gray": "grey", "wood": "wooden", "circular": "round"}
_SPELLINGS |= {str(number): word for number, word in enumerate(NUMBERS, 1)}
_RARER = {
    **{"silver": "grey", "gold": "yellow", "golden": "yellow", "beige": "brown", "navy": "blue"},
    **{"violet": "purple", "turquoise": "blue", "aqua": "blue", "steel": "metal", "iron": "metal"},
    **{"cardboard": "paper", "concrete": "stone", "brick": "stone", "marble": "stone"},
    **{"ceramic": "stone", "rubber": "plastic", "wicker": "wooden", "woollen": "fabric"},
}
"""Each is compared with the siblings of a usual value, in the place of that."""
_PICTURES = (
    {
        "a black and white photo": "black (and|&) white|monochrome|gr[ae]yscale|b&w",
        "a sepia photo": "sepia",
        "a colour photo": "colou?r",
    },
    {"a blurry photo": "blurry|blurred|out of focus", "a photo in sharp focus": "in focus"},
    {
        "a photo taken at night": "(at )?night( ?time)?",
        "a photo taken in daylight": "day(time|light)",
        "a photo taken in a room": "(?!)",
    },
    {"a photo taken indoors": "indoors?", "a photo taken outdoors": "outdoors?"},
    {
        "a screenshot": "screenshots?",
        "a scanned document": "scans?",
        "a photo": "(?!)",
        "a drawing": "(?!)",
    },
)
"""Sibling descriptions of a whole picture, each with what users type for it."""
_ADJECTIVES = "a blurry photo", "a sepia photo"
"""Before a noun, these still describe the picture. "black and white" describes the noun."""
_PICTURE_WORD = r"(?: (?:photo(?:graph)?|picture|image)s?)?"
_JOINS = re.compile(r"(and|or|of|on|in|with|&)\b")
_PREPOSITIONS = frozenset("of on in with at by near beside under next".split())  # noqa: SIM905


class Comparison(NamedTuple):
    kind: Kind
    texts: list[str]
    """Whole prompts. The first is what was asked for, and the rest are its siblings."""
    value: str | None = None
    """The word that was asked for, in which they differ."""


class Described(NamedTuple):
    noun: str | None
    comparisons: list[Comparison]


def described(text: str, has_article: bool) -> Described:
    """`text` has no leading article. With one, a lone value is a thing, as "an orange" is."""
    for siblings in _PICTURES:
        for prompt, typed in siblings.items():
            comparison = Comparison("picture", _first(prompt, [*siblings]))
            if re.fullmatch(f"({typed}){_PICTURE_WORD}", text):
                return Described(None, [comparison])
            before = rf"({typed}){_PICTURE_WORD}(?: of)?(?: an?)? (?P<noun>.+)"
            found = re.fullmatch(before, text) if prompt in _ADJECTIVES else None
            if found := found or re.fullmatch(
                f"(?P<noun>.+) (?=at |indoors|outdoors)({typed})", text
            ):
                noun, others = described(found["noun"], has_article)
                return Described(noun, [*others, comparison])
    words = [_SPELLINGS.get(word, word) for word in text.split()]
    count = next((n for n, word in enumerate(words[:-1]) if not _siblings(word)), len(words) - 1)
    noun = " ".join(text.split()[count:])
    if len(words) == 1 and not has_article and words[0] not in SHAPES and _siblings(words[0]):
        things = english.plural(ANY_NOUN) if words[0] in NUMBERS[1:] else ANY_NOUN
        kind, texts, _ = compared([words[0], things], 0)
        return Described(None, [Comparison("number" if kind == "number" else "alone", texts)])
    if count <= 0 or _JOINS.match(noun):
        return Described(text, [])
    return Described(noun, [compared([*words[:count], *noun.split()], n) for n in range(count)])


def prompts_without_noun() -> list[str]:
    lone = [described(word, False) for word in (*COLOURS, *MATERIALS, *SHAPES, *NUMBERS[:-1])]
    prompts = [text for each in lone for own in each.comparisons for text in own.texts]
    return [*prompts, *(prompt for siblings in _PICTURES for prompt in siblings)]


def are_siblings(first: str, second: str) -> bool:
    """Whether both words are colours, or materials, or shapes."""
    usual = {_RARER.get(word, word) for word in (_SPELLINGS.get(w, w) for w in (first, second))}
    return any(usual.issubset(each) for each in (COLOURS, MATERIALS, SHAPES))


def _siblings(word: str) -> tuple[Kind, list[str]] | None:
    """A number's siblings are its neighbours: far ones only blur the count. Shapes have no labelled
    examples, so they take the materials' curve."""
    if word in NUMBERS[:-1]:
        place = NUMBERS.index(word)
        return "number", _first(word, NUMBERS[max(0, place - 1) : place + 2])
    groups: list[tuple[Kind, list[str]]] = [
        *(("colour", COLOURS), ("material", MATERIALS), ("material", SHAPES))
    ]
    for kind, values in groups:
        if (usual := _RARER.get(word, word)) in values:
            return kind, [word, *(each for each in values if each != usual)]
    return None


def compared(words: list[str], place: int) -> Comparison:
    """The comparison for the value at this place among a phrase's words."""
    found = _siblings(words[place])
    assert found is not None
    kind, values = found
    phrases = [
        _agreeing([*words[:place], value, *words[place + 1 :]], words[0]) for value in values
    ]
    article = "" if words[0] in NUMBERS else "a "
    return Comparison(kind, [f"a photo of {article}{each}" for each in phrases], words[place])


def _agreeing(words: list[str], typed_first: str) -> str:
    """Give the noun the number of the first word, if that has changed to or from "one"."""
    end = next((n for n, word in enumerate(words) if word in _PREPOSITIONS), len(words))
    start, rest = " ".join(words[:end]), words[end:]
    if words[0] == "one" != typed_first:
        start = english.singular(start)
    elif typed_first == "one" != words[0]:
        start = english.plural(start)
    return " ".join([start, *rest])


def _first(chosen: str, every: list[str]) -> list[str]:
    return [chosen, *(each for each in every if each != chosen)]
