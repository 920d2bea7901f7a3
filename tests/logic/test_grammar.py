import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparelearn import QueryError
from comparelearn.logic import (
    And,
    Concept,
    Not,
    Or,
    Phrase,
    Something,
    Vocabulary,
    parse,
    parse_concepts,
)
from comparelearn.logic.grammar import MAX_QUERY_LENGTH, can_be_spelled, spell
from comparelearn.logic.reading import MAX_QUERY_DEPTH, read
from comparelearn.logic.vocabulary import normalise
from comparelearn.utils.arguments import on_command_line

VOCABULARY = Vocabulary.of(
    color=["red", "orange", "light blue", "café"],
    fruit=["orange", "and"],
    material=["metal", "glass"],
    notable=["notable"],
)
RED, METAL, GLASS = (
    Concept("color", "red"),
    Concept("material", "metal"),
    Concept("material", "glass"),
)


@pytest.mark.parametrize(
    ("query", "formula"),
    [
        ("red", RED),
        ("  RED\n", RED),
        ("red or metal and not glass", Or((RED, And((METAL, Not(GLASS)))))),
        ("not red and metal", And((Not(RED), METAL))),
        ("red AND Not(metal OR glass)", And((RED, Not(Or((METAL, GLASS)))))),
        ("red&!(metal|glass)", And((RED, Not(Or((METAL, GLASS)))))),
        ("red && metal || glass", Or((And((RED, METAL)), GLASS))),
        ("color:orange", Concept("color", "orange")),
        ("Fruit : Orange", Concept("fruit", "orange")),
        ("fruit:and", Concept("fruit", "and")),
        ('"and" and red', And((Concept("fruit", "and"), RED))),
        ("notable", Concept("notable", "notable")),
        ("cafe\u0301", Concept("color", "café")),
        ("light blue", Concept("color", "light blue")),
        ('color:"Light  Blue"', Concept("color", "light blue")),
        ('"red"', RED),
        ("a dog's dinner", Phrase("a dog's dinner")),
        ('red and not "salt and pepper"', And((RED, Not(Phrase("salt and pepper"))))),
        ("red or \u201ca table\u201d", Or((RED, Phrase("a table")))),
        ("red or 'a table'", Or((RED, Phrase("a table")))),
    ],
)
def test_reads(query, formula):
    assert parse(query, VOCABULARY) == formula


@pytest.mark.parametrize(
    ("typed", "in_full"),
    [
        ("Dogs!", '"dogs"'),
        ("Red!", "red"),
        ("a red car or a blue bus", '"a red car" or "a blue bus"'),
        ("bird not flying", '"bird" and not "flying"'),
        ("bird but not flying", '"bird" and not "flying"'),
        ("bird without wings", '"bird" and not "wings"'),
        ("bird -flying", '"bird" and not "flying"'),
        ('bird -"in a tree" -(red or metal)', '"bird" and not "in a tree" and not (red or metal)'),
        ("street with no cars", '"street" and not "cars"'),
        ("photos without people", 'not "people"'),
        ("anything but red", "not red"),
        ("neither red nor metal", "not red and not metal"),
        ("neither red, glass nor metal", "not (red or glass) and not metal"),
        ("street without cars or people", '"street" and not ("cars" or "people")'),
        ("everything except cats, dogs and birds", 'not ("cats" or "dogs" or "birds")'),
        ("red without metal or glass without red", "(red and not metal) or (glass and not red)"),
        ("red without metal but notable", "red and not metal and notable"),
        ("red not metal or glass", "(red and not metal) or glass"),
        ("-cat dog", 'not "cat" and "dog"'),
        (
            "dog -color:red beach -cat, -glass",
            '"dog" and not red and "beach" and not "cat" and not glass',
        ),
        ("photos but not people", 'not "people"'),
        ("people who are not smiling", '"people" and not "smiling"'),
        ("something that is not red", "not red"),
        ("nothing but sky", '"sky"'),
        ("all but red", "not red"),
        ("either red or metal", "red or metal"),
        ("a  no entry sign", '"a no entry sign"'),
        ("something(red) something(metal)", "something(red) and something(metal)"),
        ("t-shirt at -5 degrees", '"t-shirt at -5 degrees"'),
        ("a no parking sign", '"a no parking sign"'),
        ('"bird without wings"', '"bird without wings"'),
        ("nothing notable", '"nothing notable"'),
        ("12:30", '"12:30"'),
        ('12" pizza', "'12\" pizza'"),
        ("'90s car", '"\'90s car"'),
        ("red, metal or glass", "red or metal or glass"),
        ("cats, dogs, and birds", '"cats" and "dogs" and "birds"'),
        ("a dog on a beach, at sunset", '"a dog on a beach, at sunset"'),
        ('red "on a beach"', 'red and "on a beach"'),
        ("red metal", "something(red and metal)"),
        ("photos of a light blue glass", 'something("light blue" and glass)'),
        ("color:orange metal", "something(color:orange and metal)"),
        ("red (metal or glass)", "something(red and (metal or glass))"),
        ("red metal not red glass", "something(red and metal) and not something(red and glass)"),
        ("Something (red metal -notable)", "something((red and metal) and not notable)"),
        ("something(red and dog)", 'something(red and "dog")'),
        ("something shiny", '"something shiny"'),
        ("red apple", '"red apple"'),
    ],
)
def test_reads_what_people_type(typed, in_full):
    assert spell(parse(typed, VOCABULARY), VOCABULARY) == in_full


