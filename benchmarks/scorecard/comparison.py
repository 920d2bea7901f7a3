"""Compare two runs query by query and draw by draw, and print a run with its changes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from benchmarks.scorecard.lines import LOWER_IS_BETTER, WORST_RECALL, Series, summary
from benchmarks.scorecard.runs import Run

_STANDARD_ERRORS = 2


class Change(NamedTuple):
    difference: float
    noise: float
    is_fall: bool
    """Whether it is for the worse, and beyond the noise."""


def change(measure: str, before: Mapping[str, Series], after: Mapping[str, Series]) -> Change:
    """The change of a figure, over the queries that both runs asked.

    The noise has two sources. The differences vary between the draws. And the images are a sample:
    if k of n changed sides, each could have gone either way, which has the variance k / n².
    """
    queries = [query for query in after if query in before]
    old, new = ([each[query] for query in queries] for each in (before, after))
    difference = summary(measure, new) - summary(measure, old)
    images = np.array([each.images for each in new])
    was, now = (np.array([each.draws for each in run]) for run in (old, new))
    if measure == WORST_RECALL:
        images = images[[now.mean(axis=1).argmin()]]
        was, now = was.min(axis=0, keepdims=True), now.min(axis=0, keepdims=True)
    gaps, draws = now - was, now.shape[1]
    variances = np.abs(gaps.mean(axis=1)) / images + gaps.var(axis=1) / max(1, draws - 1)
    noise = _STANDARD_ERRORS * float(np.sqrt(variances.sum())) / len(gaps)
    return Change(
        difference, noise, (difference if measure in LOWER_IS_BETTER else -difference) > noise
    )


def changes(before: Run, after: Run) -> dict[tuple[str, str, str], Change]:
    """By data set, title and measure, for what both runs measured."""
    return {
        (*key, measure): change(measure, old, new)
        for key, line in after.lines.items()
        for measure, new in line.measures.items()
        if key in before.lines
        and (old := before.lines[key].measures.get(measure, {})).keys() & new.keys()
    }


def printed(run: Run, found: Mapping[tuple[str, str, str], Change]) -> Iterator[str]:
    """A line of text for each line of the run. A fall beyond the noise is marked `FELL`."""
    last = None
    for (name, title), line in run.lines.items():
        if name != last:
            yield f"\n{(last := name)}"
        cells = []
        for measure, value in line.figures().items():
            moved = found.get((name, title, measure))
            shown = f" {moved.difference:+.3f}" if moved and round(moved.difference, 3) else ""
            cells.append(
                f"{measure} {value:.3f}{shown}{' FELL' if moved and moved.is_fall else ''}"
            )
        yield f"  {title:44}{'   '.join(cells)}"
