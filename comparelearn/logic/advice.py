"""Notes on a query that may not mean what was intended, each with a query that might."""

from collections.abc import Container, Iterator

from comparelearn.logic import unanswerable, words
from comparelearn.logic.formula import And, Formula, Or, Phrase, Something, rewritten, terms
from comparelearn.logic.grammar import quoted, spell
from comparelearn.logic.notes import QueryNote
from comparelearn.logic.probability import Circuit
from comparelearn.logic.reading import Reading
from comparelearn.logic.vocabulary import Concept, Vocabulary

_MOST_WORDS = 6
"""A longer phrase is a sentence, whose words are not compared with the taught names."""
_MOST_PHRASES = 20
_FEW_REGIONS = 4


def other_readings(
    query: str, reading: Reading, vocabulary: Vocabulary, partly_taught: Container[Phrase] = ()
) -> Iterator[QueryNote]:
    """The phrases that are `partly_taught` use their taught words already."""
    formula = reading.formula
    if reading.narrower:
        text = "The whole list is excluded. To exclude only its first item:"
        yield QueryNote(text, spell(reading.narrower, vocabulary))
    if reading.idioms:
        listed = " and ".join(sorted(map(str, reading.idioms)))
        apart = rewritten(formula, lambda node: _split(node) if node in reading.idioms else node)
        yield QueryNote(
            f"{listed} is read as one phrase. For two things:", spell(apart, vocabulary)
        )
    elif _may_be_one_phrase(query, reading):
        yield QueryNote("To search for all the words as one phrase:", quoted(words.bare(query)))
    unquoted = [term for term in terms(formula) if term in reading.unquoted][:_MOST_PHRASES]
    yield from unanswerable.notes_on(query, " | ".join(str(each)[1:-1] for each in unquoted))
    taught: dict[Formula, Formula] = {
        p: _as_taught(p, vocabulary, p in partly_taught) for p in unquoted if isinstance(p, Phrase)
    }
    if (meant := rewritten(formula, lambda node: taught.get(node, node))) != formula:
        yield QueryNote("Did you mean, with what is taught:", spell(meant, vocabulary))


def why_impossible(formula: Formula, vocabulary: Vocabulary, has_regions: bool) -> QueryNote:
    """Explain a formula that no image can satisfy."""
    values = Vocabulary(term for term in terms(formula) if isinstance(term, Concept)).attributes
    as_independent = rewritten(formula, lambda n: Phrase(repr(n)) if isinstance(n, Concept) else n)
    rivals = {name: each for name, each in values.items() if len(each) > 1}
    if not rivals or Circuit(as_independent, vocabulary, _FEW_REGIONS).is_impossible():
        return QueryNote("No image can match, since the query contradicts itself.")
    listed = "; ".join(
        f"{' and '.join(map(vocabulary.name, each))} are values of {name}"
        for name, each in rivals.items()
    )
    why = f"No image can match: {listed}, and one thing has only one value."
    if not has_regions:
        why += " These images have no regions, which two objects would need."
    separate = _as_separate_things(formula, {value for each in rivals.values() for value in each})
    if Circuit(separate, vocabulary, _FEW_REGIONS).is_impossible():
        return QueryNote(why)
    return QueryNote(f"{why} For separate objects:", spell(separate, vocabulary))


def _as_separate_things(formula: Formula, rivals: set[Concept]) -> Formula:
    match formula:
        case Something(And(operands)) if all(isinstance(each, Concept) for each in operands):
            things: list[dict[str, Formula]] = [{}]
            for word in terms(formula):  # A new thing starts where an attribute comes again.
                assert isinstance(word, Concept)
                if word.attribute in things[-1]:
                    things.append({})
                things[-1][word.attribute] = word
            return And(tuple(Something(And(tuple(thing.values()))) for thing in things))
        case And(operands) | Or(operands):
            return type(formula)(tuple(_as_separate_things(each, rivals) for each in operands))
    return Something(formula) if formula in rivals else formula


def _may_be_one_phrase(query: str, reading: Reading) -> bool:
    """As "salt and pepper" and "no parking" may. CLIP cannot read other operators anyway."""
    formula = reading.formula
    if isinstance(formula, And) and all(isinstance(each, Phrase) for each in formula.operands):
        return bool(reading.unquoted)
    says_no = "no" in words.bare(query).split() and not isinstance(formula, Phrase)
    return says_no and reading.unquoted.issuperset(terms(formula))


def _split(idiom: Formula) -> Formula:
    assert isinstance(idiom, Phrase)
    sides = idiom.text.replace("&", " and ").split(" and ")
    return And(tuple(Phrase(side.strip()) for side in sides))


def _as_taught(phrase: Phrase, vocabulary: Vocabulary, is_partly_taught: bool) -> Formula:
    """The phrase, with the taught names that it holds or nearly holds in place of their words."""
    text = words.without_lead_in(phrase.text)
    if not 0 < len(typed := text.split()) <= _MOST_WORDS:
        return phrase

    def concept(name: str) -> Concept | None:
        near = name if vocabulary.find(name) else words.nearest_name(name, vocabulary)
        return vocabulary.find(near)[0] if near else None

    each = [concept(word) for word in typed]
    is_misspelt = all(each) and not all(map(vocabulary.find, typed))
    if is_partly_taught and not is_misspelt:
        return phrase
    if all(each) and len(each) > 1:
        return Something(And(tuple(filter(None, each))))
    if whole := concept(text) or concept(text.rpartition(":")[2].strip()):
        return whole
    if len(typed) == 2 and any(each):
        return And((*filter(None, each), phrase))
    return phrase
