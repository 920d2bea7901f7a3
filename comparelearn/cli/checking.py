"""The command that says how far a query's hits can be trusted. Its docstring is its help."""

import contextlib
import functools
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from comparelearn import Check, Interval
from comparelearn.cli import show
from comparelearn.cli.app import COMMON, DAILY, EMBEDDING, Common, Embedding, Flag, app
from comparelearn.cli.labels import READING, Reading
from comparelearn.cli.output import print_table, printable, tell
from comparelearn.errors import ComparelearnError

_REPLIES = {"y": True, "yes": True, "n": False, "no": False, "s": None, "skip": None}
_KEYS = "y = yes, n = no, s = skip, z = take back the last answer, q = stop here"


@app.command(group=DAILY, sort_key=6.9)
def check(
    *query: Annotated[str, Parameter(allow_leading_hyphen=True)],
    count: int = 100,
    labels: Path | None = None,
    precision_target: float | None = None,
    save: Flag = False,
    keep: Flag = False,
    threshold: float = 0.5,
    within: Annotated[tuple[str, ...], Parameter(name="--in", show_default=False)] = (),
    since: str | None = None,
    until: str | None = None,
    seed: int = 0,
    reading: Reading = READING,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Estimate how many images truly match a query, and the precision and recall of its hits.

    It asks about a random sample from both sides of the threshold, and gives 95% intervals.
    The browser app asks the same questions with the pictures: `comparelearn serve`.

        comparelearn check 'dog and not person'
        comparelearn check rusty --labels test.csv --precision-target 0.95 --save

    Args:
        query: The query, as for `search`.
        count: The number of answers to use.
        labels: Take the answers from this table, which has a column or a value for each word.
        precision_target: Also find the lowest threshold that reaches this precision, as 0.9.
        save: For a taught word, keep that threshold: it becomes the word's 0.5.
        keep: For a taught word, make examples of the answers afterwards.
        threshold: The lowest probability of a hit.
        within: Only the files under this folder. May be repeated.
        since: Only the pictures taken then or later, as in 2024, 2024-06 or 2024-06-15.
        until: Only the pictures taken then or earlier.
        seed: Decides the sample.
    """
    if unknown := [word for word in query if word.startswith("--")]:  # One hyphen means NOT.
        raise ComparelearnError(f"Unknown option {unknown[0]}. See `comparelearn check --help`.")
    with common.open(embedding) as workspace:
        run = functools.partial(
            workspace.check,
            " ".join(query),
            labels=labels,
            precision_target=precision_target,
            threshold=threshold,
            within=within or None,
            since=since,
            until=until,
            seed=seed,
            **asdict(reading),
        )
        if labels is None:
            run(answers={}, count=count, save=save, keep=keep)  # Refuses before any question.
            answers, count = _interview(run, count)
            run = functools.partial(run, answers=answers)
        result = run(count=count, save=save, keep=keep)
    show.result(result, common, _print_check)
    for note in [*result.notes, *(each.summary for each in result.changes)]:
        tell(note)
    if result.changes:
        tell("`comparelearn undo` takes back one change at a time.")
    if result.needs_more:
        again = "" if labels else " The terminal then asks anew; the app keeps its answers."
        tell(f"More answers are needed for a firm result. Try --count {2 * count}.{again}")


def _interview(run: Callable[..., Check], count: int) -> tuple[dict[str, bool | None], int]:
    """Ask in the terminal. Returns the answers, and the size that the sample has grown to."""
    answers: dict[str, bool | None] = {}
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        result, more = run(answers=answers, count=count), count
        tell(f"Does each image match {result.query}? {_KEYS}.")
        while result.unanswered:
            _ask_about(result, answers)
            result = run(answers=answers, count=count)
            if result.needs_more and not result.unanswered and sys.stdin.isatty():
                tell(f"Precision {_share(result.precision)}, recall {_share(result.recall)}.")
                if _reply(f"That is still vague. Answer {more} more? [y/N]") in ("y", "yes"):
                    result = run(answers=answers, count=(count := count + more))
    if all(each is None for each in answers.values()) and run(answers={}, count=1).unanswered:
        raise ComparelearnError("No image got an answer. Type them, or give a table with --labels.")
    return answers, count


def _ask_about(result: Check, answers: dict[str, bool | None]) -> None:
    """Go through the unanswered images, unless an earlier answer is taken back."""
    total = result.answered + len(result.unanswered)
    for number, image in enumerate(result.unanswered, result.answered + 1):
        while (reply := _reply(f"[{number}/{total}] {image.paths[0]}")) not in _REPLIES:
            if reply == "q":
                raise EOFError
            if reply == "z" and answers:
                answers.popitem()
                return
            tell(f"{_KEYS}.")
        answers[image.id] = _REPLIES[reply]
        if _REPLIES[reply] is None:
            return  # Another image takes its place.


def _reply(prompt: str) -> str:
    print(printable(prompt), end=" " if sys.stdin.isatty() else "\n", file=sys.stderr, flush=True)
    return input().strip().lower()


def _print_check(found: Check) -> None:
    rows = [
        ("hits", f"{found.hits:,} of {found.images:,} images"),
        ("true matches", _count(found.matches)),
        ("missed", _count(found.missed)),
        ("precision", _share(found.precision) if found.hits else None),
        ("recall", _share(found.recall)),
    ]
    if proposed := found.proposed:
        rows += [
            ("threshold", f"{proposed.threshold}, with {proposed.hits:,} hits"),
            ("its precision", _share(proposed.precision)),
            ("its recall", _share(proposed.recall)),
        ]
    print_table(rows)
    sys.stdout.flush()
    tell(f"From {found.answered:,} answers about {found.query}. In brackets are 95% intervals.")


def _count(found: Interval) -> str:
    return f"{found.estimate:,} ({found.low:,} to {found.high:,})"


def _share(found: Interval) -> str:
    return f"{found.estimate:.2f} ({found.low:.2f} to {found.high:.2f})"
