"""The texts that CLIP is given for a formula and a concept.

The templates differ, and none may change: stored networks and the published figures were each
made with theirs.
"""

from comparelearn.logic.formula import Formula
from comparelearn.logic.vocabulary import Concept

ZERO_SHOT_TEMPLATE = "a photo of an object that is {}"
_NEUTRAL_WORDS = ("big", "old", "soft", "dark", "round", "wooden", "alive", "wet", "new", "plain")


def formula_prompt(formula: Formula, template: str) -> str:
    """The zero-shot baseline's prompt: the formula takes the place of `{}` in the template."""
    return template.replace("{}", _with_spaces(str(formula)))


def concept_text(concept: Concept) -> str:
    """A concept as "red in color". The attribute is named since a word may be a value of two."""
    if concept.word == concept.attribute:
        return concept.word
    return f"{concept.word} in {concept.attribute}"


def network_prompts(text: str) -> list[str]:
    """A shared network's prompt for a `concept_text`, then the prompts of some neutral words.

    The embeddings of all short texts lie close together. Subtracting the mean of the neutral ones
    leaves what is particular to the concept.
    """
    return [f"a photo of something {_with_spaces(each)}" for each in (text, *_NEUTRAL_WORDS)]


def name_prompts(word: str) -> list[str]:
    """The same for a bare word, whose embedding is compared with the images themselves."""
    return [ZERO_SHOT_TEMPLATE.format(_with_spaces(each)) for each in (word, *_NEUTRAL_WORDS)]


def _with_spaces(name: str) -> str:
    return name.replace("_", " ")
