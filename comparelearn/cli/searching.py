"""The commands that search the index. Their docstrings are their help."""

import functools
import itertools
import os
from collections.abc import Iterable, Sequence
from typing import Annotated

from cyclopts import Parameter

from comparelearn.cli.app import (
    COMMON,
    DAILY,
    EMBEDDING,
    Common,
    Embedding,
    Flag,
    app,
)
from comparelearn.cli.output import print_exactly, print_json, print_table, tell, warnings_muted
from comparelearn.cli.regions import with_boxes
from comparelearn.engine.results.searching import Hit
from comparelearn.errors import ComparelearnError
from comparelearn.utils.parallel import batched
from comparelearn.utils.paths import absolute
from comparelearn.workspace.searching import Searching

_LINES_ALIGNED_TOGETHER = 10_000


@app.command(group=DAILY, sort_key=3)
def search(
    *query: Annotated[str, Parameter(allow_leading_hyphen=True)],
    like: str | None = None,
    box: str | None = None,
    changes: Annotated[tuple[str, ...], Parameter(name="--set", show_default=False)] = (),
    top: int = 20,
    threshold: float = 0.5,
    within: Annotated[tuple[str, ...], Parameter(name="--in", show_default=False)] = (),
    since: str | None = None,
    until: str | None = None,
    distinct: Flag = False,
    csv: Flag = False,
    print0: Annotated[bool, Parameter(name="--print0", show_default=False)] = False,
    sheet: str | None = None,
    copy_to: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Rank the indexed images by a query.

    Combine words with `not`, `and`, `or` and brackets. What is not taught is read as free text.
    Taught words side by side, or inside `something(...)`, describe one and the same object.

        comparelearn search 'bird without wings'
        comparelearn search 'red and not (metal or glass)'
        comparelearn search 'red cube and not blue sphere'
        comparelearn search 'a dog on a beach' --since 2024 --distinct
        comparelearn search --like mug.jpg --set color=blue

    Args:
        query: The query. Quote it, so that the shell leaves it alone.
        like: Rank by similarity to this image. A query then narrows the hits.
        box: The part of that image that is meant, as LEFT,TOP,RIGHT,BOTTOM in fractions of it.
        changes: Like that image, but with ATTRIBUTE=VALUE. May be repeated.
        top: The most hits to show; 0 for all.
        threshold: The lowest probability of a hit; 0 ranks everything.
        within: Only the files under this folder. May be repeated.
        since: Only the pictures taken then or later, as in 2024, 2024-06 or 2024-06-15.
        until: Only the pictures taken then or earlier. A year, month or day counts to its end.
        distinct: Show copies and near-copies as one hit, under the largest file.
        csv: Print the hits as CSV.
        print0: Print only the paths, each ended by NUL, as for `xargs -0`.
        sheet: Also write a contact sheet of the hits to this HTML file.
        copy_to: Also copy the hits into this folder. Nothing in it is overwritten.
    """
    if common.json + csv + print0 > 1:
        raise ComparelearnError("Choose one of --json, --csv and --print0.")
    if unknown := [word for word in query if word.startswith("--")]:  # One hyphen means NOT.
        raise ComparelearnError(f"Unknown option {unknown[0]}. See `comparelearn search --help`.")
    if within and (folders := [word for word in query[1:] if os.path.isdir(word)]):
        tell(f"{folders[0]} is read as part of the query. Each folder needs its own --in.")
    text = " ".join(query)
    if wrong := [change for change in changes if "=" not in change]:
        raise ComparelearnError(f"--set takes ATTRIBUTE=VALUE, as in color=blue, not {wrong[0]!r}.")
    values = dict(change.split("=", 1) for change in changes)
    with common.open_part(Searching, embedding) as workspace:
        boxes = common.json or csv or sheet is not None
        search = functools.partial(
            workspace.iter_search,
            text,
            within=within or None,
            since=since,
            until=until,
            boxes=boxes,
        )
        hits: Iterable[Hit] = search(
            like=next(iter(with_boxes([like] if like else [], [box] if box else [])), like),
            changes=values,
            top=top,
            threshold=threshold,
            distinct=distinct,
        )
        read = workspace.interpret(text)
        best = [*itertools.islice(hits, 1)]
        hits = itertools.chain([*best], hits)
        if text.strip() and not best:
            with warnings_muted():
                best = [*search(threshold=0, top=1)]
        if sheet is not None:
            title = text or (f"Like {like}" if like else "Hits")
            workspace.contact_sheet(hits := [*hits], sheet, title=title)
        if copy_to is not None:
            workspace.copy(hits := [*hits], copy_to)
    tally = _Tally()
    hits = map(tally.add, hits)
    if csv:
        _print_hits_as_csv(hits, [term for hit in best for term in hit.terms], like is not None)
    else:
        (print_json if common.json else _print_hit_paths if print0 else print_hits)(hits)
    if sheet is not None:
        tell(f"Wrote the contact sheet {absolute(sheet)}")
    if copy_to is not None:
        tell(f"Hits copied to {absolute(copy_to)}: {tally.hits:,}")
    if read.reading != text.strip() and [read.reading] != read.untaught:
        tell(f"Read as: {read.reading}")
    if read.untaught:
        tell(f"Untaught, so read as free text: {', '.join(read.untaught)}")
    if stale := tally.stale:
        tell(f"Files that are gone or changed: {stale:,}. Run `comparelearn index` to scan again.")
    if not best and (since or until):
        tell("No indexed picture was taken in that period.")
    elif best and not tally.hits:
        tell(
            f"No image reaches the probability {threshold:g}; the best has "
            f"{best[0].probability:.2f}. Add --threshold 0 to rank them all."
        )


class _Tally:
    hits = stale = 0

    def add(self, hit: Hit) -> Hit:
        self.hits += 1
        self.stale += hit.stale is not None
        return hit


def print_hits(found: Iterable[Hit]) -> None:
    def cells(hit: Hit, any_stale: bool) -> list[object]:
        terms = [f"{name} {p:.2f}" for name, p in hit.terms.items()]
        remarks = [f"(file {hit.stale})" if hit.stale else ""] if any_stale else []
        copies = [f"(also {', '.join(map(str, hit.copies))})"] * bool(hit.copies)
        if hit.distance is not None:  # It orders the hits, and a query only narrows them.
            return [f"distance {hit.distance:.3f}", hit.path, *remarks, *terms, *copies]
        return [hit.probability, hit.path, *remarks, *(terms if len(terms) > 1 else []), *copies]

    for block in batched(found, _LINES_ALIGNED_TOGETHER):
        any_stale = any(hit.stale for hit in block)
        print_table([cells(hit, any_stale) for hit in block])


def _print_hit_paths(found: Iterable[Hit]) -> None:
    print_exactly((str(hit.path) for hit in found), end="\0")


def _print_hits_as_csv(found: Iterable[Hit], terms: Sequence[str], with_distance: bool) -> None:
    from comparelearn.engine.search.csv_records import csv_records

    print_exactly(csv_records(found, terms, with_distance), end="\r\n")
