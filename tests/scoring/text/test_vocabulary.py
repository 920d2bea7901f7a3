import json

import numpy as np
import pytest

from comparelearn.scoring.text import fitted
from comparelearn.scoring.text.values import described
from comparelearn.scoring.text.vocabulary import Everyday

EVERYDAY = Everyday.built_in()


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        *[("people", "person"), ("puppies", "puppy"), ("buses", "bus"), ("horses", "horse")],
        *[("knives", "knife"), ("motorbikes", "motorcycle"), ("potted plants", "houseplant")],
        *[("glasses", "glasses"), ("shoes", "shoe"), ("sheep", "sheep"), ("quokka", None)],
    ],
)
def test_plurals_and_synonyms_find_their_entry(name, entry):
    assert EVERYDAY.entry(name) == entry


def test_kinds_and_broader_words_are_each_others_reverse():
    assert {"terrier", "goose", "bee"} < EVERYDAY.with_kinds("animal")
    assert EVERYDAY.broader("puppy") == {"dog", "pet", "animal"}
    pairs = {(word, kind) for word in EVERYDAY.words for kind in EVERYDAY.with_kinds(word) - {word}}
    assert pairs == {(b, word) for word in EVERYDAY.words for b in EVERYDAY.broader(word)}


def test_what_is_worn_goes_with_a_person_both_ways():
    assert "jeans" in EVERYDAY.companions("woman")
    assert "woman" in EVERYDAY.companions("jeans")
    assert not EVERYDAY.companions("dog")


def test_a_longer_text_names_its_longest_entries():
    assert EVERYDAY.entries_in("two dogs by a fire engine") == ["dog", "fire engine"]


def asked(text, has_article=False):
    noun, comparisons = described(text, has_article)
    return noun, [(each.kind, each.texts[0]) for each in comparisons]


@pytest.mark.parametrize(
    ("text", "noun", "comparisons"),
    [
        ("bus", "bus", []),
        ("red bus", "bus", [("colour", "a photo of a red bus")]),
        ("gray cat on a bed", "cat on a bed", [("colour", "a photo of a grey cat on a bed")]),
        ("wood chair", "chair", [("material", "a photo of a wooden chair")]),
        ("round table", "table", [("material", "a photo of a round table")]),
        (
            "2 red cars",
            "cars",
            [("number", "a photo of two red cars"), ("colour", "a photo of two red cars")],
        ),
        ("red", None, [("alone", "a photo of a red object")]),
        ("red and white bus", "red and white bus", []),
        ("black and white photos", None, [("picture", "a black and white photo")]),
        ("night", None, [("picture", "a photo taken at night")]),
        ("street at night", "street", [("picture", "a photo taken at night")]),
        ("blurry dog", "dog", [("picture", "a blurry photo")]),
    ],
)
def test_a_phrase_is_a_noun_and_its_values(text, noun, comparisons):
    assert asked(text) == (noun, comparisons)


def test_with_an_article_a_lone_value_is_a_thing():
    assert asked("orange", has_article=True) == ("orange", [])


@pytest.mark.parametrize(
    ("text", "siblings"),
    [
        ("two buses in a street", ["one bus in a street", "three buses in a street"]),
        ("two people", ["one person", "three people"]),
        ("one puppy", ["two puppies"]),
    ],
)
def test_a_numbers_siblings_are_its_neighbours(text, siblings):
    ((_, (_, *found), _),) = described(text, False).comparisons
    assert found == [f"a photo of {each}" for each in siblings]


def test_a_rarer_value_takes_the_place_of_the_usual_one():
    ((_, texts, _),) = described("silver car", False).comparisons
    assert ("a photo of a grey car" in texts, "a photo of a red car" in texts) == (False, True)


@pytest.mark.parametrize("file", sorted(fitted.FOLDER.glob("*.json")), ids=lambda file: file.stem)
def test_the_shipped_data_is_that_of_the_present_words(file):
    fields = json.loads(file.read_text())
    assert fields["words"] == fitted.words_digest(), "Run: python -m benchmarks.text_curves --write"
    vectors = fitted.shipped(fields["fingerprint"]).vectors
    np.testing.assert_allclose(np.linalg.norm(vectors[:-1], axis=1), 1, atol=2e-3)
    assert len(vectors) == len(EVERYDAY.words) + 1
