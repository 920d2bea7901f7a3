"""A report's tables as CSV and as LaTeX, and its plots as SVG."""

import csv
import io
from collections.abc import Sequence

from comparelearn.experiments.report import Figure, Plot, Section, Table
from comparelearn.experiments.trial import file_stem

_FORMULA_STARTS = ("=", "+", "-", "@")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's \\, these would be read as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "°": r"\textdegree{}",
    }
)


def table_files(sections: Sequence[Section]) -> dict[str, str]:
    """File name -> content, for every table of a report."""
    files: dict[str, str] = {}
    for block in (block for section in sections for block in [*section.blocks, *section.folded]):
        if isinstance(block, Table):
            stem = file_stem(block.caption.lower().replace(" = ", " "))
            files |= {f"{stem}.csv": to_csv(block), f"{stem}.tex": to_latex(block)}
    return files


def figure_files(sections: Sequence[Section]) -> dict[str, str]:
    """File name -> content, for every plot of a report."""
    return {
        f"{file_stem(f'{section.title} {block.caption}'.lower())}.svg": block.svg
        for section in sections
        for block in [*section.blocks, *section.folded]
        if isinstance(block, Plot)
    }


def to_csv(table: Table) -> str:
    """A column with several seeds is followed by one of standard deviations. Numbers are exact."""
    columns: list[list[str | float | None]] = []
    for name, *cells in zip(table.header, *table.rows, strict=True):
        columns.append([name, *(each.mean if isinstance(each, Figure) else each for each in cells)])
        spreads = [each.spread if isinstance(each, Figure) else None for each in cells]
        if any(spread is not None for spread in spreads):
            columns.append([f"{name} (sd)", *spreads])
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in zip(*columns, strict=True))
    return "\ufeff" + text.getvalue()  # Excel reads UTF-8 only after this mark.


def to_latex(table: Table) -> str:
    """A `tabular` with booktabs' rules, for `\\input` inside the paper's own `table`."""
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [table.header, *table.rows])
    lines = [
        f"% {_latex(table.caption)}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _as_text(cell: str | float | None) -> str | float | None:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _latex(cell: str | Figure | None) -> str:
    if isinstance(cell, Figure):
        return "$" + str(cell).replace(",", "{,}").replace("±", r"\pm") + "$"
    return "--" if cell is None else " ".join(cell.split()).translate(_LATEX)
