"""Check the arguments that several methods of `Workspace` share."""

from collections.abc import Collection, Mapping, Sequence

from comparelearn.arguments import argument
from comparelearn.errors import ComparelearnError

Names = str | Collection[str]


def check_changes(like: object, changes: Mapping[str, str | bool] | None) -> None:
    if changes and like is None:
        raise ComparelearnError(
            f"{argument('changes')} changes an image: give one with {argument('like')}."
        )


def check_at_least(least: int, **numbers: int) -> None:
    for name, number in numbers.items():
        if number < least:
            raise ComparelearnError(f"{argument(name)} must be {least} or more, not {number}.")


def flat_names(names: Sequence[Names]) -> list[str]:
    flat = [name for each in names for name in ([each] if isinstance(each, str) else each)]
    if names and not flat:  # A filter that matched nothing must not mean all.
        raise ComparelearnError("The list of names is empty. Leave it out to mean all concepts.")
    return flat


def column_names(attributes: Sequence[str] | None) -> Sequence[str] | None:
    if isinstance(attributes, str):
        return [name for name in attributes.split(",") if name.strip()]
    return attributes
