"""The numeric and categorical targets of multi-task training, from the columns of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pydantic
from numpy.typing import NDArray

from comparelearn.arrays import Bools, Floats, Ints
from comparelearn.errors import ComparelearnError
from comparelearn.experiments.multitask.numbers import (
    DecimalMark,
    NumberError,
    is_ambiguous,
    is_number,
    is_unknown,
    read_numbers,
)
from comparelearn.inputs.tables.cells import Cell
from comparelearn.inputs.tables.table import MAX_VALUES, Table
from comparelearn.settings import Settings

Kind: TypeAlias = Literal["class", "number", "degrees", "direction"]

_FEW_VALUES = 12
"""A column with up to this many distinct whole numbers holds classes."""


class TargetSettings(Settings):
    """One target in the config. `age: number` is short for `age: {kind: number}`."""

    kind: Kind | None = None
    """A direction is two columns: pitch and yaw, in degrees. By default, a class or a number."""
    columns: list[str] | None = pydantic.Field(default=None, min_length=1)
    """By default, the one with the target's name."""
    axes: pydantic.PositiveInt | None = None
    weight: pydantic.PositiveFloat = 1.0

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_kind(cls, fields: Any) -> Any:
        return fields if isinstance(fields, dict | cls) else {"kind": fields}

    @pydantic.model_validator(mode="after")
    def _check_columns(self) -> "TargetSettings":
        count = len(self.columns or [""])
        if self.kind == "direction" and count != 2:
            raise ValueError("a direction needs `columns: [pitch, yaw]`")
        if self.kind in ("class", None) and count != 1:
            raise ValueError("several columns need the kind number, degrees or direction")
        return self


@dataclass(frozen=True)
class Target:
    kind: Kind
    values: NDArray[Any]
    """For a class, (images,) indices into `classes`, or -1. Else (images, parts), or NaN."""
    classes: tuple[str, ...] = ()

    @property
    def is_class(self) -> bool:
        return self.kind == "class"

    @property
    def known(self) -> Bools:
        return np.asarray(self.values >= 0 if self.is_class else np.isfinite(self.values).all(1))

    def take(self, rows: Ints) -> "Target":
        return replace(self, values=self.values[rows])

    def seen_in(self, rows: Ints) -> "Target":
        """Keep only the classes that occur in these rows. The others become unknown."""
        if not self.is_class:
            return self
        seen = np.setdiff1d(self.values[rows], [-1])
        values = np.where(np.isin(self.values, seen), np.searchsorted(seen, self.values), -1)
        return Target(self.kind, values, tuple(self.classes[number] for number in seen))

    def show(self, value: Any) -> str:
        if self.is_class:
            return self.classes[int(value)]
        return ", ".join(f"{x:.4g}" if self.kind == "number" else f"{round(x)}°" for x in value)


def read_targets(
    table: Table, asked: Mapping[str, TargetSettings], decimal: DecimalMark | None = None
) -> tuple[dict[str, Target], list[str]]:
    """The targets asked for, or else every usable column, and notes on what was assumed."""
    targets, notes = {}, []
    usual = [name for name in table.columns if name not in table.on_request]
    for name, settings in (asked or dict.fromkeys(usual, TargetSettings())).items():
        columns = table.require(settings.columns or [name])
        words = table.columns[columns[0]]
        kind = settings.kind or ("number" if _is_numeric(table, columns[0], decimal) else "class")
        if kind == "class":
            classes = tuple(sorted(set(words) - {""}, key=lambda word: (len(word), word)))
            number_of = {word: number for number, word in enumerate(classes)}
            target = Target(kind, np.array([number_of.get(word, -1) for word in words]), classes)
        else:
            target = Target(kind, np.stack([_numbers(table, c, decimal) for c in columns], axis=1))
        if (reason := _why_unusable(target)) and asked:
            raise ComparelearnError(f"Cannot learn {name!r} from {table.source}: {reason}.")
        if reason:
            notes.append(f"Skipped the column {name!r}: {reason}.")
            continue
        targets[name] = target
        if settings.kind is None:
            notes.append(f"Read {name!r} as a {kind}.")
    if not targets:
        raise ComparelearnError(" ".join([f"{table.source} has nothing to learn.", *notes]))
    return targets, notes


def _is_numeric(table: Table, column: str, decimal: DecimalMark | None) -> bool:
    """Whether a column holds numbers and not classes.

    A majority of numbers is enough, so that one mistyped number is reported as an error.
    """
    distinct = {word for word in set(table.columns[column]) if not is_unknown(word)}
    numbers = [*filter(is_number, distinct)]
    has_fraction = any(mark in word for word in numbers for mark in ".,")
    # As a class, 12.000 would be named 12.
    has_thousands = decimal != "point" and any(map(is_ambiguous, set(table.cells[column])))
    is_mostly_numbers = 2 * len(numbers) > len(distinct)
    return is_mostly_numbers and (len(distinct) > _FEW_VALUES or has_fraction or has_thousands)


def _numbers(table: Table, column: str, decimal: DecimalMark | None) -> Floats:
    pairs = zip(table.columns[column], table.cells[column], strict=True)
    cells: list[Cell] = [cell if word else "" for word, cell in pairs]  # #DIV/0! has no word.
    try:
        return read_numbers(cells, decimal)
    except NumberError as error:
        raise ComparelearnError(
            f"In {table.source}, the {column!r} of {table.paths[error.row]} is "
            f"{str(cells[error.row])[:40]!r}, which {error}. If the column holds classes, list "
            f"your targets with their kinds, as in targets.{column}=class."
        ) from error


def _why_unusable(target: Target) -> str:
    known = target.values[target.known]
    distinct = len(np.unique(known, axis=0))
    if distinct < 2:
        return (
            "it has one value, so there is nothing to compare with" if distinct else "it is empty"
        )
    if target.is_class and (distinct > MAX_VALUES or 2 * distinct > len(known)):
        return f"it has {distinct:,} classes in {len(known):,} rows, like an identifier"
    return ""
