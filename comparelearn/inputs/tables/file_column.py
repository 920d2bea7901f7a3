"""Choose the column that names the images."""

import contextlib
import re
from collections.abc import Mapping, Sequence

from comparelearn.errors import ComparelearnError
from comparelearn.inputs.images.suffixes import IMAGE_SUFFIXES
from comparelearn.inputs.tables.cells import Cell
from comparelearn.inputs.tables.file_finder import FileFinder, Fits
from comparelearn.logic import normalise
from comparelearn.utils.arguments import argument
from comparelearn.utils.paths import check_spelling

FILE_COLUMNS = (
    *("file", "file_name", "filename", "path", "file_path", "filepath"),
    *("image", "image_file_name"),
)

_ROW_NUMBERS = ("", "unnamed: 0", "index", "__index_level_0__")
"""The headings that pandas gives its index."""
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


def files_among(cells: Sequence[Cell], finder: FileFinder) -> Fits:
    """Match cells that may hold anything, and not only paths."""
    possible = []
    for cell in dict.fromkeys(map(str, cells)):
        with contextlib.suppress(ComparelearnError):
            check_spelling(cell)
            possible += [cell] if 0 < len(cell) <= _LONGEST_PATH else []
    return finder.fits(possible)


def choose_file_column(
    source: str, columns: Mapping[str, Sequence[Cell]], finder: FileFinder, asked: str | None
) -> str:
    """The column that was asked for, or else the one whose cells name files.

    A column with a usual heading comes first. It is also taken if no column names any file, since
    the workspace may know images whose files are gone.
    """
    headings = list(columns)
    place = file_heading(headings, asked)
    usual = None if place is None else headings[place]
    if usual is not None and (asked or files_among(_sample(columns[usual]), finder)):
        return usual
    if asked is not None:
        raise ComparelearnError(
            f"{source} has no column {asked!r}. It has: {', '.join(filter(None, headings))}."
        )
    if usual is not None and any(map(has_image_suffix, _sample(columns[usual]))):
        return usual  # Its files are missing. A column of row numbers must not take its place.
    if (found := _by_content(source, columns, finder)) is not None:
        return found
    if usual is None:
        raise no_file_column(source, finder)
    return usual


def no_file_column(source: object, finder: FileFinder) -> ComparelearnError:
    return ComparelearnError(
        f"{source} has no column of images. It has no header with a column named 'file' and an "
        f"attribute beside it, and no column names images under {finder.folder}. Give the images' "
        f"folder with {argument('images')}, or the column with {argument('file_column')}."
    )


def _by_content(
    source: str, columns: Mapping[str, Sequence[Cell]], finder: FileFinder
) -> str | None:
    samples = {name: _sample(cells) for name, cells in columns.items()}
    with_suffix = {name: own for name, own in samples.items() if any(map(has_image_suffix, own))}
    naming = _naming_files(with_suffix, finder, least_share=0)
    if not naming:
        # Without a suffix, row numbers and labels such as 0 or 1 can pass for 0.jpg and 1.jpg. So
        # names go before numbers, and then the column with the most distinct cells wins.
        distinct = {n: len(set(own) - {""}) for n, own in columns.items() if n not in with_suffix}
        most = max(distinct.values(), default=0)
        varied = {name: samples[name] for name, count in distinct.items() if 2 * count > most}
        naming = _naming_files(varied, finder, least_share=0.5)
        has_letters = {name: any(map(str.isalpha, "".join(samples[name]))) for name in naming}
        rank = {n: (has_letters[n], distinct[n], n not in _ROW_NUMBERS) for n in naming}
        naming = [name for name in naming if rank[name] == max(rank.values())]
    if len(naming) > 1:
        raise ComparelearnError(
            f"In {source}, both {naming[0]!r} and {naming[1]!r} name images. Choose one with "
            f"{argument('file_column')}."
        )
    return naming[0] if naming else None


def _naming_files(
    samples: dict[str, list[str]], finder: FileFinder, least_share: float
) -> list[str]:
    """The columns in which enough cells name files. Of those that name the same, the first."""
    fits = files_among([cell for cells in samples.values() for cell in cells], finder)
    found: dict[tuple[str, ...], str] = {}
    for name, cells in samples.items():
        if sum(cell in fits for cell in cells) > least_share * len(cells):
            found.setdefault(tuple(fits.get(cell, [""])[0] for cell in cells), name)
    return [*found.values()]


def _sample(cells: Sequence[Cell]) -> list[str]:
    """Cells from all parts of a column."""
    return [*map(str, cells[:: 1 + len(cells) // _SAMPLED_ROWS])]


def _key(heading: str) -> str:
    return heading.replace(" ", "_").replace("-", "_")
