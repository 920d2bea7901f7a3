"""Remove attributes, concepts, or some examples."""

from collections.abc import Sequence

from comparelearn.engine.concepts.listing import list_concepts, named_concepts
from comparelearn.engine.concepts.recording import Recorder, some_of
from comparelearn.engine.concepts.training_data import NothingToCompareError
from comparelearn.engine.context import Context
from comparelearn.engine.index.embed_files import known_row
from comparelearn.engine.results.teaching import ConceptList
from comparelearn.engine.teach.edit_examples import (
    attributes_to_edit,
    check_editable,
    edit_examples,
    pictures_of,
)
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Vocabulary, grammar, normalise
from comparelearn.store import Example, ExampleChange, Snapshot
from comparelearn.utils.arguments import argument


def forget(
    context: Context,
    names: Sequence[str],
    of_attribute: str | None,
    paths: Sequence[str],
    keep_as_unlikes: bool,
) -> ConceptList:
    """Remove concepts or whole attributes; or, given paths, only those examples of them."""
    listed = some_of(map(normalise, names))

    def named(snapshot: Snapshot) -> Vocabulary:
        taught = snapshot.labelled_concepts()
        if of_attribute is None:
            return Vocabulary(each for name in names for each in named_concepts(taught, name))
        return Vocabulary(grammar.look_up(name, taught, of_attribute) for name in names)

    def write(snapshot: Snapshot) -> ConceptList:
        recorder, concepts = Recorder(snapshot), named(snapshot)
        if paths:
            removed = _forget_examples(context, snapshot, concepts, paths, listed)
            what = f"Forgot examples of {listed}"
        else:
            removed = _forget_concepts(context, snapshot, concepts, keep_as_unlikes)
            what = f"Forgot {listed}" + ", keeping its images as unlikes" * bool(removed.added)
        return ConceptList(list_concepts(snapshot), recorder.record("forget", what, removed))

    context.store.read(named)  # Refuse an unknown name first, as a write creates the workspace.
    return context.store.update(write)


def _forget_concepts(
    context: Context, snapshot: Snapshot, concepts: Vocabulary, keep_as_unlikes: bool
) -> ExampleChange:
    taught, edited, unlikes = snapshot.concepts.vocabulary(), [], []
    own = _examples_of(snapshot, concepts)
    for name in concepts.attributes:
        others = [each for each in taught.attributes.get(name, []) if each not in concepts]
        if others or snapshot.examples.exist_for(name) or name not in taught.attributes:
            edited.append(name)
        else:  # It came from a pack, so it has no examples to edit.
            snapshot.concepts.remove_attribute(name)
        if keep_as_unlikes:
            likes = [each for each in own if each.holds and each.concept.attribute == name]
            unlikes += [Example(other, e.row, False, e.path) for e in likes for other in others]
    attributes = attributes_to_edit(snapshot, edited)
    try:
        return edit_examples(context, snapshot, attributes, remove=own, add=unlikes)
    except NothingToCompareError as error:
        raise ComparelearnError(
            f"Nothing would be left to compare {error.word!r} with. Index a folder first, forget "
            f"it too, or add {argument('keep_as_unlikes', True)} to keep the forgotten images as "
            "ones that do not show it."
        ) from None


def _forget_examples(
    context: Context, snapshot: Snapshot, concepts: Vocabulary, paths: Sequence[str], listed: str
) -> ExampleChange:
    """Remove the examples that were taught under these paths, or show these files' pictures."""
    check_editable(snapshot, Vocabulary(), concepts.attributes)
    own = _examples_of(snapshot, concepts)
    taught_under = {each.path for each in own}
    rows = {path: known_row(snapshot, path) for path in paths if path not in taught_under}
    known = [row for row in rows.values() if row is not None]
    pictures = pictures_of(snapshot, [*known, *(each.row for each in own)])
    shown = {pictures[each.row] for each in own}
    for path, row in rows.items():
        if row is None or pictures[row] not in shown:
            raise ComparelearnError(f"{path} is not an example of {listed!r}.")
    given, wanted = set(paths), {pictures[row] for row in known}
    found = [each for each in own if each.path in given or pictures[each.row] in wanted]
    attributes = attributes_to_edit(snapshot, dict.fromkeys(e.concept.attribute for e in found))
    return edit_examples(context, snapshot, attributes, remove=found)


def _examples_of(snapshot: Snapshot, concepts: Vocabulary) -> list[Example]:
    stored = (
        each for name in concepts.attributes for each in snapshot.examples.of(name, waiting=True)
    )
    return [each for each in stored if each.concept in concepts]
