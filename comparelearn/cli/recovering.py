"""The commands that list and undo changes, and repair damage. Their docstrings are their help."""

from collections.abc import Sequence
from datetime import datetime

from comparelearn.cli import show
from comparelearn.cli.app import COMMON, DAILY, EMBEDDING, Common, Embedding, app
from comparelearn.cli.output import print_table, tell
from comparelearn.engine.results.indexing import Repair
from comparelearn.store.history import Change


@app.command(group=DAILY, sort_key=6.3)
def history(*, last: int | None = None, common: Common = COMMON) -> None:
    """List the changes to the examples and concepts, oldest first.

    Args:
        last: Only this many of the newest.
    """
    with common.open() as workspace:
        changes = workspace.history(last=last)
    show.result(changes, common, _print_changes)


@app.command(group=DAILY, sort_key=6.4)
def undo(change: int | None = None, /, *, common: Common = COMMON) -> None:
    """Take back the last change to the examples or concepts.

    Run it again to go further back. To redo a change, give the number of its undo.

    Args:
        change: Take back this change instead, by its number in `history`.
    """
    with common.open() as workspace:
        undone = workspace.undo("last" if change is None else change)
    show.result(undone, common, lambda each: print_table([[each.summary]]))


@app.command(group=DAILY, sort_key=11.5)
def repair(*, embedding: Embedding = EMBEDDING, common: Common = COMMON) -> None:
    """Check all the workspace's files, and make the damaged ones again.

    Any command repairs a damaged data file when it needs it. This one also finds the rest, and
    rebuilds a damaged catalogue.
    """
    with common.open(embedding) as workspace:
        repairs = workspace.repair()
    show.result(repairs, common, _print_repairs)


def _print_changes(changes: Sequence[Change]) -> None:
    def row(change: Change) -> tuple[object, ...]:
        time = datetime.fromisoformat(change.time).astimezone().strftime("%Y-%m-%d %H:%M")
        state = " [can no longer be undone]" * change.expired
        if change.undone_by:
            state = f" [undone by {change.undone_by}]"
        return change.number, time, change.summary + state

    if changes:
        print_table([("change", "time", "what it did"), *map(row, changes)])
    else:
        tell("No change is recorded.")


def _print_repairs(repairs: Sequence[Repair]) -> None:
    print_table([[f"Repaired {each.path}. {each.summary}"] for each in repairs])
    if not repairs:
        print("No file is damaged.")
