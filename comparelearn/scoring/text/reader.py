"""Turn text into what images are scored against, for one backbone."""

import re
from collections.abc import Sequence

import numpy as np

from comparelearn.arrays import REGIONS, Features, Floats, unit_rows
from comparelearn.logic import words
from comparelearn.scoring.text import siblings
from comparelearn.scoring.text.evidence import Siblings, Word
from comparelearn.scoring.text.fitted import EncodeTexts, Fitted, embed
from comparelearn.scoring.text.phrases import ScoredPhrase
from comparelearn.scoring.text.values import Comparison, Described, Kind, described
from comparelearn.scoring.text.vocabulary import Everyday

_ARTICLE = re.compile(r"^(an?|the) +(?=\S)")
_RIVALRY_BY_SIMILARITY = (0.2, 0.6), (1.0, 0.0)
"""An everyday word that is close to the typed one may be another name for it, so it counts less."""
_SENSE_BY_PLACE = (0.35, 0.8), (1.0, 0.25)
"""How far a text lies on the way from words to nonsense, and what its odds are scaled by there."""


class TextReader:
    """Reads phrases and names.

    Args:
        everyday: Some of the built-in words. By default, all.
    """

    def __init__(
        self, encode_texts: EncodeTexts, fitted: Fitted, everyday: Everyday | None = None
    ) -> None:
        self._encode_texts, self._fitted = encode_texts, fitted
        self._everyday = everyday or Everyday.built_in()
        places = Everyday.built_in().places
        self._vectors = fitted.vectors[[places[word] for word in self._everyday.words]]
        self._centre = self._vectors.mean(axis=0)
        self._offsets = unit_rows(self._vectors - self._centre)

    def phrase(self, text: str, sample: Features) -> ScoredPhrase:
        curves = self._fitted.with_regions if REGIONS in sample else self._fitted.without_regions
        return ScoredPhrase(*self.parts(text), curves, sample)

    def parts(self, text: str) -> tuple[Word | None, list[tuple[Kind, Siblings]]]:
        """The phrase's noun, and the comparisons that it must also win."""
        bare, (noun, comparisons) = _split(text, self._everyday)
        is_listed = bool(noun and self._everyday.entry(noun))
        # The whole may name a kind that looks unlike the usual one, as "red panda" does.
        word = self.word(noun, also=[bare] * (noun != bare and not is_listed)) if noun else None
        direction = word.direction if word else None
        found = [(each.kind, Siblings(self._siblings(each), direction)) for each in comparisons]
        named = self._everyday.entries_in(noun) if noun and not is_listed else []
        if word and named:  # "dog on a sofa" must fit better than "dog" and "sofa" do.
            texts = np.vstack([word.own[0], self._vectors[self._everyday.mask(named)]])
            found.append(("parts", Siblings(texts, direction)))
        return word, found

    def word(self, text: str, also: Sequence[str] = ()) -> Word:
        """An everyday word needs no text encoder. `also` are further kinds of it."""
        everyday, entry = self._everyday, self._everyday.entry(text)
        vector = self._vectors[everyday.places[entry]] if entry else self._embed([text])[0]
        name = unit_rows(vector - self._centre)
        similarities = self._offsets @ name
        kinds = everyday.with_kinds(entry) - {entry} if entry else set()
        rivalry = np.interp(similarities, *_RIVALRY_BY_SIMILARITY) ** 2
        if rivalry.min() < 1:  # A word that is not listed takes the place of the nearest that is.
            nearest = entry or everyday.words[int(similarities.argmax())]
            rivalry[
                everyday.mask(kinds | everyday.broader(nearest) | everyday.companions(nearest))
            ] = 0
        own = np.vstack([vector, self._vectors[everyday.mask(kinds)]])
        direction = unit_rows(name + unit_rows(own.mean(axis=0) - self._centre))
        own = np.vstack([own, self._embed(also)]) if also else own
        real = 1.0 if entry else self._sense(vector)
        return Word(own, self._vectors, rivalry.astype(np.float32), name, direction, real)

    def read_ahead(self, texts: Sequence[str]) -> None:
        """Embed those that are not everyday words together, for an encoder that keeps them."""
        typed = (text.replace("_", " ") for text in texts)
        if unlisted := [text for text in typed if not self._everyday.entry(text)]:
            self._embed(unlisted)

    def offsets(self, texts: Sequence[str]) -> Floats:
        """-> (texts, width): what sets each apart from the everyday words, at unit length."""
        return unit_rows(self._embed(texts) - self._centre)

    def _siblings(self, comparison: Comparison) -> Floats:
        fixed, texts = self._fitted.fixed, comparison.texts
        if fixed.keys() >= {*texts}:
            return np.array([fixed[text] for text in texts])
        if siblings.can_predict(comparison, fixed):
            return siblings.predicted(
                comparison, unit_rows(self._encode_texts(texts[:1]))[0], fixed
            )
        return unit_rows(self._encode_texts(texts))

    def _sense(self, vector: Floats) -> float:
        """1 for real words, and less for what is close to random letters."""
        axis = self._fitted.vectors[-1] - self._centre
        return float(np.interp((vector - self._centre) @ axis / (axis @ axis), *_SENSE_BY_PLACE))

    def _embed(self, texts: Sequence[str]) -> Floats:
        return embed(self._encode_texts, self._fitted.prompts, texts)


def noun_and_values(text: str) -> list[str]:
    """The words of a phrase's first factors, if they are a noun and its values. Otherwise none."""
    bare, (noun, comparisons) = _split(text, Everyday.built_in())
    values = bare.split()[: len(comparisons)]
    is_of_objects = all(each.kind != "picture" for each in comparisons)
    return [noun, *values] if noun and values and is_of_objects else []


def _split(text: str, everyday: Everyday) -> tuple[str, Described]:
    """The text without its lead-in, and its parts. An everyday word such as "blue sky" has none."""
    typed = text.replace("_", " ")
    bare = words.without_lead_in(typed) or typed
    found = described(bare, has_article=bool(_ARTICLE.match(typed)))
    return bare, Described(bare, []) if found.noun and everyday.entry(bare) else found
