"""Use what is taught of a phrase's words, as of `red` or of `bus` in `red bus`.

A taught noun says whether the thing is there. A taught value refines the comparison with its
siblings, on the regions that show the noun, as far as its held-out examples bore it out.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from comparelearn.arrays import Floats, log_sum_exp
from comparelearn.logic import And, Concept, Formula, Phrase, Something, Vocabulary, words
from comparelearn.scoring.locators import Located, Locator

_NOUN_TEMPERATURE = 40.0
"""Log-odds for a cosine of 1, in the choice of the regions that show the noun."""
_MOST_LOG_ODDS = 6.0
_SKILL_TO_STAND_ALONE = 0.8
"""About that of ten examples a value without a mistake. Below it, the siblings do far better."""


class TaughtParts(NamedTuple):
    noun: Concept | None
    values: dict[int, Concept]
    """By the place of their factor in the phrase, in which the noun has 0."""
    untaught: list[Phrase]

    @property
    def concepts(self) -> list[Concept]:
        return [*filter(None, [self.noun]), *self.values.values()]


def taught_parts(phrase: Phrase, vocabulary: Vocabulary) -> TaughtParts | None:
    """None unless it is a noun with values, of which something is taught."""

    def concept(text: str) -> Concept | None:
        names = words.names_in(text, vocabulary)
        found = vocabulary.find(names[0]) if len(names) == 1 else []
        return found[0] if len(found) == 1 else None

    texts = _noun_and_values(phrase.text) if vocabulary else []
    if not any(concepts := [*map(concept, texts)]):
        return None
    values = {place: each for place, each in enumerate(concepts) if place and each}
    untaught = [Phrase(text) for text, each in zip(texts, concepts, strict=True) if not each]
    return TaughtParts(concepts[0], values, untaught)


def as_phrase(part: Formula, locators: Mapping[str, Locator]) -> Phrase | None:
    """The phrase for `something(red and bus)`, if the value is taught too poorly to stand alone."""
    if not (isinstance(part, Something) and isinstance(part.operand, And)):
        return None
    match part.operand.operands:
        case Concept() as first, Concept() as second:
            for value, noun in ((first, second), (second, first)):
                skill = locators[value.attribute].skill if value.attribute in locators else None
                has_siblings = _noun_and_values(text := f"{value.word} {noun.word}")[1:] == [
                    value.word
                ]
                if has_siblings and skill is not None and skill < _SKILL_TO_STAND_ALONE:
                    return Phrase(text)
    return None


def log_odds_on_noun(located: Located, column: int, noun_cosines: Floats) -> Floats:
    """(images,): how much likelier a value is than the mean of its attribute's others.

    A lone concept is set against its absence. `noun_cosines` is (images, regions).
    """
    logits = _NOUN_TEMPERATURE * noun_cosines
    on_noun = np.einsum("ir,irv->iv", np.exp(logits - log_sum_exp(logits)), located.in_region)
    table = located.throughout[:, :-1] + located.throughout[:, -1:] * on_noun
    return log_odds_against_others(table, column)


def log_odds_against_others(table: Floats, column: int) -> Floats:
    count = max(2, table.shape[1] - 1)
    shares = (np.arange(count) != column).astype(table.dtype) / (count - 1)
    ratios = (table[:, column] + 1e-12) / (table[:, :count] @ shares + 1e-12)
    return np.asarray(np.log(ratios).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))


def _noun_and_values(text: str) -> list[str]:
    from comparelearn.scoring.text.reader import noun_and_values  # Taught words need none of it.

    return noun_and_values(text)
