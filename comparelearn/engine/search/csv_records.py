"""Write a search's results as CSV."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence

from comparelearn.engine.results.searching import Hit
from comparelearn.engine.results.spreadsheets import path_cell
from comparelearn.engine.search.matches import Match
from comparelearn.utils.parallel import batched

_RECORDS_AT_ONCE = 4096
_SIDES, _NO_BOX = ("xmin", "ymin", "xmax", "ymax"), (None,) * 4
"""A box, under the headings by which `teach --labels` reads one."""


def csv_records(hits: Iterable[Hit], terms: Sequence[str], with_distance: bool) -> Iterator[str]:
    """Yield the header and a record for each hit, without line endings."""
    yield _record(_header(terms, with_distance))
    for hit in hits:
        yield _record([str(hit.path), *_numbers(hit, with_distance)])


def csv_file(
    matches: Iterable[Match], terms: Sequence[str], with_distance: bool
) -> Iterator[bytes]:
    """Yield a file with a record for each image, which ends in its rank and its count of files."""
    rows: Iterable[list[object]] = (
        [path_cell(match.files[0].path), *_numbers(match, with_distance), rank, len(match.files)]
        for rank, match in enumerate(matches, 1)
    )
    header: list[object] = [*_header(terms, with_distance), "rank", "files"]
    yield "\ufeff".encode()  # Excel needs this byte order mark to read UTF-8.
    for records in batched(map(_record, itertools.chain([header], rows)), _RECORDS_AT_ONCE):
        yield "".join(f"{each}\r\n" for each in records).encode(errors="replace")


def _header(terms: Sequence[str], with_distance: bool) -> list[str]:
    """No cell can start a spreadsheet formula: paths are absolute, and terms are in `P(...)`."""
    distance = ["distance"] * with_distance
    return ["path", "probability", *(f"P({term})" for term in terms), *distance, *_SIDES]


def _numbers(found: Hit | Match, with_distance: bool) -> list[float | None]:
    distance = [found.distance] * with_distance
    return [found.probability, *found.terms.values(), *distance, *(found.box or _NO_BOX)]


def _record(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="").writerow(cells)
    return line.getvalue()
