"""Find taught names in words as people type them: with punctuation, articles and typing errors."""

import difflib
import itertools
import re

from comparelearn.logic import english
from comparelearn.logic.vocabulary import Vocabulary, normalise

_PUNCTUATION = "!?.,;:\u2026\u00a1\u00bf\u3002 "
_IMAGES = r"(photo(graph)?|picture|pic|image)s?"
_LEAD_IN = re.compile(
    rf"((show|find)( me)? )?((an?|the|all|any|some|my) )?({_IMAGES} (of|with) )?"
    r"((an?|the|any|some|something|anything) )?"
)
_ANY_IMAGE = re.compile(rf"{_LEAD_IN.pattern}({_IMAGES}|(any|every|some)thing|all)")
_LINKING = {"that", "which", "who", "is", "are"}
_COLOURS = frozenset(
    "black white grey gray red orange yellow green blue purple pink brown gold silver".split()  # noqa: SIM905
)
_WORDS_IN_A_SYNONYM = 2
_NEAR = 0.8
"""The similarity, by difflib, from which a word may be a misspelling of a name."""


def bare(text: str) -> str:
    """The text, normalised and without punctuation at its ends, unless it is nothing else."""
    return normalise(text).strip(_PUNCTUATION) or normalise(text)


def is_filler(text: str) -> bool:
    """Whether it is only an article, punctuation, or a lead-in such as "photos of"."""
    return bool(_LEAD_IN.fullmatch(f"{normalise(text).strip(_PUNCTUATION)} ".lstrip()))


def without_fillers(words: list[str], before_negation: bool) -> slice:
    """The part of a first operand that is left to search for. It may be empty."""
    start, end = int(len(words) > 1 and words[0] in ("either", "both")), len(words)
    if not before_negation:
        return slice(start, end)
    while end > start + 1 and words[end - 1] in _LINKING:
        end -= 1
    return slice(0) if _ANY_IMAGE.fullmatch(bare(" ".join(words[:end]))) else slice(start, end)


def are_colours(*words: str) -> bool:
    return _COLOURS.issuperset(words)


def names_in(text: str, vocabulary: Vocabulary) -> list[str]:
    """The fewest taught names that make up the text, after any lead-in. Empty if none do.

    Only if the text has no such names as typed, plurals and close synonyms stand for them.
    """
    if not vocabulary:
        return []
    versions = dict.fromkeys([normalise(text), bare(text), without_lead_in(text)])
    for look_up, version in itertools.product((_as_typed, _by_another_name), versions):
        words = version.split()
        covers: dict[int, list[str]] = {0: []}
        for end in range(1, len(words) + 1):
            starts = range(max(0, end - max(vocabulary.most_words, _WORDS_IN_A_SYNONYM)), end)
            names = {s: look_up(" ".join(words[s:end]), vocabulary) for s in starts if s in covers}
            if found := [[*covers[s], name] for s, name in names.items() if name]:
                covers[end] = min(found, key=len)
        if covers.get(len(words)):
            return covers[len(words)]
    return []


def _as_typed(name: str, vocabulary: Vocabulary) -> str | None:
    return name if vocabulary.find(name) else None


def _by_another_name(name: str, vocabulary: Vocabulary) -> str | None:
    """A colour has no plural: "oranges" are fruit."""
    others = (each for each in english.other_names(name) if are_colours(each) == are_colours(name))
    return next(filter(vocabulary.find, itertools.chain([name], others)), None)


def without_lead_in(text: str) -> str:
    return _LEAD_IN.sub("", bare(text), count=1)


def nearest_name(word: str, vocabulary: Vocabulary) -> str | None:
    """The taught name that a word is likely a plural or a misspelling of."""
    names = [concept.word for concept in vocabulary]
    swapped = (word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(len(word) - 1))
    near = [*difflib.get_close_matches(word, names, 1, _NEAR), *set(names).intersection(swapped)]
    return near[0] if near else None
