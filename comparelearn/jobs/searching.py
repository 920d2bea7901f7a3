"""Answer a query with files."""

from pathlib import Path

from comparelearn.errors import ComparelearnError, QueryError
from comparelearn.jobs.binding import Binding
from comparelearn.jobs.likeness import Like
from comparelearn.jobs.ranking import Ranking
from comparelearn.results import Hit
from comparelearn.store import Snapshot


def search(
    binding: Binding, query: str, top: int, threshold: float, like: Like | None = None
) -> list[Hit]:
    if top < 0:
        raise ComparelearnError(f"--top must be 0 (all) or more, not {top}.")
    if not like and not query.strip():
        raise QueryError("The query is empty. Try a concept, or a phrase such as 'a dog'.")

    def hits(snapshot: Snapshot) -> list[Hit]:
        ranking = Ranking(binding, snapshot, query, threshold, like)
        untaught = [*map(str, ranking.phrases)]
        return [
            Hit(Path(path), entry.probability, dict(entry.terms), [*untaught], entry.distance)
            # One more, as the image to be like may be among them.
            for entry in ranking.entries(snapshot, limit=top + 1 if top else None)
            for path in entry.paths
            if not (like and path == like.path)
        ][: top or None]

    return binding.store.read(hits)
