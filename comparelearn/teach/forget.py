"""Remove an attribute, a concept, or some examples."""

from collections.abc import Sequence

from comparelearn.concepts.listing import named_concepts
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.index.embed_files import known_row
from comparelearn.logic import Concept, Vocabulary, grammar
from comparelearn.store import Example, Snapshot
from comparelearn.teach.edit_examples import check_editable, edit_examples


def forget(context: Context, name: str, of_attribute: str | None, paths: Sequence[str]) -> None:
    """Remove a concept or a whole attribute; or, given paths, only those examples."""
    # Refuse an unknown name first, since a write would create the workspace.
    context.store.read(lambda snapshot: _named(snapshot, name, of_attribute))
    with context.store.write() as snapshot:
        concepts = _named(snapshot, name, of_attribute)
        attribute = snapshot.concepts.attributes()[concepts[0].attribute]
        others = {Concept(attribute.name, word) for word in attribute.words}.difference(concepts)
        own = [each for each in snapshot.examples.of(attribute.name) if each.concept not in others]
        if paths:
            check_editable(snapshot, Vocabulary(), [attribute.name])
            edit_examples(context, snapshot, [attribute], remove=_at(snapshot, own, paths, name))
        elif own or others:
            # The likes become unlikes of the other values. Without that, each of these images
            # would be given the nearest value that is left.
            likes = [each for each in own if each.holds]
            unlikes = [Example(other, e.row, False, e.path) for e in likes for other in others]
            edit_examples(context, snapshot, [attribute], remove=own, add=unlikes)
        else:  # It came from a pack, so it has no examples to edit.
            snapshot.concepts.remove_attribute(attribute.name)


def _named(snapshot: Snapshot, name: str, attribute: str | None) -> list[Concept]:
    taught = snapshot.concepts.vocabulary()
    if attribute is None:
        return named_concepts(taught, name)
    return [grammar.look_up(name, taught, attribute)]


def _at(
    snapshot: Snapshot, examples: list[Example], paths: Sequence[str], name: str
) -> list[Example]:
    """The examples that were taught under these paths, or else have these files' content."""
    found = []
    for path in paths:
        row = known_row(snapshot, path)
        matches = [e for e in examples if e.path == path] or [e for e in examples if e.row == row]
        if not matches:
            raise ComparelearnError(f"{path} is not an example of {name!r}.")
        found += matches
    return found
