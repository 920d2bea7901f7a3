"""The everyday words that typed text is compared with, and which are kinds of which."""

import functools
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from comparelearn.arrays import Bools
from comparelearn.logic import english

_MOST_WORDS = 3


class Everyday:
    """A list of words with their relations.

    Args:
        kinds: Word -> its kinds.
        others: Further words.
        together: Pairs of lists of words, whose kinds say nothing against each other.
    """

    def __init__(
        self,
        kinds: Mapping[str, Sequence[str]],
        others: Sequence[str] = (),
        together: Sequence[Sequence[Sequence[str]]] = (),
    ) -> None:
        self._kinds, self._others, self._together = kinds, others, together
        self.words = [
            *dict.fromkeys([*kinds, *(w for own in kinds.values() for w in own), *others])
        ]
        self.places = {word: place for place, word in enumerate(self.words)}

    @classmethod
    @functools.cache
    def built_in(cls) -> "Everyday":
        return cls(**tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")))

    def without(self, word: str) -> "Everyday":
        """Its kinds stay, as words of their own."""
        kinds = {n: [w for w in own if w != word] for n, own in self._kinds.items() if n != word}
        return Everyday(kinds, [w for w in self.words if w != word], self._together)

    def entry(self, name: str) -> str | None:
        """The word that a name is, is the plural of, or is a synonym of."""
        return next((w for w in (name, *english.other_names(name)) if w in self.places), None)

    def entries_in(self, text: str) -> list[str]:
        """The words that a longer text names. Of overlapping ones, the first and longest counts."""
        found: list[str] = []
        rest = text.split()
        while rest:
            lengths = range(min(_MOST_WORDS, len(rest)), 0, -1)
            entries = ((n, self.entry(" ".join(rest[:n]))) for n in lengths)
            length, entry = next((each for each in entries if each[1]), (1, None))
            found, rest = [*found, *([entry] if entry else [])], rest[length:]
        return [*dict.fromkeys(found)]

    def with_kinds(self, *words: str) -> set[str]:
        return {*words}.union(*(self.with_kinds(*self._kinds.get(word, ())) for word in words))

    def broader(self, word: str) -> set[str]:
        parents = [parent for parent, own in self._kinds.items() if word in own]
        return {*parents}.union(*map(self.broader, parents))

    def companions(self, word: str) -> set[str]:
        pairs = [[self.with_kinds(*side) for side in pair] for pair in self._together]
        return set().union(*(pair[1 - n] for pair in pairs for n in (0, 1) if word in pair[n]))

    def mask(self, words: Iterable[str]) -> Bools:
        found = np.zeros(len(self.words), bool)
        found[[self.places[word] for word in words if word in self.places]] = True
        return found
