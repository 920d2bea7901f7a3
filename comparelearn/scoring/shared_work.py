"""Do the work that depends on the images alone once, for all the attributes that share them."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from numpy.typing import NDArray

from comparelearn.arrays import Features

_Result = TypeVar("_Result")


class SharedWork:
    """Results by name. Each is computed by the first thread to ask, while the others wait."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def once(self, name: Hashable, compute: Callable[[], _Result]) -> _Result:
        """Callers must not change the result."""
        with self._locks.setdefault(name, threading.Lock()):
            if name not in self._results:
                self._results[name] = compute()
        result: _Result = self._results[name]
        return result


class SharedFeatures(dict[str, NDArray[Any]]):
    """Read-only features, with the work done on them. A selection of their rows is a plain dict."""

    def __init__(self, features: Features) -> None:
        super().__init__(features)
        for values in self.values():
            values.flags.writeable = False
        self.work = SharedWork()


def work_on(features: Features, beside: Features | None = None) -> SharedWork:
    """The work that is kept with these features. Empty unless they and `beside` are shared."""
    if isinstance(features, SharedFeatures) and isinstance(beside, SharedFeatures | None):
        return features.work
    return SharedWork()
