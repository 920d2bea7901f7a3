"""Take back a change of the history. Whatever was taught from other images since then stays."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from comparelearn.engine.concepts.options import thresholds_of, with_thresholds
from comparelearn.engine.concepts.probabilities import Scorer, use_final_layer_model
from comparelearn.engine.concepts.recording import Recorder, attribute_states, some_of
from comparelearn.engine.context import Context
from comparelearn.engine.index.second_view import embed_second_view
from comparelearn.engine.teach.edit_examples import (
    check_editable,
    check_likes_remain,
    edit_examples,
    edited,
    same_pictures,
)
from comparelearn.engine.teach.names import check_removals
from comparelearn.errors import CannotUndoError, ComparelearnError, StoreError
from comparelearn.learners import DEFAULT_LEARNER
from comparelearn.logic import Concept, Vocabulary
from comparelearn.store import Attribute, Example, Snapshot
from comparelearn.store.history import AttributeState, Change, Edit, Label
from comparelearn.utils.arguments import method

_States = Mapping[str, AttributeState]


class _OvertakenError(ComparelearnError):
    """A later change stands in the way. The message says what it did."""


def undo(context: Context, number: int | None, may_remove: Collection[str] | None) -> Change:
    """Undo the change of this number, or with None the last one that is in effect."""
    # Refuse first, since a write would create the workspace.
    edit = context.store.read(lambda now: now.history.edit_of(_chosen(now, number).number))
    for view in {state.view for state in edit.before.values() if state.view}:
        embed_second_view(context, view)  # It was deleted with the last pack that needed it.

    def write(snapshot: Snapshot) -> Change:
        before = snapshot.concepts.vocabulary()
        undone = undo_in(context, snapshot, number)
        check_removals(before, snapshot.concepts.vocabulary(), may_remove)
        return undone

    return context.store.update(write)


def _chosen(snapshot: Snapshot, number: int | None) -> Change:
    listing = f"`{method('history')}` lists the changes"
    if number is None:
        if not (in_effect := snapshot.history.in_effect()):
            raise CannotUndoError("There is nothing to undo.")
        change = in_effect[-1]
    elif found := snapshot.history.change(number):
        change = found
    else:
        raise CannotUndoError(f"There is no change {number}. {listing}.")
    if change.undone_by:
        raise CannotUndoError(f"Change {number} was undone already, by change {change.undone_by}.")
    if change.expired:
        raise CannotUndoError(
            f"Change {change.number} ({change.summary.rstrip('.')}) can no longer be undone: "
            f"`{method('reclaim')}`, `{method('reindex')}` or damage has deleted what that needs. "
            f"{listing}, and another can be undone by its number."
        )
    return change


def undo_in(
    context: Context,
    snapshot: Snapshot,
    number: int | None,
    author: str | None = None,
    unfitted: set[str] | None = None,
) -> Change:
    """Undo inside a write transaction. `unfitted` is as for `edit_examples`."""
    change = _chosen(snapshot, number)
    edit, now = snapshot.history.edit_of(change.number), attribute_states(snapshot)
    recorder = Recorder(snapshot)
    # A mark's unlikes can wait for a like. So can the last change's, which did so before it.
    is_mark = snapshot.history.first_action(change) == "mark"
    may_wait = is_mark or [change] == snapshot.history.in_effect()[-1:]
    try:
        _check_attributes(_with_likes_only(edit) if may_wait else edit, now)
        for name in (name for name, state in edit.after.items() if state.is_from_pack):
            snapshot.concepts.remove_attribute(name)
        attributes = _attributes(edit, now)
        remove, add = _reverse(snapshot, edit, attributes, may_wait)
        examples = edit_examples(
            context, snapshot, attributes, remove=remove, add=add, may_wait=True, unfitted=unfitted
        )
        for state in (state for state in edit.before.values() if state.is_from_pack):
            _restore_pack(snapshot, state)
    except _OvertakenError as error:
        raise CannotUndoError(
            f"Change {change.number} was not undone, as it has been changed elsewhere since: "
            f"{error} Undo the later changes first."
        ) from None
    staying = [name for name, state in now.items() if not state.is_from_pack]
    _restore_order(snapshot, [each for each in edit.before.values() if each.name not in staying])
    undone = recorder.record("undo", _title(change), examples, change.number, author)
    assert undone is not None
    return undone


def _with_likes_only(edit: Edit) -> Edit:
    removed, added = ([each for each in side if each.holds] for side in (edit.removed, edit.added))
    return replace(edit, removed=removed, added=added)


def _title(change: Change) -> str:
    subject = "an undo" if change.undoes else change.summary.partition(": ")[0].rstrip(".")
    return f"Undid change {change.number} ({subject})"


def _check_attributes(edit: Edit, now: _States) -> None:
    """Refuse if a concept that the change left has gone, or a pack has taken or left its place."""
    for name in {*edit.before, *edit.after, *_names(edit.removed), *_names(edit.added)}:
        left, current = edit.after.get(name), now.get(name)
        if left and left.is_from_pack:
            if not (current and current.is_from_pack and current.words == left.words):
                raise _OvertakenError(f"the pack's {name!r} was forgotten or replaced.")
        elif current and current.is_from_pack:
            raise _OvertakenError(f"{name!r} now comes from a pack.")
        elif not current and (left or name not in edit.before):
            raise _OvertakenError(f"{name!r} was forgotten or renamed.")
    for concept in {label.concept for label in edit.removed}.difference(_removed_concepts(edit)):
        if concept.word not in now[concept.attribute].words:
            raise _OvertakenError(f"{concept.word!r} was forgotten or renamed.")


def _removed_concepts(edit: Edit) -> list[Concept]:
    return [
        Concept(name, word)
        for name, state in edit.before.items()
        for word in state.words
        if not (left := edit.after.get(name)) or left.is_from_pack or word not in left.words
    ]


def _attributes(edit: Edit, now: _States) -> list[Attribute]:
    """The attributes to fit again, each with its earlier learner and thresholds, or newer ones."""
    attributes = []
    taught = [name for name, state in edit.before.items() if not state.is_from_pack]
    for name in dict.fromkeys([*taught, *_names(edit.removed), *_names(edit.added)]):
        before, left, current = edit.before.get(name), edit.after.get(name), now.get(name)
        is_as_left = not current or (left and _learning(left) == _learning(current))
        state = before if before and is_as_left else current
        learner, options = _learning(state) if state else (DEFAULT_LEARNER, "")
        earlier, later, present = (
            thresholds_of(*_as_attribute(s)) for s in (before, left, current)
        )
        unchanged = {c for c in earlier | later | present if later.get(c) == present.get(c)}
        thresholds = {c: t for c, t in earlier.items() if c in unchanged}
        thresholds |= {
            c: t for c, t in present.items() if c not in unchanged or not (before or left)
        }
        attribute = Attribute(name, [each.word for each in thresholds], learner, options=options)
        attributes.append(with_thresholds(attribute, thresholds))
    return attributes


def _as_attribute(state: AttributeState | None) -> list[Attribute]:
    return (
        [Attribute(state.name, state.words, state.learner, options=state.options)] if state else []
    )


def _learning(state: AttributeState) -> tuple[str, str]:
    """Its learner, and its options without the thresholds."""
    return state.learner, with_thresholds(_as_attribute(state)[0], {}).options


def _reverse(
    snapshot: Snapshot, edit: Edit, attributes: list[Attribute], may_wait: bool
) -> tuple[list[Example], list[Example]]:
    """The examples to remove and to add. Raises if that would overrule a later label."""
    remove, add = _examples(snapshot, edit.added), _examples(snapshot, edit.removed)
    table, touched = snapshot.examples, same_pictures(snapshot, (e.row for e in [*remove, *add]))
    of_attributes = (
        table.on_rows(each.name, touched) if may_wait else table.of(each.name, waiting=True)
        for each in attributes
    )
    stored = {each[:3]: each for examples in of_attributes for each in examples}
    if relabelled := [each.path for each in remove if each[:3] not in stored]:
        raise _OvertakenError(f"the label of {some_of(sorted(set(relabelled)))} is gone.")
    remove = [stored[each[:3]] for each in remove]
    kept = set(stored.values()).difference(remove)
    after = edited(snapshot, kept, add)
    restored = {each[:3] for each in after}
    if relabelled := [each.path for each in kept if each[:3] not in restored]:
        raise _OvertakenError(f"{some_of(sorted(set(relabelled)))} got another label.")
    try:
        if not may_wait:
            check_likes_remain(stored.values(), after)
        # An attribute that the change removed may have been taught anew, as something else.
        anew = {each.concept for each in add if each.concept.attribute not in edit.after}
        check_editable(snapshot, Vocabulary(anew.intersection(_removed_concepts(edit))), [])
    except ComparelearnError as error:
        raise _OvertakenError(str(error)) from None
    return remove, add


def _restore_pack(snapshot: Snapshot, state: AttributeState) -> None:
    assert state.model_file is not None
    images, scorer = snapshot.images, Scorer()
    if snapshot.examples.exist_for(state.name):
        raise _OvertakenError(f"{state.name!r} has been taught here.")
    if state.view and images.rows_in(state.view) < len(images):
        raise StoreError("Another command added images while this one ran. Run it again.")
    attribute = Attribute(state.name, state.words, state.learner, None, state.view, state.options)
    snapshot.concepts.put_attribute(attribute, state.model_file)
    layers = {*scorer.model(snapshot, state.model_file).layers}
    if not len(images) or layers <= {*images.common_layers(state.view)}:
        scorer.score(snapshot, [state.name])
    elif not use_final_layer_model(snapshot, snapshot.concepts.attributes()[state.name]):
        raise CannotUndoError(
            f"The pack's {state.name!r} cannot be restored, as it reads a layer that the "
            "embeddings which were imported since then lack."
        )


def _restore_order(snapshot: Snapshot, returned: Collection[AttributeState]) -> None:
    if returned:
        names = {state.name for state in returned}
        order = [name for name in snapshot.concepts.attributes() if name not in names]
        for state in returned:
            order.insert(state.position, state.name)
        snapshot.concepts.reorder(order)


def _examples(snapshot: Snapshot, labels: Collection[Label]) -> list[Example]:
    rows = snapshot.images.rows_with([*{label.digest for label in labels}])
    return [Example(each.concept, rows[each.digest], *each[2:]) for each in labels]


def _names(labels: Iterable[Label]) -> list[str]:
    return sorted({label.concept.attribute for label in labels})
