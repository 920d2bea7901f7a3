"""Edit the examples. `teach`, `forget`, marks and undo all go through `edit_examples`.

The rules:

1. An image has at most one label for a concept, and a later label replaces an earlier one.
2. An image has at most one value of an attribute, so a like replaces its like of another value.
3. A concept is removed with its last like. If it still has unlikes, which would be lost, the edit
   is refused. An attribute is removed with its last concept.
4. An attribute from a pack cannot be edited.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from comparelearn.context import Context
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Vocabulary
from comparelearn.store import Attribute, Example, ExampleChange, Snapshot
from comparelearn.teach.names import check_names


def edit_examples(
    context: Context,
    snapshot: Snapshot,
    attributes: Sequence[Attribute],
    *,
    remove: Collection[Example] = (),
    add: Collection[Example] = (),
    fit: bool = True,
) -> ExampleChange:
    """Remove and then add examples inside a write transaction, and refit their attributes.

    Args:
        attributes: The attributes of all those examples, with the learner that each should have.
            Their words are worked out here.
        fit: False if the caller stores the attributes' models itself.

    Returns:
        What changed, including the examples that were replaced.
    """
    names = [attribute.name for attribute in attributes]
    check_editable(snapshot, Vocabulary(example.concept for example in add), names)
    before = {example for name in names for example in snapshot.examples.of(name)}
    after = _edited(before.difference(remove), add)
    remaining = _concepts_of(after)
    change = ExampleChange(removed=frozenset(before - after), added=frozenset(after - before))
    snapshot.examples.apply(change)
    kept = []
    for attribute in attributes:
        if concepts := remaining.attributes.get(attribute.name):
            kept.append(replace(attribute, words=[concept.word for concept in concepts]))
        else:
            snapshot.concepts.remove_attribute(attribute.name)
    if kept and fit:
        from comparelearn.concepts.fit import refit  # Slow to import, so after the checks.

        refit(context, snapshot, kept)
    return change


def check_editable(snapshot: Snapshot, new: Vocabulary, attributes: Iterable[str]) -> None:
    """Refuse to edit attributes that came from a pack, or to add concepts with invalid names."""
    taught = snapshot.concepts.attributes()
    for name in attributes:
        # Refitting uses the stored examples, so it would discard all that the pack has learned.
        if name in taught and not snapshot.examples.exist_for(name):
            raise ComparelearnError(
                f"{name!r} came from a pack, without its examples, so it cannot be changed. Teach "
                f"under another name, or first forget the whole of {name!r}."
            )
    if new:
        check_names(new, snapshot.concepts.vocabulary())


def attributes_to_edit(snapshot: Snapshot, names: Iterable[str]) -> list[Attribute]:
    """For each name, the stored attribute, or a new one with the default settings."""
    from comparelearn.learners import DEFAULT_LEARNER

    taught = snapshot.concepts.attributes()
    return [taught.get(n) or Attribute(n, [], DEFAULT_LEARNER) for n in names]


def _edited(stored: Collection[Example], added: Collection[Example]) -> set[Example]:
    """Apply rules 1 and 2."""
    labels: dict[tuple[Concept, int], Example] = {}
    values: dict[tuple[str, int], Concept] = {}
    for example in [*stored, *added]:
        concept, row = example.concept, example.row
        if example.holds:
            earlier = labels.get((values.get((concept.attribute, row), concept), row))
            if earlier and earlier.holds:
                del labels[earlier.concept, row]
            values[concept.attribute, row] = concept
        labels[concept, row] = example
    return set(labels.values())


def _concepts_of(examples: Collection[Example]) -> Vocabulary:
    """Apply rule 3: the concepts that these examples teach."""
    liked = {example.concept for example in examples if example.holds}
    if only_unlikes := {example.concept for example in examples} - liked:
        raise ComparelearnError(
            f"That would leave no image that shows {min(only_unlikes).word!r}, only images that do "
            "not. First add one that shows it, or forget the concept."
        )
    return Vocabulary(sorted(liked))
