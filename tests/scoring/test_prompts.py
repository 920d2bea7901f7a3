"""Stored networks and published figures depend on these exact texts."""

from comparelearn.logic import And, Concept, Not
from comparelearn.scoring import prompts


def test_the_zero_shot_baseline_reads_a_formula_as_a_sentence():
    formula = And((Concept("color", "dark_red"), Not(Concept("material", "metal"))))
    assert (
        prompts.formula_prompt(formula, prompts.ZERO_SHOT_TEMPLATE)
        == "a photo of an object that is dark red and not metal"
    )


def test_a_network_reads_a_word_with_its_attribute_and_then_the_neutral_words():
    assert prompts.concept_text(Concept("cosy", "cosy")) == "cosy"
    own, *neutral = prompts.network_prompts(prompts.concept_text(Concept("color", "dark_red")))
    assert own == "a photo of something dark red in color"
    words = "big old soft dark round wooden alive wet new plain"
    assert neutral == [f"a photo of something {word}" for word in words.split()]
