"""Write a search's hits as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from comparelearn.results.searching import Hit


def csv_records(hits: Iterable[Hit], terms: Sequence[str]) -> Iterator[str]:
    """Yield the header and one record for each hit, without line endings.

    No cell can start a spreadsheet formula: paths are absolute, and terms are inside `P(...)`.
    """

    def record(*cells: object) -> str:
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="").writerow(cells)
        return line.getvalue()

    yield record("path", "probability", *(f"P({term})" for term in terms))
    for hit in hits:
        yield record(str(hit.path), hit.probability, *hit.terms.values())
