"""NOT as people say it, other names for taught concepts, and what a query cannot ask."""

import pytest

from comparelearn.logic import Concept, Vocabulary, parse
from comparelearn.logic.advice import other_readings
from comparelearn.logic.grammar import spell
from comparelearn.logic.reading import read

TAUGHT = Vocabulary.of(
    person=["person"], color=["orange", "red"], material=["glass"], sofa=["sofa"]
)


def reading(query, vocabulary=TAUGHT):
    return spell(parse(query, vocabulary), vocabulary)


def notes(query):
    return list(other_readings(query, read(query, TAUGHT), TAUGHT))


@pytest.mark.parametrize(
    "words",
    [
        *("excluding", "other than", "besides", "apart from", "aside from", "not including"),
        *("instead of", "rather than", "-", "\u2013", "that aren't", "that aren\u2019t"),
        *("which are not", "that don't have", "that do not show", "that have no", "EXCLUDING"),
    ],
)
def test_everyday_ways_to_say_not(words):
    assert reading(f"animals {words} dogs") == '"animals" and not "dogs"'


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("non-dog animals", 'not "dog" and "animals"'),
        ("pets other than cats or dogs", '"pets" and not ("cats" or "dogs")'),
        ("dog beside a tree", '"dog beside a tree"'),
        ("t-shirt", '"t-shirt"'),
        ("3 - 2", '"3 - 2"'),
        ('"non-stick pan"', '"non-stick pan"'),
        ("cars with no people", '"cars" and not person'),
        ("humans", "person"),
        ("red couches", "something(red and sofa)"),
        ('"people"', '"people"'),
        ("oranges", '"oranges"'),
        ("glasses", '"glasses"'),
    ],
)
def test_readings(query, meant):
    assert reading(query) == meant


def test_a_name_as_typed_comes_before_its_synonyms():
    both = Vocabulary.of(sofa=["sofa"], couch=["couch"], dogs=["dogs"])
    assert [reading(each, both) for each in ("couch", "a sofa", "dog")] == ["couch", "sofa", "dogs"]


@pytest.mark.parametrize("name", ["besides", "excluding", "non-stick", "isn't", "no"])
def test_a_concept_that_is_named_like_an_operator_can_be_spelled(name):
    vocabulary = Vocabulary([concept := Concept(name, name), Concept("red", "red")])
    assert parse(f"red and {spell(concept, vocabulary)}", vocabulary).operands[1] == concept


@pytest.mark.parametrize(
    ("query", "said", "instead"),
    [
        ("dog 2015", "since='2015' and until='2015'", "dog"),
        ("dogs in June 2019 and sofa", "since='2019-06' and until='2019-06'", "dogs and sofa"),
        ("dog since 2020", "give since='2020' with", "dog"),
        ("2019-07-14", "since='2019-07-14'", None),
        ("beach last summer", "'last summer' is read as a caption", None),
        ("camera.jpg", "does not search file names", None),
        ("person left of a bicycle", "'left of' is not checked", None),
    ],
)
def test_what_a_query_cannot_ask_is_named(query, said, instead):
    assert [note.query for note in notes(query) if said in note.text] == [instead]


@pytest.mark.parametrize("query", ['"dog 2015"', "boeing 747", "a dog on a beach", "1920s car"])
def test_a_caption_gets_no_such_note(query):
    assert notes(query) == []
