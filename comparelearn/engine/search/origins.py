"""Trace the hits that are copies of a data set's rows back to those rows."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from comparelearn.engine.results.searching import Hit, Origin
from comparelearn.store.copies import Copies, row_of, source_of


def with_origins(hits: Iterable[Hit], copies: Copies) -> Iterator[Hit]:
    source = functools.cache(source_of)

    def traced(hit: Hit) -> Hit:
        folder, row = hit.path.parent, row_of(hit.path.name)
        if row is None or folder.parent != copies.folder or not (found := source(folder)):
            return hit
        return replace(hit, origin=Origin(found.name, found.split, row))

    return map(traced, hits) if copies.folder.is_dir() else iter(hits)
