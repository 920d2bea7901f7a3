"""Edit the examples. `teach`, marks, `forget`, `rename` and `undo` all go through this module.

The rules:

1. A picture has at most one label for a concept, and a later label replaces an earlier one. Files
   that differ only in their metadata are one picture.
2. A picture has at most one value of an attribute, so a like replaces its like of another value.
3. A concept is removed with its last like. If it still has unlikes, the edit is refused, unless it
   is a queued mark: then they wait for the next like. An attribute goes with its last concept.
4. An attribute from a pack cannot be edited.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import TypeAlias

from comparelearn.engine.concepts.options import thresholds_of, with_thresholds
from comparelearn.engine.context import Context
from comparelearn.engine.teach.names import check_names
from comparelearn.errors import ComparelearnError
from comparelearn.logic import Concept, Vocabulary
from comparelearn.store import Attribute, Example, ExampleChange, Snapshot

Picture: TypeAlias = bytes | int
"""A picture's digest, or the image's row if that is unknown."""


def edit_examples(
    context: Context,
    snapshot: Snapshot,
    attributes: Sequence[Attribute],
    *,
    remove: Collection[Example] = (),
    add: Collection[Example] = (),
    may_wait: bool = False,
    unfitted: set[str] | None = None,
) -> ExampleChange:
    """Remove and then add examples inside a write transaction, and refit their attributes.

    The caller checks the names of new concepts first, with `check_editable`.

    Args:
        attributes: The attributes of all those examples, with the learner that each should have.
            Their words are worked out here.
        may_wait: Whether the edit may leave a concept with only unlikes.
        unfitted: For a caller that makes several edits and then fits once. An attribute that keeps
            its words and its learner is only added to this set.

    Returns:
        What changed, including the examples that were replaced.
    """
    names = [attribute.name for attribute in attributes]
    check_editable(snapshot, Vocabulary(), names)
    touched = same_pictures(snapshot, (each.row for each in [*remove, *add]))
    before = {example for name in names for example in snapshot.examples.on_rows(name, touched)}
    after = edited(snapshot, before.difference(remove), add)
    waiting = () if may_wait else snapshot.examples.waiting_concepts(names)
    # In the order given, which is many times quicker to go through and to store than a set's.
    added = dict.fromkeys(each for each in after if each not in before).keys() if before else after
    change = ExampleChange(removed={each for each in before if each not in after}, added=added)
    snapshot.examples.apply(change)
    if not may_wait:
        _refuse_only_unlikes({*snapshot.examples.waiting_concepts(names)}.difference(waiting))
    kept = []
    for attribute in attributes:
        if words := snapshot.examples.liked_words(attribute.name):
            kept.append(with_thresholds(replace(attribute, words=words), thresholds_of(attribute)))
        else:
            snapshot.concepts.remove_attribute(attribute.name)
    taught = snapshot.concepts.attributes()
    if unfitted is not None:
        unfitted.difference_update(names)
        unfitted.update(each.name for each in kept if _is_as_stored(each, taught.get(each.name)))
        kept = [each for each in kept if each.name not in unfitted]
    if kept:
        from comparelearn.engine.concepts.fit import refit  # Slow to import, so after the checks.

        refit(context, snapshot, kept, after_edit=True)
        snapshot.concepts.reorder([each.name for each in kept if each.name not in taught])
    return change


def _is_as_stored(attribute: Attribute, stored: Attribute | None) -> bool:
    if stored is None or stored.view:
        return False
    is_taught_alike = (stored.learner, stored.options) == (attribute.learner, attribute.options)
    return is_taught_alike and sorted(stored.words) == attribute.words


def check_editable(
    snapshot: Snapshot,
    new: Vocabulary,
    attributes: Iterable[str],
    leaving: Collection[Concept] = (),
) -> None:
    """Refuse to edit attributes that came from a pack, or to add concepts with invalid names.

    Args:
        leaving: The concepts that the same edit removes, whose names are free.
    """
    taught = snapshot.concepts.attributes()
    for name in attributes:
        # Refitting uses the stored examples, so it would discard all that the pack has learned.
        if name in taught and not snapshot.examples.exist_for(name):
            raise ComparelearnError(
                f"{name!r} came from a pack, without its examples, so it cannot be changed. Teach "
                f"under another name, or first forget the whole of {name!r}."
            )
    if new:
        staying = (each for each in snapshot.concepts.vocabulary() if each not in leaving)
        check_names(new, Vocabulary(staying))


def attributes_to_edit(snapshot: Snapshot, names: Iterable[str]) -> list[Attribute]:
    """For each name, the stored attribute, or a new one with the default settings."""
    from comparelearn.learners import DEFAULT_LEARNER

    taught = snapshot.concepts.attributes()
    return [taught.get(n) or Attribute(n, [], DEFAULT_LEARNER) for n in names]


def pictures_of(snapshot: Snapshot, rows: Iterable[int]) -> Mapping[int, Picture]:
    """Row -> what is equal for the rows that count as one example."""
    listed = [*set(rows)]
    known = snapshot.images.pictures_of(listed)
    return {row: known.get(row, row) for row in listed}


def same_pictures(snapshot: Snapshot, rows: Iterable[int]) -> set[int]:
    """These rows, and the others that have their pictures. An edit can affect no more."""
    given = set(rows)
    pictures = {*snapshot.images.pictures_of([*given]).values()}
    return given.union(*snapshot.images.rows_showing([*pictures]).values())


def edited(
    snapshot: Snapshot, stored: Collection[Example], added: Collection[Example]
) -> Set[Example]:
    """Apply rules 1 and 2, without storing anything."""
    pictures = pictures_of(snapshot, (each.row for each in [*stored, *added]))
    labels: dict[tuple[str, str, Picture], Example] = {}
    values: dict[tuple[str, Picture], str] = {}
    for example in [*stored, *added]:
        concept, row, holds, *_ = example
        attribute, word, picture = concept.attribute, concept.word, pictures[row]
        if holds:
            replaced = attribute, values.get((attribute, picture), word), picture
            if replaced in labels and labels[replaced].holds:
                del labels[replaced]
            values[attribute, picture] = word
        labels[attribute, word, picture] = example
    return dict.fromkeys(labels.values()).keys()


def check_likes_remain(before: Collection[Example], after: Collection[Example]) -> None:
    """Apply rule 3. Unlikes that were waiting already may go on waiting."""
    _refuse_only_unlikes(_without_likes(after) - _without_likes(before))


def _refuse_only_unlikes(concepts: Set[Concept]) -> None:
    if concepts:
        raise ComparelearnError(
            f"That would leave no image that shows {min(concepts).word!r}, only images that do "
            "not. First add one that shows it, or forget the concept."
        )


def _without_likes(examples: Collection[Example]) -> set[Concept]:
    return {each.concept for each in examples} - {each.concept for each in examples if each.holds}
