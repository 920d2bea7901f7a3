"""Read and compile a query for one workspace, and note what its user should know."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace

from comparelearn.arrays import REGIONS
from comparelearn.engine.context import Context
from comparelearn.engine.results.searching import Interpretation
from comparelearn.engine.search import free_text
from comparelearn.engine.search.changed_query import with_changes
from comparelearn.engine.search.taught_parts import as_phrase, taught_parts
from comparelearn.logic import And, Circuit, Concept, Phrase, Something, Vocabulary, advice, terms
from comparelearn.logic.formula import Formula, parts, rewritten
from comparelearn.logic.grammar import spell
from comparelearn.logic.notes import QueryNote
from comparelearn.logic.reading import Reading, read
from comparelearn.scoring.locators import Locator, locators_in
from comparelearn.store import Snapshot
from comparelearn.utils.arguments import method

_ANY_IMAGE = Reading(And(()))


class Query:
    """A query's formula, with what is needed to answer it. An empty one matches every image.

    Attributes:
        named: The concepts in the formula. The circuit's tables have columns for these alone.
        regions: The number of regions in an image, or 0 unless every image has them.
        binds: Whether it asks about regions, with `something`.
        reads_images: Whether it needs features, and not only stored probabilities.
        with_boxes: Whether hits are to say where the match is.
        parts: What is taught of the phrases that are a noun with values.
        locators: For those of the query's attributes that have one.
    """

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        text: str,
        with_boxes: bool = True,
        changes: Mapping[str, str | bool] | None = None,
    ) -> None:
        """`changes` are those of a search by likeness, which overrule the query."""
        self._context, self._text = context, text
        self.vocabulary = snapshot.concepts.vocabulary()
        is_idiom = functools.partial(free_text.is_idiom, context)
        typed = read(text, self.vocabulary, is_idiom) if text.strip() else _ANY_IMAGE
        self._reading = with_changes(typed, changes, self.vocabulary) if changes else typed
        self._is_changed = self._reading != typed
        has_regions = REGIONS in snapshot.images.common_layers()
        self._reading = (
            _with_phrases(context, snapshot, self._reading) if has_regions else self._reading
        )
        self.formula = self._reading.formula
        found = terms(self.formula)
        self.phrases = [term for term in found if isinstance(term, Phrase)]
        self.named = Vocabulary(term for term in found if isinstance(term, Concept))
        self.regions = snapshot.images.matrices()[REGIONS].row_shape[0] if has_regions else 0
        self.circuit = Circuit(self.formula, self.named, self.regions)
        self.with_boxes = with_boxes and has_regions
        has_something = any(isinstance(part, Something) for part, _ in parts(self.formula))
        self.binds = has_regions and has_something
        unquoted = (each for each in self.phrases if each in self._reading.unquoted)
        self.parts = {
            each: own for each in unquoted if (own := taught_parts(each, self.vocabulary))
        }
        located = [each.attribute for own in self.parts.values() for each in own.values.values()]
        located += self.named.attributes if self.with_boxes or self.binds else []
        self.locators = _locators(snapshot, located) if has_regions else {}
        self.reads_images = self.binds or bool(self.phrases)

    @functools.cached_property
    def circuit_without_regions(self) -> Circuit:
        return Circuit(self.formula, self.named)

    @functools.cached_property
    def bound(self) -> list[str]:
        """The attributes that are inside `something`."""
        return _bound_in(self.formula)

    @functools.cached_property
    def interpretation(self) -> Interpretation:
        free = (
            self.parts[each].untaught if each in self.parts else [each] for each in self.phrases
        )
        untaught = [*dict.fromkeys(str(each) for own in free for each in own)]
        return Interpretation(spell(self.formula, self.vocabulary), untaught, [*self._notes()])

    def _notes(self) -> Iterator[QueryNote]:
        if self._is_changed:
            changed = spell(self.formula, self.vocabulary)
            yield QueryNote(f"The query contradicts the change, so it is read as {changed}.")
        if self.circuit.is_impossible():
            yield advice.why_impossible(self.formula, self.vocabulary, bool(self.regions))
        yield from advice.other_readings(self._text, self._reading, self.vocabulary, self.parts)
        for phrase, own in self.parts.items():
            used = " and ".join(map(self.vocabulary.name, own.concepts))
            yield QueryNote(
                f"{phrase} uses what is taught of {used}, unless it is typed in quotes."
            )
        yield from free_text.notes(self._context, self.phrases)
        inside = any(isinstance(part, Something) for part, _ in parts(self.formula))
        if inside and not self.regions:
            yield QueryNote(
                "Not all the indexed images have regions, so something(...) is answered for the "
                f"whole image. `{method('reindex')}` adds them, if the backbone has patches."
            )
        elif lacking := [name for name in self.bound if name not in self.locators]:
            yield QueryNote(
                f"{', '.join(lacking)} was taught without regions, so it is answered for the whole "
                "image, also inside something(...). To locate it, teach it again here."
            )


def _bound_in(formula: Formula) -> list[str]:
    inside = (t for part, _ in parts(formula) if isinstance(part, Something) for t in terms(part))
    return [*dict.fromkeys(term.attribute for term in inside if isinstance(term, Concept))]


def _with_phrases(context: Context, snapshot: Snapshot, reading: Reading) -> Reading:
    """Read a taught noun with a poorly taught value as a phrase, which still uses both."""
    things = [part for part, _ in parts(reading.formula) if isinstance(part, Something)]
    locators = _locators(snapshot, _bound_in(reading.formula))
    found: dict[Formula, Phrase] = {t: p for t in things if (p := as_phrase(t, locators))}
    if not (found and context.has_text_encoder()):
        return reading
    formula = rewritten(reading.formula, lambda node: found.get(node, node))
    return replace(reading, formula=formula, unquoted=reading.unquoted.union(found.values()))


def _locators(snapshot: Snapshot, attributes: list[str]) -> dict[str, Locator]:
    taught, view = snapshot.concepts.attributes(), snapshot.images.view()
    files = {n: taught[n].model_file for n in attributes if taught[n].view in (None, view)}
    stored = {file: locators_in(snapshot.concepts.load_model(file)) for file in {*files.values()}}
    return {name: stored[file][name] for name, file in files.items() if name in stored[file]}
