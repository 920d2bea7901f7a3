"""Print results to stdout, and messages and progress to stderr, with control characters escaped."""

import contextlib
import dataclasses
import json
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from comparelearn.utils.printable import printable
from comparelearn.utils.progress import Progress

if TYPE_CHECKING:
    import rich.progress

__all__ = [
    "print_exactly",
    "print_json",
    "print_table",
    "printable",
    "progress_bars",
    "tell",
    "warnings_muted",
    "warnings_told",
]

_SECONDS_BETWEEN_LINES = 10.0


def tell(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)


class _Telling(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextlib.contextmanager
def warnings_told() -> Iterator[None]:
    """Print the library's warnings as messages, however logging is set up."""
    logger, handler = logging.getLogger("comparelearn"), _Telling(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextlib.contextmanager
def warnings_muted() -> Iterator[None]:
    """For a call that would only repeat the warnings of an earlier one."""
    level = (logger := logging.getLogger("comparelearn")).level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def print_json(result: object) -> None:
    """An iterator is printed as an array, an item at a time."""

    def plain(value: Any) -> object:
        if isinstance(value, Path):
            return str(value)
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}

    encode = json.JSONEncoder(default=plain, allow_nan=False).encode
    if not isinstance(result, Iterator):
        print(encode(result))
        return
    print(end="[")
    for number, item in enumerate(result):
        print(", " if number else "", end=encode(item))
    print("]")


def print_exactly(records: Iterable[str], end: str) -> None:
    """Print records with file names' exact bytes, for programs. A terminal gets them escaped."""
    sys.stdout.flush()
    is_terminal = sys.stdout.isatty()
    for record in records:
        if is_terminal:
            _print_line(printable(record))
        else:
            sys.stdout.buffer.write(os.fsencode(record + end))


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """Plain aligned columns that are never wrapped or cut, so paths survive `grep` and `cut`."""
    cells = [[_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        _print_line("  ".join(padded).rstrip())


def _print_line(line: str) -> None:
    """Escapes what the output's encoding lacks, as on Windows when it goes to a file."""
    encoding = sys.stdout.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding))


def _cell(value: object) -> str:
    return (
        "-" if value is None else f"{value:.3f}" if isinstance(value, float) else printable(value)
    )


@contextlib.contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    with contextlib.ExitStack() as stack:
        yield _Bars(stack)


class _Lines:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, task: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._last > _SECONDS_BETWEEN_LINES and done != total:
            self._last = time.monotonic()
            tell(f"{task}: {done:,} of {total:,}" if total else f"{task}...")


class _Bars:
    """Progress bars, created at the first report so that a quick command never imports rich."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._bars: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def __call__(self, task: str, done: int, total: int | None) -> None:
        bars = self._bars = self._bars or self._start()
        if task not in self._tasks:
            self._tasks[task] = bars.add_task(printable(task), total=total)
        bars.update(self._tasks[task], completed=done, total=total)
        if done == total:
            bars.remove_task(self._tasks.pop(task))

    def _start(self) -> "rich.progress.Progress":
        from rich import console, progress

        bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn("{task.completed:,.0f} of {task.total:,.0f}"),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        return self._stack.enter_context(bars)
