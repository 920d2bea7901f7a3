"""Choose the column that names the images."""

import contextlib
import re
from collections.abc import Mapping, Sequence

from comparelearn.arguments import argument
from comparelearn.errors import ComparelearnError
from comparelearn.images.suffixes import IMAGE_SUFFIXES
from comparelearn.logic import normalise
from comparelearn.paths import check_spelling
from comparelearn.tables.cells import Cell
from comparelearn.tables.locator import Fits, Locator

FILE_COLUMNS = (
    *("file", "file_name", "filename", "path", "file_path", "filepath"),
    *("image", "image_file_name"),
)

_SAMPLED_ROWS = 50
_LONGEST_PATH = 4096
_IMAGE_SUFFIX = re.compile(f"({'|'.join(map(re.escape, IMAGE_SUFFIXES))})($|\\?)", re.IGNORECASE)


def file_heading(headings: Sequence[str], asked: str | None = None) -> int | None:
    """The position of the heading that was asked for, or else of a usual one such as `file`."""
    keys = [*map(_key, headings)]
    names = FILE_COLUMNS if asked is None else [_key(normalise(asked))]
    return next((keys.index(name) for name in names if name in keys), None)


def has_image_suffix(cell: Cell) -> bool:
    return bool(_IMAGE_SUFFIX.search(str(cell)))


def files_among(cells: Sequence[Cell], locator: Locator) -> Fits:
    """Match cells that may hold anything, and not only paths."""
    possible = []
    for cell in dict.fromkeys(map(str, cells)):
        with contextlib.suppress(ComparelearnError):
            check_spelling(cell)
            possible += [cell] if 0 < len(cell) <= _LONGEST_PATH else []
    return locator.fits(possible)


def choose_file_column(
    source: str, columns: Mapping[str, Sequence[Cell]], locator: Locator, asked: str | None
) -> str:
    """The column that was asked for, or else the one whose cells name files.

    A column with a usual heading comes first. It is also taken if no column names any file, since
    the workspace may know images whose files are gone.
    """
    headings = list(columns)
    place = file_heading(headings, asked)
    usual = None if place is None else headings[place]
    if usual is not None and (asked or files_among(_sample(columns[usual]), locator)):
        return usual
    if asked is not None:
        raise ComparelearnError(
            f"{source} has no column {asked!r}. It has: {', '.join(filter(None, headings))}."
        )
    if usual is not None and any(map(has_image_suffix, _sample(columns[usual]))):
        return usual  # Its files are missing. A column of row numbers must not take its place.
    if (found := _by_content(source, columns, locator)) is not None:
        return found
    if usual is None:
        raise no_file_column(source, locator)
    return usual


def no_file_column(source: object, locator: Locator) -> ComparelearnError:
    return ComparelearnError(
        f"{source} has no column of images. It has no header with a column named 'file' and an "
        f"attribute beside it, and no column names images under {locator.folder}. Give the images' "
        f"folder with {argument('images')}, or the column with {argument('file_column')}."
    )


def _by_content(source: str, columns: Mapping[str, Sequence[Cell]], locator: Locator) -> str | None:
    samples = {name: _sample(cells) for name, cells in columns.items()}
    with_suffix = {name: own for name, own in samples.items() if any(map(has_image_suffix, own))}
    # Without a suffix, a label such as 0 or 1 could pass for the name of 0.jpg or 1.jpg.
    distinct = {name: len(set(cells) - {""}) for name, cells in columns.items()}
    most = max(distinct.values(), default=0)
    without = {name: own for name, own in samples.items() if 2 * distinct[name] > most}
    found: dict[tuple[str, ...], str] = {}
    fits = files_among([cell for own in (with_suffix or without).values() for cell in own], locator)
    for name, cells in (with_suffix or without).items():
        if sum(cell in fits for cell in cells) > (0 if with_suffix else len(cells) / 2):
            found.setdefault(tuple(fits.get(cell, [""])[0] for cell in cells), name)
    if len(found) > 1:
        first, second, *_ = found.values()
        raise ComparelearnError(
            f"In {source}, both {first!r} and {second!r} name images. Choose one with "
            f"{argument('file_column')}."
        )
    if with_suffix and not found:  # Such as the address from which each was downloaded.
        others = {name: cells for name, cells in columns.items() if name not in with_suffix}
        return _by_content(source, others, locator)
    return next(iter(found.values()), None)


def _sample(cells: Sequence[Cell]) -> list[str]:
    """Cells from all parts of a column."""
    return [*map(str, cells[:: 1 + len(cells) // _SAMPLED_ROWS])]


def _key(heading: str) -> str:
    return heading.replace(" ", "_").replace("-", "_")
