"""Measure the scorecard's parts on several data sets, in several processes."""

import functools
import itertools
import logging
import sys
from collections.abc import Iterator, Sequence

from benchmarks.labelled import Library
from benchmarks.processes import one_thread_processes
from benchmarks.scorecard.lines import Line
from benchmarks.scorecard.parts import Card
from benchmarks.scorecard.runs import Run

_card = functools.lru_cache(maxsize=1)(Card)


def measure(
    library: Library, names: Sequence[str], parts: Sequence[str], rows: str, draws: int, jobs: int
) -> Run:
    """Embed what the cache lacks, and then measure the parts in `jobs` processes."""
    for name in names:
        print(f"Embedding {name}", file=sys.stderr)
        _card(library, name, rows == "validation", draws)
    tasks, run = [*itertools.product(names, parts)], Run(rows, draws, {})
    work = functools.partial(_measure_part, library, rows == "validation", draws)
    for (name, part), lines in zip(tasks, _in_processes(work, tasks, jobs), strict=True):
        print(f"Measured {name}, {part}", file=sys.stderr)
        run.lines |= {(name, title): line for title, line in lines.items()}
    return run


def _in_processes(
    work: functools.partial[dict[str, Line]], tasks: Sequence[tuple[str, str]], jobs: int
) -> Iterator[dict[str, Line]]:
    if jobs == 1:
        yield from map(work, tasks)
        return
    with one_thread_processes(jobs) as pool:
        yield from pool.map(work, tasks)


def _measure_part(
    library: Library, validation: bool, draws: int, task: tuple[str, str]
) -> dict[str, Line]:
    logging.getLogger("comparelearn").setLevel(logging.ERROR)  # Notes on queries and on labels.
    name, part = task
    return _card(library, name, validation, draws).measure(part)
