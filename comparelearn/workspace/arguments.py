"""Check the arguments that several methods of `Workspace` share."""

from collections.abc import Iterable, Mapping, Sequence

from comparelearn.errors import ComparelearnError
from comparelearn.utils.arguments import argument

Names = str | Iterable[str]


def check_changes(like: object, changes: Mapping[str, str | bool] | None) -> None:
    if changes and like is None:
        raise ComparelearnError(
            f"{argument('changes')} changes an image: give one with {argument('like')}."
        )


def check_at_least(least: int, **numbers: int) -> None:
    for name, number in numbers.items():
        if number < least:
            raise ComparelearnError(f"{argument(name)} must be {least} or more, not {number}.")


def check_precision_target(target: float | None) -> None:
    if target is not None and not 0 < target <= 1:
        raise ComparelearnError(
            f"{argument('precision_target')} must be above 0 and at most 1, such as 0.9, not "
            f"{target}."
        )


def check_names_are_text(*names: object) -> None:
    for name in names:
        if not isinstance(name, str):
            raise ComparelearnError(f"A concept's name is a string, not {type(name).__name__}.")


def listed_names(names: Names) -> list[str]:
    """One name or several, as a list."""
    listed = [*names] if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    check_names_are_text(*listed)
    return listed


def names_if_given(names: Names | None) -> list[str] | None:
    return None if names is None else listed_names(names)


def flat_names(names: Sequence[Names]) -> list[str]:
    flat = [name for each in names for name in listed_names(each)]
    if names and not flat:  # A filter that matched nothing must not mean all.
        raise ComparelearnError("The list of names is empty. Leave it out to mean all concepts.")
    return flat


def column_names(attributes: Iterable[str] | None) -> Sequence[str] | None:
    """Names in a list, or in one string with commas between them."""
    if isinstance(attributes, str):
        return [name for name in attributes.split(",") if name.strip()]
    return None if attributes is None else list(attributes)


def chosen_columns(attributes: Iterable[str] | None) -> Sequence[str] | None:
    if (names := column_names(attributes)) == []:  # A filter that matched nothing is not all.
        raise ComparelearnError(
            f"{argument('attributes')} names no column. Leave it out to mean all of them."
        )
    return names
