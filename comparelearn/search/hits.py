"""Search the index, and return the best hits as files."""

from pathlib import Path

from comparelearn.arguments import argument
from comparelearn.context import Context
from comparelearn.errors import ComparelearnError, QueryError
from comparelearn.results.searching import Hit
from comparelearn.search.ranking import Ranking
from comparelearn.search.similar import Reference
from comparelearn.store import Snapshot


def search(
    context: Context, query: str, top: int, threshold: float, like: Reference | None = None
) -> list[Hit]:
    if top < 0:
        raise ComparelearnError(f"{argument('top')} must be 0 (all) or more, not {top}.")
    if not like and not query.strip():
        raise QueryError("The query is empty. Try a concept, or a phrase such as 'a dog'.")

    def hits(snapshot: Snapshot) -> list[Hit]:
        ranking = Ranking(context, snapshot, query, threshold, like)
        untaught = [*map(str, ranking.phrases)]
        return [
            Hit(Path(path), entry.probability, dict(entry.terms), [*untaught], entry.distance)
            for entry in ranking.entries(snapshot, limit=top or None)
            for path in entry.paths
        ][: top or None]

    return context.store.read(hits)
