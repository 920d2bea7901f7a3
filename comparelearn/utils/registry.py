"""Look up classes by name, such as learners and strategies. Each is imported on first use."""

import functools
import os
import pkgutil
import runpy
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Any, Generic, TypeVar

from comparelearn.errors import ComparelearnError

PLUGINS_VARIABLE = "COMPARELEARN_PLUGINS"
_PLUGINS_GROUP = "comparelearn.plugins"

_Base = TypeVar("_Base")
_Class = TypeVar("_Class", bound=type[Any])


class Registry(Generic[_Base]):
    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        """`built_in` maps each name to `module:Class`."""
        self._kind = kind
        self._entries: dict[str, str | type[_Base]] = dict(built_in)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __getitem__(self, name: str) -> type[_Base]:
        if name not in self._entries:
            _load_plugins(os.environ.get(PLUGINS_VARIABLE, ""))
        if name not in self._entries:
            raise ComparelearnError(
                f"There is no {self._kind} named {name!r}. Choose from: {', '.join(self)}. "
                f"To add your own, set {PLUGINS_VARIABLE} to its file."
            )
        entry = self._entries[name]
        found: type[_Base] = pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
        return found

    def register(self, new: _Class) -> _Class:
        """Add a class, so that configs and commands can name it. Use it as a decorator.

        Args:
            new: The class. Its `name` attribute is the name to register.

        Returns:
            The same class.

        Example:
            @LEARNERS.register
            class NearestMean(Learner):
                name = "nearest-mean"
        """
        self._entries[new.name] = new
        return new


@functools.cache
def _load_plugins(files: str) -> None:
    """Run the installed plugins, and the files named in the environment variable.

    A workspace or a config can never name code to run, because it may come from someone else.
    """
    for plugin in metadata.entry_points(group=_PLUGINS_GROUP):
        plugin.load()
    for file in filter(None, files.split(os.pathsep)):
        if not os.path.isfile(file):
            raise ComparelearnError(f"{PLUGINS_VARIABLE} names {file}, which is not a file.")
        runpy.run_path(file)
