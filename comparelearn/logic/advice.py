"""Notes on a query that may not mean what was intended, each with a query that might."""

from collections.abc import Iterator

from comparelearn.logic import words
from comparelearn.logic.formula import And, Formula, Phrase, Something, rewritten, terms
from comparelearn.logic.grammar import quoted, spell
from comparelearn.logic.reading import Reading
from comparelearn.logic.vocabulary import Concept, Vocabulary
from comparelearn.results.searching import QueryNote

_MOST_WORDS = 6
"""A longer phrase is a sentence, whose words are not compared with the taught names."""
_MOST_PHRASES = 20


def other_readings(query: str, reading: Reading, vocabulary: Vocabulary) -> Iterator[QueryNote]:
    formula = reading.formula
    if reading.idioms:
        listed = " and ".join(sorted(map(str, reading.idioms)))
        apart = rewritten(formula, lambda node: _split(node) if node in reading.idioms else node)
        yield QueryNote(
            f"{listed} is read as one phrase. For two things:", spell(apart, vocabulary)
        )
    elif _may_be_one_phrase(query, reading):
        yield QueryNote("To search for all the words as one phrase:", quoted(words.bare(query)))
    unquoted = [term for term in terms(formula) if term in reading.unquoted][:_MOST_PHRASES]
    taught: dict[Formula, Formula] = {
        p: _as_taught(p, vocabulary) for p in unquoted if isinstance(p, Phrase)
    }
    if (meant := rewritten(formula, lambda node: taught.get(node, node))) != formula:
        yield QueryNote("Did you mean, with what is taught:", spell(meant, vocabulary))


def why_impossible(formula: Formula, vocabulary: Vocabulary, has_regions: bool) -> QueryNote:
    """Explain a formula that no image can satisfy."""
    clashes: list[list[Concept]] = []

    def as_separate_things(node: Formula) -> Formula:
        inner = node.operand if isinstance(node, Something) else node
        if not isinstance(inner, And):
            return node
        if isinstance(node, Something):
            return inner if any(isinstance(each, Something) for each in inner.operands) else node
        values = dict.fromkeys(each for each in inner.operands if isinstance(each, Concept))
        rivals = [a for a in values if any(a != b and a.attribute == b.attribute for b in values)]
        if not rivals:
            return node
        clashes.append([each for each in rivals if each.attribute == rivals[0].attribute])
        return And(tuple(Something(each) if each in rivals else each for each in inner.operands))

    separate = rewritten(formula, as_separate_things)
    if not clashes:
        return QueryNote("No image can match, since the query contradicts itself.")
    why = (
        f"No image can match: {' and '.join(map(vocabulary.name, clashes[0]))} are values of "
        f"{clashes[0][0].attribute}, and one thing has only one of those."
    )
    if not has_regions:
        why += " These images have no regions, which two objects would need."
    return QueryNote(f"{why} For separate objects:", spell(separate, vocabulary))


def _may_be_one_phrase(query: str, reading: Reading) -> bool:
    """As "salt and pepper" and "no parking" may. CLIP cannot read other operators anyway."""
    formula = reading.formula
    if isinstance(formula, And) and reading.unquoted.issuperset(formula.operands):
        return bool(formula.operands)
    return "no" in words.bare(query).split() and reading.unquoted.issuperset(terms(formula))


def _split(idiom: Formula) -> Formula:
    assert isinstance(idiom, Phrase)
    sides = idiom.text.replace("&", " and ").split(" and ")
    return And(tuple(Phrase(side.strip()) for side in sides))


def _as_taught(phrase: Phrase, vocabulary: Vocabulary) -> Formula:
    """The phrase, with the taught names that it holds or nearly holds in place of their words."""
    text = words.without_lead_in(phrase.text)
    if not 0 < len(typed := text.split()) <= _MOST_WORDS:
        return phrase

    def concept(name: str) -> Concept | None:
        near = name if vocabulary.find(name) else words.nearest_name(name, vocabulary)
        return vocabulary.find(near)[0] if near else None

    each = [concept(word) for word in typed]
    if all(each) and len(each) > 1:
        return Something(And(tuple(filter(None, each))))
    if whole := concept(text):
        return whole
    if len(typed) == 2 and any(each):
        return Something(And(tuple(c or Phrase(w) for c, w in zip(each, typed, strict=True))))
    return phrase