@pytest.mark.parametrize(
    "name", ["without", "no entry", "-1", "-x", "black and white", "tench, tinca"]
)
def test_a_taught_name_wins_over_the_operators_in_it(name):
    concept = Concept(name, name)
    assert parse(name, Vocabulary([*VOCABULARY, concept])) == concept


def test_an_idiom_is_one_phrase_unless_a_side_is_taught_or_quoted():
    def spelled(query):
        reading = read(query, VOCABULARY, lambda *pair: pair[1] == "pepper")
        return spell(reading.formula, VOCABULARY)

    assert spelled("big salt and pepper mills and cats") == '"big salt and pepper mills" and "cats"'
    assert spelled("salt & pepper without red") == '"salt & pepper" and not red'
    assert spelled("red and pepper") == 'red and "pepper"'
    assert spelled('"salt" and pepper') == '"salt" and "pepper"'


def test_a_formula_for_labels_has_neither_text_nor_regions():
    assert parse_concepts("red without metal", VOCABULARY) == And((RED, Not(METAL)))
    with pytest.raises(QueryError, match="whole images"):
        parse_concepts("red metal", VOCABULARY)
    with pytest.raises(QueryError, match="Did you mean metal"):
        parse_concepts("red and metl", VOCABULARY)


@pytest.mark.parametrize(
    ("query", "position", "message"),
    [
        ("red and", 7, "missing at the end"),
        ("red and or metal", 8, "Expected a word"),
        ("(red or metal", 13, "never closed"),
        ("red or metal)", 12, "never opened"),
        ('red and "a dog', 8, "quotation mark"),
        ("red without", 11, "missing at the end"),
        ("something(red", 13, "never closed"),
        ("something()", 10, "Expected a word"),
        ('red and ""', 8, "nothing between"),
        ("not orange", 4, "color:orange or fruit:orange"),
        ("red or material:red", 7, "Did you mean red"),
    ],
)
def test_an_error_points_at_its_place(query, position, message):
    with pytest.raises(QueryError, match=message) as caught:
        parse(query, VOCABULARY)
    assert caught.value.position == position
    *_, shown, pointer = str(caught.value).split("\n")
    assert pointer.index("^") - shown.index(query) == position


@pytest.mark.parametrize("query", ["dog and", "dog's (dinner", "$HOME;ls or"])
def test_a_malformed_query_comes_with_the_command_that_searches_it_as_text(query):
    with pytest.raises(QueryError) as caught, on_command_line():
        parse(query, VOCABULARY)
    _, _, as_text = shlex.split(str(caught.value).rpartition("as text: ")[2].splitlines()[0])
    assert parse(as_text, VOCABULARY) == Phrase(query.lower())


def test_limits():
    assert parse("!" * MAX_QUERY_DEPTH + "red", VOCABULARY)
    assert parse("(" * 1000 + "red" + ")" * 1000, VOCABULARY) == RED
    with pytest.raises(QueryError, match="deeper than the limit"):
        parse("!" * 3000 + "red", VOCABULARY)
    for opening in ("something(", "red (", "red -("):
        with pytest.raises(QueryError, match="deeper than the limit"):
            parse(opening * 350 + "red" + ")" * 350, VOCABULARY)
    with pytest.raises(QueryError, match="the limit is 4,000"):
        parse("r" * (MAX_QUERY_LENGTH + 1), VOCABULARY)


PIECES = ["red", "and", "OR", "not", "!", "&", "(", ")", '"', "'", ":", " ", "color", "\0", "İ"]
PIECES += ["metal", "-", ",", "but", "without", "no", "with", "something(", "a", "photos", "1"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_text_is_read_or_refused_cleanly(query):
    try:
        formula = parse(query, VOCABULARY)
    except QueryError as error:
        assert error.position is None or 0 <= error.position <= len(query)  # noqa: PT017
    else:
        assert isinstance(formula, Concept | Phrase | Not | And | Or | Something)


NAMES = (
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), min_size=1, max_size=4)
    .map(lambda pieces: normalise("".join(pieces)))
    .filter(lambda name: name and can_be_spelled(name))
)


@given(NAMES, NAMES, st.booleans())
def test_every_concept_can_be_written_in_a_query(attribute, word, shared):
    concept = Concept(attribute, word)
    vocabulary = Vocabulary([concept, Concept("another attribute", word if shared else "other")])
    assert parse(f"not {spell(concept, vocabulary)}", vocabulary) == Not(concept)
