"""Write a search's hits as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from comparelearn.engine.results.searching import Hit


def csv_records(hits: Iterable[Hit], terms: Sequence[str], with_distance: bool) -> Iterator[str]:
    """Yield the header and one record for each hit, without line endings."""
    yield record(*header(terms, with_distance))
    for hit in hits:
        distance = [hit.distance] * with_distance
        yield record(str(hit.path), hit.probability, *hit.terms.values(), *distance)


def header(terms: Sequence[str], with_distance: bool) -> list[str]:
    """No cell can start a spreadsheet formula: paths are absolute, and terms are in `P(...)`."""
    return ["path", "probability", *(f"P({t})" for t in terms), *["distance"] * with_distance]


def record(*cells: object) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="").writerow(cells)
    return line.getvalue()
