"""Record a change to the examples and concepts in the history, and say what it did."""

from collections import Counter
from collections.abc import Collection, Iterable

from comparelearn.store import Example, ExampleChange, Snapshot
from comparelearn.store.history import AttributeState, Change, Edit, Label
from comparelearn.utils.arguments import method

_CONCEPTS_NAMED = 5


class Recorder:
    """Make one before an edit, in its transaction, and call `record` after it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._before = attribute_states(snapshot)

    def record(
        self,
        action: str,
        what: str,
        examples: ExampleChange,
        undoes: int | None = None,
        author: str | None = None,
    ) -> Change | None:
        """Add the edit to the history, unless it changed nothing.

        Args:
            action: The command.
            what: The start of the summary, such as "Forgot color". The counts are added to it.
            author: The key of the queued mark that this carries out.
        """
        before, after = self._before, attribute_states(self._snapshot)
        changed = {n for n in before | after if _content(before.get(n)) != _content(after.get(n))}
        # An example that only has a new path is the same label.
        removed, added = examples.removed, examples.added
        if removed and (same := {each.label for each in removed} & {e.label for e in added}):
            removed, added = ({e for e in side if e.label not in same} for side in (removed, added))
        edit = Edit(
            self._labels(removed),
            self._labels(added),
            {name: state for name, state in before.items() if name in changed},
            {name: state for name, state in after.items() if name in changed},
        )
        if not (edit.removed or edit.added or changed or undoes):
            return None
        summary = _summary(action, what, edit)
        return self._snapshot.history.record(action, summary, edit, undoes, author)

    def _labels(self, examples: Collection[Example]) -> list[Label]:
        digests = self._snapshot.images.digests_of([*{each.row for each in examples}])
        return [Label(each.concept, digests[each.row], *each[2:]) for each in examples]


def attribute_states(snapshot: Snapshot) -> dict[str, AttributeState]:
    return {
        name: AttributeState(
            name,
            each.words,
            each.learner,
            each.view,
            None if snapshot.examples.exist_for(name) else each.model_file,
            position,
            each.options,
        )
        for position, (name, each) in enumerate(snapshot.concepts.attributes().items())
    }


def with_way_back(change: Change) -> str:
    """The change's summary, and how to undo it."""
    return f"{change.summary} `{method('undo')}` takes that back."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some_of(names: Iterable[str]) -> str:
    """List the first few names, and count the rest."""
    listed = list(names)
    rest = len(listed) - _CONCEPTS_NAMED
    return ", ".join(listed[:_CONCEPTS_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def _content(state: AttributeState | None) -> AttributeState | None:
    return state and state._replace(position=0)


def _summary(action: str, what: str, edit: Edit) -> str:
    removed, added = len(edit.removed), len(edit.added)
    if action == "rename":
        parts = [f"moved {counted(added, 'label')}"]
        parts += [f"removed {removed - added:,} that it repeated or overruled"] * (removed > added)
    else:
        verb = "restored" if action == "undo" else "added"
        parts = [f"{verb} {counted(added, 'label')}"] * bool(added)
        parts += [f"removed {_by_concept(edit.removed)}"] * bool(removed)
    return f"{what}: {', and '.join(parts)}." if parts else f"{what}."


def _by_concept(labels: Collection[Label]) -> str:
    counts = Counter(sorted(each.concept.word for each in labels)).most_common()
    if len(counts) == 1:
        return f"{counted(len(labels), 'label')} of {counts[0][0]}"
    parts = [f"{count:,} of {word}" for word, count in counts[:_CONCEPTS_NAMED]]
    if rest := sum(count for _, count in counts[_CONCEPTS_NAMED:]):
        parts.append(f"{rest:,} of others")
    return f"{counted(len(labels), 'label')} ({', '.join(parts)})"
