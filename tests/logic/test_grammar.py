import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comparelearn import QueryError
from comparelearn.arguments import on_command_line
from comparelearn.logic import And, Concept, Not, Or, Phrase, Vocabulary, parse
from comparelearn.logic.grammar import MAX_QUERY_LENGTH, can_be_spelled, spell
from comparelearn.logic.reading import MAX_QUERY_DEPTH
from comparelearn.logic.vocabulary import normalise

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
    ("query", "position", "message"),
    [
        ("red and", 7, "missing at the end"),
        ("red and or metal", 8, "Expected a word"),
        ("(red or metal", 13, "never closed"),
        ("red or metal)", 12, "never opened"),
        ('red and "a dog', 8, "quotation mark"),
        ("red and metal glass", 14, "before 'glass'"),
        ('red and ""', 8, "nothing between"),
        ("red and metl", 8, "Did you mean metal"),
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


@pytest.mark.parametrize("word", ["dog", "dog's", "$HOME;ls"])
def test_an_untaught_word_comes_with_the_command_that_searches_it_as_text(word):
    with pytest.raises(QueryError) as caught, on_command_line():
        parse(word, VOCABULARY)
    _, _, query = shlex.split(str(caught.value).rpartition("as text: ")[2].splitlines()[0])
    assert parse(query, VOCABULARY) == Phrase(word.lower())


def test_limits():
    assert parse("!" * MAX_QUERY_DEPTH + "red", VOCABULARY)
    assert parse("(" * 1000 + "red" + ")" * 1000, VOCABULARY) == RED
    with pytest.raises(QueryError, match="deeper than the limit"):
        parse("!" * 3000 + "red", VOCABULARY)
    with pytest.raises(QueryError, match="the limit is 4,000"):
        parse("r" * (MAX_QUERY_LENGTH + 1), VOCABULARY)


PIECES = ["red", "and", "OR", "not", "!", "&", "(", ")", '"', "'", ":", " ", "color", "\0", "İ"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_text_is_read_or_refused_cleanly(query):
    try:
        formula = parse(query, VOCABULARY)
    except QueryError as error:
        assert error.position is None or 0 <= error.position <= len(query)  # noqa: PT017
    else:
        assert isinstance(formula, Concept | Phrase | Not | And | Or)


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
