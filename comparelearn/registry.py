"""Classes by name, imported only when asked for."""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

from comparelearn.errors import ComparelearnError

_Base = TypeVar("_Base")


class Registry(Generic[_Base]):
    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        """`built_in` maps each name to `module:Class`."""
        self._kind = kind
        self._entries: dict[str, str | type[_Base]] = dict(built_in)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __getitem__(self, name: str) -> type[_Base]:
        if name not in self._entries:
            raise ComparelearnError(
                f"There is no {self._kind} named {name!r}. Choose from: {', '.join(self)}."
            )
        entry = self._entries[name]
        found: type[_Base] = pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
        return found
