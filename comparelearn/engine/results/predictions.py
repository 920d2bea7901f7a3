"""What describing, evaluating and auditing images return."""

import functools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from comparelearn.engine.results.searching import Origin
from comparelearn.engine.results.spreadsheets import as_text, csv_record, path_cell


@dataclass(frozen=True)
class Description:
    """What `describe` says of one image.

    Attributes:
        path: Its file's absolute path. None for an image that has no file.
        concepts: Its probability of every taught concept.
        values: Attribute -> its most probable value, as `concepts` names it. None if having
            none of the values is more probable than that.
        origin: For an image that has no file, its row in the data set or among the given images.
        unknown: The attributes that cannot be answered, as the image is unlike both their examples
            and the images that were indexed when they were taught. It gets none of their values.
        labelled: The attributes whose answer is the user's own label, and no prediction.
    """

    path: Path | None
    concepts: dict[str, float]
    values: dict[str, str | None] = field(default_factory=dict)
    origin: Origin | None = None
    unknown: list[str] = field(default_factory=list)
    labelled: list[str] = field(default_factory=list)


class Descriptions(list[Description]):
    """The result of `describe`: a list with a description for each image, which is also a table.

    The table has the column `path`; `source` and `row` if some image has no file; and for each
    attribute its best value, `ATTRIBUTE probability` for that answer, and each `P(word)`. The
    value is empty for none of them, and `yes` or `no` for a concept that stands alone. An
    attribute that cannot be answered has `unknown`, and no probability. Last, each
    `ATTRIBUTE source` says whether the answer is the user's `label` or a `prediction`.

    Example:
        >>> table = ws.describe("inbox").to_pandas()
        >>> unsure = table[table["color probability"] < 0.8]
    """

    def __init__(
        self,
        descriptions: Iterable[Description] = (),
        attributes: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        super().__init__(descriptions)
        self._attributes = attributes or {}
        """Attribute -> the name of each of its concepts -> that concept's word."""

    def to_pandas(self) -> Any:
        """Return the table as a `pandas.DataFrame`. It needs pandas to be installed."""
        import pandas

        return pandas.DataFrame(self._columns())

    def to_csv(self) -> str:
        """Return the table as CSV text, whose names stay text in a spreadsheet."""

        def cell(value: object) -> object:
            if not isinstance(value, str):
                return value
            return path_cell(value) if os.path.isabs(value) else as_text(value)

        columns = self._columns()
        headings = [name if name.startswith("P(") else as_text(name) for name in columns]
        rows = zip(*(map(cell, each) for each in columns.values()), strict=True)
        return "".join(f"{csv_record(row)}\n" for row in [headings, *rows])

    def answers(self) -> dict[str, list[Any]]:
        """Return heading -> cells, for each attribute's answer, its probability and its source.

        A concept that stands alone is True or False, and what cannot be answered is None.
        """
        columns: dict[str, list[Any]] = {}
        for attribute, words in self._attributes.items():
            answers = [_answer(each, attribute, words) for each in self]
            typed = {"yes": True, "no": False} if [*words.values()] == [attribute] else {}
            values = (None if p is None else typed.get(v or "", v) for v, p in answers)
            _add(columns, attribute, values)
            _add(columns, f"{attribute} probability", (p for _, p in answers))
            _add(columns, f"{attribute} source", self._sources(attribute))
        return columns

    def _sources(self, attribute: str) -> list[str]:
        return ["label" if attribute in each.labelled else "prediction" for each in self]

    def _columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {}
        add = functools.partial(_add, columns)
        add("path", (each.path and str(each.path) for each in self))
        if any(each.origin for each in self):
            add("source", (each.origin and each.origin.source for each in self))
            add("row", (each.origin and each.origin.row for each in self))
        for attribute, words in self._attributes.items():
            answers = [_answer(each, attribute, words) for each in self]
            add(attribute, (value for value, _ in answers))
            add(f"{attribute} probability", (probability for _, probability in answers))
            for name in words:
                add(f"P({name})", (each.concepts.get(name) for each in self))
        for attribute in self._attributes:
            add(f"{attribute} source", self._sources(attribute))
        return columns


def _add(columns: dict[str, list[Any]], heading: str, cells: Iterable[object]) -> None:
    while heading in columns:  # An attribute may be called `path`.
        heading += "_"
    columns[heading] = list(cells)


def _answer(
    image: Description, attribute: str, words: Mapping[str, str]
) -> tuple[str | None, float | None]:
    """The image's best value of an attribute as a table shows it, and its probability."""
    if attribute in image.unknown:
        return "unknown", None
    stands_alone, best = [*words.values()] == [attribute], image.values.get(attribute)
    if best is not None:
        return "yes" if stands_alone else words.get(best, best), image.concepts[best]
    any_value = sum(image.concepts.get(name, 0) for name in words)
    return "no" if stands_alone else None, 1 - any_value


@dataclass(frozen=True)
class Suspect:
    """An image whose label and prediction disagree, from `audit` or `evaluate`.

    Attributes:
        path: Its file.
        given: Its label: a concept, `not CONCEPT`, or `no ATTRIBUTE` for none of the values.
        suggested: What the image looks like, in the same form.
        probability: That of the suggestion. In `audit` it allows for most labels being right.
    """

    path: Path
    given: str
    suggested: str
    probability: float


@dataclass(frozen=True)
class ConceptFigures:
    """How well a search for one concept does, on the rows that are labelled for its attribute.

    Attributes:
        precision: The share of the hits at 0.5 that show it. 0 if there is no hit.
        recall: The share of the images that show it which are hits. None without such images.
        f1: The harmonic mean of the two. None without such images.
        average_precision: That of the whole ranking. None without such images.
        support: The number of images that show it.
        threshold: The threshold that finds the most of them at the wanted precision. None if none
            was wanted, or no threshold reaches it.
        precision_at_threshold: The precision of the hits at that threshold.
        recall_at_threshold: Their recall.
    """

    precision: float
    recall: float | None
    f1: float | None
    average_precision: float | None
    support: int
    threshold: float | None = None
    precision_at_threshold: float | None = None
    recall_at_threshold: float | None = None


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`.

    Attributes:
        images: The number of rows with a taught value in every column, which the next five use.
        left_out: The number of rows with an unknown cell, or a value that was never taught.
        seen: The number of images that were also examples, which makes the figures optimistic.
        mar: Multi-attribute recognition. For each attribute, the share of images whose true value
            is among their most probable words; under "all", the share for which all are.
        lpr: Logical pattern recognition. The share of each image's "k" most probable formulas
            that are true: in "total", and for "not", "and" and "or".
        retrieval: Under "map", the mean average precision of all two-word queries.
        calibration_error: The mean gap between probability and observed frequency.
        notes: What was skipped, and why.
        concepts: Each concept's figures.
        confusions: Attribute -> label -> what `describe` says -> the number of images, if any.
        mistakes: The wrong answers that were given with the highest probability, 60 at most.
    """

    images: int
    left_out: int
    seen: int
    mar: dict[str, float]
    lpr: dict[str, float | None]
    retrieval: dict[str, float | None]
    calibration_error: float
    notes: list[str]
    concepts: dict[str, ConceptFigures] = field(default_factory=dict)
    confusions: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)
    mistakes: list[Suspect] = field(default_factory=list)

    def commonest_confusions(self) -> list[tuple[str, str, int]]:
        """Return each (label, wrong answer, number of images), the largest number first."""
        wrong = [
            (given, answer, count)
            for rows in self.confusions.values()
            for given, row in rows.items()
            for answer, count in row.items()
            if answer != given
        ]
        return sorted(wrong, key=lambda each: -each[2])
