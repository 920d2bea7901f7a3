"""The commands that search the index. Their docstrings are their help."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from comparelearn.cli import show
from comparelearn.cli.app import (
    COMMON,
    DAILY,
    EMBEDDING,
    Common,
    Embedding,
    Flag,
    app,
)
from comparelearn.cli.output import print_exactly, print_table, tell
from comparelearn.errors import ComparelearnError
from comparelearn.paths import absolute
from comparelearn.results.searching import Hit


@app.command(group=DAILY, sort_key=3)
def search(
    *query: str,
    like: str | None = None,
    changes: Annotated[tuple[str, ...], Parameter(name="--set", show_default=False)] = (),
    top: int = 20,
    threshold: float = 0.5,
    csv: Flag = False,
    print0: Annotated[bool, Parameter(name="--print0", show_default=False)] = False,
    sheet: str | None = None,
    copy_to: str | None = None,
    embedding: Embedding = EMBEDDING,
    common: Common = COMMON,
) -> None:
    """Rank the indexed images by a query.

    Combine taught words with `not`, `and`, `or` and brackets. Text in quotation marks, or several
    words with no operator, is read by CLIP and needs no teaching.

        comparelearn search 'red and not (metal or glass)'
        comparelearn search 'rusty and not "a bicycle"'
        comparelearn search 'a dog on a beach'
        comparelearn search --like mug.jpg --set color=blue

    Args:
        query: The query. Quote it, so that the shell leaves it alone.
        like: Rank by similarity to this image. A query then narrows the hits.
        changes: Like that image, but with ATTRIBUTE=VALUE. May be repeated.
        top: The most hits to show; 0 for all.
        threshold: The lowest probability of a hit; 0 ranks everything.
        csv: Print the hits as CSV.
        print0: Print only the paths, each ended by NUL, as for `xargs -0`.
        sheet: Also write a contact sheet of the hits to this HTML file.
        copy_to: Also copy the hits into this folder. Nothing in it is overwritten.
    """
    if common.json + csv + print0 > 1:
        raise ComparelearnError("Choose one of --json, --csv and --print0.")
    text = " ".join(query)
    if wrong := [change for change in changes if "=" not in change]:
        raise ComparelearnError(f"--set takes ATTRIBUTE=VALUE, as in color=blue, not {wrong[0]!r}.")
    values = dict(change.split("=", 1) for change in changes)
    with common.open(embedding) as workspace:
        hits = workspace.search(text, like=like, changes=values, top=top, threshold=threshold)
        best = hits or (workspace.search(text, top=1, threshold=0) if text.strip() else [])
        if sheet is not None:
            workspace.contact_sheet(hits, sheet, title=text or f"Like {like}")
        if copy_to is not None:
            workspace.copy(hits, copy_to)
    if csv:
        _print_hits_as_csv(hits, [term for hit in best[:1] for term in hit.terms])
    else:
        show.result(hits, common, _print_hit_paths if print0 else print_hits)
    if sheet is not None:
        tell(f"Wrote the contact sheet {absolute(sheet)}")
    if copy_to is not None:
        tell(f"Hits copied to {absolute(copy_to)}: {len(hits):,}")
    if best and best[0].untaught:
        tell(f"Untaught, so read by CLIP as text: {', '.join(best[0].untaught)}")
    if best and not hits:
        tell(
            f"No image reaches the probability {threshold:g}; the best has "
            f"{best[0].probability:.2f}. Add --threshold 0 to rank them all."
        )


def print_hits(found: Sequence[Hit]) -> None:
    def explained(hit: Hit) -> list[str]:
        terms = [f"{name} {p:.2f}" for name, p in hit.terms.items()]
        distance = [] if hit.distance is None else [f"distance {hit.distance:.3f}"]
        return distance + (terms if len(terms) > 1 else [])

    print_table([(hit.probability, hit.path, *explained(hit)) for hit in found])


def _print_hit_paths(found: Sequence[Hit]) -> None:
    print_exactly((str(hit.path) for hit in found), end="\0")


def _print_hits_as_csv(found: Sequence[Hit], terms: Sequence[str]) -> None:
    from comparelearn.search.csv_records import csv_records

    print_exactly(csv_records(found, terms), end="\r\n")
