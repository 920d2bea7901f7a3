"""Search the index, and return the best hits as files."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from comparelearn.engine.context import Context
from comparelearn.engine.results.searching import Hit
from comparelearn.engine.search.filters import NO_FILTERS, Filters
from comparelearn.engine.search.indexed_files import staleness
from comparelearn.engine.search.matches import Matches
from comparelearn.engine.search.similar import Reference
from comparelearn.errors import QueryError, StoreError
from comparelearn.store import Snapshot
from comparelearn.utils.printable import printable

_LOG = logging.getLogger(__name__)


def search(
    context: Context,
    query: str,
    top: int | None,
    threshold: float,
    like: Reference | None = None,
    filters: Filters = NO_FILTERS,
    keep: Callable[[Iterator[Hit]], Iterable[Hit]] = list,
    boxes: bool = True,
) -> Iterable[Hit]:
    """The query's notes are logged as warnings. `keep` must take every hit before it returns."""
    if not like and not query.strip() and filters == NO_FILTERS:
        raise QueryError("The query is empty. Try a concept, or a phrase such as 'a dog'.")

    def hits(snapshot: Snapshot, with_boxes: bool = boxes) -> Iterable[Hit]:
        matches = Matches(context, snapshot, query, threshold, like, filters, with_boxes, top)
        interpretation = matches.query.interpretation
        found = (
            Hit(
                Path(file.path),
                match.probability,
                dict(match.terms),
                [*interpretation.untaught],
                match.distance,
                box=match.box,
                stale=staleness(snapshot, file),
            )
            for match in matches.entries(snapshot, limit=top)
            for file in match.files
        )
        kept = keep(itertools.islice(found, top))
        for note in interpretation.notes:
            _LOG.warning("%s", printable(note))
        return kept

    try:
        return context.store.read(hits)
    except StoreError as damage:
        if not boxes:
            raise
        # Only the boxes of taught words need features, so the answer may not depend on the damage.
        found = context.store.read(lambda snapshot: hits(snapshot, with_boxes=False))
        _LOG.warning("The hits have no boxes. %s", damage)
        return found
